//! The cases that `pentad bench` times.

use crate::settings::{
    Average, Boundary, Collision, Face, Fluid, Heat, HeatBoundary, HeatCondition, Initial, Lattice, Shape,
    Storage,
};
use crate::validation::{heat_kernels, kernels};
use pentad_core::backend::Backend;
use pentad_core::catalog::Benchmark;
use pentad_io::value::{Value, Vector};
use serde_json::json;

/// The cell updates of one timed stretch on a CPU thread and on a GPU: a good fraction of a second.
const WORK: [f64; 2] = [4e8, 1e10];

/// Eddies a few dozen cells wide, so that every cell holds different digits.
fn stirred(lattice: Lattice, cells: &[usize]) -> Fluid {
    let waves = ["0.01 + 0.02*sin(i/7)*cos(j/5)", "0.02*cos(i/9)*sin(j/6)", "0.01*sin(i/8)*cos(k/7)"];
    let velocity = Vector::Components(waves[..cells.len()].iter().map(|&wave| Value::from(wave)).collect());
    Fluid::new(lattice, cells).collision(Collision::Bgk).omega(1.7).initial(Initial::new().velocity(velocity))
}

fn along_x(cells: &[usize]) -> Vector {
    Vector::Components([0.05, 0.0, 0.0][..cells.len()].iter().map(|&speed| speed.into()).collect())
}

fn cavity(lattice: Lattice, cells: &[usize]) -> Fluid {
    stirred(lattice, cells).boundary(Boundary::new().all(Face::WALL).y_max(Face::moving_wall(along_x(cells))))
}

fn turbulent(lattice: Lattice, cells: &[usize]) -> Fluid {
    cavity(lattice, cells).collision(Collision::Cumulant).omega(1.999).smagorinsky(0.1)
}

fn in_place(lattice: Lattice, cells: &[usize]) -> Fluid {
    cavity(lattice, cells).in_place(true)
}

fn averaged(lattice: Lattice, cells: &[usize]) -> Fluid {
    cavity(lattice, cells).average(Average::new().start(0).every(10))
}

fn channel(lattice: Lattice, cells: &[usize]) -> Fluid {
    let [nx, ny, nz] = [0, 1, 2].map(|axis| cells[axis] as f64);
    let faces =
        Boundary::new().all(Face::WALL).x_min(Face::velocity(along_x(cells))).x_max(Face::pressure(0.0));
    let sphere = Shape::sphere([nx / 4.0, ny / 2.0, nz / 2.0], ny / 8.0);
    stirred(lattice, cells).collision(Collision::Trt).boundary(faces).body("sphere", sphere)
}

fn thermal(lattice: Lattice, cells: &[usize]) -> Fluid {
    stirred(lattice, cells).collision(Collision::Trt).temperature(1e-4)
}

/// The cavity with a warm and a cold wall, at the Prandtl number of water and a Rayleigh number of 5·10⁶ on 256 cells.
fn heated(lattice: Lattice, cells: &[usize]) -> Fluid {
    let walls = HeatBoundary::new().x_min(HeatCondition::value(0.5)).x_max(HeatCondition::value(-0.5));
    let heat =
        Heat::new(0.0042).buoyancy([0.0, 3.8e-5, 0.0]).initial("0.3*sin(i/6)*cos(j/8 + k/9)").boundary(walls);
    cavity(lattice, cells).heat(heat)
}

/// The standard cases for a CPU or a GPU.
pub fn all(backend: &Backend) -> Vec<Benchmark> {
    use Lattice::{D2Q9, D3Q19, D3Q27};
    let on_gpu = backend.gpu.is_some();
    let work = if on_gpu { WORK[1] } else { WORK[0] * backend.cpu.threads() as f64 };
    let case = |name,
                summary,
                family: fn(Lattice, &[usize]) -> Fluid,
                lattice: Lattice,
                cells: &[usize],
                storage: Storage| {
        let (fluid, small) = (
            family(lattice, cells).storage(storage),
            family(lattice, &[77, 45, 29][..cells.len()]).storage(storage),
        );
        let steps = ((work / cells.iter().product::<usize>() as f64) as u64).next_multiple_of(120);
        let run = toml::Value::try_from(json!({ "steps": steps })).ok();
        let tables = [("run", run), ("fluid", toml::Value::try_from(&fluid).ok())];
        let case: toml::Table =
            tables.into_iter().filter_map(|(name, table)| Some((name.into(), table?))).collect();
        let bytes_per_work = (2 * lattice.velocities() * storage.bytes()) as f64;
        let check = move |backend: &Backend| {
            if small.heat.is_some() {
                return heat_kernels::compare(backend, "a small grid", &small);
            }
            Ok(vec![
                kernels::against_reference(backend, &small)?,
                kernels::against_single_steps(backend, &fluid)?,
            ])
        };
        Benchmark {
            name,
            summary,
            case: case.to_string(),
            peer: None,
            bytes_per_work,
            check: Box::new(check),
        }
    };
    let cube = &[256; 3];
    let mut cases = vec![case(
        "d2q9-1024-periodic",
        "D2Q9 1024², periodic, BGK, f32",
        stirred,
        D2Q9,
        &[1024; 2],
        Storage::F32,
    )];
    if on_gpu {
        cases.push(case(
            "d3q19-256-in-place",
            "D3Q19 256³, cavity, BGK, f32, streamed in place",
            in_place,
            D3Q19,
            cube,
            Storage::F32,
        ));
        cases.push(case(
            "d2q9-8192-cavity",
            "D2Q9 8192², cavity, BGK, f32",
            cavity,
            D2Q9,
            &[8192; 2],
            Storage::F32,
        ));
    } else {
        cases.extend([
            case(
                "d2q9-4096-periodic",
                "D2Q9 4096², periodic, BGK, f32",
                stirred,
                D2Q9,
                &[4096; 2],
                Storage::F32,
            ),
            case("d2q9-4096-cavity", "D2Q9 4096², cavity, BGK, f32", cavity, D2Q9, &[4096; 2], Storage::F32),
            case("d3q19-256-periodic", "D3Q19 256³, periodic, BGK, f32", stirred, D3Q19, cube, Storage::F32),
        ]);
    }
    cases.extend([
        case("d3q19-256-cavity", "D3Q19 256³, cavity, BGK, f32", cavity, D3Q19, cube, Storage::F32),
        case(
            "d3q19-256-averaged",
            "D3Q19 256³, cavity, BGK, f32, averaged every tenth step",
            averaged,
            D3Q19,
            cube,
            Storage::F32,
        ),
        case("d3q19-256-cavity-f64", "D3Q19 256³, cavity, BGK, f64", cavity, D3Q19, cube, Storage::F64),
        case(
            "d3q19-256-cavity-f16",
            "D3Q19 256³, cavity, BGK, 16-bit storage",
            cavity,
            D3Q19,
            cube,
            Storage::F16,
        ),
        case(
            "d3q19-256-heat",
            "D3Q19 256³, cavity with heat and buoyancy, BGK, f32",
            heated,
            D3Q19,
            cube,
            Storage::F32,
        ),
        case(
            "d3q19-256-thermal",
            "D3Q19 256³, periodic, fluctuating, TRT, f32",
            thermal,
            D3Q19,
            cube,
            Storage::F32,
        ),
        case(
            "d3q27-256-cumulant",
            "D3Q27 256³, cavity, cumulant with an eddy viscosity, f32",
            turbulent,
            D3Q27,
            cube,
            Storage::F32,
        ),
        case(
            "d3q19-512-channel",
            "D3Q19 512×256×256, channel with a sphere, TRT, f32",
            channel,
            D3Q19,
            &[512, 256, 256],
            Storage::F32,
        ),
    ]);
    cases
}
