//! Engines that only take time and fail on demand, and jobs for them. A picture is known by its name.

use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use cuda_stream::Stream;
use parking_lot::Mutex;

use super::{Mailbox, Reply};
use crate::engines::{
    Admission, Engines, Flight, Lane, Opaque, Policy, Prepared, Product, Progress,
};
use crate::gpu::EventPoll;
use crate::gpu::tuning::{BatchLimits, Tuning};
use crate::request::{
    DecodeWork, Encodable, EncodeWork, Interest, NamedFile, Pixels, Place, View, Work,
};
use crate::schedule::account::Account;
use crate::schedule::task::Task;
use crate::schedule::{
    Budget, Conclusion, Footprint, Plan, Planned, Planner, Scheduler, Unplanned, sync,
};
use crate::testing::{noise_jpeg, platform, source};
use crate::{EncodeOptions, Engine, HostImage, Layout, Limits, PixelFormat, Result};

pub const AUTO: Policy =
    Policy { forced: None, has_gpu: true, require_gpu: false, reproducible: false };
pub const UNBOUNDED: Budget = Budget { threads: 1, host_bytes: u64::MAX, submitted: usize::MAX };
/// Sides for which the CPU takes a short and a long step.
pub const SMALL: u32 = 64;
pub const LARGE: u32 = 4000;
const BATCH_TIME: Duration = Duration::from_micros(100);
/// Named files are parts of this one.
const FILE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/src/schedule/state.rs");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Prepare,
    Enqueue,
    Finish,
}

/// Gives each picture's outcome in a step, or an error for them all. An encode's name is `usize::MAX`.
type Behaviour = dyn Fn(Lane, Stage, &[usize]) -> Result<Vec<Result<()>>> + Send + Sync;

pub fn all_succeed(names: &[usize]) -> Result<Vec<Result<()>>> {
    Ok(vec![Ok(()); names.len()])
}

struct Model(Arc<Behaviour>);

pub fn name_of(work: &Work<'_>) -> usize {
    let Work::Decode(DecodeWork { name: Some(name), .. }) = work else { return usize::MAX };
    name.parse().unwrap()
}

fn names_of(works: &[&mut Work<'_>]) -> Vec<usize> {
    works.iter().map(|work| name_of(work)).collect()
}

impl Engines for Model {
    fn limits(&self, lane: Lane) -> BatchLimits {
        let tuning = Tuning::new(None, None);
        match lane {
            Lane::Native => BatchLimits { images: 8, in_flight: 3, ..tuning.native_decoder() },
            Lane::NativeProgressive => tuning.native_progressive(),
            Lane::NativeFromHost => tuning.native_from_host(),
            Lane::NativeEncoder => tuning.native_encoder(),
            _ => tuning.cpu(),
        }
    }

    fn group(&self, lane: Lane, work: &Work<'_>) -> u32 {
        u32::from(lane == Lane::NativeProgressive && name_of(work).is_multiple_of(2))
    }

    fn prepare(
        &self,
        lane: Lane,
        works: &mut [&mut Work<'_>],
    ) -> Result<Prepared<Opaque, Product>> {
        let admit = |outcome: Result<()>| match outcome {
            Ok(()) if lane.engine() == Engine::Cpu => Admission::Done(Product::new()),
            Ok(()) => Admission::Staged,
            Err(error) => Admission::Refused(error),
        };
        let outcomes = self.0(lane, Stage::Prepare, &names_of(works))?;
        Ok(Prepared { staged: Box::new(()), admissions: outcomes.into_iter().map(admit).collect() })
    }

    fn enqueue(
        &self,
        lane: Lane,
        _: Option<&Stream>,
        _: bool,
        _: Vec<Opaque>,
        works: &mut [&mut Work<'_>],
    ) -> Result<Box<dyn Flight>> {
        let names = names_of(works);
        self.0(lane, Stage::Enqueue, &names)?;
        // Encoders take two rounds, as the native one may.
        let rounds = if lane.encodes() { 2 } else { 1 };
        Ok(Box::new(ModelFlight {
            lane,
            names,
            rounds,
            end: sync::now() + BATCH_TIME,
            behaviour: self.0.clone(),
        }))
    }
}

struct ModelFlight {
    lane: Lane,
    names: Vec<usize>,
    rounds: usize,
    end: Instant,
    behaviour: Arc<Behaviour>,
}

impl Flight for ModelFlight {
    fn has_passed(&self, _: &mut EventPoll) -> bool {
        sync::sleep(BATCH_TIME / 10);
        sync::now() >= self.end
    }

    fn finish(
        mut self: Box<Self>,
        works: &mut [&mut Work<'_>],
    ) -> Result<Progress<Box<dyn Flight>, Product>> {
        assert!(sync::now() >= self.end, "a batch was finished while the GPU worked on it");
        self.rounds -= 1;
        if self.rounds > 0 {
            self.end = sync::now() + BATCH_TIME;
            return Ok(Progress::Again(self));
        }
        // Progressive files end a few at a time, as in the native engine.
        let is_sliced = self.lane == Lane::NativeProgressive;
        let count = self.names.len().div_ceil(if is_sliced { 2 } else { 1 });
        let names = Vec::from_iter(self.names.drain(..count));
        for (work, &name) in works.iter().zip(&names) {
            let is_own = matches!(work, Work::HandedOver) || name_of(work) == name;
            assert!(is_own, "an outcome would go to another picture");
        }
        let outcomes = (self.behaviour)(self.lane, Stage::Finish, &names)?;
        let outcomes = outcomes.into_iter().map(|own| own.map(|()| Product::new())).collect();
        if self.names.is_empty() {
            return Ok(Progress::Done(outcomes));
        }
        self.rounds = 1;
        self.end = sync::now() + BATCH_TIME;
        Ok(Progress::Partly(outcomes, self))
    }
}

fn planner() -> Planner {
    let counters = Arc::default();
    Planner {
        policy: AUTO,
        limits: Limits::new(),
        host_cap: None,
        platform: platform(),
        counters,
        stream: None,
    }
}

pub fn scheduler(
    budget: Budget,
    behaviour: impl Fn(Lane, Stage, &[usize]) -> Result<Vec<Result<()>>> + Send + Sync + 'static,
) -> Scheduler {
    Scheduler::new(Arc::new(Model(Arc::new(behaviour))), planner(), budget).unwrap()
}

/// The test takes every step itself.
pub fn scheduler_without_threads(
    budget: Budget,
    behaviour: impl Fn(Lane, Stage, &[usize]) -> Result<Vec<Result<()>>> + Send + Sync + 'static,
) -> Scheduler {
    let scheduler =
        Scheduler::without_threads(Arc::new(Model(Arc::new(behaviour))), planner(), budget);
    // Then it starts no readers either.
    scheduler.hub().close();
    scheduler
}

#[track_caller]
pub fn assert_settled(account: &Account) {
    let Account { files, host, device, submitted, held_back, in_flight, .. } = account;
    let gauges = [
        files,
        host,
        device,
        submitted,
        &held_back.pictures,
        &held_back.input_bytes,
        &in_flight.pictures,
    ];
    assert_eq!(gauges.map(|gauge| gauge.taken()), [0; 7], "a budget has leaked");
}

/// A job of one picture. Its result is the engine that decoded it.
#[derive(Clone)]
pub struct Picture {
    pub name: usize,
    pub side: u32,
    pub policy: Policy,
    pub is_progressive: bool,
    /// Whether an encode follows.
    pub is_converted: bool,
    /// The side of its one image, and whether that goes to the host.
    pub image: Option<(u32, bool)>,
    pub file_bytes: Option<u64>,
    pub result_bytes: u64,
    /// Gets its name when it is planned.
    pub started: Arc<Mutex<Vec<usize>>>,
}

impl Picture {
    pub fn named(name: usize) -> Self {
        Self {
            name,
            side: SMALL,
            policy: AUTO,
            is_progressive: false,
            is_converted: false,
            image: None,
            file_bytes: None,
            result_bytes: 0,
            started: Arc::default(),
        }
    }

    pub fn job(self) -> (Arc<Mailbox<Engine>>, Box<Unplanned<'static>>) {
        let (mailbox, reply) = Mailbox::new();
        let file =
            self.file_bytes.map(|bytes| Arc::new(NamedFile::new(FILE.into(), Some(0..bytes))));
        let mut job = Unplanned::new(Box::new((self, reply)), mailbox.interest().clone());
        job.file = file;
        (mailbox, job)
    }

    fn decode(&self) -> Work<'static> {
        static FILES: LazyLock<[Vec<u8>; 2]> = LazyLock::new(|| {
            [false, true].map(|own| noise_jpeg(8, 8, &EncodeOptions::new().progressive(own), 0))
        });
        let mut source = source(FILES[usize::from(self.is_progressive)].clone());
        (source.info.frame.width, source.info.frame.height) = (self.side, self.side);
        let name = Some(self.name.to_string().into());
        let view = |(side, goes_to_host)| {
            let place = if goes_to_host { Place::NewHost } else { Place::NewDevice };
            View::plain(Layout::new(side, side, PixelFormat::Gray).unwrap(), place)
        };
        Work::Decode(DecodeWork {
            source,
            views: Vec::from_iter(self.image.map(view)),
            coefficients: None,
            name,
            flaws: Default::default(),
            is_lone: false,
            has_one_try: false,
        })
    }
}

fn task(
    work: Work<'static>,
    policy: Policy,
    interest: Interest,
    conclusion: Conclusion<'static>,
) -> Box<Task<'static>> {
    let route = policy.route_work(&work, false).unwrap();
    Task::new(work, route, interest, conclusion)
}

fn encode() -> Work<'static> {
    let image = HostImage::zeros(Layout::new(8, 8, PixelFormat::Gray).unwrap()).unwrap();
    Work::Encode(
        EncodeWork::new(Encodable::Pixels(Pixels::Host(image.into())), EncodeOptions::new())
            .unwrap(),
    )
}

impl Plan<'static> for (Picture, Reply<Engine>) {
    fn footprint(&self, _: bool) -> Footprint {
        Footprint { host: self.0.result_bytes, device: 0 }
    }

    fn plan(self: Box<Self>, _: &Arc<Planner>, next: &mut Planned<'static>) {
        let (picture, reply) = *self;
        picture.started.lock().push(picture.name);
        let Picture { policy, is_converted, .. } = picture;
        let interest = reply.interest();
        let decoded: Conclusion<'static> = Box::new(move |_, outcome, next| {
            let engine = outcome.map(|made| made.method.engine);
            if !is_converted || engine.is_err() {
                return reply.send(engine);
            }
            let interest = reply.interest();
            let encoded: Conclusion<'static> =
                Box::new(|_, outcome, _| reply.send(outcome.and(engine)));
            next.tasks.push(task(encode(), policy, interest, encoded));
        });
        next.tasks.push(task(picture.decode(), policy, interest, decoded));
    }
}
