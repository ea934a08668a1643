//! The part of a stored picture that is worth decoding.

use std::ops::Range;

use super::{Step, View};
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
    pub fn whole(size: (u32, u32)) -> Self {
        Self { region: Region::whole(size), reduce: 1 }
    }

    /// The least that has all that `views` need; `None` if there are none.
    pub fn behind(views: &[View<'_>]) -> Option<Self> {
        let region = views.iter().map(View::needed).reduce(Region::union)?;
        let factors = || views.iter().map(first_factor);
        let largest = factors().max()?;
        let corner = Region::new(region.x / largest * largest, region.y / largest * largest, 1, 1);
        // Signed samples cannot be averaged as they are stored.
        let is_shared = factors().all(|factor| factor == largest) && !views[0].is_signed;
        Some(Self { region: region.union(corner), reduce: if is_shared { largest } else { 1 } })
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

/// By how much the first step of `view` reduces.
fn first_factor(view: &View<'_>) -> u32 {
    if let Some(Step::Reduce(factor)) = view.steps.first() { *factor } else { 1 }
}
