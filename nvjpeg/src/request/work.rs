//! What the engines are given: one picture to decode or encode, fully planned.
//!
//! A *weight* measures the time and the memory that a picture takes, in samples.

use std::sync::Arc;

use cuda_stream::Event;

use super::{EncodeOptions, Excerpt, Flaws, Geometry, Method, Output, Pixels, Place, Source};
use crate::image::Memory;
use crate::{Process, Result};

/// What even the smallest picture weighs.
const SET_UP: u64 = 8192;
/// A photo of ordinary quality weighs less than this for each byte of its file.
const PHOTO_WEIGHT_PER_BYTE: u64 = 18;
/// Copying pixels to pinned memory makes an encode this many times as much work for the host.
const HOST_PIXEL_FACTOR: u64 = 4;

pub(crate) enum Work<'a> {
    Decode(DecodeWork<'a>),
    Encode(EncodeWork<'a>),
    /// It has been enqueued on a caller's stream, and its memory has gone back to the caller.
    HandedOver,
}

impl<'a> Work<'a> {
    pub fn as_decode(&mut self) -> Option<&mut DecodeWork<'a>> {
        if let Self::Decode(work) = self { Some(work) } else { None }
    }

    pub fn as_encode(&self) -> Option<&EncodeWork<'a>> {
        if let Self::Encode(work) = self { Some(work) } else { None }
    }

    /// Those that it is given, in the place of a file.
    fn pixels(&self) -> Option<&Pixels<'a>> {
        match self {
            Self::Decode(work) => work.source.pixels.as_deref(),
            Self::Encode(work) => Some(&work.pixels),
            Self::HandedOver => None,
        }
    }

    pub fn weight(&self) -> u64 {
        match self {
            Self::Decode(work) => work.weight(),
            Self::Encode(work) => work.weight(),
            Self::HandedOver => 0,
        }
    }

    /// What it counts for when parts are joined into a batch.
    pub fn bulk(&self) -> u64 {
        if let Self::Decode(work) = self { work.bulk() } else { self.weight() }
    }

    pub fn input_bytes(&self) -> u64 {
        let file =
            if let Self::Decode(work) = self { work.source.jpeg.as_bytes().len() } else { 0 };
        self.pixels().map_or(file, |pixels| pixels.view().layout().byte_len()) as u64
    }

    /// The most host memory that it takes while it is being done in this way.
    pub fn host_bytes(&self, method: Method) -> u64 {
        match self {
            Self::Decode(work) => work.host_bytes(method),
            Self::Encode(work) => work.host_bytes(method),
            Self::HandedOver => 0,
        }
    }

    /// Events for the queued work that must end before its device memory can be used.
    pub fn earlier_uses(&mut self) -> Result<Vec<Event>> {
        let mut events = Vec::new();
        if let Some(view) = self.pixels().map(Pixels::view)
            && let Memory::Device(memory) = view.memory
        {
            events = memory.slice(view.layout().extent())?.pending_writes()?;
        }
        for output in self.as_decode().into_iter().flat_map(|work| &mut work.outputs) {
            if output.needs_device() && !matches!(output.place, Place::NewDevice) {
                let (_, memory) = output.place.view_mut()?.into_device_parts()?;
                events.extend(memory.pending_uses()?);
            }
        }
        Ok(events)
    }

    /// Undoes the choices of a lane that has failed.
    pub fn start_over(&mut self) {
        let outputs = self.as_decode().into_iter().flat_map(|work| &mut work.outputs);
        outputs.filter(|output| output.anywhere).for_each(|output| output.place = Place::NewHost);
    }
}

pub(crate) struct DecodeWork<'a> {
    pub source: Source<'a>,
    /// One for each size that is wanted.
    pub outputs: Vec<Output<'a>>,
    /// What the caller calls the file.
    pub name: Option<Arc<str>>,
    /// Set by the engine, as it prepares.
    pub flaws: Flaws,
    /// Set by the scheduler, if a blocking call waits for it and the codec has nothing else to do.
    pub is_lone: bool,
}

impl DecodeWork<'_> {
    /// What its outputs show, which differ only in their framing.
    pub fn excerpt(&self) -> Excerpt {
        let stored = (self.source.frame().width, self.source.frame().height);
        let Some(output) = self.outputs.first() else { return Excerpt::whole(stored) };
        let excerpt = Excerpt::behind(&output.geometry, stored);
        // Signed samples cannot be averaged as they are stored.
        if output.is_signed { Excerpt { reduce: 1, ..excerpt } } else { excerpt }
    }

    pub fn weight(&self) -> u64 {
        let frame = self.source.frame();
        let bytes_per_sample = match frame.process {
            // Its differences are kept beside its samples.
            Process::Lossless => 4,
            _ => frame.precision.div_ceil(8).into(),
        };
        let entropy_coding = 4 * self.source.jpeg.as_bytes().len() as u64;
        let is_ordinary = bytes_per_sample == 1 && frame.components().len() <= 3;
        // Pixels for the host pass through working memory, and others are written in their place.
        let of_output = |output: &Output<'_>| {
            let own = output.layout.byte_len() as u64 / if output.accepts_device() { 4 } else { 1 };
            own + 4 * bytes_per_sample * pixels_between(output, is_ordinary)
        };
        let outputs: u64 = self.outputs.iter().map(of_output).sum();
        SET_UP + frame.padded_samples() * bytes_per_sample + entropy_coding + outputs
    }

    /// What it counts for in filling a batch. Huffman decoding has a thread for every so many bytes,
    /// and takes as long for few as for many, so more pictures with little detail go together.
    pub fn bulk(&self) -> u64 {
        let weight = self.weight();
        (PHOTO_WEIGHT_PER_BYTE * self.source.jpeg.as_bytes().len() as u64).clamp(weight / 3, weight)
    }
}

/// Those of the images that the GPU makes on its way to `output`.
fn pixels_between(output: &Output<'_>, is_ordinary_file: bool) -> u64 {
    let Geometry { window, size, resize, .. } = output.geometry;
    let area = |(width, height): (u32, u32)| u64::from(width) * u64::from(height);
    let halfway = resize.map_or(0, |scaling| area(scaling.halfway(window, size)));
    if !output.takes_passes() {
        0
    } else if is_ordinary_file && output.convolution().is_some() {
        halfway
    } else {
        area(window) + halfway + resize.map_or(0, |_| area(size))
    }
}

pub(crate) struct EncodeWork<'a> {
    pub pixels: Pixels<'a>,
    pub options: EncodeOptions,
    /// The metadata, ready to insert.
    pub segments: Vec<u8>,
}

impl<'a> EncodeWork<'a> {
    pub fn new(pixels: Pixels<'a>, options: EncodeOptions) -> Result<Self> {
        options.check(pixels.view().layout())?;
        pixels.view().check_aligned()?;
        Ok(Self { segments: options.segments(pixels.view().layout())?, pixels, options })
    }

    pub fn pixel_count(&self) -> u64 {
        let (width, height) = self.pixels.view().layout().size();
        u64::from(width) * u64::from(height)
    }

    pub fn weight(&self) -> u64 {
        let factor = match self.pixels.view().memory {
            Memory::Host(_) => HOST_PIXEL_FACTOR,
            Memory::Device(_) => 1,
        };
        SET_UP + 3 * factor * self.pixel_count()
    }
}
