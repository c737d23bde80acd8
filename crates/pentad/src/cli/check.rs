//! `pentad check`.

use super::{CaseArguments, DeviceArguments, Exit};
use crate::console::{aligned, say};
use crate::job::Job;
use crate::run::{describe, warn};
use crate::{Case, restart};
use pentad_core::Result;
use pentad_core::report::{Fact, binary_size};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    pub(super) case: CaseArguments,
    #[command(flatten)]
    device: DeviceArguments,
}

pub(super) fn check(case: &Case, arguments: &Arguments) -> Result<Exit> {
    let job = Job::to_run(case)?;
    job.filled_in()?;
    let backend = arguments.device.open()?;

    let mut facts = job.facts();
    facts.extend([
        Fact::new("series", job.series_every().to_string()),
        Fact::new("snapshots", job.settings.output.fields_every.to_string()),
        Fact::new("checkpoints", job.checkpoint_every().to_string()),
        Fact::new("device", describe(&backend)),
    ]);
    let (need, free) = (job.memory(&backend), backend.free_memory()?);
    let memory = |name, need, free| {
        Fact::new(name, format!("{} needed, {} free", binary_size(need), binary_size(free)))
    };
    facts.push(memory("memory", need.host, free.host));
    if backend.gpu.is_some() {
        facts.push(memory("GPU memory", need.gpu, free.gpu));
    }
    say(aligned(&facts))?;
    let fits = job.check_memory(&backend).and_then(|()| job.plan.scan(&backend));
    job.plan.warnings().iter().for_each(warn);

    fits?;
    restart::origin(&job)?;
    Ok(Exit::Done)
}
