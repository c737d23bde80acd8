//! The short-ranged part of the Green's function: ∫ exp(−κ² t − r²/4t) / (4πt)^(d/2) dt, from 0 to a time.

use std::f64::consts::PI;

unsafe extern "C" {
    /// The C library's, which keeps its digits where 1 − erf has none.
    safe fn erfc(x: f64) -> f64;
}

const EULER: f64 = 0.577_215_664_901_532_9;

/// exp(−this) is nothing beside 1.
const NEGLIGIBLE: f64 = 36.0;

/// The nodes on [−1, 1] and the weights of Gauss and Legendre's rule of five points.
const GAUSS: [[f64; 2]; 5] = [
    [-0.906_179_845_938_664, 0.236_926_885_056_189_08],
    [-0.538_469_310_105_683_1, 0.478_628_670_499_366_47],
    [0.0, 128.0 / 225.0],
    [0.538_469_310_105_683_1, 0.478_628_670_499_366_47],
    [0.906_179_845_938_664, 0.236_926_885_056_189_08],
];

/// ∫₀¹ exp(−a s − x/s) ds/s, by panels in ln s. This is Hantush's well function, and with a = 0 the exponential integral E₁(x).
fn leaky_well(x: f64, a: f64) -> f64 {
    const PANEL: f64 = 0.5;
    let integrand = |u: f64| {
        let inverse = u.exp();
        (-a / inverse - x * inverse).exp()
    };
    let panel = |index: u32| {
        GAUSS
            .iter()
            .map(|[node, weight]| weight * integrand(PANEL * (f64::from(index) + 0.5 + node / 2.0)))
            .sum::<f64>()
    };
    PANEL / 2.0 * (0..((NEGLIGIBLE / x.max(1e-300)).ln() / PANEL).ceil() as u32).map(panel).sum::<f64>()
}

/// The function, for unit permittivity.
pub struct ShortRange {
    /// d.
    pub dimensions: usize,
    /// κ, the inverse of the screening length.
    pub kappa: f64,
    /// The end of the integral. In 3D it may be infinite, which gives the whole Green's function.
    pub time: f64,
}

impl ShortRange {
    /// Its value at a distance, which in 2D and 3D is above 0.
    pub fn at(&self, r: f64) -> f64 {
        let root = self.time.sqrt();
        let (x, y) = (r / (2.0 * root), self.kappa * root);
        // Where the exponential would overflow, its factor has long vanished.
        let rising = || (self.kappa * r).min(700.0).exp() * erfc(x + y);
        let falling = || (-self.kappa * r).exp();
        match self.dimensions {
            3 if self.kappa == 0.0 => erfc(x) / (4.0 * PI * r),
            3 if root.is_infinite() => falling() / (4.0 * PI * r),
            3 => (falling() * erfc(x - y) + rising()) / (8.0 * PI * r),
            2 => leaky_well(x * x, y * y) / (4.0 * PI),
            // The difference below would lose more digits than so weak a screening changes.
            _ if y < 1e-5 => root * ((-x * x).exp() / PI.sqrt() - x * erfc(x)),
            _ => (falling() * erfc(x - y) - rising()) / (4.0 * self.kappa),
        }
    }

    /// Its limit at no distance, less the Green's function of endless space where that is infinite.
    pub fn own(&self) -> f64 {
        let (root, y) = (self.time.sqrt(), self.kappa * self.time.sqrt());
        match self.dimensions {
            3 => (self.kappa * erfc(y) - (-y * y).exp() / (PI.sqrt() * root)) / (4.0 * PI),
            2 if self.kappa == 0.0 => ((4.0 * self.time).ln() - EULER) / (4.0 * PI),
            2 => -leaky_well(y * y, 0.0) / (4.0 * PI),
            _ => self.at(0.0),
        }
    }
}
