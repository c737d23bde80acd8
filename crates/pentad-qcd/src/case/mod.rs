//! Checks the settings, and fills in their defaults.

pub mod arrays;
mod duplicates;
pub mod ensemble;
mod files;

use crate::lattice::TIME;
use crate::paths::Coefficients;
use crate::quarks::inverse::StoppingCriterion;
use crate::quarks::operator::{LARGEST_BATCH, Shape};
use crate::quarks::smearing::Action;
use crate::settings::{self, FlowAction, Mass, PionSource, Qcd, QuarkAction, Quarks, Storage};
use arrays::{MOST_VECTORS, Vectors};
use ensemble::Ensemble;
use pentad_core::random::{Key, Purpose};
use pentad_core::solver::{Context, Precision, Tuning};
use pentad_core::{Error, Result};
use pentad_io::array::Array;
use pentad_io::value::ArraySource;
use std::fmt::Debug;
use std::ops::RangeInclusive;

const DEFAULT_TOLERANCE: f64 = 1e-10;
const DEFAULT_FLOW_STEP: f64 = 0.02;

/// The flow damps its fastest mode at the rate 16 with the Wilson action and 64/3 with Symanzik's, and
/// the scheme is stable while that rate times the step is below 2.51.
const STABLE_FLOW_STEPS: [f64; 2] = [0.156, 0.117];

/// The solves of one measurement.
#[derive(Clone)]
pub struct Solves {
    /// Each with its correction to the Naik term.
    pub masses: Vec<(f64, f64)>,
    pub goal: StoppingCriterion,
    /// The number of sources.
    pub vectors: usize,
}

#[derive(Clone)]
pub struct FlowCase {
    pub action: FlowAction,
    pub step: f64,
    pub steps: usize,
}

pub struct ForceCase {
    pub vectors: Vectors,
    pub momenta: Option<Array>,
    pub weights: Vec<f64>,
    pub coefficients: Coefficients,
    pub step: f64,
}

/// A case that can run.
pub struct Case {
    /// With every default filled in and every path absolute.
    pub settings: Qcd,
    pub precision: Precision,
    pub seed: u64,
    pub tuning: Tuning,
    pub ensemble: Ensemble,
    /// The quarks' action, if anything needs their links.
    pub action: Option<Action>,
    pub pion: Option<Solves>,
    pub condensate: Option<Solves>,
    pub flow: Option<FlowCase>,
    pub force: Option<ForceCase>,
    pub operator: Option<Vectors>,
    pub propagator: Option<(Vectors, Solves)>,
}

/// Fails unless a setting lies in its range, as a NaN never does.
fn within<T: PartialOrd + Debug>(key: &str, value: T, range: RangeInclusive<T>) -> Result<T> {
    if range.contains(&value) {
        return Ok(value);
    }
    let remedy = format!("give a value from {:?} to {:?}", range.start(), range.end());
    Err(Error::input(format!("{value:?} is out of range")).at(key).with_remedy(remedy))
}

fn all_within(key: &str, values: &[f64]) -> Result<()> {
    values.iter().try_for_each(|&value| within(key, value, -1e6..=1e6).map(drop))
}

fn action(quarks: &mut Quarks) -> Result<Action> {
    let needless = |key: &str, why: &str| {
        Err(Error::input(why).at(format!("qcd.quarks.{key}")).with_remedy("remove it"))
    };
    let (projected, paths) = match (quarks.action, quarks.u0, quarks.path_coefficients) {
        (QuarkAction::Asqtad, Some(_), Some(_)) => {
            return needless("u0", "path_coefficients leave it no effect");
        }
        (QuarkAction::Asqtad, _, Some(given)) => {
            (None, all_within("qcd.quarks.path_coefficients", &given).map(|()| given.into())?)
        }
        (QuarkAction::Asqtad, ..) => {
            (None, Coefficients::asqtad(within("qcd.quarks.u0", *quarks.u0.get_or_insert(1.0), 0.1..=2.0)?))
        }
        (_, _, Some(_)) => return needless("path_coefficients", "only asqtad takes these"),
        (_, Some(u0), _) if u0 != 1.0 => return needless("u0", "only asqtad has a tadpole factor"),
        (QuarkAction::Naive, ..) => (None, Coefficients::NAIVE),
        (QuarkAction::Hisq, ..) => (Some(Coefficients::FAT7), Coefficients::HISQ),
    };
    Ok(Action { projected, paths })
}

/// What the tables of a case are checked against.
struct Checker<'a> {
    context: &'a Context,
    ensemble: &'a Ensemble,
    action: Option<Action>,
    max_iterations: u64,
}

impl Checker<'_> {
    fn action(&self) -> Result<Action> {
        self.action.ok_or_else(|| {
            Error::input("the quarks have no action")
                .at("qcd.quarks")
                .with_remedy("add [qcd.quarks] with action = \"hisq\", \"asqtad\" or \"naive\"")
        })
    }

    /// `key` is that of the tolerance.
    fn solves(
        &self,
        key: &'static str,
        masses: &[Mass],
        tolerance: &mut Option<f64>,
        vectors: usize,
    ) -> Result<Solves> {
        let (mass_key, has_naik) = (key.replace("tolerance", "mass"), self.action()?.paths.naik != 0.0);
        if masses.is_empty() {
            return Err(Error::input("the list is empty").at(mass_key).with_remedy("give one mass or more"));
        }
        for (mass, naik) in masses.iter().map(|mass| mass.parts()) {
            within(&mass_key, mass, 1e-8..=1e4)?;
            if within(&mass_key, naik, -2.0..=2.0)? != 0.0 && !has_naik {
                return Err(Error::input("this action has no Naik term to correct")
                    .at(mass_key)
                    .with_remedy("give the mass alone"));
            }
        }
        let tolerance = within(key, *tolerance.get_or_insert(DEFAULT_TOLERANCE), 1e-100..=0.1)?;
        Ok(Solves {
            masses: masses.iter().map(|mass| mass.parts()).collect(),
            goal: StoppingCriterion { tolerance, max_iterations: self.max_iterations, key },
            vectors: within(&key.replace("tolerance", "vectors"), vectors, 1..=MOST_VECTORS)?,
        })
    }

    fn pion(&self, pion: &mut settings::Pion) -> Result<Solves> {
        within("qcd.pion.slice", pion.slice, 0..=self.ensemble.extents[TIME] - 1)?;
        let vectors = match (pion.source, pion.vectors) {
            (PionSource::RandomWall, _) => *pion.vectors.get_or_insert(3),
            (_, None) => 3,
            _ => {
                return Err(Error::input("a point source has one vector for each colour")
                    .at("qcd.pion.vectors")
                    .with_remedy("remove this key, or set source = \"random_wall\""));
            }
        };
        self.solves("qcd.pion.tolerance", &pion.mass.0, &mut pion.tolerance, vectors)
    }

    /// The vectors of `qcd.TABLE.quarks`, or else `count` or `default` of noise.
    fn vectors(
        &self,
        table: &str,
        source: &mut Option<ArraySource>,
        count: (&str, Option<usize>),
        default: usize,
    ) -> Result<Vectors> {
        let (key, count) = (format!("qcd.{table}.{}", count.0), count.1);
        if self.ensemble.configurations.len() > 1 {
            return Err(Error::input(format!(
                "it works on one configuration, and there are {}",
                self.ensemble.configurations.len()
            ))
            .at(format!("qcd.{table}"))
            .with_remedy("name one file"));
        }
        let Some(source) = source else {
            let noise = Key::new(self.context.seed, Purpose::QuarkVectors, [0; 3]);
            return Ok(Vectors::Noise(noise, within(&key, count.unwrap_or(default), 1..=MOST_VECTORS)?));
        };
        let vectors = Vectors::open(
            source,
            &self.context.folder,
            &format!("qcd.{table}.quarks"),
            self.ensemble.extents,
        )?;
        match count.filter(|&count| count != vectors.count()) {
            Some(count) => {
                Err(Error::input(format!("this is for {count} vectors, but quarks has {}", vectors.count()))
                    .at(key)
                    .with_remedy("make them agree, or leave this key out"))
            }
            None => Ok(vectors),
        }
    }

    fn force(&self, force: &mut settings::Force) -> Result<ForceCase> {
        let vectors =
            self.vectors("force", &mut force.quarks, ("weights", force.weights.as_ref().map(Vec::len)), 2)?;
        let weights = force.weights.get_or_insert_with(|| vec![1.0; vectors.count()]).clone();
        let given = match (force.path_coefficients, self.action) {
            (Some(given), _) => given,
            (None, Some(Action { projected: Some(_), .. })) => {
                return Err(Error::input("there is no force for HISQ quarks")
                    .at("qcd.force")
                    .with_remedy("give path_coefficients, or the action \"asqtad\" or \"naive\""));
            }
            (None, action) => action.map_or(Coefficients::asqtad(1.0), |action| action.paths).into(),
        };
        all_within("qcd.force.weights", &weights)?;
        all_within("qcd.force.path_coefficients", force.path_coefficients.insert(given))?;
        all_within("qcd.force.step", &[force.step])?;
        let momenta = force
            .momenta
            .as_mut()
            .map(|source| arrays::momenta(source, &self.context.folder, self.ensemble.extents));
        Ok(ForceCase {
            vectors,
            momenta: momenta.transpose()?,
            weights,
            coefficients: given.into(),
            step: force.step,
        })
    }

    fn propagator(&self, table: &mut settings::Propagator) -> Result<(Vectors, Solves)> {
        let vectors = self.vectors("propagator", &mut table.quarks, ("vectors", table.vectors), 1)?;
        let solves =
            self.solves("qcd.propagator.tolerance", &[table.mass], &mut table.tolerance, vectors.count())?;
        Ok((vectors, solves))
    }
}

fn flow(flow: &mut settings::Flow) -> Result<FlowCase> {
    let time = within("qcd.flow.time", flow.time, 0.0..=1e4)?;
    let fitting =
        if time > 0.0 { time / (time / DEFAULT_FLOW_STEP).round().max(1.0) } else { DEFAULT_FLOW_STEP };
    let (step, limit) = (
        *flow.step.get_or_insert(fitting),
        STABLE_FLOW_STEPS[usize::from(flow.action != FlowAction::Wilson)],
    );
    if step > limit {
        return Err(Error::input(format!(
            "the flow is unstable with steps above {limit}, and this is {step}"
        ))
        .at("qcd.flow.step")
        .with_remedy("take a shorter one, such as 0.02"));
    }
    let steps = (time / within("qcd.flow.step", step, (time / 1e6).max(1e-12)..=limit)?).round() as usize;
    if steps == 0 && time > 0.0 {
        return Err(Error::input(format!("{time} is less than half a step"))
            .at("qcd.flow.time")
            .with_remedy("give a longer time"));
    }
    Ok(FlowCase { action: flow.action, step, steps })
}

/// Refuses the keys that nothing in the case has a use for.
fn refuse_unused(settings: &Qcd) -> Result<()> {
    let solves = settings.pion.is_some() || settings.condensate.is_some() || settings.propagator.is_some();
    let has_quarks = solves || settings.operator.is_some() || settings.force.is_some();
    let no_quarks = "no measurement or task of the case has quarks";
    let unused = [
        ("qcd.quarks", settings.quarks.is_some() && !has_quarks, no_quarks),
        ("qcd.storage", settings.storage.is_some() && !has_quarks, no_quarks),
        ("qcd.solver", settings.solver != settings::Solver::default() && !solves, "the case solves nothing"),
    ];
    let first = unused.into_iter().find(|&(_, is_unused, _)| is_unused);
    first.map_or(Ok(()), |(key, _, why)| Err(Error::input(why).at(key).with_remedy("leave it out")))
}

impl Case {
    /// Checks the settings and the headers of their files.
    pub fn new(settings: &Qcd, context: &Context) -> Result<Self> {
        let mut settings = settings.clone();
        let ensemble = Ensemble::new(&mut settings, &context.folder, context.seed)?;
        settings.extents = Some(ensemble.extents);
        within("qcd.bin", settings.bin.unwrap_or(1), 1..=1_000_000)?;
        let action = settings.quarks.as_mut().map(action).transpose()?;
        let max_iterations =
            within("qcd.solver.max_iterations", settings.solver.max_iterations, 1..=1_000_000_000)?;
        let checker = Checker { context, ensemble: &ensemble, action, max_iterations };

        let pion = settings.pion.as_mut().map(|pion| checker.pion(pion)).transpose()?;
        let condensate = settings.condensate.as_mut().map(|table| {
            checker.solves(
                "qcd.condensate.tolerance",
                &table.mass.0,
                &mut table.tolerance,
                *table.vectors.get_or_insert(8),
            )
        });
        let operator = settings.operator.as_mut().map(|table| {
            checker
                .action()
                .and_then(|_| checker.vectors("operator", &mut table.quarks, ("vectors", table.vectors), 1))
        });
        let (condensate, operator) = (condensate.transpose()?, operator.transpose()?);
        let propagator = settings.propagator.as_mut().map(|table| checker.propagator(table)).transpose()?;
        let solves = pion.is_some() || condensate.is_some() || propagator.is_some();
        if solves && !settings.solver.mixed && settings.storage == Some(Storage::SixteenBits) {
            return Err(Error::input("solves can use 16-bit links only in mixed precision")
                .at("qcd.storage")
                .with_remedy("choose another storage, or remove qcd.solver.mixed"));
        }
        // A run that has begun must be able to end.
        if context.stored.is_none() {
            refuse_unused(&settings)?;
            context.refuse_tuning("QCD chooses its own passes over memory")?;
        }
        Ok(Self {
            precision: context.precision.unwrap_or(Precision::F64),
            seed: context.seed,
            tuning: context.tuning.clone(),
            action: action.filter(|_| solves || operator.is_some()),
            flow: settings.flow.as_mut().map(flow).transpose()?,
            force: settings.force.as_mut().map(|force| checker.force(force)).transpose()?,
            pion,
            condensate,
            operator,
            propagator,
            ensemble,
            settings,
        })
    }

    /// Whether there is work on fields, which every step does again.
    pub fn has_tasks(&self) -> bool {
        self.force.is_some() || self.operator.is_some() || self.propagator.is_some()
    }

    /// The arrays other than links, with their keys.
    pub fn arrays(&self) -> Vec<(&'static str, &Array)> {
        let all = [
            ("qcd.force.quarks", self.force.as_ref().and_then(|force| force.vectors.array())),
            ("qcd.force.momenta", self.force.as_ref().and_then(|force| force.momenta.as_ref())),
            ("qcd.operator.quarks", self.operator.as_ref().and_then(Vectors::array)),
            ("qcd.propagator.quarks", self.propagator.as_ref().and_then(|(vectors, _)| vectors.array())),
        ];
        all.into_iter().filter_map(|(key, array)| Some((key, array?))).collect()
    }

    /// The operator that takes so many vectors in equal batches.
    pub fn shape(&self, vectors: usize) -> Shape {
        Shape {
            precision: self.precision,
            storage: self.settings.storage.unwrap_or(Storage::TwoRows),
            batch: vectors.div_ceil(vectors.div_ceil(LARGEST_BATCH)),
            is_naive: self.action.is_some_and(|action| action.paths == Coefficients::NAIVE),
        }
    }

    /// The operator of the iterations for these solves.
    pub fn iteration_shape(&self, solves: &Solves) -> Shape {
        let precision = if self.settings.solver.mixed { Precision::F32 } else { Precision::F64 };
        Shape { precision, ..self.shape(solves.vectors) }
    }
}
