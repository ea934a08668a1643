//! The engines. Each decodes or encodes a batch in three steps, none of which waits for the GPU:
//!
//! 1. **Prepare** one part of the batch, on any thread: validate, stage and plan.
//! 2. **Enqueue** all its parts on a stream: allocate, copy and launch.
//! 3. **Finish** once the stream has passed that: read what the GPU found. This may queue more work,
//!    after which the batch is finished again.

mod backends;
mod cpu;
mod host_memory;
mod lane;
mod native;
mod nvjpeg;
mod planes;
mod route;
mod weight;

use std::sync::Arc;

pub(crate) use backends::{Backends, Engines, Flight, Opaque, Product};
use cuda_stream::Stream;
pub(crate) use lane::Lane;
pub use native::{CapturedEncoder, FrameEncoder};
pub use route::Detour;
pub(crate) use route::{Policy, Route, is_light, objection_to_restarts};

use crate::gpu::Gpu;
use crate::gpu::tuning::{BatchLimits, Tuning};
use crate::pixels::gpu::Painter;
use crate::request::{DecodeWork, EncodeWork};
use crate::{Error, Result};

/// What a codec's engines share.
pub(crate) struct Platform {
    pub painter: Painter,
    pub gpu: Arc<Gpu>,
    pub tuning: Tuning,
}

/// What preparing made of one picture.
pub(crate) enum Admission<Product> {
    /// It goes on to be enqueued.
    Staged,
    /// It needed no GPU.
    Done(Product),
    Refused(Error),
}

impl<Product> Admission<Product> {
    fn staged_unless(outcome: Result<()>) -> Self {
        outcome.map_or_else(Self::Refused, |()| Self::Staged)
    }
}

/// One thread's share of a batch: what it staged, and an admission for each of its pictures.
pub(crate) struct Prepared<Staged, Product> {
    pub staged: Staged,
    pub admissions: Vec<Admission<Product>>,
}

impl<Picture> Prepared<Vec<Picture>, Vec<u8>> {
    /// For an encoder that stages each picture by itself.
    fn one_by_one(
        works: &[&EncodeWork<'_>],
        stage: impl Fn(&EncodeWork<'_>) -> Result<Picture>,
    ) -> Self {
        let mut staged = Vec::with_capacity(works.len());
        let admit = |work: &&EncodeWork<'_>| {
            Admission::staged_unless(stage(work).map(|picture| staged.push(picture)))
        };
        let admissions = works.iter().map(admit).collect();
        Self { staged, admissions }
    }
}

impl<Staged, Product> Prepared<Staged, Product> {
    fn map<S, P>(self, staged: fn(Staged) -> S, product: fn(Product) -> P) -> Prepared<S, P> {
        let convert = |admission| match admission {
            Admission::Staged => Admission::Staged,
            Admission::Done(own) => Admission::Done(product(own)),
            Admission::Refused(error) => Admission::Refused(error),
        };
        Prepared {
            staged: staged(self.staged),
            admissions: self.admissions.into_iter().map(convert).collect(),
        }
    }
}

/// Where a batch is enqueued.
#[derive(Clone, Copy)]
pub(crate) struct Target<'a> {
    pub stream: &'a Stream,
    /// On a caller's stream no picture gets a second try, all outputs are on the device, and the
    /// pictures are handed over before the batch is finished.
    pub is_callers: bool,
    /// Whether the batch cannot be finished before an earlier one of its pipeline is over.
    pub is_early: bool,
}

/// What finishing a batch came to.
pub(crate) enum Progress<Flight, Product> {
    /// More work has been queued on the stream.
    Again(Flight),
    /// The same, and the first pictures have these outcomes. They are no longer of the batch.
    Partly(Vec<Result<Product>>, Flight),
    /// The outcome of each picture that the batch still has.
    Done(Vec<Result<Product>>),
}

impl<Flight, Product> Progress<Flight, Product> {
    fn map<F, P>(self, flight: fn(Flight) -> F, product: fn(Product) -> P) -> Progress<F, P> {
        let products = |outcomes: Vec<Result<Product>>| {
            outcomes.into_iter().map(|own| own.map(product)).collect()
        };
        match self {
            Self::Again(own) => Progress::Again(flight(own)),
            Self::Partly(outcomes, own) => Progress::Partly(products(outcomes), flight(own)),
            Self::Done(outcomes) => Progress::Done(products(outcomes)),
        }
    }
}

pub(crate) trait Backend: Send + Sync + 'static {
    fn limits(&self) -> BatchLimits;

    /// Fails if the GPU lacks what it needs.
    fn check(&self) -> Result<()> {
        Ok(())
    }

    /// Pays the set-up costs of being used by `threads` at once.
    fn warm_up(&self, _threads: usize) -> Result<()> {
        Ok(())
    }
}

/// An error from a step fails all the pictures that the step was given.
pub(crate) trait Decoder: Backend {
    type Staged: Send + 'static;
    /// What is held while the GPU works. It may be dropped at any time.
    type Flight: Send + 'static;

    /// Only pictures of one group share a batch.
    fn group(&self, _work: &DecodeWork<'_>) -> u32 {
        0
    }

    fn prepare(&self, works: &mut [&mut DecodeWork<'_>]) -> Result<Prepared<Self::Staged, ()>>;

    /// `works` are those that the parts have staged, in their order.
    fn enqueue(
        &self,
        target: Target<'_>,
        parts: Vec<Self::Staged>,
        works: &mut [&mut DecodeWork<'_>],
    ) -> Result<Self::Flight>;

    /// `works` are those that have no outcome yet, or none if they were enqueued on a caller's stream.
    fn finish(
        &self,
        flight: Self::Flight,
        stream: &Stream,
        works: &mut [&mut DecodeWork<'_>],
    ) -> Result<Progress<Self::Flight, ()>>;
}

/// As [`Decoder`]. The product is the file, and the pixels are not needed once they are enqueued.
pub(crate) trait Encoder: Backend {
    type Staged: Send + 'static;
    type Flight: Send + 'static;

    fn prepare(&self, works: &[&EncodeWork<'_>]) -> Result<Prepared<Self::Staged, Vec<u8>>>;

    fn enqueue(
        &self,
        stream: &Stream,
        parts: Vec<Self::Staged>,
        works: &[&EncodeWork<'_>],
    ) -> Result<Self::Flight>;

    fn finish(
        &self,
        flight: Self::Flight,
        stream: &Stream,
    ) -> Result<Progress<Self::Flight, Vec<u8>>>;
}

/// All the views of `works`, in order.
fn views<'w, 'a>(
    works: &'w mut [&mut DecodeWork<'a>],
) -> impl Iterator<Item = &'w mut crate::request::View<'a>> {
    works.iter_mut().flat_map(|work| &mut work.views)
}
