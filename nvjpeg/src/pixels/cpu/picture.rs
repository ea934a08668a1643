//! Interleaved pixels on the host.

use std::borrow::Cow;

use crate::error::{try_copy, try_zeros};
use crate::request::{Excerpt, Space};
use crate::{HostImage, Layout, Result};

pub(crate) trait Sample: bytemuck::Pod + Into<u16> {
    /// `value` must fit.
    fn narrow(value: u16) -> Self;

    fn wrap(samples: Vec<Self>, layout: Layout) -> Result<HostImage>;
}

impl Sample for u8 {
    fn narrow(value: u16) -> Self {
        value as u8
    }

    fn wrap(samples: Vec<Self>, layout: Layout) -> Result<HostImage> {
        HostImage::from_vec(samples, layout)
    }
}

impl Sample for u16 {
    fn narrow(value: u16) -> Self {
        value
    }

    fn wrap(samples: Vec<Self>, layout: Layout) -> Result<HostImage> {
        HostImage::from_vec_u16(samples, layout)
    }
}

/// A picture, or as much of it as is needed.
#[derive(Clone)]
pub(crate) struct Picture<T> {
    pub samples: Vec<T>,
    pub size: (u32, u32),
    pub space: Space,
    /// Where its first pixel is in the whole picture.
    pub(super) corner: (u32, u32),
    /// Whether it was reduced as it was decoded.
    pub(super) is_reduced: bool,
}

pub(super) fn sample_count((width, height): (u32, u32), space: Space) -> u64 {
    (u64::from(width) * u64::from(height)).saturating_mul(space.channels() as u64)
}

impl<T: Sample> Picture<T> {
    pub fn zeros(size: (u32, u32), space: Space) -> Result<Self> {
        let len = usize::try_from(sample_count(size, space)).unwrap_or(usize::MAX);
        Ok(Self { samples: try_zeros(len)?, size, space, corner: (0, 0), is_reduced: false })
    }

    /// Zeros, to be filled with `excerpt`.
    pub fn for_excerpt(excerpt: &Excerpt, space: Space) -> Result<Self> {
        let Excerpt { region, reduce } = *excerpt;
        let corner = (region.x / reduce, region.y / reduce);
        Ok(Self { corner, is_reduced: reduce > 1, ..Self::zeros(excerpt.size(), space)? })
    }

    /// As [`Cow::into_owned`], with an error where that would abort.
    pub(super) fn own(picture: Cow<'_, Self>) -> Result<Self> {
        match picture {
            Cow::Owned(picture) => Ok(picture),
            Cow::Borrowed(picture) => Ok(Self { samples: try_copy(&picture.samples)?, ..*picture }),
        }
    }

    pub fn row(&self, y: u32) -> &[T] {
        &self.samples[y as usize * self.row_len()..][..self.row_len()]
    }

    pub fn row_len(&self) -> usize {
        self.size.0 as usize * self.space.channels()
    }

    pub fn row_mut(&mut self, y: u32) -> &mut [T] {
        let len = self.row_len();
        &mut self.samples[y as usize * len..][..len]
    }

    pub fn rows_mut(&mut self) -> impl Iterator<Item = &mut [T]> {
        let len = self.row_len();
        self.samples.chunks_exact_mut(len)
    }

    /// The rounded mean of `channel` over a cell of the picture, cut off at the edges. A tie goes
    /// up if `up` is 1, and down if it is 0.
    pub fn mean(
        &self,
        channel: usize,
        (x, y): (u32, u32),
        (across, down): (u32, u32),
        up: u32,
    ) -> u16 {
        let (columns, rows) = (x..self.size.0.min(x + across), y..self.size.1.min(y + down));
        let at = |x: u32, y: u32| {
            self.samples[y as usize * self.row_len() + x as usize * self.space.channels() + channel]
                .into()
        };
        let count = (columns.len() * rows.len()) as u32;
        let sum: u32 = rows.flat_map(|y| columns.clone().map(move |x| u32::from(at(x, y)))).sum();
        ((sum + (count - 1 + up) / 2) / count) as u16
    }

    pub fn map(mut self, change: impl Fn(u16) -> u16) -> Self {
        self.samples.iter_mut().for_each(|sample| *sample = T::narrow(change((*sample).into())));
        self
    }
}
