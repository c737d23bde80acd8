//! The inputs of QUDA 0.5's `fermion_force_test`, for the program that stands in for it.

use pentad_core::Result;
use pentad_core::backend::Cpu;
use pentad_io::array::Array;
use pentad_io::gauge::SITE;
use pentad_qcd::settings::{Force, Generated, Qcd};
use pentad_qcd::sites::{
    Complex, Ensemble, MATRIX, MOMENTUM, Parity, Row, Site, VECTOR, orthonormalised, phase, site_at, volume,
};
use pentad_qcd::validation::paths::Reference;
use std::collections::VecDeque;
use std::path::Path;

/// Asqtad at u0 = 0.8441, to six decimals.
const COEFFICIENTS: [f64; 6] = [0.625, -0.058479, -0.087719, 0.030778, -0.0072, -0.123113];
const WEIGHTS: [f64; 2] = [1.0; 2];
const STEP: f64 = 0.02;
const SEED: u64 = 137;

/// The GNU C library's `rand() / RAND_MAX`: sums of the words 3 and 31 places back.
struct Uniform(VecDeque<u32>);

impl Uniform {
    fn new(seed: u64) -> Self {
        let start = std::iter::successors(Some(seed), |word| Some(word * 16807 % 0x7fff_ffff));
        let mut uniform = Self(start.take(31).map(|word| word as u32).collect());
        uniform.0.rotate_left(3);
        (0..310).for_each(|_| _ = uniform.draw());
        uniform
    }

    fn draw(&mut self) -> f64 {
        let word = self.0[0].wrapping_add(self.0[28]);
        self.0.pop_front();
        self.0.push_back(word);
        f64::from(word >> 1) / f64::from(i32::MAX)
    }
}

/// The place of a site in the original's arrays, which hold the even sites and then the odd ones.
pub fn stored_place(index: usize, extents: Site) -> usize {
    Parity::of(site_at(index, extents)) as usize * volume(extents) / 2 + index / 2
}

fn put(link: &mut [f64], rows: [Row<f64>; 3]) {
    link.iter_mut()
        .zip(rows.as_flattened().iter().flat_map(|entry| [entry.re, entry.im]))
        .for_each(|(to, from)| *to = from);
}

/// Links with their phases, momenta and two vectors, with x fastest.
pub struct Inputs {
    /// The sites along x, y, z and t.
    pub extents: Site,
    /// As `qcd.file` takes them.
    pub links: Vec<f64>,
    /// As `qcd.force.momenta` takes them.
    pub momenta: Vec<f64>,
    /// As `qcd.force.quarks` takes them.
    pub quarks: Vec<f64>,
}

fn force() -> Force {
    Force::new(STEP).weights(WEIGHTS).path_coefficients(COEFFICIENTS)
}

/// The settings of a force like the original's, without its arrays.
pub fn outline(extents: Option<Site>, file: Option<&Path>) -> Qcd {
    let mut qcd = Qcd::default().force(force());
    (qcd.file, qcd.links, qcd.extents) =
        (file.map(Into::into), file.is_none().then_some(Generated::Unit), extents);
    qcd
}

impl Inputs {
    /// The original's random numbers for an [`outline`], with the links of its file if it has one.
    pub fn new(outline: &Qcd) -> Result<Self> {
        let ensemble = Ensemble::new(&mut outline.clone(), Path::new(""), 0)?;
        let (extents, mut uniform) = (ensemble.extents, Uniform::new(SEED));
        let (sites, mut links) = (volume(extents), vec![0.0; volume(extents) * SITE]);
        for (mu, pair) in (0..4).flat_map(|mu| (0..sites / 2).map(move |pair| (mu, pair))) {
            let drawn: [[_; 2]; 6] =
                [(); 6].map(|()| [(); 2].map(|()| Complex { re: uniform.draw(), im: uniform.draw() }));
            for index in [2 * pair, 2 * pair + 1] {
                let site = site_at(index, extents);
                let [b, c] = [0, 3].map(|row| [0, 1, 2].map(|j| drawn[row + j][Parity::of(site) as usize]));
                let [b, c, a] = orthonormalised(b, c);
                put(
                    &mut links[index * SITE + mu * MATRIX..][..MATRIX],
                    [a, b, c.map(|entry| entry.scaled(phase(site, mu, extents)))],
                );
            }
        }
        if outline.file.is_some() {
            ensemble.open(0)?.read(0, &mut links)?;
            for (index, link) in links.chunks_mut(MATRIX).enumerate() {
                let [a, b] = [0, 6]
                    .map(|row| [0, 2, 4].map(|at| Complex { re: link[row + at], im: link[row + at + 1] }));
                let sign = phase(site_at(index / 4, extents), index % 4, extents);
                put(link, orthonormalised(a, b).map(|row| row.map(|entry| entry.scaled(sign))));
            }
        }
        let mut draw = |width: usize| -> Vec<f64> {
            let stored: Vec<_> = (0..sites * width).map(|_| uniform.draw()).collect();
            (0..sites)
                .flat_map(|index| &stored[stored_place(index, extents) * width..][..width])
                .copied()
                .collect()
        };
        let (mut momenta, quarks) = (draw(4 * MOMENTUM), draw(2 * VECTOR));
        momenta.chunks_mut(MOMENTUM).for_each(|momentum| momentum[MOMENTUM - 1] = 0.0);
        Ok(Self { extents, links, momenta, quarks })
    }

    /// The settings of one update.
    pub fn settings(&self) -> Result<Qcd> {
        let [x, y, z, t] = self.extents;
        let array = |components: &[usize], values: &[f64]| {
            Array::new([&[t, z, y, x], components].concat(), values.to_vec())
        };
        let force =
            force().quarks(array(&[2, 3, 2], &self.quarks)?).momenta(array(&[4, MOMENTUM], &self.momenta)?);
        let mut qcd = Qcd::new(array(&[4, 3, 3, 2], &self.links)?).force(force);
        qcd.phases_included = true;
        Ok(qcd)
    }

    /// The momenta after that update, from a sum over paths in `f64`.
    pub fn expected(&self, cpu: &Cpu) -> Vec<f64> {
        let reference = Reference::new(self.extents, &self.links, COEFFICIENTS);
        cpu.pool.install(|| reference.kicked(&self.momenta, &self.quarks, &WEIGHTS, STEP))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_numbers_are_those_of_glibc() {
        let inputs = Inputs::new(&outline(Some([4; 4]), None)).unwrap();
        let found = [inputs.links[6], inputs.links[7], inputs.momenta[0], inputs.momenta[1]];
        let known = [0.079_625_3, 0.569_357_0, 0.567_740_0, 0.276_828_4];
        assert!(found.iter().zip(known).all(|(found, known)| (found - known).abs() < 1e-7), "{found:?}");
    }

    #[test]
    #[ignore = "needs PENTAD_SHARED"]
    fn the_inputs_and_their_sum_over_paths_are_qudas() {
        use pentad_core::backend::{Backend, Device};
        let shared = std::env::var_os("PENTAD_SHARED").expect("PENTAD_SHARED is not set");
        let inputs = Inputs::new(&outline(Some([4; 4]), None)).unwrap();
        let updated = inputs.expected(&Backend::open(Device::Cpu, None).unwrap().cpu);
        let arrays = [inputs.links, inputs.momenta, inputs.quarks, updated];
        for (name, found) in ["links", "mom_in", "quarks", "mom_out"].into_iter().zip(arrays) {
            let path = Path::new(&shared).join(format!("reference/qcd/force_4x4x4x4/{name}.npy"));
            let array = Array::open_complex(&path).unwrap();
            let mut expected = vec![0.0; array.len()];
            array.read(0, &mut expected);
            let error = pentad_qcd::validation::distance(&found, &expected);
            assert!(error < 1e-12, "{name}: {error}");
        }
    }
}
