//! The environment variables by which launchers tell a process its rank.

use super::Launch;

fn number(variable: &str) -> Option<usize> {
    std::env::var(variable).ok()?.trim().parse().ok()
}

/// The launch of a launcher that gives the number of ranks too.
fn counted(rank: &str, size: &str) -> Option<Launch> {
    Some(Launch { rank: number(rank)?, size: number(size)?, is_exact: true })
}

/// The launch of PMIx or of Cray's PALS, which count at most the ranks on this machine.
fn uncounted() -> Option<Launch> {
    let rank = number("PALS_RANKID").or_else(|| number("PMIX_RANK"))?;
    Some(Launch {
        rank,
        size: number("PALS_LOCAL_SIZE").unwrap_or(0).max(rank.saturating_add(1)),
        is_exact: false,
    })
}

/// The innermost launch. Launchers run inside Slurm's steps and pass on its variables, so Slurm comes after them.
pub fn find() -> Option<Launch> {
    let pmi = counted("PMI_RANK", "PMI_SIZE");
    // Slurm also serves PMI and PMIx. MPICH's Hydra sets this variable, and PMIx's namespaces name their server.
    let is_hydra = number("MPI_LOCALNRANKS").is_some();
    let is_other_pmix = std::env::var("PMIX_NAMESPACE").is_ok_and(|name| !name.starts_with("slurm."));
    let inner = counted("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE")
        .or_else(|| counted("MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"))
        .or(pmi.filter(|_| is_hydra))
        .or_else(|| uncounted().filter(|_| is_other_pmix));
    let outer = || pmi.or_else(|| counted("SLURM_PROCID", "SLURM_STEP_NUM_TASKS")).or_else(uncounted);
    inner.or_else(|| outer().filter(|launch| launch.rank > 0 || !is_in_pty_shell()))
}

/// Whether this was started by the shell of `srun --pty`, which is task 0 of a step whose other tasks run nothing.
///
/// The steps that are started from that shell inherit its port, but their tasks have no terminal.
fn is_in_pty_shell() -> bool {
    let is_other_step = |task: usize| {
        let input = std::fs::read_link(format!("/proc/{task}/fd/0"));
        task == std::process::id() as usize || input.is_ok_and(|input| !input.starts_with("/dev/pts"))
    };
    number("SLURM_PTY_PORT").is_some() && !number("SLURM_TASK_PID").is_some_and(is_other_step)
}
