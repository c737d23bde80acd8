//! What this machine offers, and what it lacks.

use super::{Device, cpu, memory};
use crate::cache;
use crate::gpu::{Cufft, Nvrtc, System};
use crate::report::{Fact, binary_size};

/// The processor, memory, driver, GPUs, compiler and cache, with a remedy for each that is missing.
pub fn survey() -> Vec<Fact> {
    let level =
        cpu::chosen_level().map_or_else(|error| error.to_string(), |level| cpu::level_name(level).into());
    let mut facts = vec![
        Fact::new("Processor", cpu::processor_name()),
        Fact::new("Cores", cpu::cores().to_string()),
        Fact::new("SIMD level", level),
        Fact::new("Free memory", binary_size(memory::free_bytes())),
    ];
    let (mut newest, mut architecture) = (None, None);
    match System::start() {
        Err(error) => facts.push(Fact::new("CUDA driver", error.to_string())),
        Ok(system) => {
            facts.push(Fact::new("CUDA driver", format!("CUDA {}", system.version)));
            newest = Some(system.version.major);
            for number in 0..system.gpus {
                let card = system.properties(number);
                architecture = architecture.or(card.as_ref().ok().map(|card| card.architecture));
                let text = card.map_or_else(|error| error.to_string(), |card| card.to_string());
                facts.push(Fact::new(format!("GPU {}", Device::Cuda(number)), text));
            }
        }
    }
    let nvrtc = Nvrtc::find(newest, architecture);
    facts.push(Fact::new("NVRTC", nvrtc.map_or_else(|error| error.to_string(), |nvrtc| nvrtc.to_string())));
    facts.push(Fact::new("cuFFT", Cufft::find().map_or_else(|error| error.to_string(), ToString::to_string)));
    let folder = cache::folder().map(|folder| folder.display().to_string());
    facts.push(Fact::new("Cache", folder.unwrap_or("none; set PENTAD_CACHE to a folder".into())));
    facts
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_survey_answers_with_or_without_a_gpu() {
        let facts = super::survey();
        for name in ["Cores", "SIMD level", "Free memory", "CUDA driver", "NVRTC", "Cache"] {
            assert!(
                facts.iter().any(|fact| fact.name == name && !fact.value.is_empty()),
                "{name} in {facts:?}"
            );
        }
    }
}
