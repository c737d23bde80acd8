//! `pentad run`.

#[cfg(windows)]
use super::console_events::catch_stops;
use super::{CaseArguments, DeviceArguments, Exit, complain};
use crate::ranks::Launch;
use crate::sweep::{self, Axis, Point};
use crate::{Case, Existing, Outcome, RunOptions, Status};
use pentad_core::Result;
use pentad_core::communicator::Communicator;
use pentad_core::report::significant;
use pentad_io::console::{aligned, note, say};
#[cfg(unix)]
use signal_hook::consts as signals;
use std::cell::Cell;
use std::path::PathBuf;
use std::time::Duration;

/// The signals on which a run saves and stops. Batch systems send the last three ahead of a limit.
#[cfg(unix)]
const STOP_SIGNALS: &[i32] = &[
    signals::SIGINT,
    signals::SIGTERM,
    signals::SIGHUP,
    signals::SIGUSR1,
    signals::SIGUSR2,
    signals::SIGXCPU,
];

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    case: CaseArguments,
    /// The output folder [default: ./CASE.out]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    device: DeviceArguments,
    /// Go on from the folder's checkpoint, or start afresh if there is none
    #[arg(long, conflicts_with = "force")]
    resume: bool,
    /// Replace the results in the folder
    #[arg(long)]
    force: bool,
    /// Save a checkpoint and exit with status 75 after this long, such as 23h or 90min
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    max_wall: Option<Duration>,
    /// Run the case for each of these values, such as fluid.omega=1.6,1.8; if repeated, for each combination
    #[arg(long, value_name = "KEY=V1,V2,…")]
    sweep: Vec<Axis>,
    /// Print only warnings and errors
    #[arg(long, short)]
    quiet: bool,
}

fn parse_time(text: &str) -> Result<Duration, &'static str> {
    humantime::parse_duration(&text.to_lowercase())
        .map_err(|_| "give a time with its unit, such as 23h, 90min or 30s")
}

/// Runs the case, alone or as a rank of a launch.
pub(super) fn launch(arguments: &Arguments, launch: Option<Launch>) -> Exit {
    let case = arguments.case.read();
    let points = case.as_ref().map_err(Clone::clone).and_then(|case| sweep::points(case, &arguments.sweep));
    // The case that an error is shown in.
    let blamed = Cell::new(case.as_ref().ok());
    let work = |ranks: &Communicator| {
        let (case, points) = (case.as_ref().map_err(Clone::clone)?, points.as_ref().map_err(Clone::clone)?);
        let options = options(case, arguments)?;
        if arguments.sweep.is_empty() {
            return run(case, &options, ranks);
        }
        let sweep = (case, &arguments.sweep[..], &points[..]);
        show_sweep(
            &sweep::run(ranks, sweep, &options, &mut |point| blamed.set(Some(&point.case)))?,
            points,
            &options,
        )
    };
    let settle = |exit: Result<Exit>| exit.unwrap_or_else(|error| complain(&error, blamed.get()));
    match launch {
        Some(launch) => launch.together(work, settle),
        None => settle(work(&Communicator::default())),
    }
}

/// The options, with the signals caught.
fn options(case: &Case, arguments: &Arguments) -> Result<RunOptions> {
    let options = RunOptions {
        device: arguments.device.device,
        threads: arguments.device.threads.map(usize::from),
        existing: match (arguments.resume, arguments.force) {
            (true, _) => Existing::Resume,
            (_, true) => Existing::Replace,
            _ => Existing::Refuse,
        },
        max_wall: arguments.max_wall,
        quiet: arguments.quiet,
        ..RunOptions::new(arguments.out.clone().unwrap_or_else(|| format!("{}.out", case.name).into()))
    };
    catch_stops(&options).map(|()| options)
}

#[cfg(unix)]
fn catch_stops(options: &RunOptions) -> Result<()> {
    let condition = options.has_no_state.clone();
    signal_hook::flag::register_conditional_shutdown(signals::SIGINT, Exit::Stopped as i32, condition)
        .map_err(|cause| pentad_core::Error::failure(format!("cannot catch Ctrl-C: {cause}")))?;
    let mut caught = STOP_SIGNALS.iter().filter(|&&signal| !is_under_nohup(signal));
    caught.try_for_each(|&signal| super::catch(signal, &options.stop))
}

/// Whether this is SIGHUP, and the process was started to outlive its terminal.
#[cfg(unix)]
fn is_under_nohup(signal: i32) -> bool {
    // SAFETY: all zeros are a valid `sigaction`, and a null action only asks for the present one.
    unsafe {
        let mut present: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &raw mut present);
        signal == signals::SIGHUP && present.sa_sigaction == libc::SIG_IGN
    }
}

fn run(case: &Case, options: &RunOptions, ranks: &Communicator) -> Result<Exit> {
    let outcome = crate::run::run_on(ranks, case, options)?;
    if !options.quiet {
        show(&outcome, options)?;
    }
    Ok(if outcome.status == Status::Finished { Exit::Done } else { stopped(outcome.has_lost_steps()) })
}

/// A job that is requeued on status 75 without a checkpoint would start from the same place for ever.
fn stopped(has_lost_steps: bool) -> Exit {
    if !has_lost_steps {
        return Exit::Stopped;
    }
    note("error: the run was stopped without a checkpoint, as output.checkpoint_every is \"never\"");
    Exit::Failed
}

fn show_sweep(swept: &sweep::Swept, points: &[Point], options: &RunOptions) -> Result<Exit> {
    if !options.quiet {
        say(format_args!("Finished {} of {} runs", points.len() - swept.failed - swept.left, points.len()))?;
        if swept.left > 0 {
            say("To go on, give the same command with --resume")?;
        }
        say(format_args!("Report: {}", swept.report.display()))?;
    }
    Ok(match (swept.left, swept.failed) {
        (0, 0) => Exit::Done,
        (0, _) => Exit::Failed,
        _ => stopped(swept.has_lost_steps),
    })
}

fn show(outcome: &Outcome, options: &RunOptions) -> Result<()> {
    let run = &outcome.summary["run"];
    let number = |key: &str| run[key].as_f64().unwrap_or(0.0);
    let ending = match outcome.status {
        Status::Finished if run["steady"] == true => "Steady",
        Status::Finished => "Finished",
        Status::Stopped => "Stopped",
    };
    let is_stepless = run["steps"] == 0 && number("rate") > 0.0;
    let plural = if run["steps"] == 1 { "" } else { "s" };
    let after = if is_stepless { String::new() } else { format!(" after {} step{plural}", run["steps"]) };
    say(format_args!(
        "{ending}{after} in {} s, at {} million {}",
        significant(number("seconds"), 3),
        significant(number("rate") / 1e6, 3),
        run["rate_unit"].as_str().unwrap_or_default(),
    ))?;
    if !outcome.headlines.is_empty() {
        say(aligned(&outcome.headlines))?;
    }
    crate::run::show_assumptions(&outcome.assumptions)?;
    if outcome.status == Status::Stopped && outcome.checkpoint.is_some() {
        say("To go on from the checkpoint, give the same command with --resume")?;
    }
    match &outcome.report {
        Some(report) => say(format_args!("Report: {}", report.display())),
        None => say(format_args!("Results: {}", options.out.display())),
    }
}
