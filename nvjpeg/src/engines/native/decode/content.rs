//! What a file holds for the kernels, read as far as it takes to know how much room that needs.

use super::Unpacking;
use super::abi::{Chain, Image, MAX_TABLES, OVERRUN_BYTES, ProgressiveScan};
use super::input::{ALIGNMENT, PIECE_BYTES, TABLE_BYTES};
use crate::request::Source;
use crate::syntax::frame::Frame;
use crate::syntax::scan::Scan;
use crate::syntax::structure::Structure;
use crate::{Error, Process, Result};

#[expect(clippy::large_enum_variant, reason = "nearly every file is of the large kind")]
pub(super) enum Content<'a> {
    /// A sequential file's only scan. Its end is found as it is copied.
    Scan(Scan<'a>),
    /// Sequential or lossless scans, each of other components.
    Scans(Structure<'a>),
    Progression(Structure<'a>),
    /// Any DCT file, for the host to unpack.
    Coefficients(Structure<'a>),
}

/// The structure, unless it takes the software decoder to know what to make of it.
fn sound_structure<'a>(source: &'a Source<'_>) -> Result<Structure<'a>> {
    let structure = source.structure()?;
    match structure.damage.or(structure.oddity()) {
        Some(damage) => Err(Error::malformed(damage)),
        None if !structure.has_end => Err(Error::unsupported("it has no end marker")),
        None if !structure.is_complete => Err(Error::unsupported("some of its scans are missing")),
        None => Ok(structure),
    }
}

/// The most input for `scan`, if each restart interval adds up to `interval_bytes`.
fn scan_bound(scan: &Scan<'_>, frame: &Frame, interval_bytes: usize) -> usize {
    // Each interval takes at least its marker from the file.
    let intervals = scan.intervals(frame).1.min(scan.data.len() / 2 + 1);
    let tables = MAX_TABLES as usize * TABLE_BYTES;
    scan.data.len() + intervals * interval_bytes + tables + 4 * ALIGNMENT
}

impl<'a> Content<'a> {
    pub fn read(source: &'a Source<'_>, unpacking: Unpacking) -> Result<Self> {
        // A lossless file with an unusual ending cannot be left to the host's unpacking.
        let is_plain = source.info.interleaved && source.frame().process != Process::Lossless;
        match unpacking {
            Unpacking::InPieces if is_plain => Ok(Self::Scan(source.scans()?.first_scan()?)),
            Unpacking::InPieces => sound_structure(source).map(Self::Scans),
            Unpacking::InChains => sound_structure(source).map(Self::Progression),
            Unpacking::OnHost => source.structure().map(Self::Coefficients),
        }
    }

    /// The table of the frame's component number `index`.
    pub fn quantization(&self, index: usize) -> [u16; 64] {
        match self {
            Self::Scan(scan) => {
                let part = scan.parts.iter().find(|part| part.component == index);
                part.and_then(|part| part.quantization).map_or([0; 64], |table| table.values())
            }
            Self::Scans(structure)
            | Self::Progression(structure)
            | Self::Coefficients(structure) => structure.quantization(index),
        }
    }

    /// The most input that a plan makes of it.
    pub fn input_bound(&self, frame: &Frame) -> usize {
        let image = size_of::<Image>() + ALIGNMENT;
        let in_pieces =
            |scan| image + OVERRUN_BYTES as usize + scan_bound(scan, frame, PIECE_BYTES + 8);
        let in_chain =
            |scan| size_of::<ProgressiveScan>() + size_of::<Chain>() + scan_bound(scan, frame, 4);
        match self {
            Self::Scan(scan) => in_pieces(scan),
            Self::Scans(structure) => structure.scans.iter().map(in_pieces).sum(),
            Self::Progression(structure) => {
                image + structure.scans.iter().map(in_chain).sum::<usize>()
            }
            Self::Coefficients(_) => image + 2 * frame.padded_samples() as usize,
        }
    }
}
