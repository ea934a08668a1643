//! The standard's tables, in the forms that the kernels take.

use bytemuck::Zeroable;

use super::abi::{Codes, LENGTH_BITS, SEQUENTIAL_TABLES, TABLE_ROW};
use crate::syntax::ZIGZAG;
use crate::syntax::huffman::HuffmanTable;

/// The tables of ITU-T T.81, annex K.1, row by row: luma, then chroma.
#[rustfmt::skip]
const QUANTIZATION: [[u8; 64]; 2] = [
    [
        16, 11, 10, 16, 24, 40, 51, 61,      12, 12, 14, 19, 26, 58, 60, 55,
        14, 13, 16, 24, 40, 57, 69, 56,      14, 17, 22, 29, 51, 87, 80, 62,
        18, 22, 37, 56, 68, 109, 103, 77,    24, 35, 55, 64, 81, 104, 113, 92,
        49, 64, 78, 87, 103, 121, 120, 101,  72, 92, 95, 98, 112, 100, 103, 99,
    ],
    [
        17, 18, 24, 47, 99, 99, 99, 99,  18, 21, 26, 66, 99, 99, 99, 99,
        24, 26, 56, 99, 99, 99, 99, 99,  47, 66, 99, 99, 99, 99, 99, 99,
        99, 99, 99, 99, 99, 99, 99, 99,  99, 99, 99, 99, 99, 99, 99, 99,
        99, 99, 99, 99, 99, 99, 99, 99,  99, 99, 99, 99, 99, 99, 99, 99,
    ],
];

/// The tables for `quality`, scaled as libjpeg does, in zigzag order.
pub(super) fn quantization(quality: u8) -> [[u8; 64]; 2] {
    let percent =
        if quality < 50 { 5000 / u32::from(quality) } else { 200 - 2 * u32::from(quality) };
    QUANTIZATION.map(|table| {
        ZIGZAG.map(|place| {
            ((u32::from(table[usize::from(place)]) * percent + 50) / 100).clamp(1, 255) as u8
        })
    })
}

/// The Huffman tables of annex K.3, in the order of a sequential scan's.
pub(super) fn standard_tables() -> [HuffmanTable<'static>; SEQUENTIAL_TABLES as usize] {
    std::array::from_fn(|index| {
        HuffmanTable::standard(index / 2, index % 2).unwrap_or(HuffmanTable::UNUSED)
    })
}

pub(super) fn codes_of(table: HuffmanTable<'_>) -> Codes {
    let mut codes = Codes::zeroed();
    for code in table.codes() {
        let run = u32::from(code.symbol >> 4);
        let size = u32::from(code.symbol & 15);
        let entry = (run + 1) * TABLE_ROW + size;
        codes.entries[entry as usize] = code.bits << size << LENGTH_BITS | (code.length + size);
    }
    codes
}
