//! What holds on any GPU. The tests run on the emulator, or on a real card under `PENTAD_DEVICE=cuda`.

use bytemuck::{Pod, Zeroable};
use half::f16;
use pentad_core::backend::{Backend, Device};
use pentad_core::communicator::{Communicator, on_thread_ranks};
use pentad_core::copier::Copier;
use pentad_core::gpu::{Arg, Buffer, Gpu, Kernel, Timer};
use pentad_core::grid::Region;
use pentad_core::number::{Float, Real, Tape};
use pentad_core::stopwatch::Activity;
use pentad_core::{Error, Result};

const SOURCE: &str = include_str!("runtime.cu");

fn gpu() -> Gpu {
    match std::env::var("PENTAD_DEVICE").map(|name| name.parse().unwrap()) {
        Ok(Device::Cuda(number)) => Gpu::open(number).unwrap(),
        _ => pentad_emulator::gpu(),
    }
}

fn kernel(gpu: &Gpu, name: &str) -> Result<Kernel> {
    gpu.compile("runtime", SOURCE)?.kernel(name)
}

fn launch(kernel: &Kernel, grid: [usize; 3], block: usize, args: &[Arg]) -> Result<()> {
    // SAFETY: each test sizes its buffers for its launch.
    unsafe { kernel.launch(grid, block, args) }
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Line {
    slope: f64,
    offset: f32,
    len: u32,
}

fn add_line(kernel: &Kernel, y: &Buffer<f64>, slope: f64) -> Result<()> {
    let line = Line { slope, offset: 0.5, len: y.len() as u32 };
    launch(kernel, [y.len().div_ceil(96), 1, 1], 96, &[Arg::of(y), Arg::value(&line)])
}

#[pentad_emulator::test]
fn buffers_hold_what_is_written_and_check_their_bounds() -> Result<()> {
    let gpu = gpu();
    for len in [5, 300_001] {
        let mut values: Vec<u32> = (1..=len).collect();
        let mut buffer = gpu.upload(&values)?;
        buffer.write(3, &[70, 80])?;
        values[3..5].copy_from_slice(&[70, 80]);
        assert_eq!(buffer.to_vec()?, values);
        let mut pair = [0; 2];
        buffer.read(2, &mut pair)?;
        assert_eq!(pair, [3, 70]);
        assert!(buffer.read(buffer.len() - 1, &mut pair).is_err());
        assert!(buffer.write(usize::MAX, &pair).is_err());
        buffer.clear()?;
        assert!(buffer.to_vec()?.iter().all(|&value| value == 0));
    }
    let mut empty = gpu.zeroed::<f64>(0)?;
    empty.clear()?;
    assert!(empty.to_vec()?.is_empty());
    Ok(())
}

#[pentad_emulator::test]
fn running_out_of_memory_names_the_need_and_what_is_free() -> Result<()> {
    let gpu = gpu();
    let held = gpu.zeroed::<u8>(1 << 20)?;
    for len in [gpu.properties().total_bytes as usize / 8, usize::MAX] {
        let error = gpu.zeroed::<f64>(len).unwrap_err().to_string();
        assert!(error.contains("needs") && error.contains("are free"), "{error}");
    }
    assert_eq!(held.to_vec()?[0], 0);
    Ok(())
}

#[pentad_emulator::test]
fn every_thread_of_a_three_dimensional_grid_runs() -> Result<()> {
    let gpu = gpu();
    let (names, threads) = (gpu.zeroed::<u32>(24)?, gpu.zeroed::<u64>(1)?);
    let address = threads.address();
    launch(&kernel(&gpu, "name_blocks")?, [2, 3, 4], 33, &[Arg::of(&names), Arg::value(&address)])?;
    let expected: Vec<_> = (0..24).map(|n| n % 2 + n / 2 % 3 * 100 + n / 6 * 10_000).collect();
    assert_eq!((names.to_vec()?, threads.to_vec()?), (expected, vec![24 * 33]));
    Ok(())
}

#[pentad_emulator::test]
fn limits_are_errors_and_an_empty_grid_is_not() -> Result<()> {
    let gpu = gpu();
    let add = kernel(&gpu, "add_line")?;
    assert_eq!(add.max_threads(), 256);
    add_line(&add, &gpu.zeroed(0)?, 1.0)?;
    for (grid, block) in [([1, 1, 1], 257), ([1, 1, 1], 0), ([1, 65_536, 1], 32), ([1 << 31, 1, 1], 32)] {
        assert!(launch(&add, grid, block, &[]).unwrap_err().message().contains("the limit is"));
    }
    let most = gpu.properties().shared_bytes_per_block;
    assert!(add.with_shared_bytes(most + 1).is_err());
    assert_eq!(add.with_shared_bytes(most)?.blocks_per_multiprocessor(256)?, 1);
    assert!(add.blocks_per_multiprocessor(256)? > 1);
    assert!(kernel(&gpu, "absent").unwrap_err().message().contains("no kernel `absent`"));
    let error = gpu.compile("broken", "\n\nint f() { return missing; }").unwrap_err();
    assert!(["broken.cu:3", "broken.cu(3)"].iter().any(|place| error.message().contains(place)), "{error}");
    Ok(())
}

#[pentad_emulator::test]
fn warps_shuffle_and_vote() -> Result<()> {
    let gpu = gpu();
    let out = gpu.zeroed::<[f64; 9]>(64)?;
    launch(&kernel(&gpu, "exchange")?, [1; 3], 64, &[Arg::of(&out)])?;
    for (t, row) in (0_u32..).zip(out.to_vec()?) {
        let (first, lane) = (t / 32 * 32, t % 32);
        let expected = [
            first + 3,
            if lane >= 3 { t - 3 } else { t },
            if t % 8 < 6 { t + 2 } else { t },
            t ^ 5,
            (0..32).filter(|lane| (first + lane) % 3 == 0).map(|lane| 1 << lane).sum(),
            if first == 0 { 2 } else { 1 },
            first + 2 - t % 2,
            13,
            if lane < 20 { 20 } else { 0 },
        ];
        let mut expected = expected.map(f64::from);
        expected[0] += 0.5;
        assert_eq!(row, expected, "thread {t}");
    }
    Ok(())
}

#[pentad_emulator::test]
fn barriers_order_static_and_dynamic_shared_memory() -> Result<()> {
    let gpu = gpu();
    // The ring lies beyond the 48 KiB that a kernel has without asking.
    let (turns, offset) = (501_u32, 13_000_u32);
    for block in [1, 45, 1024] {
        let rotate = kernel(&gpu, "rotate")?.with_shared_bytes(4 * (offset + block) as usize)?;
        let values = gpu.upload(&Vec::from_iter(0..2 * block))?;
        for _ in 0..2 {
            launch(
                &rotate,
                [2, 1, 1],
                block as usize,
                &[Arg::of(&values), Arg::value(&turns), Arg::value(&offset)],
            )?;
        }
        let expected: Vec<_> = (0..2 * block).map(|i| i / block * block + (i + 2 * turns) % block).collect();
        assert_eq!(values.to_vec()?, expected);
    }
    Ok(())
}

#[pentad_emulator::test]
fn a_graph_replays_frozen_arguments_and_outlives_its_kernels() -> Result<()> {
    let gpu = gpu();
    let (y, mut z) = (gpu.zeroed(200)?, gpu.upload(&[9.0; 3])?);
    let add = kernel(&gpu, "add_line")?;
    let graph = gpu.record(|| {
        z.clear()?;
        add_line(&add, &z, 1.0)?;
        [1.0, 2.0].into_iter().try_for_each(|slope| add_line(&add, &y, slope))
    })?;
    drop(add);
    assert_eq!((y.to_vec()?, z.to_vec()?), (vec![0.0; 200], vec![9.0; 3]));
    // SAFETY: `y` and `z` are alive.
    let seconds = gpu.time(|| (0..3).try_for_each(|_| unsafe { graph.launch() }))?;
    assert!(seconds > 0.0 && seconds < 10.0, "{seconds}");
    assert_eq!(y.to_vec()?, Vec::from_iter((0..200).map(|i| f64::from(9 * i + 3))));
    assert_eq!(z.to_vec()?, [0.5, 1.5, 2.5]);
    Ok(())
}

#[pentad_emulator::test]
fn a_failed_recording_leaves_the_stream_usable() -> Result<()> {
    let gpu = gpu();
    let (y, add) = (gpu.zeroed(2)?, kernel(&gpu, "add_line")?);
    let error = gpu.record(|| add_line(&add, &y, 5.0).and(Err(Error::failure("given up")))).unwrap_err();
    assert_eq!(error.message(), "given up");
    let error = gpu.record(|| y.to_vec().map(drop)).unwrap_err();
    assert!(error.message().contains("being recorded"), "{error}");
    add_line(&add, &y, 1.0)?;
    assert_eq!(y.to_vec()?, [0.5, 1.5]);
    Ok(())
}

#[pentad_emulator::test]
fn forks_compile_record_and_run_in_parallel() -> Result<()> {
    let gpu = gpu();
    let rank = |turns: u32| {
        let gpu = gpu.fork()?;
        let rotate = kernel(&gpu, "rotate")?.with_shared_bytes(4 * 100)?;
        let values = gpu.upload(&Vec::from_iter(0..100_u32))?;
        let graph = gpu.record(|| {
            launch(&rotate, [1; 3], 100, &[Arg::of(&values), Arg::value(&turns), Arg::value(&0)])
        })?;
        // SAFETY: `values` is alive.
        (0..21).try_for_each(|_| unsafe { graph.launch() })?;
        values.to_vec()
    };
    std::thread::scope(|scope| {
        for (turns, thread) in [31, 32, 33].map(|turns| (turns, scope.spawn(move || rank(turns)))) {
            assert_eq!(thread.join().unwrap()?, Vec::from_iter((0..100).map(|i| (i + 21 * turns) % 100)));
        }
        Ok(())
    })
}

#[pentad_emulator::test]
fn halves_convert_as_ieee_says() -> Result<()> {
    let gpu = gpu();
    // Every half, with the tie above it and a neighbour on each side of that.
    let halves: Vec<_> = (0..3 << 16).map(|i| f16::from_bits((i / 3) as u16)).collect();
    let next = |half: f16| f16::from_bits(half.to_bits().wrapping_add(1));
    let tie = |half: f16| (half.to_f32() + next(half).to_f32().clamp(-65_536.0, 65_536.0)) / 2.0;
    let floats: Vec<_> =
        (0..).zip(&halves).map(|(i, &h)| f32::from_bits(tie(h).to_bits() - 1 + i % 3)).collect();
    let doubles: Vec<_> =
        (0..).zip(&halves).map(|(i, &h)| f64::from_bits(f64::from(tie(h)).to_bits() - 1 + i % 3)).collect();
    let (wide, narrow) = (gpu.zeroed::<f32>(halves.len())?, gpu.zeroed::<[f16; 2]>(halves.len())?);
    let inputs = (gpu.upload(&halves)?, gpu.upload(&floats)?, gpu.upload(&doubles)?);
    let args = [Arg::of(&inputs.0), Arg::of(&wide), Arg::of(&inputs.1), Arg::of(&inputs.2), Arg::of(&narrow)];
    launch(&kernel(&gpu, "convert")?, [halves.len() / 256, 1, 1], 256, &args)?;

    let same = |a: f32, b: f32| a.to_bits() == b.to_bits() || a.is_nan() && b.is_nan();
    for (i, (wide, narrow)) in wide.to_vec()?.into_iter().zip(narrow.to_vec()?).enumerate() {
        assert!(same(wide, halves[i].to_f32()), "{} became {wide}", halves[i]);
        // The double lies on the same side of the tie as the float, so it must round the same way.
        let expected = f16::from_f32(floats[i]).to_f32();
        assert!(narrow.iter().all(|half| same(half.to_f32(), expected)), "{} became {narrow:?}", floats[i]);
    }
    Ok(())
}

#[pentad_emulator::test]
fn the_reciprocal_is_correctly_rounded() -> Result<()> {
    let gpu = gpu();
    let wrong = gpu.zeroed::<u32>(1)?;
    launch(&kernel(&gpu, "count_wrong_reciprocals")?, [1; 3], 256, &[Arg::of(&wrong)])?;
    assert_eq!(wrong.to_vec()?, [0]);
    Ok(())
}

#[pentad_emulator::test]
fn integer_functions_agree_with_rust() -> Result<()> {
    let gpu = gpu();
    let x = 0x00f3_1a40_u32;
    let (a, b, c, out) =
        (gpu.upload(&[x])?, gpu.upload(&[-2])?, gpu.upload(&[9_u64 << 32])?, gpu.zeroed::<u32>(8)?);
    launch(&kernel(&gpu, "words")?, [1; 3], 1, &[Arg::of(&a), Arg::of(&b), Arg::of(&c), Arg::of(&out)])?;
    let (out, high) = (out.to_vec()?, (u64::from(x).pow(2) >> 32) as u32);
    assert_eq!(out[..4], [x.count_ones(), x.trailing_zeros() + 1, x.leading_zeros(), high]);
    assert_eq!(out[4..], [(-2_i32).cast_unsigned(), x, 9, (-2.0_f32).to_bits()]);
    Ok(())
}

/// Uses every operation, with a product and a sum that a compiler would like to fuse.
fn formula<R: Real>(x: R) -> R {
    let y = (x * x + x.lit(0.1)).reciprocal().mul_add(x, x.abs().sqrt()) / x.lit(3.0);
    R::select(x.less(y) & !x.floor().equal(x.lit(-2.0)), -y, y * x - x.floor())
}

fn traced_source<T: Float>() -> String {
    let tape = Tape::<T>::default();
    tape.statement(format_args!("return {}", formula(tape.number("x"))));
    let (real, function) = (T::CUDA, tape.function(&format!("{0} formula({0} x)", T::CUDA)));
    format!(
        "{function}extern \"C\" __global__ void apply({real}* x) {{ x[threadIdx.x] = formula(x[threadIdx.x]); }}"
    )
}

fn compare_traced<T: Float>() -> Result<()> {
    let gpu = gpu();
    let inputs: Vec<_> = (0..512).map(|i| <T as Float>::from_f64((f64::from(i) - 250.3) / 77.0)).collect();
    let values = gpu.upload(&inputs)?;
    launch(
        &gpu.compile("traced", &traced_source::<T>())?.kernel("apply")?,
        [1; 3],
        512,
        &[Arg::of(&values)],
    )?;
    for (x, y) in inputs.into_iter().zip(values.to_vec()?) {
        assert_eq!(y.to_f64().to_bits(), formula(x).to_f64().to_bits(), "at {x:?}");
    }
    Ok(())
}

#[pentad_emulator::test]
fn a_traced_formula_gives_the_bits_of_the_scalar_one() -> Result<()> {
    compare_traced::<f32>()?;
    compare_traced::<f64>()
}

#[pentad_emulator::test]
fn a_backend_describes_and_measures_its_gpu() -> Result<()> {
    let backend = Backend::with_gpu(gpu())?;
    assert!(backend.describe().starts_with("cuda:"));
    assert!(backend.free_memory()?.gpu > 0);
    let bandwidth = backend.copy_bandwidth()?;
    assert!((1e8..1e14).contains(&bandwidth), "{bandwidth}");
    Ok(())
}

#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_compiles_the_prelude_and_reports_registers() -> Result<()> {
    for source in [SOURCE.into(), traced_source::<f32>(), traced_source::<f64>()] {
        let report = pentad_emulator::nvrtc_check(&source, 90)?;
        assert!(report.contains("sm_90") && report.contains("registers"), "{report}");
    }
    Ok(())
}

#[test]
#[ignore = "needs NVRTC"]
fn a_card_newer_than_nvrtc_gets_ptx() -> Result<()> {
    let source = pentad_core::gpu::with_prelude("runtime", SOURCE);
    let ptx = pentad_core::gpu::Nvrtc::find(None, Some(990))?.compile("runtime", &source, 990)?.image;
    assert!(ptx.ends_with(&[0]) && String::from_utf8_lossy(&ptx).contains(".entry add_line"));
    Ok(())
}

#[test]
#[ignore = "needs NVRTC"]
fn the_checking_backend_refuses_what_only_the_host_accepts() -> Result<()> {
    let gpu = pentad_emulator::backend_with_nvrtc().gpu.unwrap();
    gpu.compile("runtime", SOURCE)?;
    let source = r#"extern "C" __global__ void large(float* x) {
        __shared__ float tile[20000]; tile[threadIdx.x] = *x; __syncthreads(); *x = tile[1]; }"#;
    pentad_emulator::gpu().compile("large", source)?;
    let error = gpu.compile("large", source).unwrap_err();
    assert!(error.message().contains("too much shared"), "{error}");
    Ok(())
}

#[pentad_emulator::test]
fn boxes_are_copied_in_every_unit() -> Result<()> {
    let (gpu, bytes) = (gpu(), Vec::from_iter((0..64 * 5 * 4).map(|index| (index % 251 + 1) as u8)));
    let (mut copier, from) = (Copier::new(&gpu), gpu.upload(&bytes)?);
    let (giver, taker) = (Region::whole([64, 5, 4]), Region { start: [0, 1, 1], size: [48, 3, 3] });
    for (start, width) in [(16, 32), (8, 16), (16, 20), (3, 16), (0, 0)] {
        let part = Region { start: [start, 2, 1], size: [width, 2, 3] };
        let (mut to, mut expected) = (gpu.zeroed(taker.cells())?, vec![0; taker.cells()]);
        copier.copy(part, (&from, giver), (&mut to, taker))?;
        part.copy((&bytes, giver), (&mut expected, taker));
        assert_eq!(to.to_vec()?, expected);
    }
    Ok(())
}

#[pentad_emulator::test]
fn messages_pass_between_gpus_both_ways_in_memory_that_is_used_again() -> Result<()> {
    let card = gpu();
    let message = |round: usize, from: usize, to: usize| {
        let len = [0, 7, 70_000 + round][(round + from) % 3];
        Vec::from_iter((0..len).map(|index| (((index * 64 + round) * 3 + from) * 3 + to) as u32))
    };
    let exchange = |ranks: Communicator| -> Result<_> {
        let (gpu, own, mut addresses) = (card.fork()?, ranks.rank(), std::collections::HashSet::new());
        // The group counts its ranks the other way round.
        let reversed = ranks.group([2, 1, 0]);
        for round in 0..60 {
            let (among, number) = (if round % 2 == 0 { &ranks } else { &reversed }, |rank: usize| {
                if round % 2 == 0 { rank } else { 2 - rank }
            });
            let others = [(own + 1) % 3, (own + 2) % 3];
            for to in others {
                let values = message(round, own, to);
                among.pack(&gpu, [number(to), values.len()], |buffer| {
                    addresses.insert(buffer.address());
                    buffer.write(0, &values)
                })?;
            }
            let expected = others.map(|from| message(round, from, own));
            let messages = others.iter().zip(&expected).map(|(&from, values)| [number(from), values.len()]);
            among.unpack::<u32>(&gpu, messages, |place, buffer| {
                buffer.to_vec().map(|values| assert!(values == expected[place], "round {round}"))
            })?;
        }
        assert!(addresses.len() <= 9, "{} staging buffers", addresses.len());
        Ok(ranks.gpu_peers())
    };
    assert_eq!(on_thread_ranks(3, exchange).into_iter().collect::<Result<Vec<_>>>()?, [1, 1, 0]);
    Ok(())
}

#[pentad_emulator::test]
fn ranks_must_all_have_a_gpu_or_none() {
    let (card, cpu) = (Backend::with_gpu(gpu()).unwrap(), Backend::open(Device::Cpu, Some(1)).unwrap());
    for (gpus, is_refused) in [(0, false), (2, true), (3, false)] {
        let agree = |ranks: Communicator| {
            if ranks.rank() < gpus { &card } else { &cpu }.clone().agreed(&ranks).is_err()
        };
        assert_eq!(on_thread_ranks(3, agree), [is_refused; 3]);
    }
}

#[pentad_emulator::test]
fn a_message_of_another_size_is_refused() {
    let card = gpu();
    let exchange = |ranks: Communicator| {
        let (gpu, other) = (card.fork()?, 1 - ranks.rank());
        ranks.pack::<u32>(&gpu, [other, 3], Buffer::clear)?;
        ranks.unpack::<u32>(&gpu, [[other, 4]], |_, _| Ok(()))
    };
    // The first rank to notice may have ended before the other has sent.
    let errors = on_thread_ranks(2, exchange).into_iter().map(Result::unwrap_err).collect::<Vec<_>>();
    assert!(errors.iter().any(|error| error.message().contains("unexpected size")), "{errors:?}");
}

#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_compiles_the_copies_of_boxes() -> Result<()> {
    let (gpu, whole) = (pentad_emulator::backend_with_nvrtc().gpu.unwrap(), Region::whole([2, 1, 1]));
    let (from, mut to) = (gpu.upload(&[3, 4])?, gpu.zeroed(2)?);
    Copier::new(&gpu).copy(whole, (&from, whole), (&mut to, whole))?;
    assert_eq!(to.to_vec()?, [3, 4]);
    Ok(())
}

#[pentad_emulator::test]
fn a_timer_moves_the_time_of_nested_parts_out_of_the_steps() {
    let gpu = gpu();
    let timer = Timer::new(&gpu).unwrap();
    // The idle stream lets the device's clock run on.
    let pause =
        |ms| gpu.synchronize().map(|()| std::thread::sleep(std::time::Duration::from_millis(ms))).unwrap();
    let (began, stepping) = (std::time::Instant::now(), gpu.stopwatch().time(Activity::Stepping));
    for _ in 0..2 {
        pause(5);
        let coupling = timer.time(Activity::Coupling).unwrap();
        let fluid = timer.time(Activity::Fluid).unwrap();
        pause(20);
        timer.collect().unwrap();
        drop(fluid);
        pause(10);
        drop(coupling);
        timer.collect().unwrap();
    }
    drop(stepping);
    let (whole, parts) = (began.elapsed().as_secs_f64(), Vec::from_iter(gpu.stopwatch().seconds()));
    let [("stepping", rest), ("coupling", coupling), ("fluid", fluid), ("compiling", _)] = parts[..] else {
        panic!("{parts:?}")
    };
    assert!(
        rest >= 0.009 && coupling >= 0.019 && fluid >= 0.039 && rest + coupling + fluid <= whole,
        "{parts:?}"
    );
}
