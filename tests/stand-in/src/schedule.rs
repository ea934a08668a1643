//! Streams: what is queued, what has run, and what is known to come before what.
//!
//! Having run proves nothing to the program. Work comes before other work only through its stream,
//! a wait for an event, or the host having *observed* its end. What one host thread observes counts
//! for all, since their own synchronization cannot be seen from here.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::thread::ThreadId;

use crate::driver::Handle;

/// For each stream, how many of its tasks come before some point.
pub type Clock = BTreeMap<Handle, u64>;

pub enum Task {
    Run(Box<dyn FnOnce() + Send>),
    /// A host function, which observes everything before it.
    Call(Clock, Box<dyn FnOnce() + Send>),
    Wait(Clock),
    /// Holds the stream until a test opens the gate.
    Gate(Handle),
    /// Ends the allocation at this address.
    Release(usize),
    Fault,
}

#[derive(Default)]
pub struct Stream {
    pub gpu: usize,
    pub priority: i32,
    pub destroyed: bool,
    /// What comes before the stream's next task.
    pub clock: Clock,
    queue: VecDeque<Task>,
    executed: u64,
    observed: u64,
}

impl Stream {
    fn submitted(&self) -> u64 {
        self.executed + self.queue.len() as u64
    }
}

#[derive(Default)]
pub struct Schedule {
    /// A stream that is missing here was destroyed, and all its work was observed.
    pub streams: BTreeMap<Handle, Stream>,
    /// The closed gates, and the thread that closed each.
    pub gates: BTreeMap<Handle, ThreadId>,
    pub seed: u64,
    busy: BTreeSet<Handle>,
}

impl Schedule {
    /// A seeded number below `bound`, from the high bits of a linear congruential generator.
    pub fn random(&mut self, bound: usize) -> usize {
        self.seed = self.seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.seed >> 33) as usize % bound
    }

    pub fn create(&mut self, handle: Handle, gpu: usize, priority: i32) {
        self.streams.insert(handle, Stream { gpu, priority, ..Stream::default() });
    }

    /// Its queued work still runs.
    pub fn destroy(&mut self, handle: Handle) {
        self.stream(handle).destroyed = true;
        self.observe(&Clock::from([(handle, 0)]));
    }

    fn stream(&mut self, handle: Handle) -> &mut Stream {
        self.streams.get_mut(&handle).expect("the caller has checked the stream")
    }

    pub fn next_position(&self, handle: Handle) -> u64 {
        self.streams[&handle].submitted() + 1
    }

    pub fn push(&mut self, handle: Handle, task: Task) {
        let mut clock = std::mem::take(&mut self.stream(handle).clock);
        if let Task::Wait(awaited) = &task {
            for (&other, &position) in awaited {
                let known = clock.entry(other).or_default();
                *known = position.max(*known);
            }
        }
        clock.retain(|&other, &mut position| !self.is_observed(other, position));
        clock.insert(handle, self.next_position(handle));
        let stream = self.stream(handle);
        stream.clock = clock;
        stream.queue.push_back(task);
        self.busy.insert(handle);
    }

    /// The end of all the work on `gpu`.
    pub fn everything(&self, gpu: usize) -> Clock {
        let streams = self.streams.iter().filter(|(_, stream)| stream.gpu == gpu);
        streams.map(|(&handle, stream)| (handle, stream.submitted())).collect()
    }

    pub fn has_run(&self, clock: &Clock) -> bool {
        clock.iter().all(|(handle, &position)| {
            self.streams.get(handle).is_none_or(|stream| stream.executed >= position)
        })
    }

    pub fn is_observed(&self, handle: Handle, position: u64) -> bool {
        self.streams.get(&handle).is_none_or(|stream| stream.observed >= position)
    }

    /// Notes that the host has been told that everything up to `clock` is complete.
    pub fn observe(&mut self, clock: &Clock) {
        for (handle, &position) in clock {
            let Some(stream) = self.streams.get_mut(handle) else { continue };
            stream.observed = stream.observed.max(position);
            if stream.destroyed && stream.observed == stream.submitted() {
                self.streams.remove(handle);
            }
        }
    }

    /// Takes one of the tasks that may run now. Returns it with its GPU.
    pub fn pop(&mut self) -> Option<(usize, Task)> {
        let may_run = |handle: &Handle| match &self.streams[handle].queue[0] {
            Task::Wait(clock) => self.has_run(clock),
            Task::Gate(gate) => !self.gates.contains_key(gate),
            _ => true,
        };
        let ready: Vec<Handle> = self.busy.iter().copied().filter(may_run).collect();
        let handle = *ready.get(self.random(ready.len().max(1)))?;
        let stream = self.stream(handle);
        stream.executed += 1;
        let next = (stream.gpu, stream.queue.pop_front()?);
        if stream.queue.is_empty() {
            self.busy.remove(&handle);
        }
        Some(next)
    }

    /// Whether `clock` lies behind a gate that only the calling thread would open.
    pub fn is_held_by_this_thread(&self, clock: &Clock) -> bool {
        let this_thread = std::thread::current().id();
        clock.iter().any(|(handle, &position)| {
            self.streams.get(handle).is_some_and(|stream| {
                stream.executed < position
                    && matches!(&stream.queue[0], Task::Gate(gate) if self.gates.get(gate) == Some(&this_thread))
            })
        })
    }
}
