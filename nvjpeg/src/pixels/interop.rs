//! To and from the `image` crate's buffers.

use std::borrow::Cow;

use image::{DynamicImage, ImageBuffer, Luma, Rgb, Rgba};

use super::{Surface, cpu};
use crate::request::{Recoloring, Step, View};
use crate::{Error, HostImage, ImageView, Layout, PixelFormat, Result, SampleType, profile};

/// The same picture in sRGB, if it has a profile that can be applied.
fn in_srgb(image: HostImage) -> Result<HostImage> {
    let layout = image.layout();
    let analysis = layout.appearance().icc_profile.as_ref().and_then(profile::analyze);
    let Some(table) = analysis.and_then(|analysis| analysis.table(false)) else { return Ok(image) };
    if layout.sample_type() != SampleType::U8 {
        return Err(profile::too_deep());
    }
    let steps = vec![Step::Recolor(Recoloring { table, is_ycck: false })];
    let view = View::new(layout.size(), layout.precision(), steps, layout.clone());
    let picture =
        cpu::convert_color(image.as_bytes(), &Surface::of_image(layout), view.source.space)?;
    let mut converted = cpu::render(Cow::Owned(picture), &view)?;
    if layout.format() == PixelFormat::Rgba {
        let pixels =
            converted.as_bytes_mut().chunks_exact_mut(4).zip(image.as_bytes().chunks_exact(4));
        pixels.for_each(|(new, old)| new[3] = old[3]);
    }
    Ok(converted)
}

/// The samples of a 16-bit image, with white at 65,535.
fn scaled(image: HostImage) -> Vec<u16> {
    let max = u32::from(u16::MAX >> (16 - image.layout().precision()));
    let mut samples = image.into_vec_u16().unwrap_or_default();
    for sample in &mut samples {
        *sample = ((u32::from(*sample).min(max) * 65_535 + max / 2) / max) as u16;
    }
    samples
}

/// For packed `Rgb`, `Rgba` and `Gray` images. That crate knows no profile and no precision, so the
/// colours go to sRGB, and deep samples are scaled to 16 bits. Only the former takes a copy.
impl TryFrom<HostImage> for DynamicImage {
    type Error = Error;

    fn try_from(image: HostImage) -> Result<Self> {
        let layout = image.layout().clone();
        let (width, height) = layout.size();
        let unsuited = || {
            Error::invalid("the `image` crate holds only Rgb, Rgba and Gray pixels without padding")
        };
        if !layout.is_packed() {
            return Err(unsuited());
        }
        let image = in_srgb(image)?;
        let converted = match (layout.format(), layout.sample_type()) {
            (PixelFormat::Rgb, SampleType::U8) => {
                ImageBuffer::from_raw(width, height, image.into_vec()).map(Self::ImageRgb8)
            }
            (PixelFormat::Rgba, SampleType::U8) => {
                ImageBuffer::from_raw(width, height, image.into_vec()).map(Self::ImageRgba8)
            }
            (PixelFormat::Gray, SampleType::U8) => {
                ImageBuffer::from_raw(width, height, image.into_vec()).map(Self::ImageLuma8)
            }
            (PixelFormat::Rgb, SampleType::U16) => {
                ImageBuffer::from_raw(width, height, scaled(image)).map(Self::ImageRgb16)
            }
            (PixelFormat::Rgba, SampleType::U16) => {
                ImageBuffer::from_raw(width, height, scaled(image)).map(Self::ImageRgba16)
            }
            (PixelFormat::Gray, SampleType::U16) => {
                ImageBuffer::from_raw(width, height, scaled(image)).map(Self::ImageLuma16)
            }
            _ => None,
        };
        converted.ok_or_else(unsuited)
    }
}

macro_rules! buffers {
    ($($pixel:ident => $format:ident),*) => {$(
        /// Without a copy. Fails for an empty image.
        impl TryFrom<ImageBuffer<$pixel<u8>, Vec<u8>>> for HostImage {
            type Error = Error;

            fn try_from(image: ImageBuffer<$pixel<u8>, Vec<u8>>) -> Result<Self> {
                let layout = Layout::new(image.width(), image.height(), PixelFormat::$format)?;
                Self::from_vec(image.into_raw(), layout)
            }
        }

        /// Fails for an empty image.
        impl<'a> TryFrom<&'a ImageBuffer<$pixel<u8>, Vec<u8>>> for ImageView<'a> {
            type Error = Error;

            fn try_from(image: &'a ImageBuffer<$pixel<u8>, Vec<u8>>) -> Result<Self> {
                Self::from_host(image.as_raw(), Layout::new(image.width(), image.height(), PixelFormat::$format)?)
            }
        }
    )*};
}

buffers!(Rgb => Rgb, Rgba => Rgba, Luma => Gray);
