//! Makes an error of a kernel's crash, which would otherwise end all the tests without a word.

use std::ffi::{c_int, c_void};
use std::sync::OnceLock;

const SIGNALS: [c_int; 5] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGTRAP, libc::SIGFPE];

/// What was done with each signal before.
static FORMER: OnceLock<[libc::sigaction; SIGNALS.len()]> = OnceLock::new();

/// What a thread of a kernel did wrong.
#[derive(Clone, Copy, Debug)]
pub enum Fault {
    /// It touched this forbidden address.
    Address(usize),
    /// It failed one of the compiler's checks.
    Trap,
    /// It divided an integer by zero.
    Division,
}

/// Installs the handler, once.
pub fn catch() {
    FORMER.get_or_init(|| {
        // SAFETY: zeros are a valid `sigaction`, and `handle` has the signature that `SA_SIGINFO` asks for.
        SIGNALS.map(|signal| unsafe {
            let [mut action, mut former]: [libc::sigaction; 2] = std::mem::zeroed();
            action.sa_sigaction = handle as *const () as usize;
            // The handler leaves by a switch of stacks, which would not unblock the signal.
            action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK | libc::SA_NODEFER;
            libc::sigaction(signal, &action, &mut former);
            former
        })
    });
}

unsafe extern "C" fn handle(signal: c_int, information: *mut libc::siginfo_t, _: *mut c_void) {
    super::block::abandon(match signal {
        // SAFETY: the system passes valid information, which for these signals has an address.
        libc::SIGSEGV | libc::SIGBUS => Fault::Address(unsafe { (*information).si_addr() }.addr()),
        libc::SIGFPE => Fault::Division,
        _ => Fault::Trap,
    });
    // No kernel was running. The instruction is repeated on return, and meets the former handler.
    if let (Some(former), Some(index)) = (FORMER.get(), SIGNALS.iter().position(|&other| other == signal)) {
        // SAFETY: this puts back an action that the system gave us.
        unsafe { libc::sigaction(signal, &former[index], std::ptr::null_mut()) };
    }
}
