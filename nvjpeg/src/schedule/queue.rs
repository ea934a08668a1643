//! One lane's waiting tasks, and how they become parts and batches.

use std::collections::VecDeque;

use super::account::{Account, Charge, Gauge};
use super::order::{Order, Place};
use super::task::{Task, Tasks};
use super::turns::insert_in_turn;
use crate::engines::{Lane, Opaque};
use crate::gpu::tuning::{
    BatchLimits, EAGER_BATCHES, LEAST_SHARED_WEIGHT, LEAST_THREAD_WEIGHT, LONG_STEP_WEIGHT,
    LOOK_AHEAD_BATCHES,
};

/// Tasks share a queue, and so batches, if they agree in this.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct QueueKey {
    pub lane: Lane,
    /// Whether preparing one keeps a thread for long. Short ones must be able to pass those.
    pub is_long: bool,
    /// The flow of the call on whose stream they go.
    pub on_stream: Option<u64>,
}

impl QueueKey {
    pub fn of(task: &Task<'_>) -> Self {
        let on_stream = task.ticket.is_on_a_stream().then_some(task.ticket.flow);
        let is_for_a_thread = !task.lane().method().entropy_on_gpu && on_stream.is_none();
        Self {
            lane: task.lane(),
            is_long: is_for_a_thread && task.weight > LONG_STEP_WEIGHT,
            on_stream,
        }
    }
}

/// Tasks that go through a step together: a *part*, which one thread prepares, or several parts that
/// are enqueued as one.
pub(super) struct Batch {
    pub key: QueueKey,
    /// Never empty while the scheduler's state has it.
    pub tasks: Tasks<'static>,
    /// What each part has staged.
    pub staged: Vec<Opaque>,
    bulk: u64,
    /// Its working memory, and what else it counts for until it is over.
    pub charges: Vec<Charge>,
    /// Its place among those of its queue that are being prepared, or are on the GPU.
    pub slot: Charge,
    pub place: Place,
}

impl Batch {
    pub fn first(&self) -> &Task<'static> {
        &self.tasks[0]
    }
}

pub(super) struct Queue {
    pub key: QueueKey,
    limits: BatchLimits,
    /// Lowest turn first.
    pub waiting: VecDeque<Box<Task<'static>>>,
    waiting_weight: u64,
    /// Of the parts and batches that have been begun.
    begun_weight: Gauge,
    preparing: Gauge,
    /// Lowest turn first, whichever was ready first.
    pub prepared: VecDeque<Batch>,
    pub on_gpu: Gauge,
    order: Order,
}

impl Queue {
    pub fn new(key: QueueKey, limits: BatchLimits) -> Self {
        Self {
            key,
            limits,
            waiting: VecDeque::new(),
            waiting_weight: 0,
            begun_weight: Gauge::default(),
            preparing: Gauge::default(),
            prepared: VecDeque::new(),
            on_gpu: Gauge::new(limits.in_flight as u64),
            order: Order::default(),
        }
    }

    pub fn push(&mut self, task: Box<Task<'static>>) {
        self.waiting_weight += task.weight;
        insert_in_turn(&mut self.waiting, task, |task| task.ticket.turn);
    }

    pub fn push_prepared(&mut self, mut part: Batch) {
        part.slot = Charge::default();
        // It may now wait for a file of its call that never comes, and must not hold up other work.
        if self.key.on_stream.is_some() {
            part.charges.clear();
        }
        insert_in_turn(&mut self.prepared, part, |part| part.first().ticket.turn);
    }

    /// The weight of all that it has, waiting or begun.
    pub fn load(&self) -> u64 {
        self.waiting_weight + self.begun_weight.taken()
    }

    /// The parts and batches that have been begun.
    fn under_way(&self) -> usize {
        self.prepared.len() + (self.preparing.taken() + self.on_gpu.taken()) as usize
    }

    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty() && self.under_way() == 0
    }

    fn has_prepared_a_whole_batch(&self) -> bool {
        let mut bulk = 0;
        let mut pictures = 0;
        self.prepared.iter().any(|part| {
            bulk += part.bulk;
            pictures += part.tasks.len();
            bulk >= self.limits.weight || pictures >= self.limits.images
        })
    }

    /// Whether a caller waits for its next part. The batches of the GPU's other lanes take too long to
    /// gain from small parts.
    fn is_rushed(&self) -> bool {
        let has_rushed = self.waiting.front().is_some_and(|task| task.ticket.is_rushed);
        self.key.on_stream.is_some()
            || (has_rushed && (self.key.lane == Lane::Native || self.is_for_threads()))
    }

    /// Whether preparing is nearly all the work, so that a single picture is worth a thread.
    fn is_for_threads(&self) -> bool {
        self.limits.least_part_weight == 0 && !self.key.lane.method().entropy_on_gpu
    }

    /// Whether a part should be prepared now: not if a whole batch is ready and waiting, nor if it
    /// would be small and the lane has work enough meanwhile.
    pub fn wants_a_part(&self) -> bool {
        let is_worthwhile = || {
            self.under_way() < EAGER_BATCHES
                || self.is_rushed()
                || self.waiting_weight >= self.limits.least_part_weight
                || self.waiting.len() >= self.limits.images
        };
        !self.waiting.is_empty() && is_worthwhile() && !self.has_prepared_a_whole_batch()
    }

    /// How many threads are worth waking at once for its waiting tasks.
    pub fn parts_wanted(&self) -> usize {
        let least = if self.is_for_threads() { LEAST_THREAD_WEIGHT } else { LEAST_SHARED_WEIGHT };
        let finest = self.waiting.len().min((self.waiting_weight / least) as usize);
        if self.is_rushed() { finest.max(1) } else { 1 }
    }

    /// The least that a part should weigh, if the budget is less than one batch: two at a time share that.
    /// Parts that took whatever had come free would get ever smaller.
    fn frugal_weight(&self, account: &Account) -> u64 {
        let budget = account.device.limit().checked_div(self.limits.scratch);
        budget
            .filter(|&budget| budget < self.limits.weight && self.key.lane == Lane::Native)
            .map_or(0, |budget| budget / 2)
    }

    /// Whether `account` has room for its next task. A call on a caller's stream never waits for that.
    pub fn is_affordable(&self, account: &Account) -> bool {
        let first = &self.waiting[0];
        let weight = first.weight.max(self.frugal_weight(account).min(self.waiting_weight));
        self.key.on_stream.is_some()
            || (account.device.admits(weight * self.limits.scratch)
                && account.host.admits(first.host_bytes))
    }

    /// At least one task, for one of the `free_threads` among all `threads`.
    pub fn take_part(&mut self, free_threads: usize, threads: usize, account: &Account) -> Batch {
        let limits = self.limits;
        // While the GPU has little to do or a caller waits, what counts is how soon a part is ready.
        let is_hungry = self.begun_weight.taken() < limits.weight || self.is_rushed();
        let least_weight =
            limits.least_part_weight.min(if is_hungry { LEAST_SHARED_WEIGHT } else { u64::MAX });
        // For a caller who waits, the busy threads have small parts too, and will soon be back for more.
        let sharing_threads = if self.is_rushed() { threads } else { free_threads };
        let share = least_weight
            .max(self.waiting_weight / sharing_threads as u64)
            .max(self.frugal_weight(account));
        let affordable_weight =
            account.device.left().checked_div(limits.scratch).unwrap_or(u64::MAX);
        let most_weight = limits.weight.min(affordable_weight);
        let mut tasks =
            self.take_tasks(share.min(limits.part_weight), most_weight, account.host.left());

        tasks.iter_mut().for_each(|task| task.ticket.waiting = Charge::default());
        let sum = |amount: fn(&Task<'_>) -> u64| tasks.iter().map(|task| amount(task)).sum::<u64>();
        let weight = sum(|task| task.weight);
        // On a caller's stream a batch is bounded by its memory, which goes by the weight.
        let bulk = if self.key.on_stream.is_some() { weight } else { sum(|task| task.bulk) };
        let mut charges = vec![
            account.device.take(weight * limits.scratch),
            account.host.take(sum(|task| task.host_bytes)),
            self.begun_weight.take(weight),
        ];
        charges.extend(account.in_flight.count(tasks.len(), sum(|task| task.input_bytes)));
        self.waiting_weight -= weight;
        debug_assert!(!self.waiting.is_empty() || self.waiting_weight == 0);
        Batch {
            key: self.key,
            tasks,
            staged: Vec::new(),
            bulk,
            charges,
            slot: self.preparing.take(1),
            place: Place::default(),
        }
    }

    /// The first task, and more of its group. They pass `wanted_weight` only to fill a round.
    fn take_tasks(
        &mut self,
        wanted_weight: u64,
        most_weight: u64,
        most_host_bytes: u64,
    ) -> Tasks<'static> {
        let BatchLimits { images, round, .. } = self.limits;
        let mut tasks = Tasks::new();
        let mut passed = Vec::new();
        let mut weight = 0;
        let mut host_bytes = 0;
        while tasks.len() < images && passed.len() < LOOK_AHEAD_BATCHES * images {
            let Some(task) = self.waiting.pop_front() else { break };
            if let Some(first) = tasks.first() {
                let is_round_full = tasks.len().is_multiple_of(round);
                let limit =
                    if is_round_full { wanted_weight.min(most_weight) } else { most_weight };
                let fits = weight + task.weight <= limit
                    && host_bytes + task.host_bytes <= most_host_bytes;
                if first.is_isolated || task.is_isolated || !fits {
                    passed.push(task);
                    break;
                }
                if task.group != first.group {
                    passed.push(task);
                    continue;
                }
            }
            weight += task.weight;
            host_bytes += task.host_bytes;
            tasks.push(task);
        }
        passed.into_iter().rev().for_each(|task| self.waiting.push_front(task));
        tasks
    }

    /// `more_will_come` tells of tasks that are not here yet, and are worth waiting for.
    pub fn has_a_batch(&self, more_will_come: bool) -> bool {
        let waits = || {
            self.limits.gathers
                && (more_will_come || self.preparing.taken() > 0)
                && !self.has_prepared_a_whole_batch()
        };
        !self.prepared.is_empty() && self.on_gpu.left() > 0 && !waits()
    }

    /// The first prepared part, with the others of its group that fit.
    pub fn take_batch(&mut self) -> Option<Batch> {
        let mut batch = self.prepared.pop_front()?;
        let mut index = 0;
        while let Some(part) = self.prepared.get(index).filter(|_| !batch.first().is_isolated) {
            let joins = part.first().group == batch.first().group
                && !part.first().is_isolated
                && batch.bulk + part.bulk <= self.limits.weight
                && batch.tasks.len() + part.tasks.len() <= self.limits.images;
            if !joins {
                index += 1;
            } else if let Some(mut part) = self.prepared.remove(index) {
                batch.tasks.append(&mut part.tasks);
                batch.staged.append(&mut part.staged);
                batch.charges.append(&mut part.charges);
                batch.bulk += part.bulk;
            }
        }
        debug_assert!(self.on_gpu.left() > 0);
        batch.slot = self.on_gpu.take(1);
        if let Some(bytes) = self.limits.ordered_bytes {
            batch.place = self.order.place(&batch.tasks, bytes);
        }
        Some(batch)
    }
}
