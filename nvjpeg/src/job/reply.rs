//! The hand-over of one result from a worker to whoever waits for it.

use std::sync::Arc;
use std::task::{Poll, Waker};
use std::time::Duration;

use super::wakers::{Handover, Wakers};
use crate::request::Interest;
use crate::schedule::sync::{Condvar, Mutex};
use crate::{Error, Result};

struct State<T> {
    done: bool,
    result: Option<Result<T>>,
    waker: Option<Handover>,
}

pub(crate) struct Mailbox<T> {
    state: Mutex<State<T>>,
    filled: Condvar,
    interest: Interest,
}

/// Dropping it unused reports an error, so that nobody waits for ever.
pub(crate) struct Reply<T>(Arc<Mailbox<T>>);

impl<T> Mailbox<T> {
    pub fn new() -> (Arc<Self>, Reply<T>) {
        let state = Mutex::new(State { done: false, result: None, waker: None });
        let mailbox =
            Arc::new(Self { state, filled: Condvar::default(), interest: Interest::default() });
        (mailbox.clone(), Reply(mailbox))
    }

    pub fn interest(&self) -> &Interest {
        &self.interest
    }

    /// Nobody waits any more.
    pub fn abandon(&self) {
        self.interest.abandon();
        let waker = self.state.lock().waker.take();
        drop(waker);
    }

    pub fn is_done(&self) -> bool {
        self.state.lock().done
    }

    pub fn try_take(&self) -> Option<Result<T>> {
        let mut state = self.state.lock();
        state.done.then(|| state.take())
    }

    pub fn wait(&self) -> Result<T> {
        self.filled.wait_until(self.state.lock(), Duration::MAX, |state| state.done).take()
    }

    pub fn wait_timeout(&self, timeout: Duration) -> bool {
        self.filled.wait_until(self.state.lock(), timeout, |state| state.done).done
    }

    pub fn poll(&self, waker: &Waker, wakers: &Wakers) -> Poll<Result<T>> {
        let waker = wakers.hand_over(waker)?;
        let mut state = self.state.lock();
        if state.done {
            return Poll::Ready(state.take());
        }
        let replaced = state.waker.replace(waker);
        drop((state, replaced));
        Poll::Pending
    }
}

impl<T> State<T> {
    fn take(&mut self) -> Result<T> {
        self.result.take().unwrap_or_else(|| Err(Error::internal("the job has no result")))
    }
}

impl<T> Reply<T> {
    pub fn interest(&self) -> Interest {
        self.0.interest.clone()
    }

    pub fn send(self, result: Result<T>) {
        self.0.state.lock().result = Some(result);
    }
}

impl<T> Drop for Reply<T> {
    fn drop(&mut self) {
        let mut state = self.0.state.lock();
        state.done = true;
        let waker = state.waker.take();
        drop(state);
        self.0.filled.notify_all();
        waker.into_iter().for_each(Handover::wake);
    }
}
