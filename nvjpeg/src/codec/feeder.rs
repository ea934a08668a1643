//! The thread that takes a pipeline's jobs from the caller's iterator, and starts them.

use std::ops::ControlFlow::{self, Break, Continue};
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, Weak, mpsc};
use std::{panic, thread};

use super::readers::Loan;
use super::window::Window;
use super::{Codec, Shared};
use crate::Job;
use crate::engines::Lane;
use crate::job::{Mailbox, files_of};
use crate::process::{Origin, exit};

/// How many files are asked of each reading thread before their jobs start, so that none is idle.
const FILES_AHEAD_PER_THREAD: usize = 4;
/// Those files may hold this fraction of the pipeline's host memory, on top of it.
const READ_AHEAD_SHARE: usize = 4;

pub(super) struct Feeder<Tag, T> {
    /// The source may keep the feeder for ever, and the feeder must not keep the codec then.
    pub codec: Weak<Shared>,
    pub origin: Origin,
    pub window: Arc<Window<Tag, T>>,
}

/// Tells the consumer that no more jobs come, also if the caller's iterator panics.
impl<Tag, T> Drop for Feeder<Tag, T> {
    fn drop(&mut self) {
        self.window.end_feed();
    }
}

impl<Tag: Send, T: Send> Feeder<Tag, T> {
    pub fn feed<J>(self, jobs: impl Iterator<Item = (Tag, J)> + Send) -> ControlFlow<()>
    where
        J: Job<Output = T> + 'static,
    {
        cuda_stream::exempt_thread_from_capture();
        let mut jobs = jobs.peekable();
        while let Some((_, job)) = jobs.peek() {
            let files = files_of([job]).len();
            if files > 0 {
                self.feed_reading_ahead(&mut jobs, files)?;
            }
            let Some((tag, job)) = jobs.next() else { break };
            self.start(tag, job)?;
        }
        Continue(())
    }

    fn codec(&self) -> ControlFlow<(), Codec> {
        self.codec.upgrade().map_or(Break(()), |codec| Continue(Codec(codec, self.origin)))
    }

    /// A job's size is known only from its files, so they are read before it has a place in the
    /// window. A second thread runs the iterator ahead for that: a source that waits must not keep
    /// the earlier jobs from starting. It leaves the jobs, and does not break, if that thread
    /// cannot be started.
    fn feed_reading_ahead<J>(
        &self,
        jobs: impl Iterator<Item = (Tag, J)> + Send,
        files_of_a_job: usize,
    ) -> ControlFlow<()>
    where
        J: Job<Output = T> + 'static,
    {
        let files_ahead = FILES_AHEAD_PER_THREAD * self.codec()?.0.readers.threads;
        let jobs_ahead = (files_ahead / files_of_a_job).min(self.window.max_jobs);
        let (sender, ahead) = mpsc::sync_channel(jobs_ahead);
        let free = Arc::new(AtomicUsize::new(self.window.max_host_bytes() / READ_AHEAD_SHARE));
        let run_ahead = move || {
            cuda_stream::exempt_thread_from_capture();
            for (tag, job) in jobs {
                let loan = Loan::new(&free);
                self.codec()?.0.readers.read_ahead(&files_of([&job]), loan.clone());
                if sender.send((tag, job, loan)).is_err() {
                    break;
                }
            }
            Break::<(), ()>(())
        };
        thread::scope(|scope| {
            let builder = thread::Builder::new().name("nvjpeg source".into());
            let Ok(source) = builder.spawn_scoped(scope, run_ahead) else { return Continue(()) };
            ahead.into_iter().try_for_each(|(tag, job, _loan)| self.start(tag, job))?;
            source.join().unwrap_or_else(|panic| panic::resume_unwind(panic))
        })
    }

    /// Returns when the window has room for another.
    fn start(&self, tag: Tag, job: impl Job<Output = T> + 'static) -> ControlFlow<()> {
        let codec = self.codec()?;
        codec.0.readers.read_all(&files_of([&job]));
        let (mailbox, reply) = Mailbox::new();
        let (mut tasks, footprint) = codec.start(job, reply);
        for task in &mut tasks.decodes {
            // The pool then has its full size at once, and does not grow with each later delay of the
            // consumer. If there is no room now, the engine tries again.
            let _ = exit::delay_for(|| codec.0.planner.reserve(&mut task.work));
        }
        let lanes = tasks.decodes.iter().map(|task| task.lane().index());
        let wanted = lanes.map(|lane| codec.0.pipeline_device_bytes[lane]).fold(0, usize::max);
        codec.0.scheduler.push(tasks);
        self.window.add((tag, mailbox, footprint), wanted)
    }
}
