//! One row of MCUs at a time on its way from coefficients to pixels, so that it stays in the cache.

use std::ops::Range;

use smallvec::SmallVec;

use super::dct::{self, Group, LANES};
use super::walk::Store;
use crate::Result;
use crate::error::try_zeros;
use crate::pixels::Surface;
use crate::pixels::cpu::{ColorConverter, Picture, Sample};
use crate::request::{Excerpt, Interest, Source, Space};
use crate::syntax::frame::{Component, Frame};
use crate::syntax::structure::Structure;

/// The last row of pixels of one row of MCUs is interpolated with the first of the next.
const HELD_MCU_ROWS: usize = 2;

pub(super) struct Band<'a, T> {
    /// The coefficients of the present row, numbered as [`Store::Band`] says.
    pub groups: Vec<Group>,
    row: usize,
    /// The rows of MCUs, and the columns of pixels, that the excerpt depends on.
    needed_rows: Range<usize>,
    needed_columns: Range<u32>,
    frame: &'a Frame,
    quantization: SmallVec<[[u16; 64]; 4]>,
    /// The samples of `surface`. The transform writes them as words.
    planes: Vec<u32>,
    surface: Surface,
    converters: Vec<ColorConverter<T>>,
    interest: Interest,
}

/// The groups in a row of `component` that hold samples of the pixels in `columns`.
fn groups_under(columns: &Range<u32>, component: &Component, frame: &Frame) -> Range<usize> {
    let h = u32::from(component.h);
    let span = 8 * LANES as u32 * frame.max.0;
    (columns.start * h / span) as usize..(columns.end * h).div_ceil(span) as usize
}

impl<'a, T: Sample> Band<'a, T> {
    pub fn new(
        source: &Source<'_>,
        structure: &Structure<'a>,
        excerpt: &Excerpt,
        spaces: &[Space],
    ) -> Result<Self> {
        let (frame, mut bytes) = (structure.frame, 0);
        let surface = Surface::of_planes(source, size_of::<T>(), &mut bytes, |component| {
            let (across, down) = Store::Band.units(frame, component);
            (across, down * HELD_MCU_ROWS)
        });
        let converter =
            |&space| ColorConverter::new(&surface, excerpt, space, HELD_MCU_ROWS as u32);
        let rows = excerpt.needed_rows();
        let mcu_height = 8 * frame.max.1;
        let end_row = frame.mcus().1.min(rows.end.div_ceil(mcu_height) as usize);
        Ok(Self {
            groups: try_zeros(Store::Band.first_unit(frame, frame.components().len()) / LANES)?,
            row: 0,
            needed_rows: (rows.start / mcu_height) as usize..end_row,
            needed_columns: excerpt.needed_columns(),
            frame,
            quantization: (0..frame.components().len())
                .map(|index| structure.quantization(index))
                .collect(),
            planes: try_zeros(bytes / 4)?,
            converters: spaces.iter().map(converter).collect::<Result<_>>()?,
            surface,
            interest: source.interest.clone(),
        })
    }

    /// Finishes the rows of MCUs before `row`.
    #[inline(always)]
    pub fn reach(&mut self, row: usize) {
        while self.row < row {
            self.finish_row();
        }
    }

    #[inline(never)]
    fn finish_row(&mut self) {
        if !self.needed_rows.contains(&self.row) {
            self.groups.fill([[0; LANES]; 64]);
            self.row += 1;
            return;
        }
        let (planes, mut groups) =
            (bytemuck::cast_slice_mut::<_, T>(&mut self.planes), &mut self.groups[..]);
        for ((component, channel), quantization) in
            self.frame.components().iter().zip(&self.surface.channels).zip(&self.quantization)
        {
            let (across, down) = Store::Band.units(self.frame, component);
            let wanted = groups_under(&self.needed_columns, component, self.frame);
            for y in 0..down {
                let at = channel.offset + (self.row % HELD_MCU_ROWS * down + y) * 8 * channel.pitch;
                let own;
                (own, groups) = groups.split_at_mut(across / LANES);
                dct::transform(
                    own,
                    wanted.clone(),
                    quantization,
                    &mut planes[at / size_of::<T>()..],
                );
            }
        }
        self.row += 1;
        let done = self.row as u32 * 8 * self.frame.max.1;
        let end = if done >= self.frame.height { self.frame.height } else { done - 1 };
        self.converters
            .iter_mut()
            .for_each(|converter| converter.advance(planes, &self.surface, end));
    }

    /// Finishes the needed rows from `blocks`, which are numbered as [`Store::Whole`] says.
    pub fn take_from(&mut self, blocks: &[[i16; 64]]) -> Result<()> {
        let frame = self.frame;
        self.row = self.needed_rows.start;
        while self.row < self.needed_rows.end {
            self.interest.check()?;
            let mut groups = self.groups.iter_mut();
            for (index, component) in frame.components().iter().enumerate() {
                let (across, down) = (frame.padded_units(component).0, usize::from(component.v));
                let first = Store::Whole.first_unit(frame, index) + self.row * down * across;
                let rows = blocks[first..][..down * across].chunks(across);
                for (neighbours, group) in rows.flat_map(|row| row.chunks(LANES)).zip(&mut groups) {
                    for (lane, block) in neighbours.iter().enumerate() {
                        group
                            .iter_mut()
                            .zip(block)
                            .for_each(|(lanes, &value)| lanes[lane % LANES] = value);
                    }
                }
            }
            self.finish_row();
        }
        Ok(())
    }

    /// The picture in each space. Blocks that never came are mid-gray.
    pub fn finish(mut self) -> Result<Vec<Picture<T>>> {
        while self.row < self.needed_rows.end {
            self.interest.check()?;
            self.finish_row();
        }
        Ok(self.converters.into_iter().map(|converter| converter.picture).collect())
    }
}
