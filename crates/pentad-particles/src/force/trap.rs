//! A harmonic trap.

use super::{ForceTerm, Setup, Source, TermSettings};
use crate::case::Start;
use crate::checks::Keys;
use crate::cpu::{ForceBuffer, Job};
use crate::cuda::{Queue, Tables};
use crate::parameters::parameters;
use crate::step::StepParameters;
use crate::store::Store;
use crate::sums::energy;
use pentad_core::Result;
use pentad_core::number::{Real, Tape};

parameters! {
    /// A spring from one point to each particle's position in the box.
    Trap in Particles.trap {
        /// k.
        stiffness: f64,
        /// The point c.
        center: Vec<f64>,
    }
}

impl Trap {
    /// The three components of the force, and the energy.
    #[inline(always)]
    fn pull<R: Real>(&self, position: [R; 3]) -> [R; 4] {
        let mut result = [position[0].lit(0.0); 4];
        for (axis, &center) in self.center.iter().enumerate() {
            let offset = position[axis] - position[axis].lit(center);
            result[axis] = offset.lit(-self.stiffness) * offset;
            result[3] = result[3] - offset.lit(0.5) * offset * result[axis];
        }
        result
    }
}

impl TermSettings for Trap {
    fn check(&self, keys: &Keys, start: &Start) -> Result<()> {
        if self.center.len() != start.dimensions || !self.center.iter().all(|x| x.is_finite()) {
            return Err(keys.refusal("center", "this is no point", "give a number for each axis"));
        }
        keys.positive("stiffness", self.stiffness).map(drop)
    }

    fn conserves_momentum(&self) -> bool {
        false
    }

    fn term(&self, setup: &Setup) -> Result<Box<dyn ForceTerm>> {
        Ok(Box::new(Term { trap: self.clone(), setup: setup.clone(), pulls: Vec::new() }))
    }
}

struct Term {
    trap: Trap,
    setup: Setup,
    /// What the CPU's pass has found for each particle.
    pulls: Vec<[f64; 4]>,
}

const PASS: &str = "
template <bool MEASURES> __device__ void add_trap(const World& w, const Pass& pass) {
  const unsigned i = thread_number();
  if (i >= w.count) return;
  const Site site = pass.view.sites[i];
  double position[3] = {}, pull[4];
  FOR_AXES position[axis] = in_box(w, site, pass.view.labels[i], axis);
  formula::trap(position, pull);
  Sum<MEASURES> sum;
  FOR_AXES sum.force.along[axis] = pull[axis];
  sum.energy[OTHER_ENERGY] = pull[3];
  sum.add_to_buffer(pass, i, site.kind);
}
";

impl ForceTerm for Term {
    fn pass(&mut self, store: &Store, parameters: &StepParameters<'_>) -> Result<()> {
        let pull = |&position| self.trap.pull(self.setup.in_box(position, parameters.scale));
        self.pulls.clear();
        self.pulls.extend(store.position.iter().map(pull));
        Ok(())
    }

    fn add(&self, job: &Job<'_>, buffer: &mut ForceBuffer) {
        for (at, pull) in self.pulls[job.first..][..job.position.len()].iter().enumerate() {
            (0..3).for_each(|axis| buffer.force[axis][at] += pull[axis]);
            buffer.energy[energy::OTHER][at] += pull[3];
        }
    }

    fn cuda(&self, _: &mut Tables) -> Source {
        let formula = Tape::<f64>::traced("void trap(const double* position, double* pull)", |tape| {
            tape.outputs("pull", &self.trap.pull(tape.inputs("position", 3)));
        });
        let text = format!("namespace formula {{ {formula} }} {PASS}");
        Source { name: "trap", text, pass: Some("true"), kernels: &[] }
    }

    fn queue(&self, queue: &Queue<'_>) -> Result<()> {
        queue.pass(queue.count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::{Arrays, Pair, Particles};
    use crate::validation::scenes::{Scene, batched, melt, scenes};
    use crate::validation::{Trial, batches, kernels, largest_difference};
    use pentad_core::backend::{Backend, Device};
    use pentad_core::solver::Precision::{F32, F64};
    use pentad_io::array::Array;

    fn cpu() -> Backend {
        Backend::open(Device::Cpu, Some(1)).unwrap()
    }

    fn trapped(settings: Particles) -> Particles {
        Particles { trap: Some(Trap::new(4, [5.0, 4.0, 6.0])), ..settings }
    }

    fn scene(all: Vec<Scene>, name: &str) -> Scene {
        let scene = all.into_iter().find(|scene| scene.name == name).unwrap();
        Scene { settings: trapped(scene.settings), ..scene }
    }

    /// Two free unit masses that are let go from rest swing with ω = 2.
    fn assert_oscillates(backend: &Backend) {
        let (start, center) = ([4.0, 4.5, 6.0, 7.0, 4.0, 5.0], [5.0, 4.0, 6.0]);
        let arrays = Arrays::new(Array::new([2, 3], start.into()).unwrap());
        let gas = trapped(Particles::from_arrays(arrays, [10.0; 3]).time_step(1e-3).pair(Pair::ideal()));
        let mut trial = Trial::run(backend, &gas, F64, 500).unwrap();
        let wanted = Vec::from_iter((0..6).map(|k| center[k % 3] + (start[k] - center[k % 3]) * 1_f64.cos()));
        // Verlet's error is of the order of (ωΔt)² times the amplitude.
        assert!(largest_difference(&trial.array("position").unwrap(), &wanted) < 1e-5);
        assert!((trial.value("total_energy").unwrap() - 12.5).abs() < 1e-4);
        // The trap takes up momentum, so all six degrees of freedom count.
        assert!((trial.value("temperature").unwrap() - 12.5 * 1_f64.sin().powi(2) / 3.0).abs() < 1e-4);
    }

    /// It adds to the force of the rare pairs' pass, and to those of bonds, on one rank and on three, and across a restart.
    fn assert_adds_to_other_terms(backend: &Backend) {
        let chains = scene(scenes().unwrap(), "rare types");
        let [mut free, mut held] =
            [Particles { trap: None, ..chains.settings.clone() }, chains.settings.clone()]
                .map(|settings| Trial::run(backend, &settings, F64, 0).unwrap());
        let (positions, trap) =
            (held.configuration().unwrap().positions, chains.settings.trap.as_ref().unwrap());
        let pulls = positions.iter().flat_map(|x| [0, 1, 2].map(|axis| 4.0 * (trap.center[axis] - x[axis])));
        let wanted = Vec::from_iter(pulls.zip(free.array("force").unwrap()).map(|(pull, rest)| pull + rest));
        assert!(largest_difference(&held.array("force").unwrap(), &wanted) < 1e-9);

        let on_ranks = kernels::on_ranks(backend, &chains, 3).unwrap();
        assert!(
            on_ranks.len() == 3 && on_ranks.iter().all(|comparison| comparison.passes()),
            "{on_ranks:#?}"
        );
    }

    #[test]
    fn it_acts_on_the_cpu() {
        assert_oscillates(&cpu());
        assert_adds_to_other_terms(&cpu());
    }

    #[pentad_emulator::test]
    fn it_acts_on_a_gpu() {
        assert_oscillates(&pentad_emulator::backend());
        assert_adds_to_other_terms(&pentad_emulator::backend());
    }

    #[pentad_emulator::test]
    fn two_passes_within_the_graphs_of_bricks_follow_the_cpu() {
        let (gpu, dopants) = (pentad_emulator::backend(), scene(batched(), "dopants"));
        let [wanted, found] = [&cpu(), &gpu].map(|backend| {
            Trial::run(backend, &dopants.settings, F64, 40).unwrap().array("position").unwrap()
        });
        assert!(largest_difference(&found, &wanted) < 1e-9);
        let batched = batches::scene(&gpu, &scene(batched(), "flow")).unwrap();
        assert!(batched.len() == 2 && batched.iter().all(|comparison| comparison.passes()), "{batched:#?}");
    }

    #[test]
    #[ignore = "needs NVRTC"]
    fn nvrtc_compiles_it() {
        let mut trial =
            Trial::run(&pentad_emulator::backend_with_nvrtc(), &trapped(melt([2; 3])), F32, 1).unwrap();
        assert!(trial.value("potential_energy").unwrap() > 0.0);
    }

    #[test]
    fn a_center_with_too_few_coordinates_is_refused() {
        let settings = Particles { trap: Some(Trap::new(4, [5.0])), ..melt([2; 3]) };
        let error = Trial::run(&cpu(), &settings, F32, 0).err().unwrap();
        assert_eq!(error.key(), Some("particles.trap.center"));
    }
}
