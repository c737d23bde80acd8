//! How the fused kernel lays a line out on threads. It follows from the sizes and the card's limits
//! alone, never from a timing, since the radices decide the rounding.

use crate::axis::Wall;
use crate::complex::{Complex, root};
use crate::line::Line;
use crate::modes::is_smooth;
use pentad_core::number::Float;

/// The largest prime that is a radix, for elements of this size. Its butterfly holds every value twice.
pub fn largest_prime(element: usize) -> usize {
    if element == 4 { 31 } else { 23 }
}

/// The widest butterfly. In f64 it takes half of a thread's registers, which pays only for columns
/// that it takes through in two stages.
const WIDEST: usize = 32;

/// The most threads in a block.
const THREADS: usize = 1024;

/// A team of fewer threads than this is far from filling a memory sector.
const FEW: usize = 4;

/// The threads of a warp.
const WARP: usize = 32;

/// The registers of a multiprocessor.
const REGISTERS: usize = 1 << 16;

/// The fewest radices up to `widest` that make up a length, as even as they can be and the largest first.
fn radices(length: usize, widest: usize) -> Vec<usize> {
    fn split(length: usize, count: u32, widest: usize) -> Option<Vec<usize>> {
        if count == 1 {
            return (length <= widest).then(|| vec![length]);
        }
        let mut firsts =
            (2..=widest).filter(|&radix| length.is_multiple_of(radix) && radix.pow(count) >= length);
        firsts.find_map(|radix| Some([vec![radix], split(length / radix, count - 1, radix)?].concat()))
    }
    let widest = (widest..=WIDEST).find(|&prime| is_smooth(length, prime)).unwrap_or(widest);
    (1..=8).find_map(|count| split(length, count, widest)).unwrap_or_default()
}

/// The threads that take a pair of lines through these stages, if there are any.
fn team(radices: &[usize]) -> Option<usize> {
    let (largest, smallest) = (*radices.first()?, *radices.last()?);
    // With radices that are nearly equal, idle threads cost less than the registers for a second butterfly.
    Some(radices.iter().product::<usize>() / if 3 * largest <= 4 * smallest { smallest } else { largest })
}

/// The radices of rows or of columns with elements of this size.
fn radices_for(length: usize, rows: bool, element: usize) -> Vec<usize> {
    let wide = radices(length, WIDEST);
    let fewest = if element == 8 && (rows || wide.len() > 2) { radices(length, WIDEST / 2) } else { wide };
    // A small team reads its row in scraps of memory sectors, which costs more than another stage.
    let least_team = if length % 2 == 1 { 16 } else { FEW };
    if !rows || team(&fewest).is_none_or(|team| team >= least_team) {
        return fewest;
    }
    let mut narrower = ((length / 16).max(4)..WIDEST).map(|widest| radices(length, widest));
    narrower.find(|radices| radices.len() <= fewest.len() + 1).unwrap_or(fewest)
}

/// Whether a large prime leaves rows of this length so few threads that they read memory badly.
pub fn has_scattered_rows(length: usize, element: usize) -> bool {
    !is_smooth(length, 7) && team(&radices_for(length, true, element)).is_some_and(|team| team < FEW)
}

/// The threads and the shared memory of the lines along one axis.
#[derive(Clone, Debug)]
pub struct Shape {
    /// The radix of each stage.
    radices: Vec<usize>,
    /// The threads of a pair of lines.
    pub team: usize,
    /// The pairs of a block.
    pub pairs: usize,
    /// Whether the lines run along x.
    rows: bool,
    /// The size of a complex number.
    bytes: usize,
}

impl Shape {
    /// The shape of lines of `length` slots, of which a layer has so many, if a block can hold a pair.
    pub fn new(length: usize, rows: bool, lines: usize, element: usize, shared_limit: usize) -> Option<Self> {
        let radices = radices_for(length, rows, element);
        let team = team(&radices)?;
        let bytes = 2 * element;
        let across =
            if rows { (128 / team).max(1) } else { (128 / bytes).max((64 / team).next_power_of_two()) };
        let mut shape =
            Self { radices, team, pairs: across.min(lines.div_ceil(2).next_power_of_two()), rows, bytes };
        // Columns give up their width for a third block on a multiprocessor, down to eight pairs, and
        // sooner than spill, down to 64 bytes, or to 32 if they lie off the sectors anyway.
        let is_crowded = |shape: &Self| {
            3 * shape.shared_bytes() > shared_limit && shape.pairs > 8
                || shape.threads() * shape.registers() > REGISTERS && shape.pairs * bytes > 64 >> (lines % 2)
        };
        while shape.pairs > 1 && (!shape.fits(shared_limit) || is_crowded(&shape)) {
            shape.pairs /= 2;
        }
        shape.fits(shared_limit).then_some(shape)
    }

    /// Whether a block can run.
    pub fn fits(&self, shared_limit: usize) -> bool {
        let threads = self.threads();
        threads <= THREADS
            && self.shared_bytes() + 16 <= shared_limit
            && threads * self.data_registers() <= REGISTERS * 2 / 3
    }

    fn length(&self) -> usize {
        self.radices.iter().product()
    }

    /// The complex numbers that a thread holds.
    fn values(&self) -> usize {
        self.radices
            .iter()
            .map(|radix| (self.length() / radix).div_ceil(self.team) * radix)
            .max()
            .unwrap_or(1)
    }

    fn data_registers(&self) -> usize {
        self.values() * self.bytes / 4
    }

    /// The registers that a thread should have.
    fn registers(&self) -> usize {
        // In f64 a few spills cost less than a block fewer (`pentad bench poisson`, 384³).
        self.data_registers() * 3 / 2 + if self.bytes == 8 { 32 } else { 12 }
    }

    /// Whether shared memory needs gaps, which columns that span all its banks do not.
    fn has_gaps(&self) -> bool {
        self.radices[0].is_multiple_of(2) && (self.rows || self.pairs * self.bytes < 128)
    }

    /// Whether each thread of a row finds the cells beside its own in one other thread of its warp.
    fn can_shuffle(&self) -> bool {
        let fills_warps = WARP.is_multiple_of(self.team) && self.threads().is_multiple_of(WARP);
        let first = self.radices[0];
        self.rows && fills_warps && first.is_multiple_of(2) && first * self.team == self.length()
    }

    fn pitch(&self) -> usize {
        self.length() + if self.has_gaps() { self.length() / self.radices[0] } else { 0 }
    }

    /// The threads of a block.
    pub fn threads(&self) -> usize {
        self.team * self.pairs
    }

    /// The shared memory of a block.
    pub fn shared_bytes(&self) -> usize {
        self.pitch() * self.pairs * self.bytes
    }

    /// The blocks that a multiprocessor should hold, which caps their registers.
    pub fn resident_blocks(&self, shared_limit: usize) -> usize {
        let by_registers = REGISTERS / (self.registers() * self.threads().next_multiple_of(WARP));
        by_registers.min(shared_limit / self.shared_bytes()).clamp(1, (THREADS / self.threads()).min(16))
    }

    /// The twiddle factors of every stage but the first, each as `[entry][butterfly]`.
    pub fn roots(&self) -> Vec<Complex> {
        let (mut roots, mut span) = (Vec::new(), self.radices[0]);
        for radix in &self.radices[1..] {
            roots.extend(
                (0..radix * span).map(|index| root((index / span * (index % span)) as i128, radix * span)),
            );
            span *= radix;
        }
        roots
    }

    /// The struct of constants that the kernel takes.
    pub fn source<T: Float>(&self, name: &str, line: &Line<T>, traits: Traits) -> String {
        let (modes, adjacent) = (line.modes, traits.aligned && !self.rows);
        let constants = [
            ("LENGTH", line.length),
            ("ENTERED", modes.axis.points),
            ("PLACES", modes.places()),
            ("STAGES", self.radices.len()),
            ("TEAM", self.team),
            ("PAIRS", self.pairs),
            ("VALUES", self.values()),
            ("PITCH", self.pitch()),
            ("APART", if self.rows || adjacent { 1 } else { self.pairs }),
            ("ROWS", self.rows.into()),
            ("GAPS", self.has_gaps().into()),
            ("ADJACENT", adjacent.into()),
            ("WHOLE", traits.lines.is_multiple_of(2 * self.pairs).into()),
            ("PLAIN", line.is_plain().into()),
            ("TWINS", (line.is_plain() && adjacent && traits.twins).into()),
            ("FOLDED", modes.is_folded().into()),
            ("SINES", (line.like_walls() == Some(Wall::Value)).into()),
            ("COSINES", (line.like_walls() == Some(Wall::Gradient)).into()),
            ("SHUFFLED", (modes.is_folded() && line.filter.is_empty() && self.can_shuffle()).into()),
            ("FILTERED", (!line.filter.is_empty()).into()),
            ("TABULATED", traits.tabulated.into()),
        ];
        let constants: String = constants
            .iter()
            .map(|(name, value)| format!("  static constexpr int {name} = {value};\n"))
            .collect();
        let radix: String = self
            .radices
            .iter()
            .enumerate()
            .map(|(stage, radix)| format!("stage == {stage} ? {radix} : "))
            .collect();
        format!(
            "struct {name} {{\n{constants}  static constexpr __host__ __device__ int radix(int stage) {{ return {radix}1; }}\n}};\n"
        )
    }
}

/// What a kernel may take for granted about a pass.
#[derive(Clone, Copy, Debug)]
pub struct Traits {
    /// The lines of a layer.
    pub lines: usize,
    /// Whether neighbouring columns make aligned complex numbers.
    pub aligned: bool,
    /// Whether each pair of columns but the first shares one multiplier.
    pub twins: bool,
    /// Whether the multiplier is a table.
    pub tabulated: bool,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_take_another_stage_for_a_larger_team() {
        for (length, rows, columns) in
            [(125, &[5, 5, 5][..], &[25, 5][..]), (32, &[8, 4], &[32]), (256, &[16, 16], &[16, 16])]
        {
            assert_eq!([true, false].map(|rows| radices_for(length, rows, 4)), [rows, columns]);
        }
        assert_eq!([23, 27, 46, 115].map(|length| has_scattered_rows(length, 4)), [true, false, true, false]);
    }
}
