//! The host's threads and vector instructions.

use super::memory;
use crate::gpu::varied_words;
use crate::number::{Float, Lanes, Precision, Real};
use crate::stopwatch::Stopwatch;
use crate::{Error, Result};
pub use fearless_simd as simd;
use fearless_simd::{Level, Simd};
use std::hint::black_box;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;
use sysinfo::{CpuRefreshKind, RefreshKind, System};

/// Asks for the cache line of any address, on processors that have a way to.
#[inline(always)]
pub fn prefetch<T>(_address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults, and every x86-64 has it.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_address.cast());
    }
}

/// Evaluates an expression with the token of a SIMD level, compiled for that level's instructions.
///
/// Unlike `fearless_simd::dispatch!` it leaves out SSE4.2, which would cost a quarter of the
/// kernels' build time for processors that hardly anyone computes on.
///
/// ```
/// use pentad_core::backend::{Backend, Device};
/// use pentad_core::number::Lanes;
///
/// let cpu = Backend::open(Device::Cpu, Some(1))?.cpu;
/// let mut values = [0.0_f32; 16];
/// pentad_core::with_simd!(cpu.level, simd => Lanes::splat(simd, 2.0).store(&mut values));
/// assert_eq!(values[0], 2.0);
/// # Ok::<(), pentad_core::Error>(())
/// ```
#[macro_export]
macro_rules! with_simd {
    (@token $token:expr, $simd:pat => $body:expr) => {{
        let token = $token;
        let $simd = token;
        $crate::backend::simd::Simd::vectorize(
            token,
            #[inline(always)]
            || $body,
        )
    }};
    ($level:expr, $simd:pat => $body:expr) => {
        match $level {
            #[cfg(target_arch = "x86_64")]
            $crate::backend::simd::Level::Avx512(token) => $crate::with_simd!(@token token, $simd => $body),
            #[cfg(target_arch = "x86_64")]
            $crate::backend::simd::Level::Avx2(token) => $crate::with_simd!(@token token, $simd => $body),
            _ => $crate::with_simd!(@token $crate::backend::baseline_simd(), $simd => $body),
        }
    };
}

/// The token of the instructions that every processor of the target has.
#[inline(always)]
pub fn baseline_simd() -> impl Simd {
    cfg_select! {
        target_arch = "x86_64" => { Level::baseline().as_sse2().expect("SSE2 is part of x86-64") }
        target_arch = "aarch64" => { Level::baseline().as_neon().expect("NEON is part of AArch64") }
        _ => { fearless_simd::Fallback::new() }
    }
}

/// The host's threads and vector instructions.
#[derive(Clone, Debug)]
pub struct Cpu {
    /// The threads.
    pub pool: Arc<rayon::ThreadPool>,
    /// The vector instructions to use.
    pub level: Level,
    /// That of a run without a GPU.
    pub stopwatch: Stopwatch,
}

impl Cpu {
    pub(super) fn open(threads: Option<usize>) -> Result<Self> {
        let cores = cores();
        let (threads, limit) = (threads.unwrap_or(cores), (4 * cores).max(256));
        if !(1..=limit).contains(&threads) {
            return Err(Error::input(format!("cannot run on {threads} threads, only on 1 to {limit}"))
                .with_remedy(format!("leave the number out to get one for each core, {cores} here")));
        }
        let level = chosen_level()?;
        let builder = rayon::ThreadPoolBuilder::new().thread_name(|index| format!("pentad-{index}"));
        let pool = builder.num_threads(threads).build().map_err(|cause| {
            Error::failure(format!("cannot start {threads} threads: {cause}")).with_remedy("ask for fewer")
        })?;
        Ok(Self { pool: Arc::new(pool), level, stopwatch: Stopwatch::default() })
    }

    /// The number of threads.
    pub fn threads(&self) -> usize {
        self.pool.current_num_threads()
    }

    /// The same with at most so many threads. Short tasks wander among spare threads, and leave their caches behind.
    pub fn with_at_most(&self, threads: usize) -> Result<Self> {
        let pool = if threads < self.threads() { Self::open(Some(threads))?.pool } else { self.pool.clone() };
        Ok(Self { pool, ..self.clone() })
    }

    /// `AVX-512`, `AVX2`, `NEON` or `baseline`.
    pub fn level_name(&self) -> &'static str {
        level_name(self.level)
    }

    /// The same threads at each SIMD level that this machine can run, the widest first.
    pub fn levels(&self) -> Vec<Self> {
        levels().into_iter().map(|level| Self { level, ..self.clone() }).collect()
    }

    /// The floating-point operations in a second of all threads, at best, doing nothing but multiply-adds.
    pub fn peak_flops(&self, precision: Precision) -> f64 {
        let burst = || match precision {
            Precision::F32 => with_simd!(self.level, simd => multiply_adds::<f32, _>(simd)),
            Precision::F64 => with_simd!(self.level, simd => multiply_adds::<f64, _>(simd)),
        };
        let rates = (0..20).map(|_| {
            let start = Instant::now();
            self.pool.broadcast(|_| burst()).iter().sum::<f64>() / start.elapsed().as_secs_f64()
        });
        rates.fold(0.0, f64::max)
    }

    /// The best of a few copies in which each thread moves memory that it touched first.
    pub(super) fn copy_bandwidth(&self) -> f64 {
        let threads = self.threads() as u64;
        // No processor has 32 MiB of cache for each core, or 256 MiB for a few.
        let total = (threads * (32 << 20)).clamp(128 << 20, 2 << 30).min(memory::free_bytes() / 8);
        let words = (total / threads / 8).max(1) as usize;
        let pairs = self.pool.broadcast(|_| Mutex::new((varied_words(words), vec![1; words])));
        let seconds = (0..5).map(|_| {
            let start = Instant::now();
            self.pool.broadcast(|thread| {
                let (from, to) = &mut *pairs[thread.index()].lock().unwrap_or_else(PoisonError::into_inner);
                black_box(to).copy_from_slice(from);
            });
            start.elapsed().as_secs_f64()
        });
        (16 * words * self.threads()) as f64 / seconds.fold(f64::INFINITY, f64::min)
    }
}

/// Runs twelve independent chains of multiply-adds, which fill the pipelines of any core and fit sixteen
/// registers, for some milliseconds. Returns the number of operations.
#[inline(always)]
fn multiply_adds<T: Float, S: Simd>(simd: S) -> f64 {
    const ROUNDS: usize = 1 << 21;
    let opaque = |value: usize| T::from_f64(black_box(value as f64) / 16.0);
    let (factor, term) = (Lanes::splat(simd, opaque(7)), Lanes::splat(simd, opaque(5)));
    let mut chains = [term; 12];
    for (index, chain) in chains.iter_mut().enumerate() {
        *chain = Lanes::splat(simd, opaque(index));
    }
    for _ in 0..ROUNDS {
        for chain in &mut chains {
            *chain = chain.mul_add(factor, term);
        }
    }
    (2 * ROUNDS * black_box(chains).len() * Lanes::<T, S>::LEN) as f64
}

/// The cores that this process may use, given its affinity mask and its cgroup's quota.
pub(super) fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

fn processors() -> Option<System> {
    System::new_with_specifics(RefreshKind::nothing().with_cpu(CpuRefreshKind::nothing())).ok()
}

/// The cores of the machine, whichever of them this process may use, or 0 if that is unknown.
pub(super) fn cores_of_machine() -> usize {
    processors().map_or(0, |system| system.cpus().len())
}

pub(super) fn processor_name() -> String {
    let system = processors();
    let brand = system.as_ref().and_then(|system| system.cpus().first()).map(|cpu| cpu.brand().trim());
    brand.filter(|brand| !brand.is_empty()).unwrap_or(std::env::consts::ARCH).into()
}

pub(super) fn level_name(level: Level) -> &'static str {
    match level {
        #[cfg(target_arch = "x86_64")]
        Level::Avx512(_) => "AVX-512",
        #[cfg(target_arch = "x86_64")]
        Level::Avx2(_) => "AVX2",
        #[cfg(target_arch = "aarch64")]
        Level::Neon(_) => "NEON",
        _ => "baseline",
    }
}

fn levels() -> Vec<Level> {
    let best = Level::new();
    cfg_select! {
        target_arch = "x86_64" => {
            let (avx512, avx2) = (best.as_avx512().map(Level::Avx512), best.as_avx2().map(Level::Avx2));
            [avx512, avx2, best.as_sse2().map(Level::Sse2)].into_iter().flatten().collect()
        }
        _ => { vec![best] }
    }
}

/// The widest level, or the one that `PENTAD_SIMD` names.
pub(super) fn chosen_level() -> Result<Level> {
    level_named(&std::env::var_os("PENTAD_SIMD").unwrap_or_default().to_string_lossy())
}

fn level_named(name: &str) -> Result<Level> {
    let plain = |name: &str| name.trim().to_ascii_lowercase().replace('-', "");
    let levels = levels();
    let level = match plain(name).as_str() {
        "" => levels.first(),
        "baseline" => levels.last(),
        name => levels.iter().find(|&&level| plain(level_name(level)) == name),
    };
    level.copied().ok_or_else(|| {
        let names: Vec<_> = levels.iter().map(|&level| plain(level_name(level))).collect();
        Error::input(format!("PENTAD_SIMD is `{name}`, which is not a SIMD level of this processor"))
            .with_remedy(format!("unset it, or choose from {}", names.join(", ")))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lanes<S: Simd>(_: S) -> usize {
        Lanes::<f32, S>::LEN
    }

    #[test]
    fn each_level_runs_at_its_own_width() {
        for cpu in Cpu::open(Some(1)).unwrap().levels() {
            let expected = match cpu.level_name() {
                "AVX-512" => 16,
                "AVX2" => 8,
                _ => 4,
            };
            assert_eq!(with_simd!(cpu.level, simd => lanes(simd)), expected);
        }
    }

    #[test]
    fn levels_are_chosen_by_name() {
        for name in levels().into_iter().map(level_name) {
            assert_eq!(level_name(level_named(name).unwrap()), name);
        }
        assert_eq!(with_simd!(level_named("Baseline").unwrap(), simd => lanes(simd)), 4);
        assert!(level_named("mmx").unwrap_err().to_string().contains("PENTAD_SIMD is `mmx`"));
    }
}
