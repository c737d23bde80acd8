//! The header of a `.npy` file, versions 1 to 3: a Python dictionary that describes the bytes after it.

use crate::array::{Encoding, Layout, element_count};
use pentad_core::{Error, Result};

/// The bytes with which every `.npy` file starts.
pub(crate) const MAGIC: &[u8] = b"\x93NUMPY";

const CONVERT: &str = "convert the array before saving it, as with array.astype(\"float64\")";

/// The layout of the array in `file`, which is sure to hold all of it.
pub(crate) fn layout(file: &[u8], takes_complex: bool) -> Result<Layout> {
    let (text, start) = header(file)?;
    let descr = entry(text, "descr")?;
    let (encoding, size, swapped, complex) = element_type(descr, takes_complex)?;
    let fortran_order = match entry(text, "fortran_order")? {
        value if value.starts_with("True") => true,
        value if value.starts_with("False") => false,
        _ => return Err(damaged("its header's `fortran_order` is neither True nor False")),
    };
    let mut shape = shape(entry(text, "shape")?)
        .ok_or_else(|| damaged("its header's `shape` is not a tuple of whole numbers"))?;
    shape.extend(complex.then_some(2));
    let held = file.len() - start;
    match element_count(&shape).and_then(|count| count.checked_mul(size)) {
        Some(needed) if needed <= held => {
            let big_endian = swapped == cfg!(target_endian = "little");
            if size > size_of::<f64>() && !super::extended::is_x86(&file[start..][..needed], size, big_endian)
            {
                return Err(
                    Error::input("it holds the longdouble of a machine other than x86").with_remedy(CONVERT)
                );
            }
            Ok(Layout { shape, encoding, swapped, fortran_order, complex, start })
        }
        _ => Err(damaged(&format!(
            "its header promises shape {shape:?} of {size}-byte numbers, but only {held} bytes follow"
        ))),
    }
}

fn damaged(cause: &str) -> Error {
    Error::input(cause).with_remedy("the file is cut short or damaged: write it again with numpy.save")
}

/// The text of the header, and the offset of the first byte after it.
fn header(file: &[u8]) -> Result<(&str, usize)> {
    let cut_short = || damaged("it ends inside its header");
    let (start, length) = match file[MAGIC.len()..] {
        [1, _, a, b, ..] => (10, u16::from_le_bytes([a, b]).into()),
        [2 | 3, _, a, b, c, d, ..] => (12, u32::from_le_bytes([a, b, c, d]) as usize),
        [] | [1..=3, ..] => return Err(cut_short()),
        [version, ..] => {
            return Err(Error::input(format!("it has version {version} of the .npy format"))
                .with_remedy("write version 1, 2 or 3, as numpy.save does"));
        }
    };
    let bytes = file[start..].get(..length).ok_or_else(cut_short)?;
    let text = str::from_utf8(bytes).map_err(|_| damaged("its header is not text"))?;
    Ok((text, start + length))
}

/// The header from the value of `key` onwards.
fn entry<'a>(header: &'a str, key: &str) -> Result<&'a str> {
    header
        .split_once(key)
        .and_then(|(_, rest)| rest.strip_prefix(['\'', '"'])?.trim_start().strip_prefix(':'))
        .map(str::trim_start)
        .ok_or_else(|| damaged(&format!("its header has no `{key}`")))
}

/// The encoding, its size, whether its bytes are in the opposite order to the machine's, and whether the
/// numbers are the parts of complex ones.
fn element_type(descr: &str, takes_complex: bool) -> Result<(Encoding, usize, bool, bool)> {
    let unfit = |what: &str| {
        Error::input(format!("it holds {what}, and not real numbers, integers or booleans"))
            .with_remedy(CONVERT)
    };
    if descr.starts_with('[') {
        return Err(unfit("records"));
    }
    let (name, _) = descr
        .strip_prefix(['\'', '"'])
        .and_then(|rest| rest.split_once(['\'', '"']))
        .ok_or_else(|| damaged("its header's `descr` is not in quotes"))?;
    let (encoding, size) = match name.strip_prefix(['<', '>', '|', '=']).unwrap_or(name) {
        "b1" | "?" => (Encoding::Bool, 1),
        "i1" => (Encoding::I8, 1),
        "i2" => (Encoding::I16, 2),
        "i4" => (Encoding::I32, 4),
        "i8" => (Encoding::I64, 8),
        "u1" => (Encoding::U8, 1),
        "u2" => (Encoding::U16, 2),
        "u4" => (Encoding::U32, 4),
        "u8" => (Encoding::U64, 8),
        "f2" => (Encoding::F16, 2),
        "f4" => (Encoding::F32, 4),
        "f8" => (Encoding::F64, 8),
        "f12" => (Encoding::F96, 12),
        "f16" => (Encoding::F128, 16),
        "c8" if takes_complex => (Encoding::F32, 4),
        "c16" if takes_complex => (Encoding::F64, 8),
        "O" => return Err(unfit("Python objects")),
        "c8" | "c16" | "c32" => return Err(unfit("complex numbers")),
        _ => return Err(unfit(&format!("the type `{name:.20}`"))),
    };
    let foreign = if cfg!(target_endian = "little") { '>' } else { '<' };
    Ok((encoding, size, name.starts_with(foreign), name.contains('c')))
}

fn shape(value: &str) -> Option<Vec<usize>> {
    let (extents, _) = value.strip_prefix('(')?.split_once(')')?;
    // Python 2 wrote long integers as `3L`.
    extents.trim().split_terminator(',').map(|n| n.trim().trim_end_matches('L').parse().ok()).collect()
}
