//! The thread that wakes futures, and frees what was dropped in flight.
//!
//! It polls, because the driver's host callbacks never fire after a device error, and because
//! blocking on one event would hold up those of other streams. It ends when it has nothing to do.

use std::any::Any;
use std::cell::Cell;
use std::mem::{self, ManuallyDrop};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use crate::{Error, Event, Result};

const LINGER: Duration = Duration::from_millis(100);

thread_local!(static IS_WAITER: Cell<bool> = const { Cell::new(false) });

pub(crate) fn is_this_thread() -> bool {
    IS_WAITER.get()
}

/// How long to sleep after having waited for `waited`: the delay stays a small share of the wait.
pub(crate) fn poll_interval(waited: Duration) -> Duration {
    (waited / 16).clamp(Duration::from_micros(10), Duration::from_millis(1))
}

struct Watch {
    event: Event,
    since: Instant,
    then: Box<dyn FnOnce(Result<()>) + Send>,
}

#[derive(Default)]
struct State {
    new: Vec<Watch>,
    running: bool,
}

#[derive(Default)]
pub(crate) struct Waiter {
    state: Mutex<State>,
    arrived: Condvar,
}

/// Calls `then` on the waiter thread once `event` has completed or failed.
pub(crate) fn watch(event: Event, then: impl FnOnce(Result<()>) + Send + 'static) -> Result<()> {
    let waiter = event.lane.context.waiter.clone();
    let mut state = waiter.state.lock();
    if !state.running {
        let own = waiter.clone();
        std::thread::Builder::new()
            .name("cuda-waiter".into())
            .spawn(move || own.run())
            .map_err(|error| Error::other(format!("cannot start the waiter thread: {error}")))?;
        state.running = true;
    }
    state.new.push(Watch { event, since: Instant::now(), then: Box::new(then) });
    waiter.arrived.notify_one();
    Ok(())
}

/// Drops `value` once all `events` have completed, without blocking. If that cannot be established,
/// the GPU may still be using it, and it is leaked.
pub(crate) fn release_after(events: impl IntoIterator<Item = Event>, value: Box<dyn Any + Send>) {
    let shared = Arc::new(Mutex::new(value));
    for event in events.into_iter().filter(|event| !matches!(event.is_done(), Ok(true))) {
        let share = ManuallyDrop::new(shared.clone());
        let _ = watch(event, move |outcome| {
            if outcome.is_ok() {
                drop(ManuallyDrop::into_inner(share));
            }
        });
    }
}

impl Waiter {
    fn run(&self) {
        IS_WAITER.set(true);
        crate::exempt_thread_from_capture();
        let mut watches: Vec<Watch> = Vec::new();
        loop {
            let mut state = self.state.lock();
            if state.new.is_empty() {
                let youngest = watches.last().map(|watch| watch.since.elapsed());
                self.arrived.wait_for(&mut state, youngest.map_or(LINGER, poll_interval));
                if watches.is_empty() && state.new.is_empty() {
                    state.running = false;
                    return;
                }
            }
            watches.append(&mut state.new);
            drop(state);
            watches = Self::poll(mem::take(&mut watches));
        }
    }

    /// Finishes the watches that are ready, and returns the others.
    fn poll(watches: Vec<Watch>) -> Vec<Watch> {
        let mut waiting = Vec::with_capacity(watches.len());
        // A stream that has not reached one position has not reached a later one.
        let mut unreached: Vec<(u64, u64)> = Vec::new();
        for watch in watches {
            let (lane, position) = (watch.event.lane.id, watch.event.mark.position);
            if unreached.iter().any(|&(id, first)| id == lane && first <= position) {
                waiting.push(watch);
                continue;
            }
            match watch.event.is_done() {
                Ok(false) => {
                    unreached.push((lane, position));
                    waiting.push(watch);
                }
                // A waker's or a destructor's panic must not strand the other watches.
                outcome => drop(catch_unwind(AssertUnwindSafe(move || {
                    let watch = watch;
                    (watch.then)(outcome.map(drop));
                }))),
            }
        }
        waiting
    }
}
