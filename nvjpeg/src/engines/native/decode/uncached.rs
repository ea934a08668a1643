//! Writes a scan to pinned memory around the CPU's cache.
//!
//! The GPU reads what a core still has in its cache at less than half the speed of the bus. And a
//! core first reads each line that it writes through the cache.

#![allow(unsafe_code)]

use std::arch::x86_64::{__m128i, _mm_sfence, _mm_stream_si128};

use cuda_stream::PinnedBuffer;

use super::sink::Sink;
use crate::{Error, Result};

const LINE_BYTES: usize = 64;
/// Few enough that the core reads on while the last of these drain.
const GATHERED_BYTES: usize = 1024;

/// It gathers bytes, and stores them in whole lines.
pub(super) struct Uncached<'a> {
    out: &'a mut PinnedBuffer<u8>,
    /// Where the stores have come to. They count in `out` only after the fence, since no reference
    /// may cover them before.
    stored: usize,
    gathered: Vec<u8>,
}

impl Uncached<'_> {
    /// Lends one to `write`. The length of `out` must be a multiple of 16.
    pub fn append_to(
        out: &mut PinnedBuffer<u8>,
        write: impl FnOnce(&mut Uncached<'_>) -> Result<()>,
    ) -> Result<()> {
        let gathered = Vec::with_capacity(2 * GATHERED_BYTES);
        let mut sink = Uncached { stored: out.len(), out, gathered };
        write(&mut sink)?;
        let (stored, rest) = (sink.stored, std::mem::take(&mut sink.gathered));
        drop(sink);
        // SAFETY: that is within the capacity, and the stores up to there are complete.
        unsafe { out.set_len(stored) };
        Ok(out.extend_from_slice(&rest)?)
    }

    fn store_lines(&mut self) -> Result<()> {
        let len = self.len() / LINE_BYTES * LINE_BYTES;
        let count = len - self.stored;
        if len > self.out.capacity() {
            return Err(Error::internal("a scan has outgrown its room"));
        }
        let vectors = self.out.as_mut_ptr().wrapping_add(self.stored).cast::<__m128i>();
        assert!(vectors.is_aligned() && count.is_multiple_of(16));
        for (index, bytes) in self.gathered[..count].as_chunks::<16>().0.iter().enumerate() {
            // SAFETY: every x86-64 processor has SSE2, and the address is aligned and within the
            // capacity. Nothing else touches those bytes before `drop` has made the fence.
            unsafe { _mm_stream_si128(vectors.add(index), bytemuck::cast(*bytes)) };
        }
        self.stored = len;
        self.gathered.drain(..count);
        Ok(())
    }
}

impl Sink for Uncached<'_> {
    fn len(&self) -> usize {
        self.stored + self.gathered.len()
    }

    #[inline]
    fn push(&mut self, bytes: &[u8]) -> Result<()> {
        if self.gathered.len() >= GATHERED_BYTES {
            self.store_lines()?;
        }
        self.gathered.extend_from_slice(bytes);
        Ok(())
    }

    #[inline]
    fn resize(&mut self, len: usize) -> Result<()> {
        self.gathered.resize(len - self.stored, 0);
        Ok(())
    }
}

impl Drop for Uncached<'_> {
    fn drop(&mut self) {
        // SAFETY: every x86-64 processor has SSE.
        unsafe { _mm_sfence() };
    }
}
