//! A pipeline's results are taken in order. Painting a batch before the earlier ones would just make its
//! images lie and wait, and painting many at once would only take more memory.

use std::collections::VecDeque;

use super::account::{Charge, Gauge};
use super::task::Task;
use crate::gpu::tuning::FINISHED_SIDE_BY_SIDE;
use crate::request::Work;

/// The latest batches of one queue, while they are all of one pipeline.
#[derive(Default)]
pub(super) struct Order {
    flow: u64,
    /// Oldest first. Each counts its batch until that is over.
    latest: VecDeque<Gauge>,
}

/// A batch's place in an [`Order`]. It waits only for one that is on the GPU already.
#[derive(Default)]
pub(super) struct Place {
    earlier: Option<Gauge>,
    _own: Charge,
}

impl Order {
    /// A batch that anybody else waits for is never held back. Nor is one whose results go to the host, as
    /// that takes many threads at once.
    pub fn place(&mut self, tasks: &[Box<Task<'_>>]) -> Place {
        let flow = tasks[0].ticket.flow;
        let can_wait = |task: &Task<'_>| {
            let stays = matches!(&task.work, Work::Decode(work) if work.stays_on_device());
            stays && task.ticket.flow == flow && task.ticket.is_taken_in_order
        };
        if !tasks.iter().all(|task| can_wait(task)) {
            return Place::default();
        }
        if flow != self.flow {
            *self = Self { flow, latest: VecDeque::new() };
        }
        let is_full = self.latest.len() == FINISHED_SIDE_BY_SIDE;
        let earlier = if is_full { self.latest.pop_front() } else { None };
        let own = Gauge::default();
        self.latest.push_back(own.clone());
        Place { earlier, _own: own.take(1) }
    }
}

impl Place {
    pub fn may_finish(&self) -> bool {
        self.earlier.as_ref().is_none_or(|earlier| earlier.taken() == 0)
    }
}
