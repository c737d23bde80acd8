//! Several ranks: what `check` tells of them, the refusal of a build without MPI, and runs under `mpirun`.

use super::coupling::SUSPENSION;
use super::every_solver::{FORCE, POISSON, SPINS};
use super::sandbox::Sandbox;

const CHAINS: &str = "run = { steps = 60, precision = 'f64' }\noutput.fields_every = 30\n[particles]\n\
    lattice.cubic = { cells = [8, 8, 9], density = 0.8 }\nchain_length = 12\ninitial_temperature = 2\ntime_step = 0.005\n\
    thermostat.langevin.temperature = 1\nbarostat.pressure = 4\nmeasure_every = 10\nradial_distribution = {}\n\
    pair = [{ wca = { epsilon = 1, sigma = 1 } }]\nbond = [{ harmonic = { stiffness = 100, length = 1 } }]";

#[test]
fn check_tells_how_ranks_would_share_a_case() {
    let sandbox = Sandbox::new();
    let check = |arguments: &str| sandbox.pentad(&format!("check case.toml {arguments}"));
    // A layer of 21 cells with 9 populations of 4 bytes.
    check("--ranks 2 --set tuning.split=[2,1]")
        .exits(0)
        .prints("2 × 1 blocks")
        .prints("756 bytes a step")
        .prints("needed by each rank");
    check("--ranks 3 --set tuning.split=[2,1]").exits(2).tells("tuning.split");
    check("--ranks 53").exits(2).tells("thinner than their halo");

    for (case, ranks, parts, too_many, told) in [
        (SPINS, 2, "10x6: 2 by samples", 99, "more than the"),
        (POISSON, 6, "2 × 3 pencils", 5, "fewer than 2"),
        (CHAINS, 2, "1 × 1 × 2 blocks", 53, "thinner than their halo"),
        (SUSPENSION, 2, "1 × 1 × 2 blocks", 5, "thinner than their halo"),
        (FORCE, 2, "1 × 1 × 1 × 2 boxes", 5, "among 5 ranks"),
    ] {
        sandbox.write("case.toml", case);
        check(&format!("--ranks {ranks}")).exits(0).prints(parts).prints("a step by each rank");
        check(&format!("--ranks {too_many}")).exits(2).tells(told);
    }
}

#[cfg(not(feature = "mpi"))]
#[test]
fn a_build_without_mpi_does_not_run_copies_into_one_folder() {
    use super::sandbox::Ran;
    let sandbox = Sandbox::new();
    let run = |variables: &str| {
        Ran::of(sandbox.command(&format!("export {variables}"), "run case.toml").output().unwrap())
    };
    run("OMPI_COMM_WORLD_SIZE=4 OMPI_COMM_WORLD_RANK=0").exits(2).tells("--features mpi");
    assert_eq!(run("SLURM_STEP_NUM_TASKS=4 SLURM_PROCID=3").exits(2).stderr, "");
    assert!(!sandbox.has("case.out"));
    run("SLURM_STEP_NUM_TASKS=4 SLURM_PROCID=3 PENTAD_MPI=off").exits(0).prints("Finished");
}

mod launched {
    use super::{CHAINS, FORCE, SUSPENSION, Sandbox};
    use crate::particles::{DATA, MOLECULE};
    use crate::qcd::{MEASUREMENTS, assert_same_measurements};
    use crate::sandbox::{CASE, ENDLESS, Ran, Running, send};
    use std::path::Path;

    const SPINS: &str = "run.steps = 60\noutput.fields_every = 30\n[spins]\nsites = [[19, 301], [8, 8]]\n\
                         temperatures = [2.0, 2.05]\nbonds = 'random'\ntempering_every = 2";

    const POISSON: &str = "[poisson]\ncells = [12, 7, 11]\nsource = 'sin(i*j + k)'\nformats = ['vtk', 'cube', 'dx']\n\
                           boundary = { x.value = 'z', z_min.gradient = 1, z_max.value = 0 }";

    fn on(sandbox: &Sandbox, ranks: usize, arguments: &str) -> Ran {
        sandbox.mpirun(ranks, &format!("exec $0 run case.toml --threads 1 {arguments}")).wait()
    }

    /// Asserts that two folders have the same files, and the same bytes in those whose paths start so.
    #[track_caller]
    fn assert_same(sandbox: &Sandbox, folders: [&str; 2], exact: &[&str]) {
        let [a, b] = folders.map(|folder| {
            let mut files = sandbox.files(folder);
            files.retain(|path, _| !path.starts_with("checkpoint"));
            files
        });
        assert_eq!(a.keys().collect::<Vec<_>>(), b.keys().collect::<Vec<_>>());
        for start in exact {
            let mut paths = a.keys().filter(|path| path.starts_with(start)).peekable();
            assert!(paths.peek().is_some(), "there is no {start}");
            paths.for_each(|path| assert!(a[path] == b[path], "{} differs", path.display()));
        }
    }

    /// Asserts that an array of two folders agrees to this share of its largest value.
    #[track_caller]
    fn assert_close(sandbox: &Sandbox, folders: [&str; 2], name: &str, tolerance: f64) {
        let [a, b] = folders.map(|folder| sandbox.numbers(&format!("{folder}/{name}")));
        let scale = a.iter().fold(0.0, |largest: f64, value| largest.max(value.abs()));
        assert!(scale > 0.0 && a.len() == b.len(), "{name}");
        assert!(a.iter().zip(b).all(|(a, b)| (a - b).abs() <= tolerance * scale), "{name}");
    }

    #[test]
    #[cfg_attr(not(feature = "mpi"), ignore = "needs the MPI build")]
    fn the_fluid_and_the_spins_are_those_of_one_rank_to_the_bit() {
        let fluid = CASE.replace("[output]", "[output]\nfields_every = 300");
        for (case, exact) in
            [(&*fluid, &["final", "fields"][..]), (SPINS, &["final", "fields", "results.csv", "series.csv"])]
        {
            let sandbox = Sandbox::with_case(case);
            sandbox.run("--out one").exits(0);
            let split = if case == SPINS { "--set tuning.split=[1,2,2]" } else { "--set tuning.split=[2,2]" };
            for (ranks, split) in [(2, ""), (3, ""), (4, ""), (4, split)] {
                let ran = on(&sandbox, ranks, &format!("--out many --force {split}")).exits(0);
                assert_eq!(ran.stdout.matches("Finished").count(), 1);
                assert_eq!(sandbox.summary("many")["run"]["ranks"], ranks);
                assert_same(&sandbox, ["one", "many"], exact);
            }
        }
    }

    #[test]
    #[cfg_attr(not(feature = "mpi"), ignore = "needs the MPI build")]
    fn a_potential_is_that_of_one_rank_to_rounding() {
        let sandbox = Sandbox::with_case(POISSON);
        ["a/keep", "b/keep"].into_iter().for_each(|name| sandbox.write(name, ""));
        sandbox.run("--out one").exits(0);
        for (ranks, split) in [(2, ""), (3, ""), (4, ""), (4, "--set tuning.split=[1,2,2]")] {
            on(&sandbox, ranks, &format!("--out many --force {split}")).exits(0);
            assert_same(&sandbox, ["one", "many"], &["final/source.npy"]);
            for name in ["final/potential.npy", "final/field.npy"] {
                assert_close(&sandbox, ["one", "many"], name, 1e-13);
            }
            for name in ["potential.vti", "field.vti", "potential.cube", "field_y.dx"] {
                for (from, to) in [("one", "a"), ("many", "b")] {
                    sandbox.pentad(&format!("convert {from}/final/{name} {to}/values.npy --force")).exits(0);
                }
                assert_close(&sandbox, ["a", "b"], "values.npy", 1e-13);
            }
        }
    }

    #[test]
    #[cfg_attr(not(feature = "mpi"), ignore = "needs the MPI build")]
    fn particles_in_a_fluid_are_those_of_one_rank_to_rounding() {
        let sandbox = Sandbox::with_case(SUSPENSION);
        let case = "--set run.precision=f64 --set output.fields_every=20";
        sandbox.run(&format!("{case} --out one")).exits(0);
        on(&sandbox, 4, &format!("{case} --out many --set run.steps=25")).exits(0);
        on(&sandbox, 2, &format!("{case} --out many --resume")).exits(0).tells("Resuming at step 25");
        assert_same(&sandbox, ["one", "many"], &["case.toml"]);
        for name in ["final/particles.position.npy", "final/fluid.velocity.npy"] {
            assert_close(&sandbox, ["one", "many"], name, 1e-10);
        }
    }

    #[test]
    #[cfg_attr(not(feature = "mpi"), ignore = "needs the MPI build")]
    fn particles_and_quarks_are_those_of_one_rank_to_rounding() {
        let [chains, force, measurements] = [CHAINS, FORCE, MEASUREMENTS].map(Sandbox::with_case);
        for sandbox in [&chains, &force, &measurements] {
            sandbox.run("--out one").exits(0);
        }
        for ranks in 2..=4 {
            for sandbox in [&chains, &force, &measurements] {
                // The second half is taken up by another number of ranks.
                on(sandbox, ranks, "--out many --force --set run.steps=2").exits(0);
                on(sandbox, 6 - ranks, "--out many --resume").exits(0).tells("Resuming at step 2");
                assert_same(sandbox, ["one", "many"], &["case.toml"]);
            }
            assert_close(&chains, ["one", "many"], "final/position.npy", 1e-10);
            assert_close(&force, ["one", "many"], "final/momenta.npy", 1e-13);
            assert_same_measurements(&measurements, ["one", "many"]);
        }
    }

    #[test]
    #[cfg_attr(not(feature = "mpi"), ignore = "needs the MPI build")]
    fn particles_that_one_rank_reads_keep_their_bonds_and_names_on_all() {
        let sandbox = Sandbox::with_case(CHAINS);
        sandbox.run("--out first").exits(0);
        let lattice = "lattice.cubic = { cells = [8, 8, 9], density = 0.8 }\nchain_length = 12";
        sandbox.write("case.toml", CHAINS.replace(lattice, "file = 'first/final/particles.data'"));
        sandbox.run("--out one").exits(0);
        for ranks in 2..=4 {
            on(&sandbox, ranks, "--out many --force --set run.steps=30").exits(0);
            on(&sandbox, 6 - ranks, "--out many --resume").exits(0).tells("Resuming at step 30");
            assert_same(&sandbox, ["one", "many"], &["case.toml"]);
            assert_close(&sandbox, ["one", "many"], "final/position.npy", 1e-10);
        }
        // Rank 1 would wait for a census that rank 0 never sends.
        sandbox.write("0.toml", CHAINS);
        sandbox.write("1.toml", sandbox.text("case.toml"));
        sandbox.mpirun(2, "exec $0 run $OMPI_COMM_WORLD_RANK.toml").wait().exits(2).tells("different cases");

        sandbox.write("case.toml", MOLECULE.replace("cutoff = 8.0", "cutoff = 4.0"));
        for (place, status, text) in
            [("-3.5 11.6 10.3", 1, "particles 12 and 20 overlap"), ("x 8 13", 2, "`x`")]
        {
            sandbox.write("start.data", DATA.replace("-2.0 8.0 13.0", place));
            // The two atoms lie in rank 1's block.
            let ran = on(&sandbox, 2, "--force --set tuning.split=[1,1,2]").exits(status).tells(text);
            assert_eq!(ran.stderr.matches("error: ").count(), 1, "{}", ran.stderr);
        }
    }

    #[test]
    #[cfg_attr(not(feature = "mpi"), ignore = "needs the MPI build")]
    fn a_sweep_runs_on_several_ranks() {
        let sandbox = Sandbox::new();
        on(&sandbox, 2, "--sweep fluid.omega=1.2,1.6").exits(0).prints("Finished 2 of 2 runs");
        sandbox.run("--out one").exits(0);
        assert_same(&sandbox, ["one", "case.out/fluid.omega=1.6"], &["final"]);
    }

    #[test]
    #[cfg_attr(not(feature = "mpi"), ignore = "needs the MPI build")]
    fn a_checkpoint_resumes_on_any_number_of_ranks() {
        for (case, lengths) in [(CASE, [100, 333, 600]), (SPINS, [11, 30, 60])] {
            let sandbox = Sandbox::with_case(case);
            sandbox.run("--out one").exits(0);
            for (ranks, steps) in [3, 1, 2].into_iter().zip(lengths) {
                on(&sandbox, ranks, &format!("--resume --set run.steps={steps}")).exits(0);
            }
            assert_same(&sandbox, ["one", "case.out"], &["final"]);
            assert_eq!(sandbox.rows("one"), sandbox.rows("case.out"));
        }
    }

    #[test]
    #[cfg_attr(not(feature = "mpi"), ignore = "needs the MPI build")]
    fn bad_input_on_all_ranks_or_on_one_gives_one_message() {
        let sandbox = Sandbox::new();
        let only_on =
            |rank: usize, words: &str| format!("$([ $OMPI_COMM_WORLD_RANK = {rank} ] && echo {words})");
        for (arguments, text) in [
            ("--set fluid.omega=3".into(), "fluid.omega"),
            ("--set fluid.cells=[2,2] --set fluid.bodies= --set fluid.probes=".into(), "thinner"),
            (only_on(2, "--set fluid.omgea=1"), "(on rank 2)"),
            (only_on(0, "--set fluid.omgea=1"), "fluid.omgea"),
            (only_on(1, "--set fluid.omega=1"), "different cases"),
        ] {
            let ran = on(&sandbox, 3, &arguments).exits(2).tells(text);
            assert_eq!(ran.stderr.matches("error: ").count(), 1, "{}", ran.stderr);
            assert!(!sandbox.has("case.out"));
        }
    }

    #[test]
    #[cfg_attr(not(feature = "mpi"), ignore = "needs the MPI build")]
    fn a_failure_on_one_rank_ends_all_and_is_in_the_summary() {
        let sandbox = Sandbox::new();
        let script = "[ $OMPI_COMM_WORLD_RANK = 1 ] && ulimit -f 20000\nexec $0 run case.toml --threads 1 \
                      --set fluid.cells=[1024,512] --set run.steps=8 --set fluid.burn_in=0";
        let ran = sandbox.mpirun(2, script).wait().exits(1).tells("(on rank 1)");
        assert_eq!(ran.stderr.matches("error: ").count(), 1, "{}", ran.stderr);
        assert_eq!(sandbox.summary("case.out")["run"]["status"], "failed");
        assert!(!sandbox.files("case.out").keys().any(|path| path.extension() == Some("part".as_ref())));
    }

    /// Starts three ranks that go on for ever, and gives the process of rank 1 once there is a checkpoint.
    fn endless(sandbox: &Sandbox) -> (Running, u32) {
        let script = format!(
            "echo $$ > process-$OMPI_COMM_WORLD_RANK\nexec $0 run case.toml --threads 1 {ENDLESS} --set output.checkpoint_every=50"
        );
        let running = sandbox.mpirun(3, &script);
        sandbox.wait_for("case.out/checkpoint/manifest.json");
        (running, sandbox.text("process-1").trim().parse().unwrap())
    }

    #[test]
    #[cfg_attr(not(feature = "mpi"), ignore = "needs the MPI build")]
    fn after_a_signal_or_a_death_on_one_rank_the_run_resumes() {
        for (signal, status) in [("TERM", 75), ("KILL", 137)] {
            let sandbox = Sandbox::new();
            let (running, process) = endless(&sandbox);
            send(signal, process);
            running.wait().exits(status);
            let length = format!("--set run.steps={}", sandbox.saved_step() + 20);
            on(&sandbox, 2, &format!("--resume {length}")).exits(0).tells("Resuming at step");
            sandbox.run(&format!("--out whole {length}")).exits(0);
            let velocity = |folder| sandbox.files(folder).remove(Path::new("final/velocity.npy")).unwrap();
            assert!(velocity("whole") == velocity("case.out"));
        }
    }
}
