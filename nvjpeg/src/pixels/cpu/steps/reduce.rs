//! The means of squares of pixels, made as the rows arrive.

use super::{Picture, Sample};
use crate::request::Excerpt;
use crate::{Region, Result};

/// `picture` begins at the corner of a square.
pub(super) fn reduce<T: Sample>(picture: &Picture<T>, factor: u32) -> Result<Picture<T>> {
    let (width, height) = picture.size;
    let region = Region::new(picture.corner.0, picture.corner.1, width, height);
    let mut reduced = Picture::for_excerpt(&Excerpt { region, reduce: factor }, picture.space)?;
    let mut reducer = Reducer::new(factor, width, picture.space.channels());
    for y in 0..height {
        reducer.add(picture.row(y), y + 1 == height, reduced.row_mut(y / factor));
    }
    Ok(reduced)
}

pub(in crate::pixels::cpu) struct Reducer {
    /// 2, 4 or 8.
    factor: usize,
    channels: usize,
    /// Down the rows that have been added, for each sample of a row.
    sums: Vec<u32>,
    rows: usize,
}

impl Reducer {
    pub fn new(factor: u32, width: u32, channels: usize) -> Self {
        let sums = vec![0; width as usize * channels];
        Self { factor: factor as usize, channels, sums, rows: 0 }
    }

    /// Adds `row`. If it completes its squares or `is_last`, their rounded means go to `out`.
    #[inline(always)]
    pub fn add<T: Sample>(&mut self, row: &[T], is_last: bool, out: &mut [T]) {
        let samples = self.sums.iter_mut().zip(row);
        if self.rows == 0 {
            samples.for_each(|(sum, &sample)| *sum = u32::from(sample.into()));
        } else {
            samples.for_each(|(sum, &sample)| *sum += u32::from(sample.into()));
        }
        self.rows += 1;
        if self.rows == self.factor || is_last {
            self.finish_squares(out);
            self.rows = 0;
        }
    }

    #[inline(always)]
    fn finish_squares<T: Sample>(&self, out: &mut [T]) {
        let sums = &self.sums[..];
        let whole = match (self.channels, self.factor, self.rows) {
            (1, 2, 2) => whole_squares::<T, 1, 2>(sums, out),
            (1, 4, 4) => whole_squares::<T, 1, 4>(sums, out),
            (1, 8, 8) => whole_squares::<T, 1, 8>(sums, out),
            (3, 2, 2) => whole_squares::<T, 3, 2>(sums, out),
            (3, 4, 4) => whole_squares::<T, 3, 4>(sums, out),
            (3, 8, 8) => whole_squares::<T, 3, 8>(sums, out),
            _ => 0,
        };
        // The picture's edges cut squares off.
        let squares = sums.chunks(self.factor * self.channels);
        for (square, pixel) in squares.zip(out.chunks_exact_mut(self.channels)).skip(whole) {
            let count = (square.len() / self.channels * self.rows) as u32;
            for (channel, sample) in pixel.iter_mut().enumerate() {
                let sum: u32 = square[channel..].iter().step_by(self.channels).sum();
                *sample = T::narrow(((sum + count / 2) / count) as u16);
            }
        }
    }
}

/// The usual shapes, with constants that let the compiler vectorise. Returns the pixels made.
#[inline(always)]
fn whole_squares<T: Sample, const CHANNELS: usize, const FACTOR: usize>(
    sums: &[u32],
    out: &mut [T],
) -> usize {
    let count = (FACTOR * FACTOR) as u32;
    let squares = sums.as_chunks::<CHANNELS>().0.as_chunks::<FACTOR>().0;
    for (square, pixel) in squares.iter().zip(out.as_chunks_mut::<CHANNELS>().0) {
        for (channel, sample) in pixel.iter_mut().enumerate() {
            let sum: u32 = square.iter().map(|column| column[channel]).sum();
            *sample = T::narrow(((sum + count / 2) / count) as u16);
        }
    }
    squares.len()
}
