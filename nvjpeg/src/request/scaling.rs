//! Which part of a window is resized to which part of the output.

use super::framing::{Filter, Framing, Rounding, Sizing};
use crate::{Error, Region, Result};

/// Pillow finds a nearest pixel by adding up steps, whose rounding decides every tie. No real picture
/// has more of them cut away than this.
const MOST_STEPS_RETRACED: u32 = 1 << 20;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Scaling {
    /// Where in the window the resized picture begins, and how many of its pixels are cut away there.
    origin: [f64; 2],
    skipped: [u32; 2],
    /// Window pixels for each output pixel, across and down.
    pub step: [f64; 2],
    /// Where it goes in the output. The rest is padding.
    pub content: Region,
    pub filter: Filter,
    /// The axes in the order of their passes, which shows where a filter's overshoot is clipped.
    pub order: [usize; 2],
    /// Whether some of the window is not shown.
    pub is_cropped: bool,
}

impl Scaling {
    /// Also returns the output's size.
    pub(super) fn new(window: (u32, u32), framing: &Framing) -> Result<(Self, (u32, u32))> {
        let (mut scaling, mut size) = Self::of_sizing(window, framing.sizing)?;
        scaling.filter = framing.filter.unwrap_or_default();
        if let Some(cut) = framing.cut {
            cut.check_within(size).map_err(|error| error.context("in the resized picture"))?;
            scaling.is_cropped |= size != (cut.width, cut.height);
            scaling.skipped = [cut.x, cut.y];
            scaling.content = Region::new(0, 0, cut.width, cut.height);
            size = (cut.width, cut.height);
        }
        Ok((scaling, size))
    }

    fn of_sizing(window: (u32, u32), sizing: Sizing) -> Result<(Self, (u32, u32))> {
        let sides = [window.0, window.1].map(f64::from);
        let scaled = |factor: f64| sides.map(|side| (side * factor).round().max(1.0) as u32);
        let factors = |x: u32, y: u32| (f64::from(x) / sides[0], f64::from(y) / sides[1]);
        let whole =
            |[x, y]: [u32; 2]| (Self::centered(sides, [x, y], (x, y), Rounding::Down), (x, y));
        Ok(match sizing {
            Sizing::Fit(0, _) | Sizing::Fit(_, 0) => {
                return Err(Error::invalid("the size to fit has a side of 0"));
            }
            Sizing::Cover(0, _) | Sizing::Cover(_, 0) => {
                return Err(Error::invalid("the size to cover has a side of 0"));
            }
            Sizing::Unchanged => whole([window.0, window.1]),
            Sizing::Fit(x, y) => {
                let (across, down) = factors(x, y);
                whole(scaled(across.min(down).min(1.0)))
            }
            Sizing::Stretch(x, y) => whole([x, y]),
            Sizing::Cover(x, y) => (Self::covering(sides, (x, y)), (x, y)),
            Sizing::CenterCrop { size, shorter, rounding } => {
                // torchvision and Hugging Face truncate the longer side.
                let least = u64::from(window.0.min(window.1));
                let truncated = [window.0, window.1].map(|side| {
                    u32::try_from(u64::from(side) * u64::from(shorter) / least).unwrap_or(u32::MAX)
                });
                let (across, down) = factors(size.0, size.1);
                let covers = truncated[0] >= size.0 && truncated[1] >= size.1;
                let resized = if covers { truncated } else { scaled(across.max(down)) };
                (Self::centered(sides, resized, size, rounding), size)
            }
            Sizing::Letterbox(x, y) => {
                let (across, down) = factors(x, y);
                (Self::centered(sides, scaled(across.min(down)), (x, y), Rounding::Down), (x, y))
            }
        })
    }

    /// A window of `sides` that is `resized`, and then cropped or padded to `size`.
    fn centered(sides: [f64; 2], resized: [u32; 2], size: (u32, u32), rounding: Rounding) -> Self {
        let size = [size.0, size.1];
        let excess = [0, 1].map(|axis| resized[axis].saturating_sub(size[axis]));
        let [x, y] = [0, 1].map(|axis| size[axis].saturating_sub(resized[axis]) / 2);
        let half = |excess: u32| match rounding {
            Rounding::Down => excess / 2,
            Rounding::ToEven => (f64::from(excess) / 2.0).round_ties_even() as u32,
        };
        Self {
            origin: [0.0; 2],
            skipped: excess.map(half),
            step: [0, 1].map(|axis| sides[axis] / f64::from(resized[axis])),
            content: Region::new(x, y, size[0].min(resized[0]), size[1].min(resized[1])),
            filter: Filter::default(),
            order: order_of_passes(sides, resized.map(f64::from)),
            is_cropped: excess != [0; 2],
        }
    }

    /// The largest middle part with the shape of `size`, as Pillow's `ImageOps.fit` takes it: between
    /// pixels, and in single precision.
    fn covering(sides: [f64; 2], (width, height): (u32, u32)) -> Self {
        let size = [width, height].map(f64::from);
        let step = (sides[0] / size[0]).min(sides[1] / size[1]);
        let margins = [0, 1].map(|axis| ((sides[axis] - size[axis] * step) / 2.0).max(0.0));
        let starts = margins.map(|margin| margin as f32);
        let length = |axis: usize| (sides[axis] - margins[axis]) as f32 - starts[axis];
        Self {
            origin: starts.map(f64::from),
            skipped: [0; 2],
            // A sliver of a long side may be lost in the rounding.
            step: [0, 1].map(|axis| match length(axis) {
                0.0 => step,
                length => f64::from(length) / size[axis],
            }),
            content: Region::new(0, 0, width, height),
            filter: Filter::default(),
            order: order_of_passes(sides, size),
            is_cropped: margins.iter().any(|&margin| margin > 1e-6),
        }
    }

    /// The size of the picture between the passes, from a `window` to an output of `size`.
    pub fn halfway(&self, window: (u32, u32), size: (u32, u32)) -> (u32, u32) {
        if self.order[0] == 0 { (size.0, window.1) } else { (window.0, size.1) }
    }

    /// The left and top of the part of the window that is shown.
    pub fn start(&self) -> [f64; 2] {
        [0, 1].map(|axis| self.origin[axis] + f64::from(self.skipped[axis]) * self.step[axis])
    }

    /// How far the filter reaches along `axis`, in window pixels.
    pub fn support(&self, axis: usize) -> f64 {
        let radius = match self.filter {
            Filter::Nearest => 0.0,
            Filter::Bilinear => 1.0,
            Filter::Bicubic => 2.0,
            Filter::Lanczos => 3.0,
        };
        radius * self.filter_unit(axis)
    }

    /// How far the filter's argument moves from one window pixel to the next along `axis`.
    pub fn slope(&self, axis: usize) -> f32 {
        self.filter_unit(axis).recip() as f32
    }

    /// In shrinking, the filter is as wide as the output's pixels.
    fn filter_unit(&self, axis: usize) -> f64 {
        self.step[axis].max(1.0)
    }

    /// For each pixel of the content along `axis`, the nearest one of a window of `side` pixels.
    pub fn nearest(&self, axis: usize, side: u32) -> impl Iterator<Item = u32> {
        let step = self.step[axis];
        let retraced = self.skipped[axis].min(MOST_STEPS_RETRACED);
        let first = self.origin[axis] + step * (f64::from(self.skipped[axis] - retraced) + 0.5);
        let centers = std::iter::successors(Some(first), move |center| Some(center + step));
        let count = [self.content.width, self.content.height][axis];
        let shown = centers.skip(retraced as usize).take(count as usize);
        shown.map(move |center| (center as u32).min(side - 1))
    }
}

/// As in Pillow 13: across first, unless far more rows are lost than columns.
fn order_of_passes(from: [f64; 2], to: [f64; 2]) -> [usize; 2] {
    let [columns, rows] = [0, 1].map(|axis| from[axis] - to[axis]);
    if rows > 0.0 && rows > 2.0 * columns { [1, 0] } else { [0, 1] }
}
