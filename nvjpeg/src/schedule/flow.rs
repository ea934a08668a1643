//! The one way in. A *flow* is one caller's jobs: a pipeline, a blocking call, or all that is submitted
//! through one handle. It holds a job back while the earlier ones' results take too much memory.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use smallvec::{SmallVec, smallvec};

use super::account::Charge;
use super::pace::Pace;
use super::sync::{Condvar, Mutex};
use super::task::Unplanned;
use super::threads::Hub;
use crate::gpu::tuning::{FILE_SHARE, USUAL_FILE_BYTES};

/// The bytes that a job holds from its start until its result is taken.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Footprint {
    pub host: u64,
    pub device: u64,
}

impl std::ops::Add for Footprint {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { host: self.host + other.host, device: self.device + other.device }
    }
}

/// Jobs that may go to the scheduler.
pub(crate) type Admitted = SmallVec<[Box<Unplanned<'static>>; 1]>;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    HeldBack,
    /// Its footprint is known only from its file.
    Reading,
    Started(Footprint),
}

/// A job that has been added to a flow.
pub(crate) struct Added {
    pub number: u64,
    /// The job itself, if it may be [posted](Flow::post) now.
    pub admitted: Admitted,
    /// Whether another would start at once.
    pub has_room: bool,
}

struct Entry {
    number: u64,
    stage: Stage,
    /// Such a job is never held back: its caller might never take the results that are in its way.
    is_awaited: bool,
}

struct HeldBack {
    job: Box<Unplanned<'static>>,
    /// What it is to enter.
    stage: Stage,
    /// What it counted for among the submitted pictures.
    submitted: u64,
    _counted: [Charge; 2],
}

#[derive(Default)]
struct Window {
    /// Those whose results have not been taken, by rising number.
    jobs: VecDeque<Entry>,
    held_back: BTreeMap<u64, HeldBack>,
    next_number: u64,
    /// Of the jobs that have started.
    held: Footprint,
    reading: u64,
    longest_file: u64,
    pace: Pace,
    is_closed: bool,
}

impl Window {
    fn index_of(&self, number: u64) -> Option<usize> {
        // That is its place, unless a job before it has left out of order.
        let usual = usize::try_from(number.checked_sub(self.jobs.front()?.number)?).ok()?;
        if self.jobs.get(usual).is_some_and(|entry| entry.number == number) {
            return Some(usual);
        }
        self.jobs.binary_search_by_key(&number, |entry| entry.number).ok()
    }

    fn enter(&mut self, number: u64, stage: Stage) {
        let Some(index) = self.index_of(number) else { return };
        match std::mem::replace(&mut self.jobs[index].stage, stage) {
            Stage::HeldBack => {}
            Stage::Reading => self.reading -= 1,
            Stage::Started(own) => {
                self.held.host -= own.host;
                self.held.device -= own.device;
            }
        }
        match stage {
            Stage::HeldBack => {}
            Stage::Reading => self.reading += 1,
            Stage::Started(own) => self.held = self.held + own,
        }
    }
}

/// The job that passes the bound on bytes is still started.
#[derive(Clone, Copy)]
pub(crate) struct FlowLimits {
    pub host_bytes: u64,
    /// Without it, a job is held back only for the files that are being read.
    pub is_bounded: bool,
    /// It stops only a [feeder](Flow::wait_for_room).
    pub jobs: usize,
    /// The jobs whose files may be read before it is known what they will hold.
    pub reading: u64,
    /// Whether its results are taken in order. It then holds only as much device memory as keeps its
    /// consumer from waiting.
    pub is_pipeline: bool,
}

pub(crate) struct Flow {
    pub(super) id: u64,
    limits: FlowLimits,
    has_gpu: bool,
    window: Mutex<Window>,
    has_room: Condvar,
    hub: Arc<Hub>,
}

impl Flow {
    pub(super) fn new(id: u64, limits: FlowLimits, has_gpu: bool, hub: Arc<Hub>) -> Arc<Self> {
        let window = Mutex::new(Window { longest_file: USUAL_FILE_BYTES, ..Window::default() });
        Arc::new(Self { id, limits, has_gpu, window, has_room: Condvar::default(), hub })
    }

    pub fn add(self: &Arc<Self>, mut job: Box<Unplanned<'static>>) -> Added {
        let is_unread = job.file.is_some();
        let stage = if is_unread {
            Stage::Reading
        } else {
            Stage::Started(job.plan.footprint(self.has_gpu))
        };
        let mut window = self.window.lock();
        let number = window.next_number;
        window.next_number += 1;
        if window.is_closed {
            drop(window);
            return Added { number, admitted: Admitted::new(), has_room: false };
        }
        window.jobs.push_back(Entry { number, stage: Stage::HeldBack, is_awaited: false });
        job.ticket.flow = self.id;
        job.ticket.is_taken_in_order = self.limits.is_pipeline;
        job.unsized_in = is_unread.then(|| (Arc::downgrade(self), number));
        let admitted = self.offer(&mut window, number, job, stage);
        Added { number, admitted, has_room: self.wants_more(&window, ALL) }
    }

    /// For a job whose file has been read. Returns the jobs that may go on.
    pub(super) fn size(&self, number: u64, job: Box<Unplanned<'static>>) -> Admitted {
        let stage = Stage::Started(job.plan.footprint(self.has_gpu));
        let mut window = self.window.lock();
        if window.index_of(number).is_none() {
            drop(window);
            return Admitted::new();
        }
        window.longest_file = window.longest_file.max(job.input_bytes);
        window.enter(number, Stage::HeldBack);
        let mut admitted = self.offer(&mut window, number, job, stage);
        self.admit_more(&mut window, &mut admitted);
        admitted
    }

    fn offer(
        &self,
        window: &mut Window,
        number: u64,
        mut job: Box<Unplanned<'static>>,
        stage: Stage,
    ) -> Admitted {
        let is_next = window.held_back.first_key_value().is_none_or(|(&first, _)| number < first);
        if (is_next && self.admits(window, stage, ALL))
            || window.index_of(number).is_some_and(|index| window.jobs[index].is_awaited)
        {
            window.enter(number, stage);
            return smallvec![job];
        }
        // It may wait for any time, and must keep nothing that other flows need.
        job.ticket.turn = 0;
        job.ticket.file_bytes = Charge::default();
        let submitted = if job.ticket.call.is_none() {
            std::mem::take(&mut job.ticket.waiting).amount()
        } else {
            0
        };
        let _counted = self.hub.account.held_back.count(job.pictures, job.input_bytes);
        window.held_back.insert(number, HeldBack { job, stage, submitted, _counted });
        Admitted::new()
    }

    fn device_bytes(&self, window: &Window) -> u64 {
        let most = self.hub.account.flow_device_bytes.load(Relaxed);
        if self.limits.is_pipeline { window.pace.bytes().min(most) } else { most }
    }

    /// Whether a job may enter `stage`, if the limits were only `sixteenths` of what they are.
    fn admits(&self, window: &Window, stage: Stage, sixteenths: u64) -> bool {
        let is_below =
            |used: u64, limit: u64| used == 0 || used < limit - limit / ALL * (ALL - sixteenths);
        let device_bytes = self.device_bytes(window);
        let most_reading =
            || (self.limits.host_bytes / FILE_SHARE / window.longest_file).min(self.limits.reading);
        let has_room = is_below(window.held.host, self.limits.host_bytes)
            && is_below(window.held.device, device_bytes);
        (has_room || !self.limits.is_bounded)
            && (stage != Stage::Reading
                || window.reading == 0
                || is_below(window.reading, most_reading()))
    }

    fn wants_more(&self, window: &Window, sixteenths: u64) -> bool {
        let most_jobs =
            self.limits.jobs - self.limits.jobs / ALL as usize * (ALL - sixteenths) as usize;
        window.jobs.len() < most_jobs.max(1)
            && window.held_back.is_empty()
            && self.admits(window, Stage::Reading, sixteenths)
    }

    fn admit_more(&self, window: &mut Window, admitted: &mut Admitted) {
        while let Some((&number, first)) = window.held_back.first_key_value()
            && self.admits(window, first.stage, ALL)
        {
            admitted.extend(self.admit(window, number));
        }
        // Waking the feeder for every single job would cost more than the job.
        if self.wants_more(window, ALL - 1) {
            self.has_room.notify_all();
        }
    }

    fn admit(&self, window: &mut Window, number: u64) -> Option<Box<Unplanned<'static>>> {
        let HeldBack { mut job, stage, submitted, .. } = window.held_back.remove(&number)?;
        if submitted > 0 {
            job.ticket.waiting = self.hub.account.submitted.take(submitted);
        }
        window.enter(number, stage);
        Some(job)
    }

    pub fn post(&self, jobs: impl IntoIterator<Item = Box<Unplanned<'static>>>) {
        self.hub.post(jobs);
    }

    /// Somebody waits for this job, so it starts whatever the others hold.
    pub fn hurry(&self, number: u64) {
        let mut window = self.window.lock();
        let Some(index) = window.index_of(number) else { return };
        window.jobs[index].is_awaited = true;
        let job = self.admit(&mut window, number);
        drop(window);
        self.post(job);
    }

    /// Its consumer has had to `wait` for a result.
    pub fn note_wait(&self, wait: Range<Instant>) {
        let mut window = self.window.lock();
        window.pace.note_wait(wait, self.hub.account.flow_device_bytes.load(Relaxed));
        let mut admitted = Admitted::new();
        self.admit_more(&mut window, &mut admitted);
        drop(window);
        self.post(admitted);
    }

    /// These jobs' results have been taken, or never will be.
    pub fn remove(&self, numbers: impl IntoIterator<Item = u64>) {
        let mut window = self.window.lock();
        let mut unstarted = Vec::new();
        let held = window.held.device;
        for number in numbers {
            window.enter(number, Stage::HeldBack);
            window.index_of(number).and_then(|index| window.jobs.remove(index));
            unstarted.extend(window.held_back.remove(&number));
        }
        let taken = held - window.held.device;
        window.pace.note_taken(taken);
        debug_assert!(
            !window.jobs.is_empty() || (window.held, window.reading) == Default::default()
        );
        let mut admitted = Admitted::new();
        self.admit_more(&mut window, &mut admitted);
        drop(window);
        self.post(admitted);
        // Last, as it runs the caller's destructors.
        drop(unstarted);
    }

    /// Whether every job gets to its end without a result being taken.
    pub(super) fn has_started_all(&self) -> bool {
        let window = self.window.lock();
        window.held_back.is_empty() && window.reading == 0
    }

    pub(super) fn jobs_held_back(&self) -> u64 {
        self.window.lock().held_back.len() as u64
    }

    pub fn jobs(&self) -> usize {
        self.window.lock().jobs.len()
    }

    /// Blocks until another job would start at once. Returns `false` if the flow is closed.
    pub fn wait_for_room(&self) -> bool {
        let may_go_on = |window: &Window| window.is_closed || self.wants_more(window, ALL);
        !self.has_room.wait_until(self.window.lock(), Duration::MAX, may_go_on).is_closed
    }

    /// Drops the jobs that it holds back, and any that are added later.
    pub fn close(&self) {
        let mut window = self.window.lock();
        let closed =
            Window { is_closed: true, longest_file: USUAL_FILE_BYTES, ..Window::default() };
        let former = std::mem::replace(&mut *window, closed);
        drop(window);
        self.has_room.notify_all();
        drop(former);
    }
}

/// The whole of a limit, in sixteenths.
const ALL: u64 = 16;
