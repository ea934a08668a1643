//! An upload, a hundred small kernels and a download: captured once, and replayed with one call.

use std::time::Instant;

use cuda_stream::{Device, LaunchConfig};
use cuda_stream_examples::{Outcome, check, median, noise, scramble_on_cpu};

const THREADS: usize = 32;
const KERNELS: usize = 100;
const REPLAYS: u32 = 50;

fn main() -> std::process::ExitCode {
    cuda_stream_examples::run(example)
}

fn example() -> Outcome {
    let device = Device::new(0)?;
    let stream = device.stream()?;
    let scramble = device.load_ptx(include_str!("../kernels/scramble.ptx"))?.kernel("scramble")?;
    let config = LaunchConfig::new(1, THREADS as u32);

    // The graph owns its buffers, and lends them to the capture.
    let buffers = (device.pinned_zeros::<u32>(THREADS)?, stream.zeros::<u32>(THREADS)?);
    let mut graph = device.capture(buffers, |capture, (mut on_host, mut values)| {
        capture.upload(&on_host, &mut values)?;
        for _ in 0..KERNELS {
            // SAFETY: the arguments match the kernel's, and there is a value for each thread.
            unsafe { capture.launch(&scramble, &config, (&mut values, 1u32)) }?;
        }
        capture.download(&values, &mut on_host)
    })?;

    let (mut replayed, mut launched) = (Vec::new(), Vec::new());
    for seed in 0..REPLAYS {
        let input = Vec::from_iter(noise(seed).take(THREADS));
        // Only `wait` gives the pinned elements, so no replay can be using them.
        let (on_host, _) = graph.wait()?;
        on_host.copy_from_slice(&input);

        let start = Instant::now();
        stream.replay(&mut graph)?;
        let (output, mut values) = graph.wait()?;
        replayed.push(start.elapsed());

        let on_cpu = |&value: &u32| (0..KERNELS).fold(value, |x, _| scramble_on_cpu(x, 1));
        check(output, &Vec::from_iter(input.iter().map(on_cpu)))?;

        let start = Instant::now();
        for _ in 0..KERNELS {
            // SAFETY: as above.
            unsafe { stream.launch(&scramble, &config, (&mut values, 1u32)) }?;
        }
        stream.synchronize()?;
        launched.push(start.elapsed());
    }
    let (replayed, launched) = (median(replayed), median(launched));
    println!(
        "{KERNELS} kernels took {launched:.1?} one by one, and {replayed:.1?} replayed with both copies."
    );
    Ok(())
}
