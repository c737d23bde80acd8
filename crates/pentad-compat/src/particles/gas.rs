//! The gas of Berkeley's CS267 homework, for `pentad compat particles`.

use pentad_core::array::Elements;
use pentad_core::backend::Backend;
use pentad_core::solver::{Component, Context, Given, Precision};
use pentad_core::{Error, Result};
use pentad_io::array::Array;
use pentad_particles::MOST_PARTICLES;
use pentad_particles::settings::{Arrays, Bound, Boundary, Integrator, Particles, Repulsion};
use std::time::Instant;

/// The area for each particle.
const AREA: f64 = 0.0005;
pub(super) const MASS: f64 = 0.01;
pub(super) const CUTOFF: f64 = 0.01;
pub(super) const TIME_STEP: f64 = 0.0005;

/// The random numbers of a start.
#[derive(Clone, Copy, Debug)]
pub enum Seed {
    /// POSIX's `drand48`, as in the first edition of CS267.
    Posix(u32),
    /// The Mersenne Twister with GCC's distributions, as in its later one.
    Twister(u32),
}

enum Generator {
    Posix(u64),
    Twister { state: Box<[u32; 624]>, next: usize },
}

impl Generator {
    fn new(seed: Seed) -> Self {
        match seed {
            Seed::Posix(seed) => Self::Posix(u64::from(seed) << 16 | 0x330e),
            Seed::Twister(seed) => {
                let mut state = Box::new([seed; 624]);
                for k in 1..state.len() {
                    state[k] = (state[k - 1] ^ state[k - 1] >> 30)
                        .wrapping_mul(1_812_433_253)
                        .wrapping_add(k as u32);
                }
                Self::Twister { state, next: 0 }
            }
        }
    }

    /// The next 48 or 32 bits.
    fn bits(&mut self) -> u64 {
        match self {
            Self::Posix(state) => {
                *state = state.wrapping_mul(0x5_deec_e66d).wrapping_add(11) & ((1 << 48) - 1);
                *state
            }
            Self::Twister { state, next } => {
                let joined = state[*next] & 0x8000_0000 | state[(*next + 1) % 624] & 0x7fff_ffff;
                let mut word = state[(*next + 397) % 624] ^ joined >> 1 ^ ((joined & 1) * 0x9908_b0df);
                state[*next] = word;
                *next = (*next + 1) % 624;
                word ^= word >> 11;
                word ^= word << 7 & 0x9d2c_5680;
                word ^= word << 15 & 0xefc6_0000;
                (word ^ word >> 18).into()
            }
        }
    }

    fn below(&mut self, bound: u64) -> u64 {
        if let Self::Posix(_) = self {
            return (self.bits() >> 17) % bound;
        }
        // Lemire's method: a product whose low half is among the first 2³² mod bound values is drawn again.
        loop {
            let product = self.bits() * bound;
            if product % (1 << 32) >= (1 << 32) % bound {
                return product >> 32;
            }
        }
    }

    /// A number from −1 up to 1.
    fn velocity(&mut self) -> f64 {
        match self {
            Self::Posix(_) => self.bits() as f64 / (1_u64 << 48) as f64 * 2.0 - 1.0,
            Self::Twister { .. } => {
                ((self.bits() as f32 / 4_294_967_296.0).min(1_f32.next_down()) * 2.0 - 1.0).into()
            }
        }
    }
}

/// The side of the box.
pub fn side(count: usize) -> f64 {
    (AREA * count as f64).sqrt()
}

/// The first positions and velocities: a grid in a shuffled order.
pub fn start(count: usize, seed: Seed) -> [Vec<[f64; 2]>; 2] {
    let (mut generator, size) = (Generator::new(seed), side(count));
    let columns = (count as f64).sqrt().ceil() as usize;
    let rows = count.div_ceil(columns);
    let mut free: Vec<u32> = (0..count as u32).collect();
    let particle = |_| {
        let place = free.swap_remove(generator.below(free.len() as u64) as usize) as usize;
        let position = [(place % columns, columns), (place / columns, rows)]
            .map(|(at, of)| size * (1 + at) as f64 / (1 + of) as f64);
        (position, [generator.velocity(), generator.velocity()])
    };
    <(Vec<_>, Vec<_>)>::from_iter((0..count).map(particle)).into()
}

/// The gas as an ordinary case. CS267 divides each pair's force by the mass, and so does the compliance here.
pub(super) fn gas(start: [Vec<[f64; 2]>; 2]) -> Result<Particles> {
    let count = start[0].len();
    let [position, velocity] = start.map(|rows| Array::new([count, 2], rows.into_flattened()));
    Ok(Particles::from_arrays(Arrays::new(position?).velocity(velocity?), [side(count); 2])
        .boundary(Boundary::default().all(Bound::Wall))
        .pair(Repulsion::new(CUTOFF).compliance(MASS))
        .integrator(Integrator::KickDrift)
        .time_step(TIME_STEP)
        .skin(2.0 * CUTOFF)
        .measure_every(u64::MAX))
}

/// A running simulation of the CS267 gas.
pub struct Cs267 {
    solver: Box<dyn Component>,
    /// The time that it took to put the particles on the device.
    pub copy_seconds: f64,
}

impl Cs267 {
    /// Sets so many particles up.
    pub fn new(count: u64, seed: Seed, backend: &Backend) -> Result<Self> {
        if !(1..=MOST_PARTICLES).contains(&count) {
            return Err(Error::input(format!("cannot simulate {count} particles"))
                .with_remedy(format!("give from 1 to {MOST_PARTICLES}")));
        }
        let context = Context { precision: Some(Precision::F64), ..Context::default() };
        // Memory is linear in the particles, so a small gas tells what a large one needs.
        let sample = count.min(1 << 17);
        let need = pentad_particles::plan(&gas(start(sample as usize, seed))?, &context)?
            .memory(backend.gpu.is_some(), 1);
        let (free, factor) = (backend.free_memory()?, count as f64 / sample as f64);
        for (need, free) in [(need.host + 128 * sample, free.host), (need.gpu, free.gpu)] {
            if factor * need as f64 > free as f64 {
                let [need, free] =
                    [(factor * need as f64) as u64, free].map(pentad_core::report::binary_size);
                return Err(Error::input(format!("{count} particles need {need}, and {free} are free"))
                    .with_remedy("ask for fewer"));
            }
        }
        let [positions, velocities] = start(count as usize, seed);
        let plan = pentad_particles::plan(&gas([positions, velocities.clone()])?, &context)?;
        let mut solver = crate::build(&*plan, backend)?;
        // Building also compiled the kernels, so the time is that of a second copy.
        let began = Instant::now();
        solver.write("velocity", Given::Host(Elements::F64(velocities.as_flattened())))?;
        Ok(Self { solver, copy_seconds: began.elapsed().as_secs_f64() })
    }

    /// Takes steps, and waits for them.
    pub fn advance(&mut self, steps: u64) -> Result<()> {
        self.solver.advance(steps)
    }

    /// The positions, in the order of the start.
    pub fn positions(&mut self) -> Result<Vec<[f64; 2]>> {
        Ok(self.solver.values("coordinate")?.as_chunks().0.into())
    }
}
