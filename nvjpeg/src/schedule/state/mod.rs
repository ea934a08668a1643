//! What the scheduler knows, and how each step changes that. It has no thread, lock or clock of its own.

mod choice;

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use choice::Choice;
pub(super) use choice::Taker;

use super::account::{Account, Charge};
use super::queue::{Batch, Queue, QueueKey};
use super::reads::{EndOfRead, Read, Reads};
use super::task::{Planned, Task, Tasks, Unplanned};
use super::turns::{Turns, insert_in_turn};
use super::watchlist::{InFlight, Watch, Watched, Watchlist};
use crate::engines::{Lane, is_light};
use crate::gpu::tuning::{
    BYTES_SEARCHED_AT_ONCE, BatchLimits, JOBS_PLANNED_AT_ONCE, RELEASE_INTERVAL, RESERVATION,
    Tuning,
};

/// Host work that waits for nothing, but for the disk in a read.
pub(super) enum Action {
    Poll(Vec<Watch>),
    Enqueue(Batch),
    Finish(InFlight),
    Plan(Vec<Box<Unplanned<'static>>>),
    Prepare(Batch),
    Read(Read),
    ReleaseMemory,
}

/// What came of an [`Action`].
#[derive(Default)]
pub(super) struct Report {
    pub planned: Planned<'static>,
    pub prepared: Option<Batch>,
    pub enqueued: Option<InFlight>,
    pub polled: Option<Vec<Watch>>,
    pub read: Option<EndOfRead>,
    /// Whether the pools may have more to give back later.
    pub holds_memory: bool,
}

/// The threads that are in a step: all that count against the codec's number, and those of two kinds.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Running {
    all: usize,
    long: usize,
    planning: usize,
}

/// What never changes.
#[derive(Clone)]
pub(super) struct Settings {
    pub threads: usize,
    pub reads_at_once: usize,
    /// In the order of [`Lane::ALL`].
    pub limits: [BatchLimits; Lane::ALL.len()],
    pub tuning: Tuning,
    pub account: Arc<Account>,
}

pub(super) struct State {
    pub settings: Settings,
    turns: Turns,
    pub reads: Reads,
    /// Lowest turn first.
    unplanned: VecDeque<Box<Unplanned<'static>>>,
    /// Tasks of calls on streams, whose lanes depend on how many like them their call has.
    undecided: Tasks<'static>,
    queues: Vec<Queue>,
    watchlist: Watchlist,
    /// The batches that the GPU has done.
    passed: VecDeque<InFlight>,
    running: Running,
    /// Until then, large pictures leave some threads to small ones.
    reserved_until: Option<Instant>,
    next_release: Option<Instant>,
}

impl State {
    pub fn new(settings: Settings) -> Self {
        Self {
            reads: Reads::new(settings.reads_at_once),
            settings,
            turns: Turns::default(),
            unplanned: VecDeque::new(),
            undecided: Vec::new(),
            queues: Vec::new(),
            watchlist: Watchlist::default(),
            passed: VecDeque::new(),
            running: Running::default(),
            reserved_until: None,
            next_release: None,
        }
    }

    pub fn arrive(&mut self, pictures: impl IntoIterator<Item = Box<Unplanned<'static>>>) {
        let mut oldest = None;
        for mut picture in pictures {
            if picture.ticket.turn == 0 {
                oldest = oldest.or_else(|| self.oldest_turn());
                picture.ticket.turn =
                    self.turns.deal(picture.ticket.flow, picture.pictures, oldest);
            }
            if picture.file.is_some() && !picture.interest.is_abandoned() {
                self.reads.push(picture);
            } else {
                insert_in_turn(&mut self.unplanned, picture, |picture| picture.ticket.turn);
            }
        }
    }

    fn oldest_turn(&self) -> Option<u64> {
        let pictures =
            [&self.reads.waiting, &self.unplanned].into_iter().filter_map(VecDeque::front);
        let tasks = self.queues.iter().filter_map(|queue| queue.waiting.front());
        pictures.map(|picture| picture.ticket.turn).chain(tasks.map(|task| task.ticket.turn)).min()
    }

    fn queue_task(&mut self, mut task: Box<Task<'static>>, now: Instant) {
        if !task.earlier_uses.is_empty() {
            // That may take any time, and other flows' files must not wait for it.
            task.ticket.file_bytes = Charge::default();
            return self.watchlist.add(Watched::Task(task), now);
        }
        if task.route.depends_on_load && task.ticket.is_on_a_stream() {
            return self.undecided.push(task);
        }
        if std::mem::take(&mut task.route.depends_on_load) && self.is_better_in_second_lane(&task) {
            task.move_to_next_lane();
        }
        self.queue(QueueKey::of(&task)).push(task);
    }

    fn is_better_in_second_lane(&self, task: &Task<'_>) -> bool {
        let threads = self.settings.threads;
        let rivals = &task.route.lanes[..2];
        let is_rival =
            |queue: &&Queue| queue.key.on_stream.is_none() && rivals.contains(&queue.key.lane);
        let load = self.queues.iter().filter(is_rival).map(Queue::load).sum();
        is_light(load, task.weight, threads)
    }

    /// Chooses the lanes of a call's undecided tasks, once they are all that it has `unprepared`.
    pub fn decide_lanes(&mut self, flow: u64, unprepared: u64, now: Instant) {
        let own = || self.undecided.iter().filter(|task| task.ticket.flow == flow);
        if own().count() as u64 != unprepared {
            return;
        }
        let load: u64 = own().map(|task| task.weight).sum();
        for mut task in
            Vec::from_iter(self.undecided.extract_if(.., |task| task.ticket.flow == flow))
        {
            task.route.depends_on_load = false;
            if is_light(load - task.weight, task.weight, self.settings.threads) {
                task.move_to_next_lane();
            }
            self.queue_task(task, now);
        }
    }

    fn queue(&mut self, key: QueueKey) -> &mut Queue {
        let index = self.queues.iter().position(|queue| queue.key == key).unwrap_or_else(|| {
            let Settings { tuning, account, .. } = &self.settings;
            let limits = self.settings.limits[key.lane as usize];
            if !key.lane.encodes() {
                account.flow_device_bytes.fetch_max(tuning.flow_bytes(&limits), Relaxed);
            }
            let limits = if key.on_stream.is_some() { tuning.on_a_stream(limits) } else { limits };
            self.queues.push(Queue::new(key, limits));
            self.queues.len() - 1
        });
        &mut self.queues[index]
    }

    fn is_reserving(&self, now: Instant) -> bool {
        self.reserved_until.is_some_and(|end| now < end)
    }

    pub fn free_threads(&self) -> usize {
        self.settings.threads.saturating_sub(self.running.all)
    }

    /// The next step for `taker`, and what it counts for until it is [over](Self::apply).
    pub fn next(&mut self, now: Instant, taker: Taker) -> Option<(Action, Running)> {
        let choice = self.choose(now, taker)?;
        self.take(choice, now, taker)
    }

    /// A poll before it is due, for a caller who has nothing else to do. Asking the driver would hold up
    /// a thread that is enqueueing, so it comes early only while none works.
    pub fn next_early_poll(&mut self, now: Instant, taker: Taker) -> Option<(Action, Running)> {
        let due = self.watchlist.next_poll()?;
        (due <= now || self.running.all == 0).then(|| self.take(Choice::Poll, now, taker))?
    }

    fn take(&mut self, choice: Choice, now: Instant, taker: Taker) -> Option<(Action, Running)> {
        let is_counted = matches!(taker, Taker::Worker | Taker::Caller { .. });
        let mut step = Running { all: is_counted.into(), ..Running::default() };
        let action = match choice {
            Choice::Poll => {
                step.all = 0;
                Action::Poll(self.watchlist.begin_poll())
            }
            Choice::Enqueue(index) => Action::Enqueue(self.queues[index].take_batch()?),
            Choice::Finish(index) => {
                let mut passed = self.passed.remove(index)?;
                // Copying pixels or files on the host takes long, and the GPU can have another batch meanwhile.
                if !self.settings.limits[passed.batch.key.lane as usize].holds_state {
                    passed.batch.slot = Charge::default();
                }
                Action::Finish(passed)
            }
            Choice::Plan(index) => {
                step.planning = 1;
                let run = self.unplanned.range(index..).take(JOBS_PLANNED_AT_ONCE);
                let mut searched = 0;
                let mut has_time_for = |picture: &Unplanned<'_>| {
                    let has_time = searched < BYTES_SEARCHED_AT_ONCE;
                    searched += if picture.is_searched { picture.input_bytes } else { 0 };
                    has_time
                };
                let count = run
                    .take_while(|picture| taker.may_take(&picture.ticket) && has_time_for(picture))
                    .count();
                Action::Plan(self.unplanned.drain(index..index + count).collect())
            }
            Choice::Prepare(index) => {
                step.long = self.queues[index].key.is_long.into();
                Action::Prepare(self.take_part(index, now, taker))
            }
            Choice::Read(index) => {
                step.all = 0;
                let abandoned = self.reads.take_abandoned();
                let read = self.reads.start(index, now, &self.settings.account.files)?;
                self.arrive(abandoned);
                Action::Read(read)
            }
            Choice::ReleaseMemory => {
                // Freeing memory stalls the GPU's work.
                if !self.is_idle() {
                    self.next_release = Some(now + RELEASE_INTERVAL);
                    return None;
                }
                self.next_release = None;
                Action::ReleaseMemory
            }
        };
        self.running.all += step.all;
        self.running.long += step.long;
        self.running.planning += step.planning;
        debug_assert!(self.running.all <= self.settings.threads);
        Some((action, step))
    }

    fn take_part(&mut self, index: usize, now: Instant, taker: Taker) -> Batch {
        let was_idle = self.running.all == 0 && !self.has_batches_on_gpu();
        let free_threads = self.free_threads().max(1);
        let Settings { threads, account, .. } = &self.settings;
        let mut part = self.queues[index].take_part(free_threads, *threads, account);
        if !part.key.is_long && part.tasks.iter().any(|task| task.interest.is_urgent()) {
            self.reserved_until = Some(now + RESERVATION);
        }
        if let ([task], Taker::Caller { .. }) = (&mut part.tasks[..], taker)
            && let Some(work) = task.work.as_decode()
        {
            work.is_lone = was_idle && !task.ticket.is_rushed;
        }
        if let ([task], false) = (&mut part.tasks[..], self.will_plan())
            && let Some(work) = task.work.as_decode()
        {
            let others: usize = self.queues.iter().map(|queue| queue.waiting.len()).sum();
            work.source.spare_threads = (free_threads / (others + 1)).saturating_sub(1);
        }
        self.next_release.get_or_insert(now + RELEASE_INTERVAL);
        part
    }

    pub fn apply(&mut self, step: Running, report: Report, now: Instant) {
        self.running.all -= step.all;
        self.running.long -= step.long;
        self.running.planning -= step.planning;
        let Report { planned, prepared, enqueued, polled, read, holds_memory } = report;
        planned.tasks.into_iter().for_each(|task| self.queue_task(task, now));
        self.arrive(planned.pictures);
        let read = read.and_then(|end| self.reads.end(end));
        self.arrive(read);
        if let Some(part) = prepared {
            self.queue(part.key).push_prepared(part);
        }
        if let Some(mut batch) = enqueued {
            // It counts anew if finishing it has queued more work.
            if batch.batch.key.on_stream.is_none() {
                batch.batch.slot = self.queue(batch.batch.key).on_gpu.take(1);
            }
            self.watchlist.add(Watched::Batch(batch), now);
        }
        for passed in polled.map(|polled| self.watchlist.end_poll(polled, now)).unwrap_or_default()
        {
            match passed {
                Watched::Batch(batch) => self.passed.push_back(batch),
                Watched::Task(task) => self.queue_task(task, now),
            }
        }
        if holds_memory {
            self.next_release.get_or_insert(now + RELEASE_INTERVAL);
        }
    }

    /// A call on a stream has returned.
    pub fn forget_stream(&mut self, flow: u64) {
        debug_assert!(
            self.queues
                .iter()
                .all(|queue| queue.key.on_stream != Some(flow) || queue.waiting.is_empty())
        );
        self.queues.retain(|queue| queue.key.on_stream != Some(flow));
    }

    /// Whether a step of planning is under way or will be.
    pub fn will_plan(&self) -> bool {
        self.running.planning > 0 || !self.unplanned.is_empty()
    }

    pub fn has_batches_on_gpu(&self) -> bool {
        self.queues.iter().any(|queue| queue.key.on_stream.is_none() && queue.on_gpu.taken() > 0)
    }

    /// Whether a lane that leaves its work to the GPU has any, or may be about to.
    pub fn is_feeding_the_gpu(&self) -> bool {
        let has_work = |queue: &Queue| queue.key.lane.method().entropy_on_gpu && !queue.is_empty();
        self.will_plan() || self.queues.iter().any(has_work)
    }

    fn is_idle(&self) -> bool {
        self.running == Running::default() && self.queues.iter().all(Queue::is_empty)
    }

    /// The pictures that have arrived and that no thread has begun to prepare, and their inputs' bytes.
    pub fn backlog(&self) -> (usize, u64) {
        let unplanned =
            self.reads.pictures().chain(&self.unplanned).map(|own| (own.pictures, own.input_bytes));
        let watched = self.watchlist.watches.iter().filter_map(|watch| match &watch.watched {
            Watched::Task(task) => Some(task),
            Watched::Batch(_) => None,
        });
        let tasks = self
            .queues
            .iter()
            .flat_map(|queue| &queue.waiting)
            .chain(&self.undecided)
            .chain(watched);
        let all = unplanned.chain(tasks.map(|task| (1, task.input_bytes)));
        all.fold((0, 0), |(pictures, bytes), (more, more_bytes)| {
            (pictures + more, bytes + more_bytes)
        })
    }
}
