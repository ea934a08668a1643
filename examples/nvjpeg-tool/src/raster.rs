//! PNG and PNM files.

use std::io::Write;
use std::path::Path;

use image::codecs::png::{CompressionType, FilterType, PngEncoder};
use image::{
    DynamicImage, ExtendedColorType, ImageDecoder, ImageEncoder, ImageFormat, ImageReader,
};
use nvjpeg::{HostImage, Metadata, PixelFormat};

/// As many pixels as the library decodes by default.
const MAX_PIXELS: u64 = 1 << 28;

/// The pixels, without any alpha, and their ICC profile.
pub fn read(path: &Path) -> anyhow::Result<(HostImage, Metadata)> {
    let reader = ImageReader::new(std::io::BufReader::new(std::fs::File::open(path)?))
        .with_guessed_format()?;
    match reader.format() {
        Some(ImageFormat::Png | ImageFormat::Pnm) => {}
        Some(ImageFormat::Jpeg) => {
            anyhow::bail!("it is a JPEG already; `convert` encodes those again")
        }
        _ => anyhow::bail!("it is neither PNG nor PNM"),
    }
    let mut decoder = reader.into_decoder()?;
    let ((width, height), color) = (decoder.dimensions(), decoder.color_type());
    anyhow::ensure!(
        u64::from(width) * u64::from(height) <= MAX_PIXELS,
        "{width}x{height} pixels are past the limit of {MAX_PIXELS}"
    );
    anyhow::ensure!(
        color.bytes_per_pixel() == color.channel_count(),
        "it has 16-bit samples, and only 8-bit ones can be encoded"
    );
    let profile = decoder.icc_profile()?;
    let image = DynamicImage::from_decoder(decoder)?;
    let image: HostImage = if color.has_color() {
        image.into_rgb8().try_into()
    } else {
        image.into_luma8().try_into()
    }?;
    let mut metadata = Metadata::default();
    metadata.icc_profile = profile;
    let format = image.layout().format();
    Ok((image, metadata.for_format(format)))
}

pub fn write_png(
    image: &HostImage,
    profile: Option<Vec<u8>>,
    to: &mut dyn Write,
) -> anyhow::Result<()> {
    let color = match (image.layout().format(), image.as_u16()) {
        (PixelFormat::Gray, None) => ExtendedColorType::L8,
        (PixelFormat::Gray, Some(_)) => ExtendedColorType::L16,
        (_, None) => ExtendedColorType::Rgb8,
        (_, Some(_)) => ExtendedColorType::Rgb16,
    };
    let mut encoder = PngEncoder::new_with_quality(to, CompressionType::Fast, FilterType::Adaptive);
    if let Some(profile) = profile {
        encoder.set_icc_profile(profile)?;
    }
    Ok(encoder.write_image(image.as_bytes(), image.width(), image.height(), color)?)
}

/// Deep samples get the largest maximum, under which readers leave their values unscaled.
pub fn write_pnm(image: &HostImage, to: &mut dyn Write) -> std::io::Result<()> {
    let kind = if image.layout().format() == PixelFormat::Gray { 5 } else { 6 };
    write!(
        to,
        "P{kind}\n{} {}\n{}\n",
        image.width(),
        image.height(),
        if image.as_u16().is_some() { 65535 } else { 255 }
    )?;
    match image.as_u16() {
        Some(samples) => {
            to.write_all(&Vec::from_iter(samples.iter().flat_map(|sample| sample.to_be_bytes())))
        }
        None => to.write_all(image.as_bytes()),
    }
}
