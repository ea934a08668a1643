//! The bound on submitted jobs.

use std::collections::BTreeMap;

use super::task::Tasks;

pub(super) struct WaitingRoom {
    /// How many submitted pictures may wait for a thread, and how many do.
    capacity: usize,
    waiting: usize,
    /// Jobs that wait for room, by their number.
    parked: BTreeMap<u64, Tasks<'static>>,
    last_number: u64,
}

impl WaitingRoom {
    pub fn new(capacity: usize) -> Self {
        Self { capacity, waiting: 0, parked: BTreeMap::new(), last_number: 0 }
    }

    pub fn is_full(&self) -> bool {
        self.waiting >= self.capacity
    }

    /// Counts a job's pictures as waiting.
    pub fn enter(&mut self, tasks: &mut Tasks<'_>) {
        tasks.decodes.iter_mut().for_each(|task| task.is_bounded = true);
        tasks.encodes.iter_mut().for_each(|task| task.is_bounded = true);
        self.waiting += tasks.len();
    }

    pub fn leave(&mut self, pictures: usize) {
        self.waiting -= pictures;
    }

    /// Returns the job's number.
    pub fn park(&mut self, tasks: Tasks<'static>) -> u64 {
        self.last_number += 1;
        self.parked.insert(self.last_number, tasks);
        self.last_number
    }

    pub fn withdraw(&mut self, number: u64) -> Option<Tasks<'static>> {
        self.parked.remove(&number)
    }

    /// Lets the oldest parked job enter, if there is room.
    pub fn admit_next(&mut self) -> Option<Tasks<'static>> {
        if self.is_full() {
            return None;
        }
        let (_, mut tasks) = self.parked.pop_first()?;
        self.enter(&mut tasks);
        Some(tasks)
    }
}
