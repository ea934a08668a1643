//! Tests that need more of NVIDIA's libraries than the driver.

use cuda_stream::{ErrorKind, LaunchConfig};
use cuda_stream_tests::{Gpu, TestResult};

#[test]
#[ignore = "needs a GPU and NVRTC"]
fn nvrtc_compiles_a_kernel_that_runs() -> TestResult {
    let Gpu { device, first, .. } = Gpu::open()?;
    let add = device.compile(include_str!("../../kernels/tests.cu"))?.kernel("add")?;
    let (from, mut to) = (first.upload_slice(&[1u32, 2])?, first.zeros::<u32>(2)?);
    // SAFETY: the arguments match, and both buffers hold two elements.
    unsafe { first.launch(&add, &LaunchConfig::for_elements(2), (&from, &mut to, 2usize, 5u32)) }?;
    assert_eq!(first.download_vec(&to)?, [6, 7]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU and NVRTC"]
fn nvrtc_reports_the_compilers_log() -> TestResult {
    let error = Gpu::open()?.device.compile("__global__ void f() { misspelt(); }").unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Compile, "{error}");
    assert!(error.to_string().contains("misspelt"), "{error}");
    Ok(())
}

#[test]
#[ignore = "needs a GPU of compute capability 7.5 or later"]
fn a_fatbin_loads_from_any_address() -> TestResult {
    let fatbin = include_bytes!("../../../../nvjpeg/src/pixels/gpu/plain.fatbin");
    let shifted = [&[0], &fatbin[..]].concat();
    // SAFETY: it is a whole fatbin.
    let module = unsafe { Gpu::open()?.device.load_binary(&shifted[1..]) }?;
    drop(shifted);
    assert!(module.kernel("paint_plain").is_ok() && module.kernel("paint").is_err());
    Ok(())
}

#[test]
#[ignore = "needs a GPU and NVML"]
fn nvml_reports_percentages() -> TestResult {
    let load = Gpu::open()?.device.utilization()?;
    let figures = [load.gpu, load.memory, load.jpeg];
    assert!(load.gpu.is_some() && figures.iter().flatten().all(|&share| share <= 100), "{load:?}");
    Ok(())
}
