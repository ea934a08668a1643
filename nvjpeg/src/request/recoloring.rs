//! Changes to sample values, which come between the crop and the resizing.

use std::sync::Arc;

use crate::profile::ColorTable;
use crate::{Error, Result};

#[derive(Clone)]
pub(crate) enum Recoloring {
    Window(Window),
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
