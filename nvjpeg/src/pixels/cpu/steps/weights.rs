//! The weights of a resizing, which are Pillow's to the bit.
//!
//! `weights.cuh` takes the very same operations in the same order, each of which IEEE 754 defines.

use std::f64::consts::PI;

use crate::error::try_with_capacity;
use crate::request::Axis;
use crate::{Filter, Result};

/// An output's weights come to about one, in so many bits after the point.
pub(super) const WEIGHT_BITS: u32 = 22;

pub(super) struct Weights {
    /// For each output, its first tap and the number of them.
    taps: Vec<(u32, u32)>,
    values: Vec<i32>,
}

impl Weights {
    /// Its taps count from the input's pixel `offset`.
    pub fn new(axis: &Axis, offset: u32) -> Result<Self> {
        let outputs = axis.outputs as usize;
        let mut weights = Self {
            taps: try_with_capacity(outputs)?,
            values: try_with_capacity(outputs * axis.most_taps() as usize)?,
        };
        if axis.filter == Filter::Nearest {
            weights.pick_nearest(axis, offset);
        } else {
            weights.filter(axis, offset)?;
        }
        Ok(weights)
    }

    /// The most memory that it takes.
    pub fn bytes(axis: &Axis) -> u64 {
        let most_taps = u64::from(axis.most_taps());
        u64::from(axis.outputs) * (8 + 4 * most_taps) + 8 * most_taps
    }

    fn pick_nearest(&mut self, axis: &Axis, offset: u32) {
        let mut center = axis.first_nearest();
        for _ in 0..axis.outputs {
            self.taps.push(((center as u32).min(axis.side - 1) - offset, 1));
            self.values.push(1 << WEIGHT_BITS);
            center += axis.step;
        }
    }

    fn filter(&mut self, axis: &Axis, offset: u32) -> Result<()> {
        let slope = axis.slope();
        let mut heights = try_with_capacity(axis.most_taps() as usize)?;
        for output in 0..axis.outputs {
            let center = axis.center(output);
            let taps = axis.taps(output);
            self.taps.push((taps.start - offset, taps.len() as u32));
            let distances = taps.map(|tap| ((f64::from(tap) - center + 0.5) * slope).abs());
            heights.clear();
            heights.extend(distances.map(|distance| height_at(axis.filter, distance)));
            let total: f64 = heights.iter().sum();
            self.values.extend(heights.iter().map(|height| fixed_point(height / total)));
        }
        Ok(())
    }

    /// For each output, its first tap and the weights from there on.
    #[inline(always)]
    pub fn iter(&self) -> impl Iterator<Item = (usize, &[i32])> {
        let mut rest = &self.values[..];
        self.taps.iter().map(move |&(first, count)| {
            let own;
            (own, rest) = rest.split_at(count as usize);
            (first as usize, own)
        })
    }
}

fn fixed_point(weight: f64) -> i32 {
    (weight * f64::from(1 << WEIGHT_BITS) + 0.5f64.copysign(weight)) as i32
}

/// `x` is the distance from the filter's middle.
fn height_at(filter: Filter, x: f64) -> f64 {
    match filter {
        Filter::Bilinear if x < 1.0 => 1.0 - x,
        // Keys's cubic, with a = -0.5.
        Filter::Bicubic if x < 1.0 => (1.5 * x - 2.5) * x * x + 1.0,
        Filter::Bicubic if x < 2.0 => (((x - 5.0) * x + 8.0) * x - 4.0) * -0.5,
        Filter::Lanczos if x < 3.0 => sinc(x) * sinc(x / 3.0),
        _ => 0.0,
    }
}

/// Each system's own sine rounds differently. This series is as exact, and the same everywhere.
fn sinc(x: f64) -> f64 {
    if x == 0.0 {
        return 1.0;
    }
    let half_turns = (x + 0.5) as u32;
    let angle = (x - f64::from(half_turns)) * PI;
    let mut series = 1.0;
    for term in (1..=10).rev() {
        series = 1.0 - angle * angle * (1.0 / f64::from(2 * term * (2 * term + 1))) * series;
    }
    let sine = if half_turns.is_multiple_of(2) { angle * series } else { -angle * series };
    sine / (x * PI)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_series_is_as_exact_as_the_systems_sine() {
        for x in (1..30_000).map(|step| f64::from(step) / 10_000.0) {
            assert!((sinc(x) - (x * PI).sin() / (x * PI)).abs() < 5e-16, "{x}");
        }
    }
}
