//! An nvJPEG encode between two events.

#![forbid(unsafe_code)]

use nvjpeg::EncodeOptions;
use nvjpeg::cuda_stream::{Device, EventFlags};
use nvjpeg::handle::{Backend, Encoder, Handle};
use nvjpeg_examples::{Outcome, check_encoded, on_cpu, sample_jpeg};

fn main() -> std::process::ExitCode {
    nvjpeg_examples::run(example)
}

fn example() -> Outcome {
    let device = Device::new(0)?;
    let stream = device.stream()?;
    let original = on_cpu()?.decode(sample_jpeg(3840, 2160, 1)?)?;
    let image = original.to_device(&stream)?;
    let options = EncodeOptions::new().quality(85);

    // The first encode also allocates the state's memory.
    let encoder = Encoder::new(&Handle::new(&device, Backend::Default)?)?;
    let encoder = encoder.encode(&stream, &image, &options)?.wait()?;

    let start = stream.record_with(EventFlags::TIMING)?;
    let encoding = encoder.encode(&stream, &image, &options)?;
    let end = stream.record_with(EventFlags::TIMING)?;

    let jpeg = encoding.wait()?.retrieve()?;
    check_encoded(&jpeg, &original, &options)?;
    println!(
        "3840x2160 became {} bytes in {:.2?} on the GPU.",
        jpeg.len(),
        end.elapsed_since(&start)?
    );
    Ok(())
}
