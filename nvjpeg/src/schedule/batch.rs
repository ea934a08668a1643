//! A batch's three steps, and how each picture's failure is kept to itself.

use std::panic::{AssertUnwindSafe, catch_unwind};

use cuda_stream::Stream;

use super::lanes::Assignment;
use super::queue::{Batch, Load, Part};
use super::state::Scheduled;
use super::steps::Opaque;
use super::task::{Made, Task, TaskList, Tasks, works_of};
use super::watchlist::Watch;
use super::workers::Shared;
use crate::engines::{Admission, Lane, Progress, Target};
use crate::process::exit;
use crate::{Engine, Error, ErrorKind, Result};

/// What a lane came to for one task.
pub(super) enum Verdict<Product> {
    Made(Product),
    Failed(Error),
    /// Its batch failed as a whole, and another member may have brought that about.
    Suspect,
}

pub(super) type Verdicts<W> =
    Vec<(Box<Task<'static, W>>, Verdict<<W as super::task::Work>::Product>)>;

/// Runs one of a backend's steps, unless that needs a GPU that is lost.
pub(super) fn attempt<R>(
    shared: &Shared,
    lane: impl Lane,
    step: impl FnOnce() -> Result<R>,
) -> Result<R> {
    let needs_gpu = lane.engine() != Engine::Cpu;
    if let Some(error) = shared.lost.get().filter(|_| needs_gpu) {
        return Err(error.clone());
    }
    let step = || if needs_gpu { exit::delay_for(step) } else { step() };
    let outcome = catch_unwind(AssertUnwindSafe(step)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        Err(Error::internal(text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("a panic")))
    });
    outcome.inspect_err(|error| note_loss(shared, error))
}

fn note_loss(shared: &Shared, error: &Error) {
    if error.kind() == ErrorKind::DeviceLost {
        let _ = shared.lost.set(error.clone());
    }
}

pub(super) fn fail_all<W: Scheduled>(tasks: TaskList<'static, W>, error: &Error) -> Verdicts<W> {
    let is_alone = tasks.len() == 1;
    let verdict = || if is_alone { Verdict::Failed(error.clone()) } else { Verdict::Suspect };
    tasks.into_iter().map(|task| (task, verdict())).collect()
}

/// Prepares `tasks`. Returns those that are staged, and the verdicts on the others.
pub(super) fn stage<W: Scheduled>(
    shared: &Shared,
    lane: W::Lane,
    mut tasks: TaskList<'static, W>,
    load: Load,
) -> (Option<Part<W>>, Verdicts<W>) {
    let mut verdicts = Vec::new();
    let is_too_large =
        |task: &mut Box<Task<'_, W>>| task.host_cap.is_some() && task.need_of_host().is_err();
    for task in tasks.extract_if(.., is_too_large) {
        verdicts.extend(task.need_of_host().err().map(|error| (task, Verdict::Failed(error))));
    }
    if tasks.is_empty() {
        return (None, verdicts);
    }
    let backend = W::backend(&shared.backends, lane);
    let prepare = || backend.prepare(&mut works_of(&mut tasks));
    let prepared = match attempt(shared, lane, prepare) {
        Ok(prepared) => prepared,
        Err(error) => {
            verdicts.extend(fail_all(tasks, &error));
            return (None, verdicts);
        }
    };
    let mut staged = TaskList::with_capacity(tasks.len());
    for (task, admission) in tasks.into_iter().zip(prepared.admissions) {
        match admission {
            Admission::Staged => staged.push(task),
            Admission::Done(product) => verdicts.push((task, Verdict::Made(product))),
            Admission::Refused(error) => verdicts.push((task, Verdict::Failed(error))),
        }
    }
    let part = (!staged.is_empty()).then(|| Part { tasks: staged, staged: prepared.staged, load });
    (part, verdicts)
}

/// The first step, for one part. If its lane has room on the GPU, the second follows at once.
pub(super) fn prepare<W: Scheduled>(shared: &Shared, assignment: Assignment<W>) -> Option<Watch> {
    let Assignment { lane, mut tasks, load } = assignment;
    let abandoned = Vec::from_iter(tasks.extract_if(.., |task| task.abandoned.is_set()));
    let (part, verdicts) = stage(shared, lane, tasks, load);

    let mut crew = shared.lock();
    let (lanes, budget) = W::lanes(&mut crew.state);
    lanes.queue(lane).preparing -= 1;
    let batch = match part {
        Some(part) => {
            lanes.queue(lane).push_prepared(part);
            lanes.queue(lane).take_batch()
        }
        None => {
            lanes.settle(lane, &load, budget);
            None
        }
    };
    drop(crew);

    let watch = batch.and_then(|batch| enqueue(shared, lane, batch));
    // A caller's destructor may panic as its job is dropped, which must not lose the batch.
    let _ = catch_unwind(AssertUnwindSafe(|| drop(abandoned)));
    conclude(shared, lane, verdicts);
    watch
}

/// A batch that is on the GPU.
struct InFlight<W: Scheduled> {
    lane: W::Lane,
    tasks: TaskList<'static, W>,
    load: Load,
    /// Whether it counts among its lane's batches in flight.
    is_counted: bool,
}

/// The second step, for a batch that counts as in flight.
pub(super) fn enqueue<W: Scheduled>(
    shared: &Shared,
    lane: W::Lane,
    batch: Batch<W>,
) -> Option<Watch> {
    let Batch { tasks, parts, load } = batch;
    let mut batch = InFlight { lane, tasks, load, is_counted: true };
    let queued = attempt(shared, lane, || {
        let stream = shared.gpu.take_stream()?;
        let target = Target { stream: &stream, is_callers: false };
        let backend = W::backend(&shared.backends, lane);
        // The CPU's lanes use the GPU too, in this step.
        let flight =
            exit::delay_for(|| backend.enqueue(target, parts, &mut works_of(&mut batch.tasks)))?;
        Ok((flight, stream))
    });
    match queued {
        Ok((flight, stream)) => batch.watch(shared, flight, stream),
        Err(error) => batch.end(shared, Err(error)),
    }
}

impl<W: Scheduled> InFlight<W> {
    fn watch(self, shared: &Shared, flight: Opaque, stream: Stream) -> Option<Watch> {
        let event = match stream.record() {
            Ok(event) => event,
            Err(error) => return self.end(shared, Err(error.into())),
        };
        let finish = {
            let event = event.clone();
            move |shared: &Shared| match event.wait() {
                Ok(()) => self.finish(shared, flight, stream),
                Err(error) => self.end(shared, Err(error.into())),
            }
        };
        Some(Watch::own(event, Box::new(finish)))
    }

    /// The third step, once the stream has passed the second.
    fn finish(mut self, shared: &Shared, flight: Opaque, stream: Stream) -> Option<Watch> {
        // Copying pixels or files on the host takes long, and the GPU can have another batch meanwhile.
        let mut crew = shared.lock();
        let queue = W::lanes(&mut crew.state).0.queue(self.lane);
        if !queue.limits.holds_state {
            queue.in_flight -= 1;
            self.is_counted = false;
            shared.wake_one(&mut crew);
        }
        drop(crew);

        let backend = W::backend(&shared.backends, self.lane);
        let finish = || backend.finish(flight, &stream, &mut works_of(&mut self.tasks));
        match attempt(shared, self.lane, finish) {
            Ok(Progress::Again(flight)) => {
                if !std::mem::replace(&mut self.is_counted, true) {
                    W::lanes(&mut shared.lock().state).0.queue(self.lane).in_flight += 1;
                }
                self.watch(shared, flight, stream)
            }
            Ok(Progress::Done(outcomes)) => {
                shared.gpu.return_stream(stream);
                self.end(shared, Ok(outcomes))
            }
            Err(error) => self.end(shared, Err(error)),
        }
    }

    /// Gives back what the batch counted for, and reports. Nothing follows it.
    fn end(self, shared: &Shared, outcomes: Result<Vec<Result<W::Product>>>) -> Option<Watch> {
        let mut crew = shared.lock();
        let (lanes, budget) = W::lanes(&mut crew.state);
        lanes.queue(self.lane).in_flight -= usize::from(self.is_counted);
        lanes.settle(self.lane, &self.load, budget);
        shared.wake_one(&mut crew);
        drop(crew);

        let verdicts = match outcomes {
            Ok(outcomes) => {
                let verdict =
                    |outcome: Result<_>| outcome.map_or_else(Verdict::Failed, Verdict::Made);
                self.tasks.into_iter().zip(outcomes.into_iter().map(verdict)).collect()
            }
            Err(error) => {
                note_loss(shared, &error);
                fail_all(self.tasks, &error)
            }
        };
        conclude(shared, self.lane, verdicts);
        None
    }
}

/// Reports the tasks that are over, and queues those that try again or follow from them.
fn conclude<W: Scheduled>(shared: &Shared, lane: W::Lane, verdicts: Verdicts<W>) {
    let mut next = Tasks::default();
    for (mut task, verdict) in verdicts {
        let conclude_one = || match verdict {
            Verdict::Made(product) => {
                task.conclude(Ok(Made { product, method: lane.method() }), &mut next)
            }
            Verdict::Failed(error) => {
                note_loss(shared, &error);
                match task.fall_back(error) {
                    Ok(()) => W::list(&mut next).push(task),
                    Err(error) => task.conclude(Err(error), &mut next),
                }
            }
            Verdict::Suspect => {
                task.is_isolated = true;
                W::list(&mut next).push(task);
            }
        };
        // This runs the caller's destructors, whose panic must harm no other task.
        let _ = catch_unwind(AssertUnwindSafe(conclude_one));
    }
    if next.len() > 0 {
        shared.lock().state.push(next);
    }
}
