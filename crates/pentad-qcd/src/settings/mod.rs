//! The `[qcd]` table, for case files and for Rust alike.

mod forms;

use pentad_core::setters;
use pentad_io::value::ArraySource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Measurements on SU(3) gauge configurations, and the staggered quarks' force, operator and propagator.
///
/// The plaquette and the Polyakov loop are always measured. A step is one configuration, so the case needs no
/// `[run]`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Qcd {
    /// The configurations: a MILC, NERSC, ILDG or `.npy` file, a pattern such as `"lat.*"`, or a list of those.
    /// They are sorted by the numbers in their names, and files with the same links count once.
    pub file: Option<Files>,
    /// Whether the files' links are multiplied by the staggered phases and the antiperiodic sign in time.
    pub phases_included: bool,
    /// Links that Pentad makes, in place of `file`.
    pub links: Option<Generated>,
    /// The sites along x, y, z and t, all even. The default is the first file's.
    pub extents: Option<[usize; 4]>,
    /// How the force and the operator store unitary links. The default is the fastest that is exact.
    pub storage: Option<Storage>,
    /// The configurations in a bin, for errors from a jackknife. Without it, errors allow for the autocorrelation
    /// that the measurements show.
    pub bin: Option<usize>,
    /// The quarks' action.
    pub quarks: Option<Quarks>,
    /// How the operator is inverted.
    pub solver: Solver,
    /// The correlator of the Goldstone pion.
    pub pion: Option<Pion>,
    /// The chiral condensate.
    pub condensate: Option<Condensate>,
    /// The gradient flow.
    pub flow: Option<Flow>,
    /// An update of momenta by the fermion force, on one configuration.
    pub force: Option<Force>,
    /// The staggered operator D applied to vectors, on one configuration.
    pub operator: Option<Operator>,
    /// The inverse of 2m + D applied to vectors, on one configuration.
    pub propagator: Option<Propagator>,
}

/// Files or patterns. A single one needs no brackets.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(transparent)]
#[schemars(transform = forms::or_single)]
#[non_exhaustive]
pub struct Files(pub Vec<ArraySource>);

/// Links that need no file.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
#[non_exhaustive]
pub enum Generated {
    /// Unit matrices, on which quarks are free.
    Unit,
    /// Independent random matrices from the seed, for tests and timings.
    Random {
        /// The size of the noise that is added to a unit matrix before it is made unitary again. The default
        /// is uniform on the group.
        spread: Option<f64>,
        /// The number of configurations. The default is 1.
        configurations: Option<usize>,
    },
}

/// The numbers in which a unitary link is stored. The operator's links take two more for their determinant,
/// unless they have all 18.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[schemars(rename = "LinkStorage", transform = forms::or_number)]
#[non_exhaustive]
pub enum Storage {
    /// All three rows.
    #[serde(rename = "18")]
    Whole,
    /// Two rows.
    #[serde(rename = "12")]
    TwoRows,
    /// Stereographic coordinates of two rows, which hold unit links too.
    #[serde(rename = "8")]
    Eight,
    /// Two rows in 16-bit numbers, and fat links likewise. The force and the operator are then good to 10⁻⁴.
    /// Solves keep their accuracy, as only their iterations use these links.
    #[serde(rename = "16-bit")]
    SixteenBits,
}

/// A staggered action.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Quarks {
    /// Its kind.
    pub action: QuarkAction,
    /// The tadpole factor of asqtad. The default is 1.
    pub u0: Option<f64>,
    /// Asqtad's paths with other weights, in place of `u0`: one-link, Naik, 3-staple, 5-staple, 7-staple and
    /// Lepage, with the signs for links that hold the phases.
    pub path_coefficients: Option<[f64; 6]>,
}

/// A kind of staggered quark.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum QuarkAction {
    /// The links as they are.
    Naive,
    /// Fat links with the Lepage term, and the Naik term.
    Asqtad,
    /// Fat links, projected onto U(3) and smeared again.
    Hisq,
}

/// The even-odd conjugate gradient.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "QuarkSolver")]
#[non_exhaustive]
pub struct Solver {
    /// Whether to iterate in `f32`. The solution and its residual are in `f64` either way. The default is `true`.
    pub mixed: bool,
    /// The iterations after which a solve fails. The default is 50000.
    pub max_iterations: u64,
}

/// Quark masses. A single one needs no brackets.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(transparent)]
#[schemars(transform = forms::or_single)]
#[non_exhaustive]
pub struct Masses(pub Vec<Mass>);

/// A quark mass in lattice units, as in 2m + D.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Mass {
    /// The mass alone.
    Plain(f64),
    /// A heavy quark's, such as `{ mass = 0.635, naik = -0.2308 }`.
    Corrected {
        /// The mass.
        mass: f64,
        /// The correction ε, which multiplies the Naik term by 1 + ε and adds ε / 8 to the one-link term.
        naik: f64,
    },
}

/// The correlator of two quarks of equal mass, summed over each time slice and both colour indices.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Pion {
    /// The quarks' masses.
    pub mass: Masses,
    /// The true residual at which a solve ends, relative to its right-hand side. The default is 10⁻¹⁰.
    pub tolerance: Option<f64>,
    /// The kind of source.
    #[serde(default)]
    pub source: PionSource,
    /// The time slice of the source, from which the correlator counts. The default is 0.
    #[serde(default)]
    pub slice: usize,
    /// The number of random walls. The default is 3.
    pub vectors: Option<usize>,
}

/// Where a pion starts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum PionSource {
    /// Each colour at x = y = z = 0.
    #[default]
    Point,
    /// Random phases on the whole slice, which estimate the mean over all its points.
    #[serde(alias = "random-wall")]
    RandomWall,
}

/// tr (2m + D)⁻¹ per site, from random phases on the even sites.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Condensate {
    /// The quarks' masses.
    pub mass: Masses,
    /// The true residual at which a solve ends, relative to its right-hand side. The default is 10⁻¹⁰.
    pub tolerance: Option<f64>,
    /// The number of noise vectors. The default is 8.
    pub vectors: Option<usize>,
}

/// The gradient flow, with the scales t0 and w0 and the topological charge.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Flow {
    /// The action whose gradient drives it.
    #[serde(default)]
    pub action: FlowAction,
    /// The step in flow time. The default is 0.02, or as near as divides `time`.
    pub step: Option<f64>,
    /// The flow time to reach, in lattice units. It is rounded to whole steps.
    pub time: f64,
}

/// A gauge action.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FlowAction {
    /// Plaquettes.
    #[default]
    Wilson,
    /// Plaquettes times 5/3 and rectangles times −1/12.
    Symanzik,
}

/// P ← TA(P) + 2 · step · G, where G is the derivative of Σₖ wₖ Re(Xₖ on even sites)† D (Xₖ on odd sites).
/// It gives `final/momenta.npy`. Each of `run.steps` is one more update.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "FermionForce")]
#[non_exhaustive]
pub struct Force {
    /// The vectors X, as complex numbers of shape (t, z, y, x, vectors, 3). The default is Gaussian noise.
    pub quarks: Option<ArraySource>,
    /// The momenta P, of shape (t, z, y, x, 4, 10). The default is zero.
    pub momenta: Option<ArraySource>,
    /// The length of the update.
    pub step: f64,
    /// The weight w of each vector. The default is 1 for each, and two vectors of noise.
    pub weights: Option<Vec<f64>>,
    /// The weights of the paths, as in `qcd.quarks`. The default is that action's, or else asqtad's.
    pub path_coefficients: Option<[f64; 6]>,
}

/// D X, which gives `final/dslash.npy`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "QuarkOperator")]
#[non_exhaustive]
pub struct Operator {
    /// The vectors X, as complex numbers of shape (t, z, y, x, vectors, 3).
    pub quarks: Option<ArraySource>,
    /// The number of vectors of Gaussian noise, in place of `quarks`. The default is 1.
    pub vectors: Option<usize>,
    /// Whether to leave the result zero on the odd sites, which is half the work.
    pub even_only: bool,
}

/// (2m + D)⁻¹ X, which gives `final/propagator.npy`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Propagator {
    /// The sources X, as complex numbers of shape (t, z, y, x, vectors, 3).
    pub quarks: Option<ArraySource>,
    /// The number of sources of Gaussian noise, in place of `quarks`. The default is 1.
    pub vectors: Option<usize>,
    /// The quark's mass.
    pub mass: Mass,
    /// The true residual at which a solve ends, relative to its right-hand side. The default is 10⁻¹⁰.
    pub tolerance: Option<f64>,
}

impl Qcd {
    /// Measurements on the configurations in these files, or in an array.
    pub fn new(file: impl Into<Files>) -> Self {
        Self { file: Some(file.into()), ..Self::default() }
    }

    /// Measurements on links that Pentad makes.
    pub fn generated(links: Generated, extents: [usize; 4]) -> Self {
        Self { links: Some(links), extents: Some(extents), ..Self::default() }
    }

    setters!(extents: [usize; 4], storage: Storage, bin: usize, quarks: impl Into<Quarks>, pion: Pion);
    setters!(condensate: Condensate, flow: Flow, force: Force, operator: Operator, propagator: Propagator);
}

impl From<QuarkAction> for Quarks {
    fn from(action: QuarkAction) -> Self {
        Self { action, u0: None, path_coefficients: None }
    }
}

impl Quarks {
    setters!(u0: f64, path_coefficients: [f64; 6]);
}

impl Default for Solver {
    fn default() -> Self {
        Self { mixed: true, max_iterations: 50_000 }
    }
}

impl Pion {
    /// From a point source.
    pub fn new(mass: impl Into<Masses>) -> Self {
        Self { mass: mass.into(), tolerance: None, source: PionSource::Point, slice: 0, vectors: None }
    }

    setters!(tolerance: f64, vectors: usize);
}

impl Condensate {
    /// For these masses.
    pub fn new(mass: impl Into<Masses>) -> Self {
        Self { mass: mass.into(), tolerance: None, vectors: None }
    }

    setters!(tolerance: f64, vectors: usize);
}

impl Flow {
    /// Up to this flow time.
    pub fn new(action: FlowAction, time: f64) -> Self {
        Self { action, step: None, time }
    }

    setters!(step: f64);
}

impl Force {
    /// An update of this length.
    pub fn new(step: f64) -> Self {
        Self { quarks: None, momenta: None, step, weights: None, path_coefficients: None }
    }

    setters!(quarks: impl Into<ArraySource>, momenta: impl Into<ArraySource>);
    setters!(weights: impl Into<Vec<f64>>, path_coefficients: [f64; 6]);
}

impl Operator {
    setters!(quarks: impl Into<ArraySource>, vectors: usize);
}

impl Propagator {
    /// For this mass.
    pub fn new(mass: impl Into<Mass>) -> Self {
        Self { quarks: None, vectors: None, mass: mass.into(), tolerance: None }
    }

    setters!(quarks: impl Into<ArraySource>, vectors: usize, tolerance: f64);
}
