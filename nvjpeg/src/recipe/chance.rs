//! The random numbers of one view of one picture.

use std::ops::RangeInclusive;

use crate::{Error, Result};

pub(crate) struct Chance {
    random: fastrand::Rng,
    has_drawn: bool,
}

impl Chance {
    /// Seeds and views that differ at all give independent numbers.
    pub fn new(seed: u64, view: usize) -> Self {
        let mixed = |seed| fastrand::Rng::with_seed(seed).u64(..);
        Self {
            random: fastrand::Rng::with_seed(mixed(mixed(seed) ^ view as u64)),
            has_drawn: false,
        }
    }

    pub fn has_drawn(&self) -> bool {
        self.has_drawn
    }

    fn random(&mut self) -> &mut fastrand::Rng {
        self.has_drawn = true;
        &mut self.random
    }

    pub fn seed(&mut self) -> u64 {
        self.random().u64(..)
    }

    pub fn within(&mut self, range: &RangeInclusive<f64>) -> f64 {
        let (&low, &high) = (range.start(), range.end());
        if low == high { low } else { low + (high - low) * self.random().f64() }
    }

    /// From 0 to `last`.
    pub fn up_to(&mut self, last: u32) -> u32 {
        if last == 0 { 0 } else { self.random().u32(0..=last) }
    }

    pub fn pick<'a, T>(&mut self, items: &'a [T]) -> &'a T {
        &items[self.up_to(items.len() as u32 - 1) as usize]
    }

    pub fn happens(&mut self, probability: f64) -> bool {
        probability >= 1.0 || probability > 0.0 && self.random().f64() < probability
    }
}

/// Fails unless `range` rises, and lies within `bounds`.
pub(super) fn check_range(
    what: &str,
    range: &RangeInclusive<f64>,
    bounds: RangeInclusive<f64>,
) -> Result<()> {
    let (low, high) = (range.start(), range.end());
    if low <= high && bounds.contains(low) && bounds.contains(high) {
        return Ok(());
    }
    let given = if low == high { low.to_string() } else { format!("{low} to {high}") };
    Err(Error::invalid(format!(
        "{what} must lie from {} to {}, and cannot be {given}",
        bounds.start(),
        bounds.end()
    )))
}

pub(super) fn check_number(
    what: &str,
    number: impl Into<f64>,
    bounds: RangeInclusive<f64>,
) -> Result<()> {
    let number = number.into();
    check_range(what, &(number..=number), bounds)
}
