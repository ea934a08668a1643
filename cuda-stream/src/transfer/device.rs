use super::{Rows, require_equal};
use crate::driver::call;
use crate::{DeviceSlice, DeviceSliceMut, Operation, Pod, Result, Stream};

/// Work within device memory.
impl Stream {
    /// Copies `source` into `destination`. Between GPUs, use [`copy_peer`](Self::copy_peer).
    ///
    /// # Errors
    ///
    /// If the lengths or the devices differ, or the driver fails.
    pub fn copy<'a, T: Pod>(
        &'a self,
        source: impl Into<DeviceSlice<'a, T>>,
        destination: impl Into<DeviceSliceMut<'a, T>>,
    ) -> Result<()> {
        let source = source.into();
        let destination = destination.into();
        self.enqueue(|op| op.copy(source, destination))
    }

    /// Copies `rows` from `source` into `destination`. Padding is left as it is.
    ///
    /// # Errors
    ///
    /// If the rows do not fit, the devices differ, or the driver fails.
    pub fn copy_rows<'a, T: Pod>(
        &'a self,
        source: impl Into<DeviceSlice<'a, T>>,
        destination: impl Into<DeviceSliceMut<'a, T>>,
        rows: &Rows,
    ) -> Result<()> {
        let source = source.into();
        let destination = destination.into();
        self.enqueue(|op| op.copy_rows(source, destination, rows))
    }

    /// Sets every element of `destination` to `value`.
    ///
    /// # Errors
    ///
    /// If the devices differ, or the driver fails.
    pub fn fill<'a, T: Pod>(
        &'a self,
        destination: impl Into<DeviceSliceMut<'a, T>>,
        value: T,
    ) -> Result<()> {
        let destination = destination.into();
        self.enqueue(|op| op.fill(destination, value))
    }
}

/// The same work, for a stream or for a capture.
impl<'a> Operation<'a> {
    #[inline]
    pub(crate) fn copy<T: Pod>(
        &self,
        source: DeviceSlice<'a, T>,
        destination: DeviceSliceMut<'a, T>,
    ) -> Result<()> {
        require_equal(source.len(), destination.len())?;
        let bytes = source.len() * size_of::<T>();
        let (from, to) = (self.read(source)?, self.write(destination)?);
        if bytes == 0 {
            return Ok(());
        }
        // SAFETY: both sides hold `bytes`, and an exclusive borrow overlaps no other.
        unsafe { call!(cuMemcpyDtoDAsync_v2(to as u64, from as u64, bytes, self.raw())) }
    }

    pub(crate) fn copy_rows<T: Pod>(
        &self,
        source: DeviceSlice<'a, T>,
        destination: DeviceSliceMut<'a, T>,
        rows: &Rows,
    ) -> Result<()> {
        rows.check(source.len(), destination.len())?;
        // SAFETY: the rows fit both sides, and both are tracked.
        unsafe { self.queue_rows(self.read(source)?, self.write(destination)?, rows) }
    }

    pub(crate) fn fill<T: Pod>(&self, destination: DeviceSliceMut<'a, T>, value: T) -> Result<()> {
        let (pattern, total) = (bytemuck::bytes_of(&value), destination.len() * size_of::<T>());
        let (to, stream) = (self.write(destination)? as u64, self.raw());
        // SAFETY: every call stays within the `total` bytes at `to`, with the alignment that it
        // needs, and the two ranges of each doubling copy are disjoint.
        unsafe {
            match *pattern {
                _ if total == 0 => Ok(()),
                [first, ..] if pattern.iter().all(|&byte| byte == first) => {
                    call!(cuMemsetD8Async(to, first, total, stream))
                }
                [a, b] if to.is_multiple_of(2) => {
                    call!(cuMemsetD16Async(to, u16::from_le_bytes([a, b]), total / 2, stream))
                }
                [a, b, c, d] if to.is_multiple_of(4) => {
                    call!(cuMemsetD32Async(to, u32::from_le_bytes([a, b, c, d]), total / 4, stream))
                }
                _ => {
                    for (at, &byte) in pattern.iter().enumerate() {
                        call!(cuMemsetD8Async(to + at as u64, byte, 1, stream))?;
                    }
                    let mut done = pattern.len();
                    while done < total {
                        call!(cuMemcpyDtoDAsync_v2(
                            to + done as u64,
                            to,
                            done.min(total - done),
                            stream
                        ))?;
                        done *= 2;
                    }
                    Ok(())
                }
            }
        }
    }
}
