//! Arrays from memory, from `.npy` files and from pictures, whole and damaged.

use half::f16;
use pentad_core::{ErrorKind, Result};
use pentad_io::array::Array;
use png::{BitDepth, ColorType};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

fn open(bytes: &[u8]) -> Result<Array> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    Array::open(file.path())
}

fn refusal(bytes: &[u8]) -> String {
    let error = open(bytes).unwrap_err();
    assert!(error.kind() == ErrorKind::Input && error.remedy().is_some(), "{error:?}");
    error.to_string()
}

fn values(array: &Array) -> Vec<f64> {
    let mut values = vec![f64::NAN; array.len()];
    array.read(0, &mut values);
    values
}

fn npy(descr: &str, fortran_order: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': {descr}, 'fortran_order': {fortran_order}, 'shape': {shape}, }}  \n");
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data].concat()
}

fn png(size: [u32; 2], color: ColorType, depth: BitDepth, data: &[u8]) -> Vec<u8> {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, size[0], size[1]);
    encoder.set_color(color);
    encoder.set_depth(depth);
    if color == ColorType::Indexed {
        encoder.set_palette(vec![0, 0, 0, 255, 255, 255, 0, 0, 0]);
        encoder.set_trns(vec![0]);
    }
    encoder.write_header().unwrap().write_image_data(data).unwrap();
    file
}

#[test]
fn every_element_type_is_read_in_both_byte_orders() {
    for (name, little_endian, value) in [
        ("b1", &[1][..], 1.0),
        ("i1", &(-5i8).to_le_bytes(), -5.0),
        ("i2", &(-300i16).to_le_bytes(), -300.0),
        ("i4", &(-70_000i32).to_le_bytes(), -7e4),
        ("i8", &(-5_000_000_000i64).to_le_bytes(), -5e9),
        ("u1", &[200], 200.0),
        ("u2", &60_000u16.to_le_bytes(), 6e4),
        ("u4", &4_000_000_000u32.to_le_bytes(), 4e9),
        ("u8", &10u64.pow(19).to_le_bytes(), 1e19),
        ("f2", &f16::from_f32(-1.5).to_le_bytes(), -1.5),
        ("f4", &0.1f32.to_le_bytes(), 0.1f32.into()),
        ("f8", &0.1f64.to_le_bytes(), 0.1),
    ] {
        let big_endian: Vec<u8> = little_endian.iter().rev().copied().collect();
        for (order, bytes) in [('<', little_endian), ('>', &big_endian)] {
            let data = [&vec![0; bytes.len()], bytes].concat();
            let array = open(&npy(&format!("'{order}{name}'"), "False", "(2,)", &data)).unwrap();
            assert_eq!((values(&array), array.get(1)), (vec![0.0, value], value), "{order}{name}");
        }
    }
}

#[test]
fn fortran_order_is_read_in_c_order_from_any_offset() {
    let stored: Vec<u8> = (0..24).map(|n| 12 * (n % 2) + 4 * (n / 2 % 3) + n / 6).collect();
    let array = open(&npy("'|u1'", "True", "(2, 3, 4)", &stored)).unwrap();
    for start in 0..=24 {
        let mut piece = vec![0.0; 7.min(24 - start)];
        array.read(start, &mut piece);
        assert!(piece.iter().zip(start..).all(|(&value, index)| value == index as f64), "{piece:?}");
    }
    assert_eq!(array, Array::new([2, 3, 4], (0..24).map(f64::from).collect()).unwrap());
}

#[test]
fn later_versions_odd_shapes_and_mapped_files_are_read() {
    let mut file = npy("\"<f4\"", "True", "()", &2f32.to_le_bytes());
    file[6] = 3;
    file.splice(10..10, [0, 0]);
    let scalar = open(&file).unwrap();
    assert_eq!((scalar.shape(), values(&scalar), scalar.is_picture()), (&[][..], vec![2.0], false));
    assert!(open(&npy("'<f8'", "True", "(3L, 0L)", &[])).unwrap().is_empty());

    let mut data = vec![0; 5000 * 4000];
    data[19_999_999] = 9;
    assert_eq!(open(&npy("'|u1'", "False", "(5000, 4000)", &data)).unwrap().get(19_999_999), 9.0);
}

#[test]
fn a_packed_array_is_read() {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::Write::write_all(&mut packer, &npy("'|u1'", "False", "(2,)", &[3, 4])).unwrap();
    assert_eq!(values(&open(&packer.finish().unwrap()).unwrap()), [3.0, 4.0]);
}

#[test]
fn the_checksum_follows_shape_and_numbers_but_not_storage() {
    let checksum = Array::new([1, 2], vec![true, false]).unwrap().checksum();
    assert_eq!(checksum, Array::new([1, 2], vec![1f32, 0.0]).unwrap().checksum());
    assert_ne!(checksum, Array::new([2, 1], vec![1u8, 0]).unwrap().checksum());
    assert_ne!(checksum, Array::new([1, 2], vec![1.0, 1e-300]).unwrap().checksum());
}

#[test]
fn pictures_of_every_kind_give_darkness_with_y_upwards() {
    use {BitDepth::*, ColorType::*};
    // One column: black on top, then white or transparent, then white.
    for (color, depth, data) in [
        (Grayscale, One, &[0, 0x80, 0x80][..]),
        (Grayscale, Four, &[0, 0xf0, 0xf0]),
        (Grayscale, Sixteen, &[0, 0, 255, 255, 255, 255]),
        (GrayscaleAlpha, Eight, &[0, 255, 0, 0, 255, 255]),
        (Rgb, Eight, &[0, 0, 0, 255, 255, 255, 255, 255, 255]),
        (Rgba, Eight, &[0, 0, 0, 255, 9, 9, 9, 0, 255, 255, 255, 255]),
        (Indexed, Two, &[0x80, 0, 0x40]),
    ] {
        let picture = open(&png([1, 3], color, depth, data)).unwrap();
        assert_eq!(
            (picture.shape(), values(&picture)),
            (&[3, 1][..], vec![0.0, 0.0, 1.0]),
            "{color:?} {depth:?}"
        );
        assert!(picture.is_picture());
    }
    let half_opaque_red = open(&png([1, 1], Rgba, Sixteen, &[255, 255, 0, 0, 0, 0, 128, 0])).unwrap();
    assert!((half_opaque_red.get(0) - 0.5 * (1.0 - 0.299)).abs() < 1e-5);
    // The most compressible picture is not mistaken for one that is cut short.
    assert_eq!(open(&png([4000, 2000], Grayscale, One, &vec![0; 1_000_000])).unwrap().get(7_999_999), 1.0);
}

#[test]
fn unfit_files_are_refused_with_the_reason() {
    let mut vast = Vec::new();
    let mut writer = png::Encoder::new(&mut vast, 100_000, 100_000).write_header().unwrap();
    writer.write_chunk(png::chunk::IDAT, &[0x78, 0x9c]).unwrap();
    drop(writer);
    for (file, reason) in [
        (npy("'<f8'", "False", "(1000000, 1000000)", &[0; 8]), "only 8 bytes follow"),
        (npy("'<f8'", "False", "(4294967296, 4294967296)", &[]), "only 0 bytes follow"),
        (npy("'<f8'", "False", "(-1,)", &[]), "cannot be negative"),
        (npy("'<f8'", "0", "(1,)", &[0; 8]), "fortran_order"),
        (npy("'<c16'", "False", "(1,)", &[0; 16]), "complex numbers"),
        (npy("'<f16'", "False", "(1,)", &(0x3fff_8000u128 << 96).to_le_bytes()), "long doubles"),
        (npy("'<f16'", "False", "(1,)", &(0x3fff_8000u128 << 48).to_le_bytes()), "astype(\"float64\")"),
        (npy("'<f8'", "False", &"(".repeat(9000), &[]), "records"),
        (npy("'|O'", "False", "(1,)", &[0; 8]), "Python objects"),
        (npy("'<U3'", "False", "(1,)", &[0; 12]), "`<U3`"),
        (npy("[('a', '<f8')]", "False", "(1,)", &[0; 8]), "records"),
        (b"\x93NUMPY\x02\x00\xff\xff\xff\xff{".to_vec(), "too long"),
        (b"\x93NUMPY\x09\x00\x00\x00\x00\x00".to_vec(), "unsupported version"),
        (b"PK\x03\x04".to_vec(), "numpy.savez"),
        (Vec::new(), "neither a .npy or .npz file nor a PNG"),
        (vast, "100000 × 100000 pixels"),
    ] {
        let message = refusal(&file);
        assert!(message.contains(reason), "{message}");
    }
    let folder = tempfile::tempdir().unwrap();
    assert!(Array::open(folder.path()).unwrap_err().message().contains("not a regular file"));
    assert!(Array::open(&folder.path().join("absent.npy")).unwrap_err().message().contains("absent.npy"));
    assert!(Array::new([2, 3], vec![0u8; 5]).unwrap_err().message().contains("5 values"));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_damaged_file_is_read_whole_or_refused(
        picture: bool,
        cut: Option<Index>,
        changes in prop::collection::vec((any::<Index>(), prop_oneof![any::<u8>(), b'\''..=b'9']), 0..3),
    ) {
        let mut file = match picture {
            true => png([3, 2], ColorType::Rgb, BitDepth::Eight, &[7; 18]),
            false => npy("'>i2'", "True", "(2, 3)", &[7; 12]),
        };
        for (place, byte) in changes {
            *place.get_mut(&mut file) = byte;
        }
        file.truncate(cut.map_or(file.len(), |cut| cut.index(file.len())));
        match open(&file) {
            Ok(array) => prop_assert!(array.len() <= 12 && !values(&array).iter().any(|x| x.is_infinite())),
            Err(error) => prop_assert!(error.kind() == ErrorKind::Input && error.remedy().is_some()),
        }
    }
}
