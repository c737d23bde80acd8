//! Round trips of particles, trajectories that are cut back, and mangled files.

use crate::assert_refused;
use crate::mangle::{damages, mangled, seeded};
use pentad_core::particles::{Bounds, Configuration, Groups, Span};
use pentad_core::solver::Precision;
use pentad_io::particles::Format::{self, Csv, Data, Dump, Gsd, Xyz};
use pentad_io::particles::{self, Frame, Trajectory, Writer};
use proptest::prelude::*;
use std::fs;

fn save(path: &std::path::Path, format: Format, all: &Configuration) -> pentad_core::Result<Vec<String>> {
    let mut writer = Writer::create(path, format, Precision::F32)?;
    writer.push(&Frame {
        notes: Vec::new(),
        unstated: Default::default(),
        configuration: all.clone(),
        index: 0,
        format,
        coefficients: vec![],
        first_fixed: None,
        warnings: vec![],
    })?;
    writer.finish()
}

fn names(names: &[&str]) -> Vec<String> {
    names.iter().map(|&name| name.into()).collect()
}

/// All that a configuration can hold, in numbers that single precision keeps.
fn chain(dimensions: usize, types: &[&str]) -> Configuration {
    let deep = dimensions == 3;
    let z = |z: f64| if deep { z } else { 0.0 };
    let [bottom, top] = if deep { [2.0, 8.0] } else { [-0.5, 0.5] };
    Configuration {
        units: None,
        step: 70,
        dimensions,
        bounds: Some(Bounds {
            low: [-1.0, 0.5, bottom],
            high: [3.0, 5.5, top],
            periodic: [true, false, true],
        }),
        type_names: names(types),
        ids: vec![3, 20, 1 << 40],
        types: vec![1, 0, 1],
        positions: vec![[-1.0, 0.75, z(3.0)], [1.25, 5.5, z(7.5)], [2.875, 2.5, z(2.0)]],
        images: vec![[1, 0, 0], [0, 0, 0], [-7, 0, deep.into()]],
        velocities: vec![[0.5, 0.0, z(1.0)], [-0.25, 2.0, 0.0], [0.0; 3]],
        masses: vec![2.5, 1.5, 2.5],
        molecules: vec![4, 4, 9],
        bonds: Groups {
            type_names: names(&["weak", "strong"]),
            types: vec![1, 0],
            members: vec![[0, 1], [2, 1]],
        },
        angles: Groups { type_names: names(&["1"]), types: vec![0], members: vec![[0, 1, 2]] },
    }
}

fn through(format: Format, all: &Configuration) -> (Configuration, Vec<String>) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("no extension é");
    let losses = save(&path, format, all).unwrap();
    let frame = particles::open(&path).unwrap();
    assert_eq!((frame.format, frame.warnings), (format, Vec::new()));
    (frame.configuration, losses)
}

#[test]
fn all_survives_a_round_trip_but_what_is_told() {
    for format in [Data, Dump, Xyz, Gsd, Csv] {
        for (dimensions, types) in [(3, ["Ar", "Kr"]), (2, ["1", "2"]), (3, ["head", "A"])] {
            let mut all = chain(dimensions, &types);
            let (back, losses) = through(format, &all);
            let mut lost = Vec::new();
            if !matches!(format, Data | Gsd) {
                (all.bonds, all.angles, lost) =
                    (Groups::default(), Groups::default(), vec!["bonds", "angles"]);
            }
            if format == Csv {
                (all.bounds, all.step) = (None, 0);
                lost.extend(["the box", "the step"]);
            }
            assert_eq!((back, losses), (all, names(&lost)), "{format}");
        }
    }
}

#[test]
fn what_a_format_cannot_hold_is_told() {
    let mut all = chain(3, &["a b", "0"]);
    (all.masses[0], all.velocities[0][0]) = (3.0, 0.1);
    assert_eq!(through(Data, &all).1, ["the types' names as they are spelt"]);
    assert_eq!(through(Gsd, &all).1, ["digits beyond single precision"]);
    assert_eq!(through(Xyz, &all).0.type_names, ["a_b", "0"]);

    let file = tempfile::NamedTempFile::new().unwrap();
    all.bounds = None;
    assert_refused(save(file.path(), Dump, &all), &["needs a box"]);
    all.bonds.members[0][1] = 3;
    assert_refused(save(file.path(), Xyz, &all), &["bond", "missing"]);
}

#[test]
fn a_data_file_keeps_masses_that_differ_within_a_type() {
    // A few masses get copies of their type, and many a section of their own.
    for (count, types) in [(5, ["A", "A_3"]), (5, ["1", "2"]), (200, ["A", "B"])] {
        let all = Configuration {
            ids: (1..=count.into()).collect(),
            types: (0..count).map(|index| index % 2).collect(),
            masses: (0..count).map(|index| 1.0 + f64::from(index) / 3.0).collect(),
            positions: vec![[1.0, 2.0, 3.0]; count as usize],
            bounds: chain(3, &types).bounds,
            type_names: names(&types),
            dimensions: 3,
            ..Configuration::default()
        };
        assert_eq!(through(Data, &all), (all, Vec::new()));
    }
}

#[test]
fn a_name_never_becomes_a_formula_a_field_or_a_line() {
    for (name, word) in
        [("=1+a", "_1+a"), ("-a", "_-a"), ("+a", "_+a"), ("@a", "_a"), ("a,\"b\"\n#", "a__b___")]
    {
        for format in [Csv, Xyz, Dump, Data] {
            let (back, losses) = through(format, &chain(3, &[name, "é"]));
            assert_eq!(back.type_names, [word, "é"], "{format}");
            assert!(losses.iter().any(|loss| loss.contains("names")), "{format}");
        }
    }
}

#[test]
fn gsd_wraps_particles_into_its_box_and_keeps_their_paths() {
    let mut all = chain(3, &["A", "B"]);
    all.positions = vec![[3.0, 1.0, -11.0], [3.0 - 1e-12, 1.0, 3.0], [-1.0 - 1e-15, 1.0, 40.5]];
    let (back, _) = through(Gsd, &all);
    for index in 0..3 {
        assert!(
            (-1.0..3.0).contains(&back.positions[index][0]) && (2.0..8.0).contains(&back.positions[index][2])
        );
        assert!((0..3).all(|axis| (back.unwrapped(index)[axis] - all.unwrapped(index)[axis]).abs() < 2e-7));
    }
}

#[test]
fn frames_may_differ_in_all_they_hold() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let full = chain(3, &["A", "B"]);
    let bare = Configuration {
        velocities: Vec::new(),
        masses: Vec::new(),
        bonds: Groups::default(),
        ..full.clone()
    };
    let mut trajectory = Trajectory::create(file.path(), Gsd, Precision::F64).unwrap();
    [&full, &bare, &full].into_iter().for_each(|all| trajectory.push(all).unwrap());
    let back: Vec<_> =
        particles::frames(file.path()).unwrap().map(|frame| frame.unwrap().configuration).collect();
    assert_eq!([&back[0], &back[2]], [&full; 2]);
    assert_eq!((&back[1].velocities, &back[1].masses), (&vec![[0.0; 3]; 3], &vec![1.0; 3]));
    assert!(back[1].bonds.members.is_empty());
}

#[test]
fn a_trajectory_that_is_cut_back_goes_on_to_the_same_bytes() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("trajectory");
    let push = |trajectory: &mut Trajectory, frames: std::ops::Range<u64>| {
        for frame in frames {
            let mut all = Configuration { step: 10 * frame + 10, ..chain(3, &["A", "B"]) };
            all.positions[1][0] = frame as f64 / 128.0;
            trajectory.push(&all).unwrap();
        }
    };
    for format in [Dump, Xyz, Gsd] {
        // GSD's index moves twice on the way.
        push(&mut Trajectory::create(&path, format, Precision::F32).unwrap(), 0..150);
        let whole = fs::read(&path).unwrap();
        assert!(Trajectory::resume(&path, format, 9).unwrap().is_none());
        for kept in [1, 54, 55, 56, 130, 150] {
            let mut trajectory = Trajectory::resume(&path, format, 10 * kept + 5).unwrap().unwrap();
            assert_eq!(particles::open(&path).unwrap().configuration.step, 10 * kept);
            push(&mut trajectory, kept..150);
            assert!(fs::read(&path).unwrap() == whole, "{format} after {kept} frames");
        }
        fs::write(&path, &whole[..whole.len() - 3]).unwrap();
        push(&mut Trajectory::resume(&path, format, u64::MAX).unwrap().unwrap(), 149..150);
        assert!(fs::read(&path).unwrap() == whole, "{format} after half a frame");
    }
}

/// One particle of a frame, as a piece of it.
fn piece(all: &Configuration, index: usize) -> (Configuration, Span) {
    let mut piece = Configuration {
        ids: vec![all.ids[index]],
        types: vec![all.types[index]],
        positions: vec![all.positions[index]],
        images: vec![all.images[index]],
        velocities: vec![all.velocities[index]],
        masses: vec![all.masses[index]],
        molecules: vec![all.molecules[index]],
        ..all.clone()
    };
    if index > 0 {
        (piece.bonds, piece.angles) = Default::default();
    }
    (piece, Span { before: index, total: all.len() })
}

#[test]
fn frames_that_come_in_pieces_are_those_that_come_whole() {
    let folder = tempfile::tempdir().unwrap();
    let paths = ["whole", "pieces"].map(|name| folder.path().join(name));
    // Each array first differs from that of frame 0 in another piece, or in none.
    let frames = [0, 1, 2].map(|moved| {
        let mut all = Configuration { step: moved as u64, ..chain(3, &["A", "B"]) };
        all.positions[moved][0] += moved as f64 / 32.0;
        all.velocities[2 - moved][1] += moved as f64;
        all
    });
    for format in [Dump, Xyz, Gsd] {
        let [mut whole, mut pieces] =
            paths.each_ref().map(|path| Trajectory::create(path, format, Precision::F32).unwrap());
        let mut push = |(piece, span): (Configuration, Span)| pieces.push_piece(&piece, span);
        for all in &frames {
            whole.push(all).unwrap();
            (0..3).for_each(|index| push(piece(all, index)).unwrap());
        }
        // A piece out of turn is refused, and a frame that is never finished leaves no trace.
        assert!(push(piece(&frames[1], 1)).is_err());
        push(piece(&frames[1], 0)).unwrap();
        assert!(push(piece(&frames[1], 2)).is_err());
        drop(pieces);
        let read = |path| -> Vec<_> {
            particles::frames(path).unwrap().map(|frame| frame.unwrap().configuration).collect()
        };
        assert_eq!((read(&paths[1]).len(), read(&paths[1])), (3, read(&paths[0])), "{format}");
        drop(Trajectory::resume(&paths[1], format, u64::MAX).unwrap().unwrap());
        let [whole, pieces] = paths.each_ref().map(|path| fs::metadata(path).unwrap().len());
        assert_eq!(whole, pieces, "{format}");
    }
}

fn samples() -> &'static [Vec<u8>] {
    static SAMPLES: std::sync::OnceLock<Vec<Vec<u8>>> = std::sync::OnceLock::new();
    let sample = |format| {
        let file = tempfile::NamedTempFile::new().unwrap();
        save(file.path(), format, &chain(3, &["Ar", "Kr"])).unwrap();
        let mut trajectory = Trajectory::resume(file.path(), format, u64::MAX).unwrap();
        trajectory.iter_mut().for_each(|trajectory| trajectory.push(&chain(2, &["1", "2"])).unwrap());
        fs::read(file.path()).unwrap()
    };
    SAMPLES.get_or_init(|| [Data, Dump, Xyz, Gsd, Csv].map(sample).into())
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn a_mangled_file_is_refused_or_gives_sound_particles(damages in damages()) {
        let folder = tempfile::tempdir().unwrap();
        let (path, out) = (folder.path().join("in"), folder.path().join("out"));
        for sample in samples() {
            // GSD's header and index, and then its data too.
            for reach in [2200, usize::MAX].into_iter().take(1 + usize::from(sample.len() > 2200)) {
                fs::write(&path, mangled(sample, reach, &damages)).unwrap();
                for frame in particles::frames(&path).into_iter().flatten().flatten() {
                    prop_assert!(particles::check(&frame.configuration).is_ok());
                    drop(Writer::create(&out, Data, Precision::F32).unwrap().push(&frame));
                }
            }
        }
    }
}

proptest! {
    #![proptest_config(seeded(20))]

    #[test]
    fn text_keeps_every_digit(numbers in any::<[f64; 6]>()) {
        let mut all = chain(3, &["1", "2"]);
        [all.positions[0], all.velocities[0]] = bytemuck::cast(numbers);
        for format in [Data, Dump, Xyz, Csv] {
            let (back, _) = through(format, &all);
            prop_assert_eq!((&back.positions, &back.velocities), (&all.positions, &all.velocities));
        }
    }
}
