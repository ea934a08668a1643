//! Jobs that name a file, or a range of one.

use std::io::ErrorKind as Io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, mpsc};
use std::time::Duration;
use std::{fs, iter};

use nvjpeg::{
    Codec, ColorSpace, Convert, Decode, Decoded, EncodeOptions, Engine, ErrorKind, HostImage,
    Limits, PipelineOptions, TensorOptions, ToTensor,
};
use nvjpeg_tests::pictures::Kind;
use tempfile::TempDir;

use crate::Setup;
use crate::ways::HeldWorker;

on_every_engine!(files_give_what_their_bytes_give_in_every_way);

const COUNT: usize = 24;
/// This one's file is not there.
const MISSING: usize = 6;

/// Picture number `n` is `n + 40` wide. Each is a file, and also a part of one shard.
struct Folder {
    folder: TempDir,
    jpegs: Vec<Vec<u8>>,
}

impl Folder {
    fn new() -> Self {
        let jpeg = |number| Kind::named("420").jpeg((number as u32 + 40, 32), number as u64);
        let jpegs = Vec::from_iter((0..COUNT).map(jpeg));
        let folder = Self { folder: TempDir::new().unwrap(), jpegs };
        fs::write(folder.path("shard"), folder.jpegs.concat()).unwrap();
        for number in (0..COUNT).filter(|&number| number != MISSING) {
            fs::write(folder.path(number), &folder.jpegs[number]).unwrap();
        }
        folder
    }

    fn path(&self, name: impl ToString) -> PathBuf {
        self.folder.path().join(name.to_string())
    }

    /// Files, ranges and bytes by turns.
    fn jobs(&self) -> Vec<Decode<'static>> {
        let job = |(number, jpeg): (usize, &Vec<u8>)| {
            let start: u64 = self.jpegs[..number].iter().map(|jpeg| jpeg.len() as u64).sum();
            match number % 3 {
                0 => Decode::from_file(self.path(number)),
                1 => Decode::from_file_range(self.path("shard"), start..start + jpeg.len() as u64),
                _ => Decode::new(jpeg.clone()),
            }
        };
        self.jpegs.iter().enumerate().map(job).collect()
    }

    /// The same jobs from memory.
    fn controls(&self) -> Vec<Decode<'_>> {
        let bytes = |number: usize| if number == MISSING { &[][..] } else { &self.jpegs[number] };
        (0..COUNT).map(|number| Decode::new(bytes(number))).collect()
    }
}

fn io_kind(error: &nvjpeg::Error) -> Option<Io> {
    error.as_io().map(std::io::Error::kind)
}

fn on_cpu() -> Codec {
    Setup::new(Some(Engine::Cpu)).codec
}

fn files_give_what_their_bytes_give_in_every_way(setup: &Setup) {
    let folder = Folder::new();
    let codec = Setup::builder(setup.engine).queue_capacity(3).build().unwrap();
    let expected = codec.batch(folder.controls());
    let check = |way: &str, images: Vec<nvjpeg::Result<Decoded<HostImage>>>| {
        assert_eq!(images.len(), COUNT, "{way}");
        for (number, image) in images.into_iter().enumerate() {
            let Ok(expected) = &expected[number] else {
                assert_eq!(io_kind(&image.unwrap_err()), Some(Io::NotFound), "{way}");
                continue;
            };
            let image = image.unwrap();
            setup.assert_own_work(&image, true, (way, number));
            assert_eq!(image.as_bytes(), expected.as_bytes(), "{way} {number}");
        }
    };
    check("run", folder.jobs().into_iter().map(|job| codec.run(job)).collect());
    check("batch", codec.batch(folder.jobs().into_iter().map(Ok::<_, nvjpeg::Error>)));
    let pipeline = codec.pipeline(folder.jobs().into_iter().enumerate()).unwrap();
    check("pipeline", pipeline.map(|(_, image)| image).collect());
    let pending = Vec::from_iter(folder.jobs().into_iter().map(|job| codec.submit(job)));
    check("submit", pending.into_iter().map(nvjpeg::Pending::wait).collect());

    let options = TensorOptions::new(16, 16);
    let control = codec.run(ToTensor::on_host::<u8>(folder.controls(), &options)).unwrap();
    let job = || ToTensor::on_host::<u8>(folder.jobs(), &options);
    let mut tensors = vec![codec.run(job()), codec.submit(job()).wait()];
    tensors.extend(codec.pipeline([((), job()), ((), job())]).unwrap().map(|((), tensor)| tensor));
    assert_eq!(tensors.len(), 4);
    for tensor in tensors.into_iter().map(Result::unwrap) {
        assert_eq!(tensor.data(), control.data());
        assert_eq!(tensor.members()[MISSING].as_ref().unwrap_err().kind(), ErrorKind::Io);
    }

    if let Some(stream) = setup.stream().filter(|_| !setup.uses_nvjpeg()) {
        let jobs = folder.jobs().into_iter().map(Decode::on_device);
        let (images, outcomes) = codec.decode_on(&stream, jobs).unwrap();
        assert_eq!(outcomes.wait().unwrap()[MISSING].as_ref().unwrap_err().kind(), ErrorKind::Io);
        for (image, expected) in images.iter().zip(&expected) {
            let pixels =
                image.as_ref().ok().map(|image| image.to_host(&stream).unwrap().into_vec());
            assert_eq!(pixels.as_deref(), expected.as_ref().ok().map(|image| image.as_bytes()));
        }
    }
}

#[test]
fn a_files_options_apply_as_to_its_bytes() {
    let (folder, codec) = (Folder::new(), on_cpu());
    let convert = |decode: Decode<'_>| {
        let job = Convert::new(decode.color_space(ColorSpace::Rgb), &EncodeOptions::new());
        let smaller = codec.run(job.clone().fit_each([(20, 20)])).unwrap().remove(0);
        [codec.run(job).unwrap().into_vec(), smaller.into_vec()]
    };
    let file = Decode::from_file(folder.path(0));
    let expected = convert(Decode::new(&folder.jpegs[0]));
    assert_eq!(convert(file.clone()), expected);
    assert_eq!(file.info().unwrap().width(), 40);
    assert_eq!(convert(file), expected);
}

#[test]
fn each_copy_of_a_job_reads_its_file_anew_until_the_header_was_asked_for() {
    let (folder, codec) = (Folder::new(), on_cpu());
    let job = Decode::from_file(folder.path(0));
    let width_after_saving = |number: usize| {
        fs::write(folder.path(0), &folder.jpegs[number]).unwrap();
        codec.run(job.clone()).unwrap().width()
    };
    assert_eq!([1, 2].map(width_after_saving), [41, 42]);
    assert_eq!(job.info().unwrap().width(), 42);
    assert_eq!(width_after_saving(3), 42);
}

#[test]
fn what_cannot_be_read_is_an_error_that_names_the_file_and_the_cause() {
    let (folder, codec) = (Folder::new(), on_cpu());
    let len = folder.jpegs[0].len() as u64;
    let part = |start, end| Decode::from_file_range(folder.path(0), start..end);
    let past_the_end = format!("0, bytes 1..{}: the file ends after {len} bytes", len + 1);
    let mut cases = vec![
        (Decode::from_file(folder.path("")), ErrorKind::Io, "it is not a regular file"),
        (Decode::from_file(folder.path("\x1b[2J")), ErrorKind::Io, "\\u{1b}[2J\": "),
        (Decode::from_file(folder.path("no")).name("label"), ErrorKind::Io, "label: "),
        (part(1, len + 1), ErrorKind::Io, &past_the_end),
        (part(0, u64::MAX), ErrorKind::Io, "the file ends after"),
        (part(9, 2), ErrorKind::InvalidArgument, "the range ends before it begins"),
        (part(2, 2), ErrorKind::NotJpeg, "0, bytes 2..2: "),
        (part(0, len - 50), ErrorKind::Truncated, "cut off"),
    ];
    if cfg!(unix) {
        let made = std::process::Command::new("mkfifo").arg(folder.path("pipe")).status();
        assert!(made.unwrap().success());
        cases.push((Decode::from_file(folder.path("pipe")), ErrorKind::Io, "not a regular file"));
    }
    for (job, kind, words) in cases {
        let error = codec.run(job).unwrap_err();
        assert!(error.kind() == kind && error.to_string().contains(words), "{error:?}");
    }
}

#[test]
#[cfg(unix)]
fn a_file_past_a_limit_is_refused_before_it_is_read() {
    let folder = Folder::new();
    // It is a hole, which no allocation could hold.
    let huge = 1 << 42;
    fs::File::options().write(true).open(folder.path(0)).unwrap().set_len(huge).unwrap();
    let unlimited = Limits::new().max_input_bytes(usize::MAX);
    let budgeted = Setup::builder(Some(Engine::Cpu)).limits(unlimited).host_memory(64 << 20);
    for (codec, name) in [(on_cpu(), "max_input_bytes"), (budgeted.build().unwrap(), "host_memory")]
    {
        let error = codec.run(Decode::from_file(folder.path(0))).unwrap_err().to_string();
        assert!(error.contains(name) && error.contains(&huge.to_string()), "{error}");
        let part = Decode::from_file_range(folder.path(0), 0..folder.jpegs[0].len() as u64);
        assert_eq!(codec.run(part).unwrap().width(), 40);
    }
}

#[test]
fn a_submitted_file_counts_in_the_queue_and_is_read_only_when_it_has_room() {
    let folder = Folder::new();
    let codec = Setup::builder(Some(Engine::Cpu)).threads(1).queue_capacity(1).build().unwrap();
    let held = HeldWorker::new(&codec);
    let queued = codec.try_submit(Decode::from_file(folder.path(0))).unwrap();
    assert!(codec.try_submit(Decode::from_file(folder.path(1))).is_err());
    let [dropped, failing, parked] =
        ["0", "none", "later"].map(|name| codec.submit(Decode::from_file(folder.path(name))));
    assert!(!failing.wait_timeout(Duration::from_millis(50)));
    fs::rename(folder.path(2), folder.path("later")).unwrap();
    drop((dropped, held));
    assert_eq!([queued, parked].map(|job| job.wait().unwrap().width()), [40, 42]);
    assert_eq!(failing.wait().unwrap_err().kind(), ErrorKind::Io);

    for _ in 0..200 {
        assert!(codec.try_submit(Decode::from_file(folder.path("none"))).unwrap().wait().is_err());
    }
    // Jobs that are dropped at any point give their place back.
    (0..200).for_each(|_| drop(codec.submit(Decode::from_file(folder.path(0)))));
    assert_eq!(codec.submit(Decode::from_file(folder.path(1))).wait().unwrap().width(), 41);
}

#[test]
fn a_pipeline_of_files_runs_ahead_within_a_bound() {
    let (folder, codec) = (Folder::new(), on_cpu());
    let pulled = Arc::new(AtomicUsize::new(0));
    let (counter, path) = (pulled.clone(), folder.path(0));
    let endless =
        iter::repeat_with(move || (counter.fetch_add(1, SeqCst), Decode::from_file(&path)));
    // No file fits in what may be read ahead, and no second job in the window.
    let pipeline = codec.pipeline_with(endless, &PipelineOptions::new().max_host_bytes(100));
    for (expected, (number, image)) in (0..100).zip(pipeline.unwrap()) {
        assert_eq!((number, image.unwrap().width()), (expected, 40));
        assert!(pulled.load(SeqCst) <= number + 20);
    }
}

#[test]
fn jobs_that_hold_their_bytes_are_not_taken_ahead_past_the_bound() {
    let (folder, codec) = (Folder::new(), on_cpu());
    let pulled = Arc::new(AtomicUsize::new(0));
    let (counter, job) = (pulled.clone(), Decode::from_file(folder.path(0)));
    job.info().unwrap();
    let endless = iter::repeat_with(move || (counter.fetch_add(1, SeqCst), job.clone()));
    let pipeline = codec.pipeline_with(endless, &PipelineOptions::new().max_host_bytes(100));
    for (number, image) in pipeline.unwrap().take(100) {
        assert!(image.is_ok() && pulled.load(SeqCst) <= number + 3);
    }
}

#[test]
fn the_systems_error_is_the_source() {
    let error = on_cpu().run(Decode::from_file("missing.jpg")).unwrap_err();
    let cause = std::error::Error::source(&error).unwrap().downcast_ref::<std::io::Error>();
    assert_eq!(cause.unwrap().kind(), Io::NotFound);
}

#[test]
fn an_input_may_cross_a_caught_panic() {
    let input = nvjpeg::Input::from(Kind::named("420").jpeg((9, 9), 0));
    assert!(catch_unwind(|| Decode::new(input.clone()).info().is_ok()).unwrap());
    assert!(catch_unwind(move || Decode::new(input).info().is_ok()).unwrap());
}

#[test]
fn a_source_that_waits_or_panics_holds_back_no_earlier_file() {
    let (folder, codec) = (Folder::new(), on_cpu());
    let (sender, paths) = mpsc::channel::<PathBuf>();
    let jobs = iter::repeat_with(move || ((), Decode::from_file(paths.recv().unwrap())));
    let mut pipeline = codec.pipeline(jobs).unwrap();
    let mut next_width = || pipeline.next().unwrap().1.unwrap().width();
    for number in 0..3 {
        sender.send(folder.path(number)).unwrap();
        assert_eq!(next_width(), 40 + number);
    }
    sender.send(folder.path(3)).unwrap();
    drop(sender);
    assert_eq!(next_width(), 43);
    assert!(catch_unwind(AssertUnwindSafe(next_width)).is_err());
}

#[test]
fn peeking_reads_only_the_header() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.jpg");
    let comment =
        |jpeg: Vec<u8>| nvjpeg_tests::pictures::with_segment(&jpeg, 0xFE, &[b'c'; 60_000]);
    std::fs::write(&path, comment(comment(Kind::named("progressive").jpeg((40, 30), 0)))).unwrap();
    // Past the limit on what is read whole, and all of it a hole.
    std::fs::File::options().write(true).open(&path).unwrap().set_len(3 << 30).unwrap();
    assert_eq!(Decode::from_file(&path).peek().unwrap().upright_size(), (40, 30));
    assert_eq!(Decode::from_file(&path).info().unwrap_err().kind(), ErrorKind::Limit);
    let missing = folder.path().join("missing.jpg");
    assert_eq!(Decode::from_file(&missing).peek().unwrap_err().path(), Some(&*missing));
}
