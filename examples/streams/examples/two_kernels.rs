//! Two kernels on two streams, with event times that show whether they overlapped.

use cuda_stream::{Device, EventFlags, LaunchConfig};
use cuda_stream_examples::{Outcome, check, noise, scramble_on_cpu};

const THREADS: u32 = 32;
const ROUNDS: u32 = 500_000;

fn main() -> std::process::ExitCode {
    cuda_stream_examples::run(example)
}

fn example() -> Outcome {
    let device = Device::new(0)?;
    let scramble = device.load_ptx(include_str!("../kernels/scramble.ptx"))?.kernel("scramble")?;
    let config = LaunchConfig::new(1, THREADS);

    let mut jobs = Vec::new();
    for seed in [1, 2] {
        let (stream, input) =
            (device.stream()?, Vec::from_iter(noise(seed).take(THREADS as usize)));
        let mut values = stream.upload_slice(&input)?;
        // A launch of no rounds keeps the loading of the kernel out of the times.
        // SAFETY: the arguments match the kernel's, and there is a value for each thread.
        unsafe { stream.launch(&scramble, &config, (&mut values, 0u32)) }?;
        jobs.push((stream, input, values));
    }

    let origin = jobs[0].0.record_with(EventFlags::TIMING)?;
    origin.wait()?;
    let mut events = Vec::new();
    for (stream, _, values) in &mut jobs {
        let start = stream.record_with(EventFlags::TIMING)?;
        // SAFETY: as above.
        unsafe { stream.launch(&scramble, &config, (values, ROUNDS)) }?;
        events.push((start, stream.record_with(EventFlags::TIMING)?));
    }

    let mut times = Vec::new();
    for ((stream, input, values), (start, end)) in jobs.iter().zip(events) {
        let on_cpu = Vec::from_iter(input.iter().map(|&value| scramble_on_cpu(value, ROUNDS)));
        check(&stream.download_vec(values)?, &on_cpu)?;
        let (start, end) = (start.elapsed_since(&origin)?, end.elapsed_since(&origin)?);
        println!("{}: from {start:.2?} to {end:.2?}", stream.name());
        times.push(start..end);
    }

    // A kernel that waited for the other would have started as early, but taken twice as long.
    let alone = (times[0].end - times[0].start).min(times[1].end - times[1].start);
    let both = times[0].end.max(times[1].end) - times[0].start.min(times[1].start);
    let verdict = if both < alone.mul_f64(1.5) { "overlapped" } else { "ran one after the other" };
    println!("One took {alone:.2?} and both took {both:.2?}: they {verdict}.");
    Ok(())
}
