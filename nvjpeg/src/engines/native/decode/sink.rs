//! Where a scan is written without its stuffing.

use cuda_stream::PinnedBuffer;

use crate::Result;
use crate::engines::native::prefetch::prefetch;

/// What a core gets through while it waits for memory, several times over.
pub(super) const PREFETCH_BYTES: usize = 2048;

pub(super) trait Sink {
    fn len(&self) -> usize;
    fn push(&mut self, bytes: &[u8]) -> Result<()>;
    /// Pads it with zeros, or takes back some of the last push.
    fn resize(&mut self, len: usize) -> Result<()>;
}

pub(super) struct Cached<'a>(pub &'a mut PinnedBuffer<u8>);

impl Sink for Cached<'_> {
    fn len(&self) -> usize {
        self.0.len()
    }

    #[inline]
    fn push(&mut self, bytes: &[u8]) -> Result<()> {
        prefetch(self.0.as_ptr_range().end.wrapping_add(PREFETCH_BYTES));
        Ok(self.0.extend_from_slice(bytes)?)
    }

    #[inline]
    fn resize(&mut self, len: usize) -> Result<()> {
        Ok(self.0.resize(len, 0)?)
    }
}
