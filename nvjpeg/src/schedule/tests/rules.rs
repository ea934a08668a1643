//! Fallback, order and fairness, one rule at a time.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use super::Mailbox;
use super::model::{self, AUTO, LARGE, Picture, Stage, UNBOUNDED, all_succeed, name_of};
use crate::engines::Lane;
use crate::engines::Policy;
use crate::gpu::tuning::{
    EAGER_BATCHES, PAINTED_SIDE_BY_SIDE, READS_AT_ONCE, RESERVATION, STALLED_READ,
};
use crate::schedule::queue::Batch;
use crate::schedule::state::{Action, Running, Taker};
use crate::schedule::{Budget, Flow, FlowLimits, Scheduler, sync};
use crate::{Detour, Engine, Error, ErrorKind, Result};

type Step = (Action, Running);

const ON_CPU: Policy = Policy { has_gpu: false, ..AUTO };

fn check(test: fn()) {
    super::check(1, test);
}

fn fail<T>(kind: ErrorKind) -> Result<T> {
    Err(Error::new(kind, "on demand"))
}

/// A scheduler whose steps the test takes.
struct ByHand(Scheduler);

impl ByHand {
    fn new(threads: usize) -> Self {
        Self(model::scheduler_without_threads(Budget { threads, ..UNBOUNDED }, |_, _, names| {
            all_succeed(names)
        }))
    }

    fn failing(
        behaviour: impl Fn(Lane, &[usize]) -> Result<Vec<Result<()>>> + Send + Sync + 'static,
    ) -> Self {
        Self(model::scheduler_without_threads(UNBOUNDED, move |lane, stage, names| match stage {
            Stage::Prepare => behaviour(lane, names),
            _ => all_succeed(names),
        }))
    }

    fn flow(&self) -> Arc<Flow> {
        self.0.flow(self.0.flow_limits())
    }

    fn submit(
        &self,
        flow: &Arc<Flow>,
        pictures: impl IntoIterator<Item = Picture>,
    ) -> Vec<Arc<Mailbox<Engine>>> {
        let submit = |picture: Picture| {
            let (mailbox, job) = picture.job();
            self.0.submit(flow, job);
            mailbox
        };
        let mailboxes = pictures.into_iter().map(submit).collect();
        // The next poll would do that, but the clock stands still.
        self.0.hub().collect(&mut self.0.hub().lock());
        mailboxes
    }

    fn begin(&self, taker: Taker) -> Option<Step> {
        self.0.hub().lock().state.next(sync::now(), taker)
    }

    fn end(&self, (action, running): Step) {
        let report = self.0.steps().run(action);
        let mut locked = self.0.hub().lock();
        locked.state.apply(running, report, sync::now());
        self.0.hub().collect(&mut locked);
    }

    /// Takes all other steps, while the clock stands still.
    fn begin_part(&self) -> Option<Step> {
        loop {
            match self.begin(Taker::Worker)? {
                step @ (Action::Prepare(_), _) => return Some(step),
                step => self.end(step),
            }
        }
    }

    /// Returns each part's lane and names.
    fn finish_all(&self) -> Vec<(Lane, Vec<usize>)> {
        let mut parts = Vec::new();
        loop {
            while let Some(step) = self.begin_part() {
                parts.push((part_of(&step).key.lane, names_in(&step)));
                self.end(step);
            }
            let Some(alarm) = self.0.hub().lock().state.next_alarm(sync::now(), false) else {
                return parts;
            };
            sync::spin_until(alarm);
        }
    }

    fn outcomes(
        &self,
        pictures: impl IntoIterator<Item = Picture>,
    ) -> Vec<Result<Engine, ErrorKind>> {
        let mailboxes = self.submit(&self.flow(), pictures);
        self.finish_all();
        mailboxes.iter().map(|mailbox| mailbox.wait().map_err(|error| error.kind())).collect()
    }
}

fn part_of(step: &Step) -> &Batch {
    let (Action::Prepare(part) | Action::Enqueue(part)) = &step.0 else {
        panic!("it is another step")
    };
    part
}

fn names_in(step: &Step) -> Vec<usize> {
    part_of(step).tasks.iter().map(|task| name_of(&task.work)).collect()
}

#[test]
fn each_failure_harms_only_its_own_picture_and_is_counted() {
    check(|| {
        let codec = ByHand::failing(|lane, names| match lane {
            Lane::Native if names.contains(&2) => fail(ErrorKind::Device),
            Lane::Native if names.contains(&3) => panic!("on demand"),
            _ => Ok(Vec::from_iter(names.iter().map(|name| match (name, lane) {
                (4, Lane::Cpu) | (1..=3, _) => Ok(()),
                (4, _) => fail(ErrorKind::OutOfMemory),
                (5, Lane::Native) => fail(ErrorKind::Limit),
                _ => fail(ErrorKind::Unsupported),
            }))),
        });
        let native = Ok(Engine::Native);
        let expected = [
            native,
            native,
            native,
            Ok(Engine::Cpu),
            Err(ErrorKind::Limit),
            Err(ErrorKind::Unsupported),
        ];
        for _ in 0..2 {
            assert_eq!(codec.outcomes((1..=6).map(Picture::named)), expected);
        }
        let stats = codec.0.stats();
        assert_eq!(stats.decoded, [(Engine::Native, 6), (Engine::Cpu, 2)].into());
        assert_eq!(stats.detours, [(Detour::GpuFailed, 4), (Detour::OutOfMemory, 2)].into());
    });
}

#[test]
fn only_its_file_sends_a_reproducible_picture_to_another_engine() {
    check(|| {
        let codec = ByHand::failing(|lane, names| match (lane, names) {
            (Lane::Cpu, _) => all_succeed(names),
            (_, [1]) => fail(ErrorKind::OutOfMemory),
            _ => fail(ErrorKind::Unsupported),
        });
        let policy = Policy { reproducible: true, ..AUTO };
        let outcomes =
            codec.outcomes([1, 2].map(|name| Picture { policy, ..Picture::named(name) }));
        assert_eq!(outcomes, [Err(ErrorKind::OutOfMemory), Ok(Engine::Cpu)]);
    });
}

#[test]
fn a_lost_device_is_not_asked_again() {
    check(|| {
        let calls = Arc::new(AtomicUsize::new(0));
        let counted = calls.clone();
        let codec = ByHand::failing(move |lane, names| {
            if lane == Lane::Cpu {
                return all_succeed(names);
            }
            counted.fetch_add(1, SeqCst);
            fail(ErrorKind::DeviceLost)
        });
        assert_eq!(codec.outcomes((1..=5).map(Picture::named)), [Ok(Engine::Cpu); 5]);
        assert_eq!(calls.load(SeqCst), 1);
        assert_eq!(codec.0.stats().gpu_error.unwrap().kind(), ErrorKind::DeviceLost);
    });
}

#[test]
fn the_first_cause_is_named_rather_than_a_missing_engine() {
    check(|| {
        let codec = ByHand::failing(|lane, _| match lane {
            Lane::NativeFromHost => fail(ErrorKind::Unavailable),
            _ => fail(ErrorKind::OutOfMemory),
        });
        let picture = Picture { policy: Policy { require_gpu: true, ..AUTO }, ..Picture::named(1) };
        assert_eq!(codec.outcomes([picture]), [Err(ErrorKind::OutOfMemory)]);
    });
}

#[test]
fn a_lone_job_starts_at_once_and_those_that_wait_share_a_batch() {
    check(|| {
        let codec = ByHand::new(1);
        let flow = codec.flow();
        codec.submit(&flow, [Picture::named(1)]);
        let first = codec.begin_part().unwrap();
        codec.submit(&flow, (2..5).map(Picture::named))[1].abandon();
        let stats = codec.0.stats();
        assert_eq!((stats.waiting.pictures, stats.in_flight.pictures), (3, 1));
        codec.end(first);
        assert_eq!(codec.finish_all(), [(Lane::Native, vec![2, 4])]);
    });
}

#[test]
fn an_encode_that_follows_a_decode_goes_before_younger_decodes() {
    check(|| {
        let codec = ByHand::new(1);
        let convert = |name| Picture { policy: ON_CPU, is_converted: true, ..Picture::named(name) };
        codec.submit(&codec.flow(), (0..200).map(convert));
        let lanes = Vec::from_iter(codec.finish_all().into_iter().map(|(lane, _)| lane));
        assert_eq!(lanes[..4], [Lane::Cpu, Lane::CpuEncoder, Lane::Cpu, Lane::CpuEncoder]);
    });
}

#[test]
fn a_job_that_is_planned_late_goes_before_younger_ones() {
    check(|| {
        let codec = ByHand::new(2);
        let flow = codec.flow();
        let plan = |name| {
            codec.submit(&flow, [Picture::named(name)]);
            codec.0.stats();
            codec.begin(Taker::Worker).unwrap()
        };
        let [older, younger] = [1, 2].map(plan);
        codec.end(younger);
        codec.end(older);
        assert_eq!(codec.finish_all(), [(Lane::Native, vec![1, 2])]);
    });
}

#[test]
fn parts_are_enqueued_oldest_first_whichever_was_ready_first() {
    check(|| {
        let codec = ByHand::new(3);
        codec.submit(
            &codec.flow(),
            (0..3).map(|name| Picture { side: 1800, ..Picture::named(name) }),
        );
        let [first, second, third] = [(); 3].map(|()| codec.begin_part().unwrap());
        [third, first, second].into_iter().for_each(|step| codec.end(step));
        assert_eq!(names_in(&codec.begin(Taker::Worker).unwrap()), [0, 1, 2]);
    });
}

#[test]
fn only_a_pipelines_large_or_progressive_batches_for_the_device_wait_for_the_earlier_ones() {
    check(|| {
        const LARGE: u32 = 8000;
        let ways = [
            (false, (LARGE, false), EAGER_BATCHES),
            (true, (LARGE, true), EAGER_BATCHES),
            (true, (LARGE, false), PAINTED_SIDE_BY_SIDE),
        ];
        let small = [
            ((true, (8, false), EAGER_BATCHES), false),
            ((true, (8, false), PAINTED_SIDE_BY_SIDE), true),
        ];
        let cases = ways.into_iter().flat_map(|way| [(way, false), (way, true)]).chain(small);
        for ((is_pipeline, image, at_once), is_progressive) in cases {
            let by_hand = ByHand::new(8);
            let flow = by_hand.0.flow(FlowLimits { is_pipeline, ..by_hand.0.flow_limits() });
            let policy = Policy { forced: Some(Engine::Native), ..AUTO };
            let mut mailboxes = Vec::new();
            for name in 0..EAGER_BATCHES {
                let picture =
                    Picture { policy, is_progressive, image: Some(image), ..Picture::named(name) };
                mailboxes.extend(by_hand.submit(&flow, [picture]));
                while let Some(step) = by_hand.begin_part() {
                    by_hand.end(step);
                }
            }
            sync::sleep(Duration::from_millis(1));
            let poll = by_hand.begin(Taker::Worker).unwrap();
            by_hand.end(poll);
            let finishing = Vec::from_iter(std::iter::from_fn(|| by_hand.begin(Taker::Worker)));
            assert!(finishing.iter().all(|(action, _)| matches!(action, Action::Finish(_))));
            assert_eq!(finishing.len(), at_once);
            finishing.into_iter().for_each(|step| by_hand.end(step));
            by_hand.finish_all();
            assert!(mailboxes.iter().all(|mailbox| mailbox.is_done()));
        }
    });
}

#[test]
fn a_busy_gpu_takes_all_progressive_files_whatever_their_size() {
    check(|| {
        let share = |side, threads| {
            let codec = ByHand::new(threads);
            let progressive = |name, policy| Picture {
                side,
                policy,
                is_progressive: true,
                ..Picture::named(name)
            };
            let native = Policy { forced: Some(Engine::Native), ..AUTO };
            codec.submit(
                &codec.flow(),
                (0..150).map(|name| progressive(name, if name < 100 { native } else { AUTO })),
            );
            let parts = codec.finish_all().into_iter();
            parts
                .filter(|(lane, _)| *lane == Lane::NativeFromHost)
                .map(|(_, names)| names.len())
                .sum::<usize>()
        };
        assert_eq!([share(LARGE, 4), share(LARGE, 2), share(800, 4)], [0, 0, 0]);
    });
}

#[test]
fn the_last_pictures_of_a_call_do_not_wait_for_company() {
    check(|| {
        let is_taken = |is_rushed| {
            let codec = ByHand::new(EAGER_BATCHES + 1);
            let flow = codec.flow();
            let begin = |name| {
                let (_, mut job) = Picture::named(name).job();
                job.ticket.is_rushed = is_rushed;
                codec.0.submit(&flow, job);
                codec.begin_part()
            };
            Vec::from_iter((0..=EAGER_BATCHES).map(begin))[EAGER_BATCHES].is_some()
        };
        assert_eq!([false, true].map(is_taken), [false, true]);
    });
}

#[test]
fn a_lone_picture_does_not_wait_behind_another_callers_prefetch() {
    check(|| {
        let codec = ByHand::new(1);
        let picture = |name| Picture { policy: ON_CPU, side: 1000, ..Picture::named(name) };
        codec.submit(&codec.flow(), (0..200).map(picture));
        (0..50).for_each(|_| codec.end(codec.begin_part().unwrap()));
        codec.submit(&codec.flow(), [picture(999)]);
        let order = Vec::from_iter(codec.finish_all().into_iter().flat_map(|(_, names)| names));
        assert_eq!(order[..4], [50, 51, 999, 52]);
    });
}

#[test]
fn long_steps_leave_threads_free_only_while_small_pictures_are_waited_for() {
    check(|| {
        let codec = ByHand::new(8);
        let flow = codec.flow();
        codec.submit(&flow, [Picture::named(99)])[0].interest().mark_urgent();
        codec.end(codec.begin_part().unwrap());
        let large = |name| Picture { policy: ON_CPU, side: LARGE, ..Picture::named(name) };
        codec.submit(&flow, (0..20).map(large));
        let long_steps = Vec::from_iter(std::iter::from_fn(|| codec.begin_part()));
        assert_eq!(long_steps.len(), 6);

        codec.submit(&flow, [Picture { policy: ON_CPU, ..Picture::named(100) }]);
        let short = codec.begin_part().unwrap();
        assert_eq!(names_in(&short), [100]);
        codec.end(short);
        sync::sleep(RESERVATION);
        assert_eq!(Vec::from_iter(std::iter::from_fn(|| codec.begin_part())).len(), 2);
    });
}

#[test]
fn stalled_files_hold_up_others_only_for_a_moment() {
    check(|| {
        let codec = ByHand::new(1);
        let at_once = *READS_AT_ONCE.start();
        let flow = codec.flow();
        codec.submit(
            &flow,
            (0..=at_once).map(|name| Picture { file_bytes: Some(9), ..Picture::named(name) }),
        );
        let stalled = Vec::from_iter(std::iter::from_fn(|| codec.begin(Taker::Reader)));
        assert_eq!(stalled.len(), at_once);
        let alarm = codec.0.hub().lock().state.next_alarm(sync::now(), false);
        assert_eq!(alarm, Some(sync::now() + STALLED_READ));
        sync::sleep(STALLED_READ);
        codec.end(codec.begin(Taker::Reader).unwrap());
        assert_eq!(codec.finish_all(), [(Lane::Native, vec![at_once])]);
    });
}

#[test]
fn neither_untaken_results_nor_cancelled_reads_fill_the_queue_for_others() {
    check(|| {
        let budget = Budget { submitted: 2, ..UNBOUNDED };
        let codec =
            ByHand(model::scheduler_without_threads(budget, |_, _, names| all_succeed(names)));
        let idle = codec.flow();
        codec.submit(
            &idle,
            (0..3).map(|name| Picture { result_bytes: 1 << 40, ..Picture::named(name) }),
        );
        codec.finish_all();
        assert_eq!([Some(&idle), None].map(|flow| codec.0.is_full(flow)), [true, false]);

        let flow = codec.flow();
        let files = codec.submit(
            &flow,
            [3, 4].map(|name| Picture { file_bytes: Some(9), ..Picture::named(name) }),
        );
        let _stalled = [(); 2].map(|()| codec.begin(Taker::Reader).unwrap());
        assert!(codec.0.is_full(None));
        files.iter().for_each(|file| file.abandon());
        assert!(!codec.0.is_full(None));
    });
}
