//! Photoshop's resources, which hold IPTC's captions and copyright.

use super::{Change, Losses};
use crate::Result;
use crate::syntax::marker::{APP13, MAX_PAYLOAD, be16, write_segment};
use crate::syntax::metadata::header_segments;

pub(super) const PREFIX: &[u8] = b"Photoshop 3.0\0";

/// The caption, IPTC, the copyright flag, its address, and IPTC's digest. Most others hold places
/// in the picture, its size or a thumbnail.
const TRUE_OF_ANY_VIEW: [u16; 5] = [1008, 1028, 1034, 1035, 1061];
/// The settings with which the old file was saved.
const JPEG_QUALITY: u16 = 1030;

/// The id and the length of the resource that `bytes` begin with. Its name and data are padded to even lengths.
fn measure(bytes: &[u8]) -> Option<(u16, usize)> {
    let id = be16(bytes.strip_prefix(b"8BIM")?, 0)?;
    let size_at = 6 + (1 + usize::from(*bytes.get(6)?)).next_multiple_of(2);
    let size = u32::from_be_bytes(*bytes.get(size_at..)?.first_chunk()?) as usize;
    let data = bytes.get(size_at + 4..)?.get(..size)?;
    Some((id, size_at + 4 + data.len()))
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
    while let Some((id, length)) = measure(rest) {
        if TRUE_OF_ANY_VIEW.contains(&id) || (change.is_none() && id != JPEG_QUALITY) {
            kept.extend_from_slice(&rest[..length]);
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
