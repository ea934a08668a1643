//! Lays one part of a batch out for the kernels, as if it were the whole batch.

use std::ops::Range;

use bytemuck::Zeroable;

use super::abi::{
    Chain, Component, Image, PREDICTED_RUN, StuffedScan, TILE_TURNS, TRANSFORM_THREADS,
};
use super::content::Content;
use super::input::Input;
use super::kept::Keep;
use crate::coefficients::{Block, Header};
use crate::pixels::Surface;
use crate::request::{DecodeWork, Excerpt, Flaws, Owner, Source};
use crate::syntax::structure::Structure;
use crate::{Process, Result, software};

/// How much of each thing some images take.
#[derive(Clone, Copy, Default)]
pub(super) struct Extent {
    /// What the entropy decoding writes, but for its tables.
    pub unpacked_bytes: usize,
    /// The kernels' Huffman tables, which follow the whole batch's unpacked memory.
    pub lookup_bytes: usize,
    /// The scans that come from pinned memory, which follow the whole batch's other input.
    pub fetched_bytes: usize,
    pub plane_bytes: usize,
    pub sections: u32,
    pub chunks: u32,
    pub tiles: u32,
}

pub(super) const TILE_BLOCKS: u32 = TILE_TURNS * TRANSFORM_THREADS;

/// A line of the GPU's cache.
pub(super) const LINE_BYTES: usize = 128;

impl Extent {
    /// Makes room in the unpacked memory, from the start of a line. Returns its offset.
    pub fn take_unpacked(&mut self, bytes: usize) -> u64 {
        let offset = self.unpacked_bytes.next_multiple_of(LINE_BYTES);
        self.unpacked_bytes = offset + bytes;
        offset as u64
    }
}

/// A picture's planes, and the part of them that its views depend on.
pub(super) struct Planes {
    pub surface: Surface,
    /// `None` if they get all the coefficients, in the place of samples.
    excerpt: Option<Excerpt>,
}

impl Planes {
    /// The columns and rows of the wanted blocks of the frame's component number `index`, which has
    /// so many `across` and `down`.
    fn wanted_blocks(&self, index: usize, (across, down): (usize, usize)) -> [Range<u32>; 2] {
        let Some(excerpt) = &self.excerpt else { return [0..across as u32, 0..down as u32] };
        let under = |needed: Range<u32>, axis: usize, count: usize| {
            let (samples, pixels) = self.surface.channels[index].density[axis];
            let end = (needed.end * samples).div_ceil(8 * pixels);
            needed.start * samples / (8 * pixels)..end.min(count as u32)
        };
        [under(excerpt.needed_columns(), 0, across), under(excerpt.needed_rows(), 1, down)]
    }
}

pub(crate) struct Plan {
    pub(super) input: Input,
    pub(super) images: Vec<Image>,
    pub(super) scans: Vec<StuffedScan>,
    pub(super) chains: Vec<Chain>,
    /// One for each picture.
    pub(super) surfaces: Vec<Surface>,
    /// They keep the pinned scans alive.
    pub(super) owners: Vec<Owner>,
    /// One for each picture that stops at its coefficients.
    pub(super) keeps: Vec<Keep>,
    pub(super) extent: Extent,
}

impl Image {
    /// Adds the frame's component number `index`, with its blocks `across` and `down`, of which `h`
    /// by `v` are in an MCU.
    pub(super) fn push(
        &mut self,
        (planes, index): (&Planes, usize),
        (across, down): (usize, usize),
        (h, v): (u8, u8),
        quantization: [u16; 64],
    ) {
        let channel = &planes.surface.channels[index];
        let [columns, rows] = planes.wanted_blocks(index, (across, down));
        let component = Component {
            plane: channel.offset as u64,
            pitch: channel.pitch as u64,
            blocks_across: across as u32,
            block_count: (across * down) as u32,
            h: h.into(),
            v: v.into(),
            first_slot: self.mcu_blocks,
            first_block: self.block_count,
            wanted_left: columns.start,
            wanted_top: rows.start,
            wanted_across: columns.len() as u32,
            wanted_count: (columns.len() * rows.len()) as u32,
            first_tile: self.tile_count(),
            scan_count: 0,
            scans: 0,
            quantization,
        };
        self.mcu_blocks += component.h * component.v;
        self.block_count += component.block_count;
        self.components[self.component_count as usize] = component;
        self.component_count += 1;
    }

    fn tile_count(&self) -> u32 {
        self.components.iter().map(|own| own.wanted_count.div_ceil(TILE_BLOCKS)).sum()
    }
}

/// All of a DCT file's blocks, row by row, but for the place of their coefficients.
pub(super) fn whole_image(structure: &Structure<'_>, planes: &Planes) -> Image {
    let mut image = Image::zeroed();
    for (index, component) in structure.frame.components().iter().enumerate() {
        let blocks = structure.frame.padded_units(component);
        let factors = (component.h, component.v);
        image.push((planes, index), blocks, factors, structure.quantization(index));
    }
    image
}

impl Plan {
    pub(super) fn new(input: Input, pictures: usize) -> Self {
        Self {
            input,
            images: Vec::with_capacity(pictures),
            scans: Vec::with_capacity(pictures),
            chains: Vec::new(),

            owners: Vec::new(),
            surfaces: Vec::with_capacity(pictures),
            keeps: Vec::new(),
            extent: Extent::default(),
        }
    }

    /// Adds a picture, or else changes nothing. With an `owner`, its scans are fetched from where they
    /// lie. Returns the flaws that the host has found.
    pub(super) fn add(
        &mut self,
        work: &DecodeWork<'_>,
        content: &Content<'_>,
        owner: Option<Owner>,
    ) -> Result<Flaws> {
        let input_bytes = self.input.len();
        let [images, scans, chains] = [self.images.len(), self.scans.len(), self.chains.len()];
        let extent = self.extent;
        let surface = self.make_room_for_planes(&work.source);
        let keeps_coefficients = work.source.keeps_coefficients();
        let planes = Planes { surface, excerpt: (!keeps_coefficients).then(|| work.excerpt()) };
        let added = self.add_content(&work.source, content, &planes, owner.is_some());
        if added.is_err() {
            self.images.truncate(images);
            self.scans.truncate(scans);
            self.chains.truncate(chains);
            self.extent = extent;
            self.input.resize(input_bytes)?;
            return added;
        }
        if keeps_coefficients {
            let header = Header::of_file(&work.source.info, |index| content.quantization(index));
            let images = &self.images[images..];
            // Some scans leave out the blocks that only fill MCUs.
            let has_gaps =
                images.len() > 1 || images[0].block_count as usize != header.frame.unit_count();
            self.keeps.push(Keep { picture: self.picture(), header, has_gaps });
        }
        self.surfaces.push(planes.surface);

        self.owners.extend(owner);
        added
    }

    fn make_room_for_planes(&mut self, source: &Source<'_>) -> Surface {
        let frame = source.frame();
        let end = &mut self.extent.plane_bytes;
        if source.keeps_coefficients() {
            // They are written straight into a buffer of their own.
            let mut surface = Surface::of_components(source, size_of::<i16>(), &mut 0);
            for (index, channel) in
                surface.channels.iter_mut().enumerate().take(frame.components().len())
            {
                channel.offset = size_of::<Block>() * frame.unit_range(index).start;
            }
            return surface;
        }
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
        planes: &Planes,
        is_pinned: bool,
    ) -> Result<Flaws> {
        match content {
            Content::Scan(scan) => self.add_scan(scan, source.frame(), planes, is_pinned)?,
            Content::Scans(structure) => {
                for scan in &structure.scans {
                    self.add_scan(scan, structure.frame, planes, is_pinned)?;
                }
            }
            Content::Progression(structure) => {
                self.add_progression(structure, planes, is_pinned)?
            }
            Content::Coefficients(structure) => {
                let start = self.input.align()?;
                self.input.resize(start + 2 * structure.frame.padded_samples() as usize)?;
                let image = Image { blocks: start as u64, ..whole_image(structure, planes) };
                self.push(image, planes);
                let blocks = bytemuck::cast_slice_mut(&mut self.input.pinned[start..]);
                return software::unpack(source, structure, blocks);
            }
        }
        Ok(Flaws::default())
    }

    /// The number of the picture that is being added.
    pub(super) fn picture(&self) -> u32 {
        self.surfaces.len() as u32
    }

    pub(super) fn push(&mut self, mut image: Image, planes: &Planes) {
        image.picture = self.picture();
        image.precision = planes.surface.precision.into();
        image.keeps_coefficients = planes.excerpt.is_none().into();
        image.first_tile = self.extent.tiles;
        if image.predictor == 0 {
            self.extent.tiles += image.tile_count();
        }
        self.images.push(image);
    }
}
