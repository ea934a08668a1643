//! Every lock, sleep and clock that the scheduler uses. This crate's unit tests put a model checker's
//! in their place.

use std::time::{Duration, Instant};

pub(crate) use std::sync::atomic::AtomicU64;
pub(crate) use std::thread::{Builder, JoinHandle, Thread, current};

pub(crate) use parking_lot::MutexGuard;

/// Some tens of microseconds, which is far longer than these locks are held.
const SPINS: usize = 2000;

#[derive(Default)]
pub(crate) struct Mutex<T>(parking_lot::Mutex<T>);

impl<T> Mutex<T> {
    pub fn new(value: T) -> Self {
        Self(parking_lot::Mutex::new(value))
    }

    /// It spins first. A plain lock soon yields, and with a worker on every core that costs a whole
    /// time slice, in which the queues run dry.
    pub fn lock(&self) -> MutexGuard<'_, T> {
        for _ in 0..SPINS {
            if let Some(guard) = self.try_lock() {
                return guard;
            }
            std::hint::spin_loop();
        }
        self.0.lock()
    }

    pub fn try_lock(&self) -> Option<MutexGuard<'_, T>> {
        self.0.try_lock()
    }
}

#[derive(Default)]
pub(crate) struct Condvar(parking_lot::Condvar);

impl Condvar {
    /// [`Duration::MAX`] is no time-out.
    pub fn wait_until<'a, T>(
        &self,
        mut guard: MutexGuard<'a, T>,
        timeout: Duration,
        mut is_so: impl FnMut(&T) -> bool,
    ) -> MutexGuard<'a, T> {
        if !is_so(&guard) {
            self.0.wait_while_for(&mut guard, |value| !is_so(value), timeout);
        }
        guard
    }

    pub fn notify_all(&self) {
        self.0.notify_all();
    }
}

pub(crate) fn now() -> Instant {
    Instant::now()
}

/// Sleeps until the thread is unparked or `alarm` has come. It may also wake for no reason.
pub(crate) fn park(alarm: Option<Instant>) {
    match alarm {
        Some(alarm) => std::thread::park_timeout(alarm.saturating_duration_since(now())),
        None => std::thread::park(),
    }
}

/// For waits that are shorter than a sleep can be.
pub(crate) fn spin_until(end: Instant) {
    while now() < end {
        std::hint::spin_loop();
    }
}

pub(crate) fn sleep(time: Duration) {
    std::thread::sleep(time);
}
