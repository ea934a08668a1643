//! A picture on its way: [`Unplanned`] at first, and then a [`Task`] for the engines.

use std::sync::{Arc, Weak};

use cuda_stream::Event;

use super::account::Charge;
use super::call::Call;
use super::flow::{Flow, Footprint};
use super::planner::Planner;
use super::stats::Counters;
use crate::engines::{Lane, Product, Route};
use crate::request::{Interest, Method, NamedFile, Work};
use crate::{Error, Result};

/// Whose a picture is, and its place in the order. Whatever follows from the picture inherits it.
#[derive(Default)]
pub(crate) struct Ticket {
    pub(super) flow: u64,
    /// The lowest is served first. It is 0 until the picture has [arrived](super::turns).
    pub(super) turn: u64,
    /// Its number among the pictures of a blocking call. Until it is adopted, that within its job.
    pub member: usize,
    /// Whether a blocking call waits for it and for others. No company will come for the last of those,
    /// and the call lasts as long as its slowest part.
    pub(super) is_rushed: bool,
    /// Whether its flow is a pipeline, whose results are taken in order.
    pub(super) is_taken_in_order: bool,
    /// Held until a thread begins to prepare it.
    pub waiting: Charge,
    pub(super) file_bytes: Charge,
    /// A blocking call returns only when no ticket has this any more.
    pub(super) call: Option<Arc<Call>>,
}

impl Ticket {
    fn pass_to(&mut self, heir: &mut Self) {
        *heir = Self {
            flow: self.flow,
            turn: self.turn + heir.member as u64,
            member: self.member + heir.member,
            is_rushed: self.is_rushed,
            is_taken_in_order: self.is_taken_in_order,
            waiting: self.waiting.split(1),
            file_bytes: std::mem::take(&mut self.file_bytes),
            call: self.call.clone(),
        };
    }

    pub(super) fn is_on_a_stream(&self) -> bool {
        self.call.as_ref().is_some_and(|call| call.is_on_a_stream())
    }
}

/// A job, or one picture of a tensor.
pub(crate) trait Plan<'a>: Send {
    /// What it will hold until its result is taken. Its file must have been read.
    fn footprint(&self, _has_gpu: bool) -> Footprint {
        Footprint::default()
    }

    fn plan(self: Box<Self>, planner: &Arc<Planner>, next: &mut Planned<'a>);
}

pub(crate) struct Unplanned<'a> {
    pub(super) plan: Box<dyn Plan<'a> + 'a>,
    pub(super) interest: Interest,
    pub pictures: usize,
    pub input_bytes: u64,
    /// Whether planning goes through all of those.
    pub is_searched: bool,
    /// It is to be read first.
    pub file: Option<Arc<NamedFile>>,
    /// That file's length, if it has been found too long for the room that there was.
    pub(super) file_len: Option<u64>,
    /// The flow that waits to learn its footprint, and its number there.
    pub(super) unsized_in: Option<(Weak<Flow>, u64)>,
    /// Last, so that it is dropped after all that may borrow.
    pub ticket: Ticket,
}

impl<'a> Unplanned<'a> {
    pub fn new(plan: Box<dyn Plan<'a> + 'a>, interest: Interest) -> Box<Self> {
        Box::new(Self {
            plan,
            interest,
            pictures: 1,
            input_bytes: 0,
            is_searched: false,
            file: None,
            file_len: None,
            unsized_in: None,
            ticket: Ticket::default(),
        })
    }
}

pub(crate) type Tasks<'a> = Vec<Box<Task<'a>>>;

/// What follows from planning, or from a task's end.
#[derive(Default)]
pub(crate) struct Planned<'a> {
    pub tasks: Tasks<'a>,
    pub pictures: Vec<Box<Unplanned<'a>>>,
}

impl Planned<'_> {
    /// Takes all that has followed from the picture with `ticket`.
    pub(super) fn adopt(&mut self, heirs: &mut Self, ticket: &mut Ticket) {
        heirs.tasks.iter_mut().for_each(|task| ticket.pass_to(&mut task.ticket));
        heirs.pictures.iter_mut().for_each(|picture| ticket.pass_to(&mut picture.ticket));
        self.tasks.append(&mut heirs.tasks);
        self.pictures.append(&mut heirs.pictures);
    }
}

/// What an engine made, and how.
pub(crate) struct Made {
    pub product: Product,
    pub method: Method,
}

/// Gets the work and its outcome, and may add tasks that follow from it.
pub(crate) type Conclusion<'a> =
    Box<dyn FnOnce(Work<'a>, Result<Made>, &mut Planned<'a>) + Send + 'a>;

pub(crate) struct Task<'a> {
    pub work: Work<'a>,
    conclusion: Conclusion<'a>,
    pub(super) interest: Interest,
    pub(super) route: Route,
    pub(super) weight: u64,
    /// What it counts for in filling a batch.
    pub(super) bulk: u64,
    pub(super) input_bytes: u64,
    /// The working memory that it takes in its present lane.
    pub(super) host_bytes: u64,
    /// Its [group](crate::engines::Decoder::group) in its present lane.
    pub(super) group: u32,
    /// The caller's work on its memory. It stays out of the queues until that has ended, so that its
    /// batch holds up no other pictures.
    pub(super) earlier_uses: Vec<Event>,
    /// Whether it is to have a batch of its own, after one that failed as a whole.
    pub(super) is_isolated: bool,
    /// Last, so that it is dropped after all that may borrow.
    pub(super) ticket: Ticket,
}

impl<'a> Task<'a> {
    pub(super) fn new(
        work: Work<'a>,
        route: Route,
        interest: Interest,
        conclusion: Conclusion<'a>,
    ) -> Box<Self> {
        let weight = work.weight();
        Box::new(Self {
            weight,
            bulk: work.bulk(weight),
            input_bytes: work.input_bytes(),
            host_bytes: work.host_bytes(route.lanes[0].method()),
            work,
            conclusion,
            interest,
            route,
            group: 0,
            earlier_uses: Vec::new(),
            is_isolated: false,

            ticket: Ticket::default(),
        })
    }

    /// The lane that it is in or waits for.
    pub(super) fn lane(&self) -> Lane {
        self.route.lanes[0]
    }

    pub(super) fn move_to_next_lane(&mut self) {
        self.route.lanes.remove(0);
        self.host_bytes = self.work.host_bytes(self.lane().method());
        self.is_isolated = false;
    }

    /// Moves on to the next lane after `error`; or returns the error that ends the task.
    pub(super) fn fall_back(&mut self, error: Error, counters: &Counters) -> Result<()> {
        self.route.allow_next(error.clone())?;
        if !error.kind().is_bad_input() {
            counters.note_gpu_error(&error);
        }
        self.work.start_over();
        self.move_to_next_lane();
        Ok(())
    }

    /// Reports the outcome, and adds the tasks that follow from it to `next`.
    pub(super) fn conclude(mut self: Box<Self>, outcome: Result<Made>, next: &mut Planned<'a>) {
        // Taken first, so that it is dropped last on unwinding too.
        let mut ticket = std::mem::take(&mut self.ticket);
        let Self { work, conclusion, .. } = *self;
        let mut heirs = Planned::default();
        conclusion(work, outcome, &mut heirs);
        next.adopt(&mut heirs, &mut ticket);
    }

    /// On a caller's stream a job ends as soon as it is enqueued. The task goes on without its work, to
    /// bring the outcome to the call's report, and gets no second try.
    pub(super) fn hand_over(&mut self) {
        let ticket = std::mem::take(&mut self.ticket);
        let later =
            ticket.call.as_ref().and_then(|call| call.later_outcome(ticket.member, &self.work));
        let Some(report) = later else { return };
        let work = std::mem::replace(&mut self.work, Work::HandedOver);
        let conclusion =
            std::mem::replace(&mut self.conclusion, Box::new(|_, outcome, _| report(outcome)));
        self.route.lanes.truncate(1);
        self.is_isolated = true;
        let queued = Made { product: Product::new(), method: self.lane().method() };
        conclusion(work, Ok(queued), &mut Planned::default());
    }
}
