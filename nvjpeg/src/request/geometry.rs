//! From a caller's geometric options to steps.

use super::scaling::Scaling;
use super::steps::{Orienting, Padding, Step};
use super::{Border, Framing, Placement, Sizing};
use crate::{Error, Orientation, Region, Result};

/// Stored pixels are reduced, then a window of them is read in upright order, then it is resized.
pub(crate) struct Geometry {
    /// 1, 2, 4 or 8: the side of the squares that are averaged.
    reduce: u32,
    /// The size of the stored picture, once it is reduced.
    reduced: (u32, u32),
    orienting: Orienting,
    scaling: Scaling,
    padding_color: [u8; 3],
    pub placement: Placement,
}

impl Geometry {
    /// `region` chooses the window, given the size of the reduced and upright picture.
    pub fn new(
        stored: (u32, u32),
        reduce: u32,
        orientation: Orientation,
        region: impl FnOnce((u32, u32)) -> Result<Region>,
        framing: &Framing,
    ) -> Result<Self> {
        if !matches!(reduce, 1 | 2 | 4 | 8) {
            return Err(Error::invalid(format!(
                "a picture can be reduced by 1, 2, 4 or 8, not by {reduce}"
            )));
        }
        let (width, height) = (stored.0.div_ceil(reduce), stored.1.div_ceil(reduce));
        let (right, down) = match orientation {
            Orientation::Normal => ([1, 0], [0, 1]),
            Orientation::MirrorHorizontal => ([-1, 0], [0, 1]),
            Orientation::Rotate180 => ([-1, 0], [0, -1]),
            Orientation::MirrorVertical => ([1, 0], [0, -1]),
            Orientation::Transpose => ([0, 1], [1, 0]),
            Orientation::Rotate90 => ([0, -1], [1, 0]),
            Orientation::Transverse => ([0, -1], [-1, 0]),
            Orientation::Rotate270 => ([0, 1], [-1, 0]),
        };
        let upright = if orientation.swaps_axes() { (height, width) } else { (width, height) };
        let region = region(upright)?.check_within(upright)?;
        let mut origin = [(0, width), (1, height)].map(|(axis, side)| {
            let corner = if right[axis] + down[axis] < 0 { side as i32 - 1 } else { 0 };
            corner + right[axis] * region.x as i32 + down[axis] * region.y as i32
        });

        let mut axes = [
            Axis { step: right, edge: region.x, length: region.width, sign: 1.0 },
            Axis { step: down, edge: region.y, length: region.height, sign: 1.0 },
        ];
        if framing.swaps_axes() {
            axes.reverse();
        }
        for (axis, is_reversed) in axes.iter_mut().zip(framing.reverses()) {
            if is_reversed {
                axis.reverse(&mut origin);
            }
        }

        let window = (axes[0].length, axes[1].length);
        let scaling = Scaling::new(window, framing)?;
        let mut placement = Placement { matrix: [[0.0; 3]; 2], swaps_axes: framing.swaps_axes() };
        for (index, resized) in scaling.resampling.axes.iter().enumerate() {
            let Axis { edge, sign, .. } = axes[index];
            let start = sign * f64::from(edge) + resized.start();
            let row = &mut placement.matrix[index];
            row[index ^ usize::from(framing.swaps_axes())] =
                sign / resized.step / f64::from(reduce);
            row[2] = f64::from(scaling.corner[index]) - start / resized.step;
        }
        Ok(Self {
            reduce,
            reduced: (width, height),
            orienting: Orienting { origin, right: axes[0].step, down: axes[1].step, size: window },
            scaling,
            padding_color: match framing.sizing {
                Sizing::Letterbox { color, .. } => color,
                _ => [0; 3],
            },
            placement,
        })
    }

    /// The output's.
    pub fn size(&self) -> (u32, u32) {
        self.scaling.size
    }

    /// Whether some of the picture is not shown.
    pub fn is_cropped(&self) -> bool {
        self.scaling.is_cropped || self.orienting.input_region() != Region::whole(self.reduced)
    }

    /// Those that change anything, for an output of `precision` bits. The step that is `recoloring`
    /// comes between the crop and the resizing.
    pub fn steps(&self, recoloring: Option<Step>, precision: u8) -> Vec<Step> {
        let Scaling { resampling, corner: [left, top], size, .. } = self.scaling;
        let [across, down] = resampling.axes;
        let only_crops = across.only_crops() && down.only_crops();
        let mut orienting = self.orienting;
        if only_crops {
            let (x, y) = (across.start() as u32, down.start() as u32);
            orienting = orienting.part(Region::new(x, y, across.outputs, down.outputs));
        }

        let mut steps = Vec::new();
        if self.reduce > 1 {
            steps.push(Step::Reduce(self.reduce));
        }
        if orienting != Orienting::identity(self.reduced) {
            steps.push(Step::Orient(orienting));
        }
        steps.extend(recoloring);
        if !only_crops {
            steps.push(Step::Resize(resampling));
        }
        if size != resampling.size() {
            let border = Border::Color(self.padding_color);
            steps.push(Step::Pad(Padding::new(
                resampling.size(),
                [left as i32, top as i32],
                size,
                border,
                precision,
            )));
        }
        steps
    }
}

/// One of the window's axes.
struct Axis {
    /// The stored move for one pixel along it.
    step: [i32; 2],
    /// Where it begins in the upright picture, and whether it runs with that (1) or against it (-1).
    edge: u32,
    sign: f64,
    length: u32,
}

impl Axis {
    /// Also moves the window's `origin` to the axis's other end.
    fn reverse(&mut self, origin: &mut [i32; 2]) {
        for (coordinate, step) in origin.iter_mut().zip(&mut self.step) {
            *coordinate += *step * (self.length as i32 - 1);
            *step = -*step;
        }
        self.edge += self.length;
        self.sign = -1.0;
    }
}
