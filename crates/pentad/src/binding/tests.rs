//! Fields on their way in and out of the emulated GPU.

use crate::job::Job;
use crate::{Array, Case, Device, Simulation};

const WALLS: &str = "source = 'sin(i*j + k)'\n[poisson.boundary]\nx_min.value = 'y - z'\nx_max.gradient = 0.5\nz.value = 'x*y'";

fn cases() -> Vec<String> {
    let rock = "bodies.rock.shape.circle = { center = [9, 5], radius = 3 }";
    vec![
        format!("[fluid]\nlattice = 'D2Q9'\ncells = [37, 10]\nomega = 1.2\nforce = [1e-4, 0]\n{rock}"),
        "[spins]\nsites = [21, 13, 9]\ntemperatures = [2, 2.01]\nbonds = 'random'\nsamples = 2\ntempering_every = 1".into(),
        format!("[poisson]\ncells = [7, 6, 5]\ncentering = 'node'\n{WALLS}"),
        format!("[poisson]\ncells = [7, 6, 5]\nkernel = 'spectral'\n{WALLS}"),
    ]
}

#[pentad_emulator::test]
fn a_field_on_the_gpu_is_the_one_that_the_host_gets_and_is_set_as_on_the_cpu() {
    for text in cases() {
        let case = Case::from_toml(&text).unwrap();
        let mut sim = Simulation::start(Job::new(&case).unwrap(), pentad_emulator::backend(), None).unwrap();
        let (mut on_cpu, gpu) =
            (Simulation::new(&case, Device::Cpu).unwrap(), sim.backend.gpu.clone().unwrap());
        sim.step(3).and_then(|()| on_cpu.step(3)).unwrap();
        for info in sim.solver.contents().fields {
            let (name, mut expected) = (&info.name, vec![0; info.bytes() as usize]);
            crate::field::fill(&mut *sim.solver, &info, &mut expected).unwrap();
            let mut buffer = gpu.zeroed(expected.len()).unwrap();
            let is_direct = sim.solver.read_on_gpu(name, &mut buffer).unwrap();
            assert!(
                if is_direct { buffer.to_vec().unwrap() == expected } else { name == "solid" },
                "{name} of {text}"
            );
            if sim.solver.contents().writable.iter().all(|(other, _)| other != name) {
                continue;
            }
            let mut values = on_cpu.field(name).unwrap().to_f64();
            values.rotate_left(2 * 3 * 37);
            let given = Array::new(info.shape.clone(), values).unwrap();
            let [moved, expected] = [&mut sim, &mut on_cpu].map(|sim| {
                sim.set_field(name, &given).and_then(|()| sim.step(2)).unwrap();
                sim.field(name).unwrap().to_f64()
            });
            let scale = expected.iter().fold(0.0, |largest: f64, value| largest.max(value.abs()));
            assert!(
                moved.iter().zip(&expected).all(|(a, b)| (a - b).abs() <= 1e-9 * scale),
                "{name} of {text}"
            );
        }
    }
}
