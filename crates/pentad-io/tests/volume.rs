//! Grid files and files of point charges.

use pentad_core::communicator::on_thread_ranks;
use pentad_core::grid::{Region, share};
use pentad_io::array::Array;
use pentad_io::charges::Charges;
use pentad_io::text::Text;
use pentad_io::volume::{Format, LengthUnit, Part, Placement, Volume};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use std::path::Path;

const NAMES: [&str; 5] = ["a.npy", "a.vti", "a.vtk", "a.cube", "a.dx"];

fn format_of(path: &Path) -> Format {
    Format::named(&path.extension().unwrap().to_string_lossy().to_lowercase()).unwrap()
}

fn sample() -> Volume {
    let values = Array::new([2, 3, 7], (0..42).map(|n| f64::from(n).sin() / 3.0).collect()).unwrap();
    let placement = Placement::upright([-1.0, 0.5, 2.0], [0.25, 0.5, 2.0], Some(LengthUnit::Angstrom));
    Volume { placement: Some(placement), ..values.into() }
}

fn saved(folder: &Path, name: &str) -> Vec<u8> {
    let path = folder.join(name);
    sample().save(&path, format_of(&path), "values").unwrap();
    std::fs::read(path).unwrap()
}

fn opened(folder: &Path, bytes: &[u8]) -> pentad_core::Result<Volume> {
    std::fs::write(folder.join("unnamed"), bytes).unwrap();
    Volume::open(&folder.join("unnamed"))
}

#[test]
fn every_format_returns_the_values_and_refuses_half_a_file() {
    let folder = tempfile::tempdir().unwrap();
    for name in NAMES {
        let bytes = saved(folder.path(), name);
        let volume = opened(folder.path(), &bytes).unwrap();
        assert_eq!(volume.values, sample().values, "{name}");
        assert_eq!(volume.placement.is_none(), name == "a.npy");
        if let Some(placement) =
            volume.placement.map(|placement| placement.converted(Some(LengthUnit::Angstrom)))
        {
            assert!(
                (placement.first[0] + 1.0).abs() + (placement.spacing()[2] - 2.0).abs() < 1e-14,
                "{name}"
            );
        }
        assert!(opened(folder.path(), &bytes[..bytes.len() * 3 / 4]).is_err(), "{name}");
    }
}

#[test]
fn ranks_that_write_their_own_parts_give_the_same_bytes() {
    let (folder, whole) = (tempfile::tempdir().unwrap(), Region::whole([7, 3, 2]));
    for name in NAMES {
        let path = folder.path().join(format!("shared-{name}"));
        on_thread_ranks(12, |ranks| {
            let (rank, all) = (ranks.rank(), sample());
            let own = whole
                .with_range(0, share(7, 3, rank % 3))
                .with_range(1, share(3, 2, rank / 3 % 2))
                .with_range(2, share(2, 2, rank / 6));
            let values = whole.rows_of(own).flatten().map(|index| all.values.get(index)).collect();
            let [nx, ny, nz] = own.size;
            let volume = Volume { values: Array::new([nz, ny, nx], values).unwrap(), ..all };
            let part = Part { points: whole.size, start: own.start, ranks: &ranks };
            volume.save_part(&path, format_of(&path), "values", part).unwrap();
        });
        assert!(std::fs::read(path).unwrap() == saved(folder.path(), name), "{name}");
    }
}

#[test]
fn the_longest_numbers_keep_their_digits_in_text() {
    let folder = tempfile::tempdir().unwrap();
    let wide = Array::new([1, 1, 3], vec![-f64::MIN_POSITIVE, -f64::MAX, 0.0]).unwrap();
    let narrow = Array::new([1, 1, 3], vec![-1.000_000_75e-36_f32, -f32::MAX, 0.0]).unwrap();
    for values in [wide, narrow] {
        let path = folder.path().join("a.cube");
        Volume::from(values.clone()).save(&path, Format::Cube, "values").unwrap();
        let back = Volume::open(&path).unwrap().values;
        let stored = |value: f64| if values.is_single_precision() { f64::from(value as f32) } else { value };
        assert_eq!([0, 1, 2].map(|at| stored(back.get(at))), [0, 1, 2].map(|at| values.get(at)));
    }
}

#[test]
fn a_header_that_promises_too_much_is_refused_at_once() {
    let cube = "a\nb\n0 0 0 0\n90000 1 0 0\n90000 0 1 0\n90000 0 0 1\n1 2 3\n";
    let folder = tempfile::tempdir().unwrap();
    assert!(opened(folder.path(), cube.as_bytes()).unwrap_err().message().contains("far too short"));
}

#[test]
fn charges_are_the_same_in_every_format() {
    for text in [
        "REMARK 1\nATOM 1 N ALA A 1 100.5 -200.25 3.0 -0.5 1.2\nHETATM 2 O HOH 2 1.0 2.0 3.0 1 1.5 O\nEND",
        "ATOM      1  N   ALA A   1     100.500-200.250   3.000 -0.5000 1.2\nATOM 2 O X 2 1.0 2.0 3.0 1 1",
        "2\nProperties=species:S:1:charge:R:1:pos:R:3\nN -0.5 100.5 -200.25 3\nO 1 1 2 3\n",
        "2\n\nN 100.5 -200.25 3 -0.5\nO 1 2 3 1\n",
        "Ions\nName;Charge (e);x;y;z\nN;-0,5;100,5;-200,25;3\nO;1;1;2;3\n",
        "100.5,-200.25,3,-0.5\n1,2,3,1\n",
    ] {
        let charges = Charges::parse(&Text::new("a", text)).unwrap().charges;
        let found: Vec<_> = charges.iter().map(|charge| (charge.position, charge.charge)).collect();
        assert_eq!(found, [([100.5, -200.25, 3.0], -0.5), ([1.0, 2.0, 3.0], 1.0)], "{text}");
    }
    for text in ["ATOM 1 N ALA 1 1.0 2.0 3.0 -0.5", "3\n\nN 1 2 3 1\n", "1\n\nN 1 2 3\n", "x,y,z\n1,2,3"] {
        assert!(Charges::parse(&Text::new("a", text)).is_err(), "{text}");
    }
}

#[test]
#[ignore = "needs PENTAD_SHARED"]
fn other_programs_files_give_the_expected_values() {
    let folder = Path::new(&std::env::var_os("PENTAD_SHARED").unwrap()).join("reference/poisson");
    let expected: serde_json::Value =
        serde_json::from_slice(&std::fs::read(folder.join("files_expected.json")).unwrap()).unwrap();
    for (name, facts) in expected.as_object().unwrap() {
        let found = if name.ends_with(".pqr") {
            let charges = Charges::parse(&Text::open(&folder.join(name)).unwrap()).unwrap().charges;
            let pairs = (0..charges.len()).flat_map(|a| (0..a).map(move |b| (a, b))).map(|(a, b)| {
                let square: f64 =
                    (0..3).map(|axis| (charges[a].position[axis] - charges[b].position[axis]).powi(2)).sum();
                charges[a].charge * charges[b].charge / square.sqrt()
            });
            let net = charges.iter().map(|charge| charge.charge).sum();
            vec![("atoms", charges.len() as f64), ("net_charge", net), ("coulomb_e2_per_A", pairs.sum())]
        } else {
            assert_eq!(Volume::open(&folder.join(name)).is_err(), name == "aelta.cube");
            let array = Volume::open_any(&folder.join(name)).unwrap().values;
            let (values, side) = ((0..array.len()).map(|index| array.get(index)), array.shape()[0]);
            assert_eq!(facts["shape"], serde_json::json!(array.shape()));
            let one = array.get((3 * side + 2) * side + 1);
            vec![
                ("sum", values.clone().sum()),
                ("max", values.fold(f64::MIN, f64::max)),
                ("value_at_ix1_iy2_iz3", one),
            ]
        };
        for (key, value) in found {
            let expected = facts[key].as_f64().unwrap();
            assert!((value - expected).abs() <= 1e-10 * expected.abs().max(1.0), "{name}: {key} is {value}");
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_damaged_grid_is_read_whole_or_refused(format in 1..5usize, place in 0.0..1.0, byte in "[-0-9 \ne\"<.]") {
        let folder = tempfile::tempdir().unwrap();
        let mut bytes = saved(folder.path(), NAMES[format]);
        let place = (place * bytes.len().min(600) as f64) as usize;
        bytes[place] = byte.as_bytes()[0];
        prop_assert!(opened(folder.path(), &bytes).map_or(true, |volume| volume.values.len() <= 42));
    }

    #[test]
    fn any_text_gives_finite_charges_or_an_error(text in "(ATOM |2\n|x,y,q\n)[-0-9. ,é\n]{0,80}") {
        let charges = Charges::parse(&Text::new("a", text)).map_or(Vec::new(), |file| file.charges);
        prop_assert!(charges.iter().all(|charge| charge.charge.is_finite()));
    }
}

#[test]
fn packed_values_must_be_as_many_as_the_image_promises() {
    let image = |last: usize| {
        format!(
            "<VTKFile type='ImageData' compressor='vtkZLibDataCompressor'>\
             <ImageData WholeExtent='0 1 0 1 0 {last}' Origin='0 0 0' Spacing='1 1 1'><PointData>\
             <DataArray type='Float64' format='binary'>AQAAAGAAAABgAAAAKQAAAA==\
             eJxjYEAGH+yhDAcIxQGlBaC0CJSWgNIyUFoBSitBaRUoreYAANZHBJw=</DataArray></PointData></ImageData></VTKFile>"
        )
    };
    let folder = tempfile::tempdir().unwrap();
    assert_eq!(
        [0, 2, 3].map(|last| opened(folder.path(), image(last).as_bytes()).is_ok()),
        [false, true, false]
    );
}
