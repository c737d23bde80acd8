//! The command line. It is public only for the binary's sake, and is not part of the API.

mod bench;
mod check;
mod compat;
#[cfg(windows)]
mod console_events;
mod convert;
mod new;
mod run;
mod validate;
mod whole_jobs;

use crate::case::{self, Case};
use crate::ranks::Launch;
use clap::{Args, CommandFactory, Parser, Subcommand};
use pentad_core::backend::{self, Backend, Device};
use pentad_core::report::Fact;
use pentad_core::{Error, ErrorKind, Result};
use pentad_io::console::{aligned, note, say};
use std::ffi::OsString;
use std::path::PathBuf;

/// How a command ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Exit {
    Done = 0,
    Failed = 1,
    BadInput = 2,
    /// `EX_TEMPFAIL`, which batch systems can be told to requeue on.
    Stopped = 75,
}

/// Fast physics simulations on a laptop, a GPU or a cluster
#[derive(Parser)]
#[command(name = "pentad", version)]
#[command(after_help = "Exit status: 0 done; 1 the run or a check failed; 2 bad input; \
                        75 stopped early with a checkpoint.")]
struct CommandLine {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run a case and fill its output folder
    Run(run::Arguments),
    /// Check a case, and print its derived numbers, memory need and warnings
    Check(check::Arguments),
    /// Write a commented example case, or list the examples
    New(new::Arguments),
    /// Check the physics against exact and published results
    Validate(validate::Arguments),
    /// Time the standard cases
    Bench(bench::Arguments),
    /// Show the version, the processors, and what is missing to use a GPU
    Info,
    /// Convert a grid, particles or a gauge field to another format
    Convert(convert::Arguments),
    /// Stand in for one of the programs that Pentad replaces
    #[command(subcommand)]
    Compat(compat::Program),
    /// Print the script that completes commands and options in a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// Print the JSON schema of case files, for editors
    Schema,
}

/// Runs a command line, whose first word is the program's name, and returns the exit status.
pub fn main(words: impl IntoIterator<Item = OsString>) -> u8 {
    let words: Vec<_> = words.into_iter().collect();
    // Scripts that call the original programs know only the status 1.
    let bad_input =
        if words.get(1).is_some_and(|word| word == "compat") { Exit::Failed } else { Exit::BadInput };
    let exit = match CommandLine::try_parse_from(words) {
        Ok(line) => execute(line.command, Launch::detect()).unwrap_or_else(|error| complain(&error, None)),
        Err(usage) => {
            let _ = usage.print();
            if usage.use_stderr() { Exit::BadInput } else { Exit::Done }
        }
    };
    (if exit == Exit::BadInput { bad_input } else { exit }) as u8
}

fn execute(command: Command, launch: Option<Launch>) -> Result<Exit> {
    // With a handler, a file that passes the limit on size is an error like a full disk, and not a death.
    #[cfg(unix)]
    catch(signal_hook::consts::SIGXFSZ, &Default::default())?;
    let rank = launch.map(|launch| launch.rank);
    match command {
        // Copies of these would write the same files, or spoil each other's timings.
        Command::New(_) | Command::Bench(_) | Command::Compat(_) if let Some(rank @ 1..) = rank => {
            note(format_args!(
                "Rank {rank} leaves this to rank 0; with PENTAD_MPI=off each process does its own"
            ));
            Ok(Exit::Done)
        }
        Command::Run(arguments) => Ok(run::launch(&arguments, launch)),
        Command::Check(arguments) => arguments.case.with(|case| check::check(case, &arguments)),
        Command::New(arguments) => new::new(&arguments),
        Command::Validate(arguments) => validate::validate(&arguments),
        Command::Bench(arguments) => bench::bench(&arguments),
        Command::Info => info(),
        Command::Convert(arguments) => convert::convert(&arguments, rank),
        Command::Compat(program) => compat::run(&program),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut CommandLine::command(), "pentad", &mut script);
            say(String::from_utf8_lossy(&script)).map(|()| Exit::Done)
        }
        Command::Schema => say(format_args!("{:#}", case::schema())).map(|()| Exit::Done),
    }
}

/// Makes a signal set a flag.
#[cfg(unix)]
fn catch(signal: i32, flag: &std::sync::Arc<std::sync::atomic::AtomicBool>) -> Result<()> {
    let registered = signal_hook::flag::register(signal, flag.clone());
    registered.map(drop).map_err(|cause| Error::failure(format!("cannot catch signal {signal}: {cause}")))
}

fn info() -> Result<Exit> {
    let solvers: Vec<_> = crate::solvers::CATALOGS.iter().map(|catalog| catalog.name).collect();
    let mut facts = vec![Fact::new("Version", crate::VERSION), Fact::new("Solvers", solvers.join(", "))];
    facts.push(Fact::new("MPI", if cfg!(feature = "mpi") { "built in" } else { "not in this build" }));
    facts.extend(backend::survey());
    say(aligned(&facts))?;
    Ok(Exit::Done)
}

/// Prints an error, with the place in the case that it blames.
fn complain(error: &Error, case: Option<&Case>) -> Exit {
    note(format_args!("error: {error}"));
    if let Some(origin) = case.zip(error.key()).and_then(|(case, key)| case.origin(key)) {
        note(origin);
    }
    if error.kind() == ErrorKind::Input { Exit::BadInput } else { Exit::Failed }
}

#[derive(Args)]
struct DeviceArguments {
    /// Where to run: auto, cpu, cuda or cuda:N
    #[arg(long, env = "PENTAD_DEVICE", default_value = "auto", value_parser = parse_device)]
    device: Device,
    /// The number of CPU threads [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=4096))]
    threads: Option<u16>,
}

fn parse_device(text: &str) -> Result<Device> {
    // A variable that is set to nothing counts as unset.
    if text.is_empty() { Ok(Device::Auto) } else { text.parse() }
}

impl DeviceArguments {
    fn open(&self) -> Result<Backend> {
        Backend::open(self.device, self.threads.map(usize::from))
    }
}

#[derive(Args)]
struct Changes {
    /// Change a setting, such as fluid.omega=1.8; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = parse_change)]
    set: Vec<(String, String)>,
}

fn parse_change(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').ok_or("write KEY=VALUE, such as fluid.omega=1.8")?;
    Ok((key.into(), value.into()))
}

impl Changes {
    fn apply(&self, case: &mut Case) -> Result<()> {
        self.set.iter().try_for_each(|(key, value)| case.set(key, value).map(drop))
    }
}

#[derive(Args)]
struct CaseArguments {
    /// The case file
    #[arg(value_name = "CASE.toml")]
    path: PathBuf,
    #[command(flatten)]
    changes: Changes,
}

impl CaseArguments {
    fn read(&self) -> Result<Case> {
        let mut case = Case::from_file(&self.path)?;
        self.changes.apply(&mut case).map(|()| case)
    }

    /// Runs a command on the case, so that its errors can show their lines.
    fn with(&self, command: impl FnOnce(&Case) -> Result<Exit>) -> Result<Exit> {
        let case = self.read()?;
        Ok(command(&case).unwrap_or_else(|error| complain(&error, Some(&case))))
    }
}

/// Which of the solvers' checks or benchmarks to run, where, and how to print them.
#[derive(Args)]
struct Selection {
    /// The solver [default: all]
    solver: Option<String>,
    /// Only those whose name contains this text
    #[arg(long, value_name = "TEXT")]
    only: Option<String>,
    /// Print the results as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    device: DeviceArguments,
}

impl Selection {
    /// Keeps the items that `--only` asks for. To match none is an error, lest a slip pass for success.
    fn pick<T>(&self, mut items: Vec<T>, name: impl Fn(&T) -> &'static str) -> Result<Vec<T>> {
        let Some(text) = &self.only else { return Ok(items) };
        let names: Vec<_> = items.iter().map(&name).collect();
        items.retain(|item| name(item).to_lowercase().contains(&text.to_lowercase()));
        if items.is_empty() {
            return Err(Error::input(format!("no name contains {text:?}"))
                .with_remedy(format!("the names are: {}", names.join("; "))));
        }
        Ok(items)
    }

    /// Prints a line for people, which gives way to the JSON.
    fn show(&self, text: impl std::fmt::Display) -> Result<()> {
        if self.json {
            note(text);
            return Ok(());
        }
        say(text)
    }
}
