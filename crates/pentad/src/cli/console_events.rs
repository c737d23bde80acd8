//! What Windows has in place of signals: Ctrl-C, Ctrl-Break and the closing of the console.

use super::Exit;
use crate::RunOptions;
use pentad_core::{Error, Result};
use std::sync::OnceLock;
use std::sync::atomic::Ordering;

const CTRL_CLOSE_EVENT: u32 = 2;

static RUN: OnceLock<RunOptions> = OnceLock::new();

#[link(name = "kernel32")]
unsafe extern "system" {
    safe fn SetConsoleCtrlHandler(handler: extern "system" fn(u32) -> i32, is_added: i32) -> i32;
}

/// Runs on a thread of its own.
extern "system" fn handle(event: u32) -> i32 {
    if RUN.wait().has_no_state.load(Ordering::Relaxed) {
        std::process::exit(Exit::Stopped as i32);
    }
    RUN.wait().stop.store(true, Ordering::Relaxed);
    if event == CTRL_CLOSE_EVENT {
        // The process ends when this returns, or else after five seconds, in which it can save.
        std::thread::sleep(std::time::Duration::MAX);
    }
    1
}

/// Makes each event stop this process's run.
pub fn catch_stops(options: &RunOptions) -> Result<()> {
    RUN.get_or_init(|| options.clone());
    match SetConsoleCtrlHandler(handle, 1) {
        0 => Err(Error::failure(format!("cannot catch Ctrl-C: {}", std::io::Error::last_os_error()))),
        _ => Ok(()),
    }
}
