//! The process around a codec: forks, exits, wakers, threads and other libraries.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::mpsc::{Sender, channel};
use std::task::{Context, Wake, Waker};
use std::time::{Duration, Instant};
use std::{env, fs, process, thread};

use cuda_stand_in_harness::{Outcome, StandIn, compile_c, control, in_own_process};
use nvjpeg::cuda_stream::Device;
use nvjpeg::handle::{Backend, BatchDecoder, Handle, Installation};
use nvjpeg::{Codec, Convert, Decode, EncodeOptions, Engine, ErrorKind};
use nvjpeg_tests::pictures::{Kind, claiming};
use nvjpeg_tests::stand_in;

use crate::setting;

/// Only turns a hang into a failure.
const HANG: Duration = Duration::from_secs(120);

fn one_thread() -> Codec {
    Codec::builder().engine(Engine::Cpu).threads(1).build().unwrap()
}

fn small() -> Decode<'static> {
    Decode::new(Kind::named("420").jpeg((40, 30), 0))
}

#[test]
fn every_call_on_an_inherited_codec_is_an_error_that_names_the_fork() {
    in_own_process(|| {
        let codec = one_thread();
        let slow = codec.submit(Decode::new(claiming("420", 2000)).allow_damaged(true));
        let (sender, fed) = channel();
        let jobs = (0..).map(move |tag| (sender.send(tag), small()));
        let mut pipeline = codec.pipeline(jobs).unwrap();
        fed.iter().nth(8191);
        thread::sleep(Duration::from_millis(100));

        // SAFETY: the child runs only this test's code, and ends without the parent's handlers.
        let child = unsafe { libc::fork() };
        if child == 0 {
            // SAFETY: it only sets a timer, which turns a hang into a failure.
            unsafe { libc::alarm(HANG.as_secs() as u32) };
            let errors = [
                codec.run(small()).err(),
                codec.batch([small(), small()]).remove(1).err(),
                codec.submit(small()).wait().err(),
                futures_executor::block_on(codec.try_submit(small()).unwrap()).err(),
                codec.pipeline([((), small())]).err(),
                codec.warm_up().err(),
                codec.device().err(),
                slow.wait().err(),
                pipeline.next().and_then(|(_, image)| image.err()),
            ];
            drop((pipeline, codec));
            let is_right = errors.iter().all(|error| {
                error.as_ref().is_some_and(|error| error.to_string().contains("fork"))
            });
            // SAFETY: it has no preconditions.
            unsafe { libc::_exit(i32::from(!is_right)) };
        }
        let mut status = -1;
        // SAFETY: it writes one integer.
        unsafe { libc::waitpid(child, &mut status, 0) };
        assert_eq!(status, 0);
        assert!(slow.wait().is_ok() && pipeline.next().unwrap().1.is_ok());
    });
}

#[test]
fn a_waker_may_run_a_job() {
    struct RunsJobs(Codec, Sender<bool>);
    impl Wake for RunsJobs {
        fn wake(self: Arc<Self>) {
            let outcomes = [
                self.0.run(small()),
                self.0.submit(small()).wait(),
                futures_executor::block_on(
                    self.0.submit(Decode::new(claiming("420", 1000)).allow_damaged(true)),
                ),
            ];
            self.1.send(outcomes.iter().all(Result::is_ok)).unwrap();
        }
    }
    let (codec, (sender, outcomes)) = (one_thread(), channel());
    let waker = Waker::from(Arc::new(RunsJobs(codec.clone(), sender)));
    let mut jobs = std::iter::repeat_with(|| {
        codec.submit(Decode::new(claiming("420", 1000)).allow_damaged(true))
    });
    let _polled = jobs.find_map(|mut job| {
        Pin::new(&mut job).poll(&mut Context::from_waker(&waker)).is_pending().then_some(job)
    });
    assert_eq!(outcomes.recv_timeout(HANG), Ok(true));
}

#[test]
fn a_dropped_pipeline_with_an_idle_source_keeps_no_worker() {
    in_own_process(|| {
        let threads = || fs::read_dir("/proc/self/task").unwrap().count();
        let before = threads();
        let codec = Codec::builder().engine(Engine::Cpu).threads(4).build().unwrap();
        let (source, jobs) = channel();
        let mut pipeline = codec.pipeline(jobs).unwrap();
        source.send(((), small())).unwrap();
        pipeline.next().unwrap().1.unwrap();
        drop((pipeline, codec));
        let start = Instant::now();
        // The feeder stays, since it is inside the source.
        while threads() > before + 1 {
            assert!(start.elapsed() < HANG);
            thread::yield_now();
        }
    });
}

#[test]
fn the_codecs_threads_spoil_no_graph_capture() {
    stand_in().isolate(|| {
        let codec = Codec::new().unwrap();
        let work = || {
            codec
                .pipeline([((), small().on_device())])
                .unwrap()
                .for_each(|(_, image)| drop(image.unwrap()));
            let file = codec.submit(Convert::new(small(), &EncodeOptions::new())).wait();
            assert_eq!(file.unwrap().engine(), Engine::Native);
        };
        assert_eq!(control::while_capturing(work), 0);
    });
}

/// An nvJPEG for a GPU without a hardware decoder. Like the real one, it tears itself down at the
/// exit, under any thread that is still inside it.
fn with_mock_nvjpeg() -> StandIn {
    let source = r#"
        #include <stdlib.h>
        #include <unistd.h>
        static volatile int is_torn_down;
        static void tear_down(void) { is_torn_down = 1; usleep(100000); }
        int nvjpegGetProperty(int which, int* value) { *value = which == 0 ? 13 : 1; return 0; }
        int nvjpegCreateEx(int backend) { atexit(tear_down); return backend == 3 ? 7 : 0; }
        int nvjpegSetDeviceMemoryPadding(void) { return 0; }
        int nvjpegSetPinnedMemoryPadding(void) { return 0; }
        int nvjpegJpegStateCreate(void) { usleep(20000); if (is_torn_down) abort(); return 0; }
    "#;
    let stand_in = StandIn::new().env("CUDA_STAND_IN_VERSION", "13000");
    stand_in.env("NVJPEG_LIBRARY", compile_c("libnvjpeg.so.13", source))
}

#[test]
fn an_exit_waits_for_the_threads_that_are_inside_nvjpeg() {
    let outcome = with_mock_nvjpeg().try_isolate(|| {
        let handle = Handle::new(&Device::new(0).unwrap(), Backend::Hybrid).unwrap();
        let (sender, calls) = channel();
        thread::spawn(move || while sender.send(BatchDecoder::new(&handle).is_ok()).is_ok() {});
        assert_eq!(calls.recv(), Ok(true));
        process::exit(7);
    });
    outcome.inspect(|outcome| assert_eq!(outcome.status.code(), Some(7), "{}", outcome.output));
}

#[test]
fn a_demanded_hardware_decoder_must_be_there() {
    with_mock_nvjpeg().isolate(|| {
        let error = Codec::builder().engine(Engine::Hardware).build().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unavailable);
        assert!(error.to_string().starts_with("no hardware JPEG decoder"), "{error}");
    });
}

#[test]
fn a_gpu_before_turing_is_not_given_nvjpeg_13() {
    for capability in ["70", "75"] {
        with_mock_nvjpeg().env("CUDA_STAND_IN_CAPABILITY", capability).isolate(|| {
            let device = Device::new(0).unwrap();
            let is_volta = device.properties().unwrap().compute_capability == (7, 0);
            for loaded in [Installation::load(), Installation::load_for(&device)] {
                assert_eq!(
                    loaded.is_err_and(|error| error.to_string().contains("need 12")),
                    is_volta
                );
            }
        });
    }
}

/// Ends the process in the middle of a pipeline, after `results` of it.
fn exit_with_work_in_flight(engine: Engine, results: usize) -> ! {
    let codec = Codec::builder().engine(engine).threads(3).build().unwrap();
    let jpeg = Arc::<[u8]>::from(Kind::named("420").jpeg((256, 256), 0));
    let convert = move |tag| (tag, Convert::new(Decode::new(jpeg.clone()), &EncodeOptions::new()));
    let mut pipeline = codec.pipeline((0..).map(convert)).unwrap();
    assert_eq!(pipeline.nth(results).unwrap().1.unwrap().decoding_engine(), engine);
    process::exit(7);
}

#[test]
#[ignore = "needs a GPU"]
fn alone_exits_with_work_in_flight_end_cleanly() {
    const ENGINES: [Engine; 5] =
        [Engine::Native, Engine::Hardware, Engine::Gpu, Engine::Hybrid, Engine::Cpu];
    if let Ok(number) = env::var("EXIT_NUMBER") {
        let number: usize = number.parse().unwrap();
        exit_with_work_in_flight(ENGINES[number % ENGINES.len()], number);
    }
    let test = thread::current().name().unwrap().to_owned();
    let exit = |number: usize| {
        let mut command = process::Command::new(env::current_exe().unwrap());
        command
            .args([&test, "--exact", "--ignored", "--nocapture"])
            .env("EXIT_NUMBER", number.to_string());
        let Outcome { status, output } = Outcome::of(command);
        assert_eq!(status.code(), Some(7), "exit {number}, {status}: {output}");
    };
    let count = setting("EXITS", 50) as usize * ENGINES.len();
    thread::scope(|scope| {
        for first in 0..10 {
            scope.spawn(move || (first..count).step_by(10).for_each(exit));
        }
    });
}
