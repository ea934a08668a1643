//! Interleaved pixels on the host, and the geometric steps on them.

use fast_image_resize as resizing;
use resizing::pixels::{U8, U8x2, U8x3, U8x4, U16, U16x2, U16x3, U16x4};

use super::reduce::Reducer;
use crate::error::{try_copy, try_zeros};
use crate::request::{Excerpt, Geometry, Space};
use crate::{HostImage, Layout, Region, Result};

pub(crate) trait Sample: bytemuck::Pod + Into<u16> {
    type Gray: resizing::PixelTrait;
    type Pair: resizing::PixelTrait;
    type Color: resizing::PixelTrait;
    type Quad: resizing::PixelTrait;

    /// `value` must fit.
    fn narrow(value: u16) -> Self;

    fn wrap(samples: Vec<Self>, layout: Layout) -> Result<HostImage>;
}

impl Sample for u8 {
    type Gray = U8;
    type Pair = U8x2;
    type Color = U8x3;
    type Quad = U8x4;

    fn narrow(value: u16) -> Self {
        value as u8
    }

    fn wrap(samples: Vec<Self>, layout: Layout) -> Result<HostImage> {
        HostImage::from_vec(samples, layout)
    }
}

impl Sample for u16 {
    type Gray = U16;
    type Pair = U16x2;
    type Color = U16x3;
    type Quad = U16x4;

    fn narrow(value: u16) -> Self {
        value
    }

    fn wrap(samples: Vec<Self>, layout: Layout) -> Result<HostImage> {
        HostImage::from_vec_u16(samples, layout)
    }
}

pub(crate) struct Picture<T> {
    pub samples: Vec<T>,
    pub size: (u32, u32),
    pub space: Space,
    /// The stored pixel at its top left, and by how much it is already reduced.
    corner: [u32; 2],
    reduce: u32,
}

impl<T: Sample> Picture<T> {
    pub fn zeros(size: (u32, u32), space: Space) -> Result<Self> {
        let len =
            (size.0 as usize).saturating_mul(size.1 as usize).saturating_mul(space.channels());
        Ok(Self { samples: try_zeros(len)?, size, space, corner: [0; 2], reduce: 1 })
    }

    /// Zeros, to be filled with `excerpt`.
    pub fn for_excerpt(excerpt: &Excerpt, space: Space) -> Result<Self> {
        let corner = [excerpt.region.x, excerpt.region.y];
        Ok(Self { corner, reduce: excerpt.reduce, ..Self::zeros(excerpt.size(), space)? })
    }

    pub fn try_clone(&self) -> Result<Self> {
        Ok(Self { samples: try_copy(&self.samples)?, ..*self })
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

    pub fn map(&mut self, change: impl Fn(u16) -> u16) {
        self.samples.iter_mut().for_each(|sample| *sample = T::narrow(change((*sample).into())));
    }

    /// The window of `geometry`.
    pub(super) fn windowed(mut self, geometry: &Geometry) -> Result<Self> {
        if geometry.reduce > self.reduce {
            self = self.reduced(geometry.reduce)?;
        }
        if (geometry.right, geometry.down, geometry.window) == ([1, 0], [0, 1], self.size) {
            return Ok(self);
        }
        match self.space.channels() {
            1 => self.window::<1>(geometry),
            2 => self.window::<2>(geometry),
            3 => self.window::<3>(geometry),
            _ => self.window::<4>(geometry),
        }
    }

    fn reduced(&self, factor: u32) -> Result<Self> {
        let (width, height) = self.size;
        let region = Region::new(self.corner[0], self.corner[1], width, height);
        let mut reduced = Self::for_excerpt(&Excerpt { region, reduce: factor }, self.space)?;
        let mut reducer = Reducer::new(factor, width, self.space.channels());
        for (y, row) in (0..).zip(self.samples.chunks_exact(self.row_len())) {
            reducer.add(row, y + 1 == height, reduced.row_mut(y / factor));
        }
        Ok(reduced)
    }

    fn window<const CHANNELS: usize>(&self, geometry: &Geometry) -> Result<Self> {
        let index = |[x, y]: [i32; 2]| y as isize * self.size.0 as isize + x as isize;
        let corner = self.corner.map(|stored| (stored / self.reduce) as i32);
        let origin = index(geometry.origin) - index(corner);
        let right = index(geometry.right);
        let down = index(geometry.down);
        let pixels = self.samples.as_chunks::<CHANNELS>().0;
        let mut window = Self::zeros(geometry.window, self.space)?;
        // A turned picture is read down its columns, so it goes in strips whose rows stay in the cache.
        let width = geometry.window.0 as usize;
        let strip = if geometry.right[0] == 0 { 64 } else { width };
        for left in (0..width).step_by(strip) {
            for (y, row) in (0..).zip(window.rows_mut()) {
                let first = origin + y * down + left as isize * right;
                let row = &mut row.as_chunks_mut().0[left..width.min(left + strip)];
                if right == 1 {
                    row.copy_from_slice(&pixels[first as usize..][..row.len()]);
                } else {
                    (0..)
                        .zip(row)
                        .for_each(|(x, pixel)| *pixel = pixels[(first + x * right) as usize]);
                }
            }
        }
        Ok(window)
    }
}
