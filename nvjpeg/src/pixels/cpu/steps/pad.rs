use super::{Picture, Sample};
use crate::Result;
use crate::request::Padding;

pub(super) fn pad<T: Sample>(picture: &Picture<T>, padding: &Padding) -> Result<Picture<T>> {
    let mut padded = Picture::zeros(padding.size, picture.space)?;
    let channels = picture.space.channels();
    let color = padding.color.map(T::narrow);
    for pixel in padded.samples.chunks_exact_mut(channels) {
        pixel.copy_from_slice(&color[..channels]);
    }
    for y in 0..picture.size.1 {
        let row = &mut padded.row_mut(padding.top + y)[padding.left as usize * channels..];
        row[..picture.row_len()].copy_from_slice(picture.row(y));
    }
    Ok(padded)
}
