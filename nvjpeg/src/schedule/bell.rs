//! Wakes sleeping threads.
//!
//! Waking one takes as long as preparing a small picture, and several times that until it runs. So it
//! is never done under the scheduler's lock, and those that have woken help with the others.

use std::thread::Thread;

use parking_lot::Mutex;

/// The threads that have been chosen for work, and still sleep.
#[derive(Default)]
pub(super) struct Bell(Mutex<Vec<Thread>>);

impl Bell {
    pub fn ring(&self, most: usize) {
        let next = || self.0.lock().pop();
        std::iter::from_fn(next).take(most).for_each(|thread| thread.unpark());
    }
}

/// One thread's duty to ring, which it does at the latest when this is dropped.
pub(super) struct Ringer<'a> {
    bell: &'a Bell,
    is_due: bool,
}

impl<'a> Ringer<'a> {
    pub fn new(bell: &'a Bell) -> Self {
        Self { bell, is_due: false }
    }

    pub fn add(&mut self, thread: Thread) {
        self.bell.0.lock().push(thread);
        self.is_due = true;
    }

    /// For a thread that was added, and is awake. It may have woken by itself, and been counted on to
    /// wake the others.
    pub fn answer(&mut self, this: &Thread) {
        let mut chosen = self.bell.0.lock();
        chosen.retain(|thread| thread.id() != this.id());
        self.is_due |= !chosen.is_empty();
    }

    /// It has work of its own to get back to, and leaves most threads to the first that wake.
    pub fn ring(&mut self) {
        if std::mem::take(&mut self.is_due) {
            self.bell.ring(3);
        }
    }
}

impl Drop for Ringer<'_> {
    fn drop(&mut self) {
        self.ring();
    }
}
