use std::collections::VecDeque;
use std::sync::{Arc, Weak};
use std::time::Duration;
use std::{fmt, panic};

use super::Shared;
use crate::gpu::tuning::FEWEST_PLANNING_THREADS;
use crate::job::{Mailbox, unplanned};
use crate::schedule::sync::{self, Condvar, JoinHandle, Mutex};
use crate::schedule::{Flow, FlowLimits};
use crate::{Codec, Error, Job, Result};

/// Yielded jobs are removed from the flow together, but never more than one for this many that are left.
const REMOVED_SHARE: usize = 16;

/// How far a [`Pipeline`] runs ahead of its consumer. It stops at whichever bound comes first, and also when its
/// jobs hold a quarter of the codec's [host](crate::CodecBuilder::host_memory) or
/// [device memory](crate::CodecBuilder::device_memory).
///
/// On the device, it runs only as far ahead as keeps the consumer from waiting. That is at most what keeps
/// the engine busy: 2 GiB of images on an H100 and less on smaller GPUs, or 8 GiB once progressive files have come.
///
/// What a job with a [named file](crate::Decode::from_file) holds is known only once that is read. So up to
/// 64 of those are taken from the iterator beyond the bytes: as many as fit a quarter of the host bytes,
/// going by the longest file so far.
///
/// ```
/// # use nvjpeg::{Decode, PipelineOptions};
/// # let codec = nvjpeg::Codec::new()?;
/// let jobs = (0..4).map(|number| (number, Decode::from_file("photo.jpg")));
/// let pipeline = codec.pipeline_with(jobs, &PipelineOptions::new().max_jobs(2))?;
/// assert_eq!(pipeline.count(), 4);
/// # Ok::<(), nvjpeg::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct PipelineOptions {
    jobs: usize,
    host_bytes: usize,
}

impl Default for PipelineOptions {
    fn default() -> Self {
        Self { jobs: 8192, host_bytes: 1 << 30 }
    }
}

impl PipelineOptions {
    /// At most 8,192 jobs, and 1 GiB of their inputs and outputs on the host.
    pub fn new() -> Self {
        Self::default()
    }

    /// Bounds the jobs that have been started but not yet yielded. 0 counts as 1.
    pub fn max_jobs(self, jobs: usize) -> Self {
        Self { jobs, ..self }
    }

    /// Bounds their inputs and outputs in host memory. The job that passes the bound is still started.
    pub fn max_host_bytes(self, host_bytes: usize) -> Self {
        Self { host_bytes, ..self }
    }
}

/// Yields each job's tag and result, in order; see [`Codec::pipeline`].
///
/// Dropping it cancels its jobs. A panic of the input iterator is passed on, after the results
/// before it. In a forked process it yields an error for each job that had started, and then ends;
/// with no such job to carry the error, it panics.
///
/// ```
/// # use nvjpeg::Decode;
/// # let codec = nvjpeg::Codec::new()?;
/// let widths = [80, 40].map(|width| (width, Decode::from_file("photo.jpg").fit_width(width)));
/// for (width, image) in codec.pipeline(widths)? {
///     assert_eq!(image?.width(), width);
/// }
/// # Ok::<(), nvjpeg::Error>(())
/// ```
pub struct Pipeline<Tag, T> {
    flow: Arc<Flow>,
    feed: Arc<Feed<Tag, T>>,
    /// Those that have been taken from the feed, many at a time.
    oldest: VecDeque<Fed<Tag, T>>,
    /// The first job that has not been removed from the flow.
    first_unremoved: u64,
    feeder: Option<JoinHandle<()>>,
    codec: Codec,
}

/// A job that has been taken from the caller's iterator.
struct Fed<Tag, T> {
    tag: Tag,
    mailbox: Arc<Mailbox<T>>,
    number: u64,
}

struct FedJobs<Tag, T> {
    jobs: VecDeque<Fed<Tag, T>>,
    has_ended: bool,
}

/// From the feeder to the consumer. A channel could not be looked at safely after a fork.
struct Feed<Tag, T> {
    fed: Mutex<FedJobs<Tag, T>>,
    has_more: Condvar,
}

/// The thread that runs the caller's iterator.
struct Feeder<Tag, T> {
    /// The iterator may keep the feeder for ever, and the feeder must not keep the codec then.
    codec: Weak<Shared>,
    /// With few workers, this thread has more time to spare for planning than they have.
    plans: bool,
    flow: Arc<Flow>,
    feed: Arc<Feed<Tag, T>>,
}

impl<Tag, T> Feeder<Tag, T> {
    fn run<J: Job<Output = T> + 'static>(self, jobs: impl Iterator<Item = (Tag, J)>) {
        cuda_stream::exempt_thread_from_capture();
        for (tag, job) in jobs {
            let (mailbox, reply) = Mailbox::new();
            let added = self.flow.add(unplanned(job, reply));
            match self.plans.then(|| self.codec.upgrade()).flatten() {
                Some(codec) => codec.scheduler.plan_here(&self.flow, added.admitted),
                None => self.flow.post(added.admitted),
            }
            self.feed.fed.lock().jobs.push_back(Fed { tag, mailbox, number: added.number });
            self.feed.has_more.notify_all();
            if !added.has_room && !self.flow.wait_for_room() {
                return;
            }
        }
    }
}

/// Tells the consumer that no more jobs come, also if the caller's iterator panics.
impl<Tag, T> Drop for Feeder<Tag, T> {
    fn drop(&mut self) {
        self.feed.fed.lock().has_ended = true;
        self.feed.has_more.notify_all();
    }
}

impl Codec {
    /// Runs `jobs`, of which there may be any number, ahead of the caller and in bounded memory.
    ///
    /// The iterator runs on a thread of its own, so it may wait for a network or a camera. Each job
    /// has a tag, which comes back beside its result.
    ///
    /// ```
    /// use nvjpeg::{Codec, Decode};
    ///
    /// # let codec = &nvjpeg::Codec::new()?;
    /// # let paths = vec![std::path::PathBuf::from("photo.jpg")];
    /// let jobs = paths.into_iter().map(|path| {
    ///     let job = Decode::from_file(&path);
    ///     (path, job)
    /// });
    /// for (path, image) in codec.pipeline(jobs)? {
    ///     println!("{}: {:?}", path.display(), image.map(|image| image.width()));
    /// }
    /// # Ok::<(), nvjpeg::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the thread cannot be started.
    pub fn pipeline<Tag, J>(
        &self,
        jobs: impl IntoIterator<Item = (Tag, J), IntoIter: Send + 'static>,
    ) -> Result<Pipeline<Tag, J::Output>>
    where
        Tag: Send + 'static,
        J: Job<Output: 'static> + 'static,
    {
        self.pipeline_with(jobs, &PipelineOptions::new())
    }

    /// As [`pipeline`](Self::pipeline), with other bounds.
    ///
    /// # Errors
    ///
    /// If the thread cannot be started.
    pub fn pipeline_with<Tag, J>(
        &self,
        jobs: impl IntoIterator<Item = (Tag, J), IntoIter: Send + 'static>,
        options: &PipelineOptions,
    ) -> Result<Pipeline<Tag, J::Output>>
    where
        Tag: Send + 'static,
        J: Job<Output: 'static> + 'static,
    {
        self.origin.check()?;
        let scheduler = &self.shared.scheduler;
        let host_bytes = options.host_bytes as u64;
        let flow = scheduler.flow(FlowLimits {
            host_bytes,
            jobs: options.jobs,
            is_pipeline: true,
            ..scheduler.flow_limits()
        });
        let fed = Mutex::new(FedJobs { jobs: VecDeque::new(), has_ended: false });
        let feed = Arc::new(Feed { fed, has_more: Condvar::default() });
        let feeder = Feeder {
            codec: Arc::downgrade(&self.shared),
            plans: scheduler.threads() < FEWEST_PLANNING_THREADS,
            flow: flow.clone(),
            feed: feed.clone(),
        };
        let jobs = jobs.into_iter();
        let feeder =
            sync::Builder::new().name("nvjpeg feeder".into()).spawn(move || feeder.run(jobs))?;
        Ok(Pipeline {
            flow,
            feed,
            oldest: VecDeque::new(),
            first_unremoved: 0,
            feeder: Some(feeder),
            codec: self.clone(),
        })
    }
}

impl<Tag, T> Pipeline<Tag, T> {
    /// The next item of a pipeline whose threads are not there.
    fn next_orphan(&mut self, error: Error) -> Option<(Tag, Result<T>)> {
        let is_first = self.feeder.take().map(std::mem::forget).is_some();
        let mut has_ended = false;
        if let Some(mut fed) = self.feed.fed.try_lock() {
            self.oldest.append(&mut fed.jobs);
            has_ended = fed.has_ended;
        }
        let Some(Fed { tag, mailbox, .. }) = self.oldest.pop_front() else {
            // Ending here would pass for the end of the jobs.
            assert!(has_ended || !is_first, "{error}");
            return None;
        };
        std::mem::forget(mailbox);
        Some((tag, Err(error)))
    }
}

impl<Tag, T> Iterator for Pipeline<Tag, T> {
    type Item = (Tag, Result<T>);

    fn next(&mut self) -> Option<Self::Item> {
        if let Err(error) = self.codec.origin.check() {
            return self.next_orphan(error);
        }
        if self.oldest.is_empty() {
            let has_news = |fed: &FedJobs<Tag, T>| fed.has_ended || !fed.jobs.is_empty();
            let mut fed =
                self.feed.has_more.wait_until(self.feed.fed.lock(), Duration::MAX, has_news);
            std::mem::swap(&mut self.oldest, &mut fed.jobs);
        }
        let Some(Fed { tag, mailbox, number }) = self.oldest.pop_front() else {
            return self
                .feeder
                .take()?
                .join()
                .map_or_else(|panic| panic::resume_unwind(panic), |()| None);
        };
        let result = mailbox.try_take().unwrap_or_else(|| {
            let start = sync::now();
            self.flow.hurry(number);
            let result = mailbox.wait();
            self.flow.note_wait(start..sync::now());
            result
        });
        // With many small jobs, the feeder and this thread would take turns at the flow's lock for each.
        let unremoved = (number + 1 - self.first_unremoved) as usize;
        if unremoved * REMOVED_SHARE > self.oldest.len() {
            self.flow.remove(self.first_unremoved..=number);
            self.first_unremoved = number + 1;
        }
        Some((tag, result))
    }
}

impl<Tag, T> std::iter::FusedIterator for Pipeline<Tag, T> {}

impl<Tag, T> Drop for Pipeline<Tag, T> {
    fn drop(&mut self) {
        if self.codec.origin.check().is_err() {
            let oldest = std::mem::take(&mut self.oldest);
            return std::mem::forget((
                self.flow.clone(),
                self.feed.clone(),
                oldest,
                self.feeder.take(),
            ));
        }
        self.flow.close();
        // The iterator may keep the feeder, and with it the feed, for ever.
        let untaken = std::mem::take(&mut self.feed.fed.lock().jobs);
        self.oldest.iter().chain(&untaken).for_each(|job| job.mailbox.abandon());
    }
}

impl<Tag, T> fmt::Debug for Pipeline<Tag, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pipeline").field("in_flight", &self.flow.jobs()).finish()
    }
}
