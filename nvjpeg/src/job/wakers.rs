//! The thread that calls the wakers. A waker is the caller's code: on a worker it could hold up a
//! batch, or wait for a job that needs that very worker.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{Sender, channel};
use std::task::Waker;
use std::thread;

use crate::gpu::Lazy;
use crate::{Error, Result};

thread_local!(static IS_FIRST_WAKING_THREAD: Cell<bool> = const { Cell::new(false) });

/// The thread starts when a job is first polled, and ends after the codec and its last waker. A
/// second one serves the jobs that a waker polls on the first, which may be blocked on them.
#[derive(Default)]
pub(crate) struct Wakers([Lazy<Sender<Waker>>; 2]);

/// A waker, and the way to the thread.
pub(super) struct Handover(Waker, Sender<Waker>);

impl Wakers {
    pub(super) fn hand_over(&self, waker: &Waker) -> Result<Handover> {
        let number = usize::from(IS_FIRST_WAKING_THREAD.get());
        let sender = self.0[number].get(|| {
            let (sender, wakers) = channel::<Waker>();
            let wake_all = move || {
                cuda_stream::exempt_thread_from_capture();
                IS_FIRST_WAKING_THREAD.set(number == 0);
                for waker in wakers {
                    let _ = catch_unwind(AssertUnwindSafe(|| waker.wake()));
                }
            };
            let builder = thread::Builder::new().name("nvjpeg waker".into());
            builder.spawn(wake_all).map_err(Error::no_thread)?;
            Ok(sender)
        })?;
        Ok(Handover(waker.clone(), sender.clone()))
    }
}

impl Handover {
    pub fn wake(self) {
        // The thread lives as long as any sender.
        let _ = self.1.send(self.0);
    }
}
