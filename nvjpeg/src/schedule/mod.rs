//! One pool of threads that keeps every engine busy.
//!
//! Each lane has a queue. A free thread takes a batch at once, however small, so a lone picture never
//! waits for company; batches grow by themselves when pictures arrive faster than they are done.

mod execute;
mod lock;
mod pace;
mod queues;
mod route;
mod task;
#[cfg(test)]
mod tests;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Instant;

use execute::Executor;
pub(crate) use lock::lock_promptly;
use parking_lot::{Condvar, Mutex, MutexGuard};
use queues::Queues;
pub(crate) use route::Policy;
pub(crate) use task::{Abandoned, Finish, Task, Tasks};

use crate::engines::{Backend, Lane, Wait};
use crate::{Error, ErrorKind, Result};

struct State {
    queues: Queues,
    /// Threads that are running a batch, callers that help included.
    busy: usize,
    /// A thread has been woken, and has not yet looked at the queues.
    is_waking: bool,
    closed: bool,
}

struct Shared {
    state: Mutex<State>,
    has_work: Condvar,
    executor: Executor,
    threads: usize,
}

pub(crate) struct Scheduler {
    shared: Arc<Shared>,
    workers: Vec<JoinHandle<()>>,
}

impl Scheduler {
    /// `backends` are those of [`Lane::ALL`].
    pub fn new(
        backends: Vec<Box<dyn Backend>>,
        threads: usize,
        capacity: usize,
        scratch_budget: u64,
    ) -> Result<Self> {
        let state = Mutex::new(State {
            queues: Queues::new(capacity, scratch_budget),
            busy: 0,
            is_waking: false,
            closed: false,
        });
        let shared = Arc::new(Shared {
            state,
            has_work: Condvar::new(),
            executor: Executor::new(backends),
            threads,
        });
        let mut scheduler = Self { shared, workers: Vec::new() };
        for number in 0..threads {
            let shared = scheduler.shared.clone();
            let worker = thread::Builder::new()
                .name(format!("nvjpeg {number}"))
                .spawn(move || shared.serve());
            scheduler.workers.push(worker.map_err(|error| {
                Error::new(ErrorKind::OutOfMemory, format!("cannot start a thread: {error}"))
            })?);
        }
        Ok(scheduler)
    }

    pub fn threads(&self) -> usize {
        self.shared.threads
    }

    pub fn backend(&self, lane: Lane) -> &dyn Backend {
        &*self.shared.executor.backends[lane as usize]
    }

    pub fn push(&self, tasks: Tasks<'static>) {
        let mut state = lock_promptly(&self.shared.state);
        tasks.into_iter().for_each(|task| state.queues.push(task));
        self.shared.wake_one(&mut state);
    }

    /// As [`push`](Self::push). If nothing else waits, the caller's thread does the work, which
    /// spares a lone picture two changes of thread.
    pub fn push_and_help(&self, tasks: Tasks<'static>) {
        let mut state = lock_promptly(&self.shared.state);
        let is_alone = state.queues.is_empty() && tasks.len() == 1;
        let wait = if state.busy == 0 { Wait::Spin } else { Wait::Sleep };
        tasks.into_iter().for_each(|task| state.queues.push(task));
        if is_alone {
            self.shared.run_one(&mut state, wait);
        }
        self.shared.wake_one(&mut state);
    }

    /// Queues a job within the bound. Past it, the job is parked under a number.
    pub fn push_bounded(&self, tasks: Tasks<'static>) -> Option<u64> {
        let mut state = lock_promptly(&self.shared.state);
        let parked = state.queues.push_bounded(tasks);
        self.shared.wake_one(&mut state);
        parked
    }

    pub fn is_full(&self) -> bool {
        self.shared.state.lock().queues.is_full()
    }

    /// Drops a job, if it is still parked.
    pub fn withdraw(&self, number: u64) {
        let tasks = self.shared.state.lock().queues.unpark(number);
        drop(tasks);
    }
}

impl Shared {
    /// One thread is woken at a time, and each that finds work wakes the next. Waking one for every
    /// task that arrives meanwhile would take longer than small pictures do.
    fn wake_one(&self, state: &mut State) {
        if !state.is_waking
            && state.busy < self.threads
            && state.queues.has_ripe(&self.executor.backends)
        {
            state.is_waking = self.has_work.notify_one();
        }
    }

    fn serve(&self) {
        let mut state = self.state.lock();
        loop {
            if self.run_one(&mut state, Wait::Sleep) {
                continue;
            }
            if state.closed {
                return;
            }
            self.has_work.wait(&mut state);
            state.is_waking = false;
        }
    }

    /// Returns whether there was a batch to run.
    fn run_one(&self, state: &mut MutexGuard<'_, State>, wait: Wait) -> bool {
        let free_threads = self.threads - state.busy;
        let Some(batch) = (free_threads > 0)
            .then(|| state.queues.take(&self.executor.backends, free_threads))
            .flatten()
        else {
            return false;
        };
        state.busy += 1;
        self.wake_one(state);
        let (took, next) = MutexGuard::unlocked(state, || {
            let start = Instant::now();
            // A caller's waker or subscriber may panic. Each task that is lost with it reports an error.
            let execute = AssertUnwindSafe(|| self.executor.execute(batch.lane, batch.tasks, wait));
            let next = catch_unwind(execute).unwrap_or_default();
            (start.elapsed(), next)
        });
        state.busy -= 1;
        state.queues.finish(batch.ticket, took);
        next.into_iter().for_each(|task| state.queues.push(task));
        true
    }
}

impl Drop for Scheduler {
    fn drop(&mut self) {
        self.shared.state.lock().closed = true;
        self.shared.has_work.notify_all();
        // A worker can drop the last handle, by waking a task that holds it.
        for worker in
            self.workers.drain(..).filter(|worker| worker.thread().id() != thread::current().id())
        {
            let _ = worker.join();
        }
    }
}
