//! Windows and colour tables on the host.

use std::borrow::Cow;

use super::{Picture, Sample};
use crate::Result;
use crate::pixels::Matrix;
use crate::request::{Recoloring, Space, Window};

pub(super) fn apply_window<T: Sample>(
    picture: Picture<T>,
    window: &Window,
    max: u16,
) -> Picture<T> {
    picture.map(|sample| (((f32::from(sample) - window.low) * window.gain + 0.5) as u16).min(max))
}

pub(super) fn recolor<T: Sample>(
    picture: Cow<'_, Picture<T>>,
    recoloring: &Recoloring,
) -> Result<Picture<T>> {
    if recoloring.table.inputs == 4 {
        return print(&picture, recoloring);
    }
    let mut picture = Picture::own(picture)?;
    for pixel in picture.samples.as_chunks_mut::<3>().0 {
        *pixel = recoloring.table.look_up(pixel.map(byte)).map(sample);
    }
    Ok(picture)
}

/// The colours of four stored components.
fn print<T: Sample>(picture: &Picture<T>, recoloring: &Recoloring) -> Result<Picture<T>> {
    let matrix = Matrix::new(Space::YCBCR, Space::Rgb, 8);
    let mut printed = Picture::zeros(picture.size, Space::Rgb)?;
    let stored = picture.samples.as_chunks::<4>().0;
    for (pixel, &[first, second, third, black]) in
        printed.samples.as_chunks_mut().0.iter_mut().zip(stored)
    {
        let mut inks = [first, second, third].map(Into::into);
        if recoloring.is_ycck {
            inks = matrix.apply(inks).map(|level| 255 - level);
        }
        let [cyan, magenta, yellow] = inks.map(|level| level as u8);
        *pixel = recoloring.table.look_up([cyan, magenta, yellow, byte(black)]).map(sample);
    }
    Ok(Picture { corner: picture.corner, ..printed })
}

fn byte<T: Sample>(sample: T) -> u8 {
    sample.into() as u8
}

fn sample<T: Sample>(byte: u8) -> T {
    T::narrow(byte.into())
}
