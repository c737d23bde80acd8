//! A scratch folder with a small case, and ways to run the binary in it.

use serde_json::Value as Json;
use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

/// A channel with all that has state or depends on time: a ramped inlet, a body, a probe and means.
pub const CASE: &str = r#"[run]
steps = 600

[output]
series_every = 7

[fluid]
lattice = "D2Q9"
cells = [48, 21]
omega = 1.6
reference_velocity = 0.05
burn_in = 40

[fluid.boundary]
x_min = { velocity = ["0.05 * min(t/100, 1) * (1 + 0.1*sin(t/30))", 0] }
x_max = { pressure = 0 }
y = "wall"

[fluid.bodies.post]
shape = { circle = { center = [14, 10], radius = 3.2 } }

[fluid.probes]
wake = [25, 12]
"#;

/// The case's last step.
pub const LAST: u64 = 640;

/// Arguments for a run that lasts until it is stopped.
pub const ENDLESS: &str = "--set run.steps=1e12 --set output.series_every=1e4";

pub struct Sandbox(tempfile::TempDir);

impl Sandbox {
    /// A folder that holds [`CASE`] as `case.toml`.
    pub fn new() -> Self {
        let sandbox = Self(tempfile::Builder::new().prefix("pentad é ").tempdir().unwrap());
        sandbox.write("case.toml", CASE);
        sandbox
    }

    /// A folder with another case.
    pub fn with_case(case: &str) -> Self {
        let sandbox = Self::new();
        sandbox.write("case.toml", case);
        sandbox
    }

    /// A folder with a fixture's case, and in `case.out` its `checkpoint` or the files of its `folder`.
    pub fn with_fixture(name: &str) -> Self {
        let sandbox = Self::new();
        for (path, bytes) in sandbox.files(&format!("{}/tests/fixtures/{name}", env!("CARGO_MANIFEST_DIR"))) {
            let (place, path) = match path.strip_prefix("folder") {
                Ok(inner) => ("case.out/", inner),
                _ => (if path.starts_with("checkpoint") { "case.out/" } else { "" }, &*path),
            };
            sandbox.write(&format!("{place}{}", path.display()), bytes);
        }
        sandbox
    }

    /// The values of an array.
    pub fn numbers(&self, name: &str) -> Vec<f64> {
        let array = pentad::Array::open(&self.path(name)).unwrap();
        (0..array.len()).map(|index| array.get(index)).collect()
    }

    /// The step of the checkpoint in `case.out`.
    pub fn saved_step(&self) -> u64 {
        let manifest: Json = serde_json::from_str(&self.text("case.out/checkpoint/manifest.json")).unwrap();
        manifest["record"]["step"].as_u64().unwrap()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn has(&self, name: &str) -> bool {
        self.path(name).exists()
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn text(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|cause| panic!("{name}: {cause}"))
    }

    pub fn summary(&self, out: &str) -> Json {
        serde_json::from_str(&self.text(&format!("{out}/summary.json"))).unwrap()
    }

    /// The steps of the rows of a folder's series.
    pub fn rows(&self, out: &str) -> Vec<u64> {
        let series = self.text(&format!("{out}/series.csv"));
        series.lines().skip(1).map(|row| row.split(',').next().unwrap().parse().unwrap()).collect()
    }

    /// Every file under a folder, by its path from there.
    pub fn files(&self, folder: &str) -> BTreeMap<PathBuf, Vec<u8>> {
        let mut files = BTreeMap::new();
        let mut folders = vec![self.path(folder)];
        while let Some(next) = folders.pop() {
            for path in fs::read_dir(next).unwrap().map(|entry| entry.unwrap().path()) {
                if path.is_dir() {
                    folders.push(path);
                } else {
                    files.insert(
                        path.strip_prefix(self.path(folder)).unwrap().into(),
                        fs::read(path).unwrap(),
                    );
                }
            }
        }
        files
    }

    /// Asserts that two runs gave the same results, fields, series and snapshots, to the byte.
    #[track_caller]
    pub fn assert_same_results(&self, a: &str, b: &str) {
        let results = |out| {
            let mut files = self.files(out);
            files.retain(|path, _| {
                ["final", "fields", "series.csv"].iter().any(|name| path.starts_with(name))
            });
            files
        };
        let (files_a, files_b) = (results(a), results(b));
        assert!(files_a.keys().any(|path| path.to_string_lossy().ends_with("velocity.npy")));
        assert_eq!(files_a.keys().collect::<Vec<_>>(), files_b.keys().collect::<Vec<_>>());
        for (path, bytes) in files_a {
            assert!(bytes == files_b[&path], "{} differs", path.display());
        }
        assert_eq!(self.summary(a)["fluid"]["bodies"], self.summary(b)["fluid"]["bodies"]);
    }

    /// A shell that runs `prelude` and then becomes `pentad` with these arguments.
    pub fn command(&self, prelude: &str, arguments: &str) -> Command {
        let mut command = Command::new("sh");
        command
            .arg("-c")
            .arg(format!("{prelude}\nexec \"$0\" {arguments}"))
            .arg(env!("CARGO_BIN_EXE_pentad"));
        command
            .current_dir(&self.0)
            .env("PENTAD_DEVICE", std::env::var("PENTAD_TEST_DEVICE").unwrap_or("cpu".into()))
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    /// Starts so many ranks of a shell script, in which `$0` is `pentad`.
    pub fn mpirun(&self, ranks: usize, script: &str) -> Running {
        const OPTIONS: &str = "--allow-run-as-root --oversubscribe --bind-to none --timeout 100 \
                               --mca oob_tcp_if_include lo --mca pml ob1 --mca btl self,vader";
        let prelude = format!("exec mpirun {OPTIONS} -n {ranks} sh -c \"$SCRIPT\" \"$0\"");
        Running(Some(self.command(&prelude, "").env("SCRIPT", script).stdin(Stdio::null()).spawn().unwrap()))
    }

    /// Runs `pentad` to its end.
    pub fn pentad(&self, arguments: &str) -> Ran {
        Ran::of(self.command("", arguments).output().unwrap())
    }

    /// Runs the case, with more arguments.
    pub fn run(&self, arguments: &str) -> Ran {
        self.pentad(&format!("run case.toml --threads 1 {arguments}"))
    }

    /// Starts the case, with more arguments.
    pub fn start(&self, arguments: &str) -> Running {
        Running(Some(self.command("", &format!("run case.toml --threads 1 {arguments}")).spawn().unwrap()))
    }

    pub fn wait_for(&self, name: &str) {
        let start = Instant::now();
        while !self.has(name) {
            assert!(start.elapsed() < Duration::from_secs(60), "{name} never came");
            std::thread::sleep(Duration::from_millis(2));
        }
    }
}

/// Sends a signal, such as `TERM`, to a process.
pub fn send(signal: &str, process: u32) {
    Command::new("sh").arg("-c").arg(format!("kill -{signal} {process}")).status().unwrap();
}

/// A process, which is killed if a failing test leaves it behind.
pub struct Running(Option<Child>);

impl Running {
    /// Waits until it names its device, by when it has caught its signals.
    pub fn begun(mut self) -> Self {
        let errors = self.0.as_mut().unwrap().stderr.as_mut().unwrap();
        std::io::Read::read_exact(errors, &mut [0]).unwrap();
        self
    }

    /// Sends a signal, such as `TERM`, and waits for the end.
    pub fn signal(self, signal: &str) -> Ran {
        send(signal, self.0.as_ref().unwrap().id());
        self.wait()
    }

    pub fn wait(mut self) -> Ran {
        Ran::of(self.0.take().unwrap().wait_with_output().unwrap())
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Some(child) = &mut self.0 {
            let _ = child.kill().and_then(|()| child.wait());
        }
    }
}

/// What a process left.
pub struct Ran {
    /// None if a signal killed it.
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn of(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { status: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "\n{}{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that standard output has this text.
    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "no {text:?} in:\n{}", self.stdout);
        self
    }

    /// Asserts that standard error has this text.
    #[track_caller]
    pub fn tells(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "no {text:?} in:\n{}", self.stderr);
        self
    }

    pub fn json(&self) -> Json {
        serde_json::from_str(&self.stdout).unwrap()
    }
}
