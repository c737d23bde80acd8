//! Holds `fd2` to its own equation, on every kind of face and of size, and several ranks to one.

use super::trial::{NOISE, Trial, distance, rounding, side_by_side};
use crate::settings::{Boundary, Centering, Charges, Face, Kernel, Poisson, Spacing};
use Centering::{Cell, Node};
use pentad_core::Result;
use pentad_core::backend::Backend;
use pentad_core::catalog::{Comparison, largest};
use pentad_core::communicator::{Communicator, on_thread_ranks};
use pentad_core::solver::Precision::{self, F32, F64};

/// Noise on a grid of uneven spacing, whose faces are given as two letters an axis: `p` for periodic,
/// `o` for open, `v` for a value and `g` for a gradient. The walls' values are noise too.
pub fn scene(cells: &[usize], faces: &str, centering: Centering) -> Poisson {
    let (noise, mut boundary) = (NOISE[cells.len() - 1], Boundary::new());
    for (entry, letter) in boundary.entries().into_iter().skip(4).zip(faces.split(' ').flat_map(str::chars)) {
        *entry = Some(match letter {
            'o' => Face::Open,
            'v' => Face::value(format!("0.3 + {noise}")),
            'g' => Face::gradient(format!("0.2 - {noise}")),
            _ => Face::Periodic,
        });
    }
    let spacing = Spacing::Each([0.7, 1.1, 0.9][..cells.len()].into());
    Poisson::new(cells)
        .spacing(spacing)
        .centering(centering)
        .permittivity(1.3)
        .source(noise)
        .boundary(boundary)
}

/// A grid, its faces, its centering and the precision.
pub type Size = (&'static [usize], &'static str, Centering, Precision);

/// Checks the residual of each of these grids.
pub fn on_sizes(backend: &Backend, sizes: &[Size]) -> Result<Vec<Comparison>> {
    side_by_side(backend, sizes, |&(cells, faces, centering, precision)| {
        let name = format!("{cells:?} {faces} {centering:?} {precision:?}").to_lowercase();
        Ok(vec![rounding(backend, &name, &scene(cells, faces, centering), precision)?])
    })
}

/// Every combination of faces and centering, in one to three dimensions.
pub fn faces(backend: &Backend) -> Result<Vec<Comparison>> {
    const CLOSED: &[&str] = &["pp", "vv", "gg", "vg", "gv"];
    const OPEN: &[&str] = &["pp", "oo"];
    let mut summaries = Vec::new();
    for (kinds, family) in [(CLOSED, "closed"), (OPEN, "open")] {
        let mut scenes = Vec::new();
        for (dimensions, centering) in (1..=3).flat_map(|dimensions| [(dimensions, Cell), (dimensions, Node)])
        {
            for number in 0..kinds.len().pow(dimensions) {
                let faces: String =
                    (0..dimensions).map(|axis| kinds[number / kinds.len().pow(axis) % kinds.len()]).collect();
                let scene = scene(&[6, 5, 7][..dimensions as usize], &faces, centering);
                scenes.extend(
                    (number % 3 == 0).then(|| scene.clone().screening_length(1.7)).into_iter().chain([scene]),
                );
            }
        }
        let all = side_by_side(backend, &scenes, |scene| Ok(vec![rounding(backend, family, scene, F64)?]))?;
        let (name, value) = (
            format!("{} {family} boxes: largest backward error", all.len()),
            largest(all.iter().map(|one| one.value)),
        );
        summaries.push(Comparison::absolute(name, value, 0.0, all[0].tolerance));
    }
    Ok(summaries)
}

/// Grids that between them take every path through the kernels: each radix, Bluestein's convolution,
/// ragged tiles, lines too long for a block, and axes of one point.
pub const SIZES: &[Size] = &[
    (&[1, 1, 1], "vg pp gg", Cell, F64),
    (&[48, 20, 36], "pp pp pp", Cell, F32),
    (&[45, 1, 14], "pp pp pp", Cell, F64),
    (&[23, 11, 13], "pp pp pp", Node, F32),
    (&[22, 13, 23], "pp pp gg", Cell, F64),
    (&[38, 34, 2], "gv vv gv", Node, F64),
    (&[40, 37, 19], "gg vg vv", Cell, F32),
    (&[128, 31, 15], "vv gg vv", Cell, F32),
    (&[37, 31, 6], "pp pp pp", Cell, F64),
    (&[64, 11], "gv vv", Cell, F64),
    (&[70, 9, 12], "oo oo oo", Cell, F32),
    (&[3, 600], "vv pp", Cell, F64),
    (&[15_000, 3], "gv pp", Cell, F64),
    (&[40_009], "pp", Cell, F64),
];

/// Awkward sizes.
pub fn sizes(backend: &Backend) -> Result<Vec<Comparison>> {
    on_sizes(backend, SIZES)
}

/// Grids that outgrow the caches, where passes are joined.
pub fn large(backend: &Backend) -> Result<Vec<Comparison>> {
    let sizes: &[Size] = &[
        (&[256, 256, 216], "pp pp pp", Cell, F32),
        (&[256, 256, 120], "vv gg vg", Cell, F64),
        (&[512, 8, 384], "pp pp pp", Cell, F64),
        (&[1024, 4, 1024], "pp pp pp", Cell, F32),
        (&[129, 65, 100], "oo oo oo", Node, F64),
    ];
    on_sizes(backend, sizes)
}

/// Compares a scene on ranks that are threads, so many along each axis, with one.
pub fn on_ranks(backend: &Backend, name: &str, scene: &Poisson, split: &[usize]) -> Result<Comparison> {
    let mut context = pentad_core::solver::Context::default();
    context.tuning.split = Some(split.into());
    let run = |ranks: Communicator| -> Result<[Vec<f64>; 3]> {
        let mut trial = Trial::in_context(backend, scene, &context, ranks)?;
        Ok([trial.array("potential")?, trial.array("field")?, vec![trial.result("energy")?]])
    };
    let (alone, shared) = (run(Communicator::default())?, on_thread_ranks(split.iter().product(), run));
    let shared = shared.into_iter().collect::<Result<Vec<_>>>()?;
    let distances = shared.iter().flat_map(|theirs| theirs.iter().zip(&alone).map(|(a, b)| distance([a, b])));
    // Other lines share a complex transform, so the rounding differs.
    Ok(Comparison::absolute(
        format!("{name}, split {split:?}: potential, field, energy"),
        largest(distances),
        0.0,
        1e-13,
    ))
}

/// Every kind of face in three uneven slabs, and in pencils.
pub fn ranks(backend: &Backend) -> Result<Vec<Comparison>> {
    let points = [vec![0.2, 1.0, 2.9, 1.0], vec![3.0, 5.2, 2.5, -2.0], vec![2.0, 2.0, 5.0, 0.5]];
    let solids = [
        ("periodic", scene(&[6, 5, 7], "pp pp pp", Cell)),
        ("walls", scene(&[6, 5, 7], "vg gg gv", Node)),
        ("tall", scene(&[6, 5, 14], "pp vv gv", Cell)),
        ("charges", scene(&[6, 5, 7], "gv pp gg", Node).charges(Charges::new().points(points))),
        ("open", scene(&[6, 5, 7], "oo oo oo", Cell)),
        ("spectral slab", scene(&[3, 5, 7], "oo pp pp", Cell).kernel(Kernel::Spectral)),
    ];
    let (strip, line) = (scene(&[6, 7], "oo pp", Cell).kernel(Kernel::Spectral), scene(&[7], "vg", Cell));
    let splits = &[[1, 1, 3], [1, 2, 3], [1, 2, 1]][..if backend.gpu.is_some() { 2 } else { 3 }];
    let mut trials: Vec<_> = solids
        .iter()
        .flat_map(|(name, scene)| splits.iter().map(move |split| (*name, scene, &split[..])))
        .collect();
    trials.extend([("spectral strip", &strip, &[1, 3][..]), ("line", &line, &[3])]);
    trials.into_iter().map(|(name, scene, split)| on_ranks(backend, name, scene, split)).collect()
}
