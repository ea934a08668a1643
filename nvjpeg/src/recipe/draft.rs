//! A view's steps while they are being added. Neighbours that are one step's work are joined, so that
//! the usual crop, resizing and mirroring stay one pass, whatever their order.

use super::affine::Sampling;
use crate::request::{
    Framing, Geometry, Matrix, Orienting, Padding, Patching, Placement, Resampling, Step, Warping,
    inverse, scaled_color,
};
use crate::syntax::frame::MAX_SIDE;
use crate::{Border, Error, ErrorKind, Filter, Orientation, Region, Result};

#[derive(Clone)]
pub(crate) struct Draft {
    pub steps: Vec<Step>,
    pub placement: Placement,
    size: (u32, u32),
    precision: u8,
    /// If the samples are classes, the one of all that is not of the picture.
    mask_fill: Option<u16>,
}

impl Draft {
    /// A picture of that `size` and `precision`, of which nothing has been made yet.
    pub fn new(size: (u32, u32), precision: u8, mask_fill: Option<u16>) -> Self {
        Self { steps: Vec::new(), placement: Placement::UNMOVED, size, precision, mask_fill }
    }

    pub fn size(&self) -> (u32, u32) {
        self.size
    }

    pub fn precision(&self) -> u8 {
        self.precision
    }

    pub fn is_mask(&self) -> bool {
        self.mask_fill.is_some()
    }

    /// Adds a step that moves no pixel, unless the picture is a mask.
    pub(super) fn retouch(&mut self, step: Step) {
        if self.mask_fill.is_none() {
            self.steps.push(step);
        }
    }

    pub fn crop(&mut self, region: Region) -> Result<()> {
        self.follow(
            &Geometry::new(self.size, 1, Orientation::Normal, |_| Ok(region), &Framing::new())?,
            None,
        )
    }

    pub fn frame(&mut self, framing: &Framing) -> Result<()> {
        let whole = |size| Ok(Region::whole(size));
        self.follow(&Geometry::new(self.size, 1, Orientation::Normal, whole, framing)?, None)
    }

    /// Adds the steps of a `geometry` that begins with the picture as it is now.
    pub fn follow(&mut self, geometry: &Geometry, recoloring: Option<Step>) -> Result<()> {
        for step in geometry.steps(recoloring, self.precision) {
            match step {
                Step::Orient(orienting) => self.orient(orienting),
                Step::Resize(resampling) => self.resize(resampling)?,
                Step::Pad(padding) => self.pad(padding),
                step => self.steps.push(step),
            }
        }
        self.size = geometry.size();
        self.placement = self.placement.then(&geometry.placement);
        Ok(())
    }

    /// Lays the picture on a canvas of `size`, with its top left at `corner`.
    pub fn lay(&mut self, corner: [i32; 2], size: (u32, u32), border: Border) -> Result<()> {
        check_size(size)?;
        self.pad(Padding::new(self.size, corner, size, border, self.precision));
        let [x, y] = corner.map(f64::from);
        self.placement = self.placement.then(&Placement::of([[1.0, 0.0, x], [0.0, 1.0, y]]));
        Ok(())
    }

    /// Makes a row of each patch. The placement stays that in the picture that they tile.
    pub fn patch(&mut self, patching: Patching) {
        self.size = patching.size(self.size);
        self.steps.push(Step::Patch(patching));
    }

    /// `backwards` goes from the output to the input, both counted from the middle.
    pub(super) fn warp(&mut self, backwards: Matrix, sampling: Sampling) {
        let halves = <[u32; 2]>::from(self.size).map(|side| f64::from(side) / 2.0);
        let fill = sampling.fill.map(|color| scaled_color(color, self.precision));
        self.steps.push(Step::Warp(Warping {
            rows: [0, 1]
                .map(|axis| backwards[axis].map(|entry| entry as f32 / halves[axis] as f32)),
            is_bilinear: sampling.filter == Filter::Bilinear && self.mask_fill.is_none(),
            fill: self.mask_fill.map(|class| [class; 3]).or(fill),
        }));
        let shift =
            |sign: f64| Placement::of([[1.0, 0.0, sign * halves[0]], [0.0, 1.0, sign * halves[1]]]);
        let forwards = Placement::of(inverse(backwards));
        self.placement = self.placement.then(&shift(-1.0)).then(&forwards).then(&shift(1.0));
    }

    fn resize(&mut self, mut resampling: Resampling) -> Result<()> {
        self.size = check_size(resampling.size())?;
        for axis in resampling.axes.iter_mut().filter(|_| self.mask_fill.is_some()) {
            axis.filter = Filter::Nearest;
        }
        self.steps.push(Step::Resize(resampling));
        Ok(())
    }

    fn orient(&mut self, next: Orienting) {
        let region = next.input_region();
        let only_crops = (next.right, next.down) == ([1, 0], [0, 1]);
        match self.steps.pop() {
            Some(Step::Orient(last)) => self.steps.push(Step::Orient(last.then(&next))),
            Some(Step::Resize(last)) if only_crops => {
                self.steps.push(Step::Resize(last.part(region)))
            }
            Some(Step::Resize(last)) if last.is_symmetric() && !next.swaps_axes() => {
                let is_reversed = [next.right[0] < 0, next.down[1] < 0];
                self.orient(Orienting::reversing(
                    last.axes.map(|axis| axis.side).into(),
                    is_reversed,
                ));
                self.steps.push(Step::Resize(last.part(region).reversed(is_reversed)));
            }
            Some(Step::Pad(last)) if only_crops => {
                let (left, top) = (last.left - region.x as i32, last.top - region.y as i32);
                self.pad(Padding { left, top, size: next.size, ..last });
            }
            last => self.steps.extend(last.into_iter().chain([Step::Orient(next)])),
        }
        self.size = next.size;
    }

    /// What is not seen is cropped away first, so that it is never made.
    fn pad(&mut self, mut padding: Padding) {
        padding.color = self.mask_fill.map_or(padding.color, |class| [class; 3]);
        let visible = padding.visible();
        let fills_the_canvas = visible.is_some_and(|visible| visible.size() == padding.size);
        let needed = match (visible, padding.border) {
            (Some(visible), _) if fills_the_canvas => visible,
            (Some(visible), Border::Color(_) | Border::Edge) => visible,
            _ => Region::whole(padding.input),
        };
        if needed != Region::whole(padding.input) {
            self.orient(Orienting::identity(padding.input).part(needed));
        }
        if !fills_the_canvas {
            let (left, top) = (padding.left + needed.x as i32, padding.top + needed.y as i32);
            self.steps.push(Step::Pad(Padding { input: needed.size(), left, top, ..padding }));
        }
        self.size = padding.size;
    }
}

fn check_size(size @ (width, height): (u32, u32)) -> Result<(u32, u32)> {
    let side = width.max(height);
    if side > MAX_SIDE {
        let message =
            format!("a side has {side} pixels, and resizing is for sides of up to {MAX_SIDE}");
        return Err(Error::new(ErrorKind::Limit, message));
    }
    Ok(size)
}
