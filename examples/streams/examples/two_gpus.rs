//! Two GPUs take turns on the same values. The host waits once, at the end.

use cuda_stream::{Device, LaunchConfig};
use cuda_stream_examples::{Outcome, check, noise, scramble_on_cpu};

const THREADS: usize = 256;
const ROUNDS: u32 = 1000;
const PTX: &str = include_str!("../kernels/scramble.ptx");

fn main() -> std::process::ExitCode {
    cuda_stream_examples::run(example)
}

fn example() -> Outcome {
    if Device::count()? < 2 {
        println!("This example needs two GPUs, and there is only one.");
        return Ok(());
    }
    let (first, second) = (Device::new(0)?.stream()?, Device::new(1)?.stream()?);
    let on_first = first.device().load_ptx(PTX)?.kernel("scramble")?;
    let on_second = second.device().load_ptx(PTX)?.kernel("scramble")?;
    let config = LaunchConfig::new(1, THREADS as u32);

    let input = Vec::from_iter(noise(1).take(THREADS));
    let (mut here, mut there) = (first.upload_slice(&input)?, second.zeros::<u32>(THREADS)?);
    // Each step waits for the one before it on the GPUs, through the buffers.
    // SAFETY: the arguments match the kernel's, and there is a value for each thread.
    unsafe { first.launch(&on_first, &config, (&mut here, ROUNDS)) }?;
    first.copy_peer(&here, &mut there)?;
    // SAFETY: as above.
    unsafe { second.launch(&on_second, &config, (&mut there, ROUNDS)) }?;
    second.copy_peer(&there, &mut here)?;

    let on_cpu = |&value: &u32| scramble_on_cpu(scramble_on_cpu(value, ROUNDS), ROUNDS);
    check(&first.download_vec(&here)?, &Vec::from_iter(input.iter().map(on_cpu)))?;
    let is_direct = first.device().can_access_peer(second.device())?;
    let way = if is_direct { "directly" } else { "through the host" };
    println!("The values went to GPU 1 and back, {way}.");
    Ok(())
}
