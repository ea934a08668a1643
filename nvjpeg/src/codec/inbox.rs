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

/// A job that the feeder has left for a worker.
struct Slip<J: Job> {
    job: J,
    reply: Reply<J::Output>,
    /// Taken as the job arrives. Workers overtake each other, and results are yielded in order, so a
    /// job that queued behind younger ones would hold back all of theirs.
    serial: u64,
}

type Jobs<J> = Vec<Slip<J>>;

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

/// One of a tray's `hands`.
struct Hand<J: Job> {
    inbox: Arc<Inbox<J>>,
    has_had_a_turn: bool,
    has_left: bool,
}

impl<J: Job> Hand<J> {
    /// The jobs for a turn, or `None` as it leaves. Only the last one at work takes several turns.
    fn take(&mut self) -> Option<Jobs<J>> {
        let empty = Vec::with_capacity(JOBS_PLANNED_AT_ONCE);
        let mut tray = lock_promptly(&self.inbox.tray);
        if tray.jobs.is_empty() || (tray.hands > 1 && self.has_had_a_turn) {
            tray.hands -= 1;
            self.has_left = true;
            return None;
        }
        self.has_had_a_turn = true;
        Some(std::mem::replace(&mut tray.jobs, empty))
    }
}

/// After a panic, the jobs that nobody else would start report an error.
impl<J: Job> Drop for Hand<J> {
    fn drop(&mut self) {
        if self.has_left {
            return;
        }
        let mut tray = self.inbox.tray.lock();
        tray.hands -= 1;
        let stranded = (tray.hands == 0).then(|| std::mem::take(&mut tray.jobs));
        drop(tray);
        drop(stranded);
    }
}

impl<J: Job<Output: 'static> + 'static> Inbox<J> {
    pub fn new() -> Arc<Self> {
        let tray = Mutex::new(Tray { jobs: Vec::new(), hands: 0 });
        Arc::new(Self { tray, lanes: AtomicUsize::new(0) })
    }

    /// Has a worker start `job`. Calling one takes the feeder as long as several jobs do, so it calls
    /// another only when those at work fall behind.
    pub fn leave(self: &Arc<Self>, job: J, reply: Reply<J::Output>, codec: &Shared) {
        let serial = codec.scheduler.next_serial();
        let mut tray = lock_promptly(&self.tray);
        tray.jobs.push(Slip { job, reply, serial });
        if tray.hands > 0 && tray.jobs.len() != JOBS_PLANNED_AT_ONCE {
            return;
        }
        tray.hands += 1;
        drop(tray);
        let planner = codec.planner.clone();
        let mut hand = Hand { inbox: self.clone(), has_had_a_turn: false, has_left: false };
        codec.scheduler.push_from(move || {
            let jobs = hand.take()?;
            Some(hand.inbox.start_all(&planner, jobs))
        });
    }

    fn start_all(&self, planner: &Arc<Planner>, jobs: Jobs<J>) -> Tasks<'static> {
        let mut tasks = Tasks::default();
        for Slip { job, reply, serial } in jobs {
            // A job that panics reports an error as it is dropped, and must not take the others along.
            let started = catch_unwind(AssertUnwindSafe(|| self.start(planner, job, reply).0));
            let mut own = started.unwrap_or_default();
            own.set_serial(serial);
            tasks.append(own);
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

#[cfg(test)]
mod tests {
    use std::sync::mpsc::channel;

    use super::*;
    use crate::job::Mailbox;
    use crate::testing::noise_jpeg;
    use crate::{Codec, Decode, EncodeOptions, Engine};

    #[test]
    fn a_job_that_starts_late_goes_before_younger_ones() {
        let codec = Codec::builder().engine(Engine::Cpu).threads(1).build().unwrap();
        let scheduler = &codec.0.scheduler;
        let (release, gate) = channel::<()>();
        scheduler.push_from(move || gate.recv().ok().map(|()| Tasks::default()));

        // Each is large enough for a part of its own.
        let jpeg = noise_jpeg(1024, 1024, &EncodeOptions::new(), 0);
        let inbox = Inbox::new();
        let (older, reply) = Mailbox::new();
        inbox.leave(Decode::new(jpeg.clone()), reply, &codec.0);
        let (younger, reply) = Mailbox::new();
        scheduler.push(inbox.start(&codec.0.planner, Decode::new(jpeg), reply).0);
        drop(release);

        younger.wait().unwrap();
        assert!(older.is_done());
    }
}
