//! Which stored pixel goes where.

use crate::{Error, Orientation, Region, Result};

/// How a picture is brought to its final size.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) enum Sizing {
    #[default]
    Unchanged,
    /// Shrunk, if need be, to fit within this size.
    Fit(u32, u32),
    Stretch(u32, u32),
    /// The shorter side is brought to the third number, or to what covers the size; then cropped.
    CenterCrop(u32, u32, u32),
    Letterbox(u32, u32),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Scaling {
    /// The left and top of the part of the window that is shown.
    pub start: [f64; 2],
    /// Window pixels for each output pixel, across and down.
    pub step: [f64; 2],
    /// Where it goes in the output. The rest is padding.
    pub content: Region,
}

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
        }
    }

    pub fn new(
        stored: (u32, u32),
        reduce: u32,
        orientation: Orientation,
        region: Option<Region>,
        mirror: bool,
        sizing: Sizing,
    ) -> Result<Self> {
        if !matches!(reduce, 1 | 2 | 4 | 8) {
            return Err(Error::invalid(format!(
                "a picture can be reduced by 1, 2, 4 or 8, not by {reduce}"
            )));
        }
        let (width, height) = (stored.0.div_ceil(reduce), stored.1.div_ceil(reduce));
        let (mut right, down) = match orientation {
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
        let region =
            region.unwrap_or(Region::new(0, 0, upright.0, upright.1)).check_within(upright)?;
        let first_column = region.x + if mirror { region.width - 1 } else { 0 };
        let origin = [(0, width), (1, height)].map(|(axis, side)| {
            let corner = if right[axis] + down[axis] < 0 { side as i32 - 1 } else { 0 };
            corner + right[axis] * first_column as i32 + down[axis] * region.y as i32
        });
        if mirror {
            right = right.map(|step: i32| -step);
        }

        let window = (region.width, region.height);
        let (resize, size) = sizing.apply(window)?;
        let place = |axis: usize, edge: u32, sign: f64, padding: u32| {
            (
                sign / resize.step[axis] / f64::from(reduce),
                f64::from(padding)
                    - (sign * f64::from(edge) + resize.start[axis]) / resize.step[axis],
            )
        };
        let placement = [
            if mirror {
                place(0, region.x + region.width, -1.0, resize.content.x)
            } else {
                place(0, region.x, 1.0, resize.content.x)
            },
            place(1, region.y, 1.0, resize.content.y),
        ];
        let changes = size != window || resize.step != [1.0; 2];
        Ok(Self {
            reduce,
            origin,
            right,
            down,
            window,
            resize: changes.then_some(resize),
            size,
            placement,
        })
    }
}

impl Sizing {
    fn apply(self, (width, height): (u32, u32)) -> Result<(Scaling, (u32, u32))> {
        let (w, h) = (f64::from(width), f64::from(height));
        let scaled = |factor: f64| [w, h].map(|side| (side * factor).round().max(1.0));
        let factors = |x: u32, y: u32| (f64::from(x) / w, f64::from(y) / h);
        // The size that the whole window is scaled to, and the size of the output.
        let (whole, size) = match self {
            Self::Fit(0, _) | Self::Fit(_, 0) => {
                return Err(Error::invalid("the size to fit has a side of 0"));
            }
            Self::Unchanged => ([w, h], (width, height)),
            Self::Fit(x, y) => {
                let (across, down) = factors(x, y);
                let whole = scaled(across.min(down).min(1.0));
                (whole, (whole[0] as u32, whole[1] as u32))
            }
            Self::Stretch(x, y) => ([x.into(), y.into()], (x, y)),
            Self::CenterCrop(x, y, shorter) => {
                let (across, down) = factors(x, y);
                (scaled(across.max(down).max(f64::from(shorter) / w.min(h))), (x, y))
            }
            Self::Letterbox(x, y) => {
                let (across, down) = factors(x, y);
                (scaled(across.min(down)), (x, y))
            }
        };
        let step = [w / whole[0], h / whole[1]];
        let excess = [whole[0] - f64::from(size.0), whole[1] - f64::from(size.1)];
        let start = [0, 1].map(|axis| (excess[axis].max(0.0) / 2.0).floor() * step[axis]);
        let [x, y] = excess.map(|excess| (-excess).max(0.0) as u32 / 2);
        let content = Region::new(x, y, size.0.min(whole[0] as u32), size.1.min(whole[1] as u32));
        Ok((Scaling { start, step, content }, size))
    }
}
