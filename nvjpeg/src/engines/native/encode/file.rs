//! The tables of a baseline file, and the file around the bits that the GPU has written.

use bytemuck::Zeroable;

use super::abi::Codes;
use crate::Result;
use crate::error::try_with_capacity;
use crate::syntax::huffman::HuffmanTable;
use crate::syntax::{ZIGZAG, marker};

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

pub(super) fn standard_codes() -> Codes {
    let mut codes = Codes::zeroed();
    for id in 0..2 {
        for (class, entries) in [&mut codes.dc[id][..], &mut codes.ac[id]].into_iter().enumerate() {
            for code in HuffmanTable::standard(class, id).into_iter().flat_map(HuffmanTable::codes)
            {
                entries[usize::from(code.symbol)] = code.bits << 8 | code.length;
            }
        }
    }
    codes
}

/// The file whose scan is the first `bits` of `data`.
pub(super) fn assemble(header: &[u8], data: &[u8], bits: usize) -> Result<Vec<u8>> {
    // One byte in 256 needs stuffing, on average.
    let mut out = try_with_capacity(header.len() + bits / 8 + bits / 256 + 16)?;
    out.extend_from_slice(header);
    append_stuffed(&mut out, &data[..bits / 8]);
    if !bits.is_multiple_of(8) {
        append_stuffed(&mut out, &[data[bits / 8] | 0xFF >> (bits % 8)]);
    }
    out.extend([0xFF, marker::EOI]);
    Ok(out)
}

fn append_stuffed(out: &mut Vec<u8>, bytes: &[u8]) {
    let mut from = 0;
    for at in memchr::memchr_iter(0xFF, bytes) {
        out.extend_from_slice(&bytes[from..=at]);
        out.push(0);
        from = at + 1;
    }
    out.extend_from_slice(&bytes[from..]);
}
