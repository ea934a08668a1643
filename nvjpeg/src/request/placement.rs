//! Where the points of the upright picture end up.

/// A row for x and one for y, each with the factors of x and y, and an offset.
pub(crate) type Matrix = [[f64; 3]; 2];

#[derive(Clone, Copy, Debug)]
pub(crate) struct Placement {
    pub matrix: Matrix,
    /// Whether the picture has been turned by a quarter.
    pub swaps_axes: bool,
}

impl Placement {
    pub const UNMOVED: Self = Self::of([[1.0, 0.0, 0.0], [0.0, 1.0, 0.0]]);

    pub const fn of(matrix: Matrix) -> Self {
        Self { matrix, swaps_axes: false }
    }

    /// For each of the output's axes, the factor of the coordinate that it follows.
    pub fn scale(&self) -> [f64; 2] {
        [0, 1].map(|axis| self.matrix[axis][axis ^ usize::from(self.swaps_axes)])
    }

    pub fn apply(&self, x: f64, y: f64) -> (f64, f64) {
        self.matrix.map(|row| row[0] * x + row[1] * y + row[2]).into()
    }

    /// This, and then `next`, in one.
    pub fn then(&self, next: &Self) -> Self {
        let [across, down] = self.matrix;
        let row = |[x, y, offset]: [f64; 3]| {
            let [first, second, third] =
                [0, 1, 2].map(|column| x * across[column] + y * down[column]);
            [first, second, third + offset]
        };
        Self { matrix: next.matrix.map(row), swaps_axes: self.swaps_axes != next.swaps_axes }
    }
}

pub(crate) fn inverse([[a, b, x], [c, d, y]]: Matrix) -> Matrix {
    let determinant = a * d - b * c;
    [[d, -b, b * y - d * x], [-c, a, c * x - a * y]].map(|row| row.map(|entry| entry / determinant))
}
