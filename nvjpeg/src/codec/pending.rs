use std::fmt;
use std::future::Future;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use crate::job::Mailbox;
use crate::{Codec, Result};

/// The result of a [submitted](Codec::submit) job, from [`wait`](Self::wait) or from `.await` on any
/// executor. Calls [on a stream](Codec::decode_on) give one too.
///
/// Dropping it cancels the job, and harms no other. A decode on the CPU stops where it is.
///
/// Wakers are called on a thread that does nothing else, so one may run another job. Other wakers
/// wait meanwhile.
#[must_use = "dropping it cancels the job"]
pub struct Pending<T> {
    mailbox: Arc<Mailbox<T>>,
    /// Its number, if it had to wait for room in the queue.
    parked: Option<u64>,
    codec: Codec,
}

impl<T> Pending<T> {
    pub(super) fn new(codec: Codec, mailbox: Arc<Mailbox<T>>, parked: Option<u64>) -> Self {
        Self { mailbox, parked, codec }
    }

    /// Blocks until the job is done.
    ///
    /// # Errors
    ///
    /// The job's.
    pub fn wait(self) -> Result<T> {
        self.codec.1.check()?;
        self.mailbox.wait()
    }

    /// Whether [`wait`](Self::wait) would return at once.
    pub fn is_done(&self) -> bool {
        self.codec.1.check().is_err() || self.mailbox.is_done()
    }

    /// Blocks for at most `timeout`. After `true`, [`wait`](Self::wait) returns at once.
    pub fn wait_timeout(&self, timeout: Duration) -> bool {
        self.codec.1.check().is_err() || self.mailbox.wait_timeout(timeout)
    }
}

impl<T> Future for Pending<T> {
    type Output = Result<T>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<T>> {
        self.codec.1.check()?;
        self.mailbox.poll(context.waker(), &self.codec.0.wakers)
    }
}

impl<T> Drop for Pending<T> {
    fn drop(&mut self) {
        if self.codec.1.check().is_err() {
            return std::mem::forget(self.mailbox.clone());
        }
        self.mailbox.abandon();
        if let Some(number) = self.parked {
            self.codec.0.scheduler.withdraw(number);
        }
    }
}

impl<T> fmt::Debug for Pending<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pending").field("done", &self.is_done()).finish()
    }
}
