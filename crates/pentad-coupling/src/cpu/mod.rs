//! The CPU engine. Each thread takes one part of the particles, and adds to the cells' sums as whole numbers. Atomic
//! additions would take most of the time, so only the cells that several parts touch get them.

#![allow(clippy::needless_range_loop, reason = "a particle is one index into many columns")]

mod chunk;
mod faces;
mod passes;
mod stencils;

use crate::case::Case;
use crate::engine::{Arrays, Content, Engine, Listing, Particles, Quantity};
use crate::interpolation;
use crate::methods::Kind;
use chunk::{CHUNK, Surroundings};
use faces::Fluxes;
use passes::{Pass, SHARED, Sums};
use pentad_core::backend::Cpu;
use pentad_core::device_array::DeviceArray;
use pentad_core::domain::Domain;
use pentad_core::field::{CellList, Field};
use pentad_core::grid::{Region, Subdomain};
use pentad_core::{Result, with_simd};
use pentad_particles::coupled::Kinematics;
use rayon::prelude::*;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use stencils::NO_CELL;

/// The fewest particles that are worth handing to another thread.
const LEAST_PART: usize = 8 * CHUNK;

/// The cells that one thread searches for marks, and the entries that it works on.
const CELLS_PER_TASK: usize = 1 << 15;
const ENTRIES_PER_TASK: usize = 1 << 12;

/// Couples particles on the host's threads.
pub struct CpuEngine {
    cpu: Cpu,
    method: Kind,
    /// Those of each [`Quantity`].
    places: [Places; 2],
}

/// What finds the entries of a list.
struct Places {
    /// For each cell, one more than its place in the list, or 0. Before the list is made, any other number marks a touched cell.
    /// The highest bit is [`SHARED`].
    field: Field<u32>,
    /// The listed cells of each task's share of the block.
    counts: Vec<usize>,
}

impl Places {
    /// Takes the last list's numbers off, and gives the cells to be marked.
    fn cleared(&mut self, cpu: &Cpu) -> &[AtomicU32] {
        let places = self.field.values.host_mut();
        let listed = places.par_chunks_mut(CELLS_PER_TASK).zip(&self.counts).filter(|&(_, &count)| count > 0);
        cpu.pool.install(|| listed.for_each(|(places, _)| places.fill(0)));
        // SAFETY: atomics have the layout of their numbers, and the borrow is exclusive.
        unsafe { &*(std::ptr::from_mut(places) as *const [AtomicU32]) }
    }
}

macro_rules! surroundings {
    ($arrays:ident) => {
        Surroundings {
            grid: &$arrays.grid,
            walls: $arrays.walls.as_ref().map_or(&[], |walls| walls.values.host()),
            near_walls: $arrays.near_walls.as_ref().map_or(&[], |near| near.values.host()),
            face_velocities: $arrays.face_velocities.table.host(),
        }
    };
}

impl CpuEngine {
    pub fn new(domain: &Domain, case: &Case, block: &Subdomain) -> Result<Self> {
        let [flow, fluxes] = Quantity::ALL.map(|quantity| {
            let cells = usize::from(quantity.is_read(case)) * Region::whole(block.size()).cells();
            let field = Field { block: block.clone(), values: DeviceArray::zeros(&domain.backend, cells)? };
            Result::Ok(Places { field, counts: Vec::new() })
        });
        Ok(Self { cpu: domain.backend.cpu.clone(), method: case.method, places: [flow?, fluxes?] })
    }

    fn pass<'a>(&'a self, arrays: &'a mut Arrays, particles: &Particles<'_>) -> Pass<'a> {
        let ([flow, fluxes], places) =
            (&mut arrays.listings, self.places.each_ref().map(|places| places.field.values.host()));
        Pass {
            method: self.method,
            around: surroundings!(arrays),
            places: places[Quantity::Flow as usize],
            values: flow.values.host(),
            mean_flow: arrays.mean_flow.host(),
            fluxes: Fluxes { places: places[Quantity::Fluxes as usize], values: fluxes.values.host() },
            coefficients: arrays.coefficients.host(),
            sums: Sums::new(&mut flow.sums),
            counter: particles.counter,
        }
    }
}

/// The particles of a part. Every pass of a step must divide them alike.
fn part_len(cpu: &Cpu, particles: &Particles<'_>) -> usize {
    particles.len.div_ceil(cpu.threads()).next_multiple_of(CHUNK).max(LEAST_PART)
}

/// Gives `work` each chunk, with the number of its part.
fn for_chunks(cpu: &Cpu, particles: &Particles<'_>, work: impl Fn(usize, &[Kinematics]) + Sync + Send) {
    let parts = particles.records.host()[..particles.len].par_chunks(part_len(cpu, particles)).enumerate();
    cpu.pool
        .install(|| parts.for_each(|(part, all)| all.chunks(CHUNK).for_each(|records| work(part, records))));
}

/// Marks a cell with the number of the part that touches it, from 1, or as [`SHARED`].
#[inline(always)]
fn mark(cell: &AtomicU32, part: u32) {
    let seen = cell.load(Relaxed);
    if seen != part && seen != SHARED && cell.compare_exchange(0, part, Relaxed, Relaxed).is_err() {
        cell.store(SHARED, Relaxed);
    }
}

impl Engine for CpuEngine {
    fn mark(&mut self, arrays: &mut Arrays, particles: &Particles<'_>) -> Result<()> {
        let (around, cpu, acts_on_fluid) = (surroundings!(arrays), &self.cpu, self.method.acts_on_fluid());
        let [flow, fluxes] = self.places.each_mut().map(|places| places.cleared(cpu));
        for_chunks(cpu, particles, |part, records| {
            with_simd!(cpu.level, simd => {
                let chunk = around.midway(simd, records);
                let mut wants = chunk.is_moved;
                if acts_on_fluid {
                    let stencils = around.stencils(simd, &chunk);
                    let cells = around.grid.stencil().flat_map(|(cell, _)| &stencils.cells[cell]);
                    cells.filter(|&&cell| cell != NO_CELL).for_each(|&cell| mark(&flow[cell as usize], 1 + part as u32));
                    wants = stencils.are_near_walls(&chunk);
                }
                if wants.contains(&true) {
                    let (all, dimensions) = (around.neighbourhoods(simd, &chunk), around.grid.dimensions as usize);
                    for at in (0..CHUNK).filter(|&at| wants[at]) {
                        // Most are marked already, and a load leaves their cache lines to all threads.
                        all.places(dimensions, at).filter(|&cell| fluxes[cell].load(Relaxed) == 0).for_each(|cell| fluxes[cell].store(1, Relaxed));
                    }
                }
            })
        });
        Ok(())
    }

    fn list(&mut self, arrays: &mut Arrays, quantity: Quantity) -> Result<()> {
        let (Places { field, counts }, listing) =
            (&mut self.places[quantity as usize], &mut arrays[quantity]);
        let (whole, owned, level) = (field.region(), field.block.interior(), self.cpu.level);
        let places = field.values.host_mut();
        let count = |marks: &[u32]| with_simd!(level, _ => marks.iter().map(|&mark| u32::from(mark != 0)).sum::<u32>() as usize);
        self.cpu.pool.install(|| places.par_chunks(CELLS_PER_TASK).map(count).collect_into_vec(counts));
        let (mut rest, mut len) = (listing.list.cells.host_mut(), 0);
        let shares = counts.iter().map(|&count| {
            len += count;
            (len - count, rest.split_off_mut(..count).expect("the list has room for every touched cell"))
        });
        let tasks = Vec::from_iter(places.chunks_mut(CELLS_PER_TASK).enumerate().zip(shares));
        self.cpu.pool.install(|| {
            tasks.into_par_iter().filter(|(_, (_, entries))| !entries.is_empty()).for_each(
                |((task, places), (first, entries))| {
                    let groups = places
                        .chunks_mut(16)
                        .enumerate()
                        .filter(|(_, marks)| marks.iter().fold(0, |any, mark| any | mark) != 0);
                    let all =
                        groups.flat_map(|(group, marks)| (task * CELLS_PER_TASK + 16 * group..).zip(marks));
                    for ((index, place), (entry, number)) in
                        all.filter(|(_, mark)| **mark != 0).zip(entries.iter_mut().zip(first + 1..))
                    {
                        *place = number as u32 | *place & SHARED;
                        *entry = match (whole != owned).then(|| whole.cell(index)) {
                            None => index as u32,
                            Some(cell) if owned.contains(cell) => owned.index(cell) as u32,
                            _ => CellList::NONE,
                        };
                    }
                },
            )
        });
        listing.sums.host_mut().iter_mut().take(len).for_each(|sums| *sums = [0; 4]);
        listing.list.len.write(0, &[len as u32])
    }

    fn deposit(&mut self, arrays: &mut Arrays, particles: &Particles<'_>) -> Result<()> {
        let pass = self.pass(arrays, particles);
        for_chunks(
            &self.cpu,
            particles,
            |_, records| with_simd!(self.cpu.level, simd => pass.deposit(simd, records)),
        );
        Ok(())
    }

    fn share(&mut self, arrays: &mut Arrays) -> Result<()> {
        let (temperature, Listing { list, sums, values }) =
            (arrays.grid.temperature, &mut arrays[Quantity::Flow]);
        let tasks = sums.host_mut()[..list.host().len()]
            .par_chunks_mut(ENTRIES_PER_TASK)
            .zip(values.host_mut().par_chunks_mut(ENTRIES_PER_TASK));
        self.cpu.pool.install(|| {
            tasks.for_each(|(sums, values)| {
                with_simd!(self.cpu.level, _ => for (sums, values) in sums.iter_mut().zip(values) {
                    let [n, x, y, z] = std::mem::take(sums);
                    *values = interpolation::share([n as f64, x as f64, y as f64, z as f64], *values, temperature);
                })
            })
        });
        Ok(())
    }

    fn respond(&mut self, arrays: &mut Arrays, particles: &mut Particles<'_>) -> Result<()> {
        let pass = self.pass(arrays, particles);
        let part_len = part_len(&self.cpu, particles);
        let parts = particles.records.host_mut()[..particles.len].par_chunks_mut(part_len);
        let respond =
            |records: &mut [Kinematics]| with_simd!(self.cpu.level, simd => pass.respond(simd, records));
        self.cpu.pool.install(|| parts.for_each(|all| all.chunks_mut(CHUNK).for_each(respond)));
        Ok(())
    }

    fn pack(
        &mut self,
        arrays: &Arrays,
        quantity: Quantity,
        content: Content,
        region: Region,
        message: &mut DeviceArray<i64>,
    ) -> Result<()> {
        let (field, listing) = (&self.places[quantity as usize].field, &arrays[quantity]);
        let places = field.region().rows_of(region).flat_map(|row| &field.values.host()[row]);
        let listed: &[[i64; 4]] = if content == Content::Sums {
            listing.sums.host()
        } else {
            bytemuck::cast_slice(listing.values.host())
        };
        for (&place, words) in places.zip(message.host_mut().chunks_exact_mut(content.width())) {
            match (content, (place & !SHARED).checked_sub(1)) {
                (Content::Marks, _) => words[0] = (place != 0).into(),
                (_, entry) => words.copy_from_slice(&entry.map_or([0; 4], |entry| listed[entry as usize])),
            }
        }
        Ok(())
    }

    fn unpack(
        &mut self,
        arrays: &mut Arrays,
        quantity: Quantity,
        content: Content,
        region: Region,
        message: &DeviceArray<i64>,
    ) -> Result<()> {
        let (field, listing) = (&mut self.places[quantity as usize].field, &mut arrays[quantity]);
        let (cells, places) = (field.region().rows_of(region).flatten(), field.values.host_mut());
        let (sums, values) = (listing.sums.host_mut(), listing.values.host_mut());
        for (cell, words) in cells.zip(message.host().chunks_exact(content.width())) {
            match (content, ((places[cell] & !SHARED) as usize).checked_sub(1)) {
                (Content::Marks, _) => places[cell] = places[cell].max(words[0] as u32),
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
