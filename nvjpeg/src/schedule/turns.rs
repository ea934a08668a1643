//! The order of service, by fair queueing. A flow's pictures get consecutive *turns*, and a flow that
//! has nothing waiting begins at the turn that is being served. So flows take turns picture by picture,
//! and a lone picture waits for at most one of each other flow.

use std::collections::{BTreeMap, VecDeque};

/// Flows that are over are forgotten whenever this many more have come.
const FLOWS_BETWEEN_CLEARINGS: usize = 64;

#[derive(Default)]
pub(super) struct Turns {
    last_of_flow: BTreeMap<u64, u64>,
    last_of_all: u64,
    next_clearing: usize,
}

impl Turns {
    /// The first of `count` turns. `oldest` is the lowest that any picture waits with.
    pub fn deal(&mut self, flow: u64, count: usize, oldest: Option<u64>) -> u64 {
        let served = oldest.unwrap_or(self.last_of_all);
        if self.last_of_flow.len() >= self.next_clearing {
            self.last_of_flow.retain(|_, &mut last| last > served);
            self.next_clearing = 2 * self.last_of_flow.len() + FLOWS_BETWEEN_CLEARINGS;
        }
        let last = self.last_of_flow.entry(flow).or_default();
        let first = served.max(*last) + 1;
        *last = first + count.max(1) as u64 - 1;
        self.last_of_all = self.last_of_all.max(*last);
        first
    }
}

/// Keeps `queue` sorted by `turn`, and equal ones in the order in which they came.
pub(super) fn insert_in_turn<T>(queue: &mut VecDeque<T>, item: T, turn: impl Fn(&T) -> u64) {
    let own = turn(&item);
    if queue.back().is_none_or(|last| turn(last) <= own) {
        queue.push_back(item);
    } else {
        queue.insert(queue.partition_point(|other| turn(other) <= own), item);
    }
}
