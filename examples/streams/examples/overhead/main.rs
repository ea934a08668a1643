//! What cuda-stream costs, against raw driver calls and cudarc's safe API. Build it with `--release`.
//!
//! The raw calls use the same stream and memory as ours, and do not check the current context.
//! cudarc has a stream of its own making, so it tracks its slices with events.

mod bandwidth;
mod compare;
mod graph;
mod pinning;
mod small;

use std::sync::Arc;

use cuda_stream::{Device, Stream};
use cuda_stream_examples::Outcome;
use cudarc::driver::{CudaContext, CudaStream};

/// A stream of each library.
struct Streams {
    ours: Stream,
    cudarc: Arc<CudaStream>,
}

fn main() -> std::process::ExitCode {
    cuda_stream_examples::run(benchmark)
}

fn benchmark() -> Outcome {
    // First, because cudarc panics without a driver.
    let device = Device::new(0)?;
    let streams = Streams { ours: device.stream()?, cudarc: CudaContext::new(0)?.new_stream()? };
    let _current = device.make_current()?;
    let build = if cfg!(debug_assertions) { ", in a debug build" } else { "" };
    println!("{}{build}: medians of interleaved rounds\n", device.properties()?.name);

    compare::heading("GB/s");
    bandwidth::run(&streams)?;
    println!();
    compare::heading("host ns a call");
    small::uploads(&streams)?;
    small::device_copy(&streams)?;
    small::launch(&streams)?;
    graph::run(&streams)?;
    println!();
    pinning::run(&device)
}
