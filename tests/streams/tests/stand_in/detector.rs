//! The stand-in notices each broken rule, shown with raw driver calls.

use std::{ptr, thread};

use cuda_stand_in_harness::{StandIn, control};
use cuda_stream::LaunchConfig;
use cuda_stream_tests::{Gpu, PTX, stand_in};
use cudarc::driver::sys::{self, CUresult, CUstream};

/// A safe face on the driver: the stand-in checks every handle and address before it follows one.
macro_rules! raw {
    ($function:ident($($argument:expr),*)) => {
        // SAFETY: the only host pointers that these tests pass are to their live locals.
        assert_eq!(unsafe { sys::$function($($argument),*) }, CUresult::CUDA_SUCCESS)
    };
}

/// Two streams, and 64 bytes whose allocation is complete.
struct Scene {
    gpu: Gpu,
    streams: [CUstream; 2],
    address: u64,
}

#[track_caller]
fn aborts_with(message: &str, misuse: impl FnOnce(Scene)) {
    let outcome = stand_in().try_isolate(|| {
        let (gpu, mut address) = (Gpu::open().unwrap(), 0);
        raw!(cuMemAlloc_v2(&mut address, 64));
        let streams = [&gpu.first, &gpu.second].map(|stream| stream.as_raw().cast());
        misuse(Scene { gpu, streams, address });
    });
    outcome.inspect(|outcome| outcome.assert_failed_with(&format!("CUDA stand-in: {message}")));
}

#[test]
fn writes_on_two_streams_race_only_where_they_overlap_unordered() {
    aborts_with(
        "race: nothing orders cuMemsetD32Async",
        |Scene { gpu, streams: [a, b], address }| {
            raw!(cuMemsetD8Async(address, 0, 32, a));
            raw!(cuMemsetD8Async(address + 32, 0, 32, b));
            gpu.second.wait_for(&gpu.first.record().unwrap()).unwrap();
            raw!(cuMemsetD8Async(address, 0, 32, b));
            raw!(cuMemsetD32Async(address + 28, 0, 1, a));
        },
    );
}

#[test]
fn a_write_races_with_a_kernels_read() {
    aborts_with("race: nothing orders cuMemsetD8Async", |Scene { gpu, streams, address }| {
        let arguments = (address, address + 4, 1usize, 0u32);
        // SAFETY: the arguments match, and both elements are allocated.
        unsafe { gpu.first.launch(&gpu.add, &LaunchConfig::new(1, 1), arguments) }.unwrap();
        raw!(cuMemcpyDtoDAsync_v2(address + 8, address, 4, streams[1]));
        raw!(cuMemsetD8Async(address, 0, 1, streams[1]));
    });
}

#[test]
fn a_use_races_with_an_allocation_on_another_stream() {
    aborts_with("race", |Scene { gpu: _gpu, streams: [a, b], mut address }| {
        raw!(cuMemAllocAsync(&mut address, 64, a));
        raw!(cuMemsetD8Async(address, 0, 1, b));
    });
}

#[test]
fn a_free_races_with_a_use_on_another_stream() {
    aborts_with("race", |Scene { gpu: _gpu, streams: [a, b], address }| {
        raw!(cuMemsetD8Async(address, 0, 1, a));
        raw!(cuMemFreeAsync(address, b));
    });
}

#[test]
fn unordered_work_races_with_its_own_stream() {
    aborts_with("race", |Scene { gpu: _gpu, streams: [a, _], address }| {
        raw!(cuMemsetD8Async(address, 0, 1, a));
        control::fill_unordered(address as *mut u8, 0, 1, a.cast());
    });
}

#[test]
fn a_use_after_a_free() {
    aborts_with("use after free", |Scene { gpu: _gpu, streams: [a, _], address }| {
        raw!(cuMemFreeAsync(address, a));
        raw!(cuMemsetD8Async(address, 0, 1, a));
    });
}

#[test]
fn pinned_memory_freed_in_flight() {
    aborts_with("use after free", |Scene { gpu: _gpu, streams: [a, _], address }| {
        let mut pinned = ptr::null_mut();
        raw!(cuMemHostAlloc(&mut pinned, 64, 0));
        raw!(cuMemcpyHtoDAsync_v2(address, pinned, 64, a));
        raw!(cuMemFreeHost(pinned));
    });
}

#[test]
fn a_double_free() {
    aborts_with("double free", |Scene { gpu: _gpu, address, .. }| {
        raw!(cuMemFree_v2(address));
        raw!(cuMemFree_v2(address));
    });
}

#[test]
fn a_write_past_the_end() {
    aborts_with("out of bounds", |Scene { gpu: _gpu, streams: [a, _], address }| {
        raw!(cuMemsetD8Async(address + 1, 0, 64, a));
    });
}

#[test]
fn a_leak() {
    aborts_with("leak: the context of GPU 0 ended with [(\"allocations\", 1)", drop);
}

#[test]
fn a_call_without_a_context() {
    aborts_with("wrong context", |_scene| {
        thread::spawn(|| raw!(cuCtxSynchronize())).join().unwrap();
    });
}

#[test]
fn a_call_in_the_other_context() {
    aborts_with("wrong context", |Scene { gpu: _gpu, streams: [a, _], .. }| {
        let other = cuda_stream::Device::new(1).unwrap();
        let _current = other.make_current().unwrap();
        raw!(cuStreamSynchronize(a));
    });
}

#[test]
fn a_wait_behind_the_threads_own_gate() {
    aborts_with("blocked", |Scene { gpu, .. }| {
        let _gate = control::hold(gpu.first.as_raw());
        gpu.first.synchronize().unwrap();
    });
}

#[test]
fn a_kernel_without_a_host_version() {
    let outcome = StandIn::new().try_isolate(|| {
        let device = cuda_stream::Device::new(0).unwrap();
        let spin = device.load_ptx(PTX).unwrap().kernel("spin").unwrap();
        // SAFETY: the argument matches, and the kernel touches no memory.
        unsafe { device.default_stream().launch(&spin, &LaunchConfig::new(1, 1), (0i64,)) }
            .unwrap();
    });
    outcome.inspect(|outcome| outcome.assert_failed_with("has the kernel spin"));
}

#[test]
#[should_panic = "no test ran"]
fn a_run_of_no_tests_is_a_failure() {
    StandIn::new().run_ignored(&["no test has this name"]);
}

#[test]
fn two_branches_of_a_graph_race_unless_an_event_orders_them() {
    aborts_with("race: nothing orders node 2 of a graph after node 1", |scene| {
        let (Scene { streams: [a, b], address, .. }, mut event) = (&scene, ptr::null_mut());
        let mut order = |first, second| {
            raw!(cuEventCreate(&mut event, 0));
            raw!(cuEventRecord(event, first));
            raw!(cuStreamWaitEvent(second, event, 0));
        };
        raw!(cuStreamBeginCapture_v2(*a, sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED));
        raw!(cuMemsetD8Async(*address, 0, 1, *a));
        order(*a, *b);
        raw!(cuMemsetD8Async(*address, 0, 1, *b));
        raw!(cuMemsetD8Async(*address, 0, 1, *a));
        order(*b, *a);
        raw!(cuStreamEndCapture(*a, &mut ptr::null_mut()));
    });
}

#[test]
fn memory_must_stay_registered_until_its_copy_is_seen_to_end() {
    aborts_with("use after free: cuMemHostUnregister", |Scene { gpu: _gpu, streams, address }| {
        let mut bytes = [0u8; 64];
        raw!(cuMemHostRegister_v2(bytes.as_mut_ptr().cast(), 64, 0));
        raw!(cuMemcpyHtoDAsync_v2(address, bytes.as_ptr().cast(), 64, streams[0]));
        raw!(cuMemHostUnregister(bytes.as_mut_ptr().cast()));
    });
}
