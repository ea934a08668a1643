//! Uploads a vector by pinning it in place, and by copying it into new pinned memory.

#![forbid(unsafe_code)]

use std::time::Instant;

use cuda_stream::Device;
use cuda_stream_examples::{Outcome, check, noise};

const LEN: usize = 16 << 20;

fn main() -> std::process::ExitCode {
    cuda_stream_examples::run(example)
}

fn example() -> Outcome {
    let device = Device::new(0)?;
    let stream = device.stream()?;
    let numbers = Vec::from_iter(noise(1).take(LEN));
    let mut on_device = stream.zeros::<u32>(LEN)?;
    stream.synchronize()?;

    let start = Instant::now();
    let copy = device.pinned_from_slice(&numbers)?;
    let copying = start.elapsed();

    let start = Instant::now();
    let pinned = device.register(numbers)?;
    let registering = start.elapsed();

    let start = Instant::now();
    let pinned = stream.upload_into(pinned, &mut on_device)?.wait()?;
    let uploading = start.elapsed();

    let numbers: Vec<u32> = pinned.unregister()?;
    check(&stream.download_into(&on_device, copy)?.wait()?, &numbers)?;
    println!("64 MiB took {copying:.1?} to copy into new pinned memory,");
    println!("{registering:.1?} to pin in place, and {uploading:.1?} to upload from there.");
    Ok(())
}
