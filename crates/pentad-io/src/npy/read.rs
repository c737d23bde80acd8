//! Where the numbers of a `.npy` file lie, and in which form.

use crate::encoding::{Encoding, Layout, element_count};
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar, TypeStr};
use pentad_core::{Error, Result};

/// The bytes with which every `.npy` file starts.
pub(crate) const MAGIC: &[u8] = b"\x93NUMPY";

/// The layout of the array in `file`, which is sure to hold all of it.
pub(crate) fn layout(file: &[u8], takes_complex: bool) -> Result<Layout> {
    let head = head(file)?;
    let header = NpyHeader::from_reader(&head[..]).map_err(|cause| {
        let cause = cause.to_string();
        damaged(&format!("its header cannot be read ({:.80})", cause.lines().next().unwrap_or_default()))
    })?;
    let DType::Plain(element) = header.dtype() else { return Err(unfit("records")) };
    let (encoding, complex) = (encoding(&element, takes_complex)?, element.type_char() == TypeChar::Complex);
    let extents = header.shape().iter().map(|&extent| usize::try_from(extent).unwrap_or(usize::MAX));
    let shape = Vec::from_iter(extents.chain(complex.then_some(2)));
    let (start, size) = (head.len(), encoding.bytes());
    let held = file.len() - start;
    if element_count(&shape).and_then(|count| count.checked_mul(size)).is_none_or(|needed| needed > held) {
        return Err(damaged(&format!(
            "its header promises shape {shape:?} of {size}-byte numbers, but only {held} bytes follow"
        )));
    }
    let swapped = ![Endianness::Irrelevant, Endianness::of_machine()].contains(&element.endianness());
    Ok(Layout { shape, encoding, swapped, fortran_order: header.order() == Order::Fortran, complex, start })
}

/// The bytes before the numbers, if `npyz` can be trusted with them: it allocates the length that a header
/// states, and its time doubles with each level of brackets.
fn head(file: &[u8]) -> Result<Vec<u8>> {
    let (start, length) = match *file.strip_prefix(MAGIC).unwrap_or_default() {
        [1, _, low, high, ..] => (10, u16::from_le_bytes([low, high])),
        [_, _, low, high, 0, 0, ..] => (12, u16::from_le_bytes([low, high])),
        _ => return Err(damaged("its header is cut short, or too long")),
    };
    let text = file[start..].get(..length.into()).ok_or_else(|| damaged("it ends inside its header"))?;
    // An array of numbers has those of the dictionary and of the shape.
    if text.iter().filter(|byte| b"{([".contains(byte)).count() > 2 {
        return Err(unfit("records"));
    }
    // Python 2 wrote long integers as `3L`.
    let text = text.iter().map(|&byte| if byte == b'L' { b' ' } else { byte });
    Ok(file[..start].iter().copied().chain(text).collect())
}

fn encoding(element: &TypeStr, takes_complex: bool) -> Result<Encoding> {
    Ok(match (element.type_char(), element.size_field()) {
        (TypeChar::Bool, 1) => Encoding::Bool,
        (TypeChar::Int, 1) => Encoding::I8,
        (TypeChar::Int, 2) => Encoding::I16,
        (TypeChar::Int, 4) => Encoding::I32,
        (TypeChar::Int, 8) => Encoding::I64,
        (TypeChar::Uint, 1) => Encoding::U8,
        (TypeChar::Uint, 2) => Encoding::U16,
        (TypeChar::Uint, 4) => Encoding::U32,
        (TypeChar::Uint, 8) => Encoding::U64,
        (TypeChar::Float, 2) => Encoding::F16,
        (TypeChar::Float, 4) => Encoding::F32,
        (TypeChar::Float, 8) => Encoding::F64,
        (TypeChar::Complex, _) if !takes_complex => return Err(unfit("complex numbers")),
        (TypeChar::Complex, 8) => Encoding::F32,
        (TypeChar::Complex, 16) => Encoding::F64,
        (kind @ (TypeChar::Float | TypeChar::Complex), _) => {
            let cure = if kind == TypeChar::Float { "float64" } else { "complex128" };
            return Err(Error::input(
                "it holds long doubles, whose bytes differ from one machine to another",
            )
            .with_remedy(format!("convert the array before saving it, with array.astype(\"{cure}\")")));
        }
        (TypeChar::Object, _) => return Err(unfit("Python objects")),
        _ => return Err(unfit(&format!("the type `{element}`"))),
    })
}

fn unfit(what: &str) -> Error {
    Error::input(format!("it holds {what}, and not real numbers, integers or booleans"))
        .with_remedy("convert the array before saving it, as with array.astype(\"float64\")")
}

fn damaged(cause: &str) -> Error {
    Error::input(cause).with_remedy("the file is cut short or damaged: write it again with numpy.save")
}
