//! The bonded terms of all families. A GPU fuses them into the step.
//!
//! Each member works out the whole of a term, and keeps its own force. The one in the middle counts the energy and the
//! virial, or the two there count half each.

use super::{ForceTerm, Setup, Source};
use crate::bonded::{FAMILIES, Family, Forces, PARTNERS};
use crate::cpu::{ForceBuffer, Job};
use crate::cuda::Tables;
use crate::space::axes;
use crate::store::BondedTerm;
use crate::sums::{TENSOR, energy};
use pentad_core::number::{Float, Tape};
use pentad_core::with_simd;

struct BondedForces {
    setup: Setup,
    /// The potentials that each family uses.
    parts: [u32; FAMILIES],
}

pub fn term(setup: &Setup) -> Option<Box<dyn ForceTerm>> {
    let model = &setup.case.model;
    let parts = std::array::from_fn(|family| model.bonded.parts(Family::ALL[family]));
    (model.bonded_term_capacity() > 0).then(|| Box::new(BondedForces { setup: setup.clone(), parts }) as _)
}

/// What one particle's terms add up to.
#[derive(Default)]
struct Sum {
    force: [f64; 3],
    energy: [f64; FAMILIES],
    virial: [f64; 6],
}

impl BondedForces {
    #[inline(always)]
    fn add_all<const MEASURES: bool>(&self, job: &Job<'_>, buffer: &mut ForceBuffer) {
        for at in 0..job.position.len() {
            let (own, mut sum) = (job.first + at, Sum::default());
            for term in job.all.bonded_terms.of(job.all.local_index[own]) {
                Family::with(
                    term.family(),
                    #[inline(always)]
                    |family| self.add_one(job, own, family, term, &mut sum),
                );
            }
            (0..3).for_each(|axis| buffer.force[axis][at] += sum.force[axis]);
            if MEASURES {
                Family::ALL
                    .iter()
                    .zip(sum.energy)
                    .for_each(|(&of, part)| buffer.energy[energy::of(of)][at] += part);
                buffer.virial.iter_mut().zip(sum.virial).for_each(|(shares, part)| shares[at] += part);
            }
        }
    }

    #[inline(always)]
    fn add_one(&self, job: &Job<'_>, own: usize, family: Family, term: &BondedTerm, sum: &mut Sum) {
        let (count, mut arms) = (family.members() - 1, [[0.0; 3]; PARTNERS]);
        let place = (term.role as usize % BondedTerm::PLACES).min(count / 2);
        let member = |at: usize| match at == place {
            true => own,
            false => job.all.sorted_index[term.others[at - usize::from(at > place)] as usize] as usize,
        };
        for (number, arm) in arms[..count].iter_mut().enumerate() {
            let d = job.encoding.separation(job.sites, member(number + usize::from(number > 0)), member(1));
            *arm = axes(|axis| d[axis] * job.scale);
        }
        let c = job.all.model.bonded.row(family, term.kind);
        let Forces { factor, on_arms, energy } = family.forces(&arms, c, self.parts[family as usize]);
        let on_own = match place {
            1 => axes(|axis| (1..count).fold(-on_arms[0][axis], |rest, arm| rest - on_arms[arm][axis])),
            _ => on_arms[place.saturating_sub(1)],
        };
        sum.force = axes(|axis| sum.force[axis] + factor * on_own[axis]);
        if place == count / 2 {
            let share = if count % 2 == 1 { 0.5 } else { 1.0 };
            sum.energy[family as usize] += share * energy;
            for (sum, (i, j)) in sum.virial.iter_mut().zip(TENSOR) {
                let of_arm = |arm: usize| share * factor * arms[arm][i] * on_arms[arm][j];
                *sum += (1..count).fold(of_arm(0), |sum, arm| sum + of_arm(arm));
            }
        }
    }

    /// The specialisation of `formula::bonded` for a family.
    fn formula<T: Float>(&self, family: Family, tables: &mut Tables) -> String {
        let (number, count) = (family as usize, family.members() - 1);
        let signature = format!("void bonded<{number}>({PARAMETERS})");
        "template <> ".to_owned()
            + &Tape::<T>::traced(&signature, |tape| {
                let c =
                    tables.coefficients(tape, &self.setup.case.model.bonded.0[number], family.row(), "kind");
                let arms = std::array::from_fn(|arm| {
                    tape.inputs(&format!("arms[{arm}]"), if arm < count { 3 } else { 0 })
                });
                let Forces { factor, on_arms, energy } = family.forces(&arms, &c, self.parts[number]);
                (0..count).for_each(|arm| tape.outputs(&format!("on_arms[{arm}]"), &on_arms[arm]));
                tape.statement(format_args!("factor = {factor}, energy = {energy}"));
            })
    }
}

const PARAMETERS: &str = "const real (*arms)[3], unsigned kind, const Four* tables, real& factor, real (*on_arms)[3], real& energy";

impl ForceTerm for BondedForces {
    fn add(&self, job: &Job<'_>, buffer: &mut ForceBuffer) {
        with_simd!(job.all.level, _ => if job.measures {
            self.add_all::<true>(job, buffer);
        } else {
            self.add_all::<false>(job, buffer);
        });
    }

    fn cuda(&self, tables: &mut Tables) -> Source {
        let formula = if self.setup.case.model.single { Self::formula::<f32> } else { Self::formula::<f64> };
        let formulas = String::from_iter(Family::ALL.iter().map(|&family| formula(self, family, tables)));
        let general = format!("template <int FAMILY> __device__ __forceinline__ void bonded({PARAMETERS});");
        let text = format!("namespace formula {{\n{general}\n{formulas}}}\n{}", include_str!("bonded.cu"));
        Source { name: "bonded", text, ..Source::default() }
    }
}
