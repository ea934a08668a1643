//! The tables of a baseline file, and the file around the bits that the GPU has written.

use bytemuck::{Pod, Zeroable};

use crate::syntax::ZIGZAG;
use crate::syntax::huffman::HuffmanTable;
use crate::syntax::marker::{self, JFIF_HEADER, write_segment};
use crate::work::EncodeWork;
use crate::{Layout, Result};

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

/// For each symbol, its code above its length's 8 bits.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Codes {
    dc: [[u32; 16]; 2],
    ac: [[u32; 256]; 2],
}

fn standard_tables() -> impl Iterator<Item = (usize, usize, HuffmanTable<'static>)> {
    [(0, 0), (1, 0), (0, 1), (1, 1)]
        .into_iter()
        .filter_map(|(class, id)| Some((class, id, HuffmanTable::standard(class, id)?)))
}

impl Codes {
    pub fn standard() -> Self {
        let mut codes = Self::zeroed();
        for (class, id, table) in standard_tables() {
            let entries = if class == 0 { &mut codes.dc[id][..] } else { &mut codes.ac[id] };
            for code in table.codes() {
                entries[usize::from(code.symbol)] = code.bits << 8 | code.length;
            }
        }
        codes
    }
}

/// The file for `work`, whose planes have `layout`, and whose scan is the first `bits` of `data`.
pub(super) fn assemble(
    work: &EncodeWork<'_>,
    layout: &Layout,
    data: &[u8],
    bits: usize,
) -> Result<Vec<u8>> {
    let (count, (h, v)) = (layout.planes().len(), layout.format().ratios(1));
    let mut out = Vec::with_capacity(1024 + work.segments.len() + bits / 8 + bits / 256);
    out.extend([0xFF, marker::SOI]);
    write_segment(&mut out, marker::APP0, &[JFIF_HEADER])?;
    out.extend_from_slice(&work.segments);
    for (id, table) in (0..count.min(2) as u8).zip(&quantization(work.options.quality)) {
        write_segment(&mut out, marker::DQT, &[&[id], table])?;
    }
    let [height, width] = [layout.height(), layout.width()].map(|side| (side as u16).to_be_bytes());
    let components = [1, (h << 4 | v) as u8, 0, 2, 0x11, 1, 3, 0x11, 1];
    write_segment(
        &mut out,
        marker::SOF_BASELINE,
        &[&[8], &height, &width, &[count as u8], &components[..3 * count]],
    )?;
    for (class, id, table) in standard_tables().take(2 * count) {
        write_segment(&mut out, marker::DHT, &[&[(class << 4 | id) as u8], table.bytes()])?;
    }
    write_segment(
        &mut out,
        marker::SOS,
        &[&[count as u8], &[1, 0, 2, 0x11, 3, 0x11][..2 * count], &[0, 63, 0]],
    )?;

    let mut stuff = |bytes: &[u8]| {
        let mut from = 0;
        for at in memchr::memchr_iter(0xFF, bytes) {
            out.extend_from_slice(&bytes[from..=at]);
            out.push(0);
            from = at + 1;
        }
        out.extend_from_slice(&bytes[from..]);
    };
    stuff(&data[..bits / 8]);
    if !bits.is_multiple_of(8) {
        stuff(&[data[bits / 8] | 0xFF >> (bits % 8)]);
    }
    out.extend([0xFF, marker::EOI]);
    Ok(out)
}
