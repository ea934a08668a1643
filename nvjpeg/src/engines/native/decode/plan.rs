//! Lays one part of a batch out for the kernels, as if it were the whole batch.

use bytemuck::Zeroable;
use cuda_stream::PinnedBuffer;

use super::abi::{Chain, Component, Image, PREDICTED_RUN, TRANSFORM_THREADS};
use super::content::Content;
use super::input::Input;
use crate::pixels::Surface;
use crate::request::Source;
use crate::syntax::marker::EOI;
use crate::syntax::structure::Structure;
use crate::{Process, Result, software};

/// How much of each thing some images take.
#[derive(Clone, Copy, Default)]
pub(super) struct Extent {
    /// Coefficients and DC values.
    pub zeroed_bytes: usize,
    pub plane_bytes: usize,
    pub chunks: u32,
    pub tiles: u32,
}

impl Extent {
    /// Makes room in the zeroed memory, on a line of the cache. Returns its offset.
    pub fn take_zeroed(&mut self, bytes: usize) -> u64 {
        let offset = self.zeroed_bytes.next_multiple_of(128);
        self.zeroed_bytes = offset + bytes;
        offset as u64
    }
}

pub(crate) struct Plan {
    pub(super) input: Input,
    pub(super) images: Vec<Image>,
    pub(super) chains: Vec<Chain>,
    /// One for each picture.
    pub(super) surfaces: Vec<Surface>,
    pub(super) extent: Extent,
}

impl Image {
    /// Adds the frame's component number `index`, with its blocks `across` and `down`, of which `h`
    /// by `v` are in an MCU.
    pub(super) fn push(
        &mut self,
        (surface, index): (&Surface, usize),
        (across, down): (usize, usize),
        (h, v): (u8, u8),
        quantization: [u16; 64],
    ) {
        let component = Component {
            plane: surface.channels[index].offset as u64,
            pitch: surface.channels[index].pitch as u64,
            blocks_across: across as u32,
            block_count: (across * down) as u32,
            h: h.into(),
            v: v.into(),
            first_slot: self.mcu_blocks,
            first_dc: self.block_count,
            quantization,
        };
        self.mcu_blocks += component.h * component.v;
        self.block_count += component.block_count;
        self.components[self.component_count as usize] = component;
        self.component_count += 1;
    }
}

/// All of a DCT file's blocks, row by row, but for the place of their coefficients.
pub(super) fn whole_image(structure: &Structure<'_>, surface: &Surface) -> Image {
    let mut image = Image::zeroed();
    for (index, component) in structure.frame.components().iter().enumerate() {
        let blocks = structure.frame.padded_units(component);
        let factors = (component.h, component.v);
        image.push((surface, index), blocks, factors, structure.quantization(index));
    }
    image
}

impl Plan {
    pub(super) fn new(input: PinnedBuffer<u8>, pictures: usize) -> Self {
        Self {
            input: Input(input),
            images: Vec::with_capacity(pictures),
            chains: Vec::new(),
            surfaces: Vec::with_capacity(pictures),
            extent: Extent::default(),
        }
    }

    /// Adds a picture, or else changes nothing. Returns whether it is cut off.
    pub(super) fn add(&mut self, source: &Source<'_>, content: &Content<'_>) -> Result<bool> {
        let before = (self.input.len(), self.images.len(), self.chains.len(), self.extent);
        let surface = self.make_room_for_planes(source);
        let added = self.add_content(source, content, &surface);
        if added.is_ok() {
            self.surfaces.push(surface);
        } else {
            let (input_bytes, images, chains, extent) = before;
            self.images.truncate(images);
            self.chains.truncate(chains);
            self.extent = extent;
            self.input.resize(input_bytes)?;
        }
        added
    }

    fn make_room_for_planes(&mut self, source: &Source<'_>) -> Surface {
        let frame = source.frame();
        let end = &mut self.extent.plane_bytes;
        if frame.process != Process::Lossless {
            return Surface::of_components(source, frame.precision.div_ceil(8).into(), end);
        }
        let width = frame.width.next_multiple_of(PREDICTED_RUN) as usize;
        Surface::of_planes(source, 2, end, |_| (width, frame.height as usize))
    }

    fn add_content(
        &mut self,
        source: &Source<'_>,
        content: &Content<'_>,
        surface: &Surface,
    ) -> Result<bool> {
        match content {
            Content::Scan(scan) => self.add_scan(scan, Some(EOI), source.frame(), surface)?,
            Content::Scans(structure) => {
                for scan in &structure.scans {
                    self.add_scan(scan, None, structure.frame, surface)?;
                }
            }
            Content::Progression(structure) => self.add_progression(structure, surface)?,
            Content::Coefficients(structure) => {
                let start = self.input.align()?;
                self.input.resize(start + 2 * structure.frame.padded_samples() as usize)?;
                let image = Image { coefficients: start as u64, ..whole_image(structure, surface) };
                self.push(image, surface);
                let blocks = bytemuck::cast_slice_mut(&mut self.input.0[start..]);
                return software::unpack(source, structure, blocks);
            }
        }
        Ok(false)
    }

    /// The number of the picture that is being added.
    pub(super) fn picture(&self) -> u32 {
        self.surfaces.len() as u32
    }

    pub(super) fn push(&mut self, mut image: Image, surface: &Surface) {
        image.picture = self.picture();
        image.precision = surface.precision.into();
        image.first_tile = self.extent.tiles;
        if image.predictor == 0 {
            self.extent.tiles += image.block_count.div_ceil(TRANSFORM_THREADS);
        }
        self.images.push(image);
    }
}
