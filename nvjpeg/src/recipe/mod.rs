//! Training recipes: what is drawn for each picture, and the steps that follow from it.

mod affine;
mod chance;
mod draft;
mod erasing;
mod operation;
mod policy;
mod random_crop;
mod searched;

use std::ops::RangeInclusive;

pub use affine::Affine;
pub(crate) use chance::Chance;
pub(crate) use draft::Draft;
pub use erasing::Erasing;
use operation::Operation;
pub use policy::Policy;
pub use random_crop::RandomCrop;
pub use searched::AutoAugment;

use crate::{Border, Filter, Result};

/// Steps whose parameters are drawn for each picture of a tensor; see
/// [`TensorOptions::recipe`](crate::TensorOptions::recipe).
///
/// They apply in the order of the calls. Each means what torchvision's transform means on a tensor of
/// integers, and draws from the same distribution. The draws depend on the picture's
/// [seed](crate::Decode::seed) and size alone. A parameter that is out of range fails the job.
///
/// ```
/// use nvjpeg::{Filter, RandomCrop, Recipe};
///
/// let jitter = Recipe::new().color_jitter(0.6..=1.4, 0.6..=1.4, 0.8..=1.2, -0.1..=0.1);
/// let recipe = Recipe::new()
///     .random_resized_crop(RandomCrop::new().area(0.2..=1.0), 224, 224, Filter::Bicubic)
///     .sometimes(0.5, Recipe::new().mirror())
///     .sometimes(0.8, jitter)
///     .sometimes(0.5, Recipe::new().blur(9, 9, 0.1..=2.0));
/// assert_eq!(recipe.size()?, Some((224, 224)));
/// # Ok::<(), nvjpeg::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Recipe(Vec<Operation>);

impl Recipe {
    /// No steps.
    pub fn new() -> Self {
        Self::default()
    }

    fn with(mut self, operation: Operation) -> Self {
        self.0.push(operation);
        self
    }

    /// The width and height that it gives every picture; `None` if they depend on the picture or the draws.
    ///
    /// # Errors
    ///
    /// If a parameter is out of range.
    pub fn size(&self) -> Result<Option<(u32, u32)>> {
        self.check()?;
        Ok(self.size_after(None))
    }

    /// Resizes to exactly `width` × `height`.
    pub fn resize(self, width: u32, height: u32, filter: Filter) -> Self {
        self.with(Operation::Resize((width, height), filter))
    }

    /// Resizes until the shorter side is `shorter`, or the longer one `longest` if that comes first.
    pub fn resize_shorter(self, shorter: u32, longest: Option<u32>, filter: Filter) -> Self {
        self.with(Operation::ResizeShorter { shorter, longest, filter })
    }

    /// Resizes a region that `crop` chooses to `width` × `height`.
    pub fn random_resized_crop(
        self,
        crop: RandomCrop,
        width: u32,
        height: u32,
        filter: Filter,
    ) -> Self {
        self.with(Operation::RandomRegion(crop)).resize(width, height, filter)
    }

    /// Keeps `width` × `height` from `x`, `y` on. What lies past the picture's edges is black.
    pub fn crop(self, x: i32, y: i32, width: u32, height: u32) -> Self {
        self.with(Operation::Crop([x, y], (width, height)))
    }

    /// As [`crop`](Self::crop), in the middle.
    pub fn center_crop(self, width: u32, height: u32) -> Self {
        self.with(Operation::CenterCrop((width, height)))
    }

    /// Keeps `width` × `height` from anywhere inside. A smaller picture fails, unless there is a
    /// `border`: then a side that is too short first gets what it lacks at both ends.
    pub fn random_crop(self, width: u32, height: u32, border: Option<Border>) -> Self {
        self.with(Operation::RandomCrop((width, height), border))
    }

    /// Adds so many pixels on the left, the top, the right and the bottom.
    pub fn pad(self, margins: [u32; 4], border: Border) -> Self {
        self.with(Operation::Pad(margins, border))
    }

    /// Swaps left and right.
    pub fn mirror(self) -> Self {
        self.with(Operation::Mirror)
    }

    /// Swaps top and bottom.
    pub fn flip(self) -> Self {
        self.with(Operation::Flip)
    }

    /// Rotates, moves, scales and shears the picture within its frame.
    pub fn affine(self, affine: Affine) -> Self {
        self.with(Operation::Affine(affine))
    }

    /// Multiplies the samples by one of `factors`.
    pub fn brightness(self, factors: RangeInclusive<f64>) -> Self {
        self.with(Operation::Brightness(factors))
    }

    /// Multiplies their distance from the picture's mean gray.
    pub fn contrast(self, factors: RangeInclusive<f64>) -> Self {
        self.with(Operation::Contrast(factors))
    }

    /// Multiplies their distance from their pixel's gray.
    pub fn saturation(self, factors: RangeInclusive<f64>) -> Self {
        self.with(Operation::Saturation(factors))
    }

    /// Turns the colour wheel, by -0.5 to 0.5 of a whole turn.
    pub fn hue(self, turns: RangeInclusive<f64>) -> Self {
        self.with(Operation::Hue(turns))
    }

    /// The four steps above, in a random order.
    pub fn color_jitter(
        self,
        brightness: RangeInclusive<f64>,
        contrast: RangeInclusive<f64>,
        saturation: RangeInclusive<f64>,
        hue: RangeInclusive<f64>,
    ) -> Self {
        self.shuffled([
            Self::new().brightness(brightness),
            Self::new().contrast(contrast),
            Self::new().saturation(saturation),
            Self::new().hue(hue),
        ])
    }

    /// Gives each channel its pixel's gray.
    pub fn gray(self) -> Self {
        self.with(Operation::Gray)
    }

    /// Makes the negative.
    pub fn invert(self) -> Self {
        self.solarize(0.0)
    }

    /// Inverts the samples from `threshold` up, where white is 255.
    pub fn solarize(self, threshold: f64) -> Self {
        self.with(Operation::Solarize(threshold))
    }

    /// Keeps the highest `bits` of each sample: 0 to 8.
    pub fn posterize(self, bits: u8) -> Self {
        self.with(Operation::Posterize(bits))
    }

    /// Flattens each channel's histogram.
    pub fn equalize(self) -> Self {
        self.with(Operation::Equalize)
    }

    /// Spreads each channel from black to white.
    pub fn autocontrast(self) -> Self {
        self.with(Operation::Autocontrast)
    }

    /// Multiplies the distance from the smoothed picture: 0 blurs, and 2 sharpens.
    pub fn sharpness(self, factors: RangeInclusive<f64>) -> Self {
        self.with(Operation::Sharpness(factors))
    }

    /// A Gaussian blur over an odd number of pixels `across` and `down`.
    pub fn blur(self, across: u32, down: u32, sigmas: RangeInclusive<f64>) -> Self {
        self.with(Operation::Blur([across, down], sigmas))
    }

    /// Paints a rectangle in `color`. [`TensorOptions::erase`](crate::TensorOptions::erase) does that
    /// after normalising.
    pub fn erase(self, erasing: Erasing, color: [u8; 3]) -> Self {
        self.with(Operation::Erase(erasing, color))
    }

    /// The steps that `policy` draws.
    pub fn policy(self, policy: Policy) -> Self {
        self.with(Operation::Policy(policy))
    }

    /// Applies `steps` with this `probability`.
    pub fn sometimes(self, probability: f64, steps: Self) -> Self {
        self.with(Operation::Sometimes(probability, steps))
    }

    /// Applies one of the `choices`, each as often as its weight says.
    pub fn one_of(self, choices: impl IntoIterator<Item = (f64, Self)>) -> Self {
        self.with(Operation::OneOf(choices.into_iter().collect()))
    }

    /// Applies all the `parts`, in a random order.
    pub fn shuffled(self, parts: impl IntoIterator<Item = Self>) -> Self {
        self.with(Operation::Shuffled(parts.into_iter().collect()))
    }

    pub(crate) fn check(&self) -> Result<()> {
        self.0.iter().try_for_each(Operation::check)
    }

    fn size_after(&self, size: Option<(u32, u32)>) -> Option<(u32, u32)> {
        self.0.iter().fold(size, |size, operation| operation.size_after(size))
    }

    /// It must have been [checked](Self::check).
    pub(crate) fn draw(&self, draft: &mut Draft, chance: &mut Chance) -> Result<()> {
        self.0.iter().try_for_each(|operation| operation.draw(draft, chance))
    }
}
