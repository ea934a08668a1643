use std::io::Cursor;
use std::path::Path;

use anyhow::Context;
use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader};
use nvjpeg::{HostImage, Layout, Metadata, PixelFormat};

use super::{MOST_METADATA_BYTES, check_room, png_tags};
use crate::files;

/// As many pixels as the library decodes by default.
const MAX_PIXELS: u64 = 1 << 28;

/// The upright pixels, without any alpha, and their ICC profile. `admit` is told their bytes first.
pub fn read(
    path: &Path,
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
    let format = image.layout().format();
    Ok((image, metadata.for_format(format)))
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
    anyhow::ensure!(
        color.bytes_per_pixel() == color.channel_count(),
        "it has 16-bit samples, and only 8-bit ones can be encoded"
    );
    let stored = Layout::new(width, height, PixelFormat::Components(color.channel_count()))?;
    admit(stored.byte_len())?;
    let mut samples = HostImage::zeros(stored)?.into_vec();
    decoder.read_image(&mut samples)?;

    let format = if color.has_color() { PixelFormat::Rgb } else { PixelFormat::Gray };
    let layout = Layout::new(width, height, format)?;
    if color.has_alpha() {
        let channels = format.channels();
        for pixel in 0..layout.byte_len() / channels {
            let from = pixel * (channels + 1);
            samples.copy_within(from..from + channels, pixel * channels);
        }
        samples.truncate(layout.byte_len());
    }
    Ok(HostImage::from_vec(samples, layout)?)
}

fn turn(image: HostImage, orientation: nvjpeg::Orientation) -> anyhow::Result<HostImage> {
    if orientation.swaps_axes() {
        check_room(image.as_bytes().len())?;
    }
    let mut image = DynamicImage::try_from(image)?;
    image.apply_orientation(Orientation::from_exif(orientation as u8).context("no orientation")?);
    Ok(match image {
        DynamicImage::ImageLuma8(gray) => gray.try_into()?,
        color => color.into_rgb8().try_into()?,
    })
}
