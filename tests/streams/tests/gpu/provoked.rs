//! Tests in which the driver reports an error on purpose.

use std::ptr;

use cuda_stand_in_harness::{control, in_own_process};
use cuda_stream::{Attribute, Device, ErrorKind, LaunchConfig};
use cuda_stream_tests::{Gpu, PTX, TestResult, block_on, error_kind};

#[test]
#[ignore = "needs a GPU"]
fn the_program_goes_on_after_the_gpu_runs_out_of_memory() -> TestResult {
    let Gpu { device, first, .. } = Gpu::open()?;
    let kept = first.upload_slice(&[1u8, 2])?;
    let error = first.zeros::<u8>(16 * device.properties()?.total_memory).unwrap_err();
    assert_eq!((error.kind(), error.driver_code()), (ErrorKind::OutOfMemory, Some(2)), "{error}");
    assert!(device.device_pool().usage().peak_in_use < 1 << 20);
    assert_eq!(first.download_vec(&kept)?, [1, 2]);
    assert_eq!(first.download_vec(&first.zeros::<u8>(2)?)?, [0, 0]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn malformed_ptx_gives_the_drivers_log() -> TestResult {
    let error = Gpu::open()?.device.load_ptx(&format!("{PTX} }}")).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Compile, "{error}");
    assert!(error.to_string().contains("ptxas"), "{error}");
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_missing_kernel_is_named() -> TestResult {
    let error = Gpu::open()?.device.load_ptx(PTX)?.kernel("subtract").unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidArgument);
    assert!(error.to_string().contains("subtract"), "{error}");
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn refused_launch_sizes_leave_the_stream_usable() -> TestResult {
    let gpu = Gpu::open()?;
    let (from, mut to) = (gpu.first.zeros::<u32>(1)?, gpu.first.zeros::<u32>(1)?);
    // SAFETY: the arguments match, and both buffers hold one element.
    let mut launch =
        |config| unsafe { gpu.first.launch(&gpu.add, &config, (&from, &mut to, 1usize, 3u32)) };
    assert_eq!(error_kind(launch(LaunchConfig::new(1, 2048))), Some(ErrorKind::Other));
    let much_shared_memory = LaunchConfig::new(1, 1).shared_memory(64 << 10);
    assert_eq!(error_kind(launch(much_shared_memory.clone())), Some(ErrorKind::Other));
    assert_eq!(error_kind(gpu.add.allow_shared_memory(u32::MAX)), Some(ErrorKind::Other));
    gpu.add.allow_shared_memory(64 << 10)?;
    launch(much_shared_memory)?;
    assert_eq!(gpu.second.download_vec(&to)?, [3]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_faulting_kernel_fails_every_wait_and_frees_nothing() {
    fn fault() -> TestResult {
        const FAILED: Option<ErrorKind> = Some(ErrorKind::DeviceFailed);
        let gpu = Gpu::open()?;
        let (from, mut to) = (gpu.first.zeros::<u32>(1)?, gpu.first.zeros::<u32>(1)?);
        // A kernel's first launch may wait for the GPU while its code is loaded.
        gpu.add(&gpu.first, &from, &mut to, 1)?;
        let pinned = gpu.device.pinned_zeros(1)?;
        gpu.delay(&gpu.first, 100_000)?;
        let arguments = (ptr::null::<u32>(), &mut to, 1usize, 0u32);
        // SAFETY: the arguments match. Reading the null address ends the context, and nothing else.
        unsafe { gpu.first.launch(&gpu.add, &LaunchConfig::new(1, 1), arguments) }?;
        let outcome = match gpu.first.download_into(&to, pinned) {
            Ok(pending) => block_on(pending),
            // The GPU got there first.
            Err(rejected) => rejected.recover(),
        };
        assert_eq!(error_kind(outcome), FAILED);
        assert_eq!(error_kind(gpu.first.synchronize()), FAILED);
        assert_eq!(error_kind(gpu.second.download_vec(&from)), FAILED);
        assert_ne!(gpu.device.pinned_pool().usage().in_use, 0);
        Ok(())
    }
    in_own_process(|| fault().unwrap());
}

#[test]
#[ignore = "needs a GPU and a driver for CUDA 12.4"]
fn arguments_that_do_not_match_are_an_error_that_names_the_kernel() -> TestResult {
    let gpu = Gpu::open()?;
    assert!(control::is_active() || Device::driver_version()? >= (12, 4), "the driver is too old");
    let (from, mut to) = (gpu.first.zeros::<u32>(1)?, gpu.first.zeros::<u32>(1)?);
    let config = LaunchConfig::new(1, 1);
    // SAFETY: none of them is launched.
    let errors = unsafe {
        [
            gpu.first.launch(&gpu.add, &config, (&from, &mut to, 1usize)),
            gpu.first.launch(&gpu.add, &config, (&from, &mut to, 1usize, 3u32, 0u8)),
            gpu.first.launch(&gpu.add, &config, (&from, &mut to, 1u32, 3u32)),
        ]
    };
    assert_eq!(
        errors.map(|error| error.unwrap_err().to_string()),
        [
            "the kernel \"add\" takes 4 arguments, and was given 3",
            "the kernel \"add\" takes 4 arguments, and was given 5",
            "argument 3 of the kernel \"add\" must have 8 bytes, and has 4",
        ]
    );
    assert_eq!(gpu.first.download_vec(&to)?, [0]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn what_the_gpu_does_not_have_is_an_error() -> TestResult {
    let gpu = Gpu::open()?;
    let error = gpu.device.load_ptx(PTX)?.global::<u8>("quotients").unwrap_err();
    assert!(error.to_string().contains("no variable \"quotients\""), "{error}");
    assert!(gpu.device.attribute(Attribute::from_raw(1 << 20)).is_err());

    let (from, mut to) = (gpu.first.zeros::<u32>(1)?, gpu.first.zeros::<u32>(1)?);
    let config = LaunchConfig::new(1 << 20, 256).cooperative();
    // SAFETY: the arguments match, and both buffers hold one element.
    let launched = unsafe { gpu.first.launch(&gpu.add, &config, (&from, &mut to, 1usize, 3u32)) };
    assert_eq!(launched.unwrap_err().driver_code(), Some(720));
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_capture_that_the_driver_gives_up_leaves_the_streams_usable() -> TestResult {
    let gpu = Gpu::open()?;
    let spoiled = gpu.device.capture(gpu.first.upload_slice(&[4u32])?, |capture, mut own| {
        capture.fill(&mut own, 1)?;
        assert!(gpu.device.synchronize().is_err());
        Ok(())
    });
    assert_eq!(gpu.second.download_vec(&spoiled.unwrap_err().recover()?)?, [4]);
    Ok(gpu.device.synchronize()?)
}
