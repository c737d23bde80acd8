//! Where a force that changes from cell to cell lies in an engine's memory.
//!
//! A component is stored only along the axes that it varies along. One that changes in time is stored for each step of a
//! pass, the last step first, so the force of the present state is always in the same place.

use crate::case::{Case, DEEPEST};
use std::ops::Range;

/// How much the further steps of a pass may add to the memory of the populations and of a force for each cell.
const GROWTH: f64 = 0.1;

/// One component's rows, in the order step, z, y.
#[derive(Clone, Copy, Debug)]
pub struct Component {
    /// The place of its first number.
    pub start: usize,
    /// The cells that it tells apart along each axis: all or 1.
    pub size: [usize; 3],
    /// The numbers of a row.
    pub pitch: usize,
    /// Whether it changes in time.
    pub is_timed: bool,
}

impl Component {
    /// The numbers from one cell to the next along each axis, and then from one step to the one before.
    #[inline(always)]
    pub fn strides(&self) -> [usize; 4] {
        let [x, y, z] = self.size.map(|cells| usize::from(cells > 1));
        [x, y * self.pitch, z * self.pitch * self.size[1], usize::from(self.is_timed) * self.step_len()]
    }

    /// The numbers of one step.
    #[inline(always)]
    pub fn step_len(&self) -> usize {
        self.pitch * self.size[1] * self.size[2]
    }

    /// The places of a row in the step that `later` more of its pass follow.
    #[inline(always)]
    pub fn row(&self, later: usize, [y, z]: [usize; 2]) -> Range<usize> {
        let [_, along_y, along_z, earlier] = self.strides();
        let start = self.start + y * along_y + z * along_z + later * earlier;
        start..start + self.pitch
    }
}

/// The three components, one after another.
#[derive(Clone, Copy, Debug)]
pub struct ForceLayout {
    pub components: [Component; 3],
    /// The most steps of a pass that it has room for.
    pub steps: usize,
    /// All numbers. A force that is not a field has none.
    pub len: usize,
}

impl ForceLayout {
    /// For a block of this size on a device with so many `sets` of populations. A row has the first of the `pitches` if
    /// it holds one value, and otherwise the second.
    pub fn new(case: &Case, size: [usize; 3], pitches: [usize; 2], sets: usize) -> Self {
        let is_field = case.forcing().is_field();
        let mut components = [0, 1, 2].map(|along| {
            let (part, is_buoyant) = (&case.force[along], case.buoyancy(along) != 0.0);
            let size =
                [0, 1, 2].map(|axis| if is_buoyant || part.varies_along(axis) { size[axis] } else { 1 });
            let pitch = if is_field { pitches[usize::from(size[0] > 1)] } else { 0 };
            Component { start: 0, size, pitch, is_timed: part.timed().is_some() }
        });
        let [fixed, timed] = [false, true].map(|is_timed| {
            components.iter().filter(|part| part.is_timed == is_timed).map(Component::step_len).sum::<usize>()
        });
        let element = case.storage.bytes();
        let populations = (sets * case.frame.lattice.velocities() * element) as f64 / element.max(4) as f64;
        let room = (3.0 + GROWTH * (populations + 3.0)) * (pitches[1] * size[1] * size[2]) as f64;
        let asked = case.tuning.steps_per_pass.unwrap_or(DEEPEST);
        let steps = (room as usize - fixed).checked_div(timed).map_or(DEEPEST, |steps| steps.min(asked));
        let mut len = 0;
        for part in &mut components {
            part.start = len;
            len += part.step_len() * if part.is_timed { steps } else { 1 };
        }
        Self { components, steps, len }
    }
}

#[test]
fn a_pass_is_as_deep_as_a_tenth_more_memory_allows() {
    use crate::settings::{Fluid, Lattice};
    let layout = |force: [&str; 3], sets| {
        let fluid = Fluid::new(Lattice::D3Q19, [32; 3]).viscosity(0.1).force(force);
        let layout =
            ForceLayout::new(&Case::new(&fluid, &Default::default()).unwrap(), [32; 3], [1, 32], sets);
        (layout.steps, layout.len)
    };
    let (everywhere, cells) = ("1e-6*sin(x + y + z - t)", 32 * 32 * 32);
    assert_eq!(layout(["1e-6*sin(t)", "0", "0"], 1), (DEEPEST, 0));
    assert_eq!(layout(["1e-6*sin(y - t)", "1e-6*sin(x)", "0"], 1), (DEEPEST, 32 * DEEPEST + 32 + 1));
    assert_eq!(layout([everywhere, "0", "0"], 1), (5, 5 * cells + 2));
    assert_eq!([1, 2].map(|sets| layout([everywhere; 3], sets)), [(1, 3 * cells), (2, 6 * cells)]);
}
