//! Two nvJPEG encodes at once, with event times that show their overlap.

#![forbid(unsafe_code)]

use std::sync::Barrier;
use std::thread;

use nvjpeg::cuda_stream::{Device, Event, EventFlags, Stream};
use nvjpeg::handle::{Backend, Encoder, Handle};
use nvjpeg::{DeviceImage, EncodeOptions, HostImage, Result};
use nvjpeg_examples::{Outcome, check_encoded, on_cpu, sample_jpeg};

fn main() -> std::process::ExitCode {
    nvjpeg_examples::run(example)
}

struct Side {
    stream: Stream,
    encoder: Encoder,
    image: DeviceImage,
}

impl Side {
    fn new(handle: &Handle, original: &HostImage) -> Result<Self> {
        let stream = handle.device().stream()?;
        let image = original.to_device(&stream)?;
        // The first encode also allocates the state's memory.
        let encoder =
            Encoder::new(handle)?.encode(&stream, &image, &EncodeOptions::new())?.wait()?;
        Ok(Self { stream, encoder, image })
    }

    /// Returns the encoder, with the events before and after its work.
    fn encode(self, together: &Barrier) -> Result<(Encoder, Event, Event)> {
        together.wait();
        let start = self.stream.record_with(EventFlags::TIMING)?;
        let encoding = self.encoder.encode(&self.stream, &self.image, &EncodeOptions::new())?;
        let end = self.stream.record_with(EventFlags::TIMING)?;
        Ok((encoding.wait()?, start, end))
    }
}

fn example() -> Outcome {
    let device = Device::new(0)?;
    let handle = Handle::new(&device, Backend::Default)?;
    let picture = |seed| on_cpu()?.decode(sample_jpeg(6000, 4000, seed)?);
    let originals = [picture(1)?, picture(2)?];
    let sides = [Side::new(&handle, &originals[0])?, Side::new(&handle, &originals[1])?];

    // nvJPEG waits for its stream in the middle of an encode, so each stream gets a thread.
    let origin = device.stream()?.record_with(EventFlags::TIMING)?;
    let together = &Barrier::new(2);
    let results = thread::scope(|scope| {
        let threads = sides.map(|side| scope.spawn(move || side.encode(together)));
        threads.map(|thread| thread.join().expect("no thread panics"))
    });

    let mut spans = Vec::new();
    for (result, original) in results.into_iter().zip(&originals) {
        let (mut encoder, start, end) = result?;
        let jpeg = encoder.retrieve()?;
        check_encoded(&jpeg, original, &EncodeOptions::new())?;
        let span = start.elapsed_since(&origin)?..end.elapsed_since(&origin)?;
        println!("{} bytes, from {:.2?} to {:.2?}", jpeg.len(), span.start, span.end);
        spans.push(span);
    }
    let overlap = spans[0].end.min(spans[1].end).saturating_sub(spans[0].start.max(spans[1].start));
    println!("They overlapped for {overlap:.2?}.");
    Ok(())
}
