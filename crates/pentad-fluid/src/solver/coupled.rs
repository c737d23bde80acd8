//! The solver's side of [`CoupledFluid`].

use super::FluidSolver;
use crate::coupled::{CoupledFluid, SOLID};
use crate::lattice::C;
use pentad_core::Result;
use pentad_core::device_array::DeviceArray;
use pentad_core::field::CellList;
use pentad_core::number::Storage;

impl<S: Storage> CoupledFluid for FluidSolver<S> {
    fn prepare(&mut self, flow: Option<&CellList>, reads_fluxes: bool) -> Result<()> {
        self.engine.prepare_lists(flow, reads_fluxes)
    }

    fn read_flow(&mut self, cells: &CellList, flow: &mut DeviceArray<[f64; 4]>) -> Result<()> {
        self.engine.read_listed_flow(cells, flow)
    }

    fn step_and_read_flow(&mut self, cells: &CellList, flow: &mut DeviceArray<[f64; 4]>) -> Result<()> {
        if self.ranks.size() == 1 && self.next_removal() != Some(self.step + 1) {
            self.step += 1;
            return self.engine.step_and_read_listed_flow(cells, flow);
        }
        self.take_step().and_then(|()| self.read_flow(cells, flow))
    }

    fn take_step(&mut self) -> Result<()> {
        self.refresh_halos()?;
        self.defers_halos = true;
        let outcome = self.take_smoothed_steps(1);
        (self.defers_halos, self.has_stale_halos) = (false, true);
        outcome
    }

    fn read_fluxes(&mut self, cells: &CellList, fluxes: &mut DeviceArray<[f64; 4]>) -> Result<()> {
        self.refresh_halos()?;
        self.engine.read_listed_fluxes(cells, fluxes)
    }

    fn add_momentum(&mut self, cells: &CellList, momenta: &DeviceArray<[i64; 4]>) -> Result<()> {
        self.has_stale_halos = true;
        self.engine.add_listed_momentum(cells, momenta)
    }

    fn finish_step(&mut self) -> Result<()> {
        self.refresh_halos()?;
        self.sample_if_due()
    }

    fn walls(&self, row: usize, walls: &mut [u8]) {
        let (block, frame) = (&self.problem.block, &self.case().frame);
        let (owned, [y, z]) = (block.interior(), block.interior().row(row));
        let pattern = self.problem.geometry.pattern([y, z]);
        for (x, walls) in owned.range(0).zip(walls) {
            *walls = if pattern.is_fluid(x) { 0 } else { SOLID };
            let Some(edge) = pattern.edge(x) else { continue };
            for (bit, &axis) in frame.lattice.axes().iter().flat_map(|axis| [axis; 2]).enumerate() {
                // A link is named after the population that arrives by it.
                let arriving = [0, 1, 2].map(|a| i32::from(a == axis) * if bit % 2 == 0 { 1 } else { -1 });
                let is_cut = (0..).zip(C).any(|(q, c)| c == arriving && edge.cut >> q & 1 == 1);
                let is_at_end = block.to_global(axis, [x, y, z][axis]) == bit % 2 * (frame.cells[axis] - 1);
                *walls |= u8::from(is_cut && (frame.periodic[axis] || !is_at_end)) << bit;
            }
        }
    }

    fn porosity(&self) -> f64 {
        self.observables.porosity(self.case())
    }

    fn momentum(&mut self) -> Result<[f64; 3]> {
        self.measure()?;
        let (case, [.., jx, jy, jz, _]) = (self.case(), self.measurement.totals);
        let momentum = [jx, jy, jz].map(|sum| sum * case.units.mass() * case.units.velocity());
        Ok(case.frame.lattice.on_case_axes(momentum, 0.0))
    }
}
