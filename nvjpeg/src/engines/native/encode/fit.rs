//! The launches of `fit.cu`.

#![allow(unsafe_code)]

use cuda_stream::{DeviceBuffer, Kernel, LaunchConfig, Stream};

use super::abi::{Codes, Counts, Definition, FIT_THREADS, SEQUENTIAL_TABLES};
use super::sequential::Quantized;
use crate::Result;
use crate::gpu::{Gpu, code, memory};

pub(super) struct FitKernels {
    count_tiles: Kernel,
    fit_tables: Kernel,
    measure_tiles: Kernel,
}

/// Huffman tables that were made on the GPU.
pub(super) struct Fitted {
    pub codes: DeviceBuffer<Codes>,
    pub definitions: DeviceBuffer<Definition>,
    pub count: usize,
}

impl FitKernels {
    pub fn load(gpu: &Gpu) -> Result<Self> {
        let module = code!("fit").load(gpu.device()?)?;
        Ok(Self {
            count_tiles: module.kernel("count_tiles")?,
            fit_tables: module.kernel("fit_tables")?,
            measure_tiles: module.kernel("measure_tiles")?,
        })
    }

    /// Makes `count` tables. `tally` queues the counting of their symbols, from zero.
    pub fn fit(
        &self,
        stream: &Stream,
        count: u32,
        tally: impl FnOnce(&mut DeviceBuffer<Counts>) -> Result<()>,
    ) -> Result<Fitted> {
        let by_table = LaunchConfig::new(count, FIT_THREADS);
        let count = count as usize;
        let mut counts = memory::zeroed_scratch::<Counts>(stream, count)?;
        tally(&mut counts)?;
        // SAFETY: `fit_tables` writes all of the first `count`, and no others are used.
        let mut codes = unsafe { memory::scratch::<Codes>(stream, count) }?;
        // SAFETY: it writes all of these too.
        let mut definitions = unsafe { memory::scratch::<Definition>(stream, count) }?;
        let arguments = (&counts, &mut codes, &mut definitions);
        // SAFETY: the arguments are those in fit.cu, each with an element for each thread block.
        unsafe { stream.launch(&self.fit_tables, &by_table, arguments) }?;
        Ok(Fitted { codes, definitions, count })
    }

    /// Makes the tables of each picture's one scan, and measures its tiles with them.
    ///
    /// # Safety
    ///
    /// Each picture's first table must be its index times [`SEQUENTIAL_TABLES`].
    pub unsafe fn fit_sequential(&self, stream: &Stream, batch: &mut Quantized) -> Result<Fitted> {
        let by_tile = batch.by_tile();
        let Quantized { pictures, count, tiles, .. } = batch;
        let fitted = self.fit(stream, *count * SEQUENTIAL_TABLES, |counts| {
            let arguments = (&*pictures, &*tiles, counts);
            // SAFETY: the arguments are those in fit.cu, with counts for each picture's tables.
            Ok(unsafe { stream.launch(&self.count_tiles, &by_tile, arguments) }?)
        })?;
        let arguments = (&*pictures, &fitted.codes, tiles);
        // SAFETY: the arguments are those in fit.cu, with codes for each picture's tables.
        unsafe { stream.launch(&self.measure_tiles, &by_tile, arguments) }?;
        Ok(fitted)
    }
}
