//! `pentad compat lbm-stress`: periodic D2Q9 BGK from noise, for a fixed time, with a check of the mass.

use pentad_core::array::{ArrayInfo, ElementType, Source};
use pentad_core::pace::Pace;
use pentad_core::report::significant;
use pentad_core::solver::{Component, Context, Restart};
use pentad_core::{Error, Result};
use pentad_fluid::settings::{Collision, Fluid, Lattice};
use pentad_io::console::say;
use serde_json::Value as Json;
use std::time::{Duration, Instant};

const OMEGA: f64 = 1.85;

/// Nine populations of about 1 each.
const DENSITY: f64 = 9.0;

/// Nine populations of four bytes, read and written.
const BYTES_PER_CELL: f64 = 72.0;

/// The largest relative change in the mass that passes.
const MASS_TOLERANCE: f64 = 1e-5;

/// The time between `Steps:` lines.
const LINE_INTERVAL: Duration = Duration::from_millis(500);

#[derive(clap::Args)]
#[expect(missing_docs, reason = "clap would show it in the help")]
pub struct Arguments {
    /// How long to run
    #[arg(long, value_name = "S", default_value = "10", value_parser = parse_seconds, allow_negative_numbers = true)]
    seconds: Duration,
    /// The number of cells along each side
    #[arg(long, value_name = "N", default_value = "1024", allow_negative_numbers = true)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    size: u32,
}

fn parse_seconds(text: &str) -> Result<Duration, &'static str> {
    let time = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    time.filter(|time| !time.is_zero()).ok_or("give a number of seconds above 0")
}

/// Runs the program, and tells whether its check passes.
pub fn run(arguments: &Arguments, open: crate::Open<'_>) -> Result<bool> {
    let size = arguments.size as usize;
    let fluid =
        Fluid::new(Lattice::D2Q9, [size, size]).collision(Collision::Bgk).omega(OMEGA).density(DENSITY);
    let plan = pentad_fluid::plan(&fluid, &Context::default())?;
    let backend = crate::announced(open)?;
    plan.require_memory(&backend, &Default::default())?;
    let cells = u64::from(arguments.size).pow(2);
    let limit = backend.copy_bandwidth()? / (BYTES_PER_CELL * cells as f64);

    say(format_args!("=== GPU STRESS TEST ===\nGrid: {size}x{size} ({cells} cells)"))?;
    say("Testing GPU utilization...\n")?;
    let mut fluid = crate::build(&*plan, &backend)?;
    fluid.restore(&mut Noise { size }, Restart::Anew { observers: &Json::Null, physics: &Json::Null })?;
    let first_mass = mass(&mut *fluid)?;

    say(format_args!("Running for {} seconds...", arguments.seconds.as_secs_f64()))?;
    let seconds = stress(&mut *fluid, arguments.seconds)?;
    let steps = fluid.step();
    let drift = (mass(&mut *fluid)? / first_mass - 1.0).abs();

    say(format_args!("\n=== RESULTS ===\nTotal steps: {steps}\nTotal time: {seconds:.1} seconds"))?;
    say(format_args!("Average: {:.0} steps/sec", steps as f64 / seconds))?;
    say(format_args!("One-step bandwidth limit (measured): {limit:.0} steps/sec"))?;
    let (passes, drift) = (drift < MASS_TOLERANCE, significant(drift, 2));
    let verdict = if passes { "PASSED" } else { "FAILED" };
    say(format_args!(
        "Check: {verdict} (all finite; relative mass drift {drift}, limit {MASS_TOLERANCE:e})"
    ))?;
    Ok(passes)
}

/// Steps until the time is up, and returns the seconds that it took.
fn stress(fluid: &mut dyn Component, time: Duration) -> Result<f64> {
    let mut pace = Pace::default();
    let mut next_line = LINE_INTERVAL.min(time);
    let start = Instant::now();
    loop {
        let before = start.elapsed();
        let steps = pace.steps_within(time.saturating_sub(before).min(LINE_INTERVAL));
        fluid.advance(steps)?;
        let elapsed = start.elapsed();
        pace.record(steps, elapsed - before);
        if elapsed >= next_line {
            let steps = fluid.step();
            say(format_args!("  Steps: {steps} ({:.0} steps/sec)", steps as f64 / elapsed.as_secs_f64()))?;
            next_line = (next_line + LINE_INTERVAL).min(time);
        }
        if elapsed >= time {
            return Ok(elapsed.as_secs_f64());
        }
    }
}

fn mass(fluid: &mut dyn Component) -> Result<f64> {
    let mass = fluid.columns().into_iter().zip(fluid.observe()?).find(|(name, _)| name == "mass");
    mass.map(|(_, mass)| mass).ok_or_else(|| Error::failure("the fluid does not report its mass"))
}

/// The original's start, every population 1 ± 0.005, as the fluid stores it: f / density - weight.
struct Noise {
    size: usize,
}

impl Source for Noise {
    fn info(&self, name: &str) -> Option<ArrayInfo> {
        let shape = vec![self.size, self.size, 9];
        (name == "populations").then(|| ArrayInfo { name: name.into(), shape, element: ElementType::F32 })
    }

    fn read(&mut self, _: &str, offset: u64, values: &mut [f64]) -> Result<()> {
        for (index, value) in (offset..).zip(values) {
            let weight = match index % 9 {
                0 => 4.0 / 9.0,
                1..=4 => 1.0 / 9.0,
                _ => 1.0 / 36.0,
            };
            *value = (1.0 + 0.01 * (uniform(index) - 0.5)) / DENSITY - weight;
        }
        Ok(())
    }
}

/// Number `index` of the SplitMix64 sequence with seed 0, scaled to [0, 1).
fn uniform(index: u64) -> f64 {
    let word = (index + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let word = (word ^ (word >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let word = (word ^ (word >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    ((word ^ (word >> 31)) >> 11) as f64 / (1u64 << 53) as f64
}
