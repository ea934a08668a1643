//! The hand-over of one result from a worker to whoever waits for it.

use std::sync::Arc;
use std::task::{Poll, Waker};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use super::Footprint;
use super::wakers::{Handover, Wakers};
use crate::request::Abandoned;
use crate::{Error, Result};

struct State<T> {
    done: bool,
    result: Option<Result<T>>,
    waker: Option<Handover>,
}

pub(crate) struct Mailbox<T> {
    state: Mutex<State<T>>,
    filled: Condvar,
    abandoned: Abandoned,
}

/// Dropping it unused reports an error, so that nobody waits for ever.
pub(crate) struct Reply<T>(Arc<Mailbox<T>>);

impl<T> Mailbox<T> {
    pub fn new() -> (Arc<Self>, Reply<T>) {
        let state = Mutex::new(State { done: false, result: None, waker: None });
        let mailbox =
            Arc::new(Self { state, filled: Condvar::new(), abandoned: Abandoned::default() });
        (mailbox.clone(), Reply(mailbox))
    }

    /// Nobody waits any more.
    pub fn abandon(&self) {
        self.abandoned.set();
        let waker = self.state.lock().waker.take();
        drop(waker);
    }

    pub fn is_done(&self) -> bool {
        self.state.lock().done
    }

    pub fn wait(&self) -> Result<T> {
        let mut state = self.state.lock();
        self.filled.wait_while(&mut state, |state| !state.done);
        state.take()
    }

    pub fn wait_timeout(&self, timeout: Duration) -> bool {
        let mut state = self.state.lock();
        self.filled.wait_while_for(&mut state, |state| !state.done, timeout);
        state.done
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
    pub fn abandoned(&self) -> Abandoned {
        self.0.abandoned.clone()
    }

    pub fn send(self, result: Result<T>) {
        drop(self.holding(result));
    }

    /// Stores the result, which is reported when the reply is dropped. A result that borrows must go
    /// this way: as an argument of `send`, its borrow would outlast the report.
    pub fn holding(self, result: Result<T>) -> Self {
        self.0.state.lock().result = Some(result);
        self
    }

    /// Ends a job that has not started.
    pub fn refuse(self, error: Error) -> Footprint {
        self.send(Err(error));
        Footprint::default()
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
