//! The forces and the arithmetic of a case.

use crate::bonded::{Bonded, FAMILIES};
use crate::potential::{Pairs, SplitPairs};
use crate::property::{PROPERTIES, Property};
use crate::space::Space;
use pentad_core::expression::Expression;
use pentad_core::random::Key;

/// The variables of an external force, by position.
pub const EXTERNAL_VARIABLES: [&str; 6] = ["x", "y", "z", "t", "type", "mass"];

/// The forces and the arithmetic of a case, which kernels are specialised to.
#[derive(Clone, Debug)]
pub struct Model {
    /// Whether forces are in `f32`.
    pub single: bool,
    /// Whether pair forces are added in the order of the ids, with nothing fused and nothing approximate. A GPU's
    /// tiles need this, or results would depend on the tiling. So it holds on every device for the cases of
    /// [`may_take_tiles`](Self::may_take_tiles) with `kick_drift`, and for no others.
    pub sums_in_id_order: bool,
    pub pairs: Pairs,
    /// The same in two parts, if the pairs of rare types should be listed apart.
    pub split_pairs: Option<SplitPairs>,
    pub bonded: Bonded,
    /// The most terms of each family that one particle has, and the most exclusions.
    pub most_bonded_terms: [usize; FAMILIES + 1],
    /// A component for each axis.
    pub external: Option<Vec<Expression>>,
    /// The lowest corner of the box, from which the external force counts positions.
    pub origin: [f64; 3],
    /// The particles of all ranks, and the density around one at the start.
    pub count: usize,
    pub density: f64,
    /// Each [`Property`], if all particles have the same.
    pub common: [Option<f64>; PROPERTIES],
    /// The engines' mass for a mass of 1 in the case's units.
    pub mass_unit: f64,
    /// The key of Langevin's noise, if there is a Langevin thermostat.
    pub langevin_key: Option<Key>,
    /// Whether the thermostat acts on each type, unless it acts on all particles.
    pub group: Option<Vec<bool>>,
    /// Whether a coupling drifts the particles.
    pub is_immersed: bool,
    /// Whether the radial distribution function is measured.
    pub counts_pairs: bool,
    /// Whether a barostat scales the coordinates.
    pub scaled: bool,
    /// Whether the particles are so many that lists cost more than a GPU's search for a missing pair after each step.
    pub is_large: bool,
    /// The longest move in one step that is no fault.
    pub longest_move: f64,
}

impl Model {
    /// The mass, if all particles have the same.
    pub fn mass(&self) -> Option<f64> {
        self.common[Property::Mass as usize]
    }

    /// Whether there is a group, and it has the particles of this type.
    #[inline(always)]
    pub fn is_in_group(&self, kind: u32) -> bool {
        self.group.as_ref().is_some_and(|has_type| has_type[kind as usize])
    }

    /// The two parts of the potentials, if they are listed apart in this box. The rare list knows only nearest images.
    pub fn split_in(&self, space: &Space) -> Option<&SplitPairs> {
        self.split_pairs.as_ref().filter(|_| !space.is_small())
    }

    /// The potentials of the main list.
    pub fn listed_pairs(&self, space: &Space) -> &Pairs {
        self.split_in(space).map_or(&self.pairs, |split| &split.common)
    }

    /// The box with the cutoff of the main list.
    pub fn listed_space(&self, space: &Space) -> Space {
        self.split_in(space)
            .map_or(*space, |split| space.shortened(split.common.cutoff() / self.pairs.cutoff()))
    }

    /// The number of bonded terms that suffices for any particle.
    pub fn bonded_term_capacity(&self) -> usize {
        self.most_bonded_terms.iter().sum()
    }

    /// Whether the forces, and a box whose axes are periodic or not as given, are of the kind that tiles take: like
    /// particles with pair forces alone, in two dimensions between walls, in `f64`.
    pub fn may_take_tiles(&self, periodic: &[bool]) -> bool {
        let has_only_pairs = self.bonded_term_capacity() == 0 && self.external.is_none();
        let are_alike = self.mass().is_some() && !self.pairs.has_types();
        !self.single && has_only_pairs && are_alike && periodic == [false; 2]
    }
}
