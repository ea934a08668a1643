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
use crate::gpu::tuning::JOBS_PLANNED_AT_ONCE;
use crate::job::{Footprint, Planner, Reply};
use crate::process::exit;
use crate::schedule::{Tasks, lock_promptly};

type Jobs<J> = Vec<(J, Reply<<J as Job>::Output>)>;

struct Tray<J: Job> {
    jobs: Jobs<J>,
    /// The workers that have been called to start jobs, and have not yet left.
    hands: usize,
}

pub(super) struct Inbox<J: Job> {
    tray: Mutex<Tray<J>>,
    /// A bit for each lane that a job has gone to.
    lanes: AtomicUsize,
}

impl<J: Job<Output: 'static> + 'static> Inbox<J> {
    pub fn new() -> Arc<Self> {
        let tray = Mutex::new(Tray { jobs: Vec::new(), hands: 0 });
        Arc::new(Self { tray, lanes: AtomicUsize::new(0) })
    }

    /// Has a worker start `job`. Calling one takes the feeder as long as several jobs do, so it calls
    /// another only when those at work fall behind.
    pub fn leave(self: &Arc<Self>, job: J, reply: Reply<J::Output>, codec: &Shared) {
        let mut tray = lock_promptly(&self.tray);
        tray.jobs.push((job, reply));
        if tray.hands > 0 && tray.jobs.len() != JOBS_PLANNED_AT_ONCE {
            return;
        }
        tray.hands += 1;
        drop(tray);
        let (inbox, planner) = (self.clone(), codec.planner.clone());
        let mut is_first_turn = true;
        codec.scheduler.push_from(move || {
            let jobs = inbox.take(std::mem::take(&mut is_first_turn))?;
            Some(inbox.start_all(&planner, jobs))
        });
    }

    /// The jobs for a worker's turn. Only the last one at work takes more turns than its first.
    fn take(&self, is_first_turn: bool) -> Option<Jobs<J>> {
        let empty = Vec::with_capacity(JOBS_PLANNED_AT_ONCE);
        let mut tray = lock_promptly(&self.tray);
        if tray.jobs.is_empty() || (tray.hands > 1 && !is_first_turn) {
            tray.hands -= 1;
            return None;
        }
        Some(std::mem::replace(&mut tray.jobs, empty))
    }

    fn start_all(&self, planner: &Arc<Planner>, jobs: Jobs<J>) -> Tasks<'static> {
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
