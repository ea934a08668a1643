//! Other libraries' streams and memory, with cudarc as the other library.

use cuda_stream::{DeviceBuffer, ErrorKind, Event, Stream};
use cuda_stream_tests::{DropFlag, Gpu, TestResult, eventually};
use cudarc::driver::sys::CUgraphInstantiate_flags;
use cudarc::driver::sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED;
use cudarc::driver::{CudaContext, DevicePtrMut};

#[test]
#[ignore = "needs a GPU"]
fn adopted_memory_keeps_its_owner_until_its_uses_end() -> TestResult {
    let (gpu, owner) = (Gpu::open()?, DropFlag::default());
    let theirs = CudaContext::new(0)?.new_stream()?;
    let stream = Stream::from_cudarc(&gpu.device, &theirs)?;
    let mut slice = theirs.clone_htod(&[1u32, 2, 3])?;
    let address = slice.device_ptr_mut(&theirs).0 as *mut u32;
    // SAFETY: the slice owns three elements, whose upload is queued on `stream`.
    let buffer = unsafe { DeviceBuffer::from_raw(&stream, address, 3, (slice, owner.value())) };
    gpu.delay(&gpu.second, 5000)?;
    let pending = gpu.second.download(&buffer)?;
    drop(buffer);
    eventually(|| owner.is_dropped());
    assert!(pending.is_done()?);
    assert_eq!(*pending.wait()?, [1, 2, 3]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn an_adopted_stream_keeps_its_owner_while_anything_refers_to_it() -> TestResult {
    let (gpu, owner) = (Gpu::open()?, DropFlag::default());
    let theirs = CudaContext::new(0)?.new_stream()?;
    let raw = theirs.cu_stream().cast();
    // SAFETY: it is an ordinary stream of the primary context, and lives as long as `theirs`.
    let stream = unsafe { Stream::from_raw(&gpu.device, raw, (theirs, owner.value())) };
    assert_eq!(stream.enqueue(|op| Ok(op.raw_stream()))?, raw);
    let mut buffer = gpu.first.zeros::<u32>(3)?;
    stream.fill(&mut buffer, 5)?;
    drop(stream);
    assert!(!owner.is_dropped());
    assert_eq!(gpu.first.download_vec(&buffer)?, [5; 3]);
    drop((buffer, gpu));
    eventually(|| owner.is_dropped());
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn memory_passes_to_and_from_cudarc_in_order() -> TestResult {
    let gpu = Gpu::open()?;
    let context = CudaContext::new(0)?;
    let (theirs, their_other) = (context.new_stream()?, context.new_stream()?);
    let mut adopted = DeviceBuffer::from_cudarc(&gpu.device, theirs.clone_htod(&[1u32, 2])?)?;
    let mut pooled = gpu.first.zeros(2)?;
    gpu.delay(&gpu.first, 5000)?;
    gpu.add(&gpu.first, &adopted, &mut pooled, 10)?;
    gpu.add(&gpu.first, &pooled, &mut adopted, 10)?;
    let (pooled, adopted) = (pooled.into_cudarc(&theirs)?, adopted.into_cudarc(&theirs)?);
    assert_eq!(their_other.clone_dtoh(&pooled)?, [11, 12]);
    assert_eq!(their_other.clone_dtoh(&adopted)?, [21, 22]);
    assert_eq!(gpu.device.device_pool().usage().in_use, 0);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_pinned_buffer_is_lent_to_cudarc_until_the_copy_has_ended() -> TestResult {
    let (gpu, theirs) = (Gpu::open()?, CudaContext::new(0)?.new_stream()?);
    let stream = Stream::from_cudarc(&gpu.device, &theirs)?;
    let mut pinned = gpu.device.pinned_from_slice(&[1u32, 2, 3])?;
    let mut slice = theirs.alloc_zeros::<u32>(3)?;
    gpu.delay(&stream, 5000)?;
    theirs.memcpy_htod(&pinned, &mut slice)?;
    pinned.fill(0);
    gpu.delay(&stream, 5000)?;
    theirs.memcpy_dtoh(&slice, &mut pinned)?;
    assert_eq!(*pinned, [1, 2, 3]);
    Ok(())
}

/// A captured fill would not run, and the new buffer would show what its memory held before.
#[test]
#[ignore = "needs a GPU"]
fn a_stream_that_captures_a_graph_takes_no_work() -> TestResult {
    let (gpu, theirs) = (Gpu::open()?, CudaContext::new(0)?.new_stream()?);
    let stream = Stream::from_cudarc(&gpu.device, &theirs)?;
    let kept = stream.upload_slice(&[7u32; 4])?;
    drop(stream.upload_slice(&[7u32; 4])?);
    theirs.begin_capture(CU_STREAM_CAPTURE_MODE_RELAXED)?;
    let attempts =
        [stream.zeros::<u32>(4).err(), stream.download(&kept).err(), stream.record().err()];
    theirs
        .end_capture(CUgraphInstantiate_flags::CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH)?;
    assert_eq!(attempts.map(|error| Some(error?.kind())), [Some(ErrorKind::InvalidArgument); 3]);
    assert_eq!(stream.download_vec(&stream.zeros::<u32>(4)?)?, [0; 4]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn an_adopted_event_keeps_its_point_when_the_other_library_reuses_it() -> TestResult {
    let (gpu, context) = (Gpu::open()?, CudaContext::new(0)?);
    let (theirs, idle) = (context.new_stream()?, context.new_stream()?);
    let stream = Stream::from_cudarc(&gpu.device, &theirs)?;
    gpu.delay(&stream, 20_000)?;
    let before = stream.record()?;
    let event = theirs.record_event(None)?;
    let adopted = Event::from_cudarc(&gpu.device, &event)?;
    event.record(&idle)?;
    drop(event);
    gpu.first.wait_for(&adopted)?;
    gpu.first.synchronize()?;
    assert!(before.is_done()?);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn an_event_of_the_whole_device_follows_another_librarys_stream() -> TestResult {
    let (gpu, theirs) = (Gpu::open()?, CudaContext::new(0)?.new_stream()?);
    let stream = Stream::from_cudarc(&gpu.device, &theirs)?;
    gpu.delay(&stream, 20_000)?;
    let before = stream.record()?;
    gpu.device.record_all()?.wait()?;
    assert!(before.is_done()?);
    Ok(())
}

/// Begins a capture as it is converted, which is safe code.
struct Capturing<'a>(&'a cudarc::driver::CudaStream, &'a mut DeviceBuffer<u32>);

impl<'a> From<Capturing<'a>> for cuda_stream::DeviceSliceMut<'a, u32> {
    fn from(Capturing(stream, buffer): Capturing<'a>) -> Self {
        stream.begin_capture(CU_STREAM_CAPTURE_MODE_RELAXED).unwrap();
        buffer.as_mut_slice()
    }
}

/// The graph would write the buffer whenever it is launched, also after that is freed.
#[test]
#[ignore = "needs a GPU"]
fn a_capture_that_an_argument_begins_takes_no_work() -> TestResult {
    let (gpu, theirs) = (Gpu::open()?, CudaContext::new(0)?.new_stream()?);
    let stream = Stream::from_cudarc(&gpu.device, &theirs)?;
    let source = stream.zeros::<u32>(4)?;
    let mut buffer = stream.zeros::<u32>(4)?;
    for call in 0..3 {
        let destination = Capturing(&theirs, &mut buffer);
        let outcome = match call {
            0 => stream.fill(destination, 1),
            1 => stream.copy(&source, destination),
            _ => stream.copy_rows(&source, destination, &cuda_stream::Rows::new(2, 2)),
        };
        theirs.end_capture(
            CUgraphInstantiate_flags::CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH,
        )?;
        assert_eq!(
            outcome.map_err(|error| error.kind()),
            Err(ErrorKind::InvalidArgument),
            "{call}"
        );
    }
    Ok(())
}
