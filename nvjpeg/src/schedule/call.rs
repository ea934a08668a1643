//! A blocking call. Its jobs may borrow, and its thread takes some of their steps.

use std::sync::Arc;
use std::time::Duration;

use super::Scheduler;
use super::account::Gauge;
use super::flow::{Flow, FlowLimits};
use super::planner::Planner;
use super::state::Taker;
use super::sync::{self, Condvar, Mutex};
use super::task::{Made, Unplanned};
use crate::Result;
use crate::gpu::tuning::{CALLERS_NAP, CALLERS_PAUSE, JOBS_PLANNED_AT_ONCE, LONGEST_SPIN};
use crate::request::Work;

/// Takes the outcome of a picture that has been enqueued on a caller's stream, on any thread.
pub(crate) type LaterOutcome = Box<dyn FnOnce(Result<Made>) + Send>;
/// Makes that for a picture, which it is given with its number in the call.
pub(crate) type StreamReport = Box<dyn Fn(usize, &Work<'_>) -> LaterOutcome + Send + Sync>;

#[derive(Default)]
struct Latch {
    is_open: Mutex<bool>,
    opened: Condvar,
}

impl Latch {
    fn is_open(&self) -> bool {
        *self.is_open.lock()
    }

    fn wait(&self) {
        drop(self.opened.wait_until(self.is_open.lock(), Duration::MAX, |&is_open| is_open));
    }
}

struct OpensLatch(Arc<Latch>);

impl Drop for OpensLatch {
    fn drop(&mut self) {
        *self.0.is_open.lock() = true;
        self.0.opened.notify_all();
    }
}

/// What the pictures of a call share.
pub(crate) struct Call {
    pub(super) planner: Arc<Planner>,
    report: Option<StreamReport>,
    _end: OpensLatch,
}

impl Call {
    pub(super) fn is_on_a_stream(&self) -> bool {
        self.report.is_some()
    }

    pub(super) fn later_outcome(&self, member: usize, work: &Work<'_>) -> Option<LaterOutcome> {
        Some(self.report.as_ref()?(member, work))
    }
}

/// The caller's side. Dropping it waits until nothing of its jobs is left, on unwinding too.
pub(crate) struct Scope<'s> {
    scheduler: &'s Scheduler,
    flow: Arc<Flow>,
    /// `None` once all jobs have been added.
    call: Option<Arc<Call>>,
    end: Arc<Latch>,
    is_on_a_stream: bool,
    /// The jobs that have not been posted yet.
    latest: Vec<Box<Unplanned<'static>>>,
    pictures: usize,
    unprepared: Gauge,
    has_started_all: bool,
}

impl<'s> Scope<'s> {
    pub fn new(
        scheduler: &'s Scheduler,
        planner: Arc<Planner>,
        report: Option<StreamReport>,
    ) -> Self {
        let is_on_a_stream = report.is_some();
        let limits = FlowLimits { is_bounded: !is_on_a_stream, ..scheduler.flow_limits() };
        let end = Arc::<Latch>::default();
        Self {
            scheduler,
            flow: scheduler.flow(limits),
            call: Some(Arc::new(Call { planner, report, _end: OpensLatch(end.clone()) })),
            end,
            is_on_a_stream,
            latest: Vec::new(),
            pictures: 0,
            unprepared: Gauge::default(),
            has_started_all: false,
        }
    }

    /// Jobs are numbered from 0.
    pub fn add(&mut self, mut job: Box<Unplanned<'static>>, is_last: bool) {
        let is_alone = is_last && self.pictures + job.pictures == 1;
        if is_alone {
            job.interest.mark_urgent();
        }
        job.ticket.is_rushed = !is_alone;
        job.ticket.member = self.pictures;
        job.ticket.waiting = self.unprepared.take(job.pictures as u64);
        job.ticket.call = self.call.clone();
        self.pictures += job.pictures;
        // The workers begin while the caller's iterator goes on.
        if self.latest.len() >= JOBS_PLANNED_AT_ONCE {
            self.flow.post(self.latest.drain(..));
        }
        self.latest.extend(self.flow.add(job).admitted);
    }

    /// Takes the call's steps on this thread, for as long as that is quicker than sleeping.
    pub fn help(&mut self) {
        self.call = None;
        let (hub, steps) = (self.scheduler.hub(), self.scheduler.steps());
        let flow = self.flow.id;
        let mut locked = hub.lock();
        hub.collect(&mut locked);
        locked.state.arrive(self.latest.drain(..));
        let mut last_step = sync::now();
        let mut is_polling = false;
        while !self.end.is_open() {
            let now = sync::now();
            let mut taker = Taker::Caller { flow };
            if self.is_on_a_stream {
                let unprepared = self.unprepared.taken();
                locked.state.decide_lanes(flow, unprepared, now);
                taker = Taker::StreamCaller { flow, has_unprepared: unprepared > 0 };
            }
            locked.has_poller &= !std::mem::take(&mut is_polling);
            if let Some(step) = locked.state.next(now, taker) {
                locked = hub.run(locked, now, step, steps);
                last_step = sync::now();
                continue;
            }
            let may_spin = now < last_step + LONGEST_SPIN && locked.state.free_threads() > 0;
            if !self.is_on_a_stream {
                // A worker that polls by the clock and then wakes the caller adds some 150 µs.
                if !may_spin || locked.has_poller || !locked.state.is_feeding_the_gpu() {
                    break;
                }
                locked.has_poller = true;
                is_polling = true;
                if let Some(poll) = locked.state.next_early_poll(now, taker) {
                    locked = hub.run(locked, now, poll, steps);
                    continue;
                }
            }
            hub.unlock(locked, now);
            if may_spin {
                sync::spin_until(now + CALLERS_PAUSE)
            } else {
                sync::sleep(CALLERS_NAP)
            }
            locked = hub.lock();
        }
        locked.has_poller &= !is_polling;
        if self.is_on_a_stream {
            locked.state.forget_stream(flow);
        }
        hub.unlock(locked, sync::now());
    }

    /// Calls `wait` for a job's result. They must be taken in order, which makes room for the later jobs.
    pub fn take<T>(&mut self, number: u64, wait: impl FnOnce() -> T) -> T {
        self.has_started_all = self.has_started_all || self.flow.has_started_all();
        if self.has_started_all {
            // This thread is then woken once, and not for each result.
            self.end.wait();
            return wait();
        }
        self.flow.hurry(number);
        let result = wait();
        self.flow.remove([number]);
        result
    }
}

impl Drop for Scope<'_> {
    fn drop(&mut self) {
        // The call has been left early, as by a panic of its iterator.
        if self.call.is_some() {
            self.flow.close();
            // Nobody else enqueues on a caller's stream.
            self.help();
        }
        self.end.wait();
    }
}
