//! The gradient flow dV/dt = TA(Ω V†) V, where Ω sums the action's paths that have the ends of the link.

use crate::algebra::group::{EXPONENTIAL, GENERATOR};
use crate::engine::{Engine, Pass, along, turned};
use crate::field::{Field, Format, Links, MATRIX};
use crate::paths::{path, whole};
use crate::program::Program;
use crate::settings::FlowAction;
use pentad_core::Result;
use pentad_core::solver::{Precision, Zone};

/// Lüscher's third-order scheme (arXiv:1006.4518, appendix C): X ← a ε Z + b X, then V ← exp(X) V.
const STAGES: [[f64; 2]; 3] = [[0.25, 0.0], [8.0 / 9.0, -17.0 / 9.0], [0.75, -1.0]];

/// Links that flow.
pub struct Flow {
    engine: Engine,
    drift: Pass,
    advance: Pass,
    exponents: Links,
}

impl Flow {
    /// For links in this precision.
    pub fn new(engine: &Engine, precision: Precision, action: FlowAction) -> Result<Self> {
        let matrices = Format::whole(MATRIX, precision);
        let advance = Program::new("flow_links", precision);
        let ([exponents], [links]) = (advance.inputs(matrices), advance.outputs(matrices));
        let x = exponents.here();
        links.store(&[EXPONENTIAL.of([x, x * x]) * links.here()]);
        Ok(Self {
            engine: engine.clone(),
            drift: engine.pass(drift(precision, action)),
            advance: engine.pass(advance),
            exponents: engine.links(matrices)?,
        })
    }

    /// Takes one step of this length with links whose margins are filled, and fills them again.
    pub fn step(&mut self, links: &mut Links, length: f64) -> Result<()> {
        // What the margins hold is never used, and must not pile up from step to step.
        if self.engine.lattice.is_split() {
            self.exponents.iter_mut().try_for_each(Field::clear)?;
        }
        for (stage, [a, b]) in STAGES.into_iter().enumerate() {
            let mut drift = |links: &Links, zone| {
                self.exponents.iter_mut().enumerate().try_for_each(|(mu, exponents)| {
                    let run = self.drift.over(along(mu)).within(zone).read(turned(links, along(mu)));
                    run.write([exponents]).with([a * length, b]).go()
                })
            };
            if stage > 0 && self.engine.lattice.is_split() {
                drift(links, Zone::Interior)?;
                self.engine.receive(links, None)?;
                drift(links, Zone::Boundary)?;
            } else {
                drift(links, Zone::Whole)?;
            }
            for (exponents, links) in self.exponents.iter().zip(&mut *links) {
                self.advance.over(along(0)).read([exponents]).write([links]).go()?;
            }
            self.engine.send(links, None)?;
        }
        self.engine.receive(links, None)
    }
}

fn drift(precision: Precision, action: FlowAction) -> Program {
    let (program, matrices) = (Program::new("flow_drift", precision), Format::whole(MATRIX, precision));
    let (links, [exponents], [a, b]) =
        (program.inputs(matrices), program.outputs(matrices), program.constants());
    let (mut omega, (forward, back)) = (program.zeros(MATRIX), ((0, 1), (0, -1)));
    for (axis, step) in (1..4).flat_map(|axis| [(axis, 1), (axis, -1)]) {
        let (out, home) = ((axis, step), (axis, -step));
        let mut add = |weight: f64, steps: &[(usize, i8)]| {
            omega = omega.plus(program.literal(weight), path(&whole(links), steps));
        };
        if action == FlowAction::Wilson {
            add(1.0, &[out, forward, home]);
        } else {
            add(5.0 / 3.0, &[out, forward, home]);
            add(-1.0 / 12.0, &[out, out, forward, home, home]);
            add(-1.0 / 12.0, &[out, forward, forward, home, back]);
            add(-1.0 / 12.0, &[back, out, forward, forward, home]);
        }
    }
    exponents.store(&[(b * exponents.here()).plus(a, GENERATOR.of([omega * links[0].here().adjoint()]))]);
    program
}
