use std::collections::VecDeque;
use std::sync::{Arc, Weak};
use std::thread::JoinHandle;
use std::{fmt, panic, thread};

use parking_lot::{Condvar, Mutex};

use crate::engines::Lane;
use crate::job::{Footprint, Mailbox};
use crate::process::{Origin, exit};
use crate::schedule::lock_promptly;
use crate::{Codec, Error, Job, Result};

/// How far a [`Pipeline`] runs ahead of its consumer. It stops at whichever bound comes first, and
/// also when its jobs hold a quarter of the codec's [device memory](crate::CodecBuilder::device_memory),
/// or what keeps its engine busy: 2 GiB on an H100 and less on smaller GPUs, or 4 GiB under
/// [`Engine::Hardware`](crate::Engine::Hardware) and once progressive files have come. A job holds its device images from its start.
/// The codec's [host memory](crate::CodecBuilder::host_memory) bounds it too.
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

struct Window<Tag, T> {
    jobs: VecDeque<(Tag, Arc<Mailbox<T>>, Footprint)>,
    /// Of the jobs that have not been yielded.
    count: usize,
    held: Footprint,
    /// It grows to what the lanes of its jobs need.
    max: Footprint,
    fed: bool,
    closed: bool,
}

struct Shared<Tag, T> {
    window: Mutex<Window<Tag, T>>,
    has_room: Condvar,
    has_job: Condvar,
    max_jobs: usize,
}

impl<Tag, T> Shared<Tag, T> {
    /// Whether the window is below `sixteenths` of its bounds.
    fn is_below(&self, window: &Window<Tag, T>, sixteenths: usize) -> bool {
        let below = |used: usize, max: usize| used < max - max / 16 * (16 - sixteenths);
        window.count == 0
            || (below(window.count, self.max_jobs)
                && below(window.held.host, window.max.host)
                && below(window.held.device, window.max.device))
    }
}

/// Tells the consumer that no more jobs come, also if the caller's iterator panics.
struct EndOfFeed<'a, Tag, T>(&'a Shared<Tag, T>);

impl<Tag, T> Drop for EndOfFeed<'_, Tag, T> {
    fn drop(&mut self) {
        self.0.window.lock().fed = true;
        self.0.has_job.notify_one();
    }
}

/// Yields each job's tag and result, in order; see [`Codec::pipeline`].
///
/// Dropping it cancels its jobs. A panic of the input iterator is passed on, after the results
/// before it. In a forked process it yields an error for each job that had started, and then ends;
/// with no such job to carry the error, it panics.
pub struct Pipeline<Tag, T> {
    shared: Arc<Shared<Tag, T>>,
    feeder: Option<JoinHandle<()>>,
    codec: Codec,
}

impl Codec {
    /// Runs `jobs`, of which there may be any number, ahead of the caller and in bounded memory.
    ///
    /// The iterator runs on a thread of its own, so it may read files or wait for a camera. Each job
    /// has a tag, which comes back beside its result.
    ///
    /// ```
    /// use nvjpeg::{Codec, Decode};
    ///
    /// # fn load(codec: &Codec, paths: Vec<std::path::PathBuf>) -> nvjpeg::Result<()> {
    /// let jobs = paths.into_iter().map(|path| {
    ///     let job = std::fs::read(&path).map(Decode::new);
    ///     (path, job)
    /// });
    /// for (path, image) in codec.pipeline(jobs)? {
    ///     println!("{}: {:?}", path.display(), image.map(|image| image.width()));
    /// }
    /// # Ok(()) }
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
        self.1.check()?;
        let first_lane = self.0.planner.policy.decode_lanes()[0];
        let max = Footprint {
            host: options.host_bytes.min(self.0.pipeline_host_bytes),
            device: self.0.pipeline_device_bytes[first_lane.index()],
        };
        let shared = Arc::new(Shared {
            window: Mutex::new(Window {
                jobs: VecDeque::new(),
                count: 0,
                held: Footprint::default(),
                max,
                fed: false,
                closed: false,
            }),
            has_room: Condvar::new(),
            has_job: Condvar::new(),
            max_jobs: options.jobs,
        });
        // The source may keep the feeder for ever, and the feeder must not keep the codec then.
        let (codec, origin) = (Arc::downgrade(&self.0), self.1);
        let (fed, jobs) = (shared.clone(), jobs.into_iter());
        let feeder = thread::Builder::new()
            .name("nvjpeg feeder".into())
            .spawn(move || Self::feed(&codec, origin, jobs, &fed))?;
        Ok(Pipeline { shared, feeder: Some(feeder), codec: self.clone() })
    }

    fn feed<Tag, J: Job + 'static>(
        codec: &Weak<super::Shared>,
        origin: Origin,
        jobs: impl Iterator<Item = (Tag, J)>,
        shared: &Shared<Tag, J::Output>,
    ) {
        cuda_stream::exempt_thread_from_capture();
        let _end = EndOfFeed(shared);
        for (tag, job) in jobs {
            let Some(codec) = codec.upgrade().map(|codec| Self(codec, origin)) else { return };
            let (mailbox, mut tasks, footprint) = codec.start(job);
            for task in &mut tasks.decodes {
                // The pool then has its full size at once, and does not grow with each later delay of the
                // consumer. If there is no room now, the engine tries again.
                let _ = exit::delay_for(|| codec.0.planner.reserve(&mut task.work));
            }
            let lanes = tasks.decodes.iter().map(|task| task.lane().index());
            let wanted = lanes.map(|lane| codec.0.pipeline_device_bytes[lane]).fold(0, usize::max);
            codec.0.scheduler.push(tasks);
            let mut window = lock_promptly(&shared.window);
            if window.closed {
                return mailbox.abandon();
            }
            window.jobs.push_back((tag, mailbox, footprint));
            window.count += 1;
            window.max.device = window.max.device.max(wanted);
            window.held.add(footprint);
            shared.has_job.notify_one();
            shared
                .has_room
                .wait_while(&mut window, |window| !window.closed && !shared.is_below(window, 16));
            if window.closed {
                return;
            }
        }
    }
}

impl<Tag, T> Pipeline<Tag, T> {
    /// The next item of a pipeline whose threads are not there.
    fn next_orphan(&mut self, error: Error) -> Option<(Tag, Result<T>)> {
        let is_first = self.feeder.take().map(std::mem::forget).is_some();
        let mut window = self.shared.window.try_lock();
        match window.as_mut().and_then(|window| window.jobs.pop_front()) {
            Some((tag, mailbox, _)) => {
                std::mem::forget(mailbox);
                Some((tag, Err(error)))
            }
            // Ending here would pass for the end of the jobs.
            None if is_first && !window.is_some_and(|window| window.fed) => panic!("{error}"),
            None => None,
        }
    }
}

impl<Tag, T> Iterator for Pipeline<Tag, T> {
    type Item = (Tag, Result<T>);

    fn next(&mut self) -> Option<Self::Item> {
        if let Err(error) = self.codec.1.check() {
            return self.next_orphan(error);
        }
        let shared = &*self.shared;
        let mut window = lock_promptly(&shared.window);
        shared.has_job.wait_while(&mut window, |window| window.jobs.is_empty() && !window.fed);
        let next = window.jobs.pop_front();
        drop(window);
        let Some((tag, mailbox, footprint)) = next else {
            return self
                .feeder
                .take()?
                .join()
                .map_or_else(|panic| panic::resume_unwind(panic), |()| None);
        };
        let result = mailbox.wait();
        let mut window = lock_promptly(&shared.window);
        window.count -= 1;
        window.held.subtract(footprint);
        // Waking the feeder for every single job would cost more than the job.
        if shared.is_below(&window, 15) {
            shared.has_room.notify_one();
        }
        Some((tag, result))
    }
}

impl<Tag, T> std::iter::FusedIterator for Pipeline<Tag, T> {}

impl<Tag, T> Drop for Pipeline<Tag, T> {
    fn drop(&mut self) {
        if self.codec.1.check().is_err() {
            return std::mem::forget((self.shared.clone(), self.feeder.take()));
        }
        let mut window = self.shared.window.lock();
        window.closed = true;
        let jobs = std::mem::take(&mut window.jobs);
        drop(window);
        self.shared.has_room.notify_one();
        jobs.iter().for_each(|(_, mailbox, _)| mailbox.abandon());
    }
}

impl<Tag, T> fmt::Debug for Pipeline<Tag, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pipeline").field("in_flight", &self.shared.window.lock().count).finish()
    }
}
