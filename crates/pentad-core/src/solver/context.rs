//! What a solver is told of a case beyond its own table.

use super::{Length, Precision};
use crate::communicator::Communicator;
use crate::{Error, Result, Warning};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use std::path::PathBuf;

/// Choices that change the speed and never the result, but for the rounding of what ranks share. What is left out is chosen by Pentad.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Tuning {
    /// Time steps taken in one pass over memory. For spins, 1 keeps small lattices out of the GPU's shared
    /// memory.
    pub steps_per_pass: Option<usize>,
    /// Cells of a tile along x and y, in 3D. The CPU takes whole rows, so it uses the second alone.
    /// For spins in the GPU's shared memory: the words that a thread takes at once, and the threads of a lattice.
    pub tile: Option<[usize; 2]>,
    /// Layers of cells that one GPU block marches through.
    pub march: Option<usize>,
    /// Under MPI, the ranks along each axis, x first. For spins: those that share the samples or replicas, the
    /// temperatures, and each lattice.
    pub split: Option<Vec<usize>>,
}

impl Tuning {
    /// The split that the case asks of several ranks, if it does, over so many axes.
    pub fn parts(&self, axes: usize, ranks: usize) -> Result<Option<&[usize]>> {
        let Some(split) = self.split.as_deref().filter(|_| ranks > 1) else { return Ok(None) };
        let product = split.iter().try_fold(1, |product: usize, &count| product.checked_mul(count));
        if split.len() != axes || product != Some(ranks) {
            return Err(Error::input(format!("{split:?} is no split among {ranks} ranks"))
                .at("tuning.split")
                .with_remedy(format!("give {axes} numbers, whose product is the number of ranks")));
        }
        Ok(Some(split))
    }
}

/// The physics of the run that a case resumes.
///
/// Where the case leaves out a key whose default Pentad derives or has changed, the stored value stands.
#[derive(Clone, Debug)]
pub struct Stored {
    /// The format of the checkpoint.
    pub format: u32,
    /// What [`Plan::physics`](super::Plan::physics) gave, under the solver's name.
    pub physics: Json,
    /// The step of the checkpoint, and what [`State::observers`](super::State::observers) gave there. Without a checkpoint, 0 and null.
    pub step: u64,
    /// See [`step`](Self::step).
    pub observers: Json,
}

impl Stored {
    /// The physics alone.
    pub fn new(format: u32, physics: Json) -> Self {
        Self { format, physics, step: 0, observers: Json::Null }
    }

    /// The stored value of a dotted key, such as `fluid.mach`, if it was set and is of this type.
    pub fn value<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        T::deserialize(self.physics.pointer(&format!("/{}", key.replace('.', "/")))?).ok()
    }
}

/// What a solver needs to know of the case beyond its own table.
#[derive(Clone, Debug, Default)]
pub struct Context {
    /// The precision, if the case sets one.
    pub precision: Option<Precision>,
    /// The seed of all random numbers.
    pub seed: u64,
    /// The length of the run, if known. It serves to check values that vary in time.
    pub length: Option<Length>,
    /// The relative distance to the steady state at which to stop.
    pub until_steady: Option<f64>,
    /// Whether `run.from` brings the first state, in place of the one that the case describes.
    pub is_continued: bool,
    /// A digest of that state, or 0, so that a chained job need not repeat the random numbers of the last.
    pub start_digest: u64,
    /// The folder that relative paths start from.
    pub folder: PathBuf,
    /// The `[tuning]` table.
    pub tuning: Tuning,
    /// The ranks that all plan this case at once, so that one can read a file for the others.
    pub ranks: Communicator,
    /// The run that is resumed, if one is.
    pub stored: Option<Stored>,
}

impl Context {
    /// The [stored value](Stored::value) of a dotted key, if a run is resumed.
    pub fn stored<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        self.stored.as_ref()?.value(key)
    }

    /// For a solver that chooses its own passes over memory: fails if the case tunes them, giving this reason.
    /// A run that has begun with such a key must be able to end, so a resumed one passes.
    pub fn refuse_tuning(&self, reason: &str) -> Result<()> {
        let Tuning { steps_per_pass, tile, march, .. } = &self.tuning;
        let keys = [
            ("steps_per_pass", steps_per_pass.is_some()),
            ("tile", tile.is_some()),
            ("march", march.is_some()),
        ];
        match keys.into_iter().find(|&(_, is_set)| is_set && self.stored.is_none()) {
            Some((key, _)) => {
                Err(Error::input(reason).at(format!("tuning.{key}")).with_remedy("leave it out"))
            }
            None => Ok(()),
        }
    }

    /// For a solver without random numbers: the warning that a seed changes nothing, if the case has one.
    pub fn unused_seed(&self) -> Option<Warning> {
        let message = "this solver draws no random numbers, so every seed gives the same result";
        (self.seed != 0).then(|| Warning::new("run.seed", message))
    }
}
