//! NumPy's `longdouble` as x86 has it: 80 bits, padded to 12 or 16 bytes.

const BIAS: i32 = 16383;

/// The significand, whose highest bit is the one before the point, and the sign with the exponent.
fn parts(little_endian: &[u8]) -> (u64, u16) {
    let significand = little_endian[..8].iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
    (significand, u16::from_le_bytes([little_endian[8], little_endian[9]]))
}

/// The nearest `f64`.
pub(crate) fn narrow<const N: usize>(mut bytes: [u8; N]) -> f64 {
    if cfg!(target_endian = "big") {
        bytes.reverse();
    }
    let (significand, top) = parts(&bytes);
    let size = match i32::from(top & 0x7fff) {
        0x7fff if significand << 1 != 0 => f64::NAN,
        biased => {
            // In two factors, each of which is within the range of an `f64`.
            let exponent = (biased - BIAS - 63).clamp(-2000, 2000);
            let power = |exponent: i32| f64::from_bits(((exponent + 1023) as u64) << 52);
            significand as f64 * power(exponent / 2) * power(exponent - exponent / 2)
        }
    };
    if top >> 15 == 1 { -size } else { size }
}

/// Whether numbers of `size` bytes are x86's. Other machines save other types under the same name.
pub(super) fn is_x86(data: &[u8], size: usize, big_endian: bool) -> bool {
    let numbers = data.chunks_exact(size).map(|stored| {
        let mut bytes = [0; 16];
        bytes[..size].copy_from_slice(stored);
        if big_endian {
            bytes[..size].reverse();
        }
        bytes
    });
    let is_valid = |bytes: [u8; 16]| {
        let (significand, top) = parts(&bytes);
        (significand >> 63 == 1) == (top & 0x7fff != 0)
    };
    // A round number of 128 bits is a valid zero, but has an everyday exponent where the padding would be.
    let is_quadruple = |bytes: [u8; 16]| {
        (i32::from(u16::from_le_bytes([bytes[14], bytes[15]]) & 0x7fff) - BIAS).abs() <= f64::MAX_EXP
    };
    let mut others = numbers.clone().filter(|&bytes| u128::from_le_bytes(bytes) << 1 != 0).peekable();
    numbers.clone().all(is_valid) && !(others.peek().is_some() && others.all(is_quadruple))
}
