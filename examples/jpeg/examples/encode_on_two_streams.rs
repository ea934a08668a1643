//! Two nvJPEG encodes at once, with event times that show their overlap.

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
    let handle = Handle::new(&device, Backend::Default)?;
    let options = EncodeOptions::new();

    let mut sides = Vec::new();
    for seed in [1, 2] {
        let stream = device.stream()?;
        let original = on_cpu()?.decode(sample_jpeg(6000, 4000, seed)?)?;
        let image = original.to_device(&stream)?;
        // The first encode also allocates the state's memory.
        let encoder = Encoder::new(&handle)?.encode(&stream, &image, &options)?.wait()?;
        sides.push((stream, encoder, image, original));
    }

    // Nothing here waits, so the second encode is queued while the first runs.
    let origin = sides[0].0.record_with(EventFlags::TIMING)?;
    let mut queued = Vec::new();
    for (stream, encoder, image, original) in sides {
        let start = stream.record_with(EventFlags::TIMING)?;
        let encoding = encoder.encode(&stream, &image, &options)?;
        let end = stream.record_with(EventFlags::TIMING)?;
        queued.push((start, encoding, end, original));
    }

    let mut spans = Vec::new();
    for (start, encoding, end, original) in queued {
        let jpeg = encoding.wait()?.retrieve()?;
        check_encoded(&jpeg, &original, &options)?;
        let span = start.elapsed_since(&origin)?..end.elapsed_since(&origin)?;
        println!("{} bytes, from {:.2?} to {:.2?}", jpeg.len(), span.start, span.end);
        spans.push(span);
    }
    let overlap = spans[0].end.min(spans[1].end).saturating_sub(spans[0].start.max(spans[1].start));
    println!("They overlapped for {overlap:.2?}.");
    Ok(())
}
