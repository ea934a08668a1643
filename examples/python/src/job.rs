//! A submitted job, and waiting for it without the GIL.

use std::collections::VecDeque;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Wake, Waker, ready};
use std::time::{Duration, Instant};

use nvjpeg::Pending;
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

use crate::errors::exception;

/// How long Ctrl-C may go unnoticed.
const TICK: Duration = Duration::from_millis(20);

/// Calls `step` without the GIL, with the longest time that it may take, until it gives a value.
pub fn interruptibly<T: Send>(
    py: Python<'_>,
    mut step: impl FnMut(Duration) -> Option<T> + Send,
) -> PyResult<T> {
    loop {
        if let Some(value) = py.detach(|| step(TICK)) {
            return Ok(value);
        }
        py.check_signals()?;
    }
}

/// A job's members, whatever their type.
trait Members: Send {
    fn poll(&mut self, context: &mut Context<'_>) -> Poll<()>;
    /// Whether the last is done within that time.
    fn wait_timeout(&self, timeout: Duration) -> bool;
    fn wait(self: Box<Self>, py: Python<'_>) -> PyResult<Vec<Py<PyAny>>>;
}

struct Typed<T, F> {
    /// Those that polling has found done. They come first.
    done: Vec<nvjpeg::Result<T>>,
    pending: VecDeque<Pending<T>>,
    finish: F,
}

impl<T, U, F> Members for Typed<T, F>
where
    T: Send,
    U: for<'py> IntoPyObject<'py> + Send,
    F: Fn(usize, T) -> nvjpeg::Result<U> + Send + Sync,
{
    fn poll(&mut self, context: &mut Context<'_>) -> Poll<()> {
        while let Some(member) = self.pending.front_mut() {
            self.done.push(ready!(Pin::new(member).poll(context)));
            self.pending.pop_front();
        }
        Poll::Ready(())
    }

    fn wait_timeout(&self, timeout: Duration) -> bool {
        self.pending.back().is_none_or(|last| last.wait_timeout(timeout))
    }

    fn wait(self: Box<Self>, py: Python<'_>) -> PyResult<Vec<Py<PyAny>>> {
        let Self { done, pending, finish } = *self;
        let mut done = done.into_iter();
        let mut pending = pending.into_iter().peekable();
        let mut results = Vec::new();
        while done.len() + pending.len() > 0 {
            let first = results.len();
            let outcomes: Vec<_> = py.detach(|| {
                let deadline = Instant::now() + TICK;
                let left = || deadline.checked_duration_since(Instant::now());
                let is_done =
                    |member: &Pending<T>| left().is_some_and(|left| member.wait_timeout(left));
                let later = std::iter::from_fn(|| pending.next_if(is_done).map(Pending::wait));
                (first..)
                    .zip(done.by_ref().chain(later))
                    .map(|(index, value)| finish(index, value?))
                    .collect()
            });
            // At each tick, as files become Python's by a copy, and all of them would be held twice.
            for outcome in outcomes {
                results.push(value_or_exception(py, outcome)?);
            }
            py.check_signals()?;
        }
        Ok(results)
    }
}

/// Calls a Python function. The codec wakes on a thread of its own, which may so wait for the GIL.
struct Callback(Py<PyAny>);

impl Wake for Callback {
    fn wake(self: Arc<Self>) {
        // It fails only if its event loop has been closed, and then nobody waits.
        Python::try_attach(|py| drop(self.0.call0(py)));
    }
}

/// Work in progress, with one outcome for each member. Dropping it cancels the work.
#[pyclass(frozen, module = "nvjpeg_rs._native")]
pub struct Job(Mutex<Option<Box<dyn Members>>>);

impl Job {
    /// `finish` makes the result of a member, which it is given with its index, without the GIL.
    pub fn new<T, U>(
        members: Vec<Pending<T>>,
        finish: impl Fn(usize, T) -> nvjpeg::Result<U> + Send + Sync + 'static,
    ) -> Self
    where
        T: Send + 'static,
        U: for<'py> IntoPyObject<'py> + Send,
    {
        Self(Mutex::new(Some(Box::new(Typed {
            done: Vec::new(),
            pending: members.into(),
            finish,
        }))))
    }

    fn members(&self) -> MutexGuard<'_, Option<Box<dyn Members>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub fn value_or_exception<'py>(
    py: Python<'py>,
    outcome: nvjpeg::Result<impl IntoPyObject<'py>>,
) -> PyResult<Py<PyAny>> {
    match outcome {
        Ok(value) => value.into_py_any(py),
        Err(error) => Ok(exception(error).into_value(py).into_any()),
    }
}

#[pymethods]
impl Job {
    /// Each member's result or exception, in order. If it is interrupted, the work is cancelled.
    fn wait(&self, py: Python<'_>) -> PyResult<Vec<Py<PyAny>>> {
        let members = self.members().take();
        members
            .ok_or_else(|| PyRuntimeError::new_err("the job has been waited for already"))?
            .wait(py)
    }

    /// Whether `wait` would return at once. If not, `wake` is called when that may have changed.
    fn poll(&self, wake: Py<PyAny>) -> bool {
        let waker = Waker::from(Arc::new(Callback(wake)));
        let mut context = Context::from_waker(&waker);

        self.members().as_mut().is_none_or(|members| members.poll(&mut context).is_ready())
    }

    /// For a job of one member. Returns whether it was done already.
    fn wait_until_done(&self, py: Python<'_>) -> PyResult<bool> {
        let is_done =
            |timeout| self.members().as_ref().is_none_or(|members| members.wait_timeout(timeout));
        if is_done(Duration::ZERO) {
            return Ok(true);
        }
        interruptibly(py, |timeout| is_done(timeout).then_some(false))
    }

    fn cancel(&self, py: Python<'_>) {
        let members = self.members().take();
        py.detach(|| drop(members));
    }
}
