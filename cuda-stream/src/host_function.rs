//! The caller's code, run by the driver in a stream's order.

use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::thread;

use crate::driver::{IS_IN_HOST_FUNCTION, call};
use crate::lane::Lane;
use crate::{Pending, Result, Stream};

/// What the driver hands back to [`run`].
struct Call<F, R> {
    function: F,
    outcome: *mut thread::Result<R>,
    lane: Arc<Lane>,
    /// Everything up to here is complete when the function starts.
    position: u64,
}

/// # Safety
///
/// `call` must be a boxed `Call<F, R>` that nothing else owns, whose outcome nothing else uses.
unsafe extern "C" fn run<F: FnOnce() -> R, R>(call: *mut c_void) {
    IS_IN_HOST_FUNCTION.set(true);
    // SAFETY: the caller vouches for it.
    let call = unsafe { Box::from_raw(call.cast::<Call<F, R>>()) };
    let Call { function, outcome, lane, position } = *call;
    lane.note_passed(position);
    let returned = catch_unwind(AssertUnwindSafe(function));
    // SAFETY: the caller vouches for it.
    unsafe { *outcome = returned };
    drop(lane);
    IS_IN_HOST_FUNCTION.set(false);
}

impl Stream {
    /// Runs `function` on a thread of the driver's, after the stream's earlier work and before its
    /// later work. The `Pending` gives what it returned, or its panic. If the device fails first,
    /// the function never runs and is leaked, and the `Pending` gives that error.
    ///
    /// CUDA forbids such a function to use the GPU, and this crate's calls that would do so fail
    /// there. It can drop this crate's objects, but for the last that keeps a `Device` open, and wait for this stream's earlier [`Pending`]s, which
    /// are complete. It must not wait for anything else that depends on the GPU, such as a lock that
    /// another thread holds across a CUDA call. Keep it short: all streams' may share one thread.
    ///
    /// ```no_run
    /// # fn main() -> cuda_stream::Result<()> {
    /// # let stream = cuda_stream::Device::new(0)?.stream()?;
    /// let numbers = stream.download(&stream.upload_slice(&[1u32, 2])?)?;
    /// let sum = stream.call_on_host(|| numbers.wait().map(|all| all.iter().sum::<u32>()))?;
    /// assert_eq!(sum.wait()?.expect("it did not panic")?, 3);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// If the driver fails.
    pub fn call_on_host<F, R>(&self, function: F) -> Result<Pending<thread::Result<R>>>
    where
        F: FnOnce() -> R + Send + 'static,
        R: Send + 'static,
    {
        let not_run: thread::Result<R> = Err(Box::new(()));
        let queued = self.enqueue_holding(not_run, |_, outcome| {
            let lane = self.lane.clone();
            let position = lane.last_position();
            let call = Box::into_raw(Box::new(Call { function, outcome, lane, position }));
            // SAFETY: the driver passes the box to `run` at most once, and its contents are `Send`.
            // The outcome stays in place and out of reach until an event after `run` has completed.
            let queued =
                unsafe { call!(cuLaunchHostFunc(self.lane.raw.0, Some(run::<F, R>), call.cast())) };
            if queued.is_err() {
                // SAFETY: the driver has not taken the box, or its context has failed and runs nothing.
                drop(unsafe { Box::from_raw(call) });
            }
            queued
        });
        Ok(queued?)
    }
}
