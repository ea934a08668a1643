//! The CPU skips the work that a crop or a reduction does not need, which must never show.

use fastrand::Rng;
use nvjpeg::{Chroma, Decode, Engine, ErrorKind, HostImage, PixelFormat, Region};
use nvjpeg_tests::damage::damaged;
use nvjpeg_tests::pictures::{KINDS, Kind};
use nvjpeg_tests::seeded::MAKERS;

use crate::Setup;

fn samples(image: &HostImage) -> Vec<u32> {
    match image.as_u16() {
        Some(deep) => deep.iter().map(|&sample| sample.into()).collect(),
        None => image.as_bytes().iter().map(|&sample| sample.into()).collect(),
    }
}

/// The means of the squares in `region`, from the `whole` picture.
fn expected(whole: &HostImage, factor: u32, region: Region) -> Vec<u32> {
    let all = samples(whole);
    let channels = whole.layout().format().channels() as u32;
    let at = |x, y, channel| all[((y * whole.width() + x) * channels + channel) as usize];
    let mut means = Vec::new();
    for top in (region.y..region.y + region.height).map(|y| y * factor) {
        for left in (region.x..region.x + region.width).map(|x| x * factor) {
            for channel in 0..channels {
                let rows = top..whole.height().min(top + factor);
                let columns = left..whole.width().min(left + factor);
                let count = (rows.len() * columns.len()) as u32;
                let square = rows.flat_map(|y| columns.clone().map(move |x| at(x, y, channel)));
                means.push((square.sum::<u32>() + count / 2) / count);
            }
        }
    }
    means
}

#[test]
fn any_part_of_any_file_is_that_part_of_the_whole() {
    let codec = Setup::new(Some(Engine::Cpu)).codec;
    let mut compared = 0;
    for seed in 0..400 {
        let mut random = Rng::with_seed(seed);
        let size = (random.u32(1..300), random.u32(1..100));
        let mut jpeg = match seed % 2 {
            0 => random.choice(KINDS).unwrap().jpeg(size, seed),
            _ => random.choice(MAKERS).unwrap().1(size, &mut random),
        };
        if seed % 5 == 0 {
            jpeg = damaged(&jpeg, &mut random);
        }
        let job = Decode::new(&jpeg)
            .allow_damaged(true)
            .chroma(if random.u8(..4) == 0 { Chroma::Nearest } else { Chroma::Smooth })
            .format(if random.u8(..4) == 0 { PixelFormat::Gray } else { PixelFormat::Rgb });
        let Ok(whole) = codec.run(job.clone()) else { continue };
        for factor in [1, 1, 1, 1, 2, 4, 8] {
            let (width, height) = (whole.width().div_ceil(factor), whole.height().div_ceil(factor));
            let (x, y) = (random.u32(..width), random.u32(..height));
            let region = Region::new(x, y, random.u32(1..=width - x), random.u32(1..=height - y));
            let part = codec.run(job.clone().reduce(factor).crop(region)).unwrap();
            let context = format!("seed {seed}: 1/{factor}, {region:?}");
            assert!(samples(&part) == expected(&whole, factor, region), "{context}");
            assert_eq!(part.is_truncated(), whole.is_truncated(), "{context}");
            assert_eq!(part.is_damaged(), whole.is_damaged(), "{context}");
        }
        compared += 1;
    }
    assert!(compared > 350, "{compared}");
}

#[test]
fn a_fault_below_the_crop_is_still_found() {
    let codec = Setup::new(Some(Engine::Cpu)).codec;
    for kind in ["420", "progressive"] {
        let jpeg = Kind::named(kind).jpeg((200, 200), 0);
        let cut_off = &jpeg[..jpeg.len() - 100];
        let short = [cut_off, &[0xFF, 0xD9]].concat();
        let corner = |jpeg| Decode::new(jpeg).crop(Region::new(0, 0, 8, 8));
        assert_eq!(codec.run(corner(cut_off)).unwrap_err().kind(), ErrorKind::Truncated);
        assert_eq!(codec.run(corner(&short)).unwrap_err().kind(), ErrorKind::Malformed);
        assert!(codec.run(corner(&jpeg).strict(true)).is_ok());
    }
}
