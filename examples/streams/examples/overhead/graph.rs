//! Replaying a graph of small kernels: the host's time for the call, and the time to its end.

use std::time::Instant;

use cuda_stream::LaunchConfig;
use cuda_stream_examples::{Outcome, check, scramble_on_cpu};
use cudarc::driver::{CudaGraph, PushKernelArg, result, sys};

use crate::Streams;
use crate::compare::{WARM_UP, Way, medians, row, time};

const PTX: &str = include_str!("../../kernels/scramble.ptx");
const THREADS: u32 = 32;
const KERNELS: usize = 100;
/// Few enough for the driver's queue, which would otherwise make the host wait for the GPU.
const BATCH: usize = 4;
const ROUNDS: usize = 120;

pub fn run(Streams { ours, cudarc }: &Streams) -> Outcome {
    let kernel = ours.device().load_ptx(PTX)?.kernel("scramble")?;
    let config = LaunchConfig::new(1, THREADS);
    let mut graph =
        ours.device().capture(ours.zeros::<u32>(THREADS as usize)?, |capture, mut values| {
            // SAFETY: the arguments match, and there is a value for each thread.
            (0..KERNELS)
                .try_for_each(|_| unsafe { capture.launch(&kernel, &config, (&mut values, 2u32)) })
        })?;

    // cudarc's own events cannot be part of a capture, so the kernels get a bare address.
    let their_kernel = cudarc.context().load_module(PTX.into())?.load_function("scramble")?;
    let mut their_values = ours.zeros::<u32>(THREADS as usize)?;
    let address = ours.enqueue(|op| op.write(&mut their_values))? as u64;
    ours.synchronize()?;
    let (grid_dim, block_dim) = ((1, 1, 1), (THREADS, 1, 1));
    let their_config = cudarc::driver::LaunchConfig { grid_dim, block_dim, shared_mem_bytes: 0 };
    let capture = || -> Outcome<CudaGraph> {
        cudarc.begin_capture(sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED)?;
        for _ in 0..KERNELS {
            // SAFETY: as above. The values outlive the replays, each of which is waited for.
            unsafe {
                cudarc.launch_builder(&their_kernel).arg(&address).arg(&2u32).launch(their_config)
            }?;
        }
        let flags = sys::CUgraphInstantiate_flags::CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH;
        Ok(cudarc.end_capture(flags)?.ok_or("the capture gave no graph")?)
    };
    let (raw_graph, their_graph) = (capture()?, capture()?);

    for (name, waits) in [("replay 100 kernels", false), ("replay them and wait", true)] {
        let seconds = medians(ROUNDS, |way| {
            let start = Instant::now();
            let calls = time(BATCH, |_| match way {
                // SAFETY: the graph and the stream are live.
                Way::Raw => Ok(unsafe {
                    result::graph::launch(raw_graph.cu_graph_exec(), ours.as_raw().cast())
                }?),
                Way::Ours => Ok(ours.replay(&mut graph)?),
                Way::Cudarc => Ok(their_graph.launch()?),
            })?;
            ours.synchronize()?;
            cudarc.synchronize()?;
            Ok(if waits { start.elapsed() } else { calls })
        })?;
        let times @ [raw, ours, _] = seconds.map(|time| time * 1e9 / BATCH as f64);
        row(name, times, "1.1 of raw", ours <= 1.1 * raw);
    }
    let replays = 2 * (WARM_UP + ROUNDS) * BATCH;
    let expected = (0..replays * KERNELS).fold(0, |value, _| scramble_on_cpu(value, 2));
    check(&ours.download_vec(&graph.buffers())?, &[expected; THREADS as usize])
}
