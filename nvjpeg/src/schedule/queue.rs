//! All that one lane has under way: waiting tasks, parts that are prepared, and batches in flight.

use std::collections::VecDeque;
use std::sync::Arc;

use super::steps::{Opaque, Steps};
use super::task::{Task, TaskList, Work};
use crate::gpu::tuning::{BatchLimits, EAGER_BATCHES, LEAST_SHARED_WEIGHT, LOOK_AHEAD_BATCHES};

/// What a part or a batch counts for.
#[derive(Clone, Copy, Default)]
pub(super) struct Load {
    pub pictures: usize,
    pub weight: u64,
    pub bulk: u64,
    pub host_bytes: u64,
}

impl Load {
    pub fn add(&mut self, other: &Self) {
        self.pictures += other.pictures;
        self.weight += other.weight;
        self.bulk += other.bulk;
        self.host_bytes += other.host_bytes;
    }
}

/// Tasks that one thread has prepared, and what it staged of them.
pub(super) struct Part<W: Work> {
    pub tasks: TaskList<'static, W>,
    pub staged: Opaque,
    pub load: Load,
}

impl<W: Work> Part<W> {
    fn serial(&self) -> u64 {
        self.tasks[0].serial
    }
}

/// Parts that are enqueued together.
pub(super) struct Batch<W: Work> {
    pub tasks: TaskList<'static, W>,
    pub parts: Vec<Opaque>,
    pub load: Load,
}

impl<W: Work> Batch<W> {
    pub fn new(first: Part<W>) -> Self {
        Self { tasks: first.tasks, parts: vec![first.staged], load: first.load }
    }

    pub fn add(&mut self, mut part: Part<W>) {
        self.tasks.append(&mut part.tasks);
        self.parts.push(part.staged);
        self.load.add(&part.load);
    }
}

/// Which tasks to take for a part.
pub(super) struct Wanted<'a> {
    pub limits: &'a BatchLimits,
    /// The part stops here, unless it needs more to fill a round.
    pub weight: u64,
    pub most_weight: u64,
    pub most_host_bytes: u64,
}

pub(super) struct Queue<W: Work + 'static> {
    pub backend: Arc<dyn Steps<W>>,
    pub limits: BatchLimits,
    /// Oldest job first.
    pub waiting: VecDeque<Box<Task<'static, W>>>,
    pub waiting_weight: u64,
    /// Nothing has come since a part was taken, so what that left will not grow by waiting.
    is_remainder: bool,
    /// Of the parts and batches that have been begun.
    pub begun_weight: u64,
    pub preparing: usize,
    /// Oldest job first, whichever was ready first.
    prepared: VecDeque<Part<W>>,
    pub in_flight: usize,
}

impl<W: Work> Queue<W> {
    pub fn new(backend: Arc<dyn Steps<W>>) -> Self {
        Self {
            limits: backend.limits(),
            backend,

            waiting: VecDeque::new(),
            waiting_weight: 0,
            is_remainder: false,
            begun_weight: 0,
            preparing: 0,
            prepared: VecDeque::new(),
            in_flight: 0,
        }
    }

    pub fn push(&mut self, mut task: Box<Task<'static, W>>) {
        task.group = self.backend.group(&task.work);
        // One that will be refused takes nothing.
        task.host_bytes = task.need_of_host().unwrap_or(0);
        self.waiting_weight += task.weight;
        self.is_remainder = false;
        if self.waiting.back().is_none_or(|last| last.serial <= task.serial) {
            self.waiting.push_back(task);
        } else {
            let place = self.waiting.partition_point(|other| other.serial <= task.serial);
            self.waiting.insert(place, task);
        }
    }

    /// The parts and batches that have been begun.
    pub fn under_way(&self) -> usize {
        self.preparing + self.prepared.len() + self.in_flight
    }

    fn has_prepared_a_whole_batch(&self) -> bool {
        let mut sum = Load::default();
        self.prepared.iter().any(|part| {
            sum.add(&part.load);
            sum.bulk >= self.limits.weight || sum.pictures >= self.limits.images
        })
    }

    pub fn is_awaited(&self) -> bool {
        self.waiting.front().is_some_and(|task| task.is_awaited)
    }

    /// While the GPU has little to do or a caller waits, what counts is how soon a part is ready, so
    /// the parts are finer.
    pub fn least_part_weight(&self) -> u64 {
        let least = self.limits.least_part_weight;
        let is_hungry = self.begun_weight < self.limits.weight;
        if is_hungry || self.is_awaited() { least.min(LEAST_SHARED_WEIGHT) } else { least }
    }

    /// Whether a part should be prepared now: not if a whole batch is ready and waiting, nor if it
    /// would be small and the lane has work enough meanwhile.
    pub fn wants_a_part(&self) -> bool {
        let is_worthwhile = self.under_way() < EAGER_BATCHES
            || self.is_remainder
            || self.is_awaited()
            || self.waiting_weight >= self.limits.least_part_weight
            || self.waiting.len() >= self.limits.images;
        !self.waiting.is_empty() && is_worthwhile && !self.has_prepared_a_whole_batch()
    }

    /// Takes at least one task, and more of its group.
    pub fn take_tasks(&mut self, wanted: &Wanted<'_>) -> TaskList<'static, W> {
        let BatchLimits { images, round, .. } = *wanted.limits;
        let mut tasks = TaskList::new();
        let mut passed = Vec::new();
        let mut weight = 0;
        let mut host_bytes = 0;
        let mut group = None;
        while tasks.len() < images && passed.len() < LOOK_AHEAD_BATCHES * images {
            let Some(task) = self.waiting.pop_front() else { break };
            let limit =
                if tasks.len().is_multiple_of(round) { wanted.weight } else { wanted.most_weight };
            let fits = weight + task.weight <= limit
                && host_bytes + task.host_bytes <= wanted.most_host_bytes;
            if !tasks.is_empty() && (task.is_isolated || !fits) {
                passed.push(task);
                break;
            }
            if *group.get_or_insert(task.group) != task.group {
                passed.push(task);
                continue;
            }
            weight += task.weight;
            host_bytes += task.host_bytes;
            let is_isolated = task.is_isolated;
            tasks.push(task);
            if is_isolated {
                break;
            }
        }
        for task in passed.into_iter().rev() {
            self.waiting.push_front(task);
        }
        self.waiting_weight -= weight;
        self.is_remainder = true;
        tasks
    }

    pub fn push_prepared(&mut self, part: Part<W>) {
        let place = self.prepared.partition_point(|other| other.serial() <= part.serial());
        self.prepared.insert(place, part);
    }

    pub fn has_a_batch(&self) -> bool {
        let waits = self.limits.gathers && self.preparing > 0 && !self.has_prepared_a_whole_batch();
        self.in_flight < self.limits.in_flight && !self.prepared.is_empty() && !waits
    }

    /// The oldest prepared part, with the others of its group that fit. It counts as in flight.
    pub fn take_batch(&mut self) -> Option<Batch<W>> {
        if !self.has_a_batch() {
            return None;
        }
        let mut batch = Batch::new(self.prepared.pop_front()?);
        let group = batch.tasks[0].group;
        let mut index = 0;
        while let Some(part) = self.prepared.get(index).filter(|_| !batch.tasks[0].is_isolated) {
            let joins = part.tasks[0].group == group
                && !part.tasks[0].is_isolated
                && batch.load.bulk + part.load.bulk <= self.limits.weight
                && batch.load.pictures + part.load.pictures <= self.limits.images;
            if joins {
                batch.add(self.prepared.remove(index)?);
            } else {
                index += 1;
            }
        }
        self.in_flight += 1;
        Some(batch)
    }
}
