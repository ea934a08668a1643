//! One pool of threads that keeps every engine busy, and never waits for the GPU.
//!
//! A task's life:
//!
//! 1. [`route`] lists the lanes that may have it. If a caller's stream still works on its memory, it
//!    waits in the [`watchlist`] until that is over.
//! 2. It waits in its first lane's [`queue`], in the order of its job's arrival.
//! 3. A thread takes it with its neighbours as a *part*, within the [`budget`], and **prepares** that.
//!    A free thread takes a part at once, however small, so a lone picture never waits for company;
//!    parts grow by themselves when pictures arrive faster than they are done.
//! 4. When the lane has room on the GPU, a thread **enqueues** the prepared parts as one *batch*, and
//!    puts the batch's event on the watchlist.
//! 5. When the event has passed, a thread **finishes** the batch.
//! 6. The task is reported, or after a failure goes back to step 2: alone if its whole batch failed,
//!    and otherwise to its next lane.
//!
//! A thread always takes the latest of these steps that there is. [`on_stream`] has the same steps
//! for a caller's stream.

mod batch;
mod bell;
mod budget;
mod lanes;
mod lock;
mod lookout;
mod on_stream;
mod queue;
mod route;
mod serials;
mod state;
mod steps;
mod task;
#[cfg(test)]
mod tests;
mod waiting_room;
mod watchlist;
mod workers;

use std::sync::{Arc, Weak};
use std::thread::{self, JoinHandle};

pub(crate) use budget::Budget;
use cuda_stream::Stream;
pub(crate) use lock::lock_promptly;
pub(crate) use on_stream::Report;
pub(crate) use route::Policy;
use serials::Serials;
use state::{Scheduled, State};
pub(crate) use steps::Backends;
pub(crate) use task::{Conclusion, Made, Outcome, Task, TaskList, Tasks, Work};
pub(crate) use waiting_room::Arrival;
use workers::{Shared, Step};

use crate::engines::DecodeLane;
use crate::gpu::Gpu;
use crate::gpu::tuning::{LEAST_SHARED_WEIGHT, Tuning};
use crate::process::exit;
use crate::request::Method;
use crate::{Error, Result};

pub(crate) struct Scheduler {
    shared: Arc<Shared>,
    serials: Serials,
    workers: Vec<JoinHandle<()>>,
}

/// How many threads are worth waking at once for `tasks`.
fn finest_parts(tasks: &Tasks<'_>) -> usize {
    tasks.len().min((tasks.weight() / LEAST_SHARED_WEIGHT) as usize)
}

/// The other lanes' batches take too long to gain from small parts.
fn mark_awaited(tasks: &mut Tasks<'_>) {
    for task in &mut tasks.decodes {
        task.is_awaited = task.lane() == DecodeLane::Native;
    }
}

/// Each turn is a step of its own, so that the ends of batches do not wait for them all.
fn turn_at_starting(mut start: impl FnMut() -> Option<Tasks<'static>> + Send + 'static) -> Step {
    Box::new(move |shared| {
        let tasks = exit::delay_for(&mut start)?;
        let mut crew = shared.lock();
        crew.state.push(tasks);
        crew.state.urgent.push_back(turn_at_starting(start));
        None
    })
}

impl Scheduler {
    /// `capacity` bounds the submitted pictures that wait for a thread.
    pub fn new(
        backends: Backends,
        gpu: Arc<Gpu>,
        threads: usize,
        capacity: usize,
        budget: Budget,
    ) -> Result<Self> {
        let state = State::new(&backends, threads, capacity, budget);
        let serials = state.serials.clone();
        let shared = Arc::new(Shared::new(state, threads, backends, gpu));
        let mut scheduler = Self { shared, serials, workers: Vec::new() };
        for number in 0..threads {
            let shared = scheduler.shared.clone();
            let builder = thread::Builder::new().name(format!("nvjpeg {number}"));
            let worker = builder.spawn(move || shared.serve()).map_err(Error::no_thread)?;
            scheduler.workers.push(worker);
        }
        Ok(scheduler)
    }

    pub fn threads(&self) -> usize {
        self.shared.threads
    }

    pub fn backends(&self) -> &Backends {
        &self.shared.backends
    }

    pub fn push(&self, tasks: Tasks<'static>) {
        let mut crew = self.shared.lock();
        crew.state.push(tasks);
        self.shared.wake_one(&mut crew);
    }

    /// A place in the order, for a job that has arrived and whose tasks [come later](Tasks::set_serial).
    pub fn next_serial(&self) -> u64 {
        self.serials.next()
    }

    /// Has a worker `start` some jobs and queue their tasks, again and again until there are none.
    pub fn push_from(&self, start: impl FnMut() -> Option<Tasks<'static>> + Send + 'static) {
        let mut crew = self.shared.lock();
        crew.state.urgent.push_back(turn_at_starting(start));
        self.shared.wake_one(&mut crew);
    }

    /// Takes those of a call's first `tasks` that gain from starting while the others are planned. The
    /// other lanes do better with all of theirs at once. The first `passed` were left earlier.
    pub fn push_early(&self, tasks: &mut Tasks<'static>, passed: usize) {
        let decodes = tasks.decodes.extract_if(passed.., |task| task.lane() == DecodeLane::Native);
        let mut early = Tasks { decodes: decodes.collect(), ..Tasks::default() };
        mark_awaited(&mut early);
        let parts = finest_parts(&early);
        let mut crew = self.shared.lock();
        crew.state.push(early);
        let free_threads = self.shared.threads.saturating_sub(crew.busy);
        crew.wake_many(parts.min(free_threads));
        self.shared.wake_one(&mut crew);
    }

    /// As [`push`](Self::push), for a caller who waits. If nothing else does, the caller's thread takes
    /// the first part, which spares a lone picture every change of thread. `has_begun` says whether
    /// the call has [pushed some early](Self::push_early).
    pub fn push_and_help(&self, mut tasks: Tasks<'static>, has_begun: bool) {
        // The lone pictures of many callers do better in company.
        if has_begun || tasks.len() > 1 {
            mark_awaited(&mut tasks);
        }
        let shared = &*self.shared;
        let parts = finest_parts(&tasks);
        let mut crew = shared.lock();
        let free_threads = shared.threads.saturating_sub(crew.busy);
        let is_alone = !crew.state.has_waiting() && free_threads > 0;
        if let [task] = &mut tasks.decodes[..] {
            task.work.is_lone = is_alone && crew.is_idle();
        }
        crew.state.push(tasks);
        let step = is_alone.then(|| crew.state.take_part(free_threads)).flatten();
        crew.wake_many(parts.min(free_threads).saturating_sub(step.iter().len()));
        let mut watch = step.and_then(|step| shared.run_counted(&mut crew, step));
        // The caller would only sleep meanwhile, and an idle codec has no better use for its core.
        while let Some(own) = watch.take_if(|_| crew.is_idle()) {
            shared.wake_one(&mut crew);
            crew.has_lookout = true;
            watch = crew.unlocked(|| {
                own.spin();
                shared.run(own.then)
            });
            crew.has_lookout = false;
        }
        watch.into_iter().for_each(|watch| crew.state.watchlist.add(watch));
        shared.wake_one(&mut crew);
    }

    /// For a caller who is about to sleep until its jobs are over.
    pub fn look_out(&self, mut is_over: impl FnMut() -> bool) {
        if !is_over() {
            lookout::look_out(&self.shared, is_over);
        }
    }

    /// Queues a job within the bound. Past it, the job is parked under a number.
    pub fn push_bounded(&self, job: Arrival) -> Option<u64> {
        let mut crew = self.shared.lock();
        if crew.state.waiting_room.is_full() {
            return Some(crew.state.waiting_room.park(job));
        }
        crew.state.enter_waiting_room(job);
        self.shared.wake_one(&mut crew);
        None
    }

    pub fn entrance(&self) -> Entrance {
        Entrance(Arc::downgrade(&self.shared))
    }

    pub fn is_full(&self) -> bool {
        self.shared.lock().state.waiting_room.is_full()
    }

    /// Drops a job, if it is still parked.
    pub fn withdraw(&self, number: u64) {
        let job = self.shared.lock().state.waiting_room.withdraw(number);
        drop(job);
    }

    /// Queues `tasks` on a caller's stream. Each goes to `release` before this returns, with the way
    /// that it was queued or with its error, and its outcome goes to `report` then or later.
    pub fn enqueue_on<W: Scheduled>(
        &self,
        stream: &Stream,
        tuning: &Tuning,
        tasks: TaskList<'static, W>,
        release: &mut dyn FnMut(Box<Task<'static, W>>, Result<Method>),
        report: Report<W>,
    ) {
        on_stream::Call { shared: &self.shared, stream, tuning, release, report }
            .enqueue_all(tasks);
    }
}

/// The way back into the scheduler for an [unread](Arrival::Unread) job.
pub(crate) struct Entrance(Weak<Shared>);

impl Entrance {
    /// Has a worker `start` the job, in the places of its `pictures`.
    pub fn start_read(
        self,
        pictures: usize,
        start: impl FnOnce() -> Tasks<'static> + Send + 'static,
    ) {
        let step = move |shared: &Shared| {
            // First, since the job may reply as it starts, and its caller then expects room.
            shared.lock().state.leave_waiting_room(pictures);
            let tasks = exit::delay_for(start);
            shared.lock().state.enter_waiting_room(Arrival::Started(tasks));
            None
        };
        // If the codec has just been dropped, this thread frees what is left of it.
        exit::delay_for(move || {
            let Some(shared) = self.0.upgrade() else { return };
            let mut crew = shared.lock();
            crew.state.urgent.push_back(Box::new(step));
            shared.wake_one(&mut crew);
        });
    }
}

impl Drop for Scheduler {
    fn drop(&mut self) {
        self.shared.close();
        // A worker can drop the last handle, with something of the caller's that holds it.
        let this_thread = thread::current().id();
        for worker in self.workers.drain(..).filter(|worker| worker.thread().id() != this_thread) {
            let _ = worker.join();
        }
    }
}
