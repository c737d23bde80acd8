//! The CPU engine. Threads take chunks of particles, and add to the cells' sums as whole numbers.

mod stencil;

use crate::case::Case;
use crate::engine::{Arrays, Content, Engine, Particles};
use crate::grid::Grid;
use crate::interpolation::{self, BYTE_DRAWS, CORNERS, MOMENTUM_UNIT, standardised};
use crate::methods::{Encounter, Kind};
use fearless_simd::Simd;
use pentad_core::backend::Cpu;
use pentad_core::device_array::DeviceArray;
use pentad_core::field::CellList;
use pentad_core::grid::Region;
use pentad_core::number::{Word, Words};
use pentad_core::{Result, random, with_simd};
use pentad_particles::coupled::Kinematics;
use rayon::prelude::*;
use std::sync::atomic::{AtomicI64, AtomicU32, Ordering::Relaxed};
use stencil::{NO_CELL, Stencil, Surroundings, Walker};

/// The particles whose random numbers are drawn together, and the chunks that are worth handing to another thread.
const CHUNK: usize = 64;
const CHUNKS_PER_TASK: usize = 4;

/// The cells that one thread searches for marks, and the entries that it works on.
const CELLS_PER_TASK: usize = 1 << 15;
const ENTRIES_PER_TASK: usize = 1 << 12;

/// The random numbers of a chunk.
struct Noise {
    words: [[u32; CHUNK]; 4 * BYTE_DRAWS],
    normals: [[f32; CHUNK]; 3],
}

impl Noise {
    /// They are not drawn without a temperature, and the normal deviates only if they are wanted.
    #[inline(always)]
    fn draw<S: Simd>(simd: S, grid: &Grid, records: &[Kinematics], counter: u64, with_normals: bool) -> Self {
        let (mut noise, mut ids) = (Self { words: [[0; CHUNK]; _], normals: [[0.0; CHUNK]; 3] }, [0; CHUNK]);
        ids.iter_mut().zip(records).for_each(|(id, record)| *id = record.id);
        let [_, low, high, _] = random::counter(0, counter);
        for at in (0..if grid.temperature > 0.0 { records.len() } else { 0 }).step_by(Words::<S>::LEN) {
            let id = Words::load(simd, &ids[at..]);
            for draw in 0..BYTE_DRAWS {
                let words = grid.key.draw([id, id.word(low), id.word(high), id.word(1 + draw as u32)]);
                for (index, word) in words.into_iter().enumerate() {
                    word.store(&mut noise.words[4 * draw + index][at..]);
                }
            }
            if with_normals {
                let normals =
                    random::normal_lanes(simd, grid.key.draw([id, id.word(low), id.word(high), id.word(0)]));
                for (axis, normal) in normals.into_iter().enumerate() {
                    normal.store(&mut noise.normals[axis][at..]);
                }
            }
        }
        noise
    }

    /// The numbers of a particle and one of its corners.
    #[inline(always)]
    fn of_corner(&self, at: usize, corner: usize) -> [f64; 3] {
        let [x, y, z, _] = self.words[corner][at].to_le_bytes();
        [standardised(x.into()), standardised(y.into()), standardised(z.into())]
    }
}

/// The sums, to which several threads may add.
struct Sums<'a> {
    words: &'a [AtomicI64],
    is_shared: bool,
}

impl<'a> Sums<'a> {
    fn new(sums: &'a mut DeviceArray<[i64; 4]>, is_shared: bool) -> Self {
        let words = sums.host_mut().as_flattened_mut();
        // SAFETY: atomics have the layout of their numbers, pages are aligned, and the borrow is exclusive.
        Self { words: unsafe { &*(std::ptr::from_mut(words) as *const [AtomicI64]) }, is_shared }
    }

    /// Adds to the last of an entry's sums.
    #[inline(always)]
    fn add<const N: usize>(&self, entry: usize, values: [f64; N]) {
        for (sum, value) in self.words[4 * entry + 4 - N..][..N].iter().zip(values) {
            let value = value.round_ties_even() as i64;
            if self.is_shared {
                sum.fetch_add(value, Relaxed);
            } else {
                sum.store(sum.load(Relaxed).wrapping_add(value), Relaxed);
            }
        }
    }
}

/// Couples particles on the host's threads.
pub struct CpuEngine {
    cpu: Cpu,
    method: Kind,
    /// The listed cells of each task's share of the block.
    counts: Vec<usize>,
}

macro_rules! surroundings {
    ($arrays:ident) => {
        Surroundings {
            grid: &$arrays.grid,
            walls: $arrays.walls.as_ref().map_or(&[], |walls| walls.values.host()),
            face_velocities: $arrays.face_velocities.table.host(),
        }
    };
}

impl CpuEngine {
    pub fn new(cpu: &Cpu, case: &Case) -> Self {
        Self { cpu: cpu.clone(), method: case.method, counts: Vec::new() }
    }

    /// Whether several threads may work on so many particles.
    fn is_shared(&self, particles: &Particles<'_>) -> bool {
        self.cpu.threads() > 1 && particles.len > CHUNK * CHUNKS_PER_TASK
    }

    fn for_chunks(&self, particles: &Particles<'_>, work: impl Fn(&[Kinematics]) + Sync + Send) {
        let chunks =
            particles.records.host()[..particles.len].par_chunks(CHUNK).with_min_len(CHUNKS_PER_TASK);
        self.cpu.pool.install(|| chunks.for_each(work));
    }

    fn for_entries(&self, arrays: &mut Arrays, work: impl Fn(&mut [i64; 4], &mut [f64; 4]) + Sync) {
        let len = arrays.list.host().len();
        let tasks = arrays.sums.host_mut()[..len]
            .par_chunks_mut(ENTRIES_PER_TASK)
            .zip(arrays.values.host_mut().par_chunks_mut(ENTRIES_PER_TASK));
        self.cpu.pool.install(|| {
            tasks.for_each(|(sums, values)| {
                with_simd!(self.cpu.level, _ => for (sums, values) in sums.iter_mut().zip(values) {
                    work(sums, values);
                })
            })
        });
    }
}

/// What all threads read while the particles respond.
struct Responding<'a> {
    method: Kind,
    around: Surroundings<'a>,
    places: &'a [u32],
    values: &'a [[f64; 4]],
    coefficients: &'a [f64],
    sums: Sums<'a>,
}

impl Responding<'_> {
    #[inline(always)]
    fn encounter(
        &self,
        record: &Kinematics,
        walker: &Walker,
        stencil: &Stencil,
        noise: &Noise,
        at: usize,
    ) -> Encounter<f64> {
        let (grid, [x, y, z]) = (self.around.grid, stencil.of_faces);
        let mut seen = [0.0, x, y, z];
        for corner in (0..CORNERS).filter(|&corner| stencil.cells[corner] != NO_CELL) {
            let cell = self.values[self.places[stencil.cells[corner] as usize] as usize - 1];
            interpolation::gather(
                &mut seen,
                stencil.weights[corner],
                cell,
                noise.of_corner(at, corner),
                grid.temperature,
            );
        }
        let ([fluid_inverse_mass, x, y, z], root) = (seen, grid.temperature.sqrt());
        let (depth, normal) =
            (f64::from(grid.dimensions - 2), |axis: usize| root * f64::from(noise.normals[axis][at]));
        Encounter {
            velocity: walker.velocity,
            inverse_mass: grid.mass / record.mass,
            flow: [x, y, depth * z],
            fluid_inverse_mass,
            noise: [normal(0), normal(1), depth * normal(2)],
        }
    }

    /// The displacement and the velocity of a particle, unless it is too fast.
    #[inline(always)]
    fn respond(&self, record: &Kinematics, noise: &Noise, at: usize) -> Option<Walker> {
        let mut walker = self.around.midway(record)?;
        let stencil = self.around.stencil(&walker);
        let encounter = self.encounter(record, &walker, &stencil, noise, at);
        let response = self.method.respond(self.coefficients[record.kind as usize], &encounter);
        if !self.around.is_slow(response.drift) {
            return None;
        }
        if self.method.acts_on_fluid() {
            let [x, y, z] = response.impulse;
            for (&cell, weight) in
                stencil.cells.iter().zip(stencil.weights).filter(|&(&cell, _)| cell != NO_CELL)
            {
                let weight = weight * MOMENTUM_UNIT;
                self.sums.add(self.places[cell as usize] as usize - 1, [weight * x, weight * y, weight * z]);
            }
        }
        walker.velocity = response.velocity;
        self.around.half_step(&mut walker, response.drift);
        Some(walker)
    }
}

impl Engine for CpuEngine {
    fn mark(&mut self, arrays: &mut Arrays, particles: &Particles<'_>) -> Result<()> {
        let (around, places) = (surroundings!(arrays), arrays.places.values.host_mut());
        let listed = places.par_chunks_mut(CELLS_PER_TASK).zip(&self.counts).filter(|&(_, &count)| count > 0);
        self.cpu.pool.install(|| listed.for_each(|(places, _)| places.fill(0)));
        // SAFETY: atomics have the layout of their numbers, and the borrow is exclusive.
        let places = unsafe { &*(std::ptr::from_mut(places) as *const [AtomicU32]) };
        self.for_chunks(particles, |records| {
            with_simd!(self.cpu.level, _ => for record in records {
                let Some(walker) = around.midway(record) else { continue };
                for cell in around.stencil(&walker).cells.into_iter().filter(|&cell| cell != NO_CELL) {
                    places[cell as usize].store(1, Relaxed);
                }
            })
        });
        Ok(())
    }

    fn list(&mut self, arrays: &mut Arrays) -> Result<()> {
        let (whole, owned, level) = (arrays.places.region(), arrays.places.block.interior(), self.cpu.level);
        let places = arrays.places.values.host_mut();
        let count = |marks: &[u32]| with_simd!(level, _ => marks.iter().sum::<u32>() as usize);
        self.cpu
            .pool
            .install(|| places.par_chunks(CELLS_PER_TASK).map(count).collect_into_vec(&mut self.counts));
        let (mut rest, mut len) = (arrays.list.cells.host_mut(), 0);
        let shares = self.counts.iter().map(|&count| {
            len += count;
            (len - count, rest.split_off_mut(..count).expect("the list has room for every touched cell"))
        });
        let tasks = Vec::from_iter(places.chunks_mut(CELLS_PER_TASK).enumerate().zip(shares));
        self.cpu.pool.install(|| {
            tasks.into_par_iter().filter(|(_, (_, entries))| !entries.is_empty()).for_each(
                |((task, places), (first, entries))| {
                    let groups =
                        places.chunks_mut(16).enumerate().filter(|(_, marks)| marks.iter().sum::<u32>() > 0);
                    let all =
                        groups.flat_map(|(group, marks)| (task * CELLS_PER_TASK + 16 * group..).zip(marks));
                    for ((index, place), (entry, number)) in
                        all.filter(|(_, mark)| **mark != 0).zip(entries.iter_mut().zip(first + 1..))
                    {
                        *place = number as u32;
                        *entry = match whole.cell(index) {
                            _ if whole == owned => index as u32,
                            cell if owned.contains(cell) => owned.index(cell) as u32,
                            _ => CellList::NONE,
                        };
                    }
                },
            )
        });
        arrays.sums.host_mut().iter_mut().take(len).for_each(|sums| *sums = [0; 4]);
        arrays.list.len.write(0, &[len as u32])
    }

    fn deposit(&mut self, arrays: &mut Arrays, particles: &Particles<'_>) -> Result<()> {
        let (around, places) = (surroundings!(arrays), arrays.places.values.host());
        let sums = Sums::new(&mut arrays.sums, self.is_shared(particles));
        self.for_chunks(particles, |records| {
            with_simd!(self.cpu.level, simd => {
                let noise = Noise::draw(simd, around.grid, records, particles.counter, false);
                for (at, record) in records.iter().enumerate() {
                    let Some(walker) = around.midway(record) else { continue };
                    let Stencil { cells, weights, .. } = around.stencil(&walker);
                    for corner in (0..CORNERS).filter(|&corner| cells[corner] != NO_CELL) {
                        let deposit = interpolation::deposit(weights[corner], noise.of_corner(at, corner));
                        sums.add(places[cells[corner] as usize] as usize - 1, deposit);
                    }
                }
            })
        });
        Ok(())
    }

    fn share(&mut self, arrays: &mut Arrays) -> Result<()> {
        let temperature = arrays.grid.temperature;
        self.for_entries(
            arrays,
            #[inline(always)]
            |sums, values| {
                let [n, x, y, z] = std::mem::take(sums);
                *values =
                    interpolation::share([n as f64, x as f64, y as f64, z as f64], *values, temperature);
            },
        );
        Ok(())
    }

    fn respond(&mut self, arrays: &mut Arrays, particles: &mut Particles<'_>) -> Result<()> {
        let (grid, counter) = (&arrays.grid, particles.counter);
        let shared = Responding {
            method: self.method,
            around: surroundings!(arrays),
            places: arrays.places.values.host(),
            values: arrays.values.host(),
            coefficients: arrays.coefficients.host(),
            sums: Sums::new(&mut arrays.sums, self.is_shared(particles)),
        };
        let chunks =
            particles.records.host_mut()[..particles.len].par_chunks_mut(CHUNK).with_min_len(CHUNKS_PER_TASK);
        self.cpu.pool.install(|| {
            chunks.for_each(|records| {
                with_simd!(self.cpu.level, simd => {
                    let noise = Noise::draw(simd, grid, records, counter, true);
                    for (at, record) in records.iter_mut().enumerate() {
                        let Some(walker) = shared.respond(record, &noise, at) else {
                            record.position = [f64::NAN; 3];
                            continue;
                        };
                        for axis in 0..3 {
                            record.position[axis] = walker.displacement[axis] * grid.spacing;
                            record.velocity[axis] = walker.velocity[axis] * grid.speed;
                        }
                    }
                })
            })
        });
        Ok(())
    }

    fn total_impulses(&mut self, arrays: &mut Arrays) -> Result<()> {
        self.for_entries(
            arrays,
            #[inline(always)]
            |sums, values| *values = sums.map(|sum| sum as f64 / MOMENTUM_UNIT),
        );
        Ok(())
    }

    fn pack(
        &mut self,
        arrays: &Arrays,
        content: Content,
        region: Region,
        message: &mut DeviceArray<i64>,
    ) -> Result<()> {
        let places = arrays.places.region().rows_of(region).flat_map(|row| &arrays.places.values.host()[row]);
        let listed: &[[i64; 4]] = if content == Content::Sums {
            arrays.sums.host()
        } else {
            bytemuck::cast_slice(arrays.values.host())
        };
        for (&place, words) in places.zip(message.host_mut().chunks_exact_mut(content.width())) {
            match (content, place.checked_sub(1)) {
                (Content::Marks, _) => words[0] = place.into(),
                (_, entry) => words.copy_from_slice(&entry.map_or([0; 4], |entry| listed[entry as usize])),
            }
        }
        Ok(())
    }

    fn unpack(
        &mut self,
        arrays: &mut Arrays,
        content: Content,
        region: Region,
        message: &DeviceArray<i64>,
    ) -> Result<()> {
        let (cells, places) =
            (arrays.places.region().rows_of(region).flatten(), arrays.places.values.host_mut());
        let (sums, values) = (arrays.sums.host_mut(), arrays.values.host_mut());
        for (cell, words) in cells.zip(message.host().chunks_exact(content.width())) {
            match (content, (places[cell] as usize).checked_sub(1)) {
                (Content::Marks, _) => places[cell] |= words[0] as u32,
                (Content::Sums, Some(entry)) => {
                    sums[entry].iter_mut().zip(words).for_each(|(sum, &word)| *sum = sum.wrapping_add(word));
                }
                (Content::Values, Some(entry)) => values[entry].copy_from_slice(bytemuck::cast_slice(words)),
                (_, None) => {}
            }
        }
        Ok(())
    }
}
