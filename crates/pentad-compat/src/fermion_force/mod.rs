//! `pentad compat fermion-force`: times one asqtad force, and checks it against a sum over paths.

mod inputs;

use crate::printf::scientific;
use inputs::Inputs;
use pentad_core::backend::{Backend, Device};
use pentad_core::number::elementary::max;
use pentad_core::solver::{Context, Plan, Precision};
use pentad_core::{Error, Result};
use pentad_io::console::{note, say};
use pentad_io::npy;
use pentad_qcd::settings::{Qcd, Storage};
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Instant;

/// MILC's count of the operations at a site in its own algorithm, by which the original gives its rate.
const NOMINAL_FLOPS: f64 = 433_968.0;

/// The numbers of a momentum.
const WIDTH: usize = 10;

const USAGE: &str = "\
Usage: pentad compat fermion-force [options]
    --xdim, --ydim, --zdim, --tdim <n>   # An even extent (default 24)
    --sdim <n>                           # The extents along x, y and z
    --prec <double/single/half>          # The precision (default single); half stores links in 16 bits
    --recon <8/12/18>                    # The numbers in which a link is stored (default 12)
    --niter <n>                          # The number of timed updates (default 10)
    --device <n>                         # The number of the GPU; PENTAD_DEVICE=cpu runs without one
    --load-gauge <file>                  # Links from a MILC, NERSC, ILDG or .npy file
    --save-momenta <file>                # Write the result as .npy
    --verify                             # Check the result against a sum over paths
    --help, --version";

/// The original's options that change nothing in this test, with a value and without.
const IDLE: [&str; 7] =
    ["--prec_sloppy", "--recon_sloppy", "--Lsdim", "--partition", "--dslash_type", "--tune", "--test"];
const IDLE_SWITCHES: [&str; 2] = ["--dagger", "--kernel_pack_t"];

#[derive(clap::Args)]
#[expect(missing_docs, reason = "clap would show it in the help")]
#[command(disable_help_flag = true, after_help = USAGE)]
pub struct Arguments {
    /// The original's options
    #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
    words: Vec<String>,
}

struct Options {
    extents: [Option<usize>; 4],
    precision: &'static str,
    reconstruct: &'static str,
    repeats: usize,
    gpu: Option<usize>,
    links: Option<PathBuf>,
    save: Option<PathBuf>,
    verify: bool,
}

fn whole(flag: &str, value: &str, range: RangeInclusive<usize>) -> Result<usize> {
    value.parse().ok().filter(|number| range.contains(number)).ok_or_else(|| {
        Error::input(format!("{flag} cannot be {value}")).with_remedy(format!(
            "give a whole number from {} to {}",
            range.start(),
            range.end()
        ))
    })
}

fn choice(flag: &str, value: &str, choices: [&'static str; 3]) -> Result<&'static str> {
    choices.into_iter().find(|&choice| choice == value).ok_or_else(|| {
        Error::input(format!("{flag} cannot be {value}"))
            .with_remedy(format!("choose from {}", choices.join(", ")))
    })
}

fn extent(flag: &str, value: &str) -> Result<Option<usize>> {
    match whole(flag, value, 0..=512)? {
        extent if extent > 0 && extent % 2 == 0 => Ok(Some(extent)),
        extent => Err(Error::input(format!(
            "{flag} is {}",
            if extent == 0 { "zero".into() } else { format!("{extent}, which is odd") }
        ))
        .with_remedy("staggered quarks need even extents of 2 or more")),
    }
}

/// The options, or else whether the program ends well at once.
fn parse(words: &[String]) -> Result<Result<Options, bool>> {
    let (extents, links, save) = ([None; 4], None, None);
    let mut options = Options {
        extents,
        precision: "single",
        reconstruct: "12",
        repeats: 10,
        gpu: None,
        links,
        save,
        verify: false,
    };
    let mut words = words.iter().map(String::as_str);
    while let Some(flag) = words.next() {
        let mut value = || {
            words
                .next()
                .ok_or_else(|| Error::input(format!("{flag} needs a value")).with_remedy("see --help"))
        };
        match flag {
            "--xdim" => options.extents[0] = extent(flag, value()?)?,
            "--ydim" => options.extents[1] = extent(flag, value()?)?,
            "--zdim" => options.extents[2] = extent(flag, value()?)?,
            "--tdim" => options.extents[3] = extent(flag, value()?)?,
            "--sdim" => options.extents[..3].fill(extent(flag, value()?)?),
            "--prec" => options.precision = choice(flag, value()?, ["double", "single", "half"])?,
            "--recon" => options.reconstruct = choice(flag, value()?, ["8", "12", "18"])?,
            "--niter" => options.repeats = whole(flag, value()?, 1..=1_000_000)?,
            "--device" => options.gpu = Some(whole(flag, value()?, 0..=16)?),
            "--load-gauge" => options.links = Some(value()?.into()),
            "--save-momenta" => options.save = Some(value()?.into()),
            "--verify" => options.verify = true,
            "--xgridsize" | "--ygridsize" | "--zgridsize" | "--tgridsize" => {
                whole(flag, value()?, 1..=1)
                    .map_err(|error| error.with_remedy("this program runs on one device"))?;
            }
            "--version" => {
                return say(format_args!("Pentad {}", env!("CARGO_PKG_VERSION"))).map(|()| Err(true));
            }
            _ if IDLE.contains(&flag) => drop(value()?),
            _ if IDLE_SWITCHES.contains(&flag) => {}
            _ => {
                if flag != "--help" {
                    note(format_args!("ERROR: Invalid option:{flag}"));
                }
                return say(USAGE).map(|()| Err(false));
            }
        }
    }
    Ok(Ok(options))
}

impl Options {
    fn open(&self, device: Device) -> Result<Backend> {
        let device = match (device, self.gpu) {
            (device, None) | (device @ Device::Cpu, _) | (device @ Device::Auto, Some(0)) => device,
            (_, Some(number)) => Device::Cuda(number),
        };
        Backend::open(device, None)
    }

    fn plan(&self, qcd: Qcd) -> Result<Box<dyn Plan>> {
        let name = if self.precision == "half" { Storage::SixteenBits.name() } else { self.reconstruct };
        let storage =
            Storage::ALL.into_iter().find(|storage| storage.name() == name).unwrap_or(Storage::TwoRows);
        let precision = Some(if self.precision == "double" { Precision::F64 } else { Precision::F32 });
        pentad_qcd::plan(&qcd.storage(storage), &Context { precision, ..Context::default() })
    }

    /// The difference that passes, relative to the largest momentum.
    fn tolerance(&self) -> f64 {
        match self.precision {
            "double" => 1e-12,
            "single" => 1e-5,
            _ => 1e-3,
        }
    }

    /// The original's inputs, once the case is known to fit in memory.
    fn inputs(&self, backend: &Backend) -> Result<Inputs> {
        let defaults = match &self.links {
            Some(path) => pentad_io::gauge::GaugeFile::open(path)?.extents(),
            None => [24; 4],
        };
        let outline = inputs::outline(
            Some([0, 1, 2, 3].map(|axis| self.extents[axis].unwrap_or(defaults[axis]))),
            self.links.as_deref(),
        );
        let plan = self.plan(outline.clone())?;
        plan.require_memory(backend, &Default::default())?;
        plan.notices().warnings.iter().for_each(|warning| note(format_args!("warning: {warning}")));
        Inputs::new(&outline)
    }
}

fn first_momenta(title: &str, momenta: &[f64]) -> String {
    let lines = momenta.chunks(WIDTH).take(4).map(|p| {
        let upper =
            format!("{{({:.6} {:.6}) ({:.6} {:.6}) ({:.6} {:.6})}}", p[0], p[1], p[2], p[3], p[4], p[5]);
        format!("{upper}\n({:9.6},{:9.6}) ({:9.6},{:9.6})\n", p[6], p[7], p[8], p[9])
    });
    format!("{title}:\n{}", lines.collect::<Vec<_>>().join("\n"))
}

/// The original's lines of comparison, whether the test passes, and the level of accuracy. A NaN counts as
/// a difference above every threshold.
fn compare(found: &[f64], expected: &[f64], extents: [usize; 4], tolerance: f64) -> (String, bool, usize) {
    let differences: Vec<_> =
        found.iter().zip(expected).map(|(found, expected)| (found - expected).abs()).collect();
    let above = |limit: f64| {
        differences
            .iter()
            .enumerate()
            .filter(move |&(_, &difference)| difference > limit || difference.is_nan())
    };
    let limit = tolerance * expected.iter().map(|number| number.abs()).fold(0.0, max);
    let stored = |at: usize| inputs::stored_place(at / (4 * WIDTH), extents) * 4 * WIDTH + at % (4 * WIDTH);
    let first = above(limit).map(|(at, _)| at).min_by_key(|&at| stored(at));
    let mut lines: Vec<_> = first
        .iter()
        .map(|&at| format!("error: i={0}, a[{0}]={1:.6}, b[{0}]={2:.6}", stored(at), found[at], expected[at]))
        .collect();
    lines.extend([first_momenta("mom", found) + "...\n", first_momenta("reference mom", expected)]);
    lines.extend(
        (0..WIDTH).map(|part| {
            format!("{part} fails = {}", above(1e-3).filter(|(at, _)| at % WIDTH == part).count())
        }),
    );
    let mut level = 0;
    for digits in 1..=16 {
        let (threshold, total) = (10f64.powi(-digits), found.len());
        let count = above(threshold).count();
        level += usize::from(count == 0);
        lines.push(format!(
            "{} Failures: {count} / {total}  = {}",
            scientific(threshold),
            scientific(count as f64 / total as f64)
        ));
    }
    (lines.join("\n"), first.is_none() && limit.is_finite(), level)
}

/// Runs the program, and tells whether it ends well. `device` is the one to take unless the options name a GPU.
pub fn run(arguments: &Arguments, device: &dyn Fn() -> Result<Device>) -> Result<bool> {
    let options = match parse(&arguments.words)? {
        Ok(options) => options,
        Err(ends_well) => return Ok(ends_well),
    };
    let backend = crate::announced(&|| options.open(device()?))?;
    let inputs = options.inputs(&backend)?;
    let (Options { precision, reconstruct, repeats, .. }, [x, y, z, t]) = (&options, inputs.extents);
    say("running the following fermion force computation test:")?;
    say("link_precision           link_reconstruct           space_dim(x/y/z)         T_dimension")?;
    say(format_args!("{precision}{:23}{reconstruct}{:25}{x}/{y}/{z}{:18}{t} ", "", "", ""))?;

    let mut solver = crate::build(&*options.plan(inputs.settings()?)?, &backend)?;
    solver.advance(1)?;
    let found = solver.values("momenta")?;
    if let Some((path, info)) = options.save.as_ref().zip(solver.contents().fields.first()) {
        let mut writer = npy::Writer::create(path, info)?;
        solver.read(&info.name, &mut |offset, piece| writer.write(offset, piece))?;
        writer.finish()?;
    }
    // The first update was the cold one. The second raises the clocks.
    solver.advance(1)?;
    let began = Instant::now();
    solver.advance(*repeats as u64)?;
    let (seconds, sites) = (began.elapsed().as_secs_f64() / *repeats as f64, (x * y * z * t) as f64);

    let verdict = options
        .verify
        .then(|| compare(&found, &inputs.expected(&backend.cpu), inputs.extents, options.tolerance()));
    if let Some((lines, passed, _)) = &verdict {
        say(format_args!("{lines}\nTest {}", if *passed { "PASSED" } else { "FAILED" }))?;
    } else {
        solver.observe()?;
    }
    say(format_args!(
        "GPU runtime ={:.2} ms, kernel performance= {:.2} GFLOPS",
        1e3 * seconds,
        NOMINAL_FLOPS * sites / seconds / 1e9
    ))?;
    say(format_args!("Time per site = {:.2} ns", 1e9 * seconds / sites))?;
    let Some((_, passed, level)) = verdict else { return Ok(true) };
    if !passed {
        say(
            "\nWarning: the test failed.\n        The result differs from the sum over paths.\n        Check the device with `pentad validate qcd`.",
        )?;
    }
    say(format_args!("accuracy_level={level}"))?;
    Ok(passed)
}

#[cfg(test)]
mod tests {
    use super::compare;

    #[test]
    fn a_nan_or_a_wrong_number_fails() {
        let expected = vec![0.5; 16 * 40];
        let with = |number: f64| {
            let mut found = expected.clone();
            found[43] = number;
            compare(&found, &expected, [2; 4], 1e-5)
        };
        assert!(matches!(with(0.500_000_2), (_, true, 6)) && matches!(with(0.5002), (_, false, 3)));
        let (lines, passed, level) = with(f64::NAN);
        assert!(
            !passed && level == 0 && lines.starts_with("error: i=323,") && lines.contains("3 fails = 1"),
            "{lines}"
        );
        assert!(lines.contains("1.000000e-01 Failures: 1 / 640  = 1.562500e-03"), "{lines}");
    }
}
