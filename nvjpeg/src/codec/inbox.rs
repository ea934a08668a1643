//! A pipeline's jobs that the workers start.
//!
//! Starting a job takes a few microseconds, which is about what all the workers together need for a
//! small picture. So the feeder leaves to them each job whose size it can tell beforehand.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

use super::{Shared, start};
use crate::Job;
use crate::engines::{DecodeLane, Lane};
use crate::job::{Footprint, Planner, Reply};
use crate::process::exit;
use crate::schedule::{Tasks, lock_promptly};

pub(super) struct Inbox<J: Job> {
    jobs: Mutex<Vec<(J, Reply<J::Output>)>>,
    /// A bit for each lane that a job has gone to.
    lanes: AtomicUsize,
}

impl<J: Job<Output: 'static> + 'static> Inbox<J> {
    pub fn new() -> Arc<Self> {
        Arc::new(Self { jobs: Mutex::default(), lanes: AtomicUsize::new(0) })
    }

    /// Has a worker start `job`, with those that come until one is free.
    pub fn leave(self: &Arc<Self>, job: J, reply: Reply<J::Output>, codec: &Shared) {
        let mut jobs = lock_promptly(&self.jobs);
        jobs.push((job, reply));
        let is_first = jobs.len() == 1;
        drop(jobs);
        if is_first {
            let (inbox, planner) = (self.clone(), codec.planner.clone());
            codec.scheduler.push_from(move || inbox.start_all(&planner));
        }
    }

    fn start_all(&self, planner: &Arc<Planner>) -> Tasks<'static> {
        let jobs = std::mem::take(&mut *lock_promptly(&self.jobs));
        let mut tasks = Tasks::default();
        for (job, reply) in jobs {
            // A job that panics reports an error as it is dropped, and must not take the others along.
            let started = catch_unwind(AssertUnwindSafe(|| self.start(planner, job, reply).0));
            tasks.append(started.unwrap_or_default());
        }
        tasks
    }

    pub fn start(
        &self,
        planner: &Arc<Planner>,
        job: J,
        reply: Reply<J::Output>,
    ) -> (Tasks<'static>, Footprint) {
        let (mut tasks, footprint) = start(planner, job, reply);
        for task in &mut tasks.decodes {
            // The pool then has its full size at once, and does not grow with each later delay of the
            // consumer. If there is no room now, the engine tries again.
            let _ = exit::delay_for(|| planner.reserve(&mut task.work));
            if !self.has_used(task.lane()) {
                self.lanes.fetch_or(1 << task.lane().index(), Relaxed);
            }
        }
        (tasks, footprint)
    }

    pub fn has_used(&self, lane: DecodeLane) -> bool {
        self.lanes.load(Relaxed) & 1 << lane.index() != 0
    }
}
