//! Each filter, against Pillow's method written out plainly. There must be no difference at all.

use std::f64::consts::PI;

use nvjpeg::{Decode, Filter, PixelFormat, Region, Resize, TensorLayout, TensorOptions};
use nvjpeg_tests::pictures::{KINDS, Kind, deep_lossless, oriented, scene};

use crate::geometry::Grid;
use crate::tensor::elements;
use crate::{Setup, assert_close, setting};

on_every_engine!(shrinking_and_enlarging, large_crops_in_every_orientation, in_tensors);
on_own_engines!(seeded_sizes, deep_samples_stay_in_range, extreme_sizes);

pub const FILTERS: [Filter; 4] =
    [Filter::Bilinear, Filter::Bicubic, Filter::Lanczos, Filter::Nearest];

/// A weight has 22 bits after the point.
const ONE: i32 = 1 << 22;

fn weight(filter: Filter, x: f64) -> f64 {
    let sinc = |x: f64| if x == 0.0 { 1.0 } else { (PI * x).sin() / (PI * x) };
    match filter {
        Filter::Bilinear if x < 1.0 => 1.0 - x,
        Filter::Bicubic if x < 1.0 => 1.5 * x.powi(3) - 2.5 * x * x + 1.0,
        Filter::Bicubic if x < 2.0 => -0.5 * x.powi(3) + 2.5 * x * x - 4.0 * x + 2.0,
        Filter::Lanczos if x < 3.0 => sinc(x) * sinc(x / 3.0),
        _ => 0.0,
    }
}

impl Grid {
    fn resized_across(&self, width: u32, filter: Filter) -> Self {
        let step = self.0[0].len() as f64 / f64::from(width);
        let centers = std::iter::successors(Some(step / 2.0), |center| Some(center + step));
        let taps_at = |(index, added_up): (usize, f64)| {
            if filter == Filter::Nearest {
                return vec![(added_up as usize, ONE)];
            }
            let center = (index as f64 + 0.5) * step;
            let of = |at: usize| weight(filter, (at as f64 + 0.5 - center).abs() / step.max(1.0));
            let all = (0..self.0[0].len()).map(|at| (at, of(at)));
            let taps = Vec::from_iter(all.filter(|&(_, weight)| weight != 0.0));
            let total: f64 = taps.iter().map(|(_, weight)| weight).sum();
            let fixed =
                |(at, weight): (usize, f64)| (at, (weight / total * f64::from(ONE)).round() as i32);
            taps.into_iter().map(fixed).collect()
        };
        let columns = Vec::from_iter(centers.enumerate().take(width as usize).map(taps_at));
        let pixel = |row: &[[u8; 3]], taps: &[(usize, i32)]| {
            [0, 1, 2].map(|c| {
                let sum: i32 =
                    taps.iter().map(|&(at, weight)| i32::from(row[at][c]) * weight).sum();
                ((sum + ONE / 2) / ONE).clamp(0, 255) as u8
            })
        };
        let row = |row: &Vec<_>| columns.iter().map(|taps| pixel(row, taps)).collect();
        Self(self.0.iter().map(row).collect())
    }

    fn transposed(&self) -> Self {
        self.turned_clockwise().mirrored()
    }

    /// Across and then down, rounded and clipped after each.
    pub fn resized_with(&self, (width, height): (u32, u32), filter: Filter) -> Self {
        self.resized_across(width, filter).transposed().resized_across(height, filter).transposed()
    }
}

/// Black and white at random, on which the filters overshoot most.
fn harsh((width, height): (u32, u32)) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(5);
    let samples = (0..width * height * 3).map(|_| 255 * random.u8(..2)).collect();
    let layout = nvjpeg::Layout::new(width, height, PixelFormat::Rgb).unwrap();
    let image = nvjpeg::HostImage::from_vec(samples, layout).unwrap();
    let codec = Setup::new(Some(nvjpeg::Engine::Cpu)).codec;
    codec.encode(image, &nvjpeg::EncodeOptions::new().quality(100)).unwrap().into_vec()
}

fn shrinking_and_enlarging(setup: &Setup) {
    for orientation in [1, 6] {
        let jpeg = oriented(&harsh((70, 45)), orientation);
        let whole = Grid::of(&setup.codec.decode(&jpeg).unwrap());
        let sizes = [(20, 9), (35, 30), (45, 91), (300, 40), (1, 1)];
        let cases =
            Vec::from_iter(FILTERS.iter().flat_map(|&filter| sizes.map(|size| (filter, size))));
        let jobs =
            cases.iter().map(|&(filter, (x, y))| Decode::new(&jpeg).resize(x, y).filter(filter));
        for (image, &(filter, size)) in setup.codec.batch(jobs).into_iter().zip(&cases) {
            let image = image.unwrap();
            setup.assert_own_work(&image, true, filter);

            let expected = whole.resized_with(size, filter).bytes();
            assert_close(image.as_bytes(), &expected, 0, (orientation, filter, size));
        }
    }
}

/// The GPU cuts these into several pieces along each axis.
fn large_crops_in_every_orientation(setup: &Setup) {
    // So much noise would be unpacked on the CPU, as its codes never fall into step.
    let blotches = Decode::new(harsh((60, 58))).resize(301, 290).filter(Filter::Nearest);
    let cpu = Setup::new(Some(nvjpeg::Engine::Cpu)).codec;
    let picture =
        cpu.encode(cpu.run(blotches).unwrap(), &nvjpeg::EncodeOptions::new()).unwrap().into_vec();
    let region = Region::new(13, 5, 271, 283);
    let cases =
        [(Filter::Bicubic, (9, 70)), (Filter::Lanczos, (190, 14)), (Filter::Bicubic, (300, 261))];
    for orientation in 1..=8 {
        let jpeg = oriented(&picture, orientation);
        let cropped = Grid::of(&setup.codec.decode(&jpeg).unwrap()).cropped(region);
        let job = |(filter, (x, y))| Decode::new(&jpeg).crop(region).resize(x, y).filter(filter);
        for (image, (filter, size)) in setup.codec.batch(cases.map(job)).into_iter().zip(cases) {
            let image = image.unwrap();
            setup.assert_own_work(&image, true, filter);
            let expected = cropped.resized_with(size, filter).bytes();
            assert_close(image.as_bytes(), &expected, 0, (orientation, filter, size));
        }
    }
}

/// From enlarging to shrinking by hundreds, of every kind of file, in colour and in gray.
fn seeded_sizes(setup: &Setup) {
    for seed in 0..u64::from(setting("SEEDED_PICTURES", 300)) {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut side = |most_bits: u32| {
            let bits = random.u32(..most_bits);
            random.u32(1 << bits..2 << bits)
        };
        let mut size = [side(11), side(6)];
        let to = (side(8), side(7));
        random.shuffle(&mut size);
        let kind = random.choice(KINDS).unwrap();
        let filter = random.choice(FILTERS).unwrap();
        let jpeg = oriented(
            &kind.encode(&scene(size.into(), kind.channels(), 90, seed), size.into()),
            random.u8(1..=8),
        );
        let job = Decode::new(&jpeg).reduce(random.choice([1, 1, 1, 2]).unwrap());
        let is_gray = random.u8(..4) == 0;
        let job = job.format(if is_gray { PixelFormat::Gray } else { PixelFormat::Rgb });
        let grid_of = |job: Decode<'_>| {
            let image = setup.codec.run(job).unwrap();
            assert_eq!(image.engine(), setup.engine.unwrap_or(nvjpeg::Engine::Native));
            Grid::of(&setup.codec.run(Decode::from_pixels(&image)).unwrap())
        };
        let expected = grid_of(job.clone()).resized_with(to, filter);
        let ours = grid_of(job.resize(to.0, to.1).filter(filter));
        assert_close(&ours.bytes(), &expected.bytes(), 0, (seed, kind.name, size, to, filter));
    }
}

fn in_tensors(setup: &Setup) {
    let jpeg = harsh((67, 40));
    let whole = Grid::of(&setup.codec.decode(&jpeg).unwrap());
    for filter in FILTERS {
        // 67 * 25 / 40 is 41.9, and half of 41 - 22 is 9.5; half of 25 - 22 is 1.5.
        let resized = whole.resized_with((41, 25), filter);
        let bar = |rows| vec![vec![[9, 8, 7]; 22]; rows];
        let cases = [
            (Resize::ShorterSide(25), resized.cropped(Region::new(10, 2, 22, 22))),
            (Resize::ShortestEdge(25), resized.cropped(Region::new(9, 1, 22, 22))),
            (
                Resize::Letterbox([9, 8, 7]),
                Grid([bar(4), whole.resized_with((22, 13), filter).0, bar(5)].concat()),
            ),
        ];
        for (resize, expected) in cases {
            let options = TensorOptions::new(22, 22).layout(TensorLayout::Nhwc).resize(resize);
            let ours =
                elements::<u8>(setup, &[Decode::new(&jpeg)], &options.clone().filter(filter));
            assert_close(&ours, &expected.bytes(), 0, (filter, resize));
            assert_eq!(elements::<u8>(setup, &[Decode::new(&jpeg).filter(filter)], &options), ours);
        }
    }
}

fn deep_samples_stay_in_range(setup: &Setup) {
    let stripes = Vec::from_iter((0..12 * 12).map(|index| if index % 6 < 3 { 0 } else { 4095 }));
    let jpeg = deep_lossless(&stripes, (12, 12));
    for filter in FILTERS {
        let job = Decode::new(&jpeg).format(PixelFormat::Gray).resize(50, 7).filter(filter);
        let image = setup.codec.run(job).unwrap();
        let samples = image.as_u16().unwrap();
        assert_eq!(
            (samples.iter().min(), samples.iter().max()),
            (Some(&0), Some(&4095)),
            "{filter:?}"
        );
    }
}

fn extreme_sizes(setup: &Setup) {
    for (size, to) in [((1, 1), (1, 300)), ((1, 65_500), (3, 2)), ((65_500, 1), (1, 1))] {
        let jpeg = Kind::named("444").jpeg(size, 1);
        let whole = Grid::of(&setup.codec.decode(&jpeg).unwrap());
        for filter in FILTERS {
            let job = Decode::new(&jpeg).filter(filter);
            let image = setup.codec.run(job.clone().resize(to.0, to.1)).unwrap();
            assert_close(
                image.as_bytes(),
                &whole.resized_with(to, filter).bytes(),
                0,
                (size, filter),
            );
            let covered = setup.codec.run(job.cover(5, 4)).unwrap();
            assert_eq!((covered.width(), covered.height()), (5, 4));
        }
    }
}

/// The GPU's tables could not count so far.
#[test]
fn a_longer_side_is_not_resized_even_to_its_own_length() {
    let layout = nvjpeg::Layout::new(300_000, 1, PixelFormat::Gray).unwrap();
    let image = nvjpeg::HostImage::zeros(layout).unwrap();
    let job =
        Decode::from_pixels(&image).resize(300_001, 1).crop_resized(Region::new(0, 0, 300_000, 1));
    let refused = Setup::new(Some(nvjpeg::Engine::Cpu)).codec.run(job);
    assert_eq!(refused.unwrap_err().kind(), nvjpeg::ErrorKind::Limit);
}
