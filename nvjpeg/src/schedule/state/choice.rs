//! Which step a thread takes next. Choosing changes nothing.

use std::time::Instant;

use super::State;
use crate::gpu::tuning::RESERVED_THREAD_SHARE;
use crate::schedule::queue::Queue;
use crate::schedule::task::Ticket;
use crate::schedule::watchlist::InFlight;

/// How far a caller looks into a queue for its own pictures.
const SEARCHED_PICTURES: usize = 256;

/// Who asks for a step. All but the first two take only the steps of their own flow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::schedule) enum Taker {
    Worker,
    Reader,
    /// A blocking call. It works in the place of a sleeping worker, which spares it the changes of thread.
    Caller {
        flow: u64,
    },
    /// A call on a stream. It alone enqueues there, and it needs no worker's place.
    StreamCaller {
        flow: u64,
        has_unprepared: bool,
    },
    /// A pipeline's thread, which plans.
    Feeder {
        flow: u64,
    },
}

impl Taker {
    pub(super) fn may_take(self, ticket: &Ticket) -> bool {
        match self {
            Self::Worker | Self::Reader => true,
            Self::Caller { flow } | Self::StreamCaller { flow, .. } | Self::Feeder { flow } => {
                ticket.flow == flow
            }
        }
    }
}

/// An [`Action`](super::Action) that has not been taken yet, by its index.
#[derive(Clone, Copy)]
pub(super) enum Choice {
    Poll,
    Enqueue(usize),
    Finish(usize),
    Plan(usize),
    Prepare(usize),
    Read(usize),
    ReleaseMemory,
}

impl State {
    /// Work that is nearer its end goes first.
    pub(super) fn choose(&self, now: Instant, taker: Taker) -> Option<Choice> {
        let has_a_place = self.free_threads() > 0;
        match taker {
            Taker::Reader => {
                self.reads.can_start(now, &self.settings.account.files).then_some(Choice::Read(0))
            }
            Taker::Feeder { .. } => self.choose_plan(taker),
            Taker::Worker if self.watchlist.next_poll().is_some_and(|due| due <= now) => {
                Some(Choice::Poll)
            }
            Taker::Worker | Taker::Caller { .. } if !has_a_place => None,
            Taker::Worker => self.choose_work(now, taker).or_else(|| {
                self.next_release.filter(|&due| due <= now).map(|_| Choice::ReleaseMemory)
            }),
            Taker::Caller { .. } | Taker::StreamCaller { .. } => {
                self.choose_work(now, taker).or_else(|| self.choose_own_read(taker))
            }
        }
    }

    fn choose_work(&self, now: Instant, taker: Taker) -> Option<Choice> {
        let has_a_batch = |queue: &Queue| match (queue.key.on_stream, taker) {
            (Some(own), Taker::StreamCaller { flow, has_unprepared }) => {
                own == flow && queue.has_a_batch(has_unprepared || !queue.waiting.is_empty())
            }
            (Some(_), _) => false,
            (None, _) => {
                queue.has_a_batch(false) && taker.may_take(&queue.prepared[0].first().ticket)
            }
        };
        let may_finish = |InFlight { batch, .. }: &InFlight| {
            batch.place.may_finish() && taker.may_take(&batch.first().ticket)
        };
        (self.queues.iter().position(has_a_batch).map(Choice::Enqueue))
            .or_else(|| self.passed.iter().position(may_finish).map(Choice::Finish))
            .or_else(|| self.choose_plan(taker))
            .or_else(|| self.choose_part(now, taker).map(Choice::Prepare))
    }

    fn choose_plan(&self, taker: Taker) -> Option<Choice> {
        let mut first = self.unplanned.iter().take(SEARCHED_PICTURES);
        first.position(|picture| taker.may_take(&picture.ticket)).map(Choice::Plan)
    }

    fn choose_own_read(&self, taker: Taker) -> Option<Choice> {
        let mut first = self.reads.waiting.iter().take(SEARCHED_PICTURES);
        let index = first.position(|picture| taker.may_take(&picture.ticket))?;
        self.reads.is_affordable(index, &self.settings.account.files).then_some(Choice::Read(index))
    }

    /// The queue with the lowest turn, of those that want a part.
    fn choose_part(&self, now: Instant, taker: Taker) -> Option<usize> {
        let threads = self.settings.threads;
        let reserved =
            if self.is_reserving(now) { threads.div_ceil(RESERVED_THREAD_SHARE) } else { 0 };
        let may_be_long = self.running.long < (threads - reserved).max(1);
        let is_candidate = |queue: &Queue| match taker {
            Taker::StreamCaller { flow, .. } => queue.key.on_stream == Some(flow),
            _ => may_be_long || !queue.key.is_long,
        };
        let candidates = self
            .queues
            .iter()
            .enumerate()
            .filter(|(_, queue)| is_candidate(queue) && queue.wants_a_part());
        let (index, queue) = candidates.min_by_key(|(_, queue)| queue.waiting[0].ticket.turn)?;
        // The last free thread first sees the batches in flight to their end.
        let must_watch = queue.key.is_long && self.free_threads() == 1 && self.has_batches_on_gpu();
        // If it lacks memory, all wait: later turns must not take what it is waiting for.
        let may_start = queue.is_affordable(&self.settings.account) && !must_watch;
        (may_start && taker.may_take(&queue.waiting[0].ticket)).then_some(index)
    }

    /// How many workers are worth waking at once. Each that finds a step wakes the next.
    pub fn workers_wanted(&self, now: Instant) -> usize {
        match self.choose(now, Taker::Worker) {
            // Those that come by the clock have their own alarm.
            None | Some(Choice::Poll | Choice::ReleaseMemory) => usize::from(
                self.free_threads() > 0 && self.choose_work(now, Taker::Worker).is_some(),
            ),
            Some(Choice::Prepare(index)) => {
                self.queues[index].parts_wanted().min(self.free_threads())
            }
            Some(_) => 1,
        }
    }

    pub fn has_a_step(&self, now: Instant, taker: Taker) -> bool {
        self.choose(now, taker).is_some()
    }

    /// When there will be a step, though no other has ended. A caller may be polling meanwhile.
    pub fn next_alarm(&self, now: Instant, has_poller: bool) -> Option<Instant> {
        let poll = self.watchlist.next_poll().filter(|_| !has_poller);
        let stall =
            self.reads.busy_until().filter(|&end| now < end && !self.reads.waiting.is_empty());
        let release = self.next_release.filter(|_| self.free_threads() > 0);
        [poll, stall, release].into_iter().flatten().min()
    }
}
