//! Conversions between colour spaces, as 16.16 fixed-point matrices.

use crate::YuvSpace;
use crate::request::Space;

type Linear = [[f64; 3]; 3];

const IDENTITY: Linear = [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]];

/// The weights of red and blue in luma, and the ranges of luma and chroma.
fn constants(space: YuvSpace) -> (f64, f64, f64, f64) {
    let (red, blue) = if matches!(space, YuvSpace::Bt601Full | YuvSpace::Bt601Limited) {
        (0.299, 0.114)
    } else {
        (0.2126, 0.0722)
    };
    if is_limited(space) {
        (red, blue, 219.0 / 255.0, 224.0 / 255.0)
    } else {
        (red, blue, 1.0, 1.0)
    }
}

fn is_limited(space: YuvSpace) -> bool {
    matches!(space, YuvSpace::Bt601Limited | YuvSpace::Bt709Limited)
}

impl Space {
    /// The samples of black.
    fn black(self, precision: u8) -> [i64; 3] {
        let middle = 1 << (precision - 1);
        match self {
            Self::Yuv(space) => [if is_limited(space) { middle / 8 } else { 0 }, middle, middle],
            _ => [0; 3],
        }
    }

    fn decoding(self) -> Linear {
        match self {
            Self::Gray => [[1.0, 0.0, 0.0]; 3],
            Self::Rgb | Self::Components(_) => IDENTITY,
            Self::Yuv(space) => {
                let (red, blue, luma, chroma) = constants(space);
                let (y, green) = (1.0 / luma, 1.0 - red - blue);
                let (u, v) = (2.0 * (1.0 - blue) / chroma, 2.0 * (1.0 - red) / chroma);
                [[y, 0.0, v], [y, -u * blue / green, -v * red / green], [y, u, 0.0]]
            }
        }
    }

    fn encoding(self) -> Linear {
        match self {
            Self::Gray => [Self::YCBCR.encoding()[0]; 3],
            Self::Rgb | Self::Components(_) => IDENTITY,
            Self::Yuv(space) => {
                let (red, blue, luma, chroma) = constants(space);
                let green = 1.0 - red - blue;
                [
                    [red, green, blue].map(|weight| weight * luma),
                    [-red, -green, 1.0 - blue].map(|weight| weight * chroma / (2.0 * (1.0 - blue))),
                    [1.0 - red, -green, -blue].map(|weight| weight * chroma / (2.0 * (1.0 - red))),
                ]
            }
        }
    }
}

/// Each row is three factors and an offset.
#[derive(Clone, Copy)]
pub(crate) struct Matrix {
    pub rows: [[i64; 4]; 3],
    max: i64,
}

impl Matrix {
    pub fn new(from: Space, to: Space, precision: u8) -> Self {
        let (decoding, encoding) = (from.decoding(), to.encoding());
        let (black_in, black_out) = (from.black(precision), to.black(precision));
        let rows = [0, 1, 2].map(|row| {
            // Five decimals, as in JFIF and libjpeg, whose results this then gives exactly.
            let [a, b, c] = [0, 1, 2].map(|column| {
                let factor: f64 = (0..3).map(|k| encoding[row][k] * decoding[k][column]).sum();
                ((factor * 1e5).round() * 0.65536).round() as i64
            });
            [
                a,
                b,
                c,
                (black_out[row] << 16) + (1 << 15)
                    - a * black_in[0]
                    - b * black_in[1]
                    - c * black_in[2],
            ]
        });
        Self { rows, max: (1 << precision) - 1 }
    }

    #[inline]
    pub fn apply(&self, samples: [u16; 3]) -> [u16; 3] {
        let [x, y, z] = samples.map(i64::from);
        self.rows.map(|[a, b, c, offset]| {
            ((a * x + b * y + c * z + offset) >> 16).clamp(0, self.max) as u16
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ycbcr_uses_the_constants_of_jfif() {
        let factors =
            Matrix::new(Space::YCBCR, Space::Rgb, 8).rows.map(|row| [row[0], row[1], row[2]]);
        assert_eq!(factors, [[65536, 0, 91881], [65536, -22554, -46802], [65536, 116130, 0]]);
    }

    #[test]
    fn colour_bars_have_their_broadcast_values() {
        let to_video = Matrix::new(Space::Rgb, Space::Yuv(YuvSpace::Bt709Limited), 8);
        assert_eq!(to_video.apply([255, 0, 0]), [63, 102, 240]);
        assert_eq!(to_video.apply([255, 255, 255]), [235, 128, 128]);
        assert_eq!(
            Matrix::new(Space::Rgb, Space::Yuv(YuvSpace::Bt601Limited), 8).apply([0, 0, 255]),
            [41, 240, 110]
        );
    }
}
