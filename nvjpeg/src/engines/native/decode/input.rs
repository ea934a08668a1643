//! The pinned bytes that one part of a batch sends to the device.

use cuda_stream::{PinnedBuffer, Pod};

use super::abi::{self, Ending};
use super::sink::{Cached, Sink};
use super::strides::append_unstuffed;
use crate::syntax::entropy::{padding, restart_code, unstuff};
use crate::syntax::huffman::HuffmanTable;
use crate::syntax::marker::Marker;
use crate::{Error, Result};

pub(super) const PIECE_BYTES: usize = abi::PIECE_BITS as usize / 8;
pub(super) const TABLE_BYTES: usize = abi::TABLE_BYTES as usize;
/// The kernels' vector loads need this, and their readers look this far past a scan's end.
pub(super) const ALIGNMENT: usize = 16;
/// A scan's bits are counted in 32 bits.
const MAX_SCAN_BYTES: usize = 1 << 29;

pub(super) struct Input {
    pub pinned: PinnedBuffer<u8>,
    /// For a lone picture the memory is warm and the bus is idle, so its scans go through the cache.
    #[cfg_attr(not(target_arch = "x86_64"), expect(dead_code))]
    pub is_lone: bool,
}

impl Input {
    pub fn len(&self) -> usize {
        self.pinned.len()
    }

    /// Cuts it, or pads it with zeros.
    pub fn resize(&mut self, len: usize) -> Result<()> {
        Ok(self.pinned.resize(len, 0)?)
    }

    /// Pads it to the alignment, and returns its length.
    pub fn align(&mut self) -> Result<usize> {
        self.resize(self.len().next_multiple_of(ALIGNMENT))?;
        Ok(self.len())
    }

    /// Returns their offset, which is aligned.
    pub fn append<T: Pod>(&mut self, items: &[T]) -> Result<u64> {
        let start = self.align()?;
        self.pinned.extend_from_slice(bytemuck::cast_slice(items))?;
        Ok(start as u64)
    }

    /// Returns its offset. It follows an earlier table without a gap.
    pub fn append_table(&mut self, table: HuffmanTable<'_>) -> Result<u64> {
        const { assert!(TABLE_BYTES.is_multiple_of(ALIGNMENT)) };
        let start = self.append(table.bytes())?;
        self.resize(start as usize + TABLE_BYTES)?;
        Ok(start)
    }

    /// Appends a scan's `data` without its stuffing, each restart interval padded to a multiple of
    /// `round` bytes. `intervals` has their count, and the code that the marker after the last must have.
    ///
    /// Returns the scan's offset. `note` gets each interval's own offset from there, and its ending.
    pub fn append_scan(
        &mut self,
        data: &[u8],
        intervals: (usize, Option<u8>),
        round: usize,
        note: impl FnMut(usize, Ending),
    ) -> Result<u64> {
        let start = self.align()?;
        match &mut self.pinned {
            #[cfg(target_arch = "x86_64")]
            pinned if !self.is_lone => super::uncached::Uncached::append_to(pinned, |out| {
                append_intervals(out, data, intervals, round, note)
            })?,
            pinned => append_intervals(&mut Cached(pinned), data, intervals, round, note)?,
        }
        self.resize(self.len() + ALIGNMENT)?;
        Ok(start as u64)
    }
}

fn append_intervals(
    out: &mut impl Sink,
    data: &[u8],
    (count, ending): (usize, Option<u8>),
    round: usize,
    mut note: impl FnMut(usize, Ending),
) -> Result<()> {
    let start = out.len();
    let mut from = 0;
    for index in 0..count {
        let begin = out.len();
        let stop = append_interval(out, data, from)?;
        // Whatever else may follow the data, the software decoder knows what to make of it.
        let expected = if index + 1 == count { ending } else { Some(restart_code(index)) };
        if stop.map(|marker| marker.code) != expected {
            return Err(Error::malformed("its scan does not end in the usual markers"));
        }
        let stuffed = &data[from..stop.map_or(data.len(), |marker| marker.start)];
        from = stop.map_or(data.len(), |marker| marker.end);

        if out.len() - start >= MAX_SCAN_BYTES {
            return Err(Error::unsupported("its scan is 512 MiB or more"));
        }
        let bytes = out.len() - begin;
        let content_bytes = bytes.saturating_sub(padding(stuffed));
        note(
            begin - start,
            Ending { bits: 8 * bytes as u32, content_bits: 8 * content_bytes as u32 },
        );
        out.resize(begin + bytes.max(1).next_multiple_of(round))?;
    }
    Ok(())
}

/// Appends `data` without its stuffing, `from` an offset up to the next marker, which it returns.
fn append_interval(out: &mut impl Sink, data: &[u8], from: usize) -> Result<Option<Marker>> {
    let rest = append_unstuffed(out, &data[from..])?;
    let start = data.len() - rest.len();
    // Some cameras end an interval every few hundred bytes, so the usual ending is not searched for.
    if let [0xFF, code @ 1..=0xFE, ..] = *rest {
        return Ok(Some(Marker { code, start, end: start + 2 }));
    }
    let mut copied = Ok(());
    let stop = unstuff(data, start, |run| {
        if let Err(error) = out.push(run) {
            copied = Err(error);
        }
    });
    copied?;
    Ok(stop)
}
