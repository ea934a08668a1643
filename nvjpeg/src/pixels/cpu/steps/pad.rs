use super::{Picture, Sample};
use crate::Result;
use crate::request::Padding;

pub(super) fn pad<T: Sample>(picture: &Picture<T>, padding: &Padding) -> Result<Picture<T>> {
    let Padding { left, top, border, .. } = *padding;
    let mut padded = Picture::zeros(padding.size, picture.space)?;
    let channels = picture.space.channels();
    let color = padding.color.map(T::narrow);
    let columns = Vec::from_iter(
        (0..padding.size.0).map(|x| border.source_of(x as i32 - left, picture.size.0)),
    );
    for (y, row) in (0..).zip(padded.rows_mut()) {
        let source = border.source_of(y - top, picture.size.1).map(|y| picture.row(y));
        for (pixel, column) in row.chunks_exact_mut(channels).zip(&columns) {
            let from =
                source.zip(*column).map_or(&color[..], |(row, x)| &row[x as usize * channels..]);
            pixel.iter_mut().zip(from).for_each(|(sample, from)| *sample = *from);
        }
    }
    Ok(padded)
}
