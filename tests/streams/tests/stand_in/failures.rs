use std::any::Any;
use std::collections::BTreeSet;
use std::pin::Pin;
use std::{env, future};

use cuda_stand_in_harness::control::{self, Failure, hold};
use cuda_stream::{
    Device, ErrorKind, LaunchConfig, Priority, Result, Rows, Stream, StreamOptions, Timeline,
};
use cuda_stream_tests::{DropFlag, Gpu, PTX, block_on, error_kind, eventually, stand_in};

/// Values that outlive the tour, since a destructor has no way to report a failure.
#[derive(Default)]
struct Kept(Vec<Box<dyn Any>>);

impl Kept {
    fn keep<T: Any + Clone>(&mut self, value: T) -> T {
        self.0.push(Box::new(value.clone()));
        value
    }
}

/// Uses the driver functions for streams, memory and kernels, and checks their results.
fn tour(kept: &mut Kept) -> Result<()> {
    let device = kept.keep(Device::new(0)?);
    device.properties()?;
    let in_the_background = || {
        cuda_stream::exempt_thread_from_capture();
        device.free_memory()
    };
    std::thread::scope(|scope| scope.spawn(in_the_background).join().unwrap())?;
    let first = kept.keep(device.stream()?);
    let second = kept.keep(device.stream_with(&StreamOptions::new().priority(Priority::High))?);
    let add = kept.keep(device.load_ptx(PTX)?.kernel("add")?);
    add.allow_shared_memory(1024)?;

    let (mut a, sent) = first.upload(device.pinned_from_slice(&[1u32, 2, 3, 4])?)?;
    let mut b = second.zeros::<u32>(4)?;
    // SAFETY: the arguments match, and both buffers hold four elements.
    unsafe { second.launch(&add, &LaunchConfig::for_elements(4), (&a, &mut b, 4usize, 10u32)) }?;
    first.fill(a.slice_mut(..1)?, 0x0102)?;
    first.fill(a.slice_mut(1..2)?.cast::<u16>()?, 1)?;
    first.copy(b.slice(..1)?, a.slice_mut(2..3)?)?;
    second.copy_rows(&b, a.slice_mut(3..)?, &Rows::new(1, 1))?;
    assert_eq!(*block_on(first.download_into(&a, sent.wait()?)?)?, [0x0102, 0x1_0001, 11, 11]);
    second.enqueue(|op| op.write_unordered(&mut b))?;
    assert_eq!(second.download_vec(&b)?, [11, 12, 13, 14]);

    let start = first.record_with(cuda_stream::EventFlags::TIMING)?;
    second.wait_for(&start)?;
    second.record_with(cuda_stream::EventFlags::TIMING)?.elapsed_since(&start)?;
    // SAFETY: it is an ordinary stream of the device, which its clone keeps alive.
    kept.keep(unsafe { Stream::from_raw(&device, first.as_raw(), first.clone()) }).synchronize()?;
    first.synchronize()?;
    device.synchronize()?;
    drop((a, b));
    device.device_pool().trim()?;
    device.pinned_pool().trim()
}

/// The same for graphs, variables, the caller's memory, host functions and a second GPU.
fn second_tour(kept: &mut Kept) -> Result<()> {
    let device = kept.keep(Device::new(0)?);
    let (stream, module) = (kept.keep(device.stream()?), kept.keep(device.load_ptx(PTX)?));
    let add = module.kernel("add")?;
    let mut factors = module.global::<u32>("factors")?;
    // On the stand-in, the module of an earlier tour has the same variable.
    device.synchronize()?;
    stream.fill(&mut factors, 6)?;
    let config = LaunchConfig::new(1, add.best_block_size(0)?).cooperative();
    add.blocks_per_multiprocessor(1, 0)?;
    let buffers =
        (device.register(vec![1u32; 4])?, stream.zeros::<u32>(4)?, stream.zeros::<u32>(4)?);
    let mut graph = device.capture(buffers, |capture, (mut on_host, mut from, mut to)| {
        capture.upload(&on_host, &mut from)?;
        // SAFETY: the arguments match, and both buffers hold four elements.
        unsafe { capture.branch()?.launch(&add, &config, (&from, &mut to, 4usize, 1u32)) }?;
        capture.download(&to, &mut on_host)
    })?;
    stream.replay(&mut graph)?;
    assert_eq!(graph.into_buffers()?.0.unregister::<Vec<u32>>()?, [2; 4]);
    assert_eq!(stream.call_on_host(|| 5)?.wait()?.unwrap(), 5);

    let other = kept.keep(Device::new(1)?.stream()?);
    let mut there = other.zeros::<u32>(4)?;
    stream.copy_peer(&factors, &mut there)?;
    let copied = other.download_vec(&there)?;
    // One GPU's failure shows only on its own streams.
    device.record_all()?.wait()?;
    assert_eq!(copied, [6; 4]);
    Ok(())
}

/// Drops everything in flight. Here a failure may be swallowed, but must do no harm.
fn abandon() -> Result<()> {
    let (gpu, timeline) = (Gpu::open()?, Timeline::new());
    let span = timeline.span(&gpu.first, "abandoned")?;
    let (a, _) = gpu.first.upload(gpu.device.pinned_from_slice(&[1u32])?)?;
    let mut b = gpu.second.zeros(1)?;
    gpu.add(&gpu.second, &a, &mut b, 1)?;
    drop((gpu.first.download(&b)?, a, span));
    let reused = gpu.device.stream()?.upload_slice(&[7u32])?;
    assert_eq!(gpu.first.download_vec(&reused)?, [7]);
    timeline.report().map(drop)
}

fn fail_one_call(calls_before: u64, failure: Failure) {
    control::fail_call(calls_before, failure);
    let mut kept = Kept::default();
    let outcome = tour(&mut kept);
    let failed = control::failed_call();
    assert_eq!(outcome.is_err(), failed.is_some(), "{failed:?} gave {outcome:?}");
    if let (Err(error), Some(call)) = (outcome, &failed) {
        assert!(error.to_string().contains(call), "{call} gave {error}");
        // The outcome of loading the driver is kept for the whole process.
        if failure == Failure::Once && calls_before >= 2 {
            tour(&mut Kept::default()).expect("the program can go on");
        }
    }
    if failed.is_none() {
        let outcome = second_tour(&mut kept);
        let failed = control::failed_call();
        // A capture's streams and a graph end inside the tour, in destructors.
        let in_destructors =
            ["cuCtxGetCurrent", "cuCtxSetCurrent", "cuStreamDestroy_v2", "cuGraphExecDestroy"];
        let may_be_swallowed = failed.as_deref().is_some_and(|call| in_destructors.contains(&call));
        assert!(
            may_be_swallowed || outcome.is_err() == failed.is_some(),
            "{failed:?} gave {outcome:?}"
        );
        if failure == Failure::Once && failed.is_some() {
            second_tour(&mut kept).expect("the program can go on");
        }
    }
    drop(kept);
    assert!(abandon().is_ok() || control::failed_call().is_some());
    println!("failed call: [{}]", control::failed_call().unwrap_or_default());
}

#[test]
fn failing_each_driver_call_in_turn_gives_an_error_and_does_no_harm() {
    let mut failed = BTreeSet::new();
    for (failure, allocator) in [
        (Failure::Once, stand_in()),
        (Failure::Sticky, stand_in()),
        (Failure::Once, stand_in().env("CUDA_STAND_IN_NO_POOLS", "1")),
    ] {
        for calls_before in 0.. {
            let settings = allocator.clone().env("CALLS_BEFORE", calls_before.to_string());
            let outcome = settings.env("FAILURE", format!("{failure:?}")).try_isolate(|| {
                let sticky = env::var("FAILURE").unwrap() == "Sticky";
                let failure = if sticky { Failure::Sticky } else { Failure::Once };
                fail_one_call(env::var("CALLS_BEFORE").unwrap().parse().unwrap(), failure);
            });
            let Some(outcome) = outcome else { return };
            outcome.assert_passed();
            let call = outcome.output.split("failed call: [").nth(1).unwrap().split(']').next();
            match call {
                Some("") | None => break,
                Some(call) => failed.insert(call.to_owned()),
            };
        }
    }

    let can_fail = |name: &&str| !name.starts_with("cuGetError");
    let missed = Vec::from_iter(
        crate::driver_functions().filter(can_fail).filter(|name| !failed.contains(*name)),
    );
    assert!(missed.is_empty(), "these were never made to fail: {missed:?}");
}

#[test]
fn an_awaited_pending_wakes_with_the_error_and_leaks_its_value() {
    stand_in().isolate(|| {
        let (gpu, flag) = (Gpu::open().unwrap(), DropFlag::default());
        let _gate = hold(gpu.first.as_raw());
        let mut pending = gpu.first.enqueue_holding(flag.value(), |_, _| Ok(())).unwrap();
        let mut polls = 0;
        let outcome = block_on(future::poll_fn(|context| {
            polls += 1;
            let poll = Pin::new(&mut pending).poll(context);
            control::fail_device(0);
            poll
        }));
        assert_eq!((error_kind(outcome), polls), (Some(ErrorKind::DeviceFailed), 2));
        assert_eq!(error_kind(pending.wait()), Some(ErrorKind::DeviceFailed));

        let rejected = gpu.first.enqueue_holding(flag.value(), |_, _| Ok(())).unwrap_err();
        assert_eq!(error_kind(rejected.recover()), Some(ErrorKind::DeviceFailed));
        assert!(!flag.is_dropped());
    });
}

#[test]
fn a_transfer_that_fails_at_any_call_gives_its_buffer_back() {
    crate::on_the_stand_in(|gpu| {
        let mut pinned = gpu.device.pinned_from_slice(&[1u8, 2])?;
        let mut buffer = gpu.second.zeros::<u8>(2)?;
        for calls_before in 0.. {
            control::fail_call(calls_before, Failure::Once);
            let outcome = gpu.first.upload_into(pinned, &mut buffer);
            control::fail_call(u64::MAX, Failure::Once);
            let Err(rejected) = outcome else {
                assert!(calls_before >= 3, "only {calls_before} calls failed");
                break;
            };
            pinned = rejected.recover()?;
            assert_eq!(*pinned, [1, 2]);
        }
        Ok(())
    });
}

#[test]
fn only_a_sticky_status_is_a_failed_device() {
    crate::on_the_stand_in(|gpu| {
        for (status, kind) in [(810, ErrorKind::DeviceFailed), (999, ErrorKind::Other)] {
            control::fail_call(0, Failure::Status(status));
            assert_eq!(error_kind(gpu.first.synchronize()), Some(kind));
        }
        Ok(())
    });
}

#[test]
fn a_wait_that_fails_does_not_free_what_the_gpu_still_uses() {
    crate::on_the_stand_in(|gpu| {
        let (flag, gate) = (DropFlag::default(), hold(gpu.first.as_raw()));
        let pending = gpu.first.enqueue_holding(flag.value(), |_, _| Ok(()))?;
        control::fail_call(1, Failure::Once);
        assert_eq!(error_kind(pending.wait()), Some(ErrorKind::Other));
        assert_eq!(control::failed_call().as_deref(), Some("cuEventSynchronize"));
        assert!(!flag.is_dropped());
        drop(gate);
        eventually(|| flag.is_dropped());
        Ok(())
    });
}

#[test]
fn the_waiter_thread_spoils_no_capture() {
    crate::on_the_stand_in(|gpu| {
        let (flag, gate) = (DropFlag::default(), hold(gpu.first.as_raw()));
        let spoiling_calls = control::while_capturing(|| {
            drop(gpu.first.enqueue_holding(flag.value(), |_, _| Ok(())));
            drop(gate);
            eventually(|| flag.is_dropped());
        });
        assert_eq!(spoiling_calls, 0);

        let control = || std::thread::scope(|scope| drop(scope.spawn(|| gpu.first.synchronize())));
        assert_eq!(control::while_capturing(control), 1);
        Ok(())
    });
}

#[test]
fn after_a_device_fails_its_host_functions_and_graphs_give_errors_and_free_nothing() {
    stand_in().isolate(|| {
        let (gpu, flag) = (Gpu::open().unwrap(), DropFlag::default());
        let buffers = (gpu.first.zeros::<u8>(1).unwrap(), gpu.device.pinned_zeros(1).unwrap());
        let graph =
            gpu.device.capture(buffers, |capture, (from, mut to)| capture.download(&from, &mut to));
        let (mut graph, gate) = (graph.unwrap(), hold(gpu.first.as_raw()));
        gpu.first.replay(&mut graph).unwrap();
        let value = flag.value();
        let call = gpu.first.call_on_host(move || drop(value)).unwrap();
        control::fail_device(0);
        drop(gate);
        assert_eq!(error_kind(block_on(call)), Some(ErrorKind::DeviceFailed));
        assert_eq!(error_kind(graph.wait()), Some(ErrorKind::DeviceFailed));
        drop(graph);
        assert!(!flag.is_dropped() && gpu.device.pinned_pool().usage().in_use > 0);
    });
}
