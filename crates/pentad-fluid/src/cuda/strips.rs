//! Cuts a 2D grid into the strips of `strips.cu`, one for each warp.

use crate::geometry::Geometry;
use std::ops::Range;

/// The cells to which the stored part of a strip is aligned: a sector of memory in `f32`.
const SECTOR: usize = 8;

pentad_core::cuda_struct! {
    /// The cells that a warp takes.
    pub struct Strip {
        columns: [i32; 2],
        rows: [i32; 2],
        /// 1 if no wall is near.
        plain: i32,
    }
}

impl Strip {
    /// The number of its rows.
    pub fn length(&self) -> usize {
        (self.rows[1] - self.rows[0]) as usize
    }
}

/// The cells across a warp that are still right after `depth` steps.
pub fn width(depth: usize, lane_cells: usize) -> usize {
    (32 - 2 * depth.div_ceil(lane_cells)) * lane_cells / SECTOR * SECTOR
}

/// The parts of an axis within `reach` of `range`, on both sides of any wrap.
fn surroundings(range: Range<usize>, reach: usize, length: usize, wraps: bool) -> [Range<usize>; 3] {
    let below = length.saturating_sub(reach.saturating_sub(range.start))..length;
    let above = 0..(range.end + reach).saturating_sub(length).min(length);
    let within = range.start.saturating_sub(reach)..(range.end + reach).min(length);
    if wraps { [within, below, above] } else { [within, 0..0, 0..0] }
}

/// The strips of at most `march` rows. The slow ones, which meet a wall within `depth` steps, come first.
pub fn cut(geometry: &Geometry, depth: usize, lane_cells: usize, march: usize) -> Vec<Strip> {
    let ([nx, _, nz], mut strips) = (geometry.size, Vec::new());
    for x0 in (0..nx).step_by(width(depth, lane_cells)) {
        let x1 = nx.min(x0 + width(depth, lane_cells));
        let near = surroundings(x0..x1, depth, nx, geometry.wraps[0]);
        let touches = |pattern: &crate::geometry::Pattern| {
            let before = |x: usize| pattern.edges.partition_point(|edge| (edge.x as usize) < x);
            near.iter().any(|columns| before(columns.start) < before(columns.end))
        };
        let touching: Vec<bool> = geometry.patterns.iter().map(touches).collect();
        let straddles = !nx.is_multiple_of(lane_cells) && (x0 < depth || x1 + depth >= nx);
        let mut plain = vec![!straddles; nz];
        for z in (0..nz).filter(|&z| touching[geometry.rows[z] as usize]) {
            surroundings(z..z + 1, depth - 1, nz, geometry.wraps[2])
                .into_iter()
                .for_each(|rows| plain[rows].fill(false));
        }
        for (band, plain) in plain.chunks(march).enumerate() {
            let mut z0 = band * march;
            for run in plain.chunk_by(|a, b| a == b) {
                let width = width(depth, if run[0] { lane_cells } else { 1 });
                strips.extend((x0..x1).step_by(width).map(|x| Strip {
                    columns: [x, x1.min(x + width)].map(|x| x as i32),
                    rows: [z0, z0 + run.len()].map(|z| z as i32),
                    plain: run[0].into(),
                }));
                z0 += run.len();
            }
        }
    }
    strips.sort_by_key(|strip| (strip.plain, strip.rows[0]));
    strips
}
