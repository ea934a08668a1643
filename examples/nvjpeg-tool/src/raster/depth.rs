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
        let is_plain = stored == 8 && !self.is_lossless && self.precision != Some(12);
        let precision = self.precision.unwrap_or((maximum.ilog2() as u8 + 1).max(2));
        if is_plain || (precision, maximum) == (stored, full) && self.is_lossless {
            return Ok(image);
        }
        anyhow::ensure!(
            self.is_lossless || precision == 12,
            "it has {stored}-bit samples; use --lossless, or --precision 12 if they have no more"
        );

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
}
