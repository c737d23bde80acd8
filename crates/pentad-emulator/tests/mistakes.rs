//! The emulator reports the mistakes that a card may let pass.

use pentad_core::Result;
use pentad_core::gpu::{Arg, Buffer, Kernel};

/// A kernel with this body, and the 61 floats that are its `x`.
fn prepare(body: &str) -> (Kernel, Buffer<f32>) {
    let gpu = pentad_emulator::gpu();
    let source =
        format!("extern \"C\" __global__ void test(float* x) {{ const int t = threadIdx.x;\n{body} }}");
    let kernel = gpu.compile("mistake", &source).unwrap().kernel("test").unwrap();
    (kernel.with_shared_bytes(64).unwrap(), gpu.zeroed(61).unwrap())
}

fn launch(kernel: &Kernel, args: &[Arg]) -> Result<()> {
    // SAFETY: the emulator checks the arguments, and each stray access below stays within its guards.
    unsafe { kernel.launch([2, 1, 1], 61, args) }
}

/// The mistake is reported in both orders of running, so the first report left the emulator usable.
fn assert_reported(body: &str, expected: &str) {
    let (kernel, x) = prepare(body);
    for _ in 0..2 {
        let error = launch(&kernel, &[Arg::of(&x)]).unwrap_err();
        assert!(error.message().contains(expected), "{body}: {error}");
    }
}

#[pentad_emulator::test]
fn stray_accesses_are_located() {
    assert_reported("if (t == 7) x[0] = x[100];", "thread 7 touches byte 400 of a buffer of 244 bytes");
    assert_reported("x[t + 1] = 1;", "writes byte 244 of a buffer of 244 bytes");
    assert_reported("x[t - 1] = 1;", "writes byte -4 of a buffer");
    assert_reported(
        "DYNAMIC_SHARED(float, s); if (t <= 16) s[t] = 1;",
        "byte 64, outside its dynamic shared",
    );
    assert_reported("__shared__ float s[60]; s[t] = 1; __syncthreads(); x[t] = s[0];", "outside an array");
    assert_reported("*(float4*)(x + 1) = make_float4(1, 2, 3, 4);", "misaligned");
}

#[pentad_emulator::test]
fn deadlocks_are_errors() {
    assert_reported(
        "if (t % 2) __syncwarp(); __syncthreads();",
        "at line 2 for lanes 0xffffffff that do not",
    );
    assert_reported("__syncwarp(1);", "leave out its own");
    assert_reported("if (t % 2) __syncthreads();\nelse __syncthreads();", "barriers of lines 3 and 2");
}

#[pentad_emulator::test]
fn arguments_must_match_in_number_and_size() {
    let (kernel, x) = prepare("x[t] = 1;");
    for args in [&[][..], &[Arg::value(&1_u32)], &[Arg::of(&x), Arg::of(&x)]] {
        let error = launch(&kernel, args).unwrap_err();
        assert!(error.message().contains("takes arguments of [8] bytes"), "{error}");
    }
}

#[pentad_emulator::test]
fn what_is_undefined_reads_as_nan() -> Result<()> {
    for body in [
        "__shared__ float s[61]; x[t] = s[t]; s[t] = 1;",
        "DYNAMIC_SHARED(float, s); x[t] = s[0]; __syncthreads(); s[0] = 1;",
        "if (t % 32 == 0) { x[t] = x[-1]; return; } x[t] = __shfl_sync(FULL_WARP, 1.f, 0);",
    ] {
        let (kernel, x) = prepare(body);
        launch(&kernel, &[Arg::of(&x)])?;
        assert!(x.to_vec()?.iter().all(|value| value.is_nan()), "{body}");
    }
    Ok(())
}

#[pentad_emulator::test]
fn a_missing_barrier_shows_within_two_launches() -> Result<()> {
    let (kernel, x) = prepare("__shared__ float s; if (t == 0) s = 1; __syncwarp(); x[t] = s;");
    launch(&kernel, &[Arg::of(&x)])?;
    assert_eq!(x.to_vec()?, [1.0; 61]);
    launch(&kernel, &[Arg::of(&x)])?;
    assert!(x.to_vec()?[32..].iter().all(|value| value.is_nan()));
    Ok(())
}
