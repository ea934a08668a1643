//! The choice, among the lanes of decoding or of encoding, of what to prepare next.

use std::sync::Arc;

use super::budget::Budget;
use super::queue::{Load, Queue, Wanted};
use super::steps::Steps;
use super::task::{Task, TaskList, Work};
use crate::engines::Lane;
use crate::gpu::tuning::{FEWEST_SHARING_THREADS, LONG_STEP_WEIGHT};

pub(super) struct Lanes<W: Work + 'static>(Vec<Queue<W>>);

/// A lane that wants a part prepared.
pub(super) struct Candidate<L> {
    pub lane: L,
    /// That of its first task.
    pub serial: u64,
    pub is_affordable: bool,
    /// Preparing it would keep a thread from polling for long.
    pub is_long: bool,
}

impl<L> Candidate<L> {
    pub fn map<M>(self, convert: impl FnOnce(L) -> M) -> Candidate<M> {
        let Self { lane, serial, is_affordable, is_long } = self;
        Candidate { lane: convert(lane), serial, is_affordable, is_long }
    }
}

/// Tasks for one thread to prepare. They count as being prepared, and against the budget.
pub(super) struct Assignment<W: Work> {
    pub lane: W::Lane,
    pub tasks: TaskList<'static, W>,
    pub load: Load,
}

impl<W: Work> Lanes<W> {
    pub fn new(backends: &[Arc<dyn Steps<W>>]) -> Self {
        Self(backends.iter().cloned().map(Queue::new).collect())
    }

    pub fn queue(&mut self, lane: W::Lane) -> &mut Queue<W> {
        &mut self.0[lane.index()]
    }

    /// Queues `task` in the first lane that is worth its while, for a codec of `threads`.
    pub fn push(&mut self, mut task: Box<Task<'static, W>>, threads: usize) {
        if task.route.depends_on_load {
            // The GPU has room for few large pictures at once, so the CPU keeps its share of those
            // however many there are.
            let is_shared = task.weight > LONG_STEP_WEIGHT && threads >= FEWEST_SHARING_THREADS;
            let rivals = task.route.lanes.iter().take(2).skip(is_shared.into());
            let load = rivals
                .map(|lane| &self.0[lane.index()])
                .map(|queue| queue.waiting_weight + queue.begun_weight)
                .sum();
            task.route.weigh(task.weight, load, threads);
        }
        self.queue(task.lane()).push(task);
    }

    pub fn has_waiting(&self) -> bool {
        self.0.iter().any(|queue| !queue.waiting.is_empty())
    }

    /// Whether a lane that leaves its work to the GPU has any.
    pub fn is_feeding_the_gpu(&self) -> bool {
        let has_work = |queue: &Queue<W>| queue.under_way() + queue.waiting.len() > 0;
        let mut lanes = W::Lane::ALL.iter().zip(&self.0);
        lanes.any(|(lane, queue)| lane.method().entropy_on_gpu && has_work(queue))
    }

    pub fn lane_with_a_batch(&self) -> Option<W::Lane> {
        W::Lane::ALL.iter().copied().find(|lane| self.0[lane.index()].has_a_batch())
    }

    /// The lane with the oldest job, of those that want a part.
    pub fn candidate(&self, budget: &Budget) -> Option<Candidate<W::Lane>> {
        let wanting = W::Lane::ALL.iter().zip(&self.0).filter(|(_, queue)| queue.wants_a_part());
        let (&lane, queue) = wanting.min_by_key(|(_, queue)| queue.waiting[0].serial)?;
        let first = &queue.waiting[0];
        let is_affordable = budget.device.admits(first.weight * queue.limits.scratch)
            && budget.host.admits(first.host_bytes);
        let is_long = !lane.method().entropy_on_gpu && first.weight > LONG_STEP_WEIGHT;
        Some(Candidate { lane, serial: first.serial, is_affordable, is_long })
    }

    /// A part from the queue of `lane`, for one of `free_threads`.
    pub fn assign(
        &mut self,
        lane: W::Lane,
        free_threads: usize,
        budget: &mut Budget,
    ) -> Assignment<W> {
        let tasks = self.take(lane, free_threads, budget);
        let weight = tasks.iter().map(|task| task.weight).sum();
        let bulk = tasks.iter().map(|task| task.bulk).sum();
        let host_bytes = tasks.iter().map(|task| task.host_bytes).sum();
        let queue = self.queue(lane);
        queue.preparing += 1;
        queue.begun_weight += weight;
        budget.device.take(weight * queue.limits.scratch);
        budget.host.take(host_bytes);
        Assignment { lane, load: Load { pictures: tasks.len(), weight, bulk, host_bytes }, tasks }
    }

    fn take(
        &mut self,
        lane: W::Lane,
        free_threads: usize,
        budget: &Budget,
    ) -> TaskList<'static, W> {
        let queue = self.queue(lane);
        // A backend learns some of its limits as it sets up.
        if queue.limits.holds_state {
            queue.limits = queue.backend.limits();
        }
        let limits = queue.limits;
        let most_weight = limits.weight.min(budget.device.affordable(limits.scratch));
        let share = queue.least_part_weight().max(queue.waiting_weight / free_threads as u64);
        queue.take_tasks(&Wanted {
            limits: &limits,
            weight: share.min(limits.part_weight).min(most_weight),
            most_weight,
            most_host_bytes: budget.host.left(),
        })
    }

    /// Notes the end of a part or a batch.
    pub fn settle(&mut self, lane: W::Lane, load: &Load, budget: &mut Budget) {
        let queue = self.queue(lane);
        queue.begun_weight -= load.weight;
        budget.device.give_back(load.weight * queue.limits.scratch);
        budget.host.give_back(load.host_bytes);
    }
}
