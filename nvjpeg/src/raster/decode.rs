//! The header and the pixels. Of an animation or a file of several pages, those are the first.

use std::io::{self, BufRead, Cursor, Seek};
use std::panic::catch_unwind;

use image::codecs::tiff::TiffDecoder;
use image::{ColorType, ImageDecoder, ImageError, ImageFormat, ImageReader};

use super::tags::chunks_of;
use super::{MOST_METADATA_BYTES, RasterTags, Reading, png_colors};
use crate::error::try_zeros;
use crate::image::Appearance;
use crate::syntax::info::Raster;
use crate::{Error, ErrorKind, HostImage, Info, Layout, PixelFormat, Result, SampleType};

/// Where a PNG's header has its bits, and the kind of its colours.
const PNG_DEPTH: usize = 24;
const PNG_COLOR_TYPE: usize = 25;

fn format_of(file: &[u8]) -> Option<ImageFormat> {
    use ImageFormat::{Bmp, Gif, Png, Tiff, WebP};
    image::guess_format(file).ok().filter(|format| matches!(format, Png | WebP | Gif | Bmp | Tiff))
}

fn bad(format: ImageFormat, kind: ErrorKind, cause: impl std::fmt::Display) -> Error {
    Error::new(kind, format!("cannot read the {}: {cause}", format!("{format:?}").to_uppercase()))
}

pub(super) fn explain(format: ImageFormat, error: ImageError) -> Error {
    let kind = match &error {
        ImageError::IoError(cause) if cause.kind() == io::ErrorKind::UnexpectedEof => {
            return bad(format, ErrorKind::Truncated, "the file is cut off").caused_by(error);
        }
        ImageError::Limits(_) => ErrorKind::Limit,
        ImageError::Unsupported(_) => ErrorKind::Unsupported,
        _ => ErrorKind::Malformed,
    };
    bad(format, kind, &error).caused_by(error)
}

/// A decoder that may take `pixel_bytes` for itself, besides metadata.
pub(super) fn open<'a>(
    file: impl BufRead + Seek + 'a,
    format: ImageFormat,
    pixel_bytes: u64,
) -> Result<Box<dyn ImageDecoder + 'a>> {
    if format == ImageFormat::Tiff && pixel_bytes == 0 {
        // Under any limits but its own, it silently drops a tag that is large beside the picture.
        return Ok(Box::new(TiffDecoder::new(file).map_err(|error| explain(format, error))?));
    }
    let mut reader = ImageReader::with_format(file, format);
    let mut limits = image::Limits::no_limits();
    limits.max_alloc = Some(MOST_METADATA_BYTES as u64 + pixel_bytes);
    reader.limits(limits);
    Ok(Box::new(reader.into_decoder().map_err(|error| explain(format, error))?))
}

/// One bad file must not harm those that are planned or prepared beside it.
fn contained<T>(format: ImageFormat, read: impl FnOnce() -> Result<T>) -> Result<T> {
    let outcome = catch_unwind(std::panic::AssertUnwindSafe(read));
    outcome.unwrap_or_else(|_| Err(bad(format, ErrorKind::Malformed, "its decoder gave up")))
}

/// Whether the samples are wanted as the numbers that they are: no colours, and not spread over 8 bits.
fn has_indices(file: &[u8], format: ImageFormat, reading: Reading) -> bool {
    use png::ColorType::{Grayscale, Indexed};
    let has_one_number =
        [Grayscale, Indexed].iter().any(|&kind| file.get(PNG_COLOR_TYPE) == Some(&(kind as u8)));
    reading == Reading::Classes
        && format == ImageFormat::Png
        && has_one_number
        && file.get(PNG_DEPTH) != Some(&16)
}

/// `None` if `file` is of none of the formats.
pub(crate) fn read_info(file: &[u8], reading: Reading) -> Option<Result<Info>> {
    let format = format_of(file)?;
    Some(contained(format, || {
        let chunks = chunks_of(&mut Cursor::new(file), format)?;
        let mut decoder = open(Cursor::new(file), format, 0)?;
        let ((width, height), color) = (decoder.dimensions(), decoder.color_type());
        let tags = RasterTags::of(&mut decoder, format, &chunks)?;
        let pixel_format = match color {
            _ if has_indices(file, format, reading) => PixelFormat::Gray,
            _ if color.has_alpha() => PixelFormat::Rgba,
            _ if color.has_color() => PixelFormat::Rgb,
            _ => PixelFormat::Gray,
        };
        let layout = match sample_bytes(color) {
            2.. if reading != Reading::Bytes => Layout::new_u16(width, height, pixel_format, 16),
            _ => Layout::new(width, height, pixel_format),
        };
        let layout = layout.map_err(|_| {
            bad(format, ErrorKind::Unsupported, format_args!("it has {width}x{height} pixels"))
        })?;
        let profile = png_colors::profile(&chunks, tags.icc_profile, !color.has_color())?;
        // Gray with an alpha is read as RGB.
        let twin = |profile: Vec<u8>| crate::profile::analyze(&profile.into())?.twin.clone();
        let icc_profile = if color.channel_count() == 2 {
            profile.and_then(twin)
        } else {
            profile.map(Into::into)
        };
        let appearance =
            Appearance { icc_profile, pending_orientation: tags.orientation, ..Appearance::PLAIN };
        Info::of_raster(Raster { layout: layout.with_appearance(appearance), reading })
    }))
}

fn sample_bytes(color: ColorType) -> usize {
    (color.bytes_per_pixel() / color.channel_count()).into()
}

/// `raster` is what [`read_info`] has found in `file`.
pub(crate) fn decode(file: &[u8], Raster { layout, reading }: &Raster) -> Result<HostImage> {
    let format = format_of(file).ok_or_else(|| Error::internal("a file has lost its format"))?;
    contained(format, || {
        let mut image = HostImage::zeros(layout.clone())?;
        if has_indices(file, format, *reading) {
            read_indices(file, &mut image)
                .map_err(|error| bad(format, ErrorKind::Malformed, error))?;
            return Ok(image);
        }
        // That is room for two copies with four floats a pixel.
        let decoder = open(
            Cursor::new(file),
            format,
            32 * u64::from(layout.width()) * u64::from(layout.height()),
        )?;
        let color = decoder.color_type();
        let is_as_wanted =
            decoder.total_bytes() == layout.byte_len() as u64 && color.channel_count() != 2;
        let mut stored = try_zeros(if is_as_wanted { 0 } else { decoder.total_bytes() as usize })?;
        let into = if is_as_wanted { image.as_bytes_mut() } else { &mut stored };
        decoder.read_image(into).map_err(|error| explain(format, error))?;
        if sample_bytes(color) == 2 && matches!(reading, Reading::Bytes | Reading::Floats) {
            refuse_open_precision(if is_as_wanted { image.as_bytes() } else { &stored }, color)?;
        }
        if !is_as_wanted {
            repack(&stored, color, &mut image)?;
        }
        Ok(image)
    })
}

/// Nothing in such a file tells 12-bit samples from very dark ones of 16 bits.
fn refuse_open_precision(samples: &[u8], color: ColorType) -> Result<()> {
    let colors = if color.has_color() { 3 } else { 1 };
    let pixels = samples.as_chunks::<2>().0.chunks_exact(color.channel_count().into());
    let brightest =
        pixels.flat_map(|pixel| &pixel[..colors]).map(|&sample| u16::from_ne_bytes(sample)).max();
    if brightest.is_some_and(|sample| (1..4096).contains(&sample)) {
        return Err(Error::unsupported(
            "its 16-bit samples use only 12 bits or fewer, so white is not known; give a window, or use 16-bit integers",
        ));
    }
    Ok(())
}

/// Brings `stored` pixels to the depth of `image`, and gray with an alpha to its four channels.
fn repack(stored: &[u8], color: ColorType, image: &mut HostImage) -> Result<()> {
    let is_deep = image.layout().sample_type() == SampleType::U16;
    let mut targets = image.as_bytes_mut().chunks_exact_mut(1 + usize::from(is_deep));
    for (index, sample) in stored.chunks_exact(sample_bytes(color)).enumerate() {
        let deep = match *sample {
            [byte] => u16::from(byte) * 257,
            [first, second] => u16::from_ne_bytes([first, second]),
            _ => match bytemuck::pod_read_unaligned::<f32>(sample) {
                // Resampling leaves a little more.
                share @ -0.5..=1.5 => (share * 65_535.0).round() as u16,
                share => {
                    return Err(Error::unsupported(format!(
                        "it has the sample {share}, and floats must lie from 0 to 1"
                    )));
                }
            },
        };
        let is_gray = color.channel_count() == 2 && index % 2 == 0;
        for target in targets.by_ref().take(if is_gray { 3 } else { 1 }) {
            match target {
                [byte] => *byte = ((u32::from(deep) + 128) / 257) as u8,
                _ => target.copy_from_slice(&deep.to_ne_bytes()),
            }
        }
    }
    Ok(())
}

/// The `image` crate gives only a palette's colours.
fn read_indices(file: &[u8], image: &mut HostImage) -> Result<(), png::DecodingError> {
    let mut reader = png::Decoder::new(Cursor::new(file)).read_info()?;
    let width = image.width() as usize;
    let indices = image.as_bytes_mut();
    let frame = reader.next_frame(indices)?;
    let bits = frame.bit_depth as usize;
    // They are packed, so the last must move first.
    for at in (0..indices.len()).rev() {
        let bit = at % width * bits;
        indices[at] = indices[at / width * frame.line_size + bit / 8] << (bit % 8) >> (8 - bits);
    }
    Ok(())
}
