//! A pipeline's results are taken in order. Painting a batch before the earlier ones would just make its
//! images lie and wait, and painting many at once would only take more memory.

use std::collections::VecDeque;

use super::account::{Charge, Gauge};
use super::task::Task;
use crate::gpu::tuning::PAINTED_SIDE_BY_SIDE;
use crate::request::Work;

/// The latest batches of one queue, while they are all of one pipeline.
#[derive(Default)]
pub(super) struct Order {
    flow: u64,
    /// Oldest first. They may be painted side by side.
    latest: VecDeque<Entry>,
}

struct Entry {
    /// It counts the batch until that is over.
    unfinished: Gauge,
    image_bytes: u64,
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
    pub fn place(&mut self, tasks: &[Box<Task<'_>>], ordered_bytes: u64) -> Place {
        let flow = tasks[0].ticket.flow;
        let bytes_if_it_can_wait = |task: &Task<'_>| match &task.work {
            Work::Decode(work) if task.ticket.flow == flow && task.ticket.is_taken_in_order => {
                work.stays_on_device().then(|| work.new_device_bytes())
            }
            _ => None,
        };
        let Some(image_bytes) = tasks.iter().map(|task| bytes_if_it_can_wait(task)).sum() else {
            return Place::default();
        };
        if flow != self.flow {
            *self = Self { flow, latest: VecDeque::new() };
        }
        self.latest.retain(|entry| entry.unfinished.taken() > 0);
        let own = Gauge::default();
        self.latest.push_back(Entry { unfinished: own.clone(), image_bytes });
        let mut earlier = None;
        while self.latest.len() > PAINTED_SIDE_BY_SIDE && self.image_bytes() >= ordered_bytes {
            earlier = self.latest.pop_front().map(|entry| entry.unfinished);
        }
        Place { earlier, _own: own.take(1) }
    }

    fn image_bytes(&self) -> u64 {
        self.latest.iter().map(|entry| entry.image_bytes).sum()
    }
}

impl Place {
    pub fn may_finish(&self) -> bool {
        self.earlier.as_ref().is_none_or(|earlier| earlier.taken() == 0)
    }
}
