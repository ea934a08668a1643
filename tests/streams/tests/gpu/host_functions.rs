use std::panic;
use std::sync::{Arc, Mutex};

use cuda_stream::ErrorKind;
use cuda_stream_tests::{Gpu, TestResult, block_on, error_kind};

#[test]
#[ignore = "needs a GPU"]
fn a_function_sees_the_streams_earlier_work_complete() -> TestResult {
    let gpu = Gpu::open()?;
    let numbers = gpu.first.upload_slice(&[1u32, 2, 3])?;
    gpu.delay(&gpu.first, 5000)?;
    let download = gpu.first.download(&numbers)?;
    let sum =
        gpu.first.call_on_host(|| download.wait().map(|all| (all.iter().sum::<u32>(), all)))?;
    assert_eq!(block_on(sum)?.expect("it does not panic")?.0, 6);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn functions_run_in_order_though_one_panics_and_their_results_are_dropped() -> TestResult {
    let (gpu, order) = (Gpu::open()?, Arc::new(Mutex::new(Vec::new())));
    let note = |number: u32| {
        let order = order.clone();
        move || order.lock().unwrap().push(number)
    };
    gpu.delay(&gpu.first, 5000)?;
    drop(gpu.first.call_on_host(note(1))?);
    let panicked = gpu.first.call_on_host::<_, ()>(|| panic::resume_unwind(Box::new(7)))?;
    gpu.second.wait_for(panicked.event())?;
    drop(gpu.second.call_on_host(note(2))?);
    gpu.second.synchronize()?;
    assert_eq!(*order.lock().unwrap(), [1, 2]);
    assert_eq!(panicked.wait()?.unwrap_err().downcast_ref(), Some(&7));
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_function_that_would_use_the_gpu_gets_an_error() -> TestResult {
    let gpu = Gpu::open()?;
    let stream = gpu.first.clone();
    let attempts = gpu.first.call_on_host(move || {
        [error_kind(stream.synchronize()), error_kind(cuda_stream::Device::new(0))]
    })?;
    assert_eq!(attempts.wait()?.unwrap(), [Some(ErrorKind::InvalidArgument); 2]);
    Ok(gpu.first.synchronize()?)
}
