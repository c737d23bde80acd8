//! Switching between stacks. libc's `swapcontext` would add a system call to every barrier.

use super::memory::at;
use std::arch::naked_asm;

/// Pushes the registers that a call must preserve, stores the stack pointer in `save`, and carries on
/// where the stack at `resume` left off.
///
/// # Safety
///
/// `resume` came from [`prepare`] or through `save`, on this thread, and has not been resumed since.
#[unsafe(naked)]
pub unsafe extern "C" fn switch(save: *mut usize, resume: usize) {
    #[cfg(target_arch = "x86_64")]
    naked_asm!(
        "push rbp; push rbx; push r12; push r13; push r14; push r15",
        "mov [rdi], rsp",
        "mov rsp, rsi",
        "pop r15; pop r14; pop r13; pop r12; pop rbx; pop rbp",
        "ret",
    );
    #[cfg(target_arch = "aarch64")]
    naked_asm!(
        "stp x29, x30, [sp, #-160]!",
        "stp x19, x20, [sp, #16]; stp x21, x22, [sp, #32]; stp x23, x24, [sp, #48]",
        "stp x25, x26, [sp, #64]; stp x27, x28, [sp, #80]",
        "stp d8, d9, [sp, #96]; stp d10, d11, [sp, #112]; stp d12, d13, [sp, #128]; stp d14, d15, [sp, #144]",
        "mov x2, sp",
        "str x2, [x0]",
        "mov sp, x1",
        "ldp x19, x20, [sp, #16]; ldp x21, x22, [sp, #32]; ldp x23, x24, [sp, #48]",
        "ldp x25, x26, [sp, #64]; ldp x27, x28, [sp, #80]",
        "ldp d8, d9, [sp, #96]; ldp d10, d11, [sp, #112]; ldp d12, d13, [sp, #128]; ldp d14, d15, [sp, #144]",
        "ldp x29, x30, [sp], #160",
        "ret",
    );
}

/// A stack pointer from which [`switch`] calls `start`, which must never return.
///
/// # Safety
///
/// `top` is a multiple of 16, and the memory below it is an unused stack.
pub unsafe fn prepare(top: usize, start: unsafe extern "C" fn()) -> usize {
    // On x86-64 a word lies above the return address, as a function finds its stack after a call.
    const WORDS: usize = if cfg!(target_arch = "x86_64") { 8 } else { 20 };
    const RETURN_ADDRESS: usize = if cfg!(target_arch = "x86_64") { 6 } else { 1 };
    let mut frame = [0; WORDS];
    frame[RETURN_ADDRESS] = start as usize;
    let pointer = top - size_of_val(&frame);
    // SAFETY: the caller vouches for the memory and its alignment.
    unsafe { at(pointer).cast::<[usize; WORDS]>().write(frame) };
    pointer
}
