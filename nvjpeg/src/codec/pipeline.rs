use std::sync::Arc;
use std::thread::JoinHandle;
use std::{fmt, panic, thread};

use super::feeder::Feeder;
use super::inbox::Inbox;
use super::window::Window;
use crate::engines::Lane;
use crate::job::Footprint;
use crate::{Codec, Error, Job, Result};

/// How far a [`Pipeline`] runs ahead of its consumer. It stops at whichever bound comes first, and
/// also when its jobs hold a quarter of the codec's [device memory](crate::CodecBuilder::device_memory),
/// or what keeps its engine busy: 2 GiB on an H100 and less on smaller GPUs, or 4 GiB under
/// [`Engine::Hardware`](crate::Engine::Hardware) and once progressive files have come. A job holds its device images from its start.
/// The codec's [host memory](crate::CodecBuilder::host_memory) bounds it too.
///
/// From the first [named file](crate::Decode::from_file) on, jobs are taken from the iterator before they
/// start: by up to 64 pictures, and one job more. Their files hold a quarter of the host bytes, on top.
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
pub struct Pipeline<Tag, T> {
    window: Arc<Window<Tag, T>>,
    feeder: Option<JoinHandle<()>>,
    codec: Codec,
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
    /// # fn load(codec: &Codec, paths: Vec<std::path::PathBuf>) -> nvjpeg::Result<()> {
    /// let jobs = paths.into_iter().map(|path| {
    ///     let job = Decode::from_file(&path);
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
        let window = Arc::new(Window::new(options.jobs, max));
        let feeder = Feeder {
            codec: Arc::downgrade(&self.0),
            origin: self.1,
            window: window.clone(),
            inbox: Inbox::new(),
        };
        let jobs = jobs.into_iter();
        let builder = thread::Builder::new().name("nvjpeg feeder".into());
        let feeder = builder.spawn(move || _ = feeder.feed(jobs))?;
        Ok(Pipeline { window, feeder: Some(feeder), codec: self.clone() })
    }
}

impl<Tag, T> Pipeline<Tag, T> {
    /// The next item of a pipeline whose threads are not there.
    fn next_orphan(&mut self, error: Error) -> Option<(Tag, Result<T>)> {
        let is_first = self.feeder.take().map(std::mem::forget).is_some();
        match self.window.take_orphan() {
            Ok((tag, mailbox, _)) => {
                std::mem::forget(mailbox);
                Some((tag, Err(error)))
            }
            // Ending here would pass for the end of the jobs.
            Err(is_fed) if is_first && !is_fed => panic!("{error}"),
            Err(_) => None,
        }
    }
}

impl<Tag, T> Iterator for Pipeline<Tag, T> {
    type Item = (Tag, Result<T>);

    fn next(&mut self) -> Option<Self::Item> {
        if let Err(error) = self.codec.1.check() {
            return self.next_orphan(error);
        }
        let Some((tag, mailbox, footprint)) = self.window.take() else {
            return self
                .feeder
                .take()?
                .join()
                .map_or_else(|panic| panic::resume_unwind(panic), |()| None);
        };
        let result = mailbox.wait();
        self.window.release(footprint);
        Some((tag, result))
    }
}

impl<Tag, T> std::iter::FusedIterator for Pipeline<Tag, T> {}

impl<Tag, T> Drop for Pipeline<Tag, T> {
    fn drop(&mut self) {
        if self.codec.1.check().is_err() {
            return std::mem::forget((self.window.clone(), self.feeder.take()));
        }
        self.window.close();
    }
}

impl<Tag, T> fmt::Debug for Pipeline<Tag, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pipeline").field("in_flight", &self.window.count()).finish()
    }
}
