//! The thread that takes a pipeline's jobs from the caller's iterator, and starts them.

use std::collections::VecDeque;
use std::ops::ControlFlow::{self, Break, Continue};
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, Weak, mpsc};
use std::{panic, thread};

use super::inbox::Inbox;
use super::readers::{Loan, Readers};
use super::window::Window;
use super::{Codec, Shared};
use crate::Job;
use crate::engines::{DecodeLane, Lane};
use crate::gpu::tuning::FEWEST_PLANNING_THREADS;
use crate::job::{Mailbox, files_of, footprint_of, inputs_of};
use crate::process::Origin;

/// How many files are asked of each reading thread before their jobs start, so that none is idle.
const FILES_AHEAD_PER_THREAD: usize = 4;
/// Those files may hold this fraction of the pipeline's host memory, on top of it.
const READ_AHEAD_SHARE: usize = 4;

pub(super) struct Feeder<Tag, J: Job> {
    /// The source may keep the feeder for ever, and the feeder must not keep the codec then.
    pub codec: Weak<Shared>,
    pub origin: Origin,
    pub window: Arc<Window<Tag, J::Output>>,
    pub inbox: Arc<Inbox<J>>,
}

/// Tells the consumer that no more jobs come, also if the caller's iterator panics.
impl<Tag, J: Job> Drop for Feeder<Tag, J> {
    fn drop(&mut self) {
        self.window.end_feed();
    }
}

/// A job whose files are being read.
type Ahead<Tag, J> = (Tag, J, Arc<Loan>);

/// The thread that runs the iterator ahead of the feeder. A job's size is known only from its files,
/// so they are read before it has a place in the window. The feeder cannot do that itself, since a
/// source that waits would keep the earlier jobs from starting.
struct Scout<Tag, J> {
    readers: Weak<Readers>,
    free_bytes: Arc<AtomicUsize>,
    found: mpsc::Sender<Ahead<Tag, J>>,
    /// A message for each job that the feeder has taken.
    taken: mpsc::Receiver<()>,
}

impl<Tag, J: Job> Scout<Tag, J> {
    fn run(self, jobs: impl Iterator<Item = (Tag, J)>) -> Option<()> {
        cuda_stream::exempt_thread_from_capture();
        let most_pictures = FILES_AHEAD_PER_THREAD * self.readers.upgrade()?.threads;
        let mut sizes = VecDeque::new();
        let mut pictures_ahead = 0;
        for (tag, job) in jobs {
            let (pictures, bytes_in_memory) = inputs_of(&job);
            let loan = Loan::new(&self.free_bytes);
            let bound = if loan.grow(bytes_in_memory) { most_pictures } else { 0 };
            self.readers.upgrade()?.read_ahead(&files_of([&job]), loan.clone());
            self.found.send((tag, job, loan)).ok()?;
            // A job that has failed already has no picture, and must not be free.
            sizes.push_back(pictures.max(1));
            pictures_ahead += pictures.max(1);
            while pictures_ahead > bound {
                self.taken.recv().ok()?;
                pictures_ahead -= sizes.pop_front()?;
            }
        }
        Some(())
    }
}

impl<Tag: Send + 'static, J: Job<Output: 'static> + 'static> Feeder<Tag, J> {
    pub fn feed(self, jobs: impl Iterator<Item = (Tag, J)> + Send + 'static) -> ControlFlow<()> {
        cuda_stream::exempt_thread_from_capture();
        let mut jobs = jobs.peekable();
        while let Some((tag, job)) = jobs.next_if(|(_, job)| files_of([job]).is_empty()) {
            self.start(tag, job)?;
        }
        if jobs.peek().is_some() { self.feed_behind_a_scout(jobs) } else { Continue(()) }
    }

    fn codec(&self) -> ControlFlow<(), Codec> {
        self.codec.upgrade().map_or(Break(()), |codec| Continue(Codec(codec, self.origin)))
    }

    fn feed_behind_a_scout<I>(&self, mut jobs: I) -> ControlFlow<()>
    where
        I: Iterator<Item = (Tag, J)> + Send + 'static,
    {
        let (found, ahead) = mpsc::channel();
        let (receipts, taken) = mpsc::channel();
        let readers = Arc::downgrade(&self.codec()?.0.readers);
        let free_bytes =
            Arc::new(AtomicUsize::new(self.window.max_host_bytes() / READ_AHEAD_SHARE));
        let scout = Scout { readers, free_bytes, found, taken };
        // The jobs are handed over only once the thread is there, so that they are not lost with it.
        let (handover, handed) = mpsc::channel::<I>();
        let builder = thread::Builder::new().name("nvjpeg scout".into());
        let Ok(thread) = builder.spawn(move || scout.run(handed.recv().ok()?)) else {
            return jobs.try_for_each(|(tag, job)| self.read_and_start(tag, job));
        };
        let _ = handover.send(jobs);
        for (tag, job, _loan) in ahead {
            let _ = receipts.send(());
            self.read_and_start(tag, job)?;
        }
        thread.join().unwrap_or_else(|panic| panic::resume_unwind(panic));
        Continue(())
    }

    fn read_and_start(&self, tag: Tag, job: J) -> ControlFlow<()> {
        self.codec()?.0.readers.read_all(&files_of([&job]));
        self.start(tag, job)
    }

    /// The job's files must have been read. Returns when the window has room for another.
    fn start(&self, tag: Tag, job: J) -> ControlFlow<()> {
        let codec = self.codec()?;
        let (mailbox, reply) = Mailbox::new();
        let has_hands = codec.0.scheduler.threads() >= FEWEST_PLANNING_THREADS;
        let footprint = match has_hands.then(|| footprint_of(&job)).flatten() {
            Some(footprint) => {
                self.inbox.leave(job, reply, &codec.0);
                footprint
            }
            None => {
                let (tasks, footprint) = self.inbox.start(&codec.0.planner, job, reply);
                codec.0.scheduler.push(tasks);
                footprint
            }
        };
        let lanes = DecodeLane::ALL.iter().filter(|&&lane| self.inbox.has_used(lane));
        let wanted =
            lanes.map(|lane| codec.0.pipeline_device_bytes[lane.index()]).fold(0, usize::max);
        self.window.add((tag, mailbox, footprint), wanted)
    }
}
