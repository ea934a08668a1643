//! The pixel stage on the CPU.

mod convert_color;
mod picture;
mod reduce;
mod store;

pub(crate) use convert_color::{ColorConverter, convert_color, convert_excerpt};
pub(crate) use picture::{Picture, Sample};

use crate::request::{Output, Place};
use crate::{HostImage, Result};

/// Makes the host `output` from `picture`, which holds at least what it shows.
pub(crate) fn deliver<T: Sample>(picture: Picture<T>, output: &mut Output<'_>) -> Result<()> {
    if matches!(output.place, Place::NewHost) {
        output.place = Place::Host(render(picture, output)?);
        return Ok(());
    }
    let (tone, is_signed) = (output.tone, output.is_signed);
    let picture = shape(picture, output)?;
    store::store(picture, &tone, is_signed, &mut output.host_view()?);
    Ok(())
}

/// What `output` is to hold, as a new image without padding.
pub(crate) fn render<T: Sample>(picture: Picture<T>, output: &Output<'_>) -> Result<HostImage> {
    let picture = shape(picture, output)?;
    let layout = output.layout.clone();
    if store::is_laid_out(&picture, &layout) {
        return T::wrap(picture.samples, layout);
    }
    let mut image = HostImage::zeros(layout)?;
    store::store(picture, &output.tone, output.is_signed, &mut image.view_mut());
    Ok(image)
}

fn shape<T: Sample>(mut picture: Picture<T>, output: &Output<'_>) -> Result<Picture<T>> {
    if !output.is_signed {
        return picture.transformed(&output.geometry, output.tone.padding);
    }
    // Raised by half their range, the samples are in order and can be averaged.
    let half = 1 << (output.layout.precision() - 1);
    picture.map(|sample| sample ^ half);
    let mut picture = picture.transformed(&output.geometry, output.tone.padding)?;
    picture.map(|sample| sample.wrapping_sub(half));
    Ok(picture)
}
