//! What `sync.rs` has, from the model checker shuttle. Its threads all run on the test's own, under a
//! clock that moves only when one of them sleeps.

use std::cell::Cell;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

pub(crate) use shuttle::sync::MutexGuard;
pub(crate) use shuttle::sync::atomic::AtomicU64;
pub(crate) use shuttle::thread::{Builder, JoinHandle, Thread, current};

/// A later alarm never rings, so that it cannot make up for a lost wake-up.
const LATEST_ALARM: Duration = Duration::from_millis(100);

thread_local!(static ELAPSED: Cell<Duration> = const { Cell::new(Duration::ZERO) });

#[derive(Default)]
pub(crate) struct Mutex<T>(shuttle::sync::Mutex<T>);

impl<T> Mutex<T> {
    pub fn new(value: T) -> Self {
        Self(shuttle::sync::Mutex::new(value))
    }

    pub fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap()
    }

    pub fn try_lock(&self) -> Option<MutexGuard<'_, T>> {
        self.0.try_lock().ok()
    }
}

#[derive(Default)]
pub(crate) struct Condvar(shuttle::sync::Condvar);

impl Condvar {
    pub fn wait_until<'a, T>(
        &self,
        guard: MutexGuard<'a, T>,
        _timeout: Duration,
        mut is_so: impl FnMut(&T) -> bool,
    ) -> MutexGuard<'a, T> {
        self.0.wait_while(guard, |value| !is_so(value)).unwrap()
    }

    pub fn notify_all(&self) {
        self.0.notify_all();
    }
}

pub(crate) fn now() -> Instant {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    *START + ELAPSED.get()
}

pub(crate) fn park(alarm: Option<Instant>) {
    match alarm.filter(|&alarm| alarm < now() + LATEST_ALARM) {
        Some(alarm) => spin_until(alarm),
        None => shuttle::thread::park(),
    }
}

pub(crate) fn spin_until(end: Instant) {
    sleep(end.saturating_duration_since(now()));
}

pub(crate) fn sleep(time: Duration) {
    ELAPSED.set(ELAPSED.get() + time);
    shuttle::thread::yield_now();
}
