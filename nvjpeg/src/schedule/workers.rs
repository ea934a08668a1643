//! The threads. Each takes one step at a time, and between steps looks whether the GPU has passed
//! any event. If they have nothing to do, one of them keeps looking and the others sleep.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::lock::lock_promptly;
use super::state::State;
use super::steps::Backends;
use super::watchlist::Watch;
use crate::Error;
use crate::gpu::Gpu;
use crate::process::exit;

/// Host work that waits for nothing. It may leave another step to follow some work of the GPU's.
pub(super) type Step = Box<dyn FnOnce(&Shared) -> Option<Watch> + Send>;

pub(super) struct Crew {
    pub state: State,
    /// Threads that are running a step, callers that help included.
    pub busy: usize,
    /// A thread has been woken, and has not yet looked for a step.
    is_waking: bool,
    /// When a sleeping thread will wake by itself, to poll.
    alarm: Option<Instant>,
    is_closed: bool,
}

pub(super) struct Shared {
    crew: Mutex<Crew>,
    has_work: Condvar,
    pub threads: usize,
    pub backends: Backends,
    pub gpu: Arc<Gpu>,
    /// Why the GPU is of no more use.
    pub lost: OnceLock<Error>,
}

impl Shared {
    pub fn new(state: State, threads: usize, backends: Backends, gpu: Arc<Gpu>) -> Self {
        let crew = Crew { state, busy: 0, is_waking: false, alarm: None, is_closed: false };
        let has_work = Condvar::new();
        Self { crew: Mutex::new(crew), has_work, threads, backends, gpu, lost: OnceLock::new() }
    }

    pub fn lock(&self) -> MutexGuard<'_, Crew> {
        lock_promptly(&self.crew)
    }

    /// Wakes a thread if there is a step for it, or if nobody would poll in time.
    ///
    /// One is woken at a time, and each that finds work wakes the next. Waking one for every task
    /// that arrives meanwhile would take longer than small pictures do.
    pub fn wake_one(&self, crew: &mut Crew) {
        if crew.is_waking || crew.busy >= self.threads {
            return;
        }
        if crew.needs_a_watcher() || crew.state.has_a_step(self.threads - crew.busy) {
            crew.is_waking = self.has_work.notify_one();
        }
    }

    /// Wakes up to `count` threads at once, for steps that a caller is waiting for.
    pub fn wake_many(&self, count: usize) {
        for _ in 0..count {
            self.has_work.notify_one();
        }
    }

    /// Runs `step` without the lock. A caller's destructor or subscriber may panic in it, and each task
    /// that is lost that way reports an error.
    pub fn run(&self, step: Step) -> Option<Watch> {
        catch_unwind(AssertUnwindSafe(|| step(self))).unwrap_or_default()
    }

    /// As [`run`](Self::run), as one of the threads that may work at once.
    pub fn run_counted(&self, crew: &mut MutexGuard<'_, Crew>, step: Step) -> Option<Watch> {
        crew.busy += 1;
        self.wake_one(crew);
        let watch = MutexGuard::unlocked(crew, || self.run(step));
        crew.busy -= 1;
        watch
    }

    pub fn serve(&self) {
        cuda_stream::exempt_thread_from_capture();
        let mut crew = self.lock();
        loop {
            Self::poll_if_due(&mut crew);
            let free_threads = self.threads.saturating_sub(crew.busy);
            let step = (free_threads > 0).then(|| crew.state.take_step(free_threads)).flatten();
            if let Some(step) = step {
                if let Some(watch) = self.run_counted(&mut crew, step) {
                    crew.state.watchlist.add(watch);
                }
                continue;
            }
            // What waits for a caller's stream is dropped with the state, since nobody wants it.
            if crew.is_closed && !crew.state.watchlist.has_own() {
                self.has_work.notify_all();
                return;
            }
            self.sleep(&mut crew);
        }
    }

    fn poll_if_due(crew: &mut MutexGuard<'_, Crew>) {
        if crew.state.watchlist.next_poll().is_none_or(|due| Instant::now() < due) {
            return;
        }
        let mut poll = crew.state.watchlist.begin_poll();
        MutexGuard::unlocked(crew, || exit::delay_for(|| poll.run()));
        let steps = crew.state.watchlist.end_poll(poll, Instant::now());
        crew.state.urgent.extend(steps);
    }

    fn sleep(&self, crew: &mut MutexGuard<'_, Crew>) {
        match crew.state.watchlist.next_poll().filter(|_| crew.needs_a_watcher()) {
            Some(alarm) => {
                crew.alarm = Some(alarm);
                self.has_work.wait_until(crew, alarm);
                crew.alarm.take_if(|set| *set == alarm);
            }
            None => self.has_work.wait(crew),
        }
        crew.is_waking = false;
    }

    /// Lets the threads end, once the codec's own streams have finished.
    pub fn close(&self) {
        self.lock().is_closed = true;
        self.has_work.notify_all();
    }
}

impl Crew {
    fn needs_a_watcher(&self) -> bool {
        let next_poll = self.state.watchlist.next_poll();
        next_poll.is_some_and(|due| self.alarm.is_none_or(|alarm| due < alarm))
    }
}
