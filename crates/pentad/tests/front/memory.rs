//! What `check` says a case needs, beside what its run takes.

#![cfg(target_os = "linux")]

use crate::sandbox::Sandbox;
use std::time::Duration;

const MIB: f64 = (1 << 20) as f64;

/// The number after a label at the start of a line, in bytes.
fn bytes(text: &str, label: &str) -> Option<f64> {
    let mut words = text.lines().find_map(|line| line.strip_prefix(label))?.split_whitespace();
    let (number, unit): (f64, _) = (words.next()?.parse().ok()?, words.next()?);
    Some(
        number
            * if unit == "kB" {
                1024.0
            } else if unit == "MiB" {
                MIB
            } else {
                1024.0 * MIB
            },
    )
}

/// Runs the case, and gives the most memory that it held. What `wait4` reports would include the test's own.
fn peak(sandbox: &Sandbox) -> f64 {
    let mut run = sandbox.command("", "run case.toml --threads 2 --device cpu --quiet").spawn().unwrap();
    let (status, mut peak) = (format!("/proc/{}/status", run.id()), 0.0);
    while run.try_wait().unwrap().is_none() {
        peak = std::fs::read_to_string(&status).ok().and_then(|text| bytes(&text, "VmHWM:")).unwrap_or(peak);
        std::thread::sleep(Duration::from_millis(1));
    }
    assert!(run.wait().unwrap().success());
    peak
}

#[track_caller]
fn assert_check_is_within_a_fifth(sandbox: &Sandbox) {
    let said = bytes(&sandbox.pentad("check case.toml --device cpu").exits(0).stdout, "memory").unwrap();
    let taken = peak(sandbox);
    println!("{:.2} of {:.0} MiB", said / taken, taken / MIB);
    assert!(
        (said / taken - 1.0).abs() < 0.2,
        "{} of {} MiB for {:.200}",
        said / MIB,
        taken / MIB,
        sandbox.text("case.toml")
    );
}

#[test]
fn every_solver_takes_what_check_says() {
    let fluid = "fluid = { viscosity = 0.1, lattice = 'D3Q19', cells = [96, 96, 96]";
    let crystal = "[particles]\ntime_step = 0.005\nlattice.cubic = { cells = [64, 64, 48], density = 0.85 }";
    for case in [
        format!("{fluid}, boundary.all = 'wall' }}"),
        format!("{fluid}, bodies.rock.shape.expression = 'sin(x/2) + sin(y/3) + sin(z/2) > 0.3' }}"),
        format!("coupling.friction = 0.1\n{fluid} }}\n[particles]\nlattice.cubic = {{ cells = [48, 48, 48], density = 0.125 }}\npair = [{{ ideal = true }}]"),
        "spins = { sites = [16384, 16384], temperatures = 2.3 }".into(),
        "spins = { sites = [3000, 3000], temperatures = 2.4, update = 'wolff' }".into(),
        "spins = { sites = [3000, 3000], temperatures = 2.3, update = 'swendsen_wang' }".into(),
        "spins = { sites = [8, 8, 8], temperatures = [1, 2, 3, 4], bonds = 'random', samples = 8000, measure_every = 1 }".into(),
        format!("{crystal}\npair = [{{ lennard_jones = {{ epsilon = 1, sigma = 1, cutoff = 2.5 }} }}]"),
        format!("{crystal}\nchain_length = 64\npair = [{{ ideal = true }}]\nbond = [{{ harmonic = {{ stiffness = 9, length = 1 }} }}]"),
    ] {
        assert_check_is_within_a_fifth(&Sandbox::with_case(&format!("run.steps = 16\n{case}")));
    }
    let poisson = "poisson = { cells = [128, 128, 128], size = [1, 1, 1], source = 'sin(2*pi*x)'";
    let qcd = "[qcd]\nlinks.random = { spread = 0.3, configurations = 2 }\nextents = [12, 12, 12, 12]";
    for case in [
        format!("{poisson} }}"),
        format!("{poisson}, formats = ['vtk'] }}"),
        format!("{poisson}, boundary.all = 'open' }}"),
        format!("{poisson}, kernel = 'spectral' }}"),
        format!("{poisson}, kernel = 'spectral', boundary.all.value = 0 }}"),
        format!("{qcd}\nflow = {{ action = 'wilson', time = 0.02 }}"),
        format!("{qcd}\nquarks.action = 'hisq'\npion.mass = [3, 4]"),
    ] {
        assert_check_is_within_a_fifth(&Sandbox::with_case(&case));
    }
}

#[test]
fn many_point_charges_take_what_check_says() {
    let place = |number: u32| {
        [0.819_172_513, 0.671_043_607, 0.549_700_478].map(|step| (step * f64::from(number)).fract())
    };
    let row = |number: u32| {
        let [x, y, z] = place(number);
        format!("{x} {y} {z} {}\n", f64::from(number % 2) - 0.5)
    };
    let sandbox =
        Sandbox::with_case("poisson = { cells = [32, 32, 32], size = [1, 1, 1], charges.file = 'ions.txt' }");
    sandbox.write("ions.txt", (0..100_000).map(row).collect::<String>());
    assert_check_is_within_a_fifth(&sandbox);
}

#[test]
fn a_thousand_bodies_take_little_memory_and_a_small_checkpoint() {
    let body = |number: usize| {
        let [x, y] = [number % 32, number / 32].map(|place| 8 * place + 4);
        format!("b{number}.shape.circle = {{ center = [{x}, {y}], radius = 2 }}\n")
    };
    let fluid = "[fluid]\nlattice = 'D2Q9'\ncells = [256, 256]\nviscosity = 0.1\nforce = [1e-6, 0]\nmeasure_every = 1";
    let bodies: String = (0..1024).map(body).collect();
    let sandbox = Sandbox::with_case(&format!("run.steps = 300\n{fluid}\n[fluid.bodies]\n{bodies}"));
    assert_check_is_within_a_fifth(&sandbox);
    let size: usize = sandbox.files("case.out/checkpoint").values().map(Vec::len).sum();
    assert!(size < 8_000_000, "{size}");
}
