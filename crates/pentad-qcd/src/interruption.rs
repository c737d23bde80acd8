//! Gives up a measurement, which may take hours, as soon as the user wants the run to stop.

use pentad_core::communicator::Communicator;
use pentad_core::solver::Interrupt;
use pentad_core::{Error, Result};
use std::sync::{Mutex, MutexGuard, PoisonError};

#[derive(Default)]
struct State {
    interrupt: Option<Interrupt>,
    has_fired: bool,
}

/// An engine's interrupt, while the work under way allows one.
#[derive(Default)]
pub struct Interruption(Mutex<State>);

impl Interruption {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The result of some work, or none if it was interrupted.
    pub fn allow<T>(
        &self,
        interrupt: Option<&Interrupt>,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<Option<T>> {
        self.state().interrupt = interrupt.cloned();
        let outcome = work();
        if std::mem::take(&mut *self.state()).has_fired { Ok(None) } else { outcome.map(Some) }
    }

    fn is_wanted(&self) -> bool {
        self.state().interrupt.as_ref().is_some_and(|interrupt| interrupt())
    }

    fn fire(&self) -> Result<()> {
        self.state().has_fired = true;
        Err(Error::failure("the step was interrupted"))
    }

    /// Fails if a lone rank is to stop. Several must stop together, which they do in [`sum`](Self::sum).
    pub fn poll(&self, ranks: &Communicator) -> Result<()> {
        if ranks.size() == 1 && self.is_wanted() { self.fire() } else { Ok(()) }
    }

    /// Adds up the sums of all ranks, and fails on all if any is to stop. That costs no message of its own.
    pub fn sum(&self, ranks: &Communicator, sums: &mut Vec<f64>) -> Result<()> {
        if ranks.size() == 1 || sums.is_empty() {
            return self.poll(ranks);
        }
        sums.push(f64::from(self.is_wanted()));
        ranks.sum(sums)?;
        if sums.pop() == Some(0.0) { Ok(()) } else { self.fire() }
    }
}
