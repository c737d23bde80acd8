//! The heat kernel of an endless line of points, from which the Green's functions of open space are built.
//!
//! At unit spacing it is K(r, τ) = (1/π) ∫₀^π exp(−τ λ(k)) cos(k r) dk, where λ is the symbol of the
//! Laplacian: exp(−2τ) I_r(2τ) for `fd2`, and a band-limited Gaussian for `spectral`.

use crate::settings::Kernel;
use std::f64::consts::PI;
use std::sync::LazyLock;

/// What minus the second derivative multiplies a wave by, at unit spacing.
pub fn symbol(kernel: Kernel, angle: f64) -> f64 {
    match kernel {
        Kernel::Fd2 => (2.0 * (angle / 2.0).sin()).powi(2),
        Kernel::Spectral => angle * angle,
    }
}

/// exp(−this) is nothing beside 1.
const NEGLIGIBLE: f64 = 42.0;

/// The distance from which the band's edge is summed by parts.
const FAR: usize = 64;

/// The nodes and weights of Fejér's first rule on [0, π], enough for cosines up to [`FAR`].
static FEJER: LazyLock<Vec<[f64; 2]>> = LazyLock::new(|| {
    const NODES: usize = 256;
    let node = |index: usize| {
        let angle = PI * (index as f64 + 0.5) / NODES as f64;
        let terms = (1..=NODES / 2).rev().map(|j| (2.0 * j as f64 * angle).cos() / (4 * j * j - 1) as f64);
        [PI * (angle / 2.0).sin().powi(2), PI / NODES as f64 * (1.0 - 2.0 * terms.sum::<f64>())]
    };
    (0..NODES).map(node).collect()
});

/// K at one time. Its centre and its fall from there are kept apart, since late kernels are nearly flat.
pub struct Heat {
    /// K(0).
    pub centre: f64,
    /// K(r) − K(0), from r = 0 on.
    pub fall: Vec<f64>,
}

impl Heat {
    /// The kernel at the time `tau`, as far as the distance `farthest`.
    pub fn new(kernel: Kernel, tau: f64, farthest: usize) -> Self {
        let has_edge = kernel == Kernel::Spectral && tau * PI * PI < NEGLIGIBLE;
        let width = if has_edge { FAR as f64 } else { 2.0 * (NEGLIGIBLE * tau).sqrt() + 24.0 };
        let near = farthest.min(width as usize);
        let rule = if has_edge {
            FEJER.clone()
        } else {
            // The trapezoidal rule is exact but for images, and these lie beyond the kernel's width.
            let steps = ((near as f64 + width) / 2.0).ceil();
            let node = |index: u64| {
                [PI * index as f64 / steps, if index == 0 || index as f64 == steps { 0.5 } else { 1.0 }]
            };
            let nodes =
                (0..=steps as u64).map(node).take_while(|[k, _]| tau * symbol(kernel, *k) < NEGLIGIBLE);
            nodes.map(|[k, weight]| [k, weight * PI / steps]).collect()
        };
        let terms: Vec<_> =
            rule.iter().map(|&[k, weight]| (k, weight / PI * (-tau * symbol(kernel, k)).exp())).collect();
        let centre = terms.iter().map(|(_, term)| term).sum::<f64>();
        let fall = |r: usize| match r {
            _ if r <= near => {
                -2.0 * terms.iter().map(|(k, term)| term * (k * r as f64 / 2.0).sin().powi(2)).sum::<f64>()
            }
            _ if has_edge => edge(tau, r) - centre,
            _ => -centre,
        };
        Self { centre, fall: (0..=farthest).map(fall).collect() }
    }
}

/// The ripple that the band's edge leaves far away: (−1)^r / π · Σ (−1)^m f^(2m+1)(π) / r^(2m+2), for
/// f = exp(−τ k²).
fn edge(tau: f64, r: usize) -> f64 {
    let (mut lower, mut derivative) = (0.0, (-tau * PI * PI).exp());
    let (mut sum, mut factor) = (0.0, if r.is_multiple_of(2) { -1.0 } else { 1.0 } / PI);
    for order in 0..16 {
        (lower, derivative) = (derivative, -2.0 * tau * (PI * derivative + f64::from(order) * lower));
        if order % 2 == 0 {
            factor /= -(r as f64).powi(2);
            sum += factor * derivative;
        }
    }
    sum
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_far_ripple_goes_on_from_the_near_one() {
        for tau in [1e-3, 0.1, 1.0] {
            let heat = Heat::new(Kernel::Spectral, tau, FAR);
            assert!((heat.centre + heat.fall[FAR] - edge(tau, FAR)).abs() < 2e-15, "{tau}");
        }
    }
}
