//! Resizing, as Pillow defines it: which pixels of the input lie under each of the output.

use std::ops::Range;

use crate::{Filter, Region};

/// Pillow finds a nearest pixel by adding up steps, whose rounding decides every tie. No real picture
/// has more of them cut away than this.
const MOST_STEPS_RETRACED: u32 = 1 << 20;

/// Resizes across, and then down.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Resampling {
    pub axes: [Axis; 2],
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Axis {
    pub filter: Filter,
    /// The input's length.
    pub side: u32,
    /// Where in the input the resized picture begins, and the input's pixels for each of its own.
    pub origin: f64,
    pub step: f64,
    /// So many of the resized pixels are cut away, and the next so many are the output.
    pub skipped: u32,
    pub outputs: u32,
}

impl Resampling {
    pub fn size(&self) -> (u32, u32) {
        (self.axes[0].outputs, self.axes[1].outputs)
    }

    /// Makes only `region` of the output.
    pub fn part(&self, region: Region) -> Self {
        let [across, down] = self.axes;
        let cut =
            |axis: Axis, start, outputs| Axis { skipped: axis.skipped + start, outputs, ..axis };
        Self { axes: [cut(across, region.x, region.width), cut(down, region.y, region.height)] }
    }

    /// Whether mirroring before it and after it are the same. A nearest pixel's ties go one way.
    pub fn is_symmetric(&self) -> bool {
        self.axes.iter().all(|axis| axis.origin == 0.0 && axis.filter != Filter::Nearest)
    }

    /// Makes the mirrored output from the mirrored input, if it [is symmetric](Self::is_symmetric).
    pub fn reversed(mut self, is_reversed: [bool; 2]) -> Self {
        for (axis, _) in
            self.axes.iter_mut().zip(is_reversed).filter(|(_, is_reversed)| *is_reversed)
        {
            let resized = (f64::from(axis.side) / axis.step).round() as u32;
            axis.skipped = resized - axis.skipped - axis.outputs;
        }
        self
    }

    pub fn input_region(&self) -> Region {
        let [columns, rows] = self.axes.map(|axis| axis.span());
        Region::new(columns.start, rows.start, columns.len() as u32, rows.len() as u32)
    }
}

impl Axis {
    /// Where in the input the output begins.
    pub fn start(&self) -> f64 {
        self.origin + f64::from(self.skipped) * self.step
    }

    /// Whether each output is one pixel of the input, and the next the next.
    pub fn only_crops(&self) -> bool {
        self.step == 1.0 && self.origin.fract() == 0.0
    }

    /// The input's pixels for each unit of the filter. In shrinking, that is as wide as an output.
    fn filter_scale(&self) -> f64 {
        self.step.max(1.0)
    }

    /// The units of the filter for each pixel of the input.
    pub fn slope(&self) -> f64 {
        1.0 / self.filter_scale()
    }

    /// How far the filter reaches, in the input's pixels.
    pub fn support(&self) -> f64 {
        match self.filter {
            // It has one tap, which is no further than this.
            Filter::Nearest => 1.0,
            Filter::Bilinear => self.filter_scale(),
            Filter::Bicubic => 2.0 * self.filter_scale(),
            Filter::Lanczos => 3.0 * self.filter_scale(),
        }
    }

    /// The middle of an `output`, in the input.
    pub fn center(&self, output: u32) -> f64 {
        self.origin + (f64::from(self.skipped) + f64::from(output) + 0.5) * self.step
    }

    /// The input's pixels that the filter of an `output` reaches. There is at least one.
    pub fn taps(&self, output: u32) -> Range<u32> {
        let center = self.center(output);
        let first = ((center - self.support() + 0.5) as u32).min(self.side - 1);
        let end = ((center + self.support() + 0.5) as u32).clamp(first + 1, self.side);
        first..end
    }

    /// No output has more taps, however their ends are rounded.
    pub fn most_taps(&self) -> u32 {
        ((2.0 * self.support() + 1e-6) as u32 + 1).min(self.side)
    }

    /// The taps of all the outputs.
    pub fn span(&self) -> Range<u32> {
        self.taps(0).start..self.taps(self.outputs - 1).end
    }

    /// The first output's middle, as [`Filter::Nearest`] finds it. Each later one is a step further.
    pub fn first_nearest(&self) -> f64 {
        let retraced = self.skipped.min(MOST_STEPS_RETRACED);
        let start = self.origin + self.step * (f64::from(self.skipped - retraced) + 0.5);
        (0..retraced).fold(start, |center, _| center + self.step)
    }
}
