//! `pentad compat poisson`: the periodic seven-point potential of a sphere of radius 5, in `f32`.

use pentad_core::gpu::Gpu;
use pentad_core::{Error, Result};
use pentad_io::atomic;
use pentad_io::console::say;
use pentad_poisson::Plan;
use pentad_poisson::settings::Poisson;
use std::fmt::Write;

#[derive(clap::Args)]
#[expect(missing_docs, reason = "clap would show it in the help")]
#[command(override_usage = "pentad compat poisson [OPTIONS] Nx Ny Nz h\n       pentad compat poisson info")]
pub struct Arguments {
    /// The points along x, y and z and their spacing, or `info`
    #[arg(value_name = "ARGS", required = true, allow_negative_numbers = true)]
    words: Vec<String>,
    /// The legacy VTK files to write into the current folder
    #[arg(long, value_delimiter = ',')]
    output: Vec<Output>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
#[value(rename_all = "snake_case")]
enum Output {
    All,
    Gf,
    Charge,
    ChargeFft,
    ChargeFftGf,
    Potential,
}

struct Grid {
    sides: [usize; 3],
    spacing: f32,
}

impl Grid {
    fn parse(words: &[String]) -> Result<Self> {
        let [nx, ny, nz, h] = words else {
            return Err(
                Error::input(format!("the arguments are {words:?}")).with_remedy("give Nx Ny Nz h, or info")
            );
        };
        let bad = |name: &str, word: &str, remedy: &str| {
            Error::input(format!("{name} is `{word}`")).with_remedy(remedy)
        };
        let side = |name, word: &String| {
            word.parse()
                .ok()
                .filter(|&side| side > 0)
                .ok_or_else(|| bad(name, word, "give a whole number from 1"))
        };
        let spacing = h.parse().ok().filter(|spacing| (1e-6..=1e6).contains(spacing));
        Ok(Self {
            sides: [side("Nx", nx)?, side("Ny", ny)?, side("Nz", nz)?],
            spacing: spacing.ok_or_else(|| bad("h", h, "give a spacing from 1e-6 to 1e6"))?,
        })
    }

    /// A function of the three indices, at every point in the order of memory.
    fn values<T>(&self, value: impl Fn([usize; 3]) -> T) -> Vec<T> {
        let [nx, ny, nz] = self.sides;
        (0..nx * ny * nz).map(|index| value([index % nx, index / nx % ny, index / (nx * ny)])).collect()
    }

    /// The charge in each cell, which the original takes for the density.
    fn sphere(&self) -> Vec<f32> {
        let h = self.spacing;
        let square = |point: [usize; 3]| {
            (0..3).map(|axis| point[axis].abs_diff(self.sides[axis] / 2).pow(2)).sum::<usize>()
        };
        self.values(|point| if square(point) as f32 <= 25.0 / (h * h) { h * h * h } else { 0.0 })
    }

    fn green(&self) -> Vec<f64> {
        let level = |wave: usize, side: usize| {
            (2.0 * (std::f64::consts::PI * wave as f64 / side as f64).sin()).powi(2)
        };
        self.values(|wave| match (0..3).map(|axis| level(wave[axis], self.sides[axis])).sum::<f64>() {
            0.0 => 0.0,
            sum => f64::from(self.spacing).powi(2) / sum,
        })
    }

    /// The charge's Fourier transform, over the root of the number of points.
    fn spectrum(&self, charge: &[f32]) -> Vec<[f64; 2]> {
        let mut terms: Vec<_> =
            charge.iter().map(|&value| [f64::from(value) / (charge.len() as f64).sqrt(), 0.0]).collect();
        pentad_fft::dft(&mut terms, self.sides);
        terms
    }

    /// Writes a file in the original's layout, a plane to a line.
    fn write(&self, [file, name, what]: [&str; 3], values: &[f64]) -> Result<()> {
        say(format_args!("Output of {what}: {file}"))?;
        let ([nx, ny, nz], h) = (self.sides, self.spacing);
        let mut text = format!(
            "# vtk DataFile Version 2.0\n{name}\nASCII\n\nDATASET STRUCTURED_POINTS\nDIMENSIONS {nx} {ny} {nz}\n\
             ORIGIN 0 0 0\nSPACING {h:.6} {h:.6} {h:.6}\n\nPOINT_DATA {}\nSCALARS {name} float {}\nLOOKUP_TABLE default\n",
            nx * ny * nz,
            values.len() / (nx * ny * nz)
        );
        for plane in values.chunks(values.len() / nz) {
            plane.iter().for_each(|value| _ = write!(text, " {value:.6}"));
            text.push('\n');
        }
        atomic::write(file.as_ref(), text)
    }
}

fn info() -> Result<()> {
    let gpus: Vec<Gpu> = (0..).map_while(|number| Gpu::open(number).ok()).collect();
    say(format_args!("Number of devices: {}", gpus.len()))?;
    for card in gpus.iter().map(Gpu::properties) {
        say(format_args!("\nDevice Name \t – {} \n{}", card.name, "*".repeat(38)))?;
        say(format_args!("Total Global Memory\t\t -{} KB", card.total_bytes / 1024))?;
        say(format_args!(
            "Shared memory available per block \t – {} KB",
            card.shared_bytes_per_block / 1024
        ))?;
        say(format_args!("CUDA ver \t – {}.{}", card.architecture / 10, card.architecture % 10))?;
        say(format_args!("Number of Multi processors \t – {}", card.multiprocessors))?;
    }
    Ok(())
}

/// Runs the program.
pub fn run(arguments: &Arguments, open: crate::Open<'_>) -> Result<()> {
    if arguments.words == ["info"] {
        return info();
    }
    let (grid, backend) = (Grid::parse(&arguments.words)?, crate::announced(open)?);
    let wants = |output| arguments.output.contains(&output) || arguments.output.contains(&Output::All);
    let widened = |values: &[f32]| values.iter().map(|&value| f64::from(value)).collect::<Vec<_>>();
    let ([nx, ny, nz], h) = (grid.sides, grid.spacing);
    let mut plan = Plan::<f32>::on(&Poisson::new(grid.sides).spacing(f64::from(h)), &backend)?;
    say(format_args!("Calculating electrostatic potential on a {nx}*{ny}*{nz} grid with spacing {h:.6}"))?;
    if wants(Output::Gf) {
        grid.write(["gf.vtk", "greens_function", "greens function"], &grid.green())?;
    }
    let (charge, mut source, mut potential) = (grid.sphere(), plan.array()?, plan.array()?);
    source.write(0, &charge)?;
    if wants(Output::Charge) {
        grid.write(["charge.vtk", "charge_density", "charge density"], &widened(&charge))?;
    }

    plan.solve(&source, &mut potential)?;
    let times = plan.time_parts(&source, &mut potential)?.map(|seconds| 1e3 * seconds);
    for (part, time) in ["FFT", "multiplication with greens function", "iFFT"].into_iter().zip(times) {
        say(format_args!("Executing {part} in place\nExecution time: {time:.6} ms"))?;
    }
    // The fused passes never hold the whole spectrum, so it is made for the files alone.
    if wants(Output::ChargeFft) {
        grid.write(
            ["charge_fft.vtk", "charge_fft", "FFT(charge_density)"],
            grid.spectrum(&charge).as_flattened(),
        )?;
    }
    if wants(Output::ChargeFftGf) {
        let terms = grid
            .spectrum(&charge)
            .into_iter()
            .zip(grid.green())
            .flat_map(|(term, green)| term.map(|part| part * green));
        grid.write(
            ["charge_fft_gf.vtk", "charge_fft_gf", "FFT(charge_density)*greensfunc"],
            &terms.collect::<Vec<_>>(),
        )?;
    }
    if wants(Output::Potential) {
        let names = ["charge_fft_gf_ifft.vtk", "potential", "iFFT(FFT(charge_density)*greensfunc)"];
        grid.write(names, &widened(&potential.to_vec()?))?;
    }
    say(format_args!("Net device execution time: {:.6} ms", times.iter().sum::<f64>()))?;
    Ok(())
}
