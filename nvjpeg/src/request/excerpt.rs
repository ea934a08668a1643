//! The part of a stored picture that is worth decoding.

use std::ops::Range;

use super::Geometry;
use crate::Region;

/// Interpolated chroma reaches this many pixels beyond the one that is made.
const REACH: u32 = 2;

/// A region of stored pixels, and by how much it is reduced as it is made. It begins at a corner of
/// the squares that the whole picture would be reduced by.
#[derive(Clone, Copy)]
pub(crate) struct Excerpt {
    pub region: Region,
    pub reduce: u32,
}

impl Excerpt {
    pub fn whole((width, height): (u32, u32)) -> Self {
        Self { region: Region::new(0, 0, width, height), reduce: 1 }
    }

    /// What the window of `geometry` shows of a picture of the size `stored`.
    pub fn behind(geometry: &Geometry, stored: (u32, u32)) -> Self {
        let &Geometry { reduce, origin, right, down, window, .. } = geometry;
        let span = |axis: usize, side: u32| {
            let first = origin[axis];
            let last =
                first + right[axis] * (window.0 as i32 - 1) + down[axis] * (window.1 as i32 - 1);
            let start = first.min(last) as u32 * reduce;
            let end = side.min((first.max(last) as u32 + 1) * reduce);
            (start, end - start)
        };
        let (x, width) = span(0, stored.0);
        let (y, height) = span(1, stored.1);
        Self { region: Region::new(x, y, width, height), reduce }
    }

    /// Once it is reduced.
    pub fn size(&self) -> (u32, u32) {
        (self.region.width.div_ceil(self.reduce), self.region.height.div_ceil(self.reduce))
    }

    /// The stored columns that its pixels depend on. They may end past the picture.
    pub fn needed_columns(&self) -> Range<u32> {
        self.region.x.saturating_sub(REACH)..self.region.x + self.region.width + REACH
    }

    /// As [`needed_columns`](Self::needed_columns).
    pub fn needed_rows(&self) -> Range<u32> {
        self.region.y.saturating_sub(REACH)..self.region.y + self.region.height + REACH
    }
}
