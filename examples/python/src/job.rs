//! A submitted job, and waiting for it without the GIL.

use std::sync::Mutex;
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

type Wait = Box<dyn FnOnce(Python<'_>) -> PyResult<Vec<Py<PyAny>>> + Send>;

/// Work in progress, with one outcome for each member. Dropping it cancels the work.
#[pyclass(frozen, module = "nvjpeg_rs._native")]
pub struct Job(Mutex<Option<Wait>>);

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
        Self(Mutex::new(Some(Box::new(move |py| {
            let mut members = members.into_iter().enumerate().peekable();
            let mut results = Vec::new();
            while members.peek().is_some() {
                let mut outcomes = Vec::new();
                py.detach(|| {
                    let deadline = Instant::now() + TICK;
                    let left = || deadline.checked_duration_since(Instant::now());
                    let is_done = |(_, member): &(_, Pending<T>)| {
                        left().is_some_and(|left| member.wait_timeout(left))
                    };
                    while let Some((index, done)) = members.next_if(is_done) {
                        outcomes.push(done.wait().and_then(|value| finish(index, value)));
                    }
                });
                // At each tick, as files become Python's by a copy, and all of them would be held twice.
                for outcome in outcomes {
                    results.push(value_or_exception(py, outcome)?);
                }
                py.check_signals()?;
            }
            Ok(results)
        }))))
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
        let wait = self.0.lock().ok().and_then(|mut wait| wait.take());
        wait.ok_or_else(|| PyRuntimeError::new_err("the job has been waited for already"))?(py)
    }
}
