//! The stored values of TIFF and PNG images.

use crate::encoding::Encoding;
use crate::{input, picture};
use pentad_core::{Error, Result};
use std::fmt;
use std::io::Cursor;
use tiff::decoder::{Decoder, DecodingSampleType, Limits};
use tiff::tags::{PhotometricInterpretation, Tag};
use tiff::{ColorType, TiffError};

/// What the images of a stack have in common.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Form {
    /// The width and the height.
    pub size: [usize; 2],
    /// The bits of a value in the file. Fewer than 8 are widened to a byte.
    pub bits: usize,
    pub encoding: Encoding,
}

impl fmt::Display for Form {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = match self.encoding {
            Encoding::F16 | Encoding::F32 | Encoding::F64 => "floating-point ",
            Encoding::I8 | Encoding::I16 | Encoding::I32 | Encoding::I64 => "signed ",
            _ => "",
        };
        write!(f, "{} × {} {kind}pixels of {} bits", self.size[0], self.size[1], self.bits)
    }
}

/// One value for each pixel, top row first, in the machine's byte order.
pub(super) struct Image {
    pub form: Form,
    pub bytes: Vec<u8>,
}

/// Whether a file that begins with these bytes is a TIFF or a BigTIFF.
pub(super) fn is_tiff(head: &[u8]) -> bool {
    [b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"].iter().any(|magic| head.starts_with(*magic))
}

/// Hands over each image of a file.
pub(super) fn decode(file: &[u8], mut take: impl FnMut(Image) -> Result<()>) -> Result<()> {
    if file.starts_with(picture::MAGIC) {
        return take(png_image(file)?);
    }
    if !is_tiff(file) {
        return Err(Error::input("it is neither a TIFF nor a PNG image")
            .with_remedy("export the slices as TIFF or PNG, and give a pattern that matches only those"));
    }
    let mut limits = Limits::default();
    // ImageJ writes each image as one strip.
    limits.intermediate_buffer_size = file.len();
    let mut decoder = Decoder::new(Cursor::new(file)).map_err(undecodable)?.with_limits(limits);
    take(tiff_page(&mut decoder, file.len())?)?;
    while decoder.more_images() {
        decoder.next_image().map_err(undecodable)?;
        take(tiff_page(&mut decoder, file.len())?)?;
    }
    Ok(())
}

fn png_image(file: &[u8]) -> Result<Image> {
    let mut decoder = png::Decoder::new(Cursor::new(file));
    decoder.set_ignore_text_chunk(true);
    let mut reader = decoder.read_info().map_err(picture::undecodable)?;
    if reader.info().animation_control.is_some() {
        return Err(Error::input("it is an animation").with_remedy("save each slice as a file of its own"));
    }
    let mut bytes = room(reader.output_buffer_size().unwrap_or(usize::MAX), file.len())?;
    let frame = reader.next_frame(&mut bytes).map_err(picture::undecodable)?;
    let bits = frame.bit_depth as usize;
    let encoding = if bits == 16 { Encoding::U16 } else { Encoding::U8 };
    if bits == 16 && cfg!(target_endian = "little") {
        bytes.as_chunks_mut::<2>().0.iter_mut().for_each(|value| value.reverse());
    }
    grey([frame.width, frame.height], bits, encoding, frame.color_type.samples(), bytes)
}

fn tiff_page(decoder: &mut Decoder<Cursor<&[u8]>>, file_length: usize) -> Result<Image> {
    let colours = decoder.find_tag_unsigned::<u16>(Tag::PhotometricInterpretation).map_err(undecodable)?;
    if colours == Some(PhotometricInterpretation::RGBPalette.to_u16()) {
        return Err(Error::input("it has a colour table")
            .with_remedy("save it with the grey table (Grays in ImageJ), or as PNG"));
    }
    let (bits, samples) = match decoder.colortype().map_err(undecodable)? {
        ColorType::Gray(bits) => (bits, 1),
        ColorType::RGB(bits) => (bits, 3),
        ColorType::RGBA(bits) => (bits, 4),
        _ => return Err(coloured()),
    };
    let layout = decoder.image_buffer_layout().map_err(undecodable)?;
    let encoding = match layout.sample_type {
        Some(DecodingSampleType::U8) => Encoding::U8,
        Some(DecodingSampleType::U16) => Encoding::U16,
        Some(DecodingSampleType::U32) => Encoding::U32,
        Some(DecodingSampleType::I8) => Encoding::I8,
        Some(DecodingSampleType::I16) => Encoding::I16,
        Some(DecodingSampleType::I32) => Encoding::I32,
        Some(DecodingSampleType::F32) => Encoding::F32,
        Some(DecodingSampleType::F64) => Encoding::F64,
        _ => return Err(unusual()),
    };
    let mut bytes = room(layout.len, file_length)?;
    decoder.read_image_bytes(&mut bytes).map_err(undecodable)?;
    // The decoder turns such values into brightness, but a label is the number that is stored.
    if colours == Some(PhotometricInterpretation::WhiteIsZero.to_u16()) {
        if !matches!(encoding, Encoding::U8 | Encoding::U16 | Encoding::U32) {
            return Err(unusual());
        }
        bytes.iter_mut().for_each(|byte| *byte = !*byte);
    }
    grey(decoder.dimensions().map_err(undecodable)?.into(), bits.into(), encoding, samples, bytes)
}

/// Zeros for the decoded bytes of an image in a file of this length.
fn room(length: usize, file_length: usize) -> Result<Vec<u8>> {
    input::require_room(length as u64, file_length, true)?;
    input::zeros(length)
}

/// The image in rows of whole bytes, with so many samples in a pixel, in the machine's byte order.
fn grey(size: [u32; 2], bits: usize, encoding: Encoding, samples: usize, rows: Vec<u8>) -> Result<Image> {
    let ([nx, ny], width) = (size.map(|side| side as usize), encoding.bytes());
    let is_packed = matches!(bits, 1 | 2 | 4) && samples == 1 && encoding == Encoding::U8;
    let row = (nx * samples * bits).div_ceil(8);
    if !(is_packed || bits == 8 * width) || rows.is_empty() || row.checked_mul(ny) != Some(rows.len()) {
        return Err(unusual());
    }
    let bytes = if is_packed {
        let value = |row: &[u8], x: usize| (row[x * bits / 8] << (x * bits % 8)) >> (8 - bits);
        rows.chunks_exact(row).flat_map(|row| (0..nx).map(move |x| value(row, x))).collect()
    } else if samples == 1 {
        rows
    } else {
        let (pixels, colours) = (rows.chunks_exact(samples * width), if samples < 3 { 1 } else { 3 });
        let is_grey = |pixel: &[u8]| {
            let (colours, opacity) = pixel.split_at(colours * width);
            colours.chunks_exact(width).all(|colour| colour == &pixel[..width])
                && opacity.iter().all(|&byte| byte == u8::MAX)
        };
        if !pixels.clone().all(is_grey) {
            return Err(coloured());
        }
        pixels.flat_map(|pixel| &pixel[..width]).copied().collect()
    };
    Ok(Image { form: Form { size: [nx, ny], bits, encoding }, bytes })
}

const CURE: &str = "save the slices as grey images of 1, 8, 16 or 32 bits";

fn coloured() -> Error {
    Error::input("it has colours or transparency, so a pixel has no single value").with_remedy(CURE)
}

fn unusual() -> Error {
    Error::input("its pixels are stored in a way that Pentad does not read").with_remedy(CURE)
}

fn undecodable(cause: TiffError) -> Error {
    match cause {
        TiffError::UnsupportedError(cause) => {
            Error::input(format!("this kind of TIFF is not read ({cause})"))
                .with_remedy(format!("{CURE}, with no compression, or with LZW, Deflate or PackBits"))
        }
        _ => Error::input(format!("it is not a valid TIFF image ({cause})"))
            .with_remedy("the file is cut short or damaged: export the images again"),
    }
}
