//! `samples`: pictures to try the tool on.

use std::io::Write;
use std::path::Path;

use nvjpeg::{Codec, EncodeOptions, Engine, HostImage, Layout, PixelFormat, Subsampling};

use crate::Outcome;
use crate::terminal::name;
use crate::whole::write_whole;

/// A Julia set. Each `variant` is another one.
pub fn draw(width: u32, height: u32, variant: u32) -> nvjpeg::Result<HostImage> {
    let (angle, scale) = (2.0 + 0.09 * variant as f32, 2.4 / height as f32);
    let (c_re, c_im) = (0.7885 * angle.cos(), 0.7885 * angle.sin());
    let pixel = |index: u32| {
        let (mut re, mut im) = (
            ((index % width) as f32 - width as f32 / 2.0) * scale,
            ((index / width) as f32 - height as f32 / 2.0) * scale,
        );
        let steps = (0..48).take_while(|_| {
            (re, im) = (re * re - im * im + c_re, 2.0 * re * im + c_im);
            re * re + im * im < 64.0
        });
        let depth = steps.count() as f32 - (re * re + im * im).max(4.0).log2().log2();
        [0.0, 0.7, 1.4]
            .map(|phase| (127.5 + 127.0 * (3.0 + 0.2 * depth + phase + variant as f32).cos()) as u8)
    };
    HostImage::from_vec(
        (0..width * height).flat_map(pixel).collect(),
        Layout::new(width, height, PixelFormat::Rgb)?,
    )
}

pub fn run(folder: &Path, overwrite: bool) -> Outcome {
    const COUNT: u32 = 12;
    let codec = Codec::builder().engine(Engine::Cpu).build()?;
    for variant in 0..COUNT {
        let (width, height) = [(1920, 1080), (1024, 768), (500, 375)][variant as usize % 3];
        let subsampling =
            [Subsampling::S420, Subsampling::S422, Subsampling::S444, Subsampling::S420]
                [variant as usize % 4];
        let jpeg = codec.encode(
            draw(width, height, variant)?,
            &EncodeOptions::new().subsampling(subsampling).progressive(variant % 4 == 3),
        )?;
        write_whole(&folder.join(format!("julia-{variant:02}.jpg")), overwrite, |file| {
            Ok(file.write_all(jpeg.as_bytes())?)
        })?;
    }
    writeln!(std::io::stdout(), "drew {COUNT} pictures in {}", name(folder))?;
    Ok(true)
}
