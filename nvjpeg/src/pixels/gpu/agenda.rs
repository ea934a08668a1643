//! Gathers the passes of a batch's pictures into launches.

#![allow(unsafe_code)]

use cuda_stream::{LaunchConfig, Pending, PinnedBuffer, Pod, Stream};

use super::abi::{NO_TABLE, PAINT_THREADS, Paint, RESIZE_THREADS, Resize, Source, Target};
use super::data::Data;
use super::descriptor::{check_bounds, check_whole_runs, describe_source, describe_target};
use super::kernels::{Kernels, Module};
use super::steps::{Call, STEP_THREADS, SURVEY_THREADS};
use crate::pixels::Surface;
use crate::pixels::plan::{self, Pass, Plan, Reading};
use crate::request::{Space, Tone};
use crate::{Error, Layout, Result};

/// A surface, and the device memory in which it lies.
#[derive(Clone, Copy)]
pub(super) struct Input<'p> {
    pub surface: &'p Surface,
    pub address: u64,
    pub len: usize,
}

/// A plan, with the addresses of its memory.
pub(super) struct Placed<'p, 's> {
    pub plan: &'p Plan<'s>,
    pub decoded: Input<'p>,
    /// In which the decoded picture is read.
    pub space: Space,
    pub scratch: u64,
    /// The view's image.
    pub address: u64,
    pub layout: &'p Layout,
    pub tone: &'p Tone,
}

/// The first pass of each picture, or the second, and so on.
#[derive(Default)]
struct Round {
    paints: [Launch<Paint>; Module::ALL.len()],
    /// The plain sources that are painted in rows.
    rows: Launch<Paint>,
    resizes: [Launch<Resize>; Module::ALL.len()],
    /// The blocks of each module's first pass of resizing.
    slabs: [u32; Module::ALL.len()],
    /// Those of the `steps` that need one, with a block each.
    surveys: Launch<Call>,
    steps: Launch<Call>,
}

struct Launch<T> {
    pictures: Vec<T>,
    tiles: u32,
}

impl<T> Default for Launch<T> {
    fn default() -> Self {
        Self { pictures: Vec::new(), tiles: 0 }
    }
}

/// Counts `more` among a launch's `blocks`. Returns the number of the first.
fn add_blocks(blocks: &mut u32, more: u64) -> Result<u32> {
    let sum = i32::try_from(u64::from(*blocks) + more)
        .map_err(|_| Error::unsupported("the output is too large for one launch"))?;
    Ok(std::mem::replace(blocks, sum as u32))
}

pub(super) struct Agenda<'k> {
    kernels: &'k Kernels,
    rounds: Vec<Round>,
    data: Data,
    /// Those that a thread block takes, in the kernels that can take several.
    turns: u32,
}

impl<'k> Agenda<'k> {
    pub fn new(kernels: &'k Kernels, turns: u32) -> Self {
        Self { kernels, rounds: Vec::new(), data: Data::default(), turns }
    }

    pub fn add(&mut self, picture: &Placed<'_, '_>) -> Result<()> {
        for (number, pass) in picture.plan.passes.iter().enumerate() {
            if number == self.rounds.len() {
                self.rounds.push(Round::default());
            }
            let round = &mut self.rounds[number];
            if let plan::Kernel::Step(stepping) = &pass.kernel {
                let call = Call::new(stepping, pass, picture, &mut self.data)?;
                if stepping.survey.is_some() {
                    round.surveys.pictures.push(call);
                }
                let first_tile = add_blocks(&mut round.steps.tiles, call.tiles())?;
                round.steps.pictures.push(Call { first_tile, ..call });
            } else {
                let module =
                    self.kernels.module_for(pass, picture.decoded.surface, picture.space)?;
                let table = pass.kernel.reading().and_then(|reading| reading.table);
                let table =
                    table.map_or(NO_TABLE, |table| self.data.place_of(table, &table.nodes) as u32);
                round.add(picture, pass, Reader { module, table, turns: self.turns })?;
            }
        }
        Ok(())
    }

    /// Returns what the launches have been told, on its way to the device.
    ///
    /// # Safety
    ///
    /// The pictures' addresses must be valid for what they describe, until the launches end.
    pub unsafe fn launch(self, stream: &Stream) -> Result<Pending<PinnedBuffer<u8>>> {
        let Self { kernels, rounds, mut data, .. } = self;
        let mut queue = Vec::new();
        for round in &rounds {
            for module in Module::ALL {
                let index = module as usize;
                if let Some(list) = List::of(&round.resizes[index], &mut data) {
                    let readers = kernels.readers(module)?;
                    let blocks = |blocks| LaunchConfig::new(blocks, RESIZE_THREADS);
                    let wanted = round.resizes[index].pictures.iter().map(Resize::weighing_blocks);
                    let for_each_axis = wanted.fold(1, u32::max);
                    queue.push((&readers.weigh, blocks(2 * list.count * for_each_axis), list));
                    queue.push((&readers.resize_across, blocks(round.slabs[index]), list));
                    queue.push((&readers.resize_down, blocks(list.tiles), list));
                }
                if let Some(list) = List::of(&round.paints[index], &mut data) {
                    let config = LaunchConfig::new(list.tiles, PAINT_THREADS as u32);
                    queue.push((&kernels.readers(module)?.paint, config, list));
                }
            }
            if let Some(list) = List::of(&round.rows, &mut data) {
                let kernel = kernels.readers(Module::Plain)?.paint_rows.as_ref();
                let kernel = kernel.ok_or_else(|| Error::internal("no kernel paints rows"))?;
                queue.push((kernel, LaunchConfig::new(list.tiles, PAINT_THREADS as u32), list));
            }
            if let Some(list) = List::of(&round.surveys, &mut data) {
                let config = LaunchConfig::new(list.count, SURVEY_THREADS);
                queue.push((&kernels.steppers()?.survey, config, list));
            }
            if let Some(list) = List::of(&round.steps, &mut data) {
                let config = LaunchConfig::new(list.tiles, STEP_THREADS);
                queue.push((&kernels.steppers()?.run_step, config, list));
            }
        }
        let (data, sent) = data.send(stream, kernels.fetch()?)?;
        for (kernel, config, list) in queue {
            let arguments = (data.slice(list.offset..)?, list.count, &data);
            // SAFETY: every kernel of the pixel stage has these arguments, the places in the data are
            // those of what was appended, and the caller vouches for the rest.
            unsafe { stream.launch(kernel, &config, arguments) }?;
        }
        Ok(sent)
    }
}

/// A launch whose pictures are in the data.
#[derive(Clone, Copy)]
struct List {
    offset: usize,
    count: u32,
    tiles: u32,
}

impl List {
    /// `None` if it has no pictures.
    fn of<T: Pod>(launch: &Launch<T>, data: &mut Data) -> Option<Self> {
        let count = launch.pictures.len() as u32;
        (count > 0).then(|| Self {
            offset: data.append(&launch.pictures),
            count,
            tiles: launch.tiles,
        })
    }
}

/// The module that reads for a pass, the place of its colour table, and the turns of a thread block.
#[derive(Clone, Copy)]
struct Reader {
    module: Module,
    table: u32,
    turns: u32,
}

impl Round {
    /// Adds a pass that paints or resizes.
    fn add(&mut self, picture: &Placed<'_, '_>, pass: &Pass<'_>, reader: Reader) -> Result<()> {
        let Reader { module, table, turns } = reader;
        let working;
        let input = match &pass.from {
            None => picture.decoded,
            Some(image) => {
                let layout = image.layout()?;
                working = Surface::of_image(&layout);
                let address = picture.scratch + image.offset as u64;
                Input { surface: &working, address, len: layout.byte_len() }
            }
        };
        let (target, space) = match &pass.to {
            None => (
                describe_target(picture.address, picture.layout, picture.tone)?,
                Space::of(picture.layout),
            ),
            Some(image) => {
                let address = picture.scratch + image.offset as u64;
                (describe_target(address, &image.layout()?, &Tone::default())?, image.shape.space)
            }
        };
        if matches!(module, Module::Plain | Module::Altered) {
            check_whole_runs((input.address, input.surface), input.len)?;
        }
        match &pass.kernel {
            plan::Kernel::Paint(reading) if space == Space::Components(4) => {
                let [colors, black] = input.surface.split_inks();
                let first_three = Target { count: 3, ..target };
                let fourth = Target { channels: [target.channels[3]; 4], count: 1, ..target };
                self.paint(
                    reader,
                    Input { surface: &colors, ..input },
                    reading,
                    first_three,
                    Space::Rgb,
                )?;
                self.paint(reader, Input { surface: &black, ..input }, reading, fourth, Space::Gray)
            }
            plan::Kernel::Paint(reading) => self.paint(reader, input, reading, target, space),
            plan::Kernel::Resize(resizing) => {
                let Input { surface, address, len } = input;
                let Reading { reduce, orienting, .. } = resizing.reading;
                check_bounds(
                    surface,
                    reduce,
                    &orienting.part(resizing.resampling.input_region()),
                    len,
                )?;
                let source = Source {
                    table,
                    ..describe_source(address, surface, &resizing.reading, space)?
                };
                let resize = Resize::new(
                    resizing,
                    (source, surface.sample_bytes),
                    target,
                    picture.scratch,
                    turns,
                );
                let launch = &mut self.resizes[module as usize];
                let first_slab = add_blocks(&mut self.slabs[module as usize], resize.slabs())?;
                let first_tile = add_blocks(&mut launch.tiles, resize.tiles())?;
                launch.pictures.push(Resize { first_slab, first_tile, ..resize });
                Ok(())
            }
            plan::Kernel::Step(_) => Err(Error::internal("a step was taken for a painting")),
        }
    }

    fn paint(
        &mut self,
        Reader { module, table, turns }: Reader,
        input: Input<'_>,
        reading: &Reading<'_>,
        target: Target,
        space: Space,
    ) -> Result<()> {
        check_bounds(input.surface, reading.reduce, &reading.orienting, input.len)?;
        if reading.orienting.size != (target.width as u32, target.height as u32) {
            return Err(Error::internal("a painting does not fit its image"));
        }
        let source = describe_source(input.address, input.surface, reading, space)?;
        let paint = Paint::new(Source { table, ..source }, target);
        let (launch, paint, tiles) = match paint.in_rows(turns) {
            Some((paint, tiles)) if module == Module::Plain => (&mut self.rows, paint, tiles),
            _ => (&mut self.paints[module as usize], paint, paint.tiles()),
        };
        let first_tile = add_blocks(&mut launch.tiles, tiles)?;
        launch.pictures.push(Paint { first_tile, ..paint });
        Ok(())
    }
}
