//! Gauge fields: published files, round trips, and damage.

use crate::mangle::{damages, mangled, seeded};
use crate::{assert_refused, reference};
use pentad_core::Result;
use pentad_core::solver::Precision::{F32, F64};
use pentad_io::array::Array;
use pentad_io::gauge::Format::{self, Ildg, Milc, Nersc, Npy};
use pentad_io::gauge::{GaugeFile, Layout, SITE, Survey, Writer};
use proptest::prelude::*;
use std::fs;
use std::path::Path;

fn links_of(file: &GaugeFile) -> Vec<f64> {
    let mut links = vec![0.0; file.sites() * SITE];
    file.read(0, &mut links).unwrap();
    links
}

/// Links in SU(3) that all differ: a rotation of two colours, with phases.
fn links(sites: usize) -> Vec<f64> {
    let link = |index: usize| {
        let [(s, c), (sa, ca), (sb, cb)] = [0.7, 1.9, 2.3].map(|rate| (rate * (index + 1) as f64).sin_cos());
        let mut link = [[[0.0; 2]; 3]; 3];
        let [i, j, k] = [0, 1, 2].map(|shift| (index + shift) % 3);
        (link[i][i], link[i][j], link[k][k]) = ([c * ca, c * sa], [s * cb, s * sb], [1.0, 0.0]);
        (link[j][i], link[j][j]) = ([-s * cb, s * sb], [c * ca, -c * sa]);
        link.into_iter().flatten().flatten()
    };
    (0..4 * sites).flat_map(link).collect()
}

/// Writes the last sites before the first.
fn write(path: &Path, extents: [usize; 4], layout: Layout, links: &[f64]) -> Result<()> {
    let mut writer = Writer::create(path, extents, layout)?;
    writer.write(1, &links[SITE..])?;
    writer.write(0, &links[..SITE])?;
    writer.finish()
}

fn bytes_of(format: Format, links: &[f64]) -> Vec<u8> {
    let file = tempfile::NamedTempFile::new().unwrap();
    write(file.path(), [2, 1, 1, 1], Layout::new(format, F32), links).unwrap();
    fs::read(file.path()).unwrap()
}

fn verified(bytes: &[u8]) -> Result<(GaugeFile, Survey)> {
    let stored = tempfile::NamedTempFile::new().unwrap();
    fs::write(stored.path(), bytes).unwrap();
    let file = GaugeFile::open(stored.path())?;
    file.verify().map(|survey| (file, survey))
}

fn replaced(bytes: &[u8], old: &str, new: &str) -> Vec<u8> {
    let at = bytes.windows(old.len()).position(|window| window == old.as_bytes()).unwrap();
    [&bytes[..at], new.as_bytes(), &bytes[at + old.len()..]].concat()
}

#[test]
#[ignore = "needs PENTAD_SHARED"]
fn published_files_give_their_plaquettes_and_are_written_again_with_their_checksums() {
    let expected: serde_json::Value =
        serde_json::from_slice(&fs::read(reference("qcd/configs/expected.json")).unwrap()).unwrap();
    let copy = tempfile::NamedTempFile::new().unwrap();
    for (name, facts) in expected.as_object().unwrap() {
        let path = reference(&format!("qcd/configs/{name}"));
        let file = GaugeFile::open(&path).unwrap();
        let survey = file.verify().unwrap();
        assert_eq!(
            (serde_json::json!(file.extents()), file.warnings()),
            (facts["dims_xyzt"].clone(), Vec::new())
        );
        for (key, value) in [("plaquette", file.plaquette().unwrap()), ("link_trace", survey.link_trace)] {
            assert!((value - facts[key].as_f64().unwrap()).abs() < 1e-12, "{name}: {key} is {value}");
        }
        assert!(survey.unitarity > 0.0 && survey.unitarity < 1e-5);

        write(copy.path(), file.extents(), file.layout(), &links_of(&file)).unwrap();
        let (ours, theirs) = (fs::read(copy.path()).unwrap(), fs::read(&path).unwrap());
        if file.layout().format == Milc {
            assert!(ours[..20] == theirs[..20] && ours[84..] == theirs[84..], "{name}");
        }
        for sum in ["checksum", "suma", "sumb"].iter().filter_map(|key| facts[key].as_str()) {
            assert!(String::from_utf8_lossy(&ours).contains(sum), "{name}");
        }
    }
    let array = GaugeFile::open(&reference("qcd/force_4x6x4x8/links.npy")).unwrap();
    assert!(array.extents() == [4, 6, 4, 8] && array.verify().unwrap().unitarity < 1e-12);
}

#[test]
fn every_layout_gives_its_links_back() {
    let (file, extents) = (tempfile::NamedTempFile::new().unwrap(), [6, 5, 7, 10]);
    let links = links(2100);
    let exact =
        GaugeFile::from_array(Array::new([10, 7, 5, 6, 4, 3, 3, 2], links.clone()).unwrap(), "a").unwrap();
    for (format, rows) in [(Milc, 3), (Nersc, 3), (Nersc, 2), (Ildg, 3), (Npy, 3)] {
        for (precision, big_endian) in [(F32, true), (F32, false), (F64, true), (F64, false)] {
            let layout = Layout { format, precision, rows, big_endian };
            let written = write(file.path(), extents, layout, &links);
            if format == Ildg && !big_endian {
                assert_refused(written, &["big-endian"]);
                continue;
            }
            let back = GaugeFile::open(file.path()).unwrap();
            assert_eq!(
                (back.extents(), back.layout().to_string(), back.warnings()),
                (extents, layout.to_string(), Vec::new())
            );
            let is_exact = precision == F64 && rows == 3;
            assert_eq!(back.verify().unwrap().digest == exact.verify().unwrap().digest, is_exact, "{layout}");
            let mut part = vec![0.0; 2090 * SITE];
            back.read(7, &mut part).unwrap();
            let tolerance = if precision == F32 { 2e-7 } else { 1e-15 };
            assert!(part.iter().zip(&links[7 * SITE..]).all(|(a, b)| (a - b).abs() < tolerance), "{layout}");
        }
    }
}

#[test]
fn complex_arrays_in_fortran_order_keep_their_parts_together() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let text = "{'descr': '>c8', 'fortran_order': True, 'shape': (2, 3), }\n";
    let numbers = [0, 1, 6, 7, 2, 3, 8, 9, 4, 5, 10, 11].map(|number| (number as f32).to_be_bytes());
    fs::write(
        file.path(),
        [b"\x93NUMPY\x01\x00", &[text.len() as u8, 0][..], text.as_bytes(), numbers.as_flattened()].concat(),
    )
    .unwrap();
    let expected = Array::new([2, 3, 2], (0..12).map(f64::from).collect()).unwrap();
    assert_eq!(Array::open_complex(file.path()).unwrap(), expected);
    assert_refused(Array::open(file.path()), &["complex"]);
}

#[test]
fn damage_is_refused_by_its_cause() {
    let [milc, nersc, ildg] = [Milc, Nersc, Ildg].map(|format| bytes_of(format, &links(2)));
    for bytes in [&milc, &nersc, &ildg] {
        for length in [50, bytes.len() - 400, bytes.len() - 9] {
            assert_refused(verified(&bytes[..length]), &["truncated"]);
        }
        let mut flipped = bytes.clone();
        flipped[bytes.len() - 400] ^= 1;
        assert_refused(verified(&flipped), &["checksum"]);
    }
    let with_extents = |word: [u8; 4]| [&milc[..4], &word.repeat(4), &milc[20..]].concat();
    assert_refused(verified(&with_extents([0; 4])), &["extent is zero"]);
    assert_refused(verified(&with_extents([0, 4, 0, 0])), &["truncated"]);
    assert_refused(verified(&with_extents([255; 4])), &["extents"]);
    assert_refused(verified(&replaced(&nersc, "DIMENSION_2 = 1", "DIMENSION_2 = 0")), &["extent is zero"]);
    assert_refused(verified(&replaced(&ildg, "<lt>1", "<lt>0")), &["extent is zero"]);
    assert_refused(verified(&replaced(&ildg, "su3gauge", "su2gauge")), &["SU(3)"]);
    for value in ["0.9", "nan"] {
        assert_refused(
            verified(&replaced(&nersc, "PLAQUETTE =", &format!("PLAQUETTE = {value}\nWAS ="))),
            &["plaquette"],
        );
    }
    assert_refused(verified(&replaced(&nersc, "LINK_TRACE =", "LINK_TRACE = 0.9\nWAS =")), &["link trace"]);
    assert_refused(verified(b"not a lattice"), &["not a MILC"]);
}

#[test]
fn links_outside_the_group_are_found() {
    let mut links = links(2);
    links[SITE + 36..][..18].iter_mut().for_each(|part| *part *= 2.0);
    let (_, survey) = verified(&bytes_of(Milc, &links)).unwrap();
    assert!((survey.unitarity - 3.0).abs() < 1e-6 && survey.least_unitary == ([1, 0, 0, 0], 2));

    let folder = tempfile::tempdir().unwrap();
    let two_rows = Layout { rows: 2, ..Layout::new(Nersc, F64) };
    assert_refused(write(&folder.path().join("a"), [2, 1, 1, 1], two_rows, &links), &["two rows"]);
    assert!(Writer::create(&folder.path().join("a"), [2; 4], two_rows).unwrap().finish().is_err());
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);

    links[20] = f64::NAN;
    assert_refused(verified(&bytes_of(Ildg, &links)), &["[0, 0, 0, 0] in direction 1", "NaN"]);
}

#[test]
fn what_other_programs_leave_out_is_tolerated() {
    let [mut milc, nersc, ildg] = [Milc, Nersc, Ildg].map(|format| bytes_of(format, &links(2)));
    let digest = verified(&milc).unwrap().1.digest;
    milc[88..96].fill(0);
    for bytes in [
        &milc,
        &replaced(&nersc, "CHECKSUM", "COMMENT"),
        &replaced(&ildg, "scidac-checksum", "something-other"),
    ] {
        let (file, survey) = verified(bytes).unwrap();
        assert!(file.warnings()[0].contains("no checksum") && survey.digest == digest);
    }
    let mut grid = replaced(&nersc, "IEEE32BIG", "IEEE32");
    grid.rchunks_mut(4).take(2 * SITE).for_each(<[u8]>::reverse);
    let scidac = replaced(&ildg, "ildg-format", "other-thing");
    for bytes in [
        grid,
        replaced(&nersc, "FLOATING_POINT", "COMMENT"),
        replaced(&nersc, "END_HEADER", "END_HEADER\r"),
        scidac,
    ] {
        assert_eq!(verified(&bytes).unwrap().1.digest, digest);
    }
}

#[test]
fn milc_s_older_formats_are_read() {
    let milc = bytes_of(Milc, &links(2));
    let (digest, stored) = (verified(&milc).unwrap().1.digest, &milc[96..]);
    let early = [59354, 2, 1, 1, 1, 6f32.to_bits(), 0];
    let wide = [0, 59354, 0, 2, 0, 1, 0, 1, 0, 1, 6f32.to_bits(), 0];
    let of_1996 = [&[53546, 2, 1, 1, 1, 244, 0, 5][..], &[0; 50], &[2, 0, 0, 0]].concat();
    for (header, big_endian) in [(&early[..], false), (&early, true), (&wide, true), (&of_1996, true)] {
        let mut bytes: Vec<_> =
            header.iter().flat_map(|word| word.to_le_bytes()).chain(stored.to_vec()).collect();
        if big_endian {
            bytes.chunks_mut(4).for_each(<[u8]>::reverse);
        }
        let (file, survey) = verified(&bytes).unwrap();
        assert_eq!((file.extents(), &survey.digest), ([2, 1, 1, 1], &digest));
        assert_refused(verified(&bytes[..bytes.len() - 4]), &["truncated"]);
    }
    assert_refused(verified(b"20103\n\"Sun Dec 4\"\n2\t1\t1\t1\n"), &["text format", "save_serial"]);
}

#[test]
fn ildg_s_records_are_xml_and_need_not_name_the_field() {
    let ildg = bytes_of(Ildg, &links(2));
    let digest = verified(&ildg).unwrap().1.digest;
    // Each change keeps the length of its record.
    let changed = |old: &str, new: &str| replaced(&ildg, old, &format!("{new:0$}", old.len()));
    for bytes in [
        changed("<field>su3gauge</field>", ""),
        changed("<field>su3gauge</field>", "<!-- <lx>7</lx> -->"),
        changed("ildg\"><version>", "ildg><version>"),
    ] {
        assert_eq!(verified(&bytes).unwrap().1.digest, digest);
    }
    assert_refused(verified(&changed("<lz>1</lz>", "")), &["ildg-format has no <lz>"]);
    assert_refused(verified(&changed("</lz>", "</ly>")), &["ildg-format is malformed XML"]);
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn a_mangled_file_is_refused_or_gives_finite_links(damages in damages()) {
        static SAMPLES: std::sync::OnceLock<[Vec<u8>; 4]> = std::sync::OnceLock::new();
        for sample in SAMPLES.get_or_init(|| [Milc, Nersc, Ildg, Npy].map(|format| bytes_of(format, &links(2)))) {
            if let Ok((file, _)) = verified(&mangled(sample, sample.len() - 300, &damages)) {
                prop_assert!(file.sites() <= 2 && links_of(&file).iter().all(|part| part.is_finite()));
            }
        }
    }
}
