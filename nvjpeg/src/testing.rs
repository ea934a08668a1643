//! What the unit tests share.

use std::sync::Arc;

use crate::engines::{Admission, Backends, Engines, Lane, Platform};
use crate::gpu::Gpu;
use crate::gpu::tuning::Tuning;
use crate::pixels::gpu::Painter;
use crate::request::{Encodable, EncodeWork, Pixels, Source, Work};
use crate::{Chroma, EncodeOptions, HostImage, Info, Layout, Limits, PixelFormat};

/// Its GPU has not been opened.
pub fn platform() -> Arc<Platform> {
    let gpu = Arc::<Gpu>::default();
    let tuning = Tuning::new(None, None);
    Arc::new(Platform { painter: Painter::new(gpu.clone(), tuning), gpu, tuning })
}

/// Noise whose strength depends on the seed, on a ramp.
pub fn noise_jpeg(width: u32, height: u32, options: &EncodeOptions, seed: u64) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(seed);
    let strength = random.u8(1..);
    let samples = (0..width * height * 3)
        .map(|index| ((index % (width * 3) / 4) as u8).wrapping_add(random.u8(..strength)));
    let image = HostImage::from_vec(
        samples.collect(),
        Layout::new(width, height, PixelFormat::Rgb).unwrap(),
    )
    .unwrap();
    // Here a codec would run only under the model checker.
    let mut work = Work::Encode(
        EncodeWork::new(Encodable::Pixels(Pixels::Host(image.into())), options.clone()).unwrap(),
    );
    let mut prepared =
        Backends::new(&platform()).prepare(Lane::CpuEncoder, &mut [&mut work]).unwrap();
    let Some(Admission::Done(jpeg)) = prepared.admissions.pop() else {
        panic!("it was not encoded")
    };
    jpeg
}

pub fn source(jpeg: Vec<u8>) -> Source<'static> {
    let info = Info::read(&jpeg).unwrap();
    Source {
        pixels: None,
        jpeg: jpeg.into(),
        tables: None,
        info,
        chroma: Chroma::Smooth,
        tolerance: Default::default(),
        has_plain_inks: false,
        background: crate::request::WHITE,
        limits: Limits::new(),
        treatment: Default::default(),
        interest: Default::default(),
        spare_threads: 0,
    }
}

/// Runs `test` in so many seeded orders of its threads. It fails if they all come to sleep.
pub fn check(orders: usize, test: impl Fn() + Send + Sync + 'static) {
    let mut config = shuttle::Config::new();
    config.stack_size = 1 << 20;
    config.max_steps = shuttle::MaxSteps::FailAfter(50_000_000);
    config.failure_persistence = shuttle::FailurePersistence::None;
    config.silence_warnings = true;
    let scheduler = shuttle::scheduler::RandomScheduler::new_from_seed(1, orders);
    shuttle::Runner::new(scheduler, config).run(test);
}
