//! What the engines are given: one picture to decode or encode, fully planned.

use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;

use cuda_stream::Event;

use super::{
    EncodeOptions, Excerpt, FilePlace, Flaws, Pixels, Place, Source, Treatment, View, Wanted,
};
use crate::coefficients::Header;
use crate::image::Memory;
use crate::{Coefficients, Error, ImageView, Result};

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

    /// Of the pixels or the coefficients that it is given, in the place of a file.
    fn given_memory(&self) -> Result<Option<Memory<'_>>> {
        match self {
            Self::Decode(work) => work.source.pixels.as_deref().map(Pixels::memory).transpose(),
            Self::Encode(work) => work.input.memory().map(Some),
            Self::HandedOver => Ok(None),
        }
    }

    pub fn input_bytes(&self) -> u64 {
        let bytes = match self {
            Self::Decode(DecodeWork { source: Source { pixels: Some(pixels), .. }, .. }) => {
                pixels.view().layout().byte_len()
            }
            Self::Decode(work) => work.source.jpeg.as_bytes().len(),
            Self::Encode(work) => work.input.byte_len(),
            Self::HandedOver => 0,
        };
        bytes as u64
    }

    /// Events for the queued work that must end before its device memory can be used.
    pub fn earlier_uses(&mut self) -> Result<Vec<Event>> {
        let mut events = Vec::new();
        if let Some(Memory::Device(memory)) = self.given_memory()? {
            events = memory.pending_writes()?;
        }
        for view in self.as_decode().into_iter().flat_map(|work| &mut work.views) {
            if view.needs_device() && !matches!(view.place, Place::NewDevice) {
                let (_, memory) = view.place.view_mut()?.into_device_parts()?;
                events.extend(memory.pending_uses()?);
            }
        }
        Ok(events)
    }

    /// Undoes the choices of a lane that has failed.
    pub fn start_over(&mut self) {
        let views = self.as_decode().into_iter().flat_map(|work| &mut work.views);
        views.filter(|view| view.anywhere).for_each(|view| view.place = Place::NewHost);
    }
}

pub(crate) struct DecodeWork<'a> {
    pub source: Source<'a>,
    /// The pictures that are wanted of it.
    pub views: Vec<View<'a>>,
    /// Set by the engine, if the source's treatment stops at them.
    pub coefficients: Option<Box<Coefficients>>,
    /// What the caller calls the file.
    pub name: Option<Arc<str>>,
    /// Set by the engine, as it prepares.
    pub flaws: Flaws,
    /// Set by the scheduler, if a blocking call waits for it and the codec has nothing else to do.
    pub is_lone: bool,
    /// On a caller's stream, no other engine can have it once it has been enqueued.
    pub has_one_try: bool,
}

impl DecodeWork<'_> {
    /// Whether finishing it copies nothing to the host.
    pub fn stays_on_device(&self) -> bool {
        let downloads = matches!(self.source.treatment, Treatment::Coefficients(Wanted::OnHost));
        !downloads && self.views.iter().all(View::accepts_device)
    }

    /// The device memory that painting it allocates for images.
    pub fn new_device_bytes(&self) -> u64 {
        let is_new = |view: &&View<'_>| {
            matches!(view.place, Place::NewDevice | Place::NewHost) && view.accepts_device()
        };
        self.views.iter().filter(is_new).map(|view| view.layout.byte_len() as u64).sum()
    }

    /// What its views need of the stored picture.
    pub fn excerpt(&self) -> Excerpt {
        let frame = self.source.frame();
        Excerpt::behind(&self.views).unwrap_or(Excerpt::whole((frame.width, frame.height)))
    }
}

/// Where an encode starts.
#[derive(Clone, Debug)]
pub(crate) enum Encodable<'a> {
    Pixels(Pixels<'a>),
    Coefficients(Arc<Coefficients>),
}

// It is only read, so no panic leaves it half changed.
impl UnwindSafe for Encodable<'_> {}
impl RefUnwindSafe for Encodable<'_> {}

impl Encodable<'_> {
    pub fn size(&self) -> (u32, u32) {
        match self {
            Self::Pixels(pixels) => pixels.view().layout().size(),
            Self::Coefficients(own) => (own.width(), own.height()),
        }
    }

    pub fn byte_len(&self) -> usize {
        match self {
            Self::Pixels(pixels) => pixels.view().layout().byte_len(),
            Self::Coefficients(own) => own.byte_len(),
        }
    }

    pub fn is_on_device(&self) -> bool {
        match self {
            Self::Pixels(pixels) => pixels.is_on_device(),
            Self::Coefficients(own) => own.buffer().is_some(),
        }
    }

    /// From its first byte to its last.
    pub fn memory(&self) -> Result<Memory<'_>> {
        match self {
            Self::Pixels(pixels) => pixels.memory(),
            Self::Coefficients(own) => own.memory(),
        }
    }
}

pub(crate) struct EncodeWork<'a> {
    pub input: Encodable<'a>,
    pub options: EncodeOptions,
    /// The metadata, ready to insert.
    pub segments: Vec<u8>,
    pub place: FilePlace,
}

impl<'a> EncodeWork<'a> {
    pub fn new(input: Encodable<'a>, options: EncodeOptions) -> Result<Self> {
        let segments = match &input {
            Encodable::Pixels(pixels) => {
                options.check(pixels.view().layout())?;
                pixels.view().check_aligned()?;
                options.segments(pixels.view().layout())?
            }
            Encodable::Coefficients(own) => options.segments_for(own)?,
        };
        Ok(Self { input, options, segments, place: FilePlace::New })
    }

    /// For an engine that is given nothing else.
    pub fn pixels(&self) -> Result<ImageView<'_>> {
        match &self.input {
            Encodable::Pixels(pixels) => Ok(pixels.view()),
            Encodable::Coefficients(_) => {
                Err(Error::internal("coefficients were taken for pixels"))
            }
        }
    }

    /// That of its file.
    pub fn header(&self) -> Header {
        match &self.input {
            Encodable::Pixels(pixels) => self.options.header(pixels.view().layout()),
            Encodable::Coefficients(own) => own.header.clone(),
        }
    }
}
