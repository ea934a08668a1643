//! A pipeline's jobs from their start until they are yielded, and the bounds on them.

use std::collections::VecDeque;
use std::ops::ControlFlow::{self, Break, Continue};
use std::sync::Arc;

use parking_lot::{Condvar, Mutex};

use crate::job::{Footprint, Mailbox};
use crate::schedule::lock_promptly;

pub(super) type Entry<Tag, T> = (Tag, Arc<Mailbox<T>>, Footprint);

struct State<Tag, T> {
    jobs: VecDeque<Entry<Tag, T>>,
    /// Of the jobs that have not been yielded.
    count: usize,
    held: Footprint,
    /// It grows to what the lanes of its jobs need.
    max: Footprint,
    is_fed: bool,
    is_closed: bool,
}

pub(super) struct Window<Tag, T> {
    state: Mutex<State<Tag, T>>,
    has_room: Condvar,
    has_job: Condvar,
    max_jobs: usize,
}

impl<Tag, T> Window<Tag, T> {
    pub fn new(max_jobs: usize, max: Footprint) -> Self {
        let state = State {
            jobs: VecDeque::new(),
            count: 0,
            held: Footprint::default(),
            max,
            is_fed: false,
            is_closed: false,
        };
        Self {
            state: Mutex::new(state),
            has_room: Condvar::new(),
            has_job: Condvar::new(),
            max_jobs,
        }
    }

    pub fn count(&self) -> usize {
        self.state.lock().count
    }

    pub fn max_host_bytes(&self) -> usize {
        self.state.lock().max.host
    }

    /// Whether it is below `sixteenths` of its bounds.
    fn is_below(&self, state: &State<Tag, T>, sixteenths: usize) -> bool {
        let below = |used: usize, max: usize| used < max - max / 16 * (16 - sixteenths);
        state.count == 0
            || (below(state.count, self.max_jobs)
                && below(state.held.host, state.max.host)
                && below(state.held.device, state.max.device))
    }

    /// Adds a job whose lanes want a window of `device_bytes`, and waits for room for another. It
    /// breaks if the pipeline has been dropped.
    pub fn add(&self, entry: Entry<Tag, T>, device_bytes: usize) -> ControlFlow<()> {
        let mut state = lock_promptly(&self.state);
        if state.is_closed {
            entry.1.abandon();
            return Break(());
        }
        state.held.add(entry.2);
        state.jobs.push_back(entry);
        state.count += 1;
        state.max.device = state.max.device.max(device_bytes);
        self.has_job.notify_one();
        self.has_room.wait_while(&mut state, |state| !state.is_closed && !self.is_below(state, 16));
        if state.is_closed { Break(()) } else { Continue(()) }
    }

    pub fn end_feed(&self) {
        self.state.lock().is_fed = true;
        self.has_job.notify_one();
    }

    /// The oldest job, or `None` at the end. It counts until it is [released](Self::release).
    pub fn take(&self) -> Option<Entry<Tag, T>> {
        let mut state = lock_promptly(&self.state);
        self.has_job.wait_while(&mut state, |state| state.jobs.is_empty() && !state.is_fed);
        state.jobs.pop_front()
    }

    /// As [`take`](Self::take), in a process that has no feeder. The error says whether the feed
    /// is known to have ended.
    pub fn take_orphan(&self) -> Result<Entry<Tag, T>, bool> {
        let mut state = self.state.try_lock().ok_or(false)?;
        state.jobs.pop_front().ok_or(state.is_fed)
    }

    pub fn release(&self, footprint: Footprint) {
        let mut state = lock_promptly(&self.state);
        state.count -= 1;
        state.held.subtract(footprint);
        // Waking the feeder for every single job would cost more than the job.
        if self.is_below(&state, 15) {
            self.has_room.notify_one();
        }
    }

    /// Cancels the jobs, and ends the feeder.
    pub fn close(&self) {
        let mut state = self.state.lock();
        state.is_closed = true;
        let jobs = std::mem::take(&mut state.jobs);
        drop(state);
        self.has_room.notify_one();
        jobs.iter().for_each(|(_, mailbox, _)| mailbox.abandon());
    }
}
