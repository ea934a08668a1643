//! Changes to sample values, which come between the crop and the resizing.

use std::sync::Arc;

use crate::{Error, Result};

#[derive(Clone)]
pub(crate) enum Recoloring {
    Window(Window),
    #[cfg_attr(not(feature = "icc"), expect(dead_code, reason = "only a profile gives a table"))]
    Table {
        table: Arc<ColorTable>,
        /// Whether the first three inks are stored as YCbCr.
        is_ycck: bool,
    },
}

/// A sample becomes `(sample - low) * gain`, within 0 and `max`.
#[derive(Clone, Copy)]
pub(crate) struct Window {
    pub low: f32,
    pub gain: f32,
    pub max: u16,
    /// That of the file's samples. Signed ones are raised by half their range before they get here.
    pub precision: u8,
}

impl Window {
    /// DICOM's linear function, from samples of `precision` bits to those of `output_precision`.
    pub fn new(
        (center, width): (f32, f32),
        precision: u8,
        is_signed: bool,
        output_precision: u8,
    ) -> Result<Self> {
        if !(center.is_finite() && width.is_finite() && width >= 1.0) {
            return Err(Error::invalid(format!(
                "a window needs a finite centre and a width of at least 1, not {center} and {width}"
            )));
        }
        let max = u16::MAX >> (16 - output_precision);
        let raised = if is_signed { f32::from(1u16 << (precision - 1)) } else { 0.0 };
        // A width of 1 is a threshold.
        let gain = f32::from(max) / (width - 1.0).max(1e-12);
        Ok(Self { low: center - width / 2.0 + raised, gain, max, precision })
    }

    pub fn apply(&self, sample: u16) -> u16 {
        (((f32::from(sample) - self.low) * self.gain + 0.5) as u16).min(self.max)
    }
}

/// The sRGB colours on a grid over a file's own: red, green and blue, or four inverted inks.
pub(crate) struct ColorTable {
    pub inputs: usize,
    /// Red, green, blue and a spare byte. The last input changes fastest.
    pub nodes: Vec<[u8; 4]>,
}

impl ColorTable {
    /// The levels from one node to the next, which divide 255. Either grid has about 120,000 nodes.
    pub const fn spacing(inputs: usize) -> u32 {
        if inputs == 3 { 5 } else { 15 }
    }

    /// Interpolates within the simplex of nodes around `color`. `INPUTS` must be the table's.
    pub fn look_up<const INPUTS: usize>(&self, color: [u8; INPUTS]) -> [u8; 3] {
        let spacing = Self::spacing(INPUTS);
        let side = 255 / spacing + 1;
        let mut index = 0;
        let mut stride = 1;
        let mut moves = [(0, 0); INPUTS];
        for (level, step) in color.into_iter().map(u32::from).zip(&mut moves).rev() {
            let node = (level / spacing).min(side - 2);
            index += node * stride;
            *step = (level - node * spacing, stride);
            stride *= side;
        }
        moves.sort_unstable_by(|a, b| b.cmp(a));

        let mut sums = [spacing / 2; 3];
        let mut left = spacing;
        for (fraction, stride) in moves.into_iter().chain([(0, 0)]) {
            for (sum, value) in sums.iter_mut().zip(self.nodes[index as usize]) {
                *sum += (left - fraction) * u32::from(value);
            }
            left = fraction;
            index += stride;
        }
        sums.map(|sum| (sum / spacing) as u8)
    }
}
