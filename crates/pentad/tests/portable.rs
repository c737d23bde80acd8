//! The command on every system. The tests in `front` need a shell and signals, which Windows lacks.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

const FLUID: &str = "output = { series_every = 1, fields_every = 10 }\n\
    [fluid]\nlattice = 'D2Q9'\ncells = [24, 9]\nomega = 1.6\nforce = [1e-5, 0]\nboundary.y = 'wall'";

const PARTICLES: &str = "output = { series_every = 1, fields_every = 10 }\n\
    [particles]\nlattice.cubic = { cells = [6, 6, 6], density = 0.8 }\ninitial_temperature = 2\n\
    time_step = 0.005\npair = [{ wca = { epsilon = 1, sigma = 1 } }]";

/// A folder with a case, and its canonical path, which on Windows starts with `\\?\`.
fn folder_with(case: &str) -> (tempfile::TempDir, PathBuf) {
    let folder = tempfile::Builder::new().prefix("pentad [é] ").tempdir().unwrap();
    let path = folder.path().canonicalize().unwrap();
    fs::write(path.join("case.toml"), case).unwrap();
    (folder, path)
}

/// Runs the folder's case into its folder `out`, and gives what was printed.
#[track_caller]
fn run(folder: &Path, out: &str, options: &str, status: i32) -> String {
    let mut command = Command::new(env!("CARGO_BIN_EXE_pentad"));
    command.arg("run").arg(folder.join("case.toml")).arg("--out").arg(folder.join(out));
    let output = command.args(["--device", "cpu"]).args(options.split_whitespace()).output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(output.status.code(), Some(status), "{text}");
    text
}

/// The series, and the files of `final` and `fields`, with their names.
fn results(out: &Path) -> Vec<(PathBuf, Vec<u8>)> {
    let entries = ["final", "fields"].into_iter().flat_map(|name| fs::read_dir(out.join(name)).unwrap());
    let mut paths: Vec<_> =
        entries.map(|entry| entry.unwrap().path()).chain([out.join("series.csv")]).collect();
    paths.sort();
    paths.iter().map(|path| (path.strip_prefix(out).unwrap().into(), fs::read(path).unwrap())).collect()
}

#[test]
fn a_run_that_stops_and_resumes_equals_one_that_replaces_another() {
    for case in [FLUID, PARTICLES] {
        let (_kept, folder) = folder_with(case);
        run(&folder, "whole", "--set run.steps=70", 0);
        run(&folder, "whole", "--set run.steps=45", 2);
        run(&folder, "whole", "--set run.steps=45 --force", 0);

        run(&folder, "parts", "--set run.steps=45 --max-wall 1ns", 75);
        run(&folder, "parts", "--set run.steps=23 --resume", 0);
        // A killed run leaves rows after its checkpoint, which the next one cuts off.
        let series = folder.join("parts").join("series.csv");
        fs::write(&series, fs::read_to_string(&series).unwrap() + &"24,1.0\n".repeat(5000)).unwrap();
        assert!(run(&folder, "parts", "--set run.steps=45 --resume", 0).contains("Resuming at step 23"));
        assert!(results(&folder.join("whole")) == results(&folder.join("parts")), "{case}");
    }
}

#[test]
fn a_sweep_grows_and_is_replaced() {
    let (_kept, folder) = folder_with(FLUID);
    run(&folder, "one", "--set run.steps=20", 0);
    for (options, runs) in [("1.2", 1), ("1.2,1.6 --resume", 2), ("1.6,1.7,1.8 --force", 3)] {
        let text = run(&folder, "sweep", &format!("--set run.steps=20 --sweep fluid.omega={options}"), 0);
        assert!(text.contains(&format!("Finished {runs} of {runs} runs")), "{text}");
    }
    assert!(results(&folder.join("one")) == results(&folder.join("sweep").join("fluid.omega=1.6")));
}

#[test]
fn a_pattern_finds_its_files_in_a_folder_of_any_name() {
    let separator = std::path::MAIN_SEPARATOR;
    let (_kept, folder) = folder_with(&format!("qcd.file = 'lattices{separator}lat.*.npy'"));
    let lattices = folder.join("lattices");
    fs::create_dir(&lattices).unwrap();
    for name in ["lat.1.npy", "lat.2.npy"] {
        let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/qcd-files-1");
        fs::copy(fixtures.join(name), lattices.join(name)).unwrap();
    }
    assert!(run(&folder, "out", "", 0).contains("Finished after 2 steps"));
}

#[cfg(not(unix))]
#[test]
#[ignore = "needs a Unix shell and signals"]
fn the_tests_in_front() {
    panic!("they are built only for Unix");
}
