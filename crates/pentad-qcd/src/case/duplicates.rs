//! Finds the files that hold the same links, in whatever format and precision.

use pentad_core::Result;
use pentad_io::gauge::{GaugeFile, PIECE, SITE};

/// Entries of two copies differ by no more than this, even after one was made unitary again in single precision.
const ROUNDING: f64 = 1e-5;

/// A number that copies share to within [`ROUNDING`], from the links of the first and the last site.
pub fn signature(ends: &[[f64; SITE]; 2]) -> f64 {
    let weighted = ends.as_flattened().iter().enumerate().map(|(index, entry)| entry * (index as f64).cos());
    weighted.sum::<f64>() / (2 * SITE) as f64
}

/// Whether two files with equal extents agree everywhere. It stops at the first difference.
fn are_same(files: [GaugeFile; 2]) -> Result<bool> {
    let (sites, mut pieces, mut first) = (files[0].sites(), [Vec::new(), Vec::new()], 0);
    while first < sites {
        let count = first.clamp(1, PIECE).min(sites - first);
        for (file, piece) in files.iter().zip(&mut pieces) {
            piece.resize(count * SITE, 0.0);
            file.read(first, piece)?;
        }
        if !pieces[0].iter().zip(&pieces[1]).all(|(a, b)| (a - b).abs() <= ROUNDING) {
            return Ok(false);
        }
        first += count;
    }
    Ok(true)
}

/// For each file, the one that stands for it: the first with its links, in the order of `preferred`. Only files
/// whose signatures agree are opened.
pub fn originals(
    signatures: &[f64],
    preferred: impl Iterator<Item = usize>,
    open: impl Fn(usize) -> Result<GaugeFile>,
) -> Result<Vec<usize>> {
    let (mut originals, mut distinct) = (Vec::from_iter(0..signatures.len()), Vec::<usize>::new());
    'files: for file in preferred.filter(|&file| signatures[file].is_finite()) {
        let below = |limit: f64| distinct.partition_point(|&other| signatures[other] < limit);
        for &other in &distinct[below(signatures[file] - ROUNDING)..below(signatures[file] + ROUNDING)] {
            if are_same([open(file)?, open(other)?])? {
                originals[file] = other;
                continue 'files;
            }
        }
        distinct.insert(below(signatures[file]), file);
    }
    Ok(originals)
}
