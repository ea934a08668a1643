//! The long way through the pixel stage, for filters that overshoot or pick, windows and colour tables.
//!
//! The window is painted into working memory, `chain.cu` changes it there, and a last painting lays
//! it out. Each step is one launch for the whole batch.

mod abi;
mod launch;

use abi::{Pass, Recolor};
use bytemuck::Zeroable;
pub(super) use launch::{ChainKernels, ChainLaunches};

use super::descriptor::filter_code;
use super::{Agenda, Module, reserve};
use crate::pixels::{Matrix, Surface};
use crate::profile::ColorTable;
use crate::request::{Geometry, Output, Recoloring, Scaling, Space, Tone};
use crate::{Layout, PixelFormat, Result, SampleType};

/// A packed image in the batch's working memory.
#[derive(Clone)]
struct Slot {
    offset: usize,
    layout: Layout,
}

impl Slot {
    fn new(layout: Layout, scratch_end: &mut usize) -> Self {
        Self { offset: reserve(scratch_end, layout.byte_len()), layout }
    }

    fn address(&self, scratch: u64) -> u64 {
        scratch + self.offset as u64
    }

    fn pixel_bytes(&self) -> u32 {
        (self.layout.format().channels() * self.layout.sample_type().size()) as u32
    }
}

/// One output's steps, with their memory.
pub(super) struct Chain {
    recoloring: Option<Recoloring>,
    window: Slot,
    /// The fourth ink, for a table that takes it.
    black: Option<Slot>,
    /// What the two passes make.
    resized: Option<[Slot; 2]>,
}

impl Chain {
    /// The kernels that read its images. Those hold bytes even if a lossless file's planes do not.
    pub fn module(surface: &Surface) -> Module {
        if surface.precision == 8 { Module::Bytes } else { Module::Deep }
    }

    pub fn new(surface: &Surface, output: &Output<'_>, scratch_end: &mut usize) -> Result<Self> {
        let Geometry { window, size, resize, .. } = output.geometry;
        let space = output.working_space();
        let format = if space == Space::Gray { PixelFormat::Gray } else { PixelFormat::Rgbx };
        let sample_type =
            if Self::module(surface) == Module::Bytes { SampleType::U8 } else { SampleType::U16 };
        let mut slot = |(width, height), format| -> Result<Slot> {
            let layout = Layout::packed(width, height, format, sample_type, surface.precision)?;
            Ok(Slot::new(layout, scratch_end))
        };
        let has_inks = space == Space::Components(4);
        Ok(Self {
            recoloring: output.recoloring.clone(),
            window: slot(window, format)?,
            black: has_inks.then(|| slot(window, PixelFormat::Gray)).transpose()?,
            resized: match resize {
                Some(scaling) => {
                    Some([slot(scaling.halfway(window, size), format)?, slot(size, format)?])
                }
                None => None,
            },
        })
    }

    /// Adds the steps from a surface, which `module` paints, to an image.
    pub fn add_to(
        &self,
        agenda: &mut Agenda,
        scratch: u64,
        (module, (address, surface)): (Module, (u64, &Surface)),
        (geometry, tone): (&Geometry, &Tone),
        (to, layout): (u64, &Layout),
    ) -> Result<()> {
        let unresized = Geometry { resize: None, size: geometry.window, ..*geometry };
        let mut paint = |surface: &Surface, slot: &Slot| {
            let to = (slot.address(scratch), &slot.layout);
            agenda.first[module as usize].paints.add((address, surface), &unresized, tone, to)
        };
        match &self.black {
            Some(black) => {
                let [colors, fourth] = surface.split_inks();
                paint(&colors, &self.window)?;
                paint(&fourth, black)?;
            }
            None => paint(surface, &self.window)?,
        }

        if let Some(recoloring) = &self.recoloring {
            self.add_recoloring(recoloring, &mut agenda.chain, scratch)?;
        }
        let mut last = &self.window;
        if let Some((scaling, slots)) = geometry.resize.as_ref().zip(self.resized.as_ref()) {
            for (turn, slot) in slots.iter().enumerate() {
                let pass = Pass {
                    from: last.address(scratch),
                    to: slot.address(scratch),
                    max: (u16::MAX >> (16 - layout.precision())).into(),
                    padding: tone.padding.map(i32::from),
                    ..pass_between(last, slot, scaling, scaling.order[turn])
                };
                agenda.chain.add_pass(turn, pass, scaling)?;
                last = slot;
            }
        }

        // A window has changed the samples' range.
        let made = Surface::of_image(&last.layout.clone().with_precision(layout.precision()));
        let paints = &mut agenda.last[Module::for_any(&made) as usize].paints;
        paints.add(
            (last.address(scratch), &made),
            &Geometry::identity(made.size),
            tone,
            (to, layout),
        )
    }

    fn add_recoloring(
        &self,
        recoloring: &Recoloring,
        launches: &mut ChainLaunches,
        scratch: u64,
    ) -> Result<()> {
        let (width, height) = self.window.layout.size();
        let common = Recolor {
            pixels: self.window.address(scratch),
            count: u64::from(width) * u64::from(height),
            pixel_bytes: self.window.pixel_bytes(),
            ..Recolor::zeroed()
        };
        let recolor = match recoloring {
            Recoloring::Window(window) => Recolor {
                kind: abi::RECOLOR_WINDOW,
                low: window.low,
                gain: window.gain,
                max: window.max.into(),
                ..common
            },
            Recoloring::Table { table, is_ycck } => Recolor {
                kind: match (&self.black, is_ycck) {
                    (None, _) => abi::RECOLOR_RGB,
                    (Some(_), false) => abi::RECOLOR_CMYK,
                    (Some(_), true) => abi::RECOLOR_YCCK,
                },
                black: self.black.as_ref().map_or(0, |black| black.address(scratch)),
                table: launches.place_of(table),
                spacing: ColorTable::spacing(table.inputs),
                matrix: Matrix::new(Space::YCBCR, Space::Rgb, 8)
                    .rows
                    .map(|row| row.map(|x| x as i32)),
                ..common
            },
        };
        launches.add_recolor(recolor)
    }
}

/// The shape of the pass along `axis`.
fn pass_between(from: &Slot, to: &Slot, scaling: &Scaling, axis: usize) -> Pass {
    let sides = |slot: &Slot| [slot.layout.width(), slot.layout.height()];
    let content = scaling.content;
    Pass {
        start: scaling.start()[axis],
        step: scaling.step[axis],
        support: scaling.support(axis),
        slope: scaling.slope(axis),
        filter: filter_code(scaling.filter),
        axis: axis as u32,
        pixel_bytes: from.pixel_bytes(),
        lines: sides(from)[1 - axis],
        from_length: sides(from)[axis],
        to_length: sides(to)[axis],
        content_start: [content.x, content.y][axis],
        content_length: [content.width, content.height][axis],
        ..Pass::zeroed()
    }
}
