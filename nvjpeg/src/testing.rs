//! What the unit tests share.

use crate::request::Source;
use crate::{Chroma, Codec, EncodeOptions, Engine, HostImage, Info, Layout, Limits, PixelFormat};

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
    let codec = Codec::builder().engine(Engine::Cpu).threads(1).build().unwrap();
    codec.encode(&image, options).unwrap().into_vec()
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
        abandoned: Default::default(),
    }
}
