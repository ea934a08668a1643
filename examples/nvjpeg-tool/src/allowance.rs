//! Bounds the pictures that wait for the codec or for a writer, which its budget does not cover.

use std::sync::{Arc, Condvar, Mutex, PoisonError};

pub struct Allowance {
    limit: usize,
    taken: Mutex<usize>,
    given_back: Condvar,
}

/// Bytes of an allowance, until it is dropped.
pub struct Share(Arc<Allowance>, usize);

impl Allowance {
    pub fn new(limit: usize) -> Arc<Self> {
        Arc::new(Self { limit, taken: Mutex::new(0), given_back: Condvar::new() })
    }

    /// Waits for room. More than the limit is granted when nothing else is taken.
    pub fn take(self: &Arc<Self>, bytes: usize) -> Share {
        let taken = self.taken.lock().unwrap_or_else(PoisonError::into_inner);
        let is_short = |taken: &mut usize| *taken > 0 && *taken + bytes > self.limit;
        *self.given_back.wait_while(taken, is_short).unwrap_or_else(PoisonError::into_inner) +=
            bytes;
        Share(self.clone(), bytes)
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        *self.0.taken.lock().unwrap_or_else(PoisonError::into_inner) -= self.1;
        self.0.given_back.notify_all();
    }
}
