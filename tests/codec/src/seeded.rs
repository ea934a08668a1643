//! Sound Huffman-coded files of every process, each made from a seed.

use fastrand::Rng;
use turbo::{Encoder, PixelFormat, ScanScript, Subsampling};

use crate::pictures::{scene, turbo};

type Size = (u32, u32);
/// Makes a file of a size.
pub type Maker = fn(Size, &mut Rng) -> Vec<u8>;

/// The files that are not plain: each maker with its name.
pub const MAKERS: [(&str, Maker); 7] = [
    ("progressive", progressive),
    ("progressive by component", |size, random| by_component(size, random, true)),
    ("sequential by component", |size, random| by_component(size, random, false)),
    ("12-bit", twelve_bit),
    ("12-bit progressive", |size, random| deepened(progressive(size, random))),
    ("lossless", lossless),
    ("lossless by component", lossless_by_component),
];

const SUBSAMPLINGS: [Subsampling; 6] = {
    use Subsampling::*;
    [S444, S420, S422, S440, S411, S410]
};

fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}

/// A scene with more or less noise, and up to two flat bands.
fn samples(size: Size, channels: u32, random: &mut Rng) -> Vec<u8> {
    let mut samples = scene(size, channels, pick(random, &[0, 4, 30, 255]), random.u64(..));
    for _ in 0..random.u8(..3) {
        let start = random.usize(..samples.len());
        let end = random.usize(start..=samples.len());
        samples[start..end].fill(random.u8(..));
    }
    samples
}

fn encoder<'a>(samples: &'a [u8], (width, height): Size) -> Encoder<'a> {
    let format = match samples.len() as u32 / (width * height) {
        1 => PixelFormat::Grayscale,
        _ => PixelFormat::Rgb,
    };
    Encoder::new(samples, width as usize, height as usize, format)
}

fn with_restarts<'a>(encoder: Encoder<'a>, random: &mut Rng) -> Encoder<'a> {
    match random.u8(..4) {
        0 => encoder.restart_blocks(random.u16(1..70)),
        1 => encoder.restart_rows(random.u16(1..4)),
        _ => encoder,
    }
}

/// Any bands, with any number of refinements, in any order that is legal.
fn script(components: u8, random: &mut Rng) -> Vec<ScanScript> {
    let band = |components: Vec<u8>, ss, se, low_bit: u8| {
        let scan = |al| {
            let ah = if al == low_bit { 0 } else { al + 1 };
            ScanScript { components: components.clone(), ss, se, ah, al }
        };
        // The first scan is the last, to be popped first.
        Vec::from_iter((0..=low_bit).map(scan))
    };
    let mut bands = match random.bool() {
        true => vec![band((0..components).collect(), 0, 0, random.u8(..3))],
        false => (0..components).map(|own| band(vec![own], 0, 0, random.u8(..3))).collect(),
    };
    let mut scans = Vec::from_iter(bands.iter_mut().filter_map(Vec::pop));
    for component in 0..components {
        let mut first = 1;
        while first < 64 {
            let last = random.u8(first..100).min(63);
            bands.push(band(vec![component], first, last, random.u8(..4)));
            first = last + 1;
        }
    }
    while !bands.is_empty() {
        let chosen = random.usize(..bands.len());
        match bands[chosen].pop() {
            Some(scan) => scans.push(scan),
            None => drop(bands.swap_remove(chosen)),
        }
    }
    scans
}

fn with_progression<'a>(encoder: Encoder<'a>, components: u8, random: &mut Rng) -> Encoder<'a> {
    match random.u8(..3) {
        0 => encoder.progressive(true),
        _ => encoder.progressive(true).scan_script(script(components, random)),
    }
}

fn progressive(size: Size, random: &mut Rng) -> Vec<u8> {
    let channels = pick(random, &[1, 3, 3]);
    let subsampling = if channels == 1 { Subsampling::S444 } else { pick(random, &SUBSAMPLINGS) };
    let samples = samples(size, channels.into(), random);
    let encoder = encoder(&samples, size).quality(random.u8(5..=100)).subsampling(subsampling);
    let encoder = with_progression(with_restarts(encoder, random), channels, random);
    encoder.encode().expect("the settings are valid")
}

/// Where the frame header is, in a file whose tables hold no such bytes.
fn find_frame(jpeg: &[u8]) -> usize {
    let is_frame = |bytes: &[u8]| matches!(bytes, [0xFF, 0xC0..=0xC3, 0, _]);
    jpeg.windows(4).position(is_frame).expect("it has a frame")
}

/// One file with the scans of gray `files`, each as a component with these sampling factors.
pub fn joined(files: &[(Vec<u8>, (u8, u8))], (width, height): Size) -> Vec<u8> {
    let first = &files[0].0;
    let frame = find_frame(first);
    let mut jpeg = first[..frame + 5].to_vec();
    jpeg[frame + 3] = 8 + 3 * files.len() as u8;
    jpeg.extend([height as u16, width as u16].map(u16::to_be_bytes).as_flattened());
    jpeg.push(files.len() as u8);
    for (id, (_, (h, v))) in (1..).zip(files) {
        jpeg.extend([id, h << 4 | v, 0]);
    }
    for (id, (file, _)) in (1..).zip(files) {
        // No restart interval carries over.
        jpeg.extend([0xFF, 0xDD, 0, 4, 0, 0]);
        let frame = find_frame(file);
        let mut rest = [&file[2..frame], &file[frame + 13..file.len() - 2]].concat();
        for at in 0..rest.len() {
            if rest[at..].starts_with(&[0xFF, 0xDA, 0, 8, 1]) {
                rest[at + 5] = id;
            }
        }
        jpeg.extend(rest);
    }
    jpeg.extend([0xFF, 0xD9]);
    jpeg
}

/// Three or four components, of which no scan has more than one.
fn by_component(size: Size, random: &mut Rng, is_progressive: bool) -> Vec<u8> {
    let most = (random.u8(1..=4), random.u8(1..=3));
    let quality = random.u8(5..=100);
    let file = |index| {
        let factors = if index == 0 { most } else { pick(random, &[(1, 1), (most.0, 1), most]) };
        let side = |full: u32, own: u8, most: u8| (full * u32::from(own)).div_ceil(most.into());
        let size = (side(size.0, factors.0, most.0), side(size.1, factors.1, most.1));
        let samples = samples(size, 1, random);
        let encoder = encoder(&samples, size).quality(quality).subsampling(Subsampling::S444);
        let encoder = match with_restarts(encoder, random) {
            encoder if is_progressive => with_progression(encoder, 1, random),
            encoder => encoder.optimize_huffman(random.bool()),
        };
        (encoder.encode().expect("the settings are valid"), factors)
    };
    joined(&Vec::from_iter((0..3 + size.0 % 2).map(file)), size)
}

/// The same coefficients, taken as those of 12-bit samples.
fn deepened(mut jpeg: Vec<u8>) -> Vec<u8> {
    let frame = find_frame(&jpeg);
    jpeg[frame + 4] = 12;
    jpeg
}

fn deep_samples(size: Size, channels: u32, precision: u8, random: &mut Rng) -> Vec<u16> {
    let noise = pick(random, &[0, 255]);
    let bytes = samples(size, channels, random);
    let deepen = |sample: u8| u16::from_be_bytes([sample, random.u8(..=noise)]) >> (16 - precision);
    bytes.into_iter().map(deepen).collect()
}

fn twelve_bit(size: Size, random: &mut Rng) -> Vec<u8> {
    let channels = pick(random, &[1, 3]);
    let subsampling =
        if channels == 1 { Subsampling::S444 } else { pick(random, &SUBSAMPLINGS[..4]) };
    let samples = deep_samples(size, channels, 12, random);
    let samples = Vec::from_iter(samples.into_iter().map(u16::cast_signed));
    let (width, height) = (size.0 as usize, size.1 as usize);
    let quality = random.u8(20..=100);
    turbo::precision::compress_12bit(
        &samples,
        width,
        height,
        channels as usize,
        quality,
        subsampling,
    )
    .expect("the settings are valid")
}

fn lossless_of(size: Size, channels: u32, precision: u8, random: &mut Rng) -> Vec<u8> {
    let predictor = random.u8(1..=7);
    let shift = pick(random, &[0, 0, 1]);
    if precision == 8 && channels == 1 {
        let samples = samples(size, 1, random);
        let encoder = encoder(&samples, size).lossless(true).lossless_predictor(predictor);
        let encoder = encoder.lossless_point_transform(shift).restart_rows(random.u16(..4));
        return encoder.encode().expect("the settings are valid");
    }
    let samples = deep_samples(size, channels, precision, random);
    let [width, height, channels] = [size.0, size.1, channels].map(|number| number as usize);
    turbo::precision::compress_lossless_arbitrary(
        &samples, width, height, channels, precision, predictor, shift,
    )
    .expect("the settings are valid")
}

fn lossless_precision(random: &mut Rng) -> u8 {
    let any = random.u8(2..=16);
    pick(random, &[8, 16, any])
}

fn lossless(size: Size, random: &mut Rng) -> Vec<u8> {
    lossless_of(size, pick(random, &[1, 1, 3]), lossless_precision(random), random)
}

fn lossless_by_component(size: Size, random: &mut Rng) -> Vec<u8> {
    let precision = lossless_precision(random);
    let files = (0..3 + size.0 % 2).map(|_| (lossless_of(size, 1, precision, random), (1, 1)));
    joined(&Vec::from_iter(files), size)
}
