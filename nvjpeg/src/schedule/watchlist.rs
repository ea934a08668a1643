//! The events that steps are waiting for.
//!
//! They are polled, because blocking on one would hold up the others, and the driver's callbacks
//! never fire after a device error.

use std::time::{Duration, Instant};

use cuda_stream::Event;
use smallvec::{SmallVec, smallvec};

use super::workers::Step;
use crate::gpu::tuning::{LONGEST_POLL_INTERVAL, POLL_INTERVAL, POLLS_PER_AGE};

/// A step that can run once some events have passed or failed.
pub(super) struct Watch {
    events: SmallVec<[Event; 1]>,
    /// When it began, if it waits for a caller's stream, which may take any time.
    foreign_since: Option<Instant>,
    pub then: Step,
}

impl Watch {
    pub fn own(event: Event, then: Step) -> Self {
        Self { events: smallvec![event], foreign_since: None, then }
    }

    pub fn foreign(events: Vec<Event>, then: Step) -> Self {
        Self { events: events.into(), foreign_since: Some(Instant::now()), then }
    }

    /// Spins until the step can run. It finds any failure for itself.
    pub fn spin(&self) {
        self.events.iter().for_each(|event| drop(event.wait()));
    }

    fn interval(&self, now: Instant) -> Duration {
        let age = self.foreign_since.map_or(Duration::ZERO, |since| now.duration_since(since));
        (age / POLLS_PER_AGE).clamp(POLL_INTERVAL, LONGEST_POLL_INTERVAL)
    }
}

#[derive(Default)]
pub(super) struct Watchlist {
    watches: Vec<Watch>,
    /// How many watches are of the codec's own streams, with those that are being polled.
    own: usize,
    is_being_polled: bool,
    next_poll: Option<Instant>,
}

/// Watches that one thread has taken out to poll, without the scheduler's lock.
pub(super) struct Poll {
    waiting: Vec<Watch>,
    passed: Vec<Watch>,
}

impl Watchlist {
    pub fn add(&mut self, watch: Watch) {
        self.own += usize::from(watch.foreign_since.is_none());
        self.watches.push(watch);
        let soon = Instant::now() + POLL_INTERVAL;
        self.next_poll = Some(self.next_poll.map_or(soon, |planned| planned.min(soon)));
    }

    pub fn has_own(&self) -> bool {
        self.own > 0
    }

    /// When some thread should poll. `None` if there is nothing to poll, or one is at it.
    pub fn next_poll(&self) -> Option<Instant> {
        self.next_poll.filter(|_| !self.is_being_polled)
    }

    pub fn begin_poll(&mut self) -> Poll {
        self.is_being_polled = true;
        self.next_poll = None;
        Poll { waiting: std::mem::take(&mut self.watches), passed: Vec::new() }
    }

    /// Returns the steps that can now run.
    pub fn end_poll(&mut self, poll: Poll, now: Instant) -> impl Iterator<Item = Step> + use<> {
        self.is_being_polled = false;
        self.own -= poll.passed.iter().filter(|watch| watch.foreign_since.is_none()).count();
        self.watches.splice(..0, poll.waiting);
        let interval = self.watches.iter().map(|watch| watch.interval(now)).min();
        self.next_poll = interval.map(|interval| now + interval);
        poll.passed.into_iter().map(|watch| watch.then)
    }
}

impl Poll {
    pub fn run(&mut self) {
        // A stream that has not reached one event has not reached a later one.
        let mut unreached: SmallVec<[Event; 16]> = SmallVec::new();
        let mut is_pending = |event: &mut Event| {
            if unreached.iter().any(|earlier| event.follows(earlier)) {
                return true;
            }
            let is_pending = matches!(event.is_done(), Ok(false));
            unreached.extend(is_pending.then(|| event.clone()));
            is_pending
        };
        self.passed.extend(self.waiting.extract_if(.., |watch| {
            watch.events.retain(&mut is_pending);
            watch.events.is_empty()
        }));
    }
}
