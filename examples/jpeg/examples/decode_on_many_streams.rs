//! An nvJPEG decode on a stream of its own for each picture, which is used when its stream is done.

#![forbid(unsafe_code)]

use nvjpeg::DeviceImage;
use nvjpeg::cuda_stream::Device;
use nvjpeg::handle::{Backend, DecodeParameters, Handle, PhasedDecoder};
use nvjpeg_examples::{Outcome, check_close, on_cpu, sample_jpeg};

const PICTURES: u32 = 8;

fn main() -> std::process::ExitCode {
    nvjpeg_examples::run(example)
}

fn example() -> Outcome {
    let device = Device::new(0)?;
    let handle = Handle::new(&device, Backend::GpuHybrid)?;

    // The host's phase of every picture. The largest comes first, so later ones can overtake it.
    let mut prepared = Vec::new();
    for number in 0..PICTURES {
        let side = 400 * (PICTURES - number);
        let file = sample_jpeg(side, side, number)?;
        let half_done = PhasedDecoder::new(&handle)?
            .decode_host(handle.validate(&file)?, &DecodeParameters::new())?;
        let stream = device.stream()?;
        let image = DeviceImage::zeros(&stream, half_done.layout().clone())?;
        prepared.push((file, half_done, stream, image));
    }

    let mut in_flight = Vec::new();
    for (file, half_done, stream, mut image) in prepared {
        let decoding = half_done.decode_device(&stream, &mut image)?;
        in_flight.push((decoding, file, stream, image));
    }

    let mut finished = Vec::new();
    while !in_flight.is_empty() {
        let done = in_flight.extract_if(.., |(decoding, ..)| decoding.is_done().unwrap_or(true));
        for (decoding, file, stream, image) in done {
            // The decoder could take another picture now. Dropping it would stall the others.
            let (decoder, _) = decoding.wait()?;
            println!("{}x{} is done", image.width(), image.height());
            finished.push((image.to_host(&stream)?, file, decoder));
        }
    }

    let on_cpu = on_cpu()?;
    for (pixels, file, _) in &finished {
        check_close(pixels.as_bytes(), on_cpu.decode(file)?.as_bytes(), 1.0)?;
    }
    println!("All {PICTURES} are as on the CPU.");
    Ok(())
}
