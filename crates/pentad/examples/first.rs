//! A first simulation.

use pentad::{Device, Fluid, Lattice, Simulation};

fn main() -> pentad::Result<()> {
    let fluid = Fluid::new(Lattice::D2Q9, [512, 512]).viscosity(0.01);
    let mut sim = Simulation::new(fluid, Device::Auto)?;
    sim.step(10_000)?;
    let velocity = sim.field("velocity")?;
    assert_eq!(velocity.shape(), [512, 512, 2]);
    Ok(())
}
