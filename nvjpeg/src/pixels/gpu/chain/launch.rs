//! The launches of `chain.cu`.

use std::sync::Arc;

use cuda_stream::{Device, Kernel, LaunchConfig, Pending, PinnedBuffer, Pod, Stream};

use super::abi::{self, FILTER_WARPS, LINES_EACH, Pass, RECOLOR_THREADS, Recolor};
use crate::Result;
use crate::gpu::{code, memory};
use crate::pixels::gpu::descriptor::add_tiles;
use crate::profile::ColorTable;
use crate::request::{Filter, Scaling};

const WARP: u32 = 32;

pub(in crate::pixels::gpu) struct ChainKernels {
    recolor: Kernel,
    filter: Kernel,
}

/// A batch's steps between its two paintings.
#[derive(Default)]
pub(in crate::pixels::gpu) struct ChainLaunches {
    recolors: Vec<Recolor>,
    recolor_tiles: u32,
    /// Each picture's first, and its second.
    passes: [Vec<Pass>; 2],
    pass_tiles: [u32; 2],
    /// The colour tables and the nearest pixels' positions.
    data: Vec<u8>,
    tables: Vec<(Arc<ColorTable>, u64)>,
}

/// Returns their offset, which suits any of the kernels' types.
fn append<T: Pod>(data: &mut Vec<u8>, items: &[T]) -> usize {
    let offset = data.len().next_multiple_of(8);
    data.resize(offset, 0);
    data.extend_from_slice(bytemuck::cast_slice(items));
    offset
}

impl ChainLaunches {
    pub fn is_empty(&self) -> bool {
        self.recolors.is_empty() && self.passes[0].is_empty()
    }

    /// Pictures with one profile share its table.
    pub(super) fn place_of(&mut self, table: &Arc<ColorTable>) -> u64 {
        if let Some(&(_, place)) = self.tables.iter().find(|(known, _)| Arc::ptr_eq(known, table)) {
            return place;
        }
        let place = append(&mut self.data, &table.nodes) as u64;
        self.tables.push((table.clone(), place));
        place
    }

    pub(super) fn add_recolor(&mut self, recolor: Recolor) -> Result<()> {
        let tiles = recolor.count.div_ceil(RECOLOR_THREADS.into());
        self.recolors
            .push(Recolor { first_tile: add_tiles(&mut self.recolor_tiles, tiles)?, ..recolor });
        Ok(())
    }

    pub(super) fn add_pass(
        &mut self,
        turn: usize,
        mut pass: Pass,
        scaling: &Scaling,
    ) -> Result<()> {
        let axis = pass.axis as usize;
        if scaling.filter == Filter::Nearest {
            let positions = Vec::from_iter(scaling.nearest(axis, pass.from_length));
            pass.nearest = append(&mut self.data, &positions) as u64;
        }
        let line_groups = pass.lines.div_ceil(LINES_EACH);
        let (columns, rows) =
            if axis == 0 { (pass.to_length, line_groups) } else { (line_groups, pass.to_length) };
        pass.tiles_across = columns.div_ceil(WARP);
        let tiles = u64::from(pass.tiles_across) * u64::from(rows.div_ceil(FILTER_WARPS));
        pass.first_tile = add_tiles(&mut self.pass_tiles[turn], tiles)?;
        self.passes[turn].push(pass);
        Ok(())
    }
}

impl ChainKernels {
    pub fn load(device: &Device) -> Result<Self> {
        let module = code!("chain").load(device)?;
        Ok(Self { recolor: module.kernel("recolor")?, filter: module.kernel("filter")? })
    }

    /// # Safety
    ///
    /// The steps' addresses must be valid for what they describe, until the launches end.
    pub unsafe fn launch(
        &self,
        stream: &Stream,
        launches: ChainLaunches,
    ) -> Result<Pending<PinnedBuffer<u8>>> {
        let ChainLaunches { recolors, recolor_tiles, passes, pass_tiles, mut data, .. } = launches;
        let threads = abi::FILTER_THREADS;
        let steps = [
            (
                &self.recolor,
                recolor_tiles,
                RECOLOR_THREADS,
                append(&mut data, &recolors),
                recolors.len(),
            ),
            (&self.filter, pass_tiles[0], threads, append(&mut data, &passes[0]), passes[0].len()),
            (&self.filter, pass_tiles[1], threads, append(&mut data, &passes[1]), passes[1].len()),
        ];
        let (data, sent) = memory::upload(stream, &data)?;
        for (kernel, tiles, threads, offset, count) in steps {
            if tiles > 0 {
                let arguments = (data.slice(offset..)?, count as u32, &data);
                // SAFETY: the arguments are those in chain.cu, the steps' places in the data are
                // those of what was appended for them, and the caller vouches for the rest.
                unsafe { stream.launch(kernel, &LaunchConfig::new(tiles, threads), arguments) }?;
            }
        }
        Ok(sent)
    }
}
