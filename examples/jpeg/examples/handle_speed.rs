//! Measures the nvJPEG layer on a folder of JPEGs: `handle_speed FOLDER`. Every file is validated
//! each time that it is decoded.

#![forbid(unsafe_code)]

use std::sync::Barrier;
use std::sync::mpsc::sync_channel;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use nvjpeg::cuda_stream::{Device, DeviceBuffer, Pending, Stream};
use nvjpeg::handle::{
    Backend, BatchDecoder, DecodeParameters, Encoder, Handle, PhasedDecoder, ValidJpeg,
};
use nvjpeg::{Chroma, DeviceImage, EncodeOptions, ImageViewMut, PixelFormat, Result};
use nvjpeg_examples::{Outcome, on_cpu};

const MEASURED: Duration = Duration::from_secs(1);
const BATCH: usize = 200;
const THREADS: usize = 8;
/// Choosing a small file's filler takes longer than the hardware does to decode it.
const VALIDATING_THREADS: usize = 4;

fn main() -> std::process::ExitCode {
    nvjpeg_examples::run(example)
}

struct Bench {
    device: Device,
    files: Vec<Vec<u8>>,
    images: Vec<DeviceImage>,
}

fn example() -> Outcome {
    let folder = env::args_os().nth(1).ok_or("usage: handle_speed FOLDER")?;
    let mut paths =
        fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.sort();
    let files = paths.iter().map(fs::read).collect::<Result<Vec<_>, _>>()?;
    let device = Device::new(0)?;
    let stream = device.stream()?;
    let codec = on_cpu()?;
    let upload = |file| codec.decode(file)?.to_device(&stream);
    let images = files.iter().map(upload).collect::<Result<_>>()?;

    let bench = Bench { device, files, images };
    println!("hardware, {BATCH} a batch: {:.0} images a second", bench.hardware()?);
    for backend in [Backend::GpuHybrid, Backend::Hybrid] {
        let rate = on_threads(|start, id| bench.phased(backend, start, id))?;
        println!("three phases, {backend:?}, {THREADS} threads: {rate:.0} images a second");
    }
    let rate = on_threads(|start, id| bench.encode(start, id))?;
    println!("encoder, {THREADS} threads: {rate:.0} images a second");
    Ok(())
}

fn on_threads(measure: impl Fn(&Barrier, usize) -> Result<f64> + Sync) -> Result<f64> {
    let start = Barrier::new(THREADS);
    let measure = |id| measure(&start, id);
    thread::scope(|scope| {
        let threads = Vec::from_iter((0..THREADS).map(|id| scope.spawn(move || measure(id))));
        threads.into_iter().map(|thread| thread.join().expect("no thread panics")).sum()
    })
}

/// Steps a second, after `warm_up` steps. Allocating starves behind other threads' work, so they
/// all start together.
fn rate(start: &Barrier, warm_up: usize, mut step: impl FnMut(usize) -> Result<()>) -> Result<f64> {
    let warmed = (0..warm_up).try_for_each(&mut step);
    start.wait();
    warmed?;
    let began = Instant::now();
    let mut steps = 0;
    while began.elapsed() < MEASURED {
        step(warm_up + steps)?;
        steps += 1;
    }
    Ok(steps as f64 / began.elapsed().as_secs_f64())
}

fn view<'a>(memory: &'a mut DeviceBuffer<u8>, jpeg: &ValidJpeg) -> Result<ImageViewMut<'a>> {
    ImageViewMut::from_device(memory, jpeg.layout(PixelFormat::Rgb)?)
}

impl Bench {
    fn handle(&self, backend: Backend) -> Result<Handle> {
        Handle::with_chroma(&self.device, backend, Chroma::Nearest)
    }

    fn file(&self, number: usize) -> &[u8] {
        &self.files[number % self.files.len()]
    }

    fn room_for_any(&self, stream: &Stream) -> Result<DeviceBuffer<u8>> {
        let largest = self.images.iter().map(|image| image.layout().byte_len()).max();
        Ok(stream.zeros(largest.unwrap_or(0))?)
    }

    fn hardware(&self) -> Result<f64> {
        let handle = &self.handle(Backend::Hardware)?;
        let stream = self.device.stream()?;
        let mut outputs =
            (0..BATCH).map(|_| self.room_for_any(&stream)).collect::<Result<Vec<_>>>()?;
        let mut idle = Some(BatchDecoder::new(handle)?);
        thread::scope(|scope| {
            let (sender, batches) = sync_channel(0);
            for sender in [(); VALIDATING_THREADS].map(|()| sender.clone()) {
                let validate = |number| handle.validate(self.file(number));
                let batch = move || (0..BATCH).map(validate).collect::<Result<Vec<_>>>();
                scope.spawn(move || while sender.send(batch()).is_ok() {});
            }
            let step = |_| {
                let files = batches.recv().expect("the validating threads go on")?;
                let views = outputs.iter_mut().zip(&files).map(|(memory, jpeg)| view(memory, jpeg));
                let views = views.collect::<Result<Vec<_>>>()?;
                let decoder = idle.take().expect("the last step gave it back");
                idle = Some(decoder.decode(&stream, files, views)?.wait()?.0);
                Ok(())
            };
            Ok(rate(&Barrier::new(1), 3, step)? * BATCH as f64)
        })
    }

    /// Two states, so that one picture's host phase overlaps the other's work on the GPU.
    fn phased(&self, backend: Backend, start: &Barrier, id: usize) -> Result<f64> {
        type InFlight = Option<Pending<(PhasedDecoder, ValidJpeg)>>;
        let handle = self.handle(backend)?;
        let mut sides: Vec<(Stream, DeviceBuffer<u8>, InFlight)> = Vec::new();
        for stream in [self.device.stream()?, self.device.stream()?] {
            let output = self.room_for_any(&stream)?;
            sides.push((stream, output, None));
        }
        rate(start, self.files.len(), |number| {
            let (stream, output, in_flight) = &mut sides[number % 2];
            let jpeg = handle.validate(self.file(37 * id + number))?;
            let destination = view(output, &jpeg)?;
            let decoder = match in_flight.take() {
                Some(decoding) => decoding.wait()?.0,
                None => PhasedDecoder::new(&handle)?,
            };
            let half_done = decoder.decode_host(jpeg, &DecodeParameters::new())?;
            *in_flight = Some(half_done.decode_device(stream, destination)?);
            Ok(())
        })
    }

    fn encode(&self, start: &Barrier, id: usize) -> Result<f64> {
        let stream = self.device.stream()?;
        let options = EncodeOptions::new();
        let mut idle = Some(Encoder::new(&self.handle(Backend::Default)?)?);
        rate(start, self.files.len(), |number| {
            let image = &self.images[(37 * id + number) % self.images.len()];
            let encoder = idle.take().expect("the last step gave it back");
            idle.insert(encoder.encode(&stream, image, &options)?.wait()?)
                .retrieve_in_place()
                .map(drop)
        })
    }
}
