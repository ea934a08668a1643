//! Which stored pixel goes where.

use super::{Framing, Scaling};
use crate::{Error, Orientation, Region, Result};

/// Stored pixels are reduced, then a window of them is read in upright order, then it is resized.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Geometry {
    /// 1, 2, 4 or 8: the side of the squares that are averaged.
    pub reduce: u32,
    /// The reduced stored pixel at the window's top left.
    pub origin: [i32; 2],
    /// The stored moves for one pixel right in the window, and for one pixel down.
    pub right: [i32; 2],
    pub down: [i32; 2],
    pub window: (u32, u32),
    pub resize: Option<Scaling>,
    /// The output's size.
    pub size: (u32, u32),
    /// Per axis, `output = scale * upright + offset`, as `(scale, offset)`.
    pub placement: [(f64, f64); 2],
    /// Whether each of those takes the upright picture's other coordinate.
    pub swaps_axes: bool,
}

impl Geometry {
    /// All of a picture, as it is.
    pub fn identity(size: (u32, u32)) -> Self {
        Self {
            reduce: 1,
            origin: [0, 0],
            right: [1, 0],
            down: [0, 1],
            window: size,
            resize: None,
            size,
            placement: [(1.0, 0.0); 2],
            swaps_axes: false,
        }
    }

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
        let (scaling, size) = Scaling::new(window, framing)?;
        let padding = [scaling.content.x, scaling.content.y];
        let placement = [0, 1].map(|index| {
            let Axis { edge, sign, .. } = axes[index];
            let step = scaling.step[index];
            let start = sign * f64::from(edge) + scaling.start()[index];
            (sign / step / f64::from(reduce), f64::from(padding[index]) - start / step)
        });
        let changes = size != window || scaling.step != [1.0; 2] || scaling.is_cropped;
        Ok(Self {
            reduce,
            origin,
            right: axes[0].step,
            down: axes[1].step,
            window,
            resize: changes.then_some(scaling),
            size,
            placement,
            swaps_axes: framing.swaps_axes(),
        })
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
