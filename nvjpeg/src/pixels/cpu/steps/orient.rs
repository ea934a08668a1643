use std::borrow::Cow;

use super::{Picture, Sample};
use crate::request::Orienting;
use crate::{Region, Result};

/// A turned picture is read down its columns, so it goes in strips whose rows stay in the cache.
const STRIP: usize = 64;

/// Makes the `wanted` part of the output.
pub(super) fn orient<T: Sample>(
    picture: Cow<'_, Picture<T>>,
    orienting: &Orienting,
    wanted: Region,
) -> Result<Picture<T>> {
    let orienting = orienting.part(wanted).within(picture.corner);
    let oriented = match picture.space.channels() {
        _ if orienting == Orienting::identity(picture.size) => Picture::own(picture),
        1 => move_pixels::<T, 1>(&picture, &orienting),
        2 => move_pixels::<T, 2>(&picture, &orienting),
        3 => move_pixels::<T, 3>(&picture, &orienting),
        _ => move_pixels::<T, 4>(&picture, &orienting),
    };
    Ok(Picture { corner: (wanted.x, wanted.y), ..oriented? })
}

fn move_pixels<T: Sample, const CHANNELS: usize>(
    picture: &Picture<T>,
    orienting: &Orienting,
) -> Result<Picture<T>> {
    let index = |[x, y]: [i32; 2]| y as isize * picture.size.0 as isize + x as isize;
    let [origin, right, down] = [orienting.origin, orienting.right, orienting.down].map(index);
    let pixels = picture.samples.as_chunks::<CHANNELS>().0;
    let mut moved = Picture::zeros(orienting.size, picture.space)?;
    let width = orienting.size.0 as usize;
    let strip = if orienting.swaps_axes() { STRIP } else { width };
    for left in (0..width).step_by(strip) {
        for (y, row) in (0..).zip(moved.rows_mut()) {
            let first = origin + y * down + left as isize * right;
            let row = &mut row.as_chunks_mut().0[left..width.min(left + strip)];
            if right == 1 {
                row.copy_from_slice(&pixels[first as usize..][..row.len()]);
            } else {
                (0..).zip(row).for_each(|(x, pixel)| *pixel = pixels[(first + x * right) as usize]);
            }
        }
    }
    Ok(moved)
}
