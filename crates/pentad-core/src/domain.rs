//! What all components of a run share: the device and its stream, the ranks, and the division of space among them.

use crate::Result;
use crate::backend::Backend;
use crate::communicator::{Communicator, Tag};
use crate::decomposition::Decomposition;
use crate::gpu::Gpu;

/// One rank's view of a run.
///
/// All components queue their work on its one stream, so each sees what the others have queued before.
#[derive(Clone, Debug)]
pub struct Domain {
    /// The device. A GPU has a stream that no other run uses.
    pub backend: Backend,
    /// The ranks.
    pub ranks: Communicator,
    parts: Vec<usize>,
}

impl Domain {
    /// The domain of a run with so many ranks along each axis, x first. Further axes have one.
    pub fn new(backend: &Backend, ranks: Communicator, parts: &[usize]) -> Result<Self> {
        assert_eq!(parts.iter().product::<usize>(), ranks.size());
        let gpu = backend.gpu.as_ref().map(Gpu::fork).transpose()?;
        Ok(Self { backend: Backend { gpu, ..backend.clone() }, ranks, parts: parts.into() })
    }

    /// That of a rank on its own.
    pub fn alone(backend: &Backend) -> Result<Self> {
        Self::new(backend, Communicator::default(), &[])
    }

    /// The same on the back end's own stream, for work that other libraries synchronise with through that stream.
    pub fn on_stream_of(backend: &Backend) -> Self {
        Self { backend: backend.clone(), ranks: Communicator::default(), parts: Vec::new() }
    }

    /// The same for one component among several, whose messages have a tag of their own.
    #[must_use]
    pub fn tagged(&self, tag: Tag) -> Self {
        Self { ranks: self.ranks.tagged(tag), ..self.clone() }
    }

    /// The GPU, if the work runs on one.
    pub fn gpu(&self) -> Option<&Gpu> {
        self.backend.gpu.as_ref()
    }

    /// The grid of ranks, over `N` axes.
    pub fn decomposition<const N: usize>(&self) -> Decomposition<N> {
        assert!(self.parts.iter().skip(N).all(|&count| count == 1));
        Decomposition(std::array::from_fn(|axis| self.parts.get(axis).copied().unwrap_or(1)))
    }

    /// Waits for all the work that has been queued, and reports any fault in it.
    pub fn synchronize(&self) -> Result<()> {
        self.gpu().map_or(Ok(()), Gpu::synchronize)
    }
}
