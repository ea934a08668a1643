//! The three steps on a caller's stream.
//!
//! The caller prepares, with the help of idle workers, and enqueues. A worker finishes once the stream
//! has passed. A picture can go on to another lane only until it is enqueued.

use std::sync::{Arc, mpsc};

use cuda_stream::{Event, Stream};
use parking_lot::Mutex;

use super::batch::{Verdict, Verdicts, attempt, stage};
use super::queue::{Batch, Load, Part};
use super::state::Scheduled;
use super::steps::Opaque;
use super::task::{Made, Outcome, Task, TaskList, works_of};
use super::watchlist::Watch;
use super::workers::{Shared, Step};
use crate::Result;
use crate::engines::{Lane, Progress, Target};
use crate::gpu::tuning::{LEAST_SHARED_WEIGHT, Tuning};
use crate::request::Method;

/// Gets a [member](Task::member)'s final outcome, on any thread.
pub(crate) type Report<W> = Arc<dyn Fn(usize, Outcome<W>) + Send + Sync>;

/// One call's pictures on their way to its stream.
pub(super) struct Call<'a, W: Scheduled> {
    pub shared: &'a Shared,
    pub stream: &'a Stream,
    pub tuning: &'a Tuning,
    /// Gets each task as soon as it is queued or has failed.
    pub release: &'a mut dyn FnMut(Box<Task<'static, W>>, Result<Method>),
    pub report: Report<W>,
}

impl<W: Scheduled> Call<'_, W> {
    pub fn enqueue_all(mut self, mut tasks: TaskList<'static, W>) {
        let undecided = tasks.iter().filter(|task| task.route.depends_on_load);
        let load: u64 = undecided.map(|task| task.weight).sum();
        for task in tasks.iter_mut().filter(|task| task.route.depends_on_load) {
            task.route.weigh(task.weight, load - task.weight, self.shared.threads);
        }
        // The lanes come in their routes' order, so a task that falls back is still met.
        for &lane in W::Lane::ALL {
            loop {
                let own = Vec::from_iter(tasks.extract_if(.., |task| task.lane() == lane));
                if own.is_empty() {
                    break;
                }
                let verdicts = self.enqueue_lane(lane, own);
                tasks.extend(verdicts.into_iter().filter_map(|verdict| self.apply(lane, verdict)));
            }
        }
    }

    /// Returns the task if it is to try again.
    fn apply(
        &mut self,
        lane: W::Lane,
        (mut task, verdict): (Box<Task<'static, W>>, Verdict<W::Product>),
    ) -> Option<Box<Task<'static, W>>> {
        let outcome = match verdict {
            Verdict::Made(product) => Ok(Made { product, method: lane.method() }),
            Verdict::Failed(error) => match task.fall_back(error) {
                Ok(()) => return Some(task),
                Err(error) => Err(error),
            },
            Verdict::Suspect => {
                task.is_isolated = true;
                return Some(task);
            }
        };
        let member = task.member;
        (self.release)(task, outcome.as_ref().map(|made| made.method).map_err(Clone::clone));
        (self.report)(member, outcome);
        None
    }

    /// Returns the verdicts on the tasks that were not enqueued.
    fn enqueue_lane(&mut self, lane: W::Lane, tasks: TaskList<'static, W>) -> Verdicts<W> {
        let limits = W::backend(&self.shared.backends, lane).limits();
        let most_weight = self.tuning.weight_on_a_stream(&limits);
        let weight: u64 = tasks.iter().map(|task| task.weight).sum();
        let share = (weight / self.shared.threads as u64)
            .max(limits.least_part_weight.min(LEAST_SHARED_WEIGHT))
            .min(limits.part_weight.min(most_weight));

        let mut verdicts = Verdicts::new();
        let mut open: Option<Batch<W>> = None;
        for (part, refusals) in prepare_together(self.shared, lane, split(tasks, share)) {
            verdicts.extend(refusals);
            let Some(part) = part else { continue };
            let joins = |batch: &&mut Batch<W>| {
                batch.load.weight + part.load.weight <= most_weight
                    && !(batch.tasks[0].is_isolated || part.tasks[0].is_isolated)
            };
            if let Some(batch) = open.as_mut().filter(joins) {
                batch.add(part);
            } else if let Some(full) = open.replace(Batch::new(part)) {
                verdicts.extend(self.enqueue(lane, full));
            }
        }
        if let Some(last) = open {
            verdicts.extend(self.enqueue(lane, last));
        }
        verdicts
    }

    fn enqueue(&mut self, lane: W::Lane, batch: Batch<W>) -> Verdicts<W> {
        let Batch { mut tasks, parts, .. } = batch;
        let backend = W::backend(&self.shared.backends, lane);
        let target = Target { stream: self.stream, is_callers: true };
        let queued = attempt(self.shared, lane, || {
            let flight = backend.enqueue(target, parts, &mut works_of(&mut tasks))?;
            Ok((flight, self.stream.record()?))
        });
        let (flight, event) = match queued {
            Ok(queued) => queued,
            Err(error) => return super::batch::fail_all(tasks, &error),
        };

        let members = tasks.iter().map(|task| task.member).collect();
        let batch = InFlight::<W> { lane, members, report: self.report.clone() };
        let watch = Watch::foreign(vec![event.clone()], batch.finish_after(event, flight, None));
        let mut crew = self.shared.lock();
        crew.state.watchlist.add(watch);
        self.shared.wake_one(&mut crew);
        drop(crew);
        tasks.into_iter().for_each(|task| (self.release)(task, Ok(lane.method())));
        Verdicts::new()
    }
}

/// Cuts `tasks` into runs of about `weight`.
fn split<W: Scheduled>(
    tasks: TaskList<'static, W>,
    weight: u64,
) -> Vec<(TaskList<'static, W>, Load)> {
    let mut runs: Vec<(TaskList<'static, W>, Load)> = Vec::new();
    for task in tasks {
        let own = Load { pictures: 1, weight: task.weight, ..Load::default() };
        match runs.last_mut() {
            Some((run, load))
                if load.weight < weight && !task.is_isolated && !run[0].is_isolated =>
            {
                run.push(task);
                load.add(&own);
            }
            _ => runs.push((vec![task], own)),
        }
    }
    runs
}

/// Prepares `runs` on this thread and on idle workers, and yields each as it is done. This thread
/// takes whatever no worker has begun, so it never waits behind the codec's other work.
fn prepare_together<W: Scheduled>(
    shared: &Shared,
    lane: W::Lane,
    runs: Vec<(TaskList<'static, W>, Load)>,
) -> impl Iterator<Item = (Option<Part<W>>, Verdicts<W>)> {
    let helpers = runs.len().min(shared.threads) - 1;
    let (sender, prepared) = mpsc::channel();
    // Each run has a sender, so that the channel ends with the last run, not with the last helper.
    let runs = Vec::from_iter(runs.into_iter().map(|(tasks, load)| (tasks, load, sender.clone())));
    let runs = Arc::new(Mutex::new(runs.into_iter()));
    let prepare_next = move |shared: &Shared| {
        let next = runs.lock().next();
        let Some((tasks, load, sender)) = next else { return false };
        let _ = sender.send(stage(shared, lane, tasks, load));
        true
    };

    let help = |_| -> Step {
        let prepare_next = prepare_next.clone();
        Box::new(move |shared| {
            while prepare_next(shared) {}
            None
        })
    };
    if helpers > 0 {
        let mut crew = shared.lock();
        crew.state.urgent.extend((0..helpers).map(help));
        crew.wake_many(helpers);
    }
    std::iter::from_fn(move || {
        prepared.try_recv().ok().or_else(|| {
            prepare_next(shared);
            prepared.recv().ok()
        })
    })
}

/// A batch whose tasks have been released.
struct InFlight<W: Scheduled> {
    lane: W::Lane,
    members: Vec<usize>,
    report: Report<W>,
}

impl<W: Scheduled> InFlight<W> {
    /// Any more work goes on a stream of the codec's, and so does not wait for the caller's.
    fn finish_after(self, event: Event, flight: Opaque, own_stream: Option<Stream>) -> Step {
        Box::new(move |shared| {
            let backend = W::backend(&shared.backends, self.lane);
            let finished = attempt(shared, self.lane, || {
                event.wait()?;
                let stream = own_stream.map_or_else(|| shared.gpu.take_stream(), Ok)?;
                Ok(match backend.finish(flight, &stream, &mut [])? {
                    Progress::Again(flight) => Progress::Again((stream.record()?, flight, stream)),
                    Progress::Done(outcomes) => {
                        shared.gpu.return_stream(stream);
                        Progress::Done(outcomes)
                    }
                })
            });
            let outcomes = match finished {
                Ok(Progress::Again((event, flight, stream))) => {
                    return Some(Watch::own(
                        event.clone(),
                        self.finish_after(event, flight, Some(stream)),
                    ));
                }
                Ok(Progress::Done(outcomes)) => outcomes,
                Err(error) => self.members.iter().map(|_| Err(error.clone())).collect(),
            };
            let method = self.lane.method();
            for (&member, outcome) in self.members.iter().zip(outcomes) {
                (self.report)(member, outcome.map(|product| Made { product, method }));
            }
            None
        })
    }
}
