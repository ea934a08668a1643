//! Lossless and 12-bit files, from libjpeg-turbo-rs.

use libjpeg_turbo_rs::precision::{compress_12bit, compress_lossless_arbitrary};

use super::encode::sampling;
use crate::error::try_with_capacity;
use crate::pixels::Surface;
use crate::pixels::cpu::convert_color;
use crate::request::Space;
use crate::{EncodeOptions, Error, Layout, Result, SampleType};

/// The sample to the left. DICOM's usual lossless syntax allows no other.
const PREDICTOR: u8 = 1;

/// `layout` is of gray or RGB pixels, as [`EncodeOptions::check`] has found.
pub(super) fn encode(bytes: &[u8], layout: &Layout, options: &EncodeOptions) -> Result<Vec<u8>> {
    let space = Space::of(layout);
    let samples = interleave(bytes, layout, &Surface::on_background(layout, options.background))?;
    let precision = layout.precision();
    if let Some(sample) = samples.iter().find(|&&sample| u32::from(sample) >> precision != 0) {
        return Err(Error::invalid(format!("the sample {sample} has more than {precision} bits")));
    }
    let (width, height) = (layout.width() as usize, layout.height() as usize);
    let channels = space.channels();
    let jpeg = if options.lossless {
        compress_lossless_arbitrary(&samples, width, height, channels, precision, PREDICTOR, 0)
    } else {
        let samples = bytemuck::cast_slice(&samples);
        compress_12bit(
            samples,
            width,
            height,
            channels,
            options.quality,
            sampling(options.subsampling),
        )
    };
    jpeg.map_err(Error::internal)
}

fn interleave(bytes: &[u8], layout: &Layout, surface: &Surface) -> Result<Vec<u16>> {
    if layout.sample_type() == SampleType::U16 {
        let samples = bytemuck::try_cast_slice(bytes).map_err(Error::internal)?;
        return Ok(convert_color::<u16>(samples, surface, surface.space)?.samples);
    }
    let narrow = convert_color(bytes, surface, surface.space)?.samples;
    let mut samples = try_with_capacity(narrow.len())?;
    samples.extend(narrow.into_iter().map(u16::from));
    Ok(samples)
}
