//! A progression that is left unfinished. libjpeg-turbo smooths its blocks, and so does libjpeg-turbo-rs.

use std::panic::{AssertUnwindSafe, catch_unwind};

use libjpeg_turbo_rs as turbo;

use crate::error::check_room;
use crate::pixels::cpu::Picture;
use crate::request::{Source, Space, smoothing_bytes};
use crate::syntax::structure::Structure;
use crate::syntax::write::rewrite;
use crate::{Chroma, ColorSpace, Result, Subsampling};

/// The smoothed picture; or `None` if it needs no smoothing, if that decoder is not known to get
/// such files right, or if it objects.
pub(super) fn decode(
    source: &Source<'_>,
    structure: &Structure<'_>,
    space: Space,
) -> Result<Option<Picture<u8>>> {
    use Subsampling::{S420, S422, S440, S444};
    let frame = source.frame();
    let is_plain = match frame.plain_subsampling() {
        Some(S444) => true,
        // It differs from libjpeg-turbo in the chroma of the narrowest pictures.
        Some(S422 | S420 | S440) => frame.width > 16,
        _ => false,
    } && matches!(source.info.color_space, ColorSpace::Gray | ColorSpace::YCbCr)
        && !frame.arithmetic;
    if structure.is_complete || !is_plain || structure.irregularity().is_some() {
        return Ok(None);
    }
    let format = match space {
        Space::Yuv(_) | Space::Components(_) => return Ok(None),
        Space::Gray => turbo::PixelFormat::Grayscale,
        Space::Rgb => turbo::PixelFormat::Rgb,
    };
    let mut picture = Picture::zeros((frame.width, frame.height), space)?;
    check_room(smoothing_bytes(frame) + 2 * source.jpeg.as_bytes().len() as u64)?;
    let mut file = Vec::new();
    rewrite(structure, source.info.color_space, &mut file)?;
    let decode = || {
        turbo::Decoder::new(&file).is_ok_and(|decoder| {
            let decoder = decoder
                .with_output_format(format)
                .with_fast_upsample(source.chroma == Chroma::Nearest)
                .with_block_smoothing(true)
                .with_stop_on_warning(true);
            decoder.decode_image_into(&mut picture.samples).is_ok()
        })
    };
    Ok(matches!(catch_unwind(AssertUnwindSafe(decode)), Ok(true)).then_some(picture))
}
