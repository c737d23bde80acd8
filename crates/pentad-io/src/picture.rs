//! PNG pictures as arrays of darkness.

use pentad_core::{Error, Result};
use png::{BitDepth, Decoder, DecodingError, Transformations};
use std::io::Cursor;

/// The bytes with which every PNG file starts.
pub(crate) const MAGIC: &[u8] = b"\x89PNG\r\n\x1a\n";

/// Deflate packs at most this many bytes into one.
const BEST_COMPRESSION: u128 = 1032;

/// The shape `(ny, nx)` of the picture in `file` and the darkness of its pixels, bottom row first.
pub(crate) fn darkness(file: &[u8]) -> Result<([usize; 2], Vec<f32>)> {
    let mut decoder = Decoder::new(Cursor::new(file));
    decoder.set_transformations(Transformations::EXPAND);
    decoder.set_ignore_text_chunk(true);
    let mut reader = decoder.read_info().map_err(undecodable)?;
    let (nx, ny) = (reader.info().width as usize, reader.info().height as usize);
    let stored_bits = nx as u128 * ny as u128 * reader.info().bits_per_pixel() as u128;
    if stored_bits / 8 > file.len() as u128 * BEST_COMPRESSION {
        return Err(damaged(&format!(
            "it promises {nx} × {ny} pixels, more than its {} bytes hold",
            file.len()
        )));
    }

    let too_large = || {
        Error::input(format!("its {nx} × {ny} pixels do not fit in memory"))
            .with_remedy("scale the picture down to the size of the grid")
    };
    let size = reader.output_buffer_size().ok_or_else(too_large)?;
    let (mut pixels, mut darkness) = (Vec::new(), Vec::new());
    pixels.try_reserve_exact(size).map_err(|_| too_large())?;
    darkness.try_reserve_exact(nx * ny).map_err(|_| too_large())?;
    pixels.resize(size, 0);
    let frame = reader.next_frame(&mut pixels).map_err(undecodable)?;
    if (frame.width as usize, frame.height as usize) != (nx, ny) {
        return Err(damaged("its first frame does not cover the picture"));
    }

    let sample_bytes = if frame.bit_depth == BitDepth::Sixteen { 2 } else { 1 };
    for row in pixels.chunks_exact(frame.line_size).rev() {
        let row = row.chunks_exact(frame.color_type.samples() * sample_bytes);
        darkness.extend(row.map(|pixel| pixel_darkness(pixel, sample_bytes)));
    }
    Ok(([ny, nx], darkness))
}

/// Opacity × (1 − luma), as on white paper, with the luma 0.299 R + 0.587 G + 0.114 B of ITU-R BT.601.
fn pixel_darkness(pixel: &[u8], sample_bytes: usize) -> f32 {
    const FULL: f64 = u16::MAX as f64;
    // Repeating an 8-bit sample scales it to 16 bits.
    let sample = |n: usize| {
        f64::from(u16::from_be_bytes([pixel[n * sample_bytes], pixel[(n + 1) * sample_bytes - 1]]))
    };
    let samples = pixel.len() / sample_bytes;
    let luma = match samples {
        1 | 2 => sample(0),
        _ => (299.0 * sample(0) + 587.0 * sample(1) + 114.0 * sample(2)) / 1000.0,
    };
    let opacity = if samples.is_multiple_of(2) { sample(samples - 1) / FULL } else { 1.0 };
    (opacity * (1.0 - luma / FULL)) as f32
}

pub(crate) fn undecodable(cause: DecodingError) -> Error {
    damaged(&format!("it is not a valid PNG picture ({})", cause.to_string().trim_end_matches('.')))
}

fn damaged(cause: &str) -> Error {
    Error::input(cause).with_remedy("the file is cut short or damaged: export the picture again")
}
