//! Measures what a long kernel on one of your streams does to the codec's calls.

use std::sync::Arc;
use std::time::{Duration, Instant};

use nvjpeg::cuda_stream::{EventFlags, Kernel, LaunchConfig, Stream};
use nvjpeg::{Codec, Convert, Decode, DeviceImage, Encode, EncodeOptions, Layout, PixelFormat};
use nvjpeg_examples::{Outcome, check_close, on_cpu, sample_jpeg};

/// The first round fills the pools.
const ROUNDS: usize = 6;

fn main() -> std::process::ExitCode {
    nvjpeg_examples::run(example)
}

fn example() -> Outcome {
    let codec = Codec::builder().require_gpu(true).threads(8).build()?;
    codec.warm_up()?;
    let spin = codec.device()?.load_ptx(include_str!("../kernels/pixels.ptx"))?.kernel("spin")?;
    let stream = codec.device()?.stream()?;
    for _ in 0..ROUNDS {
        thumbnail_beside_waiting_encodes(&codec, &stream, &spin)?;
    }
    for _ in 0..ROUNDS {
        decode_behind_a_kernel(&codec, &stream, &spin)?;
    }
    Ok(())
}

fn occupy(stream: &Stream, spin: &Kernel, time: Duration) -> Outcome {
    // SAFETY: the argument matches the kernel's, which touches no memory.
    unsafe { stream.launch(spin, &LaunchConfig::new(1, 1), (time.as_nanos() as u64,)) }?;
    Ok(())
}

fn thumbnail_beside_waiting_encodes(codec: &Codec, stream: &Stream, spin: &Kernel) -> Outcome {
    let photo = sample_jpeg(640, 480, 1)?;
    let options = EncodeOptions::new();
    occupy(stream, spin, Duration::from_millis(300))?;
    let mut encodes = Vec::new();
    for _ in 0..8 {
        let image = DeviceImage::zeros(stream, Layout::new(1920, 1080, PixelFormat::Rgb)?)?;
        encodes.push(codec.submit(Encode::new(Arc::new(image), &options)));
    }
    std::thread::sleep(Duration::from_millis(20));

    let start = Instant::now();
    codec.submit(Convert::new(Decode::new(photo).fit(128, 128), &options)).wait()?;
    let took = start.elapsed();
    for encode in encodes {
        encode.wait()?;
    }
    println!("a thumbnail beside eight encodes that wait for a 300 ms kernel: {took:.2?}");
    Ok(())
}

fn decode_behind_a_kernel(codec: &Codec, stream: &Stream, spin: &Kernel) -> Outcome {
    let photo = sample_jpeg(1920, 1080, 2)?;
    occupy(stream, spin, Duration::from_millis(200))?;

    let before = stream.record_with(EventFlags::TIMING)?;
    let start = Instant::now();
    let (images, _) =
        codec.decode_on(stream, [&photo; 8].map(|file| Decode::new(file).on_device()))?;
    let took = start.elapsed();
    let after = stream.record_with(EventFlags::TIMING)?;

    let expected = on_cpu()?.decode(&photo)?;
    for image in images {
        check_close(image?.to_host(stream)?.as_bytes(), expected.as_bytes(), 0.0)?;
    }
    let on_gpu = after.elapsed_since(&before)?;
    println!("eight frames behind a 200 ms kernel: queued in {took:.2?}, decoded in {on_gpu:.2?}");
    Ok(())
}
