//! What a thread does with an [`Action`], and how each picture's failure is kept to itself.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock};

use super::account::Charge;
use super::planner::Planner;
use super::queue::Batch;
use super::reads::Reader;
use super::state::{Action, Report};
use super::task::{Made, Planned, Task, Tasks, Unplanned};
use super::watchlist::InFlight;
use crate::engines::{Admission, Engines, Lane, Product, Progress};
use crate::gpu::EventPoll;
use crate::process::{exit, heap};
use crate::request::Work;
use crate::{Engine, Error, ErrorKind, Result};

pub(super) struct Steps {
    pub engines: Arc<dyn Engines>,
    pub planner: Arc<Planner>,
    pub reader: Reader,
    /// Why the GPU is of no more use.
    pub lost: OnceLock<Error>,
}

/// A caller's destructor or subscriber may panic. Each job that is lost that way reports an error as it
/// is dropped, and the others go on.
fn contain(work: impl FnOnce()) {
    let _ = catch_unwind(AssertUnwindSafe(work));
}

fn works_of<'t>(tasks: &'t mut Tasks<'static>) -> Vec<&'t mut Work<'static>> {
    tasks.iter_mut().map(|task| &mut task.work).collect()
}

impl Steps {
    pub fn run(&self, action: Action) -> Report {
        let allocated = match &action {
            Action::Prepare(batch) | Action::Finish(InFlight { batch, .. }) => {
                batch.tasks.iter().map(|task| task.host_bytes).sum()
            }
            _ => 0,
        };
        let mut report = Report::default();
        contain(|| match action {
            Action::Poll(watches) => {
                let mut poll = EventPoll::default();
                let watches = report.polled.insert(watches);
                exit::delay_for(|| watches.iter_mut().for_each(|watch| watch.poll(&mut poll)));
            }
            Action::Enqueue(batch) => self.enqueue(batch, &mut report),
            Action::Finish(passed) => self.finish(passed, &mut report),
            Action::Plan(pictures) => exit::delay_for(|| self.plan(pictures, &mut report.planned)),
            Action::Prepare(part) => self.prepare(part, &mut report),
            Action::Read(read) => report.read = Some(self.reader.run(read)),
            Action::ReleaseMemory => {
                report.holds_memory = self.planner.platform.gpu.release_unused_memory()
            }
        });
        heap::note_use(allocated, self.reader.heap_bytes);
        // A caller's stream runs its batches one after the other, so groups would only split them.
        for task in report.planned.tasks.iter_mut().filter(|task| !task.ticket.is_on_a_stream()) {
            task.group = self.engines.group(task.lane(), &task.work);
        }
        report
    }

    fn plan(&self, pictures: Vec<Box<Unplanned<'static>>>, next: &mut Planned<'static>) {
        for picture in pictures {
            contain(|| self.plan_one(picture, next));
        }
    }

    fn plan_one(&self, mut picture: Box<Unplanned<'static>>, next: &mut Planned<'static>) {
        if picture.interest.is_abandoned() {
            return;
        }
        if let Some((flow, number)) = picture.unsized_in.take() {
            next.pictures
                .extend(flow.upgrade().map(|flow| flow.size(number, picture)).unwrap_or_default());
            return;
        }
        // Declared after the picture, so that it is dropped before the ticket on unwinding.
        let mut heirs = Planned::default();
        let planner = picture.ticket.call.as_ref().map_or(&self.planner, |call| &call.planner);
        // A submitted job may reply as it is planned, and its caller then expects room in the queue.
        let runs_ahead = picture.ticket.call.is_none();
        let wait_again =
            runs_ahead.then(|| std::mem::take(&mut picture.ticket.waiting).give_back());
        picture.plan.plan(planner, &mut heirs);
        if let Some(wait_again) = wait_again {
            picture.ticket.waiting = wait_again((heirs.tasks.len() + heirs.pictures.len()) as u64);
        }
        next.adopt(&mut heirs, &mut picture.ticket);
    }

    /// Runs one of an engine's steps, unless that needs a GPU that is lost.
    fn attempt<R>(&self, lane: Lane, step: impl FnOnce() -> Result<R>) -> Result<R> {
        let needs_gpu = lane.engine() != Engine::Cpu;
        if let Some(error) = self.lost.get().filter(|_| needs_gpu) {
            return Err(error.clone());
        }
        let step = || if needs_gpu { exit::delay_for(step) } else { step() };
        catch_unwind(AssertUnwindSafe(step)).unwrap_or_else(|panic| {
            let text = panic.downcast_ref::<String>().map(String::as_str);
            Err(Error::internal(
                text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("a panic"),
            ))
        })
    }

    fn prepare(&self, mut part: Batch, report: &mut Report) {
        let lane = part.key.lane;
        let mut ended = Vec::new();
        let refusal = |task: &Task<'_>| {
            task.interest.check()?;
            match self.planner.host_cap {
                Some(cap) if task.host_bytes > cap => {
                    Err(Error::past_host_memory("the picture", task.host_bytes, cap))
                }
                _ => Ok(()),
            }
        };
        for task in part.tasks.extract_if(.., |task| refusal(task).is_err()) {
            ended.extend(refusal(&task).err().map(|error| (task, Err(error))));
        }
        if !part.tasks.is_empty() {
            match self.attempt(lane, || self.engines.prepare(lane, &mut works_of(&mut part.tasks)))
            {
                Ok(prepared) => {
                    part.staged.push(prepared.staged);
                    for (task, admission) in
                        std::mem::take(&mut part.tasks).into_iter().zip(prepared.admissions)
                    {
                        match admission {
                            Admission::Staged => part.tasks.push(task),
                            Admission::Done(product) => ended.push((task, Ok(product))),
                            Admission::Refused(error) => ended.push((task, Err(error))),
                        }
                    }
                }
                Err(error) => {
                    ended.extend(self.fail_together(&mut part.tasks, error, &mut report.planned))
                }
            }
        }
        report.prepared = Some(part).filter(|part| !part.tasks.is_empty());
        self.conclude(ended, &mut report.planned);
    }

    fn enqueue(&self, mut batch: Batch, report: &mut Report) {
        let lane = batch.key.lane;
        let call = batch.key.on_stream.and_then(|_| batch.first().ticket.call.clone());
        let stream = call.as_ref().and_then(|call| call.planner.stream.as_ref());
        let parts = std::mem::take(&mut batch.staged);
        let is_early = !batch.place.may_finish();
        // The CPU's lanes use the GPU too, in this step.
        let enqueue = || {
            exit::delay_for(|| {
                self.engines.enqueue(lane, stream, is_early, parts, &mut works_of(&mut batch.tasks))
            })
        };
        let flight = match self.attempt(lane, enqueue) {
            Ok(flight) => flight,
            Err(error) => return self.end(batch, Err(error), &mut report.planned),
        };
        if call.is_some() {
            // The caller's stream may never get to it.
            batch.slot = Charge::default();
            batch.tasks.iter_mut().for_each(|task| contain(|| task.hand_over()));
        }
        report.enqueued = Some(InFlight { flight, batch });
    }

    fn finish(&self, InFlight { flight, mut batch }: InFlight, report: &mut Report) {
        match self.attempt(batch.key.lane, || flight.finish(&mut works_of(&mut batch.tasks))) {
            Ok(Progress::Again(flight)) => report.enqueued = Some(InFlight { flight, batch }),
            Ok(Progress::Partly(outcomes, flight)) => {
                let ended = batch.tasks.drain(..outcomes.len()).zip(outcomes).collect();
                report.enqueued = Some(InFlight { flight, batch });
                self.conclude(ended, &mut report.planned);
            }
            Ok(Progress::Done(outcomes)) => self.end(batch, Ok(outcomes), &mut report.planned),
            Err(error) => self.end(batch, Err(error), &mut report.planned),
        }
    }

    fn end(
        &self,
        mut batch: Batch,
        outcomes: Result<Vec<Result<Product>>>,
        next: &mut Planned<'static>,
    ) {
        let mut tasks = std::mem::take(&mut batch.tasks);
        // Before any result is out, so that its caller finds the memory given back.
        drop(batch);
        let ended = match outcomes {
            Ok(outcomes) => tasks.into_iter().zip(outcomes).collect(),
            Err(error) => self.fail_together(&mut tasks, error, next),
        };
        self.conclude(ended, next);
    }

    /// Any of `tasks` may have brought the error about, so each tries again alone if it can. Returns the others.
    fn fail_together(
        &self,
        tasks: &mut Tasks<'static>,
        error: Error,
        next: &mut Planned<'static>,
    ) -> Vec<Ended> {
        self.note_loss(&error);
        let has_company = tasks.len() > 1;
        for mut task in tasks.extract_if(.., |task| has_company && !task.is_isolated) {
            task.is_isolated = true;
            next.tasks.push(task);
        }
        tasks.drain(..).map(|task| (task, Err(error.clone()))).collect()
    }

    fn note_loss(&self, error: &Error) {
        if error.kind() == ErrorKind::DeviceLost {
            let _ = self.lost.set(error.clone());
        }
    }

    /// Reports the tasks that are over, and adds those that try again or follow from them to `next`.
    fn conclude(&self, ended: Vec<Ended>, next: &mut Planned<'static>) {
        let counters = &self.planner.counters;
        counters.count(
            ended.iter().filter(|(_, outcome)| outcome.is_ok()).map(|(task, _)| &task.route),
        );
        for (mut task, outcome) in ended {
            contain(|| match outcome {
                Ok(product) => {
                    debug_assert!(!task.ticket.is_on_a_stream(), "it has bypassed its stream");
                    let method = task.lane().method();
                    task.conclude(Ok(Made { product, method }), next);
                }
                Err(error) => {
                    self.note_loss(&error);
                    match task.fall_back(error, counters) {
                        Ok(()) => next.tasks.push(task),
                        Err(error) => task.conclude(Err(error), next),
                    }
                }
            });
        }
    }
}

/// A task, and what its present lane made of it.
type Ended = (Box<Task<'static>>, Result<Product>);
