//! Lays one part of a batch out for the kernels, as if it were the whole batch.

use bytemuck::Zeroable;
use cuda_stream::PinnedBuffer;
use smallvec::SmallVec;

use super::abi::{self, CHUNK, Component, Image, Interval, TRANSFORM_THREADS};
use crate::pixels::Surface;
use crate::request::Source;
use crate::syntax::entropy::{restart_code, unstuff};
use crate::syntax::frame::Frame;
use crate::syntax::marker::EOI;
use crate::syntax::scan::Scan;
use crate::{Error, Result, software};

const PIECE_BYTES: usize = abi::PIECE_BITS as usize / 8;
const MAX_TABLES: usize = abi::MAX_TABLES as usize;
const TABLE_BYTES: usize = abi::TABLE_BYTES as usize;
/// The kernels' vector loads need this, and their readers look this far past the last piece.
pub(super) const ALIGNMENT: usize = 16;
/// A scan's bits are counted in 32 bits.
const MAX_SCAN_BYTES: usize = 1 << 29;

/// How much of each thing some images take.
#[derive(Clone, Copy, Default)]
pub(super) struct Extent {
    /// Coefficients and DC values.
    pub zeroed_bytes: usize,
    pub plane_bytes: usize,
    pub chunks: u32,
    pub tiles: u32,
}

pub(crate) struct Plan {
    pub(super) input: PinnedBuffer<u8>,
    pub(super) images: Vec<Image>,
    pub(super) surfaces: Vec<Surface>,
    pub(super) extent: Extent,
}

/// The most input that [`Plan::add_scan`] or [`Plan::add_coefficients`] makes of `source`.
pub(super) fn input_bound(source: &Source<'_>, on_host: bool) -> usize {
    let fixed = size_of::<Image>() + MAX_TABLES * TABLE_BYTES + 4 * ALIGNMENT;
    if on_host {
        return fixed + 2 * source.frame().padded_samples() as usize;
    }
    let Ok(scan) = source.scans().and_then(|mut scans| scans.first_scan()) else { return fixed };
    // Each interval takes at least its marker from the file.
    let intervals = scan.intervals(source.frame()).1.min(scan.data.len() / 2 + 1);
    fixed + scan.data.len() + intervals * (PIECE_BYTES + 8)
}

impl Plan {
    pub(super) fn new(input: PinnedBuffer<u8>, pictures: usize) -> Self {
        Self {
            input,
            images: Vec::with_capacity(pictures),
            surfaces: Vec::with_capacity(pictures),
            extent: Extent::default(),
        }
    }

    /// Pads the input to the alignment, and returns its length.
    pub(super) fn align(&mut self) -> Result<usize> {
        self.input.resize(self.input.len().next_multiple_of(ALIGNMENT), 0)?;
        Ok(self.input.len())
    }

    /// Adds a file of one sequential Huffman scan, for the GPU to unpack.
    pub(super) fn add_scan(&mut self, source: &Source<'_>) -> Result<()> {
        let frame = source.frame();
        let scan = source.scans()?.first_scan()?;
        if !scan.parts.iter().map(|part| part.component).eq(0..frame.components().len()) {
            return Err(Error::unsupported("its components are out of order"));
        }
        let mut image = Image::zeroed();
        let start = self.align()?;
        let written = self.write_data(&scan, frame, &mut image);
        if let Err(error) = written.and_then(|()| self.write_tables(&scan, frame, &mut image)) {
            self.input.resize(start, 0)?;
            return Err(error);
        }

        let blocks = (frame.padded_samples() / 64) as usize;
        image.coefficients = self.extent.zeroed_bytes.next_multiple_of(128) as u64;
        image.dc = image.coefficients + 128 * blocks as u64;
        self.extent.zeroed_bytes = image.dc as usize + 2 * blocks.next_multiple_of(16);
        image.first_chunk = self.extent.chunks;
        self.extent.chunks += image.piece_count.div_ceil(CHUNK);
        self.push(image, source, |index| {
            scan.parts[index].quantization.map_or([0; 64], |table| table.values())
        });
        Ok(())
    }

    /// Unpacks any DCT file here. Returns whether it is cut off.
    pub(super) fn add_coefficients(&mut self, source: &Source<'_>) -> Result<bool> {
        let structure = source.structure()?;
        if structure.has_end && !structure.is_complete && structure.damage.is_none() {
            return Err(Error::unsupported(
                "only the CPU smooths the blocks of a progression that is left unfinished",
            ));
        }
        let start = self.align()?;
        self.input.resize(start + 2 * source.frame().padded_samples() as usize, 0)?;
        let blocks = bytemuck::cast_slice_mut(&mut self.input[start..]);
        let is_cut_off = match software::unpack(source, &structure, blocks) {
            Ok(is_cut_off) => is_cut_off,
            Err(error) => {
                self.input.resize(start, 0)?;
                return Err(error);
            }
        };
        let image = Image { coefficients: start as u64, ..Image::zeroed() };
        self.push(image, source, |index| structure.quantization(index));
        Ok(is_cut_off)
    }

    fn write_data(&mut self, scan: &Scan<'_>, frame: &Frame, image: &mut Image) -> Result<()> {
        let (interval_mcus, count) = scan.intervals(frame);
        let start = self.input.len();
        let mut intervals = SmallVec::<[Interval; 1]>::new();
        let mut from = 0;
        for index in 0..count {
            let begin = self.input.len();
            let mut copied = Ok(());
            let stop = unstuff(scan.data, from, |run| {
                if let Err(error) = self.input.extend_from_slice(run) {
                    copied = Err(error);
                }
            });
            copied?;
            // Whatever else may follow the data, the software decoder knows what to make of it.
            let expected = if index + 1 == count { EOI } else { restart_code(index) };
            let Some(marker) = stop.filter(|marker| marker.code == expected) else {
                return Err(Error::malformed("its scan does not end in the usual markers"));
            };
            from = marker.end;

            if self.input.len() - start >= MAX_SCAN_BYTES {
                return Err(Error::unsupported("its scan is 512 MiB or more"));
            }
            let bytes = self.input.len() - begin;
            let first_piece = ((begin - start) / PIECE_BYTES) as u32;
            intervals.push(Interval { first_piece, bits: 8 * bytes as u32 });
            self.input.resize(begin + bytes.max(1).next_multiple_of(PIECE_BYTES), 0)?;
        }
        image.data = start as u64;
        image.piece_count = ((self.input.len() - start) / PIECE_BYTES) as u32;
        self.input.extend_from_slice(&[0; ALIGNMENT])?;

        image.intervals = self.input.len() as u64;
        image.interval_count = count as u32;
        image.interval_mcus = interval_mcus as u32;
        Ok(self.input.extend_from_slice(bytemuck::cast_slice(&intervals))?)
    }

    fn write_tables(&mut self, scan: &Scan<'_>, frame: &Frame, image: &mut Image) -> Result<()> {
        image.tables = self.input.len() as u64;
        let parts = scan.mcu_parts(frame);
        let mut written = SmallVec::<[_; MAX_TABLES]>::new();
        let mut selectors = [0; 2];
        for (slot, &part) in parts.iter().enumerate() {
            for (class, table) in scan.parts[part].tables.into_iter().enumerate() {
                let known = written.iter().position(|&other| other == (class, table));
                let number = known.unwrap_or(written.len());
                if number == MAX_TABLES {
                    return Err(Error::unsupported("it has more than four Huffman tables"));
                }
                if known.is_none() {
                    written.push((class, table));
                    self.input.extend_from_slice(table.bytes())?;
                    self.input.resize(image.tables as usize + written.len() * TABLE_BYTES, 0)?;
                    image.is_ac |= (class as u32) << number;
                }
                selectors[class] |= (number as u32) << (3 * slot);
            }
        }
        [image.dc_tables, image.ac_tables] = selectors;
        image.table_count = written.len() as u32;

        // Blocks with the same tables cannot be told apart, so the state must not count them apart.
        let tables_of = |slot: usize| selectors.map(|all| all >> (3 * (slot % parts.len())) & 7);
        let repeats_after = |period: &usize| {
            (0..parts.len()).all(|slot| tables_of(slot) == tables_of(slot + period))
        };
        image.period = (1..parts.len()).find(repeats_after).unwrap_or(parts.len()) as u32;
        Ok(())
    }

    /// Describes the image's components, and makes room for its planes.
    fn push(
        &mut self,
        mut image: Image,
        source: &Source<'_>,
        quantization: impl Fn(usize) -> [u16; 64],
    ) {
        let frame = source.frame();
        let surface = Surface::of_components(source, 1, &mut self.extent.plane_bytes);
        for (index, component) in frame.components().iter().enumerate() {
            let (across, down) = frame.padded_units(component);
            let described = Component {
                plane: surface.channels[index].offset as u64,
                blocks_across: across as u32,
                block_count: (across * down) as u32,
                h: component.h.into(),
                v: component.v.into(),
                first_slot: image.mcu_blocks,
                first_dc: image.block_count,
                quantization: quantization(index),
            };
            image.mcu_blocks += described.h * described.v;
            image.block_count += described.block_count;
            image.components[index] = described;
        }
        image.mcus_across = frame.mcus().0 as u32;
        image.component_count = frame.components().len() as u32;
        image.first_tile = self.extent.tiles;
        self.extent.tiles += image.block_count.div_ceil(TRANSFORM_THREADS);
        self.images.push(image);
        self.surfaces.push(surface);
    }
}
