use std::io::Cursor;
use std::path::Path;

use anyhow::Context;
use image::codecs::pnm::{PnmDecoder, PnmSubtype};
use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader};
use nvjpeg::{HostImage, Layout, Metadata, PixelFormat};

use super::{Depth, MOST_METADATA_BYTES, check_room, png_tags};
use crate::files;

/// As many pixels as the library decodes by default.
const MAX_PIXELS: u64 = 1 << 28;

/// The upright pixels, without any alpha, and their ICC profile. `admit` is told their bytes first.
pub fn read(
    path: &Path,
    depth: Depth,
    admit: impl FnOnce(usize) -> anyhow::Result<()>,
) -> anyhow::Result<(HostImage, Metadata)> {
    let file = files::read(path, usize::MAX)?;
    let mut reader = ImageReader::new(Cursor::new(&file)).with_guessed_format()?;
    let is_png = match reader.format() {
        Some(ImageFormat::Png) => true,
        Some(ImageFormat::Pnm) => false,
        Some(ImageFormat::Jpeg) => {
            anyhow::bail!("it is a JPEG already; `convert` encodes those again")
        }
        _ => anyhow::bail!("it is neither PNG nor PNM"),
    };
    let mut limits = image::Limits::default();
    limits.max_alloc = Some(MOST_METADATA_BYTES as u64);
    reader.limits(limits);
    let mut decoder = reader.into_decoder()?;
    let orientation = if is_png { png_tags::read(&file).orientation() } else { Default::default() };
    let mut metadata = Metadata::default();
    metadata.icc_profile = decoder.icc_profile()?;

    let image = turn(pixels(decoder, admit)?, orientation)?;
    let image = depth.apply(image, if is_png { None } else { pnm_maximum(&file) })?;
    let format = image.layout().format();
    Ok((image, metadata.for_format(format)))
}

/// A bitmap counts as gray, from black to white.
fn pnm_maximum(file: &[u8]) -> Option<u32> {
    let decoder = PnmDecoder::new(Cursor::new(file)).ok()?;
    let is_bitmap = matches!(decoder.subtype(), PnmSubtype::Bitmap(_));
    Some(decoder.header().maximal_sample()).filter(|&maximum| !is_bitmap && maximum > 0)
}

fn pixels(
    decoder: impl ImageDecoder,
    admit: impl FnOnce(usize) -> anyhow::Result<()>,
) -> anyhow::Result<HostImage> {
    let ((width, height), color) = (decoder.dimensions(), decoder.color_type());
    anyhow::ensure!(
        u64::from(width) * u64::from(height) <= MAX_PIXELS,
        "{width}x{height} pixels are past the limit of {MAX_PIXELS}"
    );
    let layout = |format| match color.bytes_per_pixel() / color.channel_count() {
        1 => Layout::new(width, height, format),
        _ => Layout::new_u16(width, height, format, 16),
    };
    let stored = layout(PixelFormat::Components(color.channel_count()))?;
    admit(stored.byte_len())?;
    let mut image = HostImage::zeros(stored)?;
    decoder.read_image(image.as_bytes_mut())?;

    let format = if color.has_color() { PixelFormat::Rgb } else { PixelFormat::Gray };
    let (layout, channels) = (layout(format)?, format.channels());
    let stored_channels = color.channel_count().into();
    Ok(if image.as_u16().is_some() {
        let samples = image.into_vec_u16().unwrap_or_default();
        HostImage::from_vec_u16(keep_channels(samples, channels, stored_channels), layout)?
    } else {
        HostImage::from_vec(keep_channels(image.into_vec(), channels, stored_channels), layout)?
    })
}

/// Keeps the first `kept` of each pixel's `stored` samples.
fn keep_channels<T: Copy>(mut samples: Vec<T>, kept: usize, stored: usize) -> Vec<T> {
    let pixels = samples.len() / stored;
    if kept < stored {
        for pixel in 0..pixels {
            samples.copy_within(pixel * stored..pixel * stored + kept, pixel * kept);
        }
    }
    samples.truncate(pixels * kept);
    samples
}

fn turn(image: HostImage, orientation: nvjpeg::Orientation) -> anyhow::Result<HostImage> {
    if orientation.swaps_axes() {
        check_room(image.as_bytes().len())?;
    }
    let mut image = DynamicImage::try_from(image)?;
    image.apply_orientation(Orientation::from_exif(orientation as u8).context("no orientation")?);
    let (width, height) = (image.width(), image.height());
    let deep = |samples, format| {
        HostImage::from_vec_u16(samples, Layout::new_u16(width, height, format, 16)?)
    };
    Ok(match image {
        DynamicImage::ImageLuma8(gray) => gray.try_into()?,
        DynamicImage::ImageLuma16(gray) => deep(gray.into_raw(), PixelFormat::Gray)?,
        DynamicImage::ImageRgb16(color) => deep(color.into_raw(), PixelFormat::Rgb)?,
        color => color.into_rgb8().try_into()?,
    })
}
