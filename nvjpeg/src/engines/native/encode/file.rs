//! The files around the bits that the GPU has written.

use super::abi::{Claim, Definition};
use super::script::{Coding, table_count, table_indices};
use super::stuffing::append_scan;
use super::tables::standard_tables;
use crate::error::try_with_capacity;
use crate::syntax::huffman::HuffmanTable;
use crate::syntax::marker;
use crate::syntax::write::append_scan_header;
use crate::{Error, Result};

/// More than the tables and the header of any scan take.
const SCAN_HEADER_BYTES: usize = 512;

/// What is known of a file before its scans are.
pub(super) struct Outline {
    pub frame_header: Vec<u8>,
    pub components: usize,
    pub coding: Coding,
}

/// What the GPU has made of some pictures, from the first whose file has not been assembled.
pub(super) struct Coded<'a> {
    pub claims: &'a [Claim],
    /// Empty if the tables are the standard ones.
    pub definitions: &'a [Definition],
    pub data: &'a [u8],
}

impl Coded<'_> {
    pub fn next_file(&mut self, outline: &Outline) -> Result<Vec<u8>> {
        let Outline { coding, components, .. } = *outline;
        let fitted = match coding {
            Coding::Standard => 0,
            _ => coding.scans(components).map(table_count).sum::<u32>() as usize,
        };
        let missing = || Error::internal("the GPU has left out a scan");
        let scans = coding.scans(components).count();
        let claims = self.claims.split_off(..scans).ok_or_else(missing)?;
        let mut definitions = self.definitions.split_off(..fitted).ok_or_else(missing)?;

        let bytes = claims.iter().map(|claim| claim.bits.div_ceil(8) as usize).sum::<usize>();
        // One byte in 256 needs stuffing if they are random. This leaves room for many more.
        let room = outline.frame_header.len() + scans * SCAN_HEADER_BYTES + bytes + bytes / 32;
        let mut out = try_with_capacity(room)?;
        out.extend_from_slice(&outline.frame_header);
        for (scan, claim) in coding.scans(components).zip(claims) {
            let own = definitions.split_off(..table_count(scan) as usize);
            let table = |index: usize| match own {
                Some(own) => HuffmanTable::split(&own[index].bytes).map(|(table, _)| table),
                None => Some(standard_tables()[index]),
            };
            append_scan_header(&mut out, scan, components, |component| {
                let indices = table_indices(scan, component);
                indices.map(|index| index.and_then(table).unwrap_or(HuffmanTable::UNUSED))
            })?;
            append_scan(&mut out, &self.data[4 * claim.first_word as usize..], claim.bits);
        }
        out.extend([0xFF, marker::EOI]);
        Ok(out)
    }
}
