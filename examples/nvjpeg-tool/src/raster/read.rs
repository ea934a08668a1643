use std::fs::File;
use std::io::{BufRead, BufReader, Cursor, Seek};
use std::path::Path;
use std::sync::Arc;

use anyhow::Context;
use image::codecs::pnm::{PnmDecoder, PnmSubtype};
use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader};
use nvjpeg::{Density, HostImage, Layout, PixelFormat, RasterTags};

use super::{Depth, MOST_METADATA_BYTES, alpha, check_room};
use crate::files::{self, SizeLimit};

/// As many pixels as the library decodes by default.
const MAX_PIXELS: u64 = 1 << 28;

/// What the command line says of how a file is read.
pub struct Reading {
    pub depth: Depth,
    pub background: [u8; 3],
    /// A pipe has to be held in memory, as it cannot be read twice.
    pub pipe_limit: SizeLimit,
}

/// The upright and opaque pixels with their ICC profile, and their density. `admit` is told their bytes first.
pub fn read(
    path: &Path,
    reading: &Reading,
    admit: impl FnOnce(usize) -> anyhow::Result<()>,
) -> anyhow::Result<(HostImage, Option<Density>)> {
    if !files::is_stdin(path) && path.is_file() {
        read_from(BufReader::with_capacity(1 << 16, File::open(path)?), reading, admit)
    } else {
        read_from(Cursor::new(files::read(path, reading.pipe_limit)?), reading, admit)
    }
}

fn read_from(
    mut file: impl BufRead + Seek,
    reading: &Reading,
    admit: impl FnOnce(usize) -> anyhow::Result<()>,
) -> anyhow::Result<(HostImage, Option<Density>)> {
    let format = ImageReader::new(&mut file).with_guessed_format()?.format();
    let (format, tags, maximum) = match format {
        Some(format @ ImageFormat::Png) => (format, RasterTags::read(&mut file)?, None),
        Some(format @ ImageFormat::Pnm) => (format, RasterTags::default(), pnm_maximum(&mut file)),
        Some(ImageFormat::Jpeg) => {
            anyhow::bail!("it is a JPEG already; `convert` encodes those again")
        }
        _ => anyhow::bail!("it is neither PNG nor PNM"),
    };
    file.rewind()?;
    let mut reader = ImageReader::with_format(file, format);
    let mut limits = image::Limits::default();
    limits.max_alloc = Some(MOST_METADATA_BYTES as u64);
    reader.limits(limits);
    let image = pixels(reader.into_decoder()?, reading.background, admit)?;
    let image = reading.depth.apply(turn(image, tags.orientation)?, maximum)?;
    Ok((with_profile(image, tags.icc_profile)?, tags.density))
}

fn with_profile(image: HostImage, profile: Option<Vec<u8>>) -> nvjpeg::Result<HostImage> {
    let layout = image.layout().clone().with_icc_profile(profile.map(Arc::from));
    match image.as_u16() {
        Some(_) => HostImage::from_vec_u16(image.into_vec_u16().unwrap_or_default(), layout),
        None => HostImage::from_vec(image.into_vec(), layout),
    }
}

/// A bitmap counts as gray, from black to white.
fn pnm_maximum(file: impl BufRead) -> Option<u32> {
    let decoder = PnmDecoder::new(file).ok()?;
    let is_bitmap = matches!(decoder.subtype(), PnmSubtype::Bitmap(_));
    Some(decoder.header().maximal_sample()).filter(|&maximum| !is_bitmap && maximum > 0)
}

fn pixels(
    decoder: impl ImageDecoder,
    background: [u8; 3],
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
    let own_format = if color.has_color() { PixelFormat::Rgb } else { PixelFormat::Gray };
    let with_alpha = PixelFormat::Components(color.channel_count());
    let stored = layout(if color.has_alpha() { with_alpha } else { own_format })?;
    admit(stored.byte_len())?;
    let mut image = HostImage::zeros(stored)?;
    decoder.read_image(image.as_bytes_mut())?;
    if !color.has_alpha() {
        return Ok(image);
    }

    let is_neutral = background == [background[0]; 3];
    let format = if is_neutral { own_format } else { PixelFormat::Rgb };
    let background = &background[..format.channels()];
    let colors = own_format.channels();
    Ok(if image.as_u16().is_some() {
        let samples = image.into_vec_u16().unwrap_or_default();
        HostImage::from_vec_u16(
            alpha::flatten(samples, colors, background, 65_535)?,
            layout(format)?,
        )?
    } else {
        HostImage::from_vec(
            alpha::flatten(image.into_vec(), colors, background, 255)?,
            layout(format)?,
        )?
    })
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
