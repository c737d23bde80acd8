//! Hands out an array in pieces, and makes each while the one before is being written.

use pentad_core::Result;
use pentad_core::backend::Cpu;

/// The fewest points of a piece that is not the last, and the most.
const POINTS: [usize; 2] = [1 << 10, 1 << 18];

/// The points of a piece of so many. A sixteenth of the field takes under a tenth of the source's and the potential's memory.
pub fn points(all: usize) -> usize {
    (all / 16).clamp(POINTS[0], POINTS[1]).min(all)
}

/// Gives `sink` the values of so many points, with `width` at each, in order. `fill` runs on the CPU's threads, and
/// sets the piece that starts at a point.
pub fn stream<T: Copy + Default + Send>(
    cpu: &Cpu,
    points: usize,
    width: usize,
    fill: impl Fn(usize, &mut [T]) -> Result<()> + Sync,
    mut sink: impl FnMut(&[T]) -> Result<()>,
) -> Result<()> {
    let (mut ready, mut next) = (Vec::new(), Vec::new());
    let piece = self::points(points);
    for first in (0..points).step_by(piece.max(1)) {
        next.resize(piece.min(points - first) * width, T::default());
        let mut filled = Ok(());
        cpu.pool.in_place_scope(|scope| {
            scope.spawn(|_| filled = fill(first, &mut next));
            if first > 0 { sink(&ready) } else { Ok(()) }
        })?;
        filled?;
        std::mem::swap(&mut ready, &mut next);
    }
    sink(&ready)
}

#[cfg(test)]
mod tests {
    use super::*;
    use pentad_core::Error;
    use pentad_core::backend::{Backend, Device};

    #[test]
    fn pieces_come_in_order_until_one_fails() {
        let cpu = Backend::open(Device::Cpu, Some(1)).unwrap().cpu;
        for (failing, expected) in [(usize::MAX, 2 * POINTS[0] + 5), (2 * POINTS[0], 2 * POINTS[0])] {
            let fill = |first: usize, piece: &mut [usize]| {
                piece.iter_mut().zip(3 * first..).for_each(|(value, index)| *value = index);
                if first == failing { Err(Error::failure("lost")) } else { Ok(()) }
            };
            let mut all = Vec::new();
            let outcome = stream(&cpu, 2 * POINTS[0] + 5, 3, fill, |piece| {
                all.extend_from_slice(piece);
                Ok(())
            });
            assert_eq!(outcome.is_ok(), failing == usize::MAX);
            assert!(all.into_iter().eq(0..3 * expected));
        }
    }
}
