use std::thread;

use cuda_stand_in_harness::control;
use cuda_stream::{ErrorKind, EventFlags, Rows, Stream, Timeline};
use cuda_stream_tests::{Gpu, TestResult, error_kind, stand_in};
use cudarc::driver::{CudaContext, result};

use crate::on_the_stand_in;

fn mix_up(gpu: &Gpu, other: &Gpu) -> TestResult {
    let stream = &gpu.first;
    let (mut own, mut foreign) = (stream.zeros::<u32>(1)?, other.first.upload_slice(&[5u32])?);
    let (mut spare, event) =
        (stream.zeros::<u32>(1)?, other.first.record_with(EventFlags::TIMING)?);
    let kinds = [
        error_kind(stream.fill(&mut foreign, 1)),
        error_kind(stream.copy(&own, &mut foreign)),
        error_kind(stream.copy_rows(&foreign, &mut own, &Rows::new(1, 1))),
        error_kind(stream.download(&foreign)),
        error_kind(stream.upload_slice_into(&[1], &mut foreign)),
        error_kind(stream.enqueue(|op| op.write_unordered(&mut foreign))),
        error_kind(gpu.add(stream, &foreign, &mut own, 1)),
        error_kind(other.add(stream, &own, &mut spare, 1)),
        error_kind(stream.copy_peer(&foreign, &mut other.first.zeros(1)?)),
        error_kind(stream.replay(&mut other.device.capture((), |_, ()| Ok(()))?)),
        error_kind(gpu.device.capture(other.first.zeros(1)?, |capture, own| capture.fill(own, 1))),
        error_kind(stream.record_with(EventFlags::TIMING)?.elapsed_since(&event)),
        error_kind(Stream::from_cudarc(&gpu.device, &CudaContext::new(1)?.new_stream()?)),
    ];
    assert_eq!(kinds, [Some(ErrorKind::WrongDevice); 13]);
    assert_eq!(other.first.download_vec(&foreign)?, [5]);
    Ok(())
}

#[test]
fn objects_of_two_devices_mixed_up_give_an_error_on_any_thread() {
    on_the_stand_in(|gpu| {
        let other = Gpu::numbered(1)?;
        mix_up(&gpu, &other)?;
        thread::scope(|scope| scope.spawn(|| mix_up(&gpu, &other)).join().unwrap())
    });
}

#[test]
fn pinned_memory_and_a_timeline_serve_both_devices() {
    on_the_stand_in(|gpu| {
        let (other, timeline) = (Gpu::numbered(1)?, Timeline::new());
        let spans = [timeline.span(&gpu.first, "from")?, timeline.span(&other.first, "to")?];
        let pinned = gpu.first.download(&gpu.first.upload_slice(&[1u8, 2])?)?.wait()?;
        let (buffer, _sent) = other.first.upload(pinned)?;
        drop(spans);
        assert_eq!(other.second.download_vec(&buffer)?, [1, 2]);
        assert_eq!(timeline.report()?.tracks().len(), 2);
        Ok(())
    });
}

#[test]
fn another_librarys_current_context_is_restored() {
    on_the_stand_in(|gpu| {
        let theirs = CudaContext::new(1)?;
        gpu.first.download_vec(&gpu.first.zeros::<u8>(1)?)?;
        drop(gpu);
        assert_eq!(result::ctx::get_current()?, Some(theirs.cu_ctx()));
        Ok(())
    });
}

#[test]
fn one_devices_failure_leaves_the_other_working() {
    stand_in().isolate(|| {
        let (gpu, other) = (Gpu::open().unwrap(), Gpu::numbered(1).unwrap());
        control::fail_device(0);
        assert_eq!(error_kind(gpu.first.zeros::<u8>(1)), Some(ErrorKind::DeviceFailed));
        assert_eq!(other.first.download_vec(&other.first.zeros::<u8>(1).unwrap()).unwrap(), [0]);
    });
}

/// Passes a number back and forth, with each copy on the source's or the destination's stream.
fn ping_pong(gpu: &Gpu) -> TestResult {
    let other = Gpu::numbered(1)?;
    let (mut here, mut there) = (gpu.first.zeros::<u32>(9)?, other.first.zeros::<u32>(9)?);
    let mut sum = other.first.zeros::<u32>(9)?;
    for stream in [&gpu.first, &other.first, &gpu.second] {
        stream.copy_peer(&here, &mut there)?;
        other.add(&other.second, &there, &mut sum, 1)?;
        stream.copy_peer(&sum, &mut here)?;
    }
    drop((there, sum, other));
    assert_eq!(gpu.first.download_vec(&here)?, [3; 9]);
    Ok(())
}

#[test]
fn copies_between_peers_are_tracked_and_direct() {
    on_the_stand_in(|gpu| {
        assert!(gpu.device.can_access_peer(&Gpu::numbered(1)?.device)?);
        assert!(!gpu.device.can_access_peer(&gpu.device)?);
        // The second time, the other GPU is opened anew and finds access turned on.
        ping_pong(&gpu)?;
        ping_pong(&gpu)?;
        assert_eq!(control::calls("direct_peer_copy"), 12);
        assert_eq!(control::calls("cuCtxEnablePeerAccess"), 4);
        Ok(())
    });
}

#[test]
fn gpus_that_are_no_peers_copy_through_the_host() {
    stand_in().env("CUDA_STAND_IN_NO_PEERS", "1").isolate(|| {
        ping_pong(&Gpu::open().unwrap()).unwrap();
        assert_eq!(
            (control::calls("cuMemcpyPeerAsync"), control::calls("direct_peer_copy")),
            (6, 0)
        );
    });
}

#[test]
fn a_stream_waits_for_another_gpus_event() {
    on_the_stand_in(|gpu| {
        let other = Gpu::numbered(1)?;
        let gate = control::hold(other.first.as_raw());
        gpu.first.wait_for(&other.first.record()?)?;
        let after = gpu.first.record()?;
        assert!(!after.wait_timeout(std::time::Duration::from_millis(20))?);
        drop(gate);
        Ok(after.wait()?)
    });
}
