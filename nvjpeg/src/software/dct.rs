//! The inverse DCT, with the results of libjpeg's accurate integer method.
//!
//! Neighbouring blocks lie side by side in a [`Group`]. Every step is then the same for each of
//! them, so the compiler vectorises it for any processor.

use std::num::Wrapping;
use std::ops::Range;

use crate::pixels::cpu::Sample;
use crate::syntax::ZIGZAG;

pub(super) const LANES: usize = 8;

/// For each coefficient in zigzag order, its value in each block.
pub(super) type Group = [[i16; LANES]; 64];

/// For each place in a block, its position in zigzag order.
const POSITIONS: [usize; 64] = {
    let (mut positions, mut position) = ([0; 64], 0);
    while position < 64 {
        positions[ZIGZAG[position] as usize] = position;
        position += 1;
    }
    positions
};

/// One pass of the Loeffler, Ligtenberg and Moschytz algorithm, with 13-bit constants. Only damaged
/// data overflows.
#[inline(always)]
fn inverse(value: impl Fn(usize) -> i32, bias: i32, shift: usize) -> [i32; 8] {
    let (w, v) = (Wrapping, |index| Wrapping(value(index)));
    let rotated = (v(2) + v(6)) * w(4433);
    let (minus, plus) = (rotated - v(6) * w(15137), rotated + v(2) * w(6270));
    let bias = w(2 * bias + 1) << (shift - 1);
    let (sum, difference) = (((v(0) + v(4)) << 13) + bias, ((v(0) - v(4)) << 13) + bias);
    let even = [sum + plus, difference + minus, difference - minus, sum - plus];

    let (a, b, c, d) = (v(1), v(3), v(5), v(7));
    let all = (a + b + c + d) * w(9633);
    let (ad, bc) = ((a + d) * w(-7373), (b + c) * w(-20995));
    let (bd, ac) = (all - (b + d) * w(16069), all - (a + c) * w(3196));
    let odd = [
        a * w(12299) + ad + ac,
        b * w(25172) + bc + bd,
        c * w(16819) + bc + ac,
        d * w(2446) + ad + bd,
    ];
    let mut out = [0; 8];
    for i in 0..4 {
        (out[i], out[7 - i]) = (((even[i] + odd[i]) >> shift).0, ((even[i] - odd[i]) >> shift).0);
    }
    out
}

/// Turns those `wanted` of one row of `groups` into eight rows of samples, and clears them all. Bytes
/// have 8 bits, and wider samples 12.
#[multiversion::multiversion(targets("x86_64+avx2"))]
pub(super) fn transform<T: Sample>(
    groups: &mut [Group],
    wanted: Range<usize>,
    quantization: &[u16; 64],
    samples: &mut [T],
) {
    let (extra_bits, middle) = if size_of::<T>() == 1 { (2, 128) } else { (1, 2048) };
    let (pitch, mut rows) = (groups.len() * LANES * 8, [[[0; LANES]; 8]; 8]);
    for (number, group) in groups.iter_mut().enumerate() {
        if !wanted.contains(&number) {
            *group = [[0; LANES]; 64];
            continue;
        }
        for x in 0..8 {
            let position = |y: usize| POSITIONS[8 * y + x] & 63;
            let inputs: [_; 8] =
                std::array::from_fn(|y| (group[position(y)], i32::from(quantization[position(y)])));
            #[expect(
                clippy::needless_range_loop,
                reason = "it is the last index, which is vectorised"
            )]
            for lane in 0..LANES {
                let column =
                    inverse(|y| i32::from(inputs[y].0[lane]) * inputs[y].1, 0, 13 - extra_bits);
                for y in 0..8 {
                    rows[y][x][lane] = column[y];
                }
            }
        }
        *group = [[0; LANES]; 64];
        for (y, row) in rows.iter().enumerate() {
            let out = &mut samples[y * pitch + number * LANES * 8..][..LANES * 8];
            let out: &mut [u32] = bytemuck::cast_slice_mut(out);
            let each = 4 / size_of::<T>();
            for lane in 0..LANES {
                let values = inverse(|x| row[x][lane], middle, 16 + extra_bits);
                // Whole words are much cheaper to interleave than samples.
                for word in 0..8 / each {
                    let mut packed = 0;
                    for index in 0..each {
                        let place =
                            if cfg!(target_endian = "little") { index } else { each - 1 - index };
                        packed |= (values[word * each + index].clamp(0, 2 * middle - 1) as u32)
                            << (32 / each * place);
                    }
                    out[lane * 8 / each + word] = packed;
                }
            }
        }
    }
}
