//! The pixel stage on the CPU.

mod convert_color;
mod picture;
mod store;

pub(crate) use convert_color::{ColorConverter, convert_color};
pub(crate) use picture::{Picture, Sample};

use crate::request::{Output, Place};
use crate::{HostImage, Result};

/// Makes the host `output` from the whole stored `picture`.
pub(crate) fn deliver<T: Sample>(picture: Picture<T>, output: &mut Output<'_>) -> Result<()> {
    if matches!(output.place, Place::NewHost) {
        output.place = Place::Host(render(picture, output)?);
        return Ok(());
    }
    let tone = output.tone;
    let picture = picture.transformed(&output.geometry, tone.padding)?;
    store::store(picture, &tone, &mut output.host_view()?);
    Ok(())
}

/// What `output` is to hold, as a new image without padding.
pub(crate) fn render<T: Sample>(picture: Picture<T>, output: &Output<'_>) -> Result<HostImage> {
    let picture = picture.transformed(&output.geometry, output.tone.padding)?;
    let layout = output.layout.clone();
    if store::is_laid_out(&picture, &layout) {
        return T::wrap(picture.samples, layout);
    }
    let mut image = HostImage::zeros(layout)?;
    store::store(picture, &output.tone, &mut image.view_mut());
    Ok(image)
}
