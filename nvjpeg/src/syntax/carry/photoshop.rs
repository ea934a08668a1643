//! Photoshop's resources, which hold IPTC's captions and copyright.

use std::ops::Range;

use super::{Change, Losses};
use crate::Result;
use crate::syntax::marker::{APP13, MAX_PAYLOAD, be16, write_segment};
use crate::syntax::metadata::header_segments;

pub(super) const PREFIX: &[u8] = b"Photoshop 3.0\0";

const IPTC: u16 = 1028;
/// The caption, IPTC, the copyright flag, its address, and IPTC's digest. Most others hold places
/// in the picture, its size or a thumbnail.
const TRUE_OF_ANY_VIEW: [u16; 5] = [1008, IPTC, 1034, 1035, 1061];
/// The settings with which the old file was saved.
const JPEG_QUALITY: u16 = 1030;

/// The id of the resource that `bytes` begin with, and where its data is. Its name and data are padded to even lengths.
fn measure(bytes: &[u8]) -> Option<(u16, Range<usize>)> {
    let id = be16(bytes.strip_prefix(b"8BIM")?, 0)?;
    let size_at = 6 + (1 + usize::from(*bytes.get(6)?)).next_multiple_of(2);
    let size = u32::from_be_bytes(*bytes.get(size_at..)?.first_chunk()?) as usize;
    let data = bytes.get(size_at + 4..)?.get(..size)?;
    Some((id, size_at + 4..size_at + 4 + data.len()))
}

/// Where IPTC's preview or embedded object begins. Its fields are in order, and these come last.
fn find_preview(iptc: &[u8]) -> Option<usize> {
    let mut at = 0;
    loop {
        let [0x1C, record, field, high, low] = *iptc.get(at..)?.first_chunk()? else { return None };
        // A length with its top bit set is that of more than 32 kB, which no text has.
        if matches!((record, field), (2, 200..=202) | (7.., _)) || high >= 0x80 {
            return Some(at);
        }
        at += 5 + usize::from(u16::from_be_bytes([high, low]));
    }
}

/// Appends the segments with the resources that still hold.
pub(super) fn carry(
    jpeg: &[u8],
    change: &Change,
    out: &mut Vec<u8>,
    losses: &mut Losses,
) -> Result<()> {
    let own = header_segments(jpeg).filter(|&(code, _)| code == APP13);
    let stored =
        Vec::from_iter(own.filter_map(|(_, payload)| payload.strip_prefix(PREFIX))).concat();
    let mut rest = &stored[..];
    let mut kept = Vec::new();
    while let Some((id, data)) = measure(rest) {
        let length = data.end;
        if TRUE_OF_ANY_VIEW.contains(&id) || (change.is_none() && id != JPEG_QUALITY) {
            let head = &rest[..data.start - 4];
            let mut data = &rest[data];
            if let Some(preview) = find_preview(data).filter(|_| id == IPTC && change.is_cropped) {
                losses.note("the preview in IPTC");
                data = &data[..preview];
            }
            kept.extend([head, &(data.len() as u32).to_be_bytes(), data].concat());
            kept.resize(kept.len().next_multiple_of(2), 0);
        } else if id != JPEG_QUALITY {
            losses.note("Photoshop's resources other than IPTC");
        }
        rest = rest.get(length.next_multiple_of(2)..).unwrap_or_default();
    }
    if rest.iter().any(|&byte| byte != 0) {
        losses.note("Photoshop's resources that are broken");
    }
    let mut parts = kept.chunks(MAX_PAYLOAD - PREFIX.len());
    parts.try_for_each(|part| write_segment(out, APP13, &[PREFIX, part]))
}
