//! The pixel stage on the CPU.

mod convert_color;
mod picture;
mod recolor;
mod reduce;
mod resize;
mod store;

pub(crate) use convert_color::{ColorConverter, convert_color, convert_excerpt};
pub(crate) use picture::{Picture, Sample};

use crate::request::{Output, Place, Recoloring};
use crate::{HostImage, Result};

/// Makes the host `output` from `picture`, which holds at least what it shows.
pub(crate) fn deliver<T: Sample>(picture: Picture<T>, output: &mut Output<'_>) -> Result<()> {
    if matches!(output.place, Place::NewHost) {
        output.place = Place::Host(render(picture, output)?);
        return Ok(());
    }
    let (tone, is_signed) = (output.tone, output.gives_signed());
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
    store::store(picture, &output.tone, output.gives_signed(), &mut image.view_mut());
    Ok(image)
}

fn shape<T: Sample>(mut picture: Picture<T>, output: &Output<'_>) -> Result<Picture<T>> {
    let Output { geometry, recoloring, tone, .. } = output;
    let precision = match recoloring {
        Some(Recoloring::Window(window)) => window.precision,
        _ => output.layout.precision(),
    };
    // Raised by half their range, signed samples are in order and can be averaged.
    let half = 1 << (precision - 1);
    if output.is_signed {
        // Those of a given image may have their sign extended.
        picture.map(|sample| (sample ^ half) & u16::MAX >> (16 - precision));
    }
    picture = picture.windowed(geometry)?;
    if let Some(recoloring) = recoloring {
        picture = picture.recolored(recoloring)?;
    }
    if let Some(scaling) = &geometry.resize {
        let max = u16::MAX >> (16 - output.layout.precision());
        picture = picture.resized(scaling, max)?.padded(scaling, geometry.size, tone.padding)?;
    }
    if output.gives_signed() {
        picture.map(|sample| sample.wrapping_sub(half));
    }
    Ok(picture)
}
