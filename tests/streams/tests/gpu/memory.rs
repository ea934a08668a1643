use cuda_stream::{ErrorKind, MemoryPool};
use cuda_stream_tests::{Gpu, TestResult, error_kind, eventually};

const MIB: usize = 1 << 20;

fn figures(pool: MemoryPool<'_>) -> (usize, usize, usize) {
    let usage = pool.usage();
    (usage.in_use, usage.cached, usage.peak_in_use)
}

/// Runs `check` on each pool, with a way to take bytes from it.
fn on_both_pools(
    check: impl Fn(MemoryPool<'_>, &dyn Fn(usize) -> cuda_stream::Result<Box<dyn Send>>) -> TestResult,
) -> TestResult {
    let gpu = Gpu::open()?;
    check(gpu.device.device_pool(), &|bytes| Ok(Box::new(gpu.first.zeros::<u8>(bytes)?)))?;
    check(gpu.device.pinned_pool(), &|bytes| Ok(Box::new(gpu.device.pinned_zeros::<u8>(bytes)?)))
}

#[test]
#[ignore = "needs a GPU"]
fn usage_follows_allocation_reuse_and_trimming() -> TestResult {
    on_both_pools(|pool, take| {
        let (small, large) = (take(MIB)?, take(2 * MIB)?);
        assert_eq!(figures(pool), (3 * MIB, 0, 3 * MIB));
        drop((small, large));
        assert_eq!(figures(pool), (0, 3 * MIB, 3 * MIB));
        let _reused = take(MIB)?;
        assert_eq!(figures(pool), (MIB, 2 * MIB, 3 * MIB));
        pool.trim()?;
        assert_eq!(figures(pool), (MIB, 0, 3 * MIB));
        Ok(())
    })
}

#[test]
#[ignore = "needs a GPU"]
fn a_cap_refuses_what_passes_it_and_pushes_out_cached_blocks() -> TestResult {
    on_both_pools(|pool, take| {
        pool.set_cap(Some(3 * MIB))?;
        let held = take(2 * MIB)?;
        assert_eq!(error_kind(take(2 * MIB)), Some(ErrorKind::OutOfMemory));
        drop(held);
        drop(take(3 * MIB)?);
        assert_eq!(figures(pool), (0, 3 * MIB, 3 * MIB));
        pool.set_cap(Some(MIB))?;
        assert_eq!((pool.usage().cached, pool.usage().cap), (0, Some(MIB)));
        pool.set_cap(None)?;
        take(4 * MIB)?;
        Ok(())
    })
}

#[test]
#[ignore = "needs a GPU"]
fn a_block_from_before_the_cap_is_no_way_around_it() -> TestResult {
    on_both_pools(|pool, take| {
        let held = take(2 * MIB)?;
        pool.set_cap(Some(MIB))?;
        drop(held);
        assert_eq!(error_kind(take(2 * MIB)), Some(ErrorKind::OutOfMemory));
        Ok(())
    })
}

#[test]
#[ignore = "needs a GPU"]
fn a_size_that_cannot_be_addressed_is_out_of_memory() -> TestResult {
    on_both_pools(|_, take| {
        assert_eq!(error_kind(take(usize::MAX)), Some(ErrorKind::OutOfMemory));
        Ok(())
    })
}

#[test]
#[ignore = "needs a GPU"]
fn reused_memory_does_not_show_its_past() -> TestResult {
    let gpu = Gpu::open()?;
    drop(gpu.first.upload_slice(&[9u8; 1000])?);
    assert_eq!(*gpu.device.pinned_zeros::<u8>(1000)?, [0; 1000]);
    assert!(gpu.device.pinned_with_capacity::<u8>(1000)?.is_empty());
    assert_eq!(gpu.first.download_vec(&gpu.first.zeros::<u8>(1000)?)?, [0; 1000]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_pinned_buffer_dropped_in_flight_is_reused_only_afterwards() -> TestResult {
    let gpu = Gpu::open()?;
    let (source, mut buffer) = (gpu.device.pinned_from_slice(&[1u32; 100])?, gpu.first.zeros(100)?);
    gpu.delay(&gpu.first, 10_000)?;
    drop(gpu.first.upload_into(source, &mut buffer)?);
    drop(gpu.device.pinned_from_slice(&[2u32; 100])?);
    assert_eq!(gpu.first.download_vec(&buffer)?, [1; 100]);
    eventually(|| gpu.device.pinned_pool().usage().in_use == 0);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_device_buffer_dropped_in_flight_keeps_its_contents_for_its_readers() -> TestResult {
    let gpu = Gpu::open()?;
    for trim in [false, true] {
        let buffer = gpu.first.upload_slice(&[1u32; 100])?;
        gpu.delay(&gpu.second, 5000)?;
        let pending = gpu.second.download(&buffer)?;
        drop(buffer);
        if trim {
            gpu.device.device_pool().trim()?;
        }
        let _zeros = gpu.first.zeros::<u32>(100)?;
        assert_eq!(*pending.wait()?, [1; 100]);
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_result_outlives_everything_that_made_it() -> TestResult {
    let gpu = Gpu::open()?;
    let (from, mut to) = (gpu.first.zeros(10)?, gpu.first.zeros(10)?);
    gpu.delay(&gpu.first, 2000)?;
    gpu.add(&gpu.first, &from, &mut to, 4)?;
    let pending = gpu.second.download(&to)?;
    drop((gpu, from, to));
    assert_eq!(*pending.wait()?, [4; 10]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_pinned_buffer_grows_only_to_its_capacity() -> TestResult {
    let mut buffer = Gpu::open()?.device.pinned_with_capacity::<u16>(4)?;
    buffer.extend_from_slice(&[1, 2])?;
    assert_eq!(error_kind(buffer.extend_from_slice(&[0; 3])), Some(ErrorKind::InvalidArgument));
    assert_eq!(error_kind(buffer.resize(5, 0)), Some(ErrorKind::InvalidArgument));
    buffer.resize(4, 7)?;
    buffer[0] = 3;
    assert_eq!(*buffer, [3, 2, 7, 7]);
    buffer.clear();
    assert_eq!((buffer.len(), buffer.capacity()), (0, 4));
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_pinned_buffer_can_be_filled_in_place() -> TestResult {
    let device = Gpu::open()?.device;
    let mut buffer = device.pinned_with_capacity::<u16>(4)?;
    buffer.extend_from_slice(&[1])?;
    // SAFETY: both new elements are within the capacity, and are written before they count.
    unsafe {
        buffer.as_mut_ptr().add(1).cast::<[u16; 2]>().write([2, 3]);
        buffer.set_len(3);
    }
    let stream = device.stream()?;
    let (on_device, _sent) = stream.upload(buffer)?;
    assert_eq!(stream.download_vec(&on_device)?, [1, 2, 3]);
    Ok(())
}
