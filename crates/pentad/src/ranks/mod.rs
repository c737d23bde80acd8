//! This process as one of the ranks that `mpirun` or `srun` has started.

#[cfg(feature = "mpi")]
mod transport;

use pentad_core::communicator::Communicator;
use pentad_core::{Error, Result};

/// The variables in which launchers give the number of ranks and this one's: Open MPI's, those of MPICH and
/// its relatives, and Slurm's.
const LAUNCHERS: [[&str; 2]; 4] = [
    ["OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK"],
    ["PMI_SIZE", "PMI_RANK"],
    ["MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_RANK"],
    ["SLURM_STEP_NUM_TASKS", "SLURM_PROCID"],
];

fn is_off(variable: &str) -> bool {
    std::env::var(variable).is_ok_and(|value| value.eq_ignore_ascii_case("off"))
}

/// What a launcher says of this process.
#[derive(Clone, Copy, Debug)]
pub struct Launch {
    pub rank: usize,
    pub size: usize,
}

impl Launch {
    /// The launch, if it is one of several ranks that are to work together.
    pub fn detect() -> Option<Self> {
        if is_off("PENTAD_MPI") {
            return None;
        }
        let number = |name| std::env::var(name).ok()?.trim().parse().ok();
        let launch = LAUNCHERS
            .iter()
            .find_map(|&[size, rank]| Some(Self { size: number(size)?, rank: number(rank)? }));
        launch.filter(|launch| launch.size > 1)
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
            Err(error) => return settle(Err(error)),
        };
        let ranks = Communicator::new(world.clone());
        let settled = settle(work(&ranks).inspect_err(|error| ranks.alarm(error)));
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
        if self.rank > 0 {
            // The launcher kills rank 0, which has the message, as soon as another rank fails.
            std::thread::sleep(std::time::Duration::from_secs(2));
        }
        settle(Err(self.refusal(
            "this build of Pentad has no MPI",
            "build one that has, with `cargo install --locked --path crates/pentad --features mpi`",
        )))
    }

    fn refusal(self, cause: &str, cure: &str) -> Error {
        Error::input(format!("it was started as {} ranks, but {cause}", self.size)).with_remedy(format!(
            "{cure}, or set PENTAD_MPI=off if each process has a case and a folder of its own"
        ))
    }
}
