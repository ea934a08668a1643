//! JPEGs of every kind, written and read by libjpeg-turbo-rs.

pub use libjpeg_turbo_rs as turbo;
use turbo::{Encoder, PixelFormat, Subsampling};

/// Waves, an edge, and noise of up to `noise`, with `channels` samples a pixel.
pub fn scene((width, height): (u32, u32), channels: u32, noise: u8, seed: u64) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(seed);
    let phase = random.f32() * 6.0;
    let sample = |index: u32| {
        let (channel, x, y) =
            (index % channels, index / channels % width, index / channels / width);
        let wave = (x as f32 * 0.05 + phase + channel as f32 * 2.0).sin()
            * (y as f32 * 0.04 + channel as f32).cos();
        let edge = if 3 * x > width + y { 25.0 } else { -25.0 };
        ((115.0 + 70.0 * wave + edge) as u8).wrapping_add(random.u8(..=noise))
    };
    (0..width * height * channels).map(sample).collect()
}

/// RGB like a screenshot: black strokes on white, then red ones on blue, then white ones on black.
pub fn page((width, height): (u32, u32), seed: u64) -> Vec<u8> {
    const INKS: [[[u8; 3]; 2]; 3] =
        [[[255; 3], [0; 3]], [[20, 60, 230], [250, 30, 10]], [[0; 3], [255; 3]]];
    let pixel = |index: u32| {
        let (x, y) = (index % width, index / width);
        let cell = u64::from(x / 2) << 32 | u64::from(y / 3) << 8;
        let is_stroke = y % 24 < 9 && fastrand::Rng::with_seed(cell ^ seed).u8(..3) == 0;
        INKS[(3 * y / height) as usize][usize::from(is_stroke)]
    };
    (0..width * height).flat_map(pixel).collect()
}

/// A kind of 8-bit lossy JPEG.
#[derive(Debug)]
pub struct Kind {
    /// For messages.
    pub name: &'static str,
    /// Whether every engine must take it.
    pub is_plain: bool,
    channels: u32,
    settings: fn(Encoder<'_>) -> Encoder<'_>,
}

const fn kind(
    name: &'static str,
    is_plain: bool,
    channels: u32,
    settings: fn(Encoder<'_>) -> Encoder<'_>,
) -> Kind {
    Kind { name, is_plain, channels, settings }
}

/// The first is 4:2:0 baseline.
pub const KINDS: &[Kind] = &[
    kind("420", true, 3, |e| e.subsampling(Subsampling::S420)),
    kind("444", true, 3, |e| e.subsampling(Subsampling::S444)),
    kind("422", true, 3, |e| e.subsampling(Subsampling::S422)),
    kind("440", true, 3, |e| e.subsampling(Subsampling::S440)),
    kind("gray", true, 1, |e| e.subsampling(Subsampling::S444)),
    kind("restarts", true, 3, |e| e.subsampling(Subsampling::S420).restart_blocks(3)),
    kind("restart rows", true, 3, |e| e.subsampling(Subsampling::S444).restart_rows(1)),
    kind("fitted tables", false, 3, |e| e.subsampling(Subsampling::S420).optimize_huffman(true)),
    kind("quality 100", false, 3, |e| {
        e.subsampling(Subsampling::S444).quality(100).optimize_huffman(true)
    }),
    kind("quality 1", false, 3, |e| {
        e.subsampling(Subsampling::S420).quality(1).force_baseline(false)
    }),
    kind("gray restarts", false, 1, |e| e.subsampling(Subsampling::S444).restart_blocks(1)),
    kind("411", false, 3, |e| e.subsampling(Subsampling::S411)),
    kind("410", false, 3, |e| e.subsampling(Subsampling::S410)),
    kind("rgb", false, 3, |e| e.subsampling(Subsampling::S444).colorspace(turbo::ColorSpace::Rgb)),
    kind("cmyk", false, 4, |e| e.subsampling(Subsampling::S444)),
    kind("progressive", false, 3, |e| e.subsampling(Subsampling::S420).progressive(true)),
    kind("progressive gray", false, 1, |e| e.subsampling(Subsampling::S444).progressive(true)),
    kind("progressive restarts", false, 3, |e| {
        e.subsampling(Subsampling::S422).progressive(true).restart_rows(1)
    }),
    kind("arithmetic", false, 3, |e| e.subsampling(Subsampling::S420).arithmetic(true)),
    kind("progressive arithmetic", false, 3, |e| {
        e.subsampling(Subsampling::S444).arithmetic(true).progressive(true)
    }),
];

impl Kind {
    /// The kind of this name.
    pub fn named(name: &str) -> &'static Self {
        KINDS.iter().find(|kind| kind.name == name).expect("it is a known kind")
    }

    /// The samples of a pixel.
    pub fn channels(&self) -> u32 {
        self.channels
    }

    /// Whether the native engine must do its entropy decoding on the GPU, if it is demanded.
    pub fn is_unpacked_on_gpu(&self) -> bool {
        !self.name.contains("arithmetic")
    }

    /// Whether it is progressive.
    pub fn is_progressive(&self) -> bool {
        self.name.contains("progressive")
    }

    /// A [`scene`] with a little noise.
    pub fn jpeg(&self, size: (u32, u32), seed: u64) -> Vec<u8> {
        self.encode(&scene(size, self.channels, 20, seed), size)
    }

    /// Encodes the caller's samples.
    pub fn encode(&self, samples: &[u8], (width, height): (u32, u32)) -> Vec<u8> {
        let format = [PixelFormat::Grayscale, PixelFormat::Rgb, PixelFormat::Cmyk]
            [self.channels.div_ceil(2) as usize - 1 + usize::from(self.channels == 4)];
        (self.settings)(Encoder::new(samples, width as usize, height as usize, format).quality(88))
            .encode()
            .expect("the settings are valid")
    }
}

/// A lossless 8-bit gray JPEG.
pub fn lossless(samples: &[u8], (width, height): (u32, u32), predictor: u8) -> Vec<u8> {
    let encoder = Encoder::new(samples, width as usize, height as usize, PixelFormat::Grayscale);
    encoder.lossless(true).lossless_predictor(predictor).encode().expect("the settings are valid")
}

/// A lossless gray JPEG of 12 bits.
pub fn deep_lossless(samples: &[u16], (width, height): (usize, usize)) -> Vec<u8> {
    turbo::precision::compress_lossless_arbitrary(samples, width, height, 1, 12, 1, 0)
        .expect("the samples fit")
}

/// The stored pixels of an 8-bit file as RGB, as libjpeg-turbo and Pillow give them.
pub fn reference(jpeg: &[u8]) -> Vec<u8> {
    let image = turbo::decompress(jpeg).expect("the file is whole");
    let ink = |pixel: &[u8]| {
        [0, 1, 2].map(|c| (f32::from(pixel[c]) * f32::from(pixel[3]) / 255.0).round() as u8)
    };
    match image.pixel_format {
        PixelFormat::Grayscale => image.data.iter().flat_map(|&gray| [gray; 3]).collect(),
        PixelFormat::Cmyk => image.data.chunks(4).flat_map(ink).collect(),
        _ => image.data,
    }
}

/// `jpeg` with one more segment after its start marker.
pub fn with_segment(jpeg: &[u8], code: u8, payload: &[u8]) -> Vec<u8> {
    [&jpeg[..2], &[0xFF, code], &(payload.len() as u16 + 2).to_be_bytes(), payload, &jpeg[2..]]
        .concat()
}

/// A file of one row of blocks, whose frame header claims a square of this `side`.
pub fn claiming(kind: &str, side: u16) -> Vec<u8> {
    let mut jpeg = Kind::named(kind).jpeg((16, 16), 0);
    let is_frame = |bytes: &[u8]| matches!(bytes, [0xFF, 0xC0 | 0xC2 | 0xC9 | 0xCA, 0, _]);
    let frame = jpeg.windows(4).position(is_frame).expect("it has a frame");
    jpeg[frame + 5..frame + 9].copy_from_slice([side.to_be_bytes(); 2].as_flattened());
    jpeg
}

/// The TIFF structure of EXIF that holds only this orientation.
pub fn exif(orientation: u8) -> Vec<u8> {
    [
        b"MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0".as_slice(),
        &[orientation, 0, 0, 0, 0, 0, 0],
    ]
    .concat()
}

/// `jpeg` with this EXIF orientation.
pub fn oriented(jpeg: &[u8], orientation: u8) -> Vec<u8> {
    with_segment(jpeg, 0xE1, &[b"Exif\0\0".as_slice(), &exif(orientation)].concat())
}

/// Where the first marker with this code is.
pub fn find_marker(jpeg: &[u8], code: u8) -> usize {
    jpeg.windows(2).position(|pair| pair == [0xFF, code]).expect("the marker is there")
}

/// The peak signal-to-noise ratio of two pictures, in decibels.
pub fn psnr(a: &[u8], b: &[u8]) -> f64 {
    assert_eq!(a.len(), b.len());
    let squares: f64 = a.iter().zip(b).map(|(&a, &b)| f64::from(a.abs_diff(b)).powi(2)).sum();
    10.0 * (255.0 * 255.0 * a.len() as f64 / squares).log10()
}

/// A copy whose first scan has a code that is in no table.
pub fn with_invalid_code(jpeg: &[u8]) -> Vec<u8> {
    let mut copy = jpeg.to_vec();
    let data = find_marker(jpeg, 0xDA) + 40;
    copy[data..data + 8].copy_from_slice(&[0xFF, 0].repeat(4));
    copy
}
