//! Makes a profile's coarse table finer.
//!
//! Between nodes, moxcms interpolates along every axis, and Little CMS within a tetrahedron. In a
//! coarse table the two differ by several levels, and viewers show Little CMS's colours.

use moxcms::{LutStore, LutWarehouse};

/// With so many cells along each axis, the two agree within a level.
const FINE_CELLS: usize = 16;
const OUTPUTS: usize = 3;

pub(super) fn refine(tables: &mut LutWarehouse) {
    match tables {
        LutWarehouse::Lut(lut) => {
            let mut sides = vec![lut.num_clut_grid_points; lut.num_input_channels.into()];
            refine_grid(&mut lut.clut_table, &mut sides);
            lut.num_clut_grid_points = sides.first().copied().unwrap_or(0);
        }
        LutWarehouse::Multidimensional(lut) => {
            let sides = lut.grid_points.get_mut(..lut.num_input_channels.into());
            if let Some((store, sides)) = lut.clut.as_mut().zip(sides) {
                refine_grid(store, sides);
            }
        }
    }
}

/// `sides` are the nodes along each input. A grid that is fine, or is not as they say, stays.
fn refine_grid(store: &mut LutStore, sides: &mut [u8]) {
    let is_coarse = |&side: &u8| (2..=FINE_CELLS).contains(&side.into());
    if !matches!(sides.len(), 3 | 4) || !sides.iter().all(is_coarse) {
        return;
    }
    let values: Vec<f32> = match store {
        LutStore::Store8(bytes) => bytes.iter().map(|&byte| f32::from(byte) * 257.0).collect(),
        LutStore::Store16(words) => words.iter().copied().map(f32::from).collect(),
    };
    let coarse = Grid { values, sides: sides.iter().copied().map(usize::from).collect() };
    if coarse.values.len() != OUTPUTS * coarse.sides.iter().product::<usize>() {
        return;
    }
    let side = FINE_CELLS + 1;
    let node = |index: usize| {
        let mut place = [0.0; 4];
        let mut rest = index;
        for along in place[..sides.len()].iter_mut().rev() {
            *along = (rest % side) as f32 / FINE_CELLS as f32;
            rest /= side;
        }
        coarse.at(place).map(|value| value.round() as u16)
    };
    *store = LutStore::Store16((0..side.pow(sides.len() as u32)).flat_map(node).collect());
    sides.fill(side as u8);
}

/// The last input changes fastest.
struct Grid {
    values: Vec<f32>,
    sides: Vec<usize>,
}

impl Grid {
    /// Linear along the first of four inputs, and in a tetrahedron along the last three. Each runs
    /// from 0 to 1.
    fn at(&self, place: [f32; 4]) -> [f32; OUTPUTS] {
        let mut corner = 0;
        let mut stride = OUTPUTS;
        // Each input's fraction of a cell, and its stride, from the last input on.
        let mut moves = [(0.0, 0); 4];
        for ((&side, along), own) in self.sides.iter().zip(place).rev().zip(&mut moves) {
            let position = along * (side - 1) as f32;
            let node = (position as usize).min(side - 2);
            corner += node * stride;
            *own = (position - node as f32, stride);
            stride *= side;
        }
        let [mut inner @ .., (outer_fraction, outer_stride)] = moves;
        inner.sort_by(|a, b| b.0.total_cmp(&a.0));
        let in_tetrahedron = |mut at: usize| {
            let mut value = self.values[at];
            for (fraction, stride) in inner {
                value += fraction * (self.values[at + stride] - self.values[at]);
                at += stride;
            }
            value
        };
        std::array::from_fn(|output| {
            let near = in_tetrahedron(corner + output);
            near + outer_fraction * (in_tetrahedron(corner + outer_stride + output) - near)
        })
    }
}
