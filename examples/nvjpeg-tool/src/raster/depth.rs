//! How many bits of a file's samples are encoded.

use nvjpeg::{HostImage, Layout};

/// What the command line says of that.
#[derive(Clone, Copy)]
pub struct Depth {
    pub precision: Option<u8>,
    pub is_lossless: bool,
}

impl Depth {
    /// `image` at the precision to encode. `maximum` is a PNM file's largest value, from which its
    /// samples have been scaled to fill their type.
    pub fn apply(self, image: HostImage, maximum: Option<u32>) -> anyhow::Result<HostImage> {
        let stored = image.layout().precision();
        let full = (1u32 << stored) - 1;
        let maximum = maximum.unwrap_or(full);
        let is_plain = stored == 8 && !self.is_lossless && matches!(self.precision, None | Some(8));
        let precision = self.precision.unwrap_or((maximum.ilog2() as u8 + 1).max(2));
        if is_plain || (precision, maximum) == (stored, full) && self.is_lossless {
            return Ok(image);
        }
        if !self.is_lossless && precision != 12 {
            anyhow::ensure!(
                stored == 16,
                "it has 8-bit samples; --precision {precision} needs --lossless"
            );
            return self.narrow(&image, maximum);
        }

        let layout =
            Layout::new_u16(image.width(), image.height(), image.layout().format(), precision)?;
        let mut samples = if stored == 8 {
            super::check_room(layout.byte_len())?;
            Vec::from_iter(image.as_bytes().iter().copied().map(u16::from))
        } else {
            image.into_vec_u16().unwrap_or_default()
        };
        let unscaled = |sample: u16| ((u32::from(sample) * maximum + full / 2) / full) as u16;
        samples.iter_mut().for_each(|sample| *sample = unscaled(*sample));
        Ok(HostImage::from_vec_u16(samples, layout)?)
    }

    /// The 8-bit picture of a 16-bit `image`.
    fn narrow(self, image: &HostImage, maximum: u32) -> anyhow::Result<HostImage> {
        let samples = image.as_u16().unwrap_or_default();
        let brightest = u64::from(samples.iter().copied().max().unwrap_or(0));
        let white = self.precision.map_or(maximum, |bits| (1 << bits) - 1);
        // White, in the scale that the samples now have.
        let scaled_white = u64::from(white) * 65_535 / u64::from(maximum);
        // `decode` writes such files, and so do many medical programs.
        anyhow::ensure!(
            self.precision.is_some() || maximum < 65_535 || !(1..4096).contains(&brightest),
            "its 16-bit samples use only 12 bits or fewer; --precision says how many, such as 12, or 16 if the picture is that dark"
        );
        anyhow::ensure!(
            brightest <= scaled_white + 1,
            "it has samples of more bits than --precision says"
        );
        let layout = Layout::new(image.width(), image.height(), image.layout().format())?;
        let mut narrow = HostImage::zeros(layout)?;
        for (byte, &sample) in narrow.as_bytes_mut().iter_mut().zip(samples) {
            *byte = ((u64::from(sample) * 255 + scaled_white / 2) / scaled_white).min(255) as u8;
        }
        Ok(narrow)
    }
}
