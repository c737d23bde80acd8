//! The emulator itself, which needs Linux's signals and loader, and switches stacks in assembly.

mod block;
mod compiler;
mod driver;
mod fault;
mod fibre;
mod memory;
mod module;

pub use driver::Emulator;
