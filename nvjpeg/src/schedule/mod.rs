//! One pool of threads that keeps every engine busy, and never waits for the GPU.
//!
//! `docs/architecture.md` tells a job's life. In short: a [`Flow`] lets it in, [`state`] says what is
//! to be done next, [`steps`] does that, and [`threads`] has the locks and the sleeping.

#![expect(
    clippy::vec_box,
    reason = "pictures move between queues, and are too large to copy each time"
)]

mod account;
mod call;
mod flow;
mod order;
mod pace;
mod planner;
mod queue;
mod reads;
mod state;
mod stats;
mod steps;
#[cfg_attr(test, path = "tests/sync.rs")]
pub(crate) mod sync;
mod task;
#[cfg(test)]
mod tests;
mod threads;
mod turns;
mod watchlist;

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use account::{Account, Gauge};
pub(crate) use call::{LaterOutcome, Scope, StreamReport};
use flow::Admitted;
pub(crate) use flow::{Flow, FlowLimits, Footprint};
pub(crate) use planner::Planner;
use reads::Reader;
use state::{Settings, Taker};
pub(crate) use stats::Counters;
pub use stats::{Backlog, Stats};
use steps::Steps;
pub(crate) use task::{Conclusion, Made, Plan, Planned, Unplanned};
use threads::Hub;

use crate::engines::{Engines, Lane};
use crate::gpu::tuning::{
    FILE_SHARE, FLOW_HOST_BYTES, FLOW_SHARE, HEAP_SHARE, MOST_FILES_AHEAD, READS_AT_ONCE,
};
use crate::request::FileLimits;
use crate::{Error, Result};

/// What a codec may use.
#[derive(Clone, Copy)]
pub(crate) struct Budget {
    pub threads: usize,
    pub host_bytes: u64,
    /// The submitted pictures that may wait for a thread, before the queue counts as full.
    pub submitted: usize,
}

/// What the workers keep alive.
struct Shared {
    hub: Arc<Hub>,
    steps: Steps,
}

impl Drop for Shared {
    fn drop(&mut self) {
        self.hub.clear();
        self.steps.planner.platform.gpu.release_all_memory();
    }
}

pub(crate) struct Scheduler {
    shared: Arc<Shared>,
    budget: Budget,
    last_flow: AtomicU64,
    workers: Vec<sync::JoinHandle<()>>,
}

impl Scheduler {
    pub fn new(engines: Arc<dyn Engines>, planner: Planner, budget: Budget) -> Result<Self> {
        let mut scheduler = Self::without_threads(engines, planner, budget);
        for number in 0..budget.threads {
            let shared = scheduler.shared.clone();
            let builder = sync::Builder::new().name(format!("nvjpeg {number}"));
            let worker = builder.spawn(move || shared.hub.work(&shared.steps));
            scheduler.workers.push(worker.map_err(Error::no_thread)?);
        }
        Ok(scheduler)
    }

    fn without_threads(engines: Arc<dyn Engines>, planner: Planner, budget: Budget) -> Self {
        let tuning = planner.platform.tuning;
        let limits = Lane::ALL.map(|lane| engines.limits(lane));
        let first_lane = planner.policy.decode_lanes()[0];
        let account = Arc::new(Account {
            files: Gauge::new((budget.host_bytes / FILE_SHARE).min(FLOW_HOST_BYTES)),
            host: Gauge::new(budget.host_bytes),
            device: Gauge::new(tuning.scratch_budget()),
            submitted: Gauge::new(budget.submitted as u64),
            flow_device_bytes: sync::AtomicU64::new(
                tuning.flow_bytes(&limits[first_lane as usize]),
            ),
            ..Account::default()
        });
        let reads_at_once = budget.threads.clamp(*READS_AT_ONCE.start(), *READS_AT_ONCE.end());
        let settings = Settings { threads: budget.threads, reads_at_once, limits, tuning, account };
        let reader = Reader {
            limits: FileLimits { limits: planner.limits.clone(), host_cap: planner.host_cap },
            heap_bytes: budget.host_bytes / HEAP_SHARE / (budget.threads + reads_at_once) as u64,
            gpu: match first_lane {
                Lane::Native => Arc::downgrade(&planner.platform.gpu),
                _ => Default::default(),
            },
        };
        let hub = Hub::new(settings, reader.clone());
        let steps = Steps { engines, planner: Arc::new(planner), reader, lost: OnceLock::new() };
        Self {
            shared: Arc::new(Shared { hub, steps }),
            budget,
            last_flow: AtomicU64::new(0),
            workers: Vec::new(),
        }
    }

    /// What waits for a higher limit starts when the work that is in its way ends.
    pub fn limit_working_device_bytes(&self, bytes: u64) {
        let budget = self.planner().platform.tuning.scratch_budget();
        self.hub().account.device.set_limit(bytes.min(budget));
    }

    fn hub(&self) -> &Arc<Hub> {
        &self.shared.hub
    }

    fn steps(&self) -> &Steps {
        &self.shared.steps
    }

    pub fn planner(&self) -> &Arc<Planner> {
        &self.steps().planner
    }

    pub fn threads(&self) -> usize {
        self.budget.threads
    }

    /// Those of a flow whose caller has no wishes.
    pub fn flow_limits(&self) -> FlowLimits {
        FlowLimits {
            host_bytes: FLOW_HOST_BYTES,
            is_bounded: true,
            jobs: usize::MAX,
            reading: MOST_FILES_AHEAD,
            is_pipeline: false,
        }
    }

    /// A new flow, within `limits` and the codec's own.
    pub fn flow(&self, limits: FlowLimits) -> Arc<Flow> {
        let id = self.last_flow.fetch_add(1, Relaxed) + 1;
        let host_bytes = limits.host_bytes.min(self.budget.host_bytes / FLOW_SHARE);
        let limits = FlowLimits { host_bytes, ..limits };
        Flow::new(id, limits, self.planner().policy.has_gpu, self.hub().clone())
    }

    /// A new flow for submitted jobs. It reads no more files than the queue has room for.
    pub fn flow_of_submissions(&self) -> Arc<Flow> {
        let reading = MOST_FILES_AHEAD.min(self.budget.submitted as u64);
        self.flow(FlowLimits { reading, ..self.flow_limits() })
    }

    /// Adds `job` to `flow`, among the submitted pictures. Returns its number there.
    pub fn submit(&self, flow: &Arc<Flow>, mut job: Box<Unplanned<'static>>) -> u64 {
        job.ticket.waiting = self.hub().account.submitted.take(job.pictures as u64);
        let added = flow.add(job);
        flow.post(added.admitted);
        added.number
    }

    /// Whether the queue has no room for more of `flow`. What a flow holds back fills it for that flow alone.
    pub fn is_full(&self, flow: Option<&Arc<Flow>>) -> bool {
        let hub = self.hub();
        let held_back = flow.map_or(0, |flow| flow.jobs_held_back());
        let is_full = || hub.account.submitted.left() <= held_back;
        if is_full() {
            // A cancelled job must not keep its place for as long as its read stalls.
            let abandoned = hub.lock().state.reads.take_abandoned();
            drop(abandoned);
        }
        is_full()
    }

    /// Plans the jobs that `flow` has admitted, on this thread.
    pub fn plan_here(&self, flow: &Flow, admitted: Admitted) {
        let hub = self.hub();
        let now = sync::now();
        let mut locked = hub.lock();
        locked.state.arrive(admitted);
        while let Some(step) = locked.state.next(now, Taker::Feeder { flow: flow.id }) {
            locked = hub.run(locked, now, step, self.steps());
        }
        hub.unlock(locked, now);
    }

    pub fn stats(&self) -> Stats {
        let hub = self.hub();
        let Account { held_back, in_flight, host, device, .. } = &*hub.account;
        let mut locked = hub.lock();
        hub.collect(&mut locked);
        let (pictures, input_bytes) = locked.state.backlog();
        hub.unlock(locked, sync::now());
        Stats {
            waiting: Backlog {
                pictures: pictures + held_back.pictures.taken() as usize,
                input_bytes: input_bytes + held_back.input_bytes.taken(),
            },
            in_flight: Backlog {
                pictures: in_flight.pictures.taken() as usize,
                input_bytes: in_flight.input_bytes.taken(),
            },
            working_host_bytes: host.taken(),
            working_device_bytes: device.taken(),
            ..self.planner().counters.read()
        }
    }
}

impl Drop for Scheduler {
    fn drop(&mut self) {
        self.hub().close();
        // A worker can drop the last handle, with something of the caller's that holds it.
        let this_thread = sync::current().id();
        for worker in self.workers.drain(..).filter(|worker| worker.thread().id() != this_thread) {
            let _ = worker.join();
        }
    }
}
