//! Block smoothing, for a progression that is unfinished: the lowest coefficients that are missing
//! are guessed from the DC values around their block.
//!
//! The idea is that of ITU-T T.81, annex K.8. The weights and the edges are libjpeg-turbo's, whose
//! pixels this gives.

use crate::coefficients::Block;
use crate::error::try_with_capacity;
use crate::syntax::frame::{Component, Frame};
use crate::syntax::structure::Structure;
use crate::{Process, Result};

/// The DC value and the AC coefficients that may be guessed.
const GUESSED: usize = 10;

/// For each of those in zigzag order, the lowest bit that has come.
type Known = [Option<u8>; GUESSED];

/// For the DC values of five rows of five blocks, in 256ths.
type Weights = [[i32; 5]; 5];

const NONE: [i32; 5] = [0; 5];

const fn transposed(weights: Weights) -> Weights {
    let mut turned = weights;
    let mut index = 0;
    while index < 25 {
        turned[index % 5][index / 5] = weights[index / 5][index % 5];
        index += 1;
    }
    turned
}

/// For the positions from 1 on, if some AC coefficients have come.
const WITH_AC: [Weights; 5] = {
    let slope = [NONE, NONE, [-7, 50, 0, -50, 7], NONE, NONE];
    let bend = [NONE, NONE, [-1, 13, -24, 13, -1], NONE, NONE];
    let twist =
        [[0, -1, 0, 1, 0], [-1, 10, 0, -10, 1], NONE, [1, -10, 0, 10, -1], [0, 1, 0, -1, 0]];
    [slope, transposed(slope), transposed(bend), twist, bend]
};

/// For the positions from 0 on, if none has.
#[rustfmt::skip]
const FROM_DC_ALONE: [Weights; GUESSED] = {
    let blur = [[-2, -6, -8, -6, -2], [-6, 6, 42, 6, -6], [-8, 42, 152, 42, -8], [-6, 6, 42, 6, -6], [-2, -6, -8, -6, -2]];
    let slope = [[-1, -1, 0, 1, 1], [-3, 13, 0, -13, 3], [-3, 38, 0, -38, 3], [-3, 13, 0, -13, 3], [-1, -1, 0, 1, 1]];
    let bend = [NONE, [0, 2, -5, 2, 0], [1, 7, -14, 7, 1], [0, 2, -5, 2, 0], NONE];
    let twist = [[-1, 0, 0, 0, 1], [0, 9, 0, -9, 0], NONE, [0, -9, 0, 9, 0], [1, 0, 0, 0, -1]];
    let wave = [NONE, [0, 1, 0, -1, 0], [0, 2, 0, -2, 0], [0, 1, 0, -1, 0], NONE];
    let saddle = [NONE, [0, 1, -3, 1, 0], NONE, [0, -1, 3, -1, 0], NONE];
    [blur, slope, transposed(slope), transposed(bend), twist, bend, wave, saddle, transposed(saddle), transposed(wave)]
};

/// What is known of a component in the end, and what was before its last scan.
#[derive(Clone, Copy, Default)]
struct Progress {
    now: Known,
    before: Known,
}

/// The last scan's data has reached the row of MCUs `last_row`. Other files are left as they are.
pub(super) fn smooth(
    structure: &Structure<'_>,
    last_row: usize,
    blocks: &mut [Block],
) -> Result<()> {
    let frame = structure.frame;
    if frame.process != Process::Progressive || structure.is_complete {
        return Ok(());
    }
    let all = progress_of(structure);
    let all = &all[..frame.components().len()];
    let can_guess = |(index, own): (usize, &Progress)| {
        own.now[0].is_some() && !structure.quantization(index)[..GUESSED].contains(&0)
    };
    let lacks_bits = |own: &Progress| own.now[1..].iter().any(|&bit| bit != Some(0));
    if !all.iter().enumerate().all(can_guess) || !all.iter().any(lacks_bits) {
        return Ok(());
    }

    for (index, (component, progress)) in frame.components().iter().zip(all).enumerate() {
        let own = &mut blocks[frame.unit_range(index)];
        let mut dcs = try_with_capacity(own.len())?;
        dcs.extend(own.iter().map(|block| block[0]));
        let quantization = structure.quantization(index);
        let pitch = frame.padded_units(component).0;
        let (across, down) = frame.units(component);
        for y in 0..down {
            let is_reached = y / usize::from(component.v) <= last_row;
            let known = if is_reached { &progress.now } else { &progress.before };
            let rows = rows_around(y, component, frame);
            for x in 0..across {
                let columns =
                    [0, 1, 2, 3, 4].map(|step| (x + step).saturating_sub(2).min(across - 1));
                let around = rows.map(|row| columns.map(|column| dcs[row * pitch + column].into()));
                guess(&mut own[y * pitch + x], &around, known, &quantization);
            }
        }
    }
    Ok(())
}

fn progress_of(structure: &Structure<'_>) -> [Progress; 4] {
    let mut all = [Progress::default(); 4];
    for (number, scan) in structure.scans.iter().enumerate() {
        for part in &scan.parts {
            let own = &mut all[part.component];
            // Past the end of a later scan, libjpeg-turbo leaves a component alone that has only the first.
            let is_left = number == 0 && structure.scans.len() > 1;
            own.before = if is_left { [Some(0); GUESSED] } else { own.now };
            let band = own.now.iter_mut().take(usize::from(scan.last) + 1).skip(scan.first.into());
            band.for_each(|bit| *bit = Some(scan.low_bit));
        }
    }
    all
}

/// The five rows of blocks around row `y`. libjpeg-turbo finds the edges as if every row of MCUs had as
/// many real rows as this one's.
fn rows_around(y: usize, component: &Component, frame: &Frame) -> [usize; 5] {
    let v = usize::from(component.v);
    let real_rows = v.min(frame.units(component).1 - y / v * v);
    let above = y / v * real_rows + y % v;
    let below = real_rows * frame.mcus().1 - 1 - above;
    [y - above.min(2), y - above.min(1), y, y + below.min(1), y + below.min(2)]
}

fn guess(block: &mut Block, around: &[[i32; 5]; 5], known: &Known, quantization: &[u16; 64]) {
    let has_ac = known[1..].iter().any(Option::is_some);
    let (first, all_weights) = if has_ac { (1, &WITH_AC[..]) } else { (0, &FROM_DC_ALONE[..]) };
    for (position, weights) in (first..).zip(all_weights) {
        if position > 0 && (block[position] != 0 || known[position] == Some(0)) {
            continue;
        }
        let products = weights.as_flattened().iter().zip(around.as_flattened());
        let sum: i32 = products.map(|(weight, dc)| weight * dc).sum();
        let divisor = i64::from(quantization[position]);
        let mut magnitude =
            (i64::from(sum.abs()) * i64::from(quantization[0]) + 128 * divisor) / (256 * divisor);
        if let (1.., Some(low_bit)) = (position, known[position]) {
            // Anything larger would have shown in the bits that have come.
            magnitude = magnitude.min((1 << low_bit) - 1);
        }
        block[position] = (magnitude * i64::from(sum.signum())) as i16;
    }
}
