//! A recipe's steps as they are given: their checks, their sizes and their draws.

use std::ops::RangeInclusive;

use smallvec::SmallVec;

use super::chance::{check_number, check_range};
use super::{Affine, Chance, Draft, Erasing, Policy, RandomCrop, Recipe};
use crate::request::{Adjustment, Balancing, Blurring, Step, scaled_color};
use crate::syntax::frame::MAX_SIDE;
use crate::{Border, Error, Filter, Framing, Region, Result};

type Size = (u32, u32);
type Range = RangeInclusive<f64>;

const BLACK: Border = Border::Color([0; 3]);
const MOST_BLUR_TAPS: f64 = 255.0;
/// Far past what makes a picture black or white, and far from overflowing.
pub(super) const MOST_FACTOR: f64 = 1e6;

#[derive(Clone, Debug)]
pub(super) enum Operation {
    Resize(Size, Filter),
    ResizeShorter { shorter: u32, longest: Option<u32>, filter: Filter },
    RandomRegion(RandomCrop),
    Crop([i32; 2], Size),
    CenterCrop(Size),
    RandomCrop(Size, Option<Border>),
    Pad([u32; 4], Border),
    Mirror,
    Flip,
    Affine(Affine),
    Brightness(Range),
    Contrast(Range),
    Saturation(Range),
    Hue(Range),
    Gray,
    Solarize(f64),
    Posterize(u8),
    Equalize,
    Autocontrast,
    Sharpness(Range),
    Blur([u32; 2], Range),
    Erase(Erasing, [u8; 3]),
    Policy(Policy),
    Sometimes(f64, Recipe),
    OneOf(Vec<(f64, Recipe)>),
    Shuffled(Vec<Recipe>),
}

fn check_sides(sides: impl IntoIterator<Item = u32>) -> Result<()> {
    sides.into_iter().try_for_each(|side| check_number("a side", side, 1.0..=MAX_SIDE.into()))
}

/// torchvision rounds the longer side down, and then the shorter one if that was too long.
fn with_shorter_side((width, height): Size, shorter: u32, longest: Option<u32>) -> Size {
    let scaled = |side: u32, to: u32, from: u32| {
        (u64::from(side) * u64::from(to) / u64::from(from)).clamp(1, u32::MAX.into()) as u32
    };
    let longer = scaled(width.max(height), shorter, width.min(height));
    let (shorter, longer) = match longest {
        Some(longest) if longer > longest => (scaled(shorter, longest, longer), longest),
        _ => (shorter, longer),
    };
    if width <= height { (shorter, longer) } else { (longer, shorter) }
}

fn with_margins((width, height): Size, [left, top, right, bottom]: [u32; 4]) -> Size {
    (width.saturating_add(left + right), height.saturating_add(top + bottom))
}

/// Where a crop of that `length` begins along a `side`.
fn middle(side: u32, length: u32) -> i32 {
    let excess = side as i32 - length as i32;
    if excess < 0 { excess / 2 } else { (f64::from(excess) / 2.0).round_ties_even() as i32 }
}

impl Operation {
    pub fn check(&self) -> Result<()> {
        let reach = f64::from(MAX_SIDE);
        match self {
            Self::Resize(size, _) | Self::CenterCrop(size) | Self::RandomCrop(size, _) => {
                check_sides([size.0, size.1])
            }
            Self::ResizeShorter { shorter, longest, .. } => {
                check_sides(longest.iter().copied().chain([*shorter]))
            }
            Self::RandomRegion(crop) => crop.check(),
            Self::Crop(corner, size) => {
                corner.iter().try_for_each(|&start| {
                    check_number("a crop's corner", start, -reach..=reach)
                })?;
                check_sides([size.0, size.1])
            }
            Self::Pad(margins, _) => {
                margins.iter().try_for_each(|&margin| check_number("a margin", margin, 0.0..=reach))
            }
            Self::Affine(affine) => affine.check(),
            Self::Brightness(factors) => check_range("brightness", factors, 0.0..=MOST_FACTOR),
            Self::Contrast(factors) => check_range("contrast", factors, 0.0..=MOST_FACTOR),
            Self::Saturation(factors) => check_range("saturation", factors, 0.0..=MOST_FACTOR),
            Self::Sharpness(factors) => check_range("sharpness", factors, 0.0..=MOST_FACTOR),
            Self::Hue(turns) => check_range("hue", turns, -0.5..=0.5),
            Self::Solarize(threshold) => {
                check_number("the threshold of solarizing", *threshold, 0.0..=256.0)
            }
            Self::Posterize(bits) => check_number("the bits of posterizing", *bits, 0.0..=8.0),
            Self::Blur(taps, _) if taps.iter().any(|taps| taps % 2 == 0) => {
                Err(Error::invalid(format!("a blur's sides must be odd, not {taps:?}")))
            }
            Self::Blur([across, down], sigmas) => {
                check_number("a blur's side", *across.max(down), 1.0..=MOST_BLUR_TAPS)?;
                check_range("a blur's sigma", sigmas, 1e-6..=MOST_FACTOR)
            }
            Self::Erase(erasing, _) => erasing.check(),
            Self::Policy(policy) => policy.check(),
            Self::Sometimes(probability, steps) => {
                check_number("a probability", *probability, 0.0..=1.0)?;
                steps.check()
            }
            Self::OneOf(choices) if !choices.iter().any(|(weight, _)| *weight > 0.0) => {
                Err(Error::invalid("one of the choices must have a weight above 0"))
            }
            Self::OneOf(choices) => choices.iter().try_for_each(|(weight, steps)| {
                check_number("a choice's weight", *weight, 0.0..=MOST_FACTOR)?;
                steps.check()
            }),
            Self::Shuffled(parts) => parts.iter().try_for_each(Recipe::check),
            Self::Mirror | Self::Flip | Self::Gray | Self::Equalize | Self::Autocontrast => Ok(()),
        }
    }

    /// A size is `None` if it is not the same for every picture and draw.
    pub fn size_after(&self, before: Option<Size>) -> Option<Size> {
        match self {
            Self::Resize(size, _)
            | Self::Crop(_, size)
            | Self::CenterCrop(size)
            | Self::RandomCrop(size, _) => Some(*size),
            Self::ResizeShorter { shorter, longest, .. } => {
                Some(with_shorter_side(before?, *shorter, *longest))
            }
            Self::RandomRegion(_) => None,
            Self::Pad(margins, _) => Some(with_margins(before?, *margins)),
            Self::Sometimes(1.0, steps) => steps.size_after(before),
            Self::Sometimes(_, steps) => before.filter(|_| steps.size_after(before) == before),
            Self::OneOf(choices) => {
                let mut sizes = choices.iter().map(|(_, steps)| steps.size_after(before));
                sizes.next()?.filter(|&first| sizes.all(|size| size == Some(first)))
            }
            Self::Shuffled(parts) => {
                before.filter(|_| parts.iter().all(|part| part.size_after(before) == before))
            }
            _ => before,
        }
    }

    pub fn draw(&self, draft: &mut Draft, chance: &mut Chance) -> Result<()> {
        let (width, height) = draft.size();
        let resizing =
            |(width, height), filter| Framing::new().resize(width, height).filter(filter);
        match self {
            Self::Resize(size, filter) => draft.frame(&resizing(*size, *filter)),
            Self::ResizeShorter { shorter, longest, filter } => {
                draft.frame(&resizing(with_shorter_side(draft.size(), *shorter, *longest), *filter))
            }
            Self::RandomRegion(crop) => draft.crop(crop.region(width, height, chance.seed())?),
            Self::Crop([x, y], size) => draft.lay([-x, -y], *size, BLACK),
            Self::CenterCrop(size) => {
                draft.lay([-middle(width, size.0), -middle(height, size.1)], *size, BLACK)
            }
            Self::RandomCrop(size, None) => {
                Region::whole(*size).check_within(draft.size())?;
                let (x, y) = (chance.up_to(width - size.0), chance.up_to(height - size.1));
                draft.crop(Region::new(x, y, size.0, size.1))
            }
            Self::RandomCrop(size, Some(border)) => {
                let corner = [(width, size.0), (height, size.1)].map(|(side, length)| {
                    length.saturating_sub(side) as i32 - chance.up_to(side.abs_diff(length)) as i32
                });
                draft.lay(corner, *size, *border)
            }
            Self::Pad(margins @ [left, top, ..], border) => draft.lay(
                [*left as i32, *top as i32],
                with_margins(draft.size(), *margins),
                *border,
            ),
            Self::Mirror => draft.frame(&Framing::new().mirror(true)),
            Self::Flip => draft.frame(&Framing::new().flip(true)),
            Self::Affine(affine) => {
                affine.draw(draft, chance);
                Ok(())
            }
            Self::Policy(policy) => policy.draw(draft, chance),
            Self::Sometimes(probability, steps) if chance.happens(*probability) => {
                steps.draw(draft, chance)
            }
            Self::OneOf(choices) => {
                let mut left =
                    chance.within(&(0.0..=choices.iter().map(|(weight, _)| weight).sum()));
                let chosen = choices.iter().find(|(weight, _)| {
                    left -= weight;
                    left < 0.0
                });
                chosen.unwrap_or(&choices[choices.len() - 1]).1.draw(draft, chance)
            }
            Self::Shuffled(parts) => {
                let mut left = SmallVec::<[_; 4]>::from_iter(parts);
                while let Some(last) = left.len().checked_sub(1) {
                    left.swap_remove(chance.up_to(last as u32) as usize).draw(draft, chance)?;
                }
                Ok(())
            }
            Self::Blur([across, down], sigmas) => {
                let sigma = chance.within(sigmas);
                let passes = [(false, *across), (true, *down)];
                let passes = passes
                    .into_iter()
                    .filter_map(|(is_down, taps)| Blurring::gaussian(is_down, taps, sigma));
                passes.for_each(|pass| draft.retouch(Step::Blur(pass)));
                Ok(())
            }
            _ => {
                self.draw_retouch(draft, chance).into_iter().for_each(|step| draft.retouch(step));
                Ok(())
            }
        }
    }

    /// For those that move no pixel. `None` if this draw changes nothing.
    fn draw_retouch(&self, draft: &Draft, chance: &mut Chance) -> Option<Step> {
        let precision = draft.precision();
        let max = u16::MAX >> (16 - precision);
        let mut unless =
            |range, neutral| Some(chance.within(range) as f32).filter(|&drawn| drawn != neutral);
        Some(match self {
            Self::Brightness(factors) => {
                Step::Adjust(Adjustment::Brightness(unless(factors, 1.0)?))
            }
            Self::Contrast(factors) => Step::Balance(Balancing::Contrast(unless(factors, 1.0)?)),
            Self::Saturation(factors) => {
                Step::Adjust(Adjustment::Saturation(unless(factors, 1.0)?))
            }
            Self::Hue(turns) => Step::Adjust(Adjustment::Hue(unless(turns, 0.0)?)),
            Self::Sharpness(factors) => Step::Sharpen(unless(factors, 1.0)?),
            Self::Gray => Step::Adjust(Adjustment::Gray),
            Self::Solarize(threshold) => {
                // In single precision, a threshold that is meant as a whole level is one.
                let level = (threshold * f64::from(max) / 255.0) as f32;
                Step::Adjust(Adjustment::Solarize(level.ceil() as u32))
            }
            Self::Posterize(bits) => Step::Adjust(Adjustment::Posterize(max & !(max >> bits))),
            Self::Equalize => Step::Balance(Balancing::Equalize),
            Self::Autocontrast => Step::Balance(Balancing::Autocontrast),
            Self::Erase(erasing, color) => {
                Step::Erase(erasing.draw(draft.size(), chance)?, scaled_color(*color, precision))
            }
            _ => return None,
        })
    }
}
