//! What a codec can be asked to do. Each job turns itself into tasks, and their outcome into a result.

mod coloring;
mod convert;
mod decode;
mod decoded;
mod destination;
mod encode;
mod gather;
mod planner;
mod random_crop;
mod reply;
mod shaping;
mod started;
mod tensor;
mod tensor_memory;
mod tensor_options;
mod wakers;

use std::sync::Arc;

pub use convert::{Convert, ConvertEach, Converted, KeepMetadata};
pub use decode::Decode;
pub(crate) use decode::named;
pub use decoded::Decoded;
pub use destination::{DecodeOnDevice, DecodeTo, Destination};
pub use encode::{Encode, EncodeInput, Encoded};
pub(crate) use planner::Planner;
pub use random_crop::RandomCrop;
pub(crate) use reply::{Mailbox, Reply};
pub(crate) use started::Started;
pub use tensor::{Element, Member, Tensor, TensorInput, ToTensor};
pub use tensor_memory::TensorMemory;
pub use tensor_options::{Resize, TensorLayout, TensorOptions};
pub(crate) use wakers::Wakers;

use crate::image::Memory;
use crate::request::NamedFile;
use crate::{Error, ImageView};

/// Something that a [`Codec`](crate::Codec) can run. It cannot be implemented outside this crate.
///
/// A `Result` of a job is a job too, whose error is its outcome. So a file that could not be read
/// keeps its place in a batch or a pipeline.
#[expect(private_bounds, reason = "it seals the trait")]
pub trait Job: Start<Self::Output> + Send + Sized {
    /// What it gives.
    type Output: Send;
}

/// Bytes that a job holds from its start until its result is taken.
#[derive(Clone, Copy, Default)]
pub(crate) struct Footprint {
    pub host: usize,
    pub device: usize,
}

impl Footprint {
    fn of_image(view: &ImageView<'_>) -> Self {
        let bytes = view.layout().byte_len();
        match view.memory {
            Memory::Host(_) => Self { host: bytes, device: 0 },
            Memory::Device(_) => Self { host: 0, device: bytes },
        }
    }

    pub fn add(&mut self, other: Self) {
        self.host += other.host;
        self.device += other.device;
    }

    pub fn subtract(&mut self, other: Self) {
        self.host -= other.host;
        self.device -= other.device;
    }
}

/// The files that `jobs` name.
pub(crate) fn files_of<'j, J: Job + 'j>(
    jobs: impl IntoIterator<Item = &'j J>,
) -> Vec<Arc<NamedFile>> {
    jobs.into_iter()
        .flat_map(|job| job.decodes())
        .filter_map(|decode| decode.jpeg.file())
        .cloned()
        .collect()
}

/// How many pictures `job` decodes, and the bytes of theirs that it holds already.
pub(crate) fn inputs_of(job: &impl Job) -> (usize, usize) {
    let bytes = job.decodes().map(|decode| decode.input_footprint().host).sum();
    (job.decodes().count(), bytes)
}

pub(crate) fn members_of(job: &impl Job) -> usize {
    job.members()
}

pub(crate) fn footprint_of(job: &impl Job) -> Option<Footprint> {
    job.footprint()
}

pub(crate) trait Start<Output> {
    /// What it decodes. Their files must be read before it starts.
    fn decodes(&self) -> impl Iterator<Item = &Decode<'_>>;

    /// How many outcomes it has in a call on a stream.
    fn members(&self) -> usize {
        1
    }

    /// What [`start`](Self::start) will return at most, if that is quick to tell.
    fn footprint(&self) -> Option<Footprint> {
        None
    }

    /// Adds the job's tasks to `queue`, or replies at once.
    fn start(self, planner: &Arc<Planner>, reply: Reply<Output>, queue: &mut Started) -> Footprint;
}

impl<J: Job, E: Into<Error> + Send> Job for Result<J, E> {
    type Output = J::Output;
}

impl<J: Job, E: Into<Error>> Start<J::Output> for Result<J, E> {
    fn decodes(&self) -> impl Iterator<Item = &Decode<'_>> {
        self.iter().flat_map(J::decodes)
    }

    fn footprint(&self) -> Option<Footprint> {
        self.as_ref().ok()?.footprint()
    }

    fn start(
        self,
        planner: &Arc<Planner>,
        reply: Reply<J::Output>,
        queue: &mut Started,
    ) -> Footprint {
        match self {
            Ok(job) => job.start(planner, reply, queue),
            Err(error) => reply.refuse(error.into()),
        }
    }
}
