//! This process as one of the ranks that `mpirun` or `srun` has started.

mod launchers;
#[cfg(feature = "mpi")]
mod transport;

use pentad_core::communicator::Communicator;
use pentad_core::{Error, Result};
use pentad_io::console::mute;

fn is_off(variable: &str) -> bool {
    std::env::var(variable).is_ok_and(|value| value.eq_ignore_ascii_case("off"))
}

/// What a launcher says of this process.
#[derive(Clone, Copy, Debug)]
pub struct Launch {
    pub rank: usize,
    /// The number of ranks, or the least that it can be.
    size: usize,
    /// Whether the launcher has told the number of ranks.
    is_exact: bool,
}

impl Launch {
    /// The launch, if it may be one of several ranks that are to work together.
    pub fn detect() -> Option<Self> {
        let launch = launchers::find().filter(|_| !is_off("PENTAD_MPI"));
        // Where the launcher does not tell whether there are others, only MPI can.
        launch.filter(|launch| launch.size > 1 || !launch.is_exact && cfg!(feature = "mpi"))
    }

    /// Does some work together with the other ranks. If it fails on one it fails on all, with that one's error.
    /// `settle` then has its say on every rank before any ends, as a launcher kills the rest when the first fails.
    #[cfg(feature = "mpi")]
    pub fn together<T, R>(
        self,
        work: impl FnOnce(&Communicator) -> Result<T>,
        settle: impl FnOnce(Result<T>) -> R,
    ) -> R {
        let world = match transport::World::start(self) {
            Ok(world) => std::sync::Arc::new(world),
            Err(error) => return self.refuse(error, settle),
        };
        let ranks = Communicator::new(world.clone());
        if !ranks.is_root() {
            mute();
        }
        let settled = settle(work(&ranks).inspect_err(|error| ranks.abort(error)));
        world.finish();
        settled
    }

    /// Refuses, as this build has no MPI.
    #[cfg(not(feature = "mpi"))]
    pub fn together<T, R>(
        self,
        _: impl FnOnce(&Communicator) -> Result<T>,
        settle: impl FnOnce(Result<T>) -> R,
    ) -> R {
        let cure = "build one that has, with `cargo install --locked --path crates/pentad --features mpi`";
        self.refuse(self.refusal("this build of Pentad has no MPI", cure), settle)
    }

    /// Leaves the message to rank 0, if that is sure to know that it has company.
    fn refuse<T, R>(self, error: Error, settle: impl FnOnce(Result<T>) -> R) -> R {
        if self.rank > 0 && self.is_exact {
            mute();
            // The launcher kills rank 0 as soon as another rank fails.
            std::thread::sleep(std::time::Duration::from_secs(2));
        }
        settle(Err(error))
    }

    fn refusal(self, cause: &str, cure: &str) -> Error {
        let more = if self.is_exact { "" } else { " or more" };
        Error::input(format!("it was started as {}{more} ranks, but {cause}", self.size)).with_remedy(
            format!("{cure}, or set PENTAD_MPI=off if each process has a case and a folder of its own"),
        )
    }
}
