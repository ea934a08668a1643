//! Seeded lives of a codec, with failures, cancellations and stalled files. Steps end in any order.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use super::Mailbox;
use super::model::{self, AUTO, LARGE, Picture, SMALL, Stage};
use crate::engines::Policy;
use crate::schedule::queue::QueueKey;
use crate::schedule::state::{Action, Running, Taker};
use crate::schedule::{Budget, Flow, FlowLimits, Scheduler, sync};
use crate::{Engine, Error, ErrorKind};

const SEEDS: u64 = 150;
/// Far more than any job waits for. A timer may go on ringing while nothing can move.
const MOST_TURNS: usize = 100_000;
const JOBS: usize = 120;
const FLOW_BYTES: u64 = 40_000;
const MOST_RESULT_BYTES: u64 = 9000;
const MOST_FILE_BYTES: u64 = 4000;

fn is_bad(name: usize) -> bool {
    name % 11 == 3
}

struct Job {
    picture: Picture,
    flow: usize,
    number: u64,
    mailbox: Arc<Mailbox<Engine>>,
    is_awaited: bool,
}

struct Simulation {
    random: fastrand::Rng,
    budget: Budget,
    flows: Vec<Arc<Flow>>,
    /// Those whose results have not been taken.
    jobs: Vec<Job>,
    running: Vec<(Action, Running)>,
    /// Reads that end only after everything else.
    stalled: Vec<(Action, Running)>,
    /// The turns of the tasks in the queues, by their addresses.
    queued: BTreeMap<usize, (QueueKey, u64)>,
    scheduler: Scheduler,
}

impl Simulation {
    fn new(seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let host_bytes =
            random.choice([4 * MOST_FILE_BYTES, 1 << 20, 200 << 20, u64::MAX]).unwrap();
        let budget = Budget { threads: random.usize(1..6), host_bytes, submitted: 16 };
        let chance = Mutex::new(random.fork());
        let scheduler = model::scheduler_without_threads(budget, move |lane, stage, names| {
            let fails = || lane.engine() != Engine::Cpu && chance.lock().u8(..20) == 0;
            if fails() {
                return Err(Error::new(ErrorKind::Device, "on demand"));
            }
            let outcome = |&name: &usize| match stage {
                _ if is_bad(name)
                    && !lane.encodes()
                    && (stage == Stage::Finish || lane.knows_damage()) =>
                {
                    Err(Error::malformed("on demand"))
                }
                _ if fails() => Err(Error::new(ErrorKind::OutOfMemory, "on demand")),
                _ => Ok(()),
            };
            Ok(names.iter().map(outcome).collect())
        });
        let limits = FlowLimits { host_bytes: FLOW_BYTES, ..scheduler.flow_limits() };
        let flows = (0..random.usize(1..5))
            .map(|_| scheduler.flow(FlowLimits { is_pipeline: random.bool(), ..limits }))
            .collect();
        let (jobs, running, stalled, queued) = Default::default();
        Self { random, budget, flows, jobs, running, stalled, queued, scheduler }
    }

    fn submit(&mut self, name: usize) {
        let random = &mut self.random;
        let picture = Picture {
            side: if random.u8(..8) == 0 { LARGE } else { random.u32(SMALL..600) },
            policy: Policy { has_gpu: random.u8(..4) > 0, ..AUTO },
            is_progressive: random.u8(..4) == 0,
            is_converted: random.u8(..4) == 0,
            file_bytes: random.bool().then(|| random.u64(1..=MOST_FILE_BYTES)),
            result_bytes: random.u64(..=MOST_RESULT_BYTES),
            ..Picture::named(name)
        };
        let flow = random.usize(..self.flows.len());
        let (mailbox, job) = picture.clone().job();
        let number = self.scheduler.submit(&self.flows[flow], job);
        self.jobs.push(Job { picture, flow, number, mailbox, is_awaited: false });
    }

    fn cancel(&mut self, index: usize) {
        let job = self.jobs.remove(index);
        job.mailbox.abandon();
        self.flows[job.flow].remove([job.number]);
    }

    /// Returns whether the job was done.
    fn ask_for(&mut self, index: usize) -> bool {
        let job = &mut self.jobs[index];
        if !job.mailbox.is_done() {
            job.is_awaited = true;
            job.mailbox.interest().mark_urgent();
            self.flows[job.flow].hurry(job.number);
            return false;
        }
        let failure = job.mailbox.wait().err().map(|error| error.kind());
        assert_eq!(failure, is_bad(job.picture.name).then_some(ErrorKind::Malformed));
        self.cancel(index);
        true
    }

    fn begin_step(&mut self, taker: Taker) -> bool {
        let Some(step) = self.scheduler.hub().lock().state.next(sync::now(), taker) else {
            return false;
        };
        if let Action::Prepare(part) = &step.0 {
            let in_its_queue = self.queued.values().filter(|(key, _)| *key == part.key);
            let first = part.first().ticket.turn;
            assert!(
                in_its_queue.into_iter().all(|&(_, turn)| first <= turn),
                "a task was passed over"
            );
            part.tasks
                .iter()
                .for_each(|task| _ = self.queued.remove(&std::ptr::from_ref(&**task).addr()));
        }
        self.running.push(step);
        true
    }

    fn end_step(&mut self, (action, running): (Action, Running)) {
        let hub = self.scheduler.hub();
        let report = self.scheduler.steps().run(action);
        for task in report.planned.tasks.iter().filter(|task| !task.route.depends_on_load) {
            self.queued
                .insert(std::ptr::from_ref(&**task).addr(), (QueueKey::of(task), task.ticket.turn));
        }
        let mut locked = hub.lock();
        locked.state.apply(running, report, sync::now());
        hub.collect(&mut locked);
    }

    /// Moves the codec on by a little. Returns `false` if nothing but a caller or a stalled read could.
    fn advance(&mut self) -> bool {
        sync::sleep(Duration::from_micros(self.random.u64(..20)));
        let takers = [Taker::Worker, Taker::Reader, Taker::Caller { flow: self.flows[0].id }];
        let taker = self.random.choice(takers).unwrap();
        if self.random.bool() && self.begin_step(taker) {
            return true;
        }
        if !self.running.is_empty() {
            let step = self.running.swap_remove(self.random.usize(..self.running.len()));
            self.end_step(step);
            return true;
        }
        if self.begin_step(Taker::Worker) || self.begin_step(Taker::Reader) {
            return true;
        }
        let alarm = self.scheduler.hub().lock().state.next_alarm(sync::now(), false);
        alarm.map(sync::spin_until).is_some()
    }

    /// A file that never comes, for a job that is then given up.
    fn stall_a_read(&mut self) {
        let (mailbox, job) = Picture { file_bytes: Some(1), ..Picture::named(0) }.job();
        let flow = self.scheduler.flow(self.scheduler.flow_limits());
        let mut locked = self.scheduler.hub().lock();
        locked.state.arrive(flow.add(job).admitted);
        self.stalled.extend(locked.state.next(sync::now(), Taker::Caller { flow: flow.id }));
        mailbox.abandon();
    }

    fn check_budgets(&self) {
        let account = &self.scheduler.hub().account;
        let is_alone = account.in_flight.pictures.taken() <= 1;
        assert!(
            account.host.taken() <= self.budget.host_bytes || is_alone,
            "past the host's budget"
        );
        let device_bytes = self.scheduler.planner().platform.tuning.scratch_budget();
        assert!(account.device.taken() <= device_bytes || is_alone, "past the device's budget");
        assert!(account.files.taken() <= self.budget.host_bytes / 4, "past the files' budget");
        let is_working =
            |step: &&(Action, Running)| !matches!(step.0, Action::Poll(_) | Action::Read(_));
        assert!(self.running.iter().filter(is_working).count() <= self.budget.threads);
        for flow in 0..self.flows.len() {
            let runs_ahead = |job: &&Job| {
                job.flow == flow && !job.is_awaited && !job.picture.started.lock().is_empty()
            };
            let held: u64 =
                self.jobs.iter().filter(runs_ahead).map(|job| job.picture.result_bytes).sum();
            assert!(held < FLOW_BYTES + MOST_RESULT_BYTES, "past a flow's budget");
        }
    }

    fn run(mut self) {
        let mut submitted = 0;
        while submitted < JOBS {
            let index = (!self.jobs.is_empty()).then(|| self.random.usize(..self.jobs.len()));
            match (self.random.u8(..100), index) {
                (0..30, _) => {
                    self.submit(submitted);
                    submitted += 1;
                }
                (30..33, Some(index)) => self.cancel(index),
                (33..40, Some(index)) => _ = self.ask_for(index),
                (40..42, _) => self.stall_a_read(),
                _ => _ = self.advance(),
            }
            self.check_budgets();
        }
        // In any order, and so not always in that which would make room.
        while !self.jobs.is_empty() {
            let index = self.random.usize(..self.jobs.len());
            let mut turns = 0..MOST_TURNS;
            while !self.ask_for(index) {
                assert!(
                    turns.next().is_some() && self.advance(),
                    "job {} never ends",
                    self.jobs[index].picture.name
                );
                self.check_budgets();
            }
        }
        self.running.append(&mut self.stalled);
        while self.advance() {}
        assert_eq!(self.scheduler.stats().waiting, Default::default());
        model::assert_settled(&self.scheduler.hub().account);
        let decoded = self.scheduler.stats().decoded;
        assert!(decoded.contains_key(&Engine::Native) && decoded.contains_key(&Engine::Cpu));
    }
}

#[test]
fn every_job_ends_in_order_and_within_the_budgets() {
    for seed in 0..SEEDS {
        println!("seed {seed}");
        super::check(1, move || Simulation::new(seed).run());
    }
}
