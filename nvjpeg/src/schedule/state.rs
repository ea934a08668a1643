//! What the scheduler knows, and its choice of the next step. It is all under one lock.

use std::collections::VecDeque;
use std::sync::Arc;

use super::batch;
use super::budget::Budget;
use super::lanes::Lanes;
use super::serials::Serials;
use super::steps::{Backends, Steps};
use super::task::{Task, TaskList, Tasks, Work};
use super::waiting_room::{Arrival, WaitingRoom};
use super::watchlist::{Watch, Watchlist};
use super::workers::Step;
use crate::engines::{DecodeLane, EncodeLane, Lane};
use crate::request::{DecodeWork, EncodeWork};

pub(crate) struct State {
    decodes: Lanes<DecodeWork<'static>>,
    encodes: Lanes<EncodeWork<'static>>,
    budget: Budget,
    pub(super) waiting_room: WaitingRoom,
    pub(super) watchlist: Watchlist,
    /// Steps that go before all others: the ends of batches, and help for a caller who waits.
    pub(super) urgent: VecDeque<Step>,
    pub(super) serials: Serials,
    threads: usize,
}

/// Where the scheduler keeps what is of decoding or of encoding.
#[expect(private_interfaces, reason = "only the scheduler calls these")]
pub(crate) trait Scheduled: Work + Sized + 'static {
    fn lanes(state: &mut State) -> (&mut Lanes<Self>, &mut Budget);
    fn backend(backends: &Backends, lane: Self::Lane) -> &Arc<dyn Steps<Self>>;
    fn list<'t>(tasks: &'t mut Tasks<'static>) -> &'t mut TaskList<'static, Self>;
}

#[expect(private_interfaces, reason = "as for the trait")]
impl Scheduled for DecodeWork<'static> {
    fn lanes(state: &mut State) -> (&mut Lanes<Self>, &mut Budget) {
        (&mut state.decodes, &mut state.budget)
    }

    fn backend(backends: &Backends, lane: DecodeLane) -> &Arc<dyn Steps<Self>> {
        &backends.decoders[lane.index()]
    }

    fn list<'t>(tasks: &'t mut Tasks<'static>) -> &'t mut TaskList<'static, Self> {
        &mut tasks.decodes
    }
}

#[expect(private_interfaces, reason = "as for the trait")]
impl Scheduled for EncodeWork<'static> {
    fn lanes(state: &mut State) -> (&mut Lanes<Self>, &mut Budget) {
        (&mut state.encodes, &mut state.budget)
    }

    fn backend(backends: &Backends, lane: EncodeLane) -> &Arc<dyn Steps<Self>> {
        &backends.encoders[lane.index()]
    }

    fn list<'t>(tasks: &'t mut Tasks<'static>) -> &'t mut TaskList<'static, Self> {
        &mut tasks.encodes
    }
}

#[derive(Clone, Copy)]
enum Choice {
    Urgent,
    EnqueueEncodes(EncodeLane),
    EnqueueDecodes(DecodeLane),
    PrepareEncodes(EncodeLane),
    PrepareDecodes(DecodeLane),
}

impl State {
    pub(super) fn new(
        backends: &Backends,
        threads: usize,
        capacity: usize,
        budget: Budget,
    ) -> Self {
        Self {
            decodes: Lanes::new(&backends.decoders),
            encodes: Lanes::new(&backends.encoders),
            budget,
            waiting_room: WaitingRoom::new(capacity),
            watchlist: Watchlist::default(),
            urgent: VecDeque::new(),
            serials: Serials::default(),
            threads,
        }
    }

    pub(super) fn push(&mut self, tasks: Tasks<'static>) {
        tasks.decodes.into_iter().for_each(|task| self.push_task(task));
        tasks.encodes.into_iter().for_each(|task| self.push_task(task));
    }

    fn push_task<W: Scheduled>(&mut self, mut task: Box<Task<'static, W>>) {
        if task.serial == 0 {
            task.serial = self.serials.next();
        }
        if task.gate.is_empty() {
            let threads = self.threads;
            return W::lanes(self).0.push(task, threads);
        }
        let gate = std::mem::take(&mut task.gate);
        let admit: Step = Box::new(|shared| {
            shared.lock().state.push_task(task);
            None
        });
        self.watchlist.add(Watch::foreign(gate, admit));
    }

    pub(super) fn has_waiting(&self) -> bool {
        self.decodes.has_waiting() || self.encodes.has_waiting()
    }

    pub(super) fn is_feeding_the_gpu(&self) -> bool {
        self.decodes.is_feeding_the_gpu() || self.encodes.is_feeding_the_gpu()
    }

    /// Work that is nearer its end goes first.
    fn choose(&self, free_threads: usize) -> Option<Choice> {
        if !self.urgent.is_empty() {
            return Some(Choice::Urgent);
        }
        let enqueue_encodes = self.encodes.lane_with_a_batch().map(Choice::EnqueueEncodes);
        let enqueue_decodes = || self.decodes.lane_with_a_batch().map(Choice::EnqueueDecodes);
        enqueue_encodes.or_else(enqueue_decodes).or_else(|| self.choose_part(free_threads))
    }

    fn choose_part(&self, free_threads: usize) -> Option<Choice> {
        let encodes = self.encodes.candidate(&self.budget);
        let decodes = self.decodes.candidate(&self.budget);
        let candidates = [
            encodes.map(|next| next.map(Choice::PrepareEncodes)),
            decodes.map(|next| next.map(Choice::PrepareDecodes)),
        ];
        // Younger work must not take the memory that the oldest is waiting for.
        let oldest = candidates.into_iter().flatten().min_by_key(|next| next.serial)?;
        // The last free thread first sees the batches in flight to their end.
        let must_watch = oldest.is_long && free_threads == 1 && self.watchlist.has_own();
        (oldest.is_affordable && !must_watch).then_some(oldest.lane)
    }

    pub(super) fn has_a_step(&self, free_threads: usize) -> bool {
        self.choose(free_threads).is_some()
    }

    /// The next step for one of `free_threads`.
    pub(super) fn take_step(&mut self, free_threads: usize) -> Option<Step> {
        self.take(self.choose(free_threads)?, free_threads)
    }

    /// The preparing of a part, whatever else could be done.
    pub(super) fn take_part(&mut self, free_threads: usize) -> Option<Step> {
        self.take(self.choose_part(usize::MAX)?, free_threads)
    }

    fn take(&mut self, choice: Choice, free_threads: usize) -> Option<Step> {
        match choice {
            Choice::Urgent => self.urgent.pop_front(),
            Choice::EnqueueEncodes(lane) => self.enqueue_step::<EncodeWork<'_>>(lane),
            Choice::EnqueueDecodes(lane) => self.enqueue_step::<DecodeWork<'_>>(lane),
            Choice::PrepareEncodes(lane) => {
                Some(self.prepare_step::<EncodeWork<'_>>(lane, free_threads))
            }
            Choice::PrepareDecodes(lane) => {
                Some(self.prepare_step::<DecodeWork<'_>>(lane, free_threads))
            }
        }
    }

    fn enqueue_step<W: Scheduled>(&mut self, lane: W::Lane) -> Option<Step> {
        let batch = W::lanes(self).0.queue(lane).take_batch()?;
        Some(Box::new(move |shared| batch::enqueue(shared, lane, batch)))
    }

    fn prepare_step<W: Scheduled>(&mut self, lane: W::Lane, free_threads: usize) -> Step {
        let threads = self.threads;
        let (lanes, budget) = W::lanes(self);
        // The busy threads have small parts too, and will soon be back for more.
        let sharing = if lanes.queue(lane).is_awaited() { threads } else { free_threads };
        let mut assignment = lanes.assign(lane, sharing, budget);
        let bounded = assignment.tasks.iter_mut().map(|task| std::mem::take(&mut task.is_bounded));
        self.leave_waiting_room(bounded.map(usize::from).sum());
        Box::new(move |shared| batch::prepare(shared, assignment))
    }

    /// Counts a submitted job's pictures as waiting, and queues the tasks that it has so far.
    pub(super) fn enter_waiting_room(&mut self, job: Arrival) {
        let tasks = self.waiting_room.enter(job);
        self.push(tasks);
    }

    /// Gives the places of so many `pictures` to parked jobs.
    pub(super) fn leave_waiting_room(&mut self, pictures: usize) {
        self.waiting_room.leave(pictures);
        while let Some(job) = self.waiting_room.unpark_next() {
            self.enter_waiting_room(job);
        }
    }
}
