//! The threads. Each takes one step at a time, and between steps looks whether the GPU has passed
//! any event. If they have nothing to do, one of them keeps looking and the others sleep.

use std::ops::{Deref, DerefMut};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock};
use std::thread::{self, Thread};
use std::time::Instant;

use parking_lot::{Mutex, MutexGuard};

use super::bell::{Bell, Ringer};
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
    /// Whether a caller is [looking out](super::lookout), or spins on a batch of its own.
    pub has_lookout: bool,
    /// The last has slept least, and its core wakes soonest.
    sleepers: Vec<Thread>,
    /// The threads that have been taken from those, and have not yet looked for a step.
    waking: usize,
    /// When a sleeping thread will wake by itself, to poll.
    alarm: Option<Instant>,
    is_closed: bool,
}

/// The crew, under the scheduler's lock.
pub(super) struct Locked<'a> {
    crew: MutexGuard<'a, Crew>,
    /// After the guard, so that it rings once the lock is free.
    ringer: Ringer<'a>,
}

impl Deref for Locked<'_> {
    type Target = Crew;

    fn deref(&self) -> &Crew {
        &self.crew
    }
}

impl DerefMut for Locked<'_> {
    fn deref_mut(&mut self) -> &mut Crew {
        &mut self.crew
    }
}

impl Locked<'_> {
    /// Has up to `count` threads on their way at once, for steps that a caller is waiting for.
    pub fn wake_many(&mut self, count: usize) {
        while self.waking < count {
            let Some(thread) = self.sleepers.pop() else { break };
            self.ringer.add(thread);
            self.waking += 1;
        }
    }

    pub fn unlocked<R>(&mut self, work: impl FnOnce() -> R) -> R {
        let Self { crew, ringer } = self;
        MutexGuard::unlocked(crew, || {
            ringer.ring();
            work()
        })
    }
}

pub(super) struct Shared {
    crew: Mutex<Crew>,
    bell: Bell,
    pub threads: usize,
    pub backends: Backends,
    pub gpu: Arc<Gpu>,
    /// Why the GPU is of no more use.
    pub lost: OnceLock<Error>,
}

impl Shared {
    pub fn new(state: State, threads: usize, backends: Backends, gpu: Arc<Gpu>) -> Self {
        let crew = Crew {
            state,
            busy: 0,
            has_lookout: false,
            sleepers: Vec::new(),
            waking: 0,
            alarm: None,
            is_closed: false,
        };
        let bell = Bell::default();
        Self { crew: Mutex::new(crew), bell, threads, backends, gpu, lost: OnceLock::new() }
    }

    pub fn lock(&self) -> Locked<'_> {
        Locked { crew: lock_promptly(&self.crew), ringer: Ringer::new(&self.bell) }
    }

    /// Wakes a thread if there is a step for it, or if nobody would poll in time.
    ///
    /// One is woken at a time, and each that finds work wakes the next. Waking one for every task
    /// that arrives meanwhile would take longer than small pictures do.
    pub fn wake_one(&self, crew: &mut Locked<'_>) {
        if crew.waking > 0 || crew.busy >= self.threads {
            return;
        }
        if crew.needs_a_watcher() || crew.state.has_a_step(self.threads - crew.busy) {
            crew.wake_many(1);
        }
    }

    /// Runs `step` without the lock. A caller's destructor or subscriber may panic in it, and each task
    /// that is lost that way reports an error.
    pub fn run(&self, step: Step) -> Option<Watch> {
        catch_unwind(AssertUnwindSafe(|| step(self))).unwrap_or_default()
    }

    /// As [`run`](Self::run), as one of the threads that may work at once.
    pub fn run_counted(&self, crew: &mut Locked<'_>, step: Step) -> Option<Watch> {
        crew.busy += 1;
        self.wake_one(crew);
        let watch = crew.unlocked(|| self.run(step));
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
                crew.wake_many(self.threads);
                return;
            }
            self.sleep(&mut crew);
        }
    }

    fn poll_if_due(crew: &mut Locked<'_>) {
        if crew.state.watchlist.next_poll().is_none_or(|due| Instant::now() < due) {
            return;
        }
        let steps = Self::poll(crew);
        crew.state.urgent.extend(steps);
    }

    /// Returns the steps that can now run. No other thread may be polling.
    pub fn poll(crew: &mut Locked<'_>) -> impl Iterator<Item = Step> + use<> {
        let mut poll = crew.state.watchlist.begin_poll();
        crew.unlocked(|| exit::delay_for(|| poll.run()));
        crew.state.watchlist.end_poll(poll, Instant::now())
    }

    fn sleep(&self, crew: &mut Locked<'_>) {
        let alarm = crew.state.watchlist.next_poll().filter(|_| crew.needs_a_watcher());
        crew.alarm = alarm.or(crew.alarm);
        let this = thread::current();
        crew.sleepers.push(this.clone());
        crew.unlocked(|| {
            match alarm {
                Some(alarm) => {
                    thread::park_timeout(alarm.saturating_duration_since(Instant::now()))
                }
                None => thread::park(),
            }
            self.bell.ring(self.threads);
        });
        crew.alarm.take_if(|set| Some(*set) == alarm);
        match crew.sleepers.iter().rposition(|sleeper| sleeper.id() == this.id()) {
            Some(place) => drop(crew.sleepers.remove(place)),
            None => {
                crew.waking -= 1;
                crew.ringer.answer(&this);
            }
        }
    }

    /// Lets the threads end, once the codec's own streams have finished.
    pub fn close(&self) {
        let mut crew = self.lock();
        crew.is_closed = true;
        crew.wake_many(self.threads);
    }
}

impl Crew {
    /// Whether no other batch is being worked on, watched or waited for.
    pub fn is_idle(&self) -> bool {
        self.busy == 0 && !self.has_lookout && !self.state.watchlist.has_own()
    }

    fn needs_a_watcher(&self) -> bool {
        let next_poll = self.state.watchlist.next_poll();
        next_poll.is_some_and(|due| self.alarm.is_none_or(|alarm| due < alarm))
    }
}
