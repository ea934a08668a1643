//! A bound on the batches that are on the GPU at once.
//!
//! A dozen keep it busy. More would finish no sooner, and each would hold its working memory meanwhile.

use parking_lot::{Condvar, Mutex};

const AT_ONCE: usize = 12;

#[derive(Default)]
pub(super) struct Turns {
    taken: Mutex<usize>,
    returned: Condvar,
}

pub(super) struct Turn<'a>(&'a Turns);

impl Turns {
    /// Blocks until there is one.
    pub fn take(&self) -> Turn<'_> {
        let mut taken = self.taken.lock();
        self.returned.wait_while(&mut taken, |taken| *taken == AT_ONCE);
        *taken += 1;
        Turn(self)
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        *self.0.taken.lock() -= 1;
        self.0.returned.notify_one();
    }
}
