//! The launches of `encode.cu`.

#![allow(unsafe_code)]

use cuda_stream::{DeviceBuffer, DeviceSlice, Kernel, LaunchConfig, Pending, PinnedBuffer, Stream};

use super::abi::{Claim, Codes, Picture, SCAN_THREADS, TILE_BLOCKS, Tile};
use super::file::standard_codes;
use crate::gpu::{Gpu, memory};
use crate::pixels::Matrix;
use crate::request::Space;
use crate::{Layout, PixelFormat, Result};

/// Describes packed planes, but for their address and their place in the launch.
pub(super) fn describe(layout: &Layout, quantization: &[[u8; 64]; 2]) -> Picture {
    let planes = layout.planes();
    let plane = |index: usize| planes[index.min(planes.len() - 1)];
    let (h, v) = layout.format().ratios(1);
    let mcus_across = layout.width().div_ceil(8 * h);
    let mcu_blocks = h * v + planes.len() as u32 - 1;
    // The DCT leaves its results eight times too large.
    let divisors = quantization.map(|table| table.map(|step| 8 * u32::from(step)));
    Picture {
        planes: [0, 1, 2].map(|index| plane(index).offset as u64),
        pixel_pitch: 0,
        matrix: [[0; 4]; 3],
        widths: [0, 1].map(|index| plane(index).row_bytes as i32),
        heights: [0, 1].map(|index| plane(index).rows as i32),
        h,
        v,
        mcus_across,
        mcu_blocks,
        block_count: mcus_across * layout.height().div_ceil(8 * v) * mcu_blocks,
        first_tile: 0,
        divisors,
        reciprocals: divisors.map(|table| table.map(|divisor| u32::MAX / divisor + 1)),
    }
}

/// The same picture, read from `pixels` without any planes being made, if the kernels can do that.
pub(super) fn describe_pixels(planes: &Picture, pixels: &Layout) -> Option<Picture> {
    let order = match pixels.format() {
        PixelFormat::Rgb => [0, 1, 2, 3],
        PixelFormat::Bgr => [2, 1, 0, 3],
        _ => return None,
    };
    let rows = Matrix::new(Space::Rgb, Space::YCBCR, 8).rows;
    (planes.h <= 2).then(|| Picture {
        planes: [0; 3],
        pixel_pitch: pixels.planes()[0].pitch as u64,
        matrix: rows.map(|row| order.map(|column| row[column] as i32)),
        ..*planes
    })
}

pub(super) struct Kernels {
    quantize: Kernel,
    measure: Kernel,
    emit: Kernel,
    codes: DeviceBuffer<Codes>,
    _sent: Pending<PinnedBuffer<Codes>>,
}

/// A batch whose blocks have been quantized, and whose bits have their places.
pub(super) struct Measured {
    pictures: DeviceBuffer<Picture>,
    count: u32,
    tiles: DeviceBuffer<Tile>,
    tile_count: u32,
    /// One for each picture, and one past them all.
    claims: DeviceBuffer<Claim>,
    _sent: Pending<PinnedBuffer<Picture>>,
}

impl Measured {
    pub fn block_count(&self) -> usize {
        self.tile_count as usize * TILE_BLOCKS as usize
    }

    pub fn download_claims(&self, stream: &Stream) -> Result<Pending<PinnedBuffer<Claim>>> {
        let claims = self.claims.slice(..=self.count as usize)?;
        Ok(stream.download_into(claims, memory::pinned(stream.device(), claims.len())?)?)
    }
}

impl Kernels {
    pub fn load(gpu: &Gpu) -> Result<Self> {
        let module = gpu.device()?.load_ptx(include_str!("encode.ptx"))?;
        let (codes, sent) = memory::upload(gpu.allocation_stream()?, &[standard_codes()])?;
        Ok(Self {
            quantize: module.kernel("quantize")?,
            measure: module.kernel("measure")?,
            emit: module.kernel("emit")?,
            codes,
            _sent: sent,
        })
    }

    /// # Safety
    ///
    /// Each picture must have been described from the layout of what is in its memory.
    pub unsafe fn measure(
        &self,
        stream: &Stream,
        mut pictures: Vec<Picture>,
        memories: &[DeviceSlice<'_, u8>],
    ) -> Result<Measured> {
        let count = pictures.len() as u32;
        let mut tile_count = 0;
        for picture in &mut pictures {
            picture.first_tile = tile_count;
            tile_count += picture.block_count.div_ceil(TILE_BLOCKS);
        }
        // SAFETY: `quantize` and `measure` write every entry that is read later.
        let mut tiles = unsafe { memory::scratch::<Tile>(stream, tile_count as usize) }?;
        let mut claims = memory::zeroed_scratch::<Claim>(stream, pictures.len() + 1)?;

        let (pictures, sent) = stream.enqueue(|op| {
            for (picture, &memory) in pictures.iter_mut().zip(memories) {
                let address = op.read(memory)? as u64;
                picture.planes = picture.planes.map(|offset| address + offset);
            }
            let (pictures, sent) =
                memory::upload(stream, &pictures).map_err(crate::Error::wrapped)?;
            let by_tile = LaunchConfig::new(tile_count, TILE_BLOCKS);
            let arguments = (&pictures, count, &self.codes, &mut tiles);
            // SAFETY: the arguments are those in encode.cu. It reads within the images, which the
            // caller vouches for and the enclosing operation tracks.
            unsafe { stream.launch(&self.quantize, &by_tile, arguments) }?;
            Ok((pictures, sent))
        })?;
        let by_picture = LaunchConfig::new(count, SCAN_THREADS);
        let arguments = (&pictures, &self.codes, &mut tiles, &mut claims);
        // SAFETY: the arguments are those in encode.cu, with a claim for each picture and one more.
        unsafe { stream.launch(&self.measure, &by_picture, arguments) }?;
        Ok(Measured { pictures, count, tiles, tile_count, claims, _sent: sent })
    }

    /// Queues the writing of the scans into new memory, if they fit `words`.
    pub fn emit(
        &self,
        stream: &Stream,
        batch: &Measured,
        words: usize,
    ) -> Result<DeviceBuffer<u32>> {
        let mut out = memory::zeroed_scratch(stream, words)?;
        let by_tile = LaunchConfig::new(batch.tile_count, TILE_BLOCKS);
        let Measured { pictures, count, tiles, claims, .. } = batch;
        let arguments = (pictures, *count, &self.codes, tiles, claims, &mut out, words as u64);
        // SAFETY: the arguments are those in encode.cu. It writes the very bits that were measured,
        // and only if they fit. Routing keeps out pictures whose count could overflow.
        unsafe { stream.launch(&self.emit, &by_tile, arguments) }?;
        Ok(out)
    }
}
