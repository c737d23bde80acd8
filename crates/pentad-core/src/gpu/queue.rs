//! Sources that are collected first, and then compiled in parallel.

use super::{Gpu, Module, lock};
use crate::Result;
use rayon::ThreadPool;
use rayon::prelude::*;
use std::cmp::Reverse;
use std::sync::{Arc, Mutex, OnceLock};

/// The modules that a solver will need. Equal sources are compiled once.
#[derive(Debug)]
pub struct CompileQueue {
    gpu: Gpu,
    modules: Mutex<Vec<QueuedModule>>,
}

/// A source in a [`CompileQueue`].
#[derive(Clone, Debug)]
pub struct QueuedModule(Arc<Source>);

#[derive(Debug)]
struct Source {
    gpu: Gpu,
    name: String,
    text: String,
    compiled: OnceLock<Result<Module>>,
}

impl CompileQueue {
    /// An empty queue for this stream.
    pub fn new(gpu: &Gpu) -> Self {
        Self { gpu: gpu.clone(), modules: Mutex::default() }
    }

    /// Adds a source, as [`Gpu::compile`] takes it.
    pub fn push(&self, name: &str, text: String) -> QueuedModule {
        let mut modules = lock(&self.modules);
        if let Some(module) = modules.iter().find(|module| module.0.text == text) {
            return module.clone();
        }
        let source = Source { gpu: self.gpu.clone(), name: name.into(), text, compiled: OnceLock::new() };
        let module = QueuedModule(Arc::new(source));
        modules.push(module.clone());
        module
    }

    /// Compiles all sources so far on the CPU's threads. The longest start first, as they tend to take longest.
    pub fn compile(&self, pool: &ThreadPool) -> Result<()> {
        let mut modules = lock(&self.modules).clone();
        modules.sort_by_key(|module| Reverse(module.0.text.len()));
        pool.install(|| modules.iter().par_bridge().for_each(|module| drop(module.get())));
        // Which error is given does not depend on the threads.
        modules.iter().try_for_each(|module| module.get().map(drop))
    }
}

impl QueuedModule {
    /// The module, which is compiled now unless its queue has done that.
    pub fn get(&self) -> Result<&Module> {
        let Source { gpu, name, text, compiled } = &*self.0;
        compiled.get_or_init(|| gpu.compile(name, text)).as_ref().map_err(Clone::clone)
    }
}
