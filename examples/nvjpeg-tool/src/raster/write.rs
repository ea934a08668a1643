use std::io::{self, Write};

use image::codecs::png::{CompressionType, FilterType, PngEncoder};
use image::{ExtendedColorType, ImageEncoder};
use nvjpeg::{HostImage, Metadata};

use super::check_room;

/// A decoded picture of one to four channels, with 8-bit samples if they are enough.
pub struct Raster {
    image: HostImage,
    is_deep: bool,
    /// How many of the image's bytes hold the samples.
    len: usize,
}

impl Raster {
    pub fn new(mut image: HostImage) -> Self {
        let is_deep = image.layout().precision() > 8;
        let mut len = image.as_bytes().len();
        if image.as_u16().is_some() && !is_deep {
            let bytes = image.as_bytes_mut();
            len /= 2;
            for index in 0..len {
                bytes[index] = u16::from_ne_bytes([bytes[2 * index], bytes[2 * index + 1]]) as u8;
            }
        }
        Self { image, is_deep, len }
    }

    fn channels(&self) -> usize {
        self.image.layout().format().channels()
    }

    pub fn write_png(&self, to: &mut dyn Write) -> anyhow::Result<()> {
        use ExtendedColorType::{L8, L16, La8, La16, Rgb8, Rgb16, Rgba8, Rgba16};
        let colors = if self.is_deep { [L16, La16, Rgb16, Rgba16] } else { [L8, La8, Rgb8, Rgba8] };
        let mut encoder =
            PngEncoder::new_with_quality(to, CompressionType::Fast, FilterType::Adaptive);
        let metadata = Metadata::of_image(self.image.layout());
        if let Some(profile) = metadata.icc_profile {
            encoder.set_icc_profile(profile)?;
        }
        if let Some(exif) = metadata.exif {
            encoder.set_exif_metadata(exif)?;
        }
        // The encoder holds the whole file in a vector that doubles, and a copy of deep samples.
        check_room(self.len * if self.is_deep { 3 } else { 2 })?;
        let (width, height) = (self.image.width(), self.image.height());
        let samples = &self.image.as_bytes()[..self.len];
        Ok(encoder.write_image(samples, width, height, colors[self.channels() - 1])?)
    }

    /// Deep samples get the largest maximum, under which readers leave their values unscaled.
    pub fn write_pnm(&self, to: &mut dyn Write) -> io::Result<()> {
        let (width, height) = (self.image.width(), self.image.height());
        let maximum = if self.is_deep { 65535 } else { 255 };
        match self.channels() {
            1 => write!(to, "P5\n{width} {height}\n{maximum}\n"),
            3 => write!(to, "P6\n{width} {height}\n{maximum}\n"),
            depth => {
                let tuple = if depth == 2 { "GRAYSCALE_ALPHA" } else { "RGB_ALPHA" };
                write!(to, "P7\nWIDTH {width}\nHEIGHT {height}\nDEPTH {depth}\n")?;
                write!(to, "MAXVAL {maximum}\nTUPLTYPE {tuple}\nENDHDR\n")
            }
        }?;
        let Some(samples) = self.image.as_u16().filter(|_| self.is_deep) else {
            return to.write_all(&self.image.as_bytes()[..self.len]);
        };
        samples.chunks(1 << 16).try_for_each(|chunk| {
            to.write_all(&Vec::from_iter(chunk.iter().flat_map(|sample| sample.to_be_bytes())))
        })
    }
}
