//! A lattice whose sites, types and chains follow from the ids, so that no rank holds all of it.

use crate::checks::{not_negative, positive, refusal};
use crate::settings::{Lattice, Particles};
use crate::space::axes;
use pentad_core::Result;
use pentad_core::random::{Key, Purpose};

/// Ids and a mark must fit in 32 bits.
pub const MOST_PARTICLES: u64 = (1 << 31) - 1;

#[derive(Clone, Debug)]
pub struct Crystal {
    pub dimensions: usize,
    pub count: u32,
    pub density: f64,
    /// The particles of each type.
    pub populations: Vec<u64>,
    pub chain_length: Option<u32>,
    /// The crystal's lowest corner in the box.
    pub offset: [f64; 3],
    cells: [u32; 3],
    cell: [f64; 3],
    basis: &'static [[f64; 3]],
    key: Key,
    /// The site of each particle, unless every site has one.
    sites: Vec<u32>,
}

impl Crystal {
    pub fn new(lattice: &Lattice, settings: &Particles, seed: u64) -> Result<Self> {
        // Sites keep clear of the faces, which may be walls.
        let (name, size, dimensions, basis): (_, _, _, &[[f64; 3]]) = match lattice {
            Lattice::Fcc(size) => {
                ("fcc", size, 3, &[[0.25; 3], [0.75, 0.75, 0.25], [0.75, 0.25, 0.75], [0.25, 0.75, 0.75]])
            }
            Lattice::Bcc(size) => ("bcc", size, 3, &[[0.25; 3], [0.75; 3]]),
            Lattice::Cubic(size) => ("cubic", size, 3, &[[0.5; 3]]),
            Lattice::Square(size) => ("square", size, 2, &[[0.5, 0.5, 0.0]]),
            Lattice::Hexagonal(size) => ("hexagonal", size, 2, &[[0.25, 0.25, 0.0], [0.75, 0.75, 0.0]]),
        };
        let key = format!("lattice.{name}.cells");
        if size.cells.len() != dimensions || size.cells.contains(&0) {
            let remedy = format!("give {dimensions} numbers from 1 up");
            return Err(refusal(key, format!("{:?} is no size of this lattice", size.cells), remedy));
        }
        let count = size.cells.iter().map(|&cells| u128::from(cells)).product::<u128>() * basis.len() as u128;
        if count > MOST_PARTICLES.into() {
            return Err(refusal(
                key,
                format!("these are {count} particles"),
                format!("the most is {MOST_PARTICLES}"),
            ));
        }
        let density = positive(format_args!("lattice.{name}.density"), size.density)?;
        let height = if matches!(lattice, Lattice::Hexagonal(_)) { 3f64.sqrt() } else { 1.0 };
        let volume = basis.len() as f64 / density / height;
        let side = if dimensions == 3 { volume.cbrt() } else { volume.sqrt() };
        if let Some(length) = settings.chain_length {
            if basis.len() > 1 {
                return Err(refusal(
                    "chain_length",
                    format!("chains cannot follow the {name} lattice"),
                    "choose cubic or square",
                ));
            }
            if length < 2 || !count.is_multiple_of(length.into()) {
                let message = format!("{count} sites do not make chains of {length}");
                return Err(refusal("chain_length", message, "give a divisor of their number, from 2 up"));
            }
        }
        Ok(Self {
            dimensions,
            count: count as u32,
            density,
            populations: populations(settings.composition.as_deref().unwrap_or(&[1.0]), count as f64)?,
            chain_length: settings.chain_length,
            offset: [0.0; 3],
            cells: axes(|axis| size.cells.get(axis).copied().unwrap_or(1)),
            cell: [side, side * height, if dimensions == 3 { side } else { 1.0 }],
            basis,
            key: Key::new(seed, Purpose::ParticleTypes, [0; 3]),
            sites: Vec::new(),
        })
    }

    pub fn lengths(&self) -> [f64; 3] {
        axes(|axis| self.cell[axis] * f64::from(self.cells[axis]))
    }

    /// Keeps the sites at whose positions `keep` holds.
    pub fn retain(&mut self, settings: &Particles, keep: impl Fn([f64; 3]) -> bool) -> Result<()> {
        self.sites = (0..self.count).filter(|&id| keep(self.position(id))).collect();
        if self.sites.is_empty() {
            return Err(refusal("lattice", "every site lies in a body", "choose another lattice"));
        }
        self.count = self.sites.len() as u32;
        self.populations = populations(settings.composition.as_deref().unwrap_or(&[1.0]), self.count.into())?;
        Ok(())
    }

    /// Changes the size of a cell so that the sides are these, which differ from its own by rounding.
    pub fn fit(&mut self, axis: usize, side: f64) {
        self.cell[axis] = side / f64::from(self.cells[axis]);
    }

    pub fn position(&self, id: u32) -> [f64; 3] {
        let id = self.sites.get(id as usize).copied().unwrap_or(id);
        let (cell, site) = (id / self.basis.len() as u32, self.basis[id as usize % self.basis.len()]);
        let (row, [nx, ny, _]) = (cell / self.cells[0], self.cells);
        let mut place = [cell % nx, row % ny, row / ny];
        // Chains wind back and forth, so that consecutive sites are always neighbours.
        if self.chain_length.is_some() {
            place[0] = if row % 2 == 1 { nx - 1 - place[0] } else { place[0] };
            place[1] = if place[2] % 2 == 1 { ny - 1 - place[1] } else { place[1] };
        }
        axes(|axis| self.offset[axis] + (f64::from(place[axis]) + site[axis]) * self.cell[axis])
    }

    /// Types take consecutive ranges of a random permutation of the ids, so their numbers are exact.
    pub fn kind(&self, id: u32) -> u32 {
        if self.populations.len() == 1 {
            return 0;
        }
        let (place, mut through) = (u64::from(self.shuffled(id)), 0);
        let ends_before = |population: &&u64| {
            through += **population;
            through <= place
        };
        self.populations.iter().take_while(ends_before).count() as u32
    }

    /// A Feistel network permutes the next power of four. Repeating it until it lands on an id permutes those.
    fn shuffled(&self, mut id: u32) -> u32 {
        let bits = self.count.next_power_of_two().ilog2().div_ceil(2).max(1);
        let mask = (1 << bits) - 1;
        loop {
            let (mut high, mut low) = (id >> bits, id & mask);
            for round in 0..4 {
                (high, low) = (low, high ^ (self.key.draw([low, round, 0, 0])[0] & mask));
            }
            id = high << bits | low;
            if id < self.count {
                return id;
            }
        }
    }
}

fn populations(shares: &[f64], count: f64) -> Result<Vec<u64>> {
    for (index, &share) in shares.iter().enumerate() {
        not_negative(format_args!("composition.{index}"), share)?;
    }
    let total = positive("composition", shares.iter().sum())?;
    let (mut sum, mut before) = (0.0, 0);
    let population = |share: &f64| {
        sum += share;
        let through = (count * (sum / total)).round() as u64;
        through - std::mem::replace(&mut before, through)
    };
    Ok(shares.iter().map(population).collect())
}
