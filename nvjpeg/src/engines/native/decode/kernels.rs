//! The launches of `decode.cu`.

#![allow(unsafe_code)]

use cuda_stream::{Device, DeviceBuffer, Kernel, LaunchConfig, Stream};

use super::abi::{CHUNK, Piece, SCAN_THREADS, TRANSFORM_THREADS};
use super::batch::Batch;
use crate::Result;
use crate::gpu::memory;

pub(super) struct Kernels {
    synchronize: Kernel,
    stitch: Kernel,
    unpack: Kernel,
    integrate: Kernel,
    transform: Kernel,
}

impl Kernels {
    pub fn load(device: &Device) -> Result<Self> {
        let module = device.load_ptx(include_str!("decode.ptx"))?;
        Ok(Self {
            synchronize: module.kernel("synchronize")?,
            stitch: module.kernel("stitch")?,
            unpack: module.kernel("unpack")?,
            integrate: module.kernel("integrate")?,
            transform: module.kernel("transform")?,
        })
    }

    /// Queues the Huffman decoding. Returns the status words, followed by the coefficients. Unless it
    /// `must_finish`, it gives up on an image that the CPU would decode sooner.
    ///
    /// # Safety
    ///
    /// Every image of the batch must have been added as a scan.
    pub unsafe fn unpack(
        &self,
        stream: &Stream,
        batch: &Batch,
        must_finish: bool,
    ) -> Result<DeviceBuffer<u8>> {
        let Batch { input, count, extent, .. } = batch;
        let images = batch.images()?;
        let must_finish = u32::from(must_finish);
        let by_chunk = LaunchConfig::new(extent.chunks, CHUNK);
        let by_image = LaunchConfig::new(*count, SCAN_THREADS);
        let mut zeroed = memory::zeroed_scratch(stream, extent.zeroed_bytes)?;
        // SAFETY: the arguments are those in decode.cu, and each kernel reads only the pieces that an
        // earlier one wrote. Whatever the scans hold, reads stay within the pieces and their padding,
        // and writes within the blocks that the plans made room for.
        unsafe {
            let mut pieces =
                memory::scratch::<Piece>(stream, extent.chunks as usize * CHUNK as usize)?;
            stream.launch(&self.synchronize, &by_chunk, (images, *count, input, &mut pieces))?;
            stream.launch(&self.stitch, &by_image, (images, input, &mut pieces, must_finish))?;
            stream.launch(
                &self.unpack,
                &by_chunk,
                (images, *count, input, &pieces, &mut zeroed),
            )?;
            stream.launch(&self.integrate, &by_image, (images, &mut zeroed))?;
        }
        Ok(zeroed)
    }

    /// Queues the inverse DCT. Returns the memory of the batch's surfaces.
    ///
    /// # Safety
    ///
    /// `coefficients` must be what [`unpack`](Self::unpack) returned for the batch, or its input if
    /// every image was unpacked by the host.
    pub unsafe fn transform(
        &self,
        stream: &Stream,
        batch: &Batch,
        coefficients: &DeviceBuffer<u8>,
    ) -> Result<DeviceBuffer<u8>> {
        let by_tile = LaunchConfig::new(batch.extent.tiles, TRANSFORM_THREADS);
        // SAFETY: the arguments are those in decode.cu, and the coefficients are where the images
        // say. The kernel writes every block of every plane, and only those are read later.
        unsafe {
            let mut planes = memory::scratch(stream, batch.extent.plane_bytes)?;
            let arguments = (batch.images()?, batch.count, coefficients, &mut planes);
            stream.launch(&self.transform, &by_tile, arguments)?;
            Ok(planes)
        }
    }
}
