use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::route::Route;
use crate::work::Work;
use crate::{Engine, Result};

/// Tasks are large and move between queues, so each stays in its box.
pub(crate) type Tasks<'a> = Vec<Box<Task<'a>>>;

/// Gets the finished work and the engine that did it, and may add tasks that follow from it.
///
/// The work is boxed, because a reference that is an argument must outlive the call, and the caller
/// may end its borrows as soon as it has its reply.
pub(crate) type Finish<'a> =
    Box<dyn FnOnce(Box<Work<'a>>, Result<Engine>, &mut Tasks<'a>) + Send + 'a>;

/// Set when nobody waits for a job any more.
#[derive(Clone, Default)]
pub(crate) struct Abandoned(Arc<AtomicBool>);

impl Abandoned {
    pub fn set(&self) {
        self.0.store(true, Relaxed);
    }

    pub fn is_set(&self) -> bool {
        self.0.load(Relaxed)
    }
}

/// One picture on its way through the engines.
pub(crate) struct Task<'a> {
    /// Declared before `finish`, so that a dropped task lets go of its borrows before it reports.
    pub work: Box<Work<'a>>,
    pub(super) finish: Finish<'a>,
    pub(super) route: Route,
    pub(super) weight: u64,
    pub(super) abandoned: Abandoned,
    /// Its place in the order of arrival.
    pub(super) serial: u64,
    /// Whether it counts against the bound on submitted jobs.
    pub(super) bounded: bool,
}

impl<'a> Task<'a> {
    pub fn new(
        work: Work<'a>,
        route: Route,
        abandoned: Abandoned,
        finish: Finish<'a>,
    ) -> Box<Self> {
        Box::new(Self {
            weight: work.weight(),
            work: Box::new(work),
            finish,
            route,
            abandoned,
            serial: 0,
            bounded: false,
        })
    }
}
