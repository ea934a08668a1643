//! The bound on submitted jobs.

use std::collections::BTreeMap;

use super::task::Tasks;

/// A submitted job.
pub(crate) enum Arrival {
    Started(Tasks<'static>),
    /// It has files to read first, and does so only when it has room. `begin` is called under the
    /// scheduler's lock, and must lead to [`start_read`](super::Entrance::start_read).
    Unread {
        pictures: usize,
        begin: Box<dyn FnOnce() + Send>,
    },
}

pub(super) struct WaitingRoom {
    /// How many submitted pictures may wait for a thread, and how many do.
    capacity: usize,
    waiting: usize,
    /// Jobs that wait for room, by their number.
    parked: BTreeMap<u64, Arrival>,
    last_number: u64,
}

impl WaitingRoom {
    pub fn new(capacity: usize) -> Self {
        Self { capacity, waiting: 0, parked: BTreeMap::new(), last_number: 0 }
    }

    pub fn is_full(&self) -> bool {
        self.waiting >= self.capacity
    }

    /// Counts a job's pictures as waiting. Returns the tasks that it has so far.
    pub fn enter(&mut self, job: Arrival) -> Tasks<'static> {
        match job {
            Arrival::Started(mut tasks) => {
                tasks.decodes.iter_mut().for_each(|task| task.is_bounded = true);
                tasks.encodes.iter_mut().for_each(|task| task.is_bounded = true);
                self.waiting += tasks.len();
                tasks
            }
            Arrival::Unread { pictures, begin } => {
                self.waiting += pictures;
                begin();
                Tasks::default()
            }
        }
    }

    pub fn leave(&mut self, pictures: usize) {
        self.waiting -= pictures;
    }

    /// Returns the job's number.
    pub fn park(&mut self, job: Arrival) -> u64 {
        self.last_number += 1;
        self.parked.insert(self.last_number, job);
        self.last_number
    }

    pub fn withdraw(&mut self, number: u64) -> Option<Arrival> {
        self.parked.remove(&number)
    }

    /// The oldest parked job, if there is room for it.
    pub fn unpark_next(&mut self) -> Option<Arrival> {
        if self.is_full() {
            return None;
        }
        self.parked.pop_first().map(|(_, job)| job)
    }
}
