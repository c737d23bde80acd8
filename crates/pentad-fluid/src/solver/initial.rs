//! The first state: the case's velocity, with its density or else with the pressure that balances the start.

use super::FluidSolver;
use super::arrays::PIECE;
use crate::case::limits::{MACH_LIMIT, vector_key};
use crate::case::quantity::{BATCH, Quantity, in_batches};
use crate::case::scan::{Finding, not_finite};
use crate::case::{Case, Forcing};
use crate::engine::{Flow, Problem};
use crate::lattice::SOUND;
use pentad_core::Result;
use pentad_core::grid::Region;
use pentad_core::number::{Float, Storage};
use rayon::prelude::*;

/// The first stretch of each sweep, in periods of the slowest wave of sound. Together they leave under 0.5% of any wave.
const SWEEPS: [f64; 3] = [0.28, 0.23, 0.18];

/// The initial flow in a row. Large grids were only sampled when the case was checked.
fn initial_row<S: Storage>(problem: &Problem, row: [usize; 2], flow: &mut [Flow<S>]) -> Result<()> {
    let (case, block) = (&*problem.case, &problem.block);
    let [y, z] = [1, 2].map(|axis| block.to_global(axis, row[axis - 1]));
    let [u, v, w] = case.initial_velocity.each_ref();
    let (parts, mut outcome) = ([&case.initial_level, u, v, w], Ok(()));
    in_batches((0..flow.len()).map(|x| block.to_global(0, x)), |done, xs| {
        let mut values = [[0.0; BATCH]; 4];
        parts
            .iter()
            .zip(&mut values)
            .for_each(|(part, values)| part.in_row(xs, [y, z], 0.0, &mut values[..xs.len()]));
        for (index, &x) in xs.iter().enumerate() {
            let [level, u, v, w] = values.each_ref().map(|values| values[index]);
            let (excess, speed) = (case.initial_excess(level), (u * u + v * v + w * w).sqrt());
            let scale = |component: f64| component / case.units.velocity();
            flow[done + index] = [excess, scale(u), scale(v), scale(w)].map(Float::from_f64);
            if outcome.is_ok()
                && !(excess > -1.0
                    && excess.is_finite()
                    && case.units.mach(speed) <= MACH_LIMIT * (1.0 + 1e-12))
            {
                let place = format!(" at {}", case.frame.describe([x, y as f64, z as f64]));
                outcome =
                    Err(match parts.iter().zip([level, u, v, w]).find(|(_, value)| !value.is_finite()) {
                        Some((part, value)) => not_finite(&part.key, value, &place),
                        None if excess <= -1.0 => case
                            .no_density(&Finding { key: parts[0].key.clone(), value: level, place }, excess),
                        None => case.too_fast(&Finding {
                            key: vector_key(&case.initial_velocity).into(),
                            value: speed,
                            place,
                        }),
                    });
            }
        }
    });
    outcome
}

impl<S: Storage> FluidSolver<S> {
    pub(super) fn set_initial_state(&mut self) -> Result<()> {
        let case = self.case();
        let is_at_rest = case.initial_level.is_zero() && case.initial_velocity.iter().all(Quantity::is_zero);
        if case.finds_initial_pressure || !is_at_rest || case.forcing() != Forcing::None {
            self.write_start(false)?;
        }
        if self.case().finds_initial_pressure {
            self.balance_pressure()?;
        }
        if self.case().starts_with_jolt() { self.soften_start() } else { Ok(()) }
    }

    /// Replaces the start by its mean with the state one step later, in which all that changes sign from step to step cancels.
    ///
    /// A wall that begins with another velocity than the fluid leaves a checkerboard around it, which only the viscosity spreads. The
    /// force on it would alternate by as much as its size, and samples at even steps would take that for a part of the force.
    fn soften_start(&mut self) -> Result<()> {
        self.take_steps(1)?;
        self.step = 0;
        self.engine.set_step(0)?;
        let velocities = self.problem.lattice().velocities();
        for piece in Region::whole(self.problem.geometry.size).pieces(PIECE) {
            let [mut later, mut mean] = [(); 2].map(|()| vec![S::default(); piece.cells() * velocities]);
            self.engine.read(piece, &mut later)?;
            // A pressure that was solved for is known only from the state.
            self.write_start_in(piece, self.case().finds_initial_pressure, &mut Default::default())?;
            self.engine.read(piece, &mut mean)?;
            for (mean, later) in mean.iter_mut().zip(later) {
                *mean = S::narrow(Float::from_f64(mean.widen().to_f64().midpoint(later.widen().to_f64())));
            }
            self.engine.write(piece, &mean)?;
        }
        Ok(())
    }

    /// Puts every cell in equilibrium at the initial velocity, and at the initial density or at the one that it has.
    fn write_start(&mut self, keeps_density: bool) -> Result<()> {
        let (mut pieces, mut buffers) =
            (Region::whole(self.problem.geometry.size).pieces(PIECE), Default::default());
        pieces.try_for_each(|piece| self.write_start_in(piece, keeps_density, &mut buffers))
    }

    /// The same in a piece of whole rows, with room for its new and its present flow.
    fn write_start_in(
        &mut self,
        piece: Region,
        keeps_density: bool,
        [flow, present]: &mut [Vec<Flow<S>>; 2],
    ) -> Result<()> {
        let problem = &self.problem;
        flow.resize(piece.cells(), Flow::<S>::default());
        let rows = flow.par_chunks_mut(piece.size[0]).enumerate();
        let rows = rows.map(|(number, flow)| initial_row::<S>(problem, piece.row(number), flow));
        self.pool.install(|| rows.reduce(|| Ok(()), Result::and))?;
        if keeps_density {
            present.resize(piece.cells(), Flow::<S>::default());
            self.engine.read_flow(piece, present)?;
            flow.iter_mut().zip(&*present).for_each(|(flow, present)| flow[0] = present[0]);
        }
        self.engine.write_flow(piece, flow)
    }

    /// Solves for the pressure of the start, by letting the fluid run and putting the initial velocity back.
    ///
    /// After n steps, a wave of frequency ω is left with cos(ω n) of its error in the pressure. A sweep halves n down
    /// to 1, and the product of those cosines is about sin(2ω n) / (2ω n) of the first n.
    fn balance_pressure(&mut self) -> Result<()> {
        let Case { frame, faces, .. } = self.case();
        let wavelength = |axis: usize| {
            let has_like_ends = faces[2 * axis].is_open() == faces[2 * axis + 1].is_open();
            frame.cells[axis] as f64
                * if frame.periodic[axis] {
                    1.0
                } else if has_like_ends {
                    2.0
                } else {
                    4.0
                }
        };
        let period = (0..3).map(wavelength).fold(0.0, f64::max) / SOUND;
        for share in SWEEPS {
            let halved = std::iter::successors(Some(share * period), |steps| Some(steps / 2.0));
            for steps in halved.take_while(|&steps| steps > 0.5) {
                self.take_steps(steps.round() as u64)?;
                self.step = 0;
                self.engine.set_step(0)?;
                self.write_start(true)?;
                self.exchange_halos()?;
            }
        }
        Ok(())
    }
}
