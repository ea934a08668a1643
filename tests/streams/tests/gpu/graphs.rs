use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;

use cuda_stream::{Error, ErrorKind, LaunchConfig, Rows};
use cuda_stream_tests::{Gpu, PTX, TestResult, block_on, error_kind, eventually};

#[test]
#[ignore = "needs a GPU"]
fn a_capture_runs_nothing_and_each_replay_runs_everything() -> TestResult {
    let gpu = Gpu::open()?;
    let buffers = (gpu.first.upload_slice(&[1u32, 2])?, gpu.first.zeros::<u32>(2)?);
    let mut graph = gpu.device.capture(buffers, |capture, (mut a, mut b)| {
        gpu.capture_add(capture, &a, &mut b, 10)?;
        capture.copy(&b, &mut a)
    })?;
    assert_eq!(gpu.first.download_vec(&graph.buffers().0)?, [1, 2]);
    for stream in [&gpu.first, &gpu.second, &gpu.first] {
        gpu.delay(stream, 1000)?;
        stream.replay(&mut graph)?;
    }
    assert_eq!(gpu.second.download_vec(&graph.into_buffers()?.0)?, [31, 32]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_replay_is_ordered_against_other_uses_of_its_buffers() -> TestResult {
    let gpu = Gpu::open()?;
    let weights = Arc::new(gpu.first.upload_slice(&[7u32; 100])?);
    let buffers = (weights.clone(), vec![gpu.first.zeros::<u32>(100)?, gpu.first.zeros(100)?]);
    let mut graph = gpu.device.capture(buffers, |capture, (weights, mut own)| {
        let [input, output] = &mut own[..] else { unreachable!() };
        gpu.capture_add(capture, &*input, &mut *output, 1)?;
        capture.copy_rows(weights, output, &Rows::new(1, 1))
    })?;
    for round in 0..10 {
        gpu.delay(&gpu.second, 300)?;
        gpu.second.fill(&mut graph.buffers().1[0], round)?;
        gpu.delay(&gpu.first, 300)?;
        gpu.first.replay(&mut graph)?;
        assert_eq!(gpu.second.download_vec(&graph.buffers().1[1])?[..2], [7, round + 1]);
    }
    assert_eq!(gpu.second.download_vec(&*weights)?, [7; 100]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn branches_are_ordered_by_their_buffers_and_pinned_memory_by_the_wait() -> TestResult {
    let gpu = Gpu::open()?;
    let on_host = (gpu.device.pinned_zeros::<u32>(3)?, gpu.device.register(vec![0u32; 3])?);
    let on_device = (gpu.first.zeros::<u32>(3)?, gpu.first.zeros::<u32>(3)?);
    let mut graph = gpu.device.capture((on_host, on_device), |capture, (on_host, on_device)| {
        let ((mut input, mut output), (mut a, mut b)) = (on_host, on_device);
        let (second, third) = (capture.branch()?, capture.branch()?);
        capture.upload(&input, &mut a)?;
        gpu.capture_add(&second, &a, &mut b, 1)?;
        third.download(&b, &mut input)?;
        capture.upload(&input, &mut a)?;
        capture.wait_for(&second)?;
        third.fill(a.reborrow().slice(2..)?, 0x0102_0304)?;
        second.download(&a, &mut output)
    })?;
    for round in 0..4 {
        graph.wait()?.0.0.fill(round);
        gpu.delay(&gpu.first, 1000)?;
        gpu.first.replay(&mut graph)?;
        gpu.second.replay(&mut graph)?;
        let views = if round < 2 { graph.wait()? } else { block_on(graph.wait_async())? };
        assert_eq!(views.0.1, [round + 2, round + 2, 0x0102_0304]);
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn many_branches_may_read_one_buffer() -> TestResult {
    let gpu = Gpu::open()?;
    let buffers = (gpu.first.upload_slice(&[3u32])?, gpu.first.zeros::<u32>(100)?);
    let mut graph = gpu.device.capture(buffers, |capture, (mut from, mut to)| {
        for index in 0..100 {
            capture.branch()?.copy(&from, to.reborrow().slice(index..=index)?)?;
        }
        capture.fill(&mut from, 4)
    })?;
    gpu.first.replay(&mut graph)?;
    assert_eq!(gpu.second.download_vec(&graph.buffers().1)?, [3; 100]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_graph_keeps_its_kernels_and_buffers_through_a_drop_in_flight() -> TestResult {
    let gpu = Gpu::open()?;
    let buffers = (gpu.first.zeros::<u32>(11)?, gpu.device.pinned_zeros::<u32>(11)?);
    let mut graph = gpu.device.capture(buffers, |capture, (mut seen, mut on_host)| {
        let echo = gpu.device.load_ptx(PTX)?.kernel("echo")?;
        let arguments = (&mut seen, 7u8, cuda_stream::Value([8u32, 9]), 10f64, 11i16);
        // SAFETY: the arguments match, and the kernel writes 11 elements.
        unsafe { capture.launch(&echo, &LaunchConfig::new(1, 1), arguments) }?;
        capture.download(&seen, &mut on_host)
    })?;
    gpu.first.replay(&mut graph)?;
    assert_eq!(graph.wait()?.1[6..], [7, 8, 9, 10, 11]);

    gpu.delay(&gpu.first, 5000)?;
    gpu.first.replay(&mut graph)?;
    drop(graph);
    let next = gpu.device.pinned_zeros::<u32>(11)?;
    gpu.first.synchronize()?;
    assert_eq!(*next, [0; 11]);
    drop(next);
    eventually(|| gpu.device.pinned_pool().usage().in_use == 0);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn what_the_graph_does_not_own_is_refused() -> TestResult {
    let gpu = Gpu::open()?;
    let mut outside = gpu.first.zeros::<u32>(1)?;
    let mut other = gpu.device.capture(gpu.device.pinned_zeros::<u32>(1)?, |_, _| Ok(()))?;
    let mut graph = gpu.device.capture(gpu.first.zeros::<u32>(1)?, |capture, mut own| {
        let kinds = [
            error_kind(capture.fill(&mut outside, 1)),
            error_kind(capture.copy(&outside, &mut own)),
            error_kind(capture.upload(&other.buffers(), &mut own)),
            error_kind(capture.download(&own, &mut other.buffers())),
            error_kind(capture.enqueue(|op| op.write_unordered(&mut own))),
        ];
        assert_eq!(kinds, [Some(ErrorKind::InvalidArgument); 5]);
        capture.fill(&mut own, 2)
    })?;
    gpu.first.replay(&mut graph)?;
    assert_eq!(gpu.first.download_vec(&graph.buffers())?, [2]);
    assert_eq!(gpu.first.download_vec(&outside)?, [0]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn other_streams_run_during_a_capture_and_after_it_fails_or_panics() -> TestResult {
    let gpu = Gpu::open()?;
    let failed = gpu.device.capture(gpu.first.zeros::<u32>(2)?, |capture, mut own| {
        capture.branch()?.fill(&mut own, 1)?;
        gpu.second.fill(&mut own, 5)?;
        assert_eq!(gpu.first.download_vec(&gpu.first.upload_slice(&[6u8; 1 << 20])?)?[9], 6);
        Err(Error::other("gave up"))
    });
    let rejected = failed.unwrap_err();
    assert_eq!(rejected.error().to_string(), "gave up");
    let buffer = rejected.recover()?;
    assert_eq!(gpu.first.download_vec(&buffer)?, [5, 5]);

    let panicked = panic::catch_unwind(AssertUnwindSafe(|| {
        gpu.device.capture(buffer, |capture, mut own| {
            capture.branch()?.fill(&mut own, 1)?;
            panic::resume_unwind(Box::new("on purpose"))
        })
    }));
    assert!(panicked.is_err());
    gpu.device.synchronize()?;
    assert_eq!(gpu.first.download_vec(&gpu.first.zeros::<u32>(2)?)?, [0, 0]);
    Ok(())
}
