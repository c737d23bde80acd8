//! The command under launchers, whose variables the tests set.

use super::sandbox::{Ran, Sandbox};

/// What `srun --ntasks 4 --pty bash` gives its shell.
#[cfg(not(feature = "mpi"))]
const PTY: &str = "SLURM_STEP_NUM_TASKS=4 SLURM_PROCID=0 SLURM_PTY_PORT=45418";

fn under(sandbox: &Sandbox, variables: &str, arguments: &str) -> Ran {
    Ran::of(sandbox.command(&format!("export {variables}"), arguments).output().unwrap())
}

#[cfg(not(feature = "mpi"))]
#[test]
fn a_build_without_mpi_refuses_the_ranks_of_every_launcher() {
    let sandbox = Sandbox::new();
    for (variables, ranks) in [
        ("PMIX_RANK=2 PMIX_NAMESPACE=prterun-a@1", "3 or more"),
        ("PALS_RANKID=0 PALS_LOCAL_SIZE=4", "4 or more"),
        ("PALS_RANKID=5", "6 or more"),
        // Launches from the shell of `srun --pty`.
        (&format!("{PTY} SLURM_TASK_PID=$$"), "4"),
        (&format!("{PTY} OMPI_COMM_WORLD_SIZE=2 OMPI_COMM_WORLD_RANK=0"), "2"),
        (&format!("{PTY} PMI_SIZE=3 PMI_RANK=0 MPI_LOCALNRANKS=3"), "3"),
        (&format!("{PTY} PMIX_RANK=1 PMIX_NAMESPACE=prterun-a@1"), "2 or more"),
    ] {
        under(&sandbox, variables, "run case.toml").exits(2).tells(&format!("started as {ranks} ranks"));
        assert!(!sandbox.has("case.out"));
    }
}

#[cfg(not(feature = "mpi"))]
#[test]
fn a_lone_process_runs_in_a_launchers_environment() {
    let sandbox = Sandbox::new();
    for variables in [
        PTY,
        &format!("{PTY} PMI_SIZE=4 PMI_RANK=0 PALS_RANKID=0"),
        &format!("{PTY} PMIX_RANK=0 PMIX_NAMESPACE=slurm.pmix.7.0"),
        "PALS_RANKID=0 PALS_LOCAL_SIZE=1",
    ] {
        under(&sandbox, variables, "run case.toml --threads 1 --force").exits(0).prints("Finished");
    }
}

#[test]
fn every_rank_checks_and_converts_what_it_is_given() {
    let sandbox = Sandbox::new();
    sandbox.run("").exits(0);
    let on = |rank: usize, arguments| under(&sandbox, &format!("PMI_SIZE=4 PMI_RANK={rank}"), arguments);
    on(2, "check case.toml").exits(0).prints("needed");
    on(2, "check case.toml --set fluid.omega=3").exits(2).tells("fluid.omega");
    on(2, "chekc case.toml").exits(2).tells("chekc");
    on(2, "new cavity").exits(0).tells("Rank 2 leaves this to rank 0");

    sandbox.write("converted/keep", "");
    sandbox.pentad("convert case.out/final/density.npy alone.vti").exits(0);
    for rank in [2, 0] {
        on(rank, "convert case.out/final/density.npy converted/a.vti").exits(0);
    }
    on(1, "convert case.out/final/velocity.npy converted/a.vti").exits(2).tells("converted/a.vti exists");
    let files: Vec<_> = sandbox.files("converted").into_values().collect();
    assert!(files == [std::fs::read(sandbox.path("alone.vti")).unwrap(), Vec::new()]);
}

#[test]
#[cfg_attr(not(feature = "mpi"), ignore = "needs the MPI build")]
fn ranks_that_know_only_of_pmix_share_a_run() {
    let sandbox = Sandbox::new();
    for ranks in [1, 3] {
        let script =
            "unset OMPI_COMM_WORLD_SIZE OMPI_COMM_WORLD_RANK\nexec $0 run case.toml --threads 1 --force";
        assert_eq!(sandbox.mpirun(ranks, script).wait().exits(0).stdout.matches("Finished").count(), 1);
        assert_eq!(sandbox.summary("case.out")["run"]["ranks"], ranks);
    }
    sandbox.mpirun(4, "exec $0 convert case.out/final/density.npy a.vti").wait().exits(0);
    assert!(sandbox.has("a.vti"));
}
