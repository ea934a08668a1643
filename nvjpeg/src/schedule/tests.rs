//! Routing and fallback, with engines that fail on demand.

use std::sync::mpsc::{Receiver, Sender, channel};

use parking_lot::Mutex;

use super::lanes::{Assignment, Lanes};
use super::queue::{Load, Part};
use super::*;
use crate::engines::{
    Admission, Backend, DecodeLane, Decoder, Encoder, Lane as _, Prepared, Progress, Target,
};
use crate::gpu::tuning::{BatchLimits, EAGER_BATCHES};
use crate::request::{Abandoned, DecodeWork, EncodeWork, Pixels};
use crate::testing::{noise_jpeg, source};
use crate::{EncodeOptions, Engine, ErrorKind, HostImage, Layout, PixelFormat};

type Lane = DecodeLane;
/// For each picture, whether it succeeded. An outer error fails them all.
type Verdicts = Result<Vec<Result<()>>>;
type Behaviour = Arc<dyn Fn(Lane, &[u32]) -> Verdicts + Send + Sync>;

/// Knows each picture by its width, and does all its work as it prepares.
struct Fake(Lane, Behaviour);

impl Backend for Fake {
    fn limits(&self) -> BatchLimits {
        let cpu = Tuning::new(None, None).cpu();
        BatchLimits { images: 64, weight: u64::MAX, part_weight: u64::MAX, scratch: 1, ..cpu }
    }
}

impl Decoder for Fake {
    type Staged = ();
    type Flight = ();

    fn prepare(&self, works: &mut [&mut DecodeWork<'_>]) -> Result<Prepared<(), ()>> {
        let widths = Vec::from_iter(works.iter().map(|work| work.source.info.width()));
        let verdicts = self.1(self.0, &widths)?.into_iter();
        let admissions =
            verdicts.map(|verdict| verdict.map_or_else(Admission::Refused, Admission::Done));
        Ok(Prepared { staged: (), admissions: admissions.collect() })
    }

    fn enqueue(&self, _: Target<'_>, _: Vec<()>, _: &mut [&mut DecodeWork<'_>]) -> Result<()> {
        unreachable!("nothing is staged")
    }

    fn finish(
        &self,
        (): (),
        _: &Stream,
        _: &mut [&mut DecodeWork<'_>],
    ) -> Result<Progress<(), ()>> {
        unreachable!("nothing is staged")
    }
}

impl Encoder for Fake {
    type Staged = ();
    type Flight = ();

    fn prepare(&self, works: &[&EncodeWork<'_>]) -> Result<Prepared<(), Vec<u8>>> {
        let admissions = works.iter().map(|_| Admission::Done(Vec::new())).collect();
        Ok(Prepared { staged: (), admissions })
    }

    fn enqueue(&self, _: &Stream, _: Vec<()>, _: &[&EncodeWork<'_>]) -> Result<()> {
        unreachable!("nothing is staged")
    }

    fn finish(&self, (): (), _: &Stream) -> Result<Progress<(), Vec<u8>>> {
        unreachable!("nothing is staged")
    }
}

fn fakes(behaviour: impl Fn(Lane, &[u32]) -> Verdicts + Send + Sync + 'static) -> Backends {
    let behaviour: Behaviour = Arc::new(behaviour);
    let fake = |&lane| Arc::new(Fake(lane, behaviour.clone()));
    Backends {
        decoders: Lane::ALL.iter().map(|lane| fake(lane) as _).collect(),
        encoders: [Lane::Cpu; 3].iter().map(|lane| fake(lane) as _).collect(),
    }
}

fn one_thread(backends: Backends, capacity: usize) -> Scheduler {
    Scheduler::new(backends, Arc::default(), 1, capacity, Budget::new(u64::MAX, u64::MAX)).unwrap()
}

fn all_succeed(widths: &[u32]) -> Verdicts {
    Ok(vec![Ok(()); widths.len()])
}

const AUTO: Policy =
    Policy { forced: None, has_gpu: true, require_gpu: false, reproducible: false };

type Report = (u32, Result<Engine, ErrorKind>);

fn decode_task(
    jpeg: &[u8],
    width: u32,
    policy: &Policy,
    conclusion: Conclusion<'static, DecodeWork<'static>>,
) -> Box<Task<'static, DecodeWork<'static>>> {
    let mut source = source(jpeg.to_vec());
    source.info.frame.width = width;
    let route = policy.route_decode(&source).unwrap();
    let work = DecodeWork {
        source,
        outputs: Vec::new(),
        name: None,
        flaws: Default::default(),
        is_lone: false,
    };
    Task::new(work, route, Abandoned::default(), conclusion)
}

fn tasks_under(
    policy: &Policy,
    widths: impl IntoIterator<Item = u32>,
    reports: &Sender<Report>,
) -> Tasks<'static> {
    let jpeg = noise_jpeg(8, 8, &EncodeOptions::new(), 0);
    let task = |width| {
        let reports = reports.clone();
        let report: Conclusion<'_, DecodeWork<'_>> = Box::new(move |_, outcome, _| {
            let outcome = outcome.map(|made| made.method.engine).map_err(|error| error.kind());
            reports.send((width, outcome)).unwrap()
        });
        decode_task(&jpeg, width, policy, report)
    };
    Tasks { decodes: widths.into_iter().map(task).collect(), encodes: Vec::new() }
}

fn tasks(widths: impl IntoIterator<Item = u32>, reports: &Sender<Report>) -> Tasks<'static> {
    tasks_under(&AUTO, widths, reports)
}

fn collect(reports: &Receiver<Report>, count: usize) -> Vec<Result<Engine, ErrorKind>> {
    let mut all: Vec<_> = reports.iter().take(count).collect();
    all.sort_by_key(|report| report.0);
    all.into_iter().map(|report| report.1).collect()
}

#[test]
fn each_failure_harms_only_its_own_picture() {
    let fail = |kind| Err(Error::new(kind, "on demand"));
    let backends = fakes(move |lane, widths| match lane {
        Lane::Native if widths.contains(&2) => {
            Err(Error::new(ErrorKind::Device, "the whole batch"))
        }
        Lane::Native if widths.contains(&3) => panic!("on demand"),
        _ => Ok(Vec::from_iter(widths.iter().map(|width| match (width, lane) {
            (4, Lane::Cpu) | (1..=3, _) => Ok(()),
            (4, _) => fail(ErrorKind::OutOfMemory),
            (5, Lane::Native) => fail(ErrorKind::Limit),
            _ => fail(ErrorKind::Unsupported),
        }))),
    });
    let scheduler = one_thread(backends, 8);
    let (sender, reports) = channel();
    for _ in 0..2 {
        scheduler.push(tasks(1..=6, &sender));
        let native = Ok(Engine::Native);
        assert_eq!(
            collect(&reports, 6),
            [
                native,
                native,
                native,
                Ok(Engine::Cpu),
                Err(ErrorKind::Limit),
                Err(ErrorKind::Unsupported)
            ]
        );
    }
}

#[test]
fn only_its_file_sends_a_reproducible_picture_to_another_engine() {
    let backends = fakes(|lane, widths| match (lane, widths[0]) {
        (Lane::Cpu, _) => all_succeed(widths),
        (_, 1) => Err(Error::new(ErrorKind::OutOfMemory, "on demand")),
        _ => Err(Error::unsupported("on demand")),
    });
    let scheduler = one_thread(backends, 8);
    let (sender, reports) = channel();
    let outcomes = [1, 2].map(|width| {
        scheduler.push(tasks_under(&Policy { reproducible: true, ..AUTO }, [width], &sender));
        collect(&reports, 1).remove(0)
    });
    assert_eq!(outcomes, [Err(ErrorKind::OutOfMemory), Ok(Engine::Cpu)]);
}

#[test]
fn a_lost_device_is_not_asked_again() {
    let calls = Arc::new(Mutex::new(0));
    let counted = calls.clone();
    let backends = fakes(move |lane, widths| {
        if lane == Lane::Cpu {
            return all_succeed(widths);
        }
        *counted.lock() += 1;
        Err(Error::new(ErrorKind::DeviceLost, "on demand"))
    });
    let scheduler = one_thread(backends, 8);
    let (sender, reports) = channel();
    scheduler.push(tasks(1..=5, &sender));
    assert_eq!((collect(&reports, 5), *calls.lock()), (vec![Ok(Engine::Cpu); 5], 1));
}

#[test]
fn a_full_queue_refuses_or_parks_and_waiting_jobs_share_a_batch() {
    let ((started, batches), (release, gate)) = (channel(), channel::<()>());
    let gate = Mutex::new(gate);
    let backends = fakes(move |_, widths| {
        started.send(widths.to_vec()).unwrap();
        let _ = gate.lock().recv();
        all_succeed(widths)
    });
    let scheduler = one_thread(backends, 3);
    let (sender, reports) = channel();
    let submit = |width| scheduler.push_bounded(Arrival::Started(tasks([width], &sender)));
    assert_eq!(submit(1), None);
    assert_eq!(batches.recv().unwrap(), [1], "a lone job does not wait for company");

    let dropped = tasks([3], &sender);
    dropped.decodes[0].abandoned.set();
    assert_eq!([submit(2), scheduler.push_bounded(Arrival::Started(dropped))], [None; 2]);
    assert_eq!((scheduler.is_full(), submit(4), scheduler.is_full()), (false, None, true));
    scheduler.withdraw(submit(6).unwrap());
    assert!(submit(7).is_some());
    drop(release);
    assert_eq!(collect(&reports, 4).len(), 4);
    assert_eq!(Vec::from_iter(batches.try_iter()), [vec![2, 4], vec![7]]);
}

#[test]
fn the_first_cause_is_named_rather_than_a_missing_engine() {
    let backends = fakes(|lane, _| {
        let kind = if lane == Lane::NativeFromHost {
            ErrorKind::Unavailable
        } else {
            ErrorKind::OutOfMemory
        };
        Err(Error::new(kind, "on demand"))
    });
    let scheduler = one_thread(backends, 8);
    let (sender, reports) = channel();
    scheduler.push(tasks_under(&Policy { require_gpu: true, ..AUTO }, [1], &sender));
    assert_eq!(collect(&reports, 1), [Err(ErrorKind::OutOfMemory)]);
}

#[test]
fn an_encode_that_follows_a_decode_goes_before_younger_decodes() {
    let (sender, events) = channel();
    let jpeg = noise_jpeg(8, 8, &EncodeOptions::new(), 0);
    let convert = |_| {
        let sender = sender.clone();
        let encode: Conclusion<'_, DecodeWork<'_>> = Box::new(move |_, _, next| {
            sender.send("decoded").unwrap();
            let image = HostImage::zeros(Layout::new(8, 8, PixelFormat::Gray).unwrap()).unwrap();
            let work = EncodeWork::new(Pixels::Host(image.into()), EncodeOptions::new()).unwrap();
            let route = AUTO.route_encode(&work).unwrap();
            let report = Box::new(move |_, _, _: &mut Tasks<'_>| sender.send("encoded").unwrap());
            next.encodes.push(Task::new(work, route, Abandoned::default(), report));
        });
        decode_task(&jpeg, 8, &AUTO, encode)
    };
    let scheduler = one_thread(fakes(|_, widths| all_succeed(widths)), 8);
    scheduler.push(Tasks { decodes: (0..640).map(convert).collect(), encodes: Vec::new() });
    let first_encode = events.iter().position(|event| event == "encoded");
    assert_eq!(first_encode, Some(64), "only one batch of decodes comes before it");
}

fn lanes_with(tasks: Tasks<'static>) -> Lanes<DecodeWork<'static>> {
    let mut lanes = Lanes::new(&fakes(|_, widths| all_succeed(widths)).decoders);
    tasks.decodes.into_iter().for_each(|task| lanes.queue(Lane::Native).push(task));
    lanes
}

fn assign(
    lanes: &mut Lanes<DecodeWork<'static>>,
    budget: &mut Budget,
) -> Option<Assignment<DecodeWork<'static>>> {
    let candidate = lanes.candidate(budget).filter(|candidate| candidate.is_affordable)?;
    Some(lanes.assign(candidate.lane, 1, budget))
}

#[test]
fn the_cpu_keeps_a_share_of_large_progressive_files_while_the_gpu_is_busy() {
    let jpeg = noise_jpeg(8, 8, &EncodeOptions::new().progressive(true), 0);
    let share = |weight, threads| {
        let mut lanes = lanes_with(Tasks::default());
        lanes.queue(Lane::NativeProgressive).begun_weight = 100 * weight;
        for _ in 0..50 {
            let mut task = decode_task(&jpeg, 8, &AUTO, Box::new(|_, _, _| {}));
            task.weight = weight;
            lanes.push(task, threads);
        }
        lanes.queue(Lane::NativeFromHost).waiting.len()
    };
    assert_eq!([share(30 << 20, 4), share(30 << 20, 2), share(1 << 20, 4)], [8, 0, 0]);
}

#[test]
fn the_last_pictures_of_a_call_do_not_wait_for_company() {
    let is_wanted = |is_awaited| {
        let mut tasks = tasks([8], &channel().0);
        if is_awaited {
            mark_awaited(&mut tasks);
        }
        let mut lanes = lanes_with(tasks);
        let queue = lanes.queue(Lane::Native);
        queue.limits.least_part_weight = u64::MAX;
        queue.in_flight = EAGER_BATCHES;
        queue.wants_a_part()
    };
    assert_eq!([false, true].map(is_wanted), [false, true]);
}

#[test]
fn parts_are_enqueued_oldest_first_whichever_was_ready_first() {
    let mut lanes = lanes_with(Tasks::default());
    let queue = lanes.queue(Lane::Native);
    queue.limits.images = 2;
    queue.limits.in_flight = 2;
    for serial in [3, 1, 4, 2] {
        let mut tasks = tasks([8], &channel().0);
        tasks.set_serial(serial);
        let load = Load { pictures: 1, ..Load::default() };
        queue.push_prepared(Part { tasks: tasks.decodes, staged: Box::new(()), load });
    }
    let batches = std::iter::from_fn(|| queue.take_batch());
    let serials = batches.map(|batch| Vec::from_iter(batch.tasks.iter().map(|task| task.serial)));
    assert_eq!(Vec::from_iter(serials), [[1, 2], [3, 4]]);
}

#[test]
fn batches_stay_within_the_memory_budget() {
    let task = tasks([8], &channel().0).decodes.remove(0);
    check_three_at_a_time(Budget::new(3 * task.weight, u64::MAX));
    check_three_at_a_time(Budget::new(u64::MAX, 3 * task.need_of_host().unwrap()));
}

fn check_three_at_a_time(mut budget: Budget) {
    let mut lanes = lanes_with(tasks([8; 10], &channel().0));
    let first = assign(&mut lanes, &mut budget).unwrap();
    assert_eq!(first.tasks.len(), 3);
    assert!(assign(&mut lanes, &mut budget).is_none());
    lanes.settle(first.lane, &first.load, &mut budget);
    assert_eq!(assign(&mut lanes, &mut budget).unwrap().tasks.len(), 3);
}
