//! Why a result is missing, or is not what a user may expect.

use pentad_core::statistics::Doubt;

/// Why a result, or its error, is missing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    /// Its time series does not tell it.
    Series(Doubt),
    /// Replicas stay in different states, or a lone one stays in the same.
    Stuck,
    /// The model knows of states that the run has missed.
    Model(&'static Obstacle),
    /// The order parameter does not vary in space, so its correlation length is infinite.
    Uniform,
}

/// Something in a model that can keep a run from equilibrium.
#[derive(Debug, PartialEq, Eq)]
pub struct Obstacle {
    /// The key that can cure it, and the end of a sentence.
    pub key: &'static str,
    pub explanation: &'static str,
    /// Whether the mean is known to be wrong. Otherwise a case with a burn-in gets it, without an error.
    pub is_certain: bool,
}

/// What a model says of results that it has amended. The lattices and temperatures stand for `{places}`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Remark {
    pub key: &'static str,
    pub message: &'static str,
}

impl Reason {
    /// The key that can cure it, and the end of a sentence.
    pub(super) fn explained(self) -> (&'static str, &'static str) {
        match self {
            Self::Series(doubt) => ("run.steps", doubt.reason()),
            Self::Stuck => (
                "run.steps",
                "the spins have not equilibrated, and each replica stays in states of its own; run longer, or try \
                 tempering_every, another start or another update",
            ),
            Self::Model(obstacle) => (obstacle.key, obstacle.explanation),
            Self::Uniform => {
                ("spins.temperatures", "the order never varied along x, so the length is infinite")
            }
        }
    }

    /// Whether a case with a burn-in still gets the mean, and only its error is missing.
    pub(super) fn spares_mean(self) -> bool {
        matches!(
            self,
            Self::Series(Doubt::TooFew | Doubt::Correlated) | Self::Model(Obstacle { is_certain: false, .. })
        )
    }
}
