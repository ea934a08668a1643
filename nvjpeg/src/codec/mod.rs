//! The codec, and the ways to hand it jobs.

mod builder;
mod feeder;
mod inbox;
mod on_stream;
mod overloaded;
mod pending;
mod pipeline;
mod readers;
mod window;

use std::cell::Cell;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

pub use builder::CodecBuilder;
use cuda_stream::Device;
pub use on_stream::{OnDevice, Outcomes};
pub use overloaded::Overloaded;
pub use pending::Pending;
pub use pipeline::{Pipeline, PipelineOptions};
use readers::Readers;

use crate::engines::{self, Lane};
use crate::gpu::tuning::JOBS_PLANNED_AT_ONCE;
use crate::handle::{Backend, Handle, Installation};
use crate::job::{
    Footprint, Mailbox, Planner, Reply, Started, Wakers, files_of, inputs_of, members_of,
};
use crate::process::{Origin, exit};
use crate::request::NamedFile;
use crate::schedule::{Arrival, Scheduler, Tasks};
use crate::{
    Decode, Decoded, Encode, EncodeInput, EncodeOptions, Encoded, Engine, HostImage, Input, Job,
    Result,
};

struct Shared {
    scheduler: Scheduler,
    planner: Arc<Planner>,
    /// The most that the jobs in one pipeline may hold; on the device, for each lane of decoding.
    pipeline_host_bytes: usize,
    pipeline_device_bytes: Vec<usize>,
    is_gpu_demanded: bool,
    readers: Arc<Readers>,
    wakers: Wakers,
}

/// Decodes and encodes JPEGs on one GPU, or on the CPU if there is none.
///
/// It owns worker threads, which sleep when idle, and pools of memory and of nvJPEG's states. Make
/// one and share it: clones are the same codec, and any number of threads may use it at once.
///
/// Threads and GPUs do not survive a `fork`, so in the child every call on an inherited codec is an
/// error. The process may exit with work in flight.
#[derive(Clone)]
pub struct Codec(Arc<Shared>, Origin);

impl Drop for Codec {
    fn drop(&mut self) {
        // Its threads could not be joined, nor its GPU's objects freed.
        if self.1.check().is_err() {
            std::mem::forget(self.0.clone());
        }
    }
}

/// The nvJPEG library that a codec uses.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct NvjpegInfo {
    /// Major, minor and patch.
    pub version: (u32, u32, u32),
    /// The library's file: a bare name if the system loader found it.
    pub path: PathBuf,
    /// The hardware JPEG decoders of the codec's GPU: 0 if it has none, or if there is no GPU.
    pub hardware_decoders: u32,
}

/// Jobs that may borrow. Dropping it waits until they have let go, on unwinding too.
struct Scope<T>(Vec<Arc<Mailbox<T>>>);

impl<T> Drop for Scope<T> {
    fn drop(&mut self) {
        self.0.iter().for_each(|mailbox| drop(mailbox.wait()));
    }
}

/// Starts a job that borrows nothing. Its files must have been read.
fn start<J: Job + 'static>(
    planner: &Arc<Planner>,
    job: J,
    reply: Reply<J::Output>,
) -> (Tasks<'static>, Footprint) {
    #[allow(unsafe_code)]
    // SAFETY: the job borrows nothing.
    let mut started = unsafe { Started::new() };
    let footprint = job.start(planner, reply, &mut started);
    (started.into_tasks(), footprint)
}

impl Codec {
    /// A codec with the default settings: GPU 0 if there is one, and every core.
    ///
    /// # Errors
    ///
    /// If its threads cannot be started. A missing GPU is not an error.
    pub fn new() -> Result<Self> {
        Self::builder().build()
    }

    /// The way to other settings.
    pub fn builder() -> CodecBuilder {
        CodecBuilder::default()
    }

    /// Decodes `jpeg` to upright RGB on the host. For anything else, [`run`](Self::run) a [`Decode`].
    ///
    /// # Errors
    ///
    /// If the file is bad or past a limit; see [`ErrorKind`](crate::ErrorKind).
    pub fn decode<'a>(&self, jpeg: impl Into<Input<'a>>) -> Result<Decoded<HostImage>> {
        self.run(Decode::new(jpeg))
    }

    /// Encodes host or device `pixels`. It is short for running an [`Encode`].
    ///
    /// # Errors
    ///
    /// If the options or the pixels are not valid for a JPEG.
    pub fn encode<'a>(
        &self,
        pixels: impl Into<EncodeInput<'a>>,
        options: &EncodeOptions,
    ) -> Result<Encoded> {
        self.run(Encode::new(pixels, options))
    }

    /// Runs one job, which may borrow, and waits for it.
    ///
    /// # Errors
    ///
    /// The job's.
    pub fn run<J: Job>(&self, job: J) -> Result<J::Output> {
        self.batch([job]).remove(0)
    }

    /// Runs all `jobs`, which may borrow, and waits for them. Each has its own result, in order.
    ///
    /// All the files and results are held at once. For more than fit in memory, use a [`pipeline`](Self::pipeline).
    pub fn batch<J: Job>(&self, jobs: impl IntoIterator<Item = J>) -> Vec<Result<J::Output>> {
        let Shared { planner, scheduler, .. } = &*self.0;
        let passed = Cell::new(None);
        let run_early = |tasks: &mut Tasks<'static>| {
            scheduler.push_early(tasks, passed.get().unwrap_or(0));
            passed.set(Some(tasks.decodes.len()));
        };
        let run = |tasks| scheduler.push_and_help(tasks, passed.get().is_some());
        self.run_borrowing(planner, jobs, run_early, run)
    }

    /// Starts `jobs`, hands their tasks to `run`, and waits for their results. Each task's
    /// [member](crate::schedule::Task::member) is counted on from those of the earlier jobs. Now and then,
    /// `run_early` may take some of the tasks so far.
    fn run_borrowing<J: Job>(
        &self,
        planner: &Arc<Planner>,
        jobs: impl IntoIterator<Item = J>,
        mut run_early: impl FnMut(&mut Tasks<'static>),
        run: impl FnOnce(Tasks<'static>),
    ) -> Vec<Result<J::Output>> {
        if let Err(error) = self.1.check() {
            return jobs.into_iter().map(|_| Err(error.clone())).collect();
        }
        let mut scope = Scope(Vec::new());
        #[allow(unsafe_code)]
        // SAFETY: `scope` waits for every reply before this function ends. On unwinding, `started`
        // is dropped first, and with it the replies of the tasks that were never queued.
        let mut started = unsafe { Started::new() };
        let mut earlier_members = 0;
        for (index, job) in self.0.readers.with_files_read(jobs).enumerate() {
            if index > 0 && index.is_multiple_of(JOBS_PLANNED_AT_ONCE) {
                run_early(started.tasks_mut());
            }
            let (mailbox, reply) = Mailbox::new();
            scope.0.push(mailbox);
            let decodes = started.tasks_mut().decodes.len();
            let encodes = started.tasks_mut().encodes.len();
            let members = members_of(&job);
            job.start(planner, reply, &mut started);
            let tasks = started.tasks_mut();
            tasks.decodes[decodes..].iter_mut().for_each(|task| task.member += earlier_members);
            tasks.encodes[encodes..].iter_mut().for_each(|task| task.member += earlier_members);
            earlier_members += members;
        }
        run(started.into_tasks());
        let mut unfinished = scope.0.iter().peekable();
        self.0.scheduler.look_out(|| {
            while unfinished.next_if(|mailbox| mailbox.is_done()).is_some() {}
            unfinished.peek().is_none()
        });
        // The last is usually done last, so this thread is woken about once.
        scope.0.last().map(|mailbox| mailbox.wait_timeout(std::time::Duration::MAX));
        let results = scope.0.iter().map(|mailbox| mailbox.wait()).collect();
        scope.0.clear();
        results
    }

    /// Starts `job` and returns at once. Jobs that wait at the same time share a batch.
    ///
    /// If the [queue](CodecBuilder::queue_capacity) is full, the job waits in line for room, with its
    /// input, and leaves the line if its [`Pending`] is dropped. That line has no bound: a server that
    /// must shed load uses [`try_submit`](Self::try_submit). A [named file](Decode::from_file) is read
    /// only once its job has room.
    pub fn submit<J: Job<Output: 'static> + 'static>(&self, job: J) -> Pending<J::Output> {
        if self.1.check().is_err() {
            return Pending::new(self.clone(), Mailbox::new().0, None);
        }
        let (mailbox, reply) = Mailbox::new();
        let files = files_of([&job]);
        let arrival = if files.is_empty() {
            Arrival::Started(start(&self.0.planner, job, reply).0)
        } else {
            self.start_when_read(job, files, reply)
        };
        Pending::new(self.clone(), mailbox, self.0.scheduler.push_bounded(arrival))
    }

    /// Has the readers read a submitted job's files, and a worker start it. Neither keeps the codec.
    fn start_when_read<J: Job<Output: 'static> + 'static>(
        &self,
        job: J,
        files: Vec<Arc<NamedFile>>,
        reply: Reply<J::Output>,
    ) -> Arrival {
        let readers = self.0.readers.clone();
        if let Err(error) = readers.start() {
            reply.refuse(error);
            return Arrival::Started(Tasks::default());
        }
        let (pictures, _) = inputs_of(&job);
        let planner = Arc::downgrade(&self.0.planner);
        let entrance = self.0.scheduler.entrance();
        let read = move |readers: &Readers| {
            let is_wanted = !reply.abandoned().is_set();
            if is_wanted {
                readers.read_all(&files);
            }
            entrance.start_read(pictures, move || {
                let planner = planner.upgrade().filter(|_| is_wanted);
                planner.map(|planner| start(&planner, job, reply).0).unwrap_or_default()
            });
        };
        Arrival::Unread { pictures, begin: Box::new(move || readers.run(read)) }
    }

    /// As [`submit`](Self::submit), but refuses the job if the queue is full.
    ///
    /// ```
    /// use nvjpeg::{Codec, Convert, Decode, EncodeOptions};
    ///
    /// async fn thumbnail(codec: &Codec, upload: Vec<u8>) -> nvjpeg::Result<Vec<u8>> {
    ///     let job = Convert::new(Decode::new(upload).fit(256, 256), &EncodeOptions::new());
    ///     Ok(codec.try_submit(job)?.await?.into_vec())
    /// }
    /// ```
    ///
    /// # Errors
    ///
    /// [`Overloaded`], which holds the job.
    pub fn try_submit<J: Job<Output: 'static> + 'static>(
        &self,
        job: J,
    ) -> Result<Pending<J::Output>, Overloaded<J>> {
        let is_full = self.1.check().is_ok() && self.0.scheduler.is_full();
        if is_full { Err(Overloaded::new(job)) } else { Ok(self.submit(job)) }
    }

    /// Pays the set-up costs now, instead of with the first pictures: it loads the kernels and, for
    /// one of nvJPEG's engines, makes its states. It takes up to a few seconds.
    ///
    /// # Errors
    ///
    /// If an engine that was demanded cannot be set up, or the native engine on a GPU that was
    /// demanded. Others are then simply left out.
    pub fn warm_up(&self) -> Result<()> {
        self.1.check()?;
        let Shared { scheduler, planner, is_gpu_demanded, .. } = &*self.0;
        let policy = &planner.policy;
        let backends = scheduler.backends();
        let warm_up = |engine: Engine, backend: &dyn engines::Backend| {
            let is_needed =
                policy.forced.is_some() || (*is_gpu_demanded && engine == Engine::Native);
            let outcome = exit::delay_for(|| backend.warm_up(scheduler.threads()));
            if is_needed { outcome } else { Ok(()) }
        };
        for lane in policy.decode_lanes() {
            warm_up(lane.engine(), &*backends.decoders[lane.index()])?;
        }
        for lane in policy.encode_lanes() {
            warm_up(lane.engine(), &*backends.encoders[lane.index()])?;
        }
        Ok(())
    }

    /// The codec's GPU, whose pools hold its images. Make streams from it to work on them.
    ///
    /// # Errors
    ///
    /// [`Unavailable`](crate::ErrorKind::Unavailable), which says what is missing and how to get it.
    pub fn device(&self) -> Result<&Device> {
        self.1.check()?;
        self.0.planner.platform.gpu.device()
    }

    /// Loads nvJPEG, which the hardware, gpu and hybrid engines need.
    ///
    /// # Errors
    ///
    /// [`Unavailable`](crate::ErrorKind::Unavailable), which says what was tried and what to install.
    pub fn nvjpeg(&self) -> Result<NvjpegInfo> {
        self.1.check()?;
        let installation =
            self.device().map_or_else(|_| Installation::load(), Installation::load_for)?;
        let hardware = self.device().and_then(|device| Handle::new(device, Backend::Hardware));
        Ok(NvjpegInfo {
            version: installation.version(),
            path: installation.path().into(),
            hardware_decoders: hardware.and_then(|handle| handle.hardware_decoders()).unwrap_or(0),
        })
    }
}

impl fmt::Debug for Codec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Codec")
            .field("threads", &self.0.scheduler.threads())
            .field("policy", &self.0.planner.policy)
            .finish()
    }
}
