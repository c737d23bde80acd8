//! `pentad check`.

use super::{CaseArguments, DeviceArguments, Exit};
use crate::job::Job;
use crate::run::{show_assumptions, warn};
use crate::{Case, Simulation, restart};
use pentad_core::Result;
use pentad_core::backend::resident_bytes;
use pentad_core::communicator::Communicator;
use pentad_core::report::{Fact, binary_size};
use pentad_io::console::{aligned, say};

/// What any run adds to its solver's memory: more of the program, and the report.
const RUN_BYTES: u64 = 4 << 20;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    pub(super) case: CaseArguments,
    #[command(flatten)]
    device: DeviceArguments,
    /// Show how so many MPI ranks would share the case
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=1 << 20))]
    ranks: u32,
}

pub(super) fn check(case: &Case, arguments: &Arguments) -> Result<Exit> {
    let job = Job::to_run(&Communicator::default(), case, None)?;
    job.filled_in()?;
    let backend = job.open(arguments.device.device, arguments.device.threads.map(usize::from))?;

    let ranks = arguments.ranks as usize;
    // The ranks would run on other machines.
    let fits =
        if ranks > 1 { Ok(()) } else { job.check_memory(&backend) }.and_then(|()| job.plan.scan(&backend));

    let mut facts = job.facts();
    facts.extend([
        Fact::new("series", job.series_every().to_string()),
        Fact::new("snapshots", job.fields_every().to_string()),
        Fact::new("checkpoints", job.checkpoint_every().to_string()),
        Fact::new("device", backend.describe_choice()),
    ]);
    if let Some(split) = (ranks > 1).then(|| job.plan.split(backend.gpu.is_some(), ranks)).transpose()? {
        let sent = format!("{} a step by each rank", binary_size(split.bytes_per_step as u64));
        facts.extend([Fact::new("split", split.description), Fact::new("sent", sent)]);
    }
    let (need, free) = (job.plan.memory(backend.gpu.is_some(), ranks), backend.free_memory()?);
    let memory = |name, need, free| {
        let rest = if ranks > 1 { " by each rank".into() } else { format!(", {} free", binary_size(free)) };
        Fact::new(name, format!("{} needed{rest}", binary_size(need)))
    };
    // A run would also hold what this process does by now: the program, the driver and the input files.
    let held = resident_bytes().unwrap_or(0) + RUN_BYTES;
    facts.push(memory("memory", need.host.saturating_add(held), free.host.saturating_add(held)));
    if backend.gpu.is_some() {
        facts.push(memory("GPU memory", need.gpu, free.gpu));
    }
    say(aligned(&facts))?;
    show_assumptions(&job.plan.notices().assumptions)?;
    job.plan.notices().warnings.iter().for_each(warn);

    fits?;
    if ranks > 1 {
        return restart::origin(&job).map(|_| Exit::Done);
    }
    // Some faults show only in the first state, such as bodies that leave no fluid.
    Simulation::start(job, backend, None).map(|_| Exit::Done)
}
