//! All that a batch's launches are told, which goes to the device in one piece.

use std::sync::Arc;

use cuda_stream::{DeviceBuffer, Kernel, LaunchConfig, Pending, PinnedBuffer, Pod, Stream};

use super::abi::FETCH_THREADS;
use crate::gpu::memory;
use crate::{Error, Result};

/// What a thread of `fetch.cu` takes. It suits any of the kernels' types.
const ALIGNMENT: usize = 16;

#[derive(Default)]
pub(super) struct Data {
    bytes: Vec<u8>,
    /// The address of each owner of items that pictures share, and their place.
    shared: Vec<(usize, usize)>,
}

impl Data {
    /// Returns their offset, which is aligned.
    pub fn append<T: Pod>(&mut self, items: &[T]) -> usize {
        let offset = self.align();
        self.bytes.extend_from_slice(bytemuck::cast_slice(items));
        offset
    }

    /// As [`append`](Self::append).
    pub fn append_each<T: Pod>(&mut self, items: impl Iterator<Item = T>) -> usize {
        let offset = self.align();
        items.for_each(|item| self.bytes.extend_from_slice(bytemuck::bytes_of(&item)));
        offset
    }

    fn align(&mut self) -> usize {
        self.bytes.resize(self.bytes.len().next_multiple_of(ALIGNMENT), 0);
        self.bytes.len()
    }

    /// Pictures with one profile or one overlay share its `items`. Their `owner` must outlive this.
    pub fn place_of<T: Pod>(&mut self, owner: &Arc<impl ?Sized>, items: &[T]) -> usize {
        let address = Arc::as_ptr(owner).addr();
        if let Some(&(_, place)) = self.shared.iter().find(|(known, _)| *known == address) {
            return place;
        }
        let place = self.append(items);
        self.shared.push((address, place));
        place
    }

    /// Queues its way to the start of new device memory. `fetch` is the kernel of `fetch.cu`.
    pub fn send(
        mut self,
        stream: &Stream,
        fetch: &Kernel,
    ) -> Result<(DeviceBuffer<u8>, Pending<PinnedBuffer<u8>>)> {
        let len = self.align();
        let count = u32::try_from(len / ALIGNMENT)
            .map_err(|_| Error::unsupported("a batch has too many steps"))?;
        let config = LaunchConfig::new(count.div_ceil(FETCH_THREADS).max(1), FETCH_THREADS);
        let mut source = memory::pinned(stream.device(), len)?;
        source.extend_from_slice(&self.bytes)?;
        // SAFETY: the kernel writes the first `len` bytes, and no others are used.
        let mut buffer = unsafe { memory::scratch(stream, len) }?;
        let sent = stream.enqueue_holding(source, |_, source| {
            // SAFETY: the arguments are the kernel's, and both buffers are whole blocks of their pools,
            // with `len` bytes. Pinned memory has the same address on the device, and is held until the
            // kernel has ended.
            unsafe { stream.launch(fetch, &config, (source.as_mut_ptr(), &mut buffer, count)) }
        })?;
        Ok((buffer, sent))
    }
}
