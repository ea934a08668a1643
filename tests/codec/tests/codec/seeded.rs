//! Progressive, multi-scan, 12-bit and lossless files: the GPU against the CPU.

mod kernels {
    use std::path::Path;

    use fastrand::Rng;
    use nvjpeg::{Codec, Decode, Decoded, Engine, HostImage, Info, PixelFormat, Region};
    use nvjpeg::{Resize, SampleType, TensorOptions, ToTensor};
    use nvjpeg_tests::damage::damaged;
    use nvjpeg_tests::pictures::{Kind, oriented, reference};
    use nvjpeg_tests::seeded::MAKERS;

    use crate::layouts::FORMATS;
    use crate::{Setup, assert_close, setting};

    fn codecs() -> [Codec; 2] {
        [Engine::Native, Engine::Cpu].map(|engine| Setup::new(Some(engine)).codec)
    }

    /// A file, and what to call it.
    fn file(seed: u32, longest: u32) -> (Vec<u8>, String) {
        let mut random = Rng::with_seed(seed.into());
        let (name, make) = MAKERS[seed as usize % MAKERS.len()];
        let size = (random.u32(1..=longest), random.u32(1..=longest));
        (make(size, &mut random), format!("seed {seed}: {name}, {size:?}"))
    }

    fn decode_all(
        codec: &Codec,
        files: &[(Vec<u8>, String)],
    ) -> Vec<nvjpeg::Result<Decoded<HostImage>>> {
        codec.batch(files.iter().map(|(jpeg, _)| Decode::new(jpeg).allow_truncated(true)))
    }

    /// `SEEDED_PICTURES` says how many.
    #[test]
    #[ignore = "needs a GPU"]
    fn every_process_is_unpacked_on_the_gpu_into_the_cpus_bytes() {
        let [native, cpu] = codecs();
        let stream = native.device().unwrap().stream().unwrap();
        for first in (0..setting("SEEDED_PICTURES", 2000)).step_by(50) {
            let longest = |seed| if seed % 10 == 0 { 500 } else { 90 };
            let files = Vec::from_iter((first..first + 50).map(|seed| file(seed, longest(seed))));
            let jobs = files.iter().map(|(jpeg, _)| Decode::new(jpeg).strict(true).on_device());
            let (on_stream, outcomes) = native.decode_on(&stream, jobs).unwrap();
            let outcomes = outcomes.wait().unwrap();
            let in_a_batch = decode_all(&native, &files);
            for (index, (jpeg, name)) in files.iter().enumerate() {
                let expected = cpu.run(Decode::new(jpeg).strict(true)).expect(name);
                let image = in_a_batch[index].as_ref().expect(name);
                assert_close(image.as_bytes(), expected.as_bytes(), 0, name);
                outcomes[index].as_ref().expect(name);
                let queued = on_stream[index].as_ref().expect(name);
                assert!(
                    queued.to_host(&stream).unwrap().as_bytes() == expected.as_bytes(),
                    "{name}"
                );
                assert!(image.entropy_on_gpu() && queued.entropy_on_gpu(), "{name}");
            }
        }
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn by_default_the_gpu_gets_the_progressive_files_that_the_cpu_is_too_busy_for() {
        let codec = Setup::builder(None).threads(1).build().unwrap();
        let jpeg = Kind::named("progressive").jpeg((60, 40), 0);
        let expected = reference(&jpeg);
        assert!(!codec.decode(&jpeg).unwrap().entropy_on_gpu());
        let images = codec.batch([&jpeg; 10].map(Decode::new));
        let images = Vec::from_iter(images.into_iter().map(Result::unwrap));
        assert_eq!(images.iter().filter(|image| image.entropy_on_gpu()).count(), 8);
        assert!(images.iter().all(|image| image.as_bytes() == expected));

        let stream = codec.device().unwrap().stream().unwrap();
        for (count, is_for_gpu) in [(1, false), (10, true)] {
            let jobs = (0..count).map(|_| Decode::new(&jpeg).on_device());
            let (images, _outcomes) = codec.decode_on(&stream, jobs).unwrap();
            assert!(images.into_iter().all(|image| image.unwrap().entropy_on_gpu() == is_for_gpu));
        }
    }

    /// What the GPU accepts must be what the CPU makes of it. `DAMAGED_COPIES` says how many.
    #[test]
    #[ignore = "needs a GPU"]
    fn damaged_copies_harm_no_others_and_are_as_on_the_cpu() {
        let [native, cpu] = codecs();
        let auto = Setup::new(None).codec;
        let mut random = Rng::with_seed(4);
        let mut accepted = 0;
        let copies = setting("DAMAGED_COPIES", 10_000);
        for first in (0..copies).step_by(100) {
            let good = Vec::from_iter((first..first + 20).map(|seed| file(seed, 70)));
            let mut files = Vec::new();
            for (jpeg, name) in &good {
                files.push((jpeg.clone(), name.clone()));
                files.extend(
                    (0..5).map(|copy| (damaged(jpeg, &mut random), format!("{name}, copy {copy}"))),
                );
            }
            let [on_gpu, by_default, expected] =
                [&native, &auto, &cpu].map(|codec| decode_all(codec, &files));
            for (index, (_, name)) in files.iter().enumerate() {
                let kind =
                    |outcome: &nvjpeg::Result<_>| outcome.as_ref().err().map(nvjpeg::Error::kind);
                assert_eq!(kind(&by_default[index]), kind(&expected[index]), "{name}");
                assert!(kind(&on_gpu[index]).is_none_or(|kind| kind.is_bad_input()), "{name}");
                let made = on_gpu[index].as_ref().ok().filter(|image| image.entropy_on_gpu());
                assert!(made.is_some() || index % 6 != 0, "{name}");
                let Some(image) = made else { continue };
                assert!(
                    image.as_bytes() == expected[index].as_ref().expect(name).as_bytes(),
                    "{name}"
                );
                accepted += u32::from(index % 6 != 0);
            }
        }
        assert!(accepted > copies / 100, "only {accepted} copies were compared");
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn deep_samples_are_converted_moved_and_resized_as_on_the_cpu() {
        let [native, cpu] = codecs();
        let deep = (0..)
            .map(|seed| (seed, file(seed, 100)))
            .filter(|(_, (_, name))| name.contains("12-bit") || name.contains("lossless"));
        for ((seed, (jpeg, name)), format) in deep.zip(FORMATS.repeat(5)) {
            let jpeg = oriented(&jpeg, seed as u8 % 8 + 1);
            let (width, height) = Info::read(&jpeg).unwrap().upright_size();
            let plain = Decode::new(&jpeg).format(format);
            let region = Region::new(width / 3, height / 4, width.div_ceil(2), height.div_ceil(2));
            let jobs = [
                (plain.clone(), 0),
                (plain.clone().reduce(4), 0),
                (plain.clone().crop(region), 0),
                (plain.resize(38, 23), 2),
            ];
            for (job, tolerance) in jobs {
                let [ours, expected] = [&native, &cpu].map(|codec| codec.run(job.clone()));
                // YUYV has no odd widths.
                assert_eq!(ours.is_ok(), expected.is_ok(), "{name}, {format:?}");
                let (Ok(ours), Ok(expected)) = (ours, expected) else { continue };
                assert_eq!(
                    ours.layout().sample_type() == SampleType::U8,
                    ours.layout().precision() == 8
                );
                // The CPU resizes with weights of limited precision.
                let tolerance = tolerance << ours.layout().precision().saturating_sub(14);
                let pairs = crate::samples(&ours).into_iter().zip(crate::samples(&expected));
                let worst = pairs.map(|(ours, expected)| ours.abs_diff(expected)).max();
                assert!(worst <= Some(tolerance), "{name}, {format:?}: off by {worst:?}");
            }

            let options = TensorOptions::new(20, 30)
                .format(PixelFormat::Bgr)
                .resize(Resize::Letterbox([9, 99, 255]));
            let tensor = |codec: &Codec| {
                codec.run(ToTensor::on_host::<f32>([Decode::new(&jpeg)], &options)).unwrap()
            };
            let [ours, expected] = [&native, &cpu].map(tensor);
            assert!(ours.data() == expected.data(), "{name}");
        }
    }

    fn files_in(folder: &Path, files: &mut Vec<(Vec<u8>, String)>) {
        for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
            match std::fs::read(&path) {
                Ok(bytes) => files.push((bytes, path.display().to_string())),
                Err(_) => files_in(&path, files),
            }
        }
    }

    /// Whether it is progressive, and the last bit of some coefficient never comes.
    fn lacks_scans(jpeg: &[u8]) -> bool {
        let info = Info::read(jpeg).unwrap();
        let finished_by = |header: &[u8]| {
            let &[0xFF, 0xDA, 0, _, components, ref rest @ ..] = header else { return None };
            let &[first, last, bits] = rest.get(2 * usize::from(components)..)?.first_chunk()?;
            (bits % 16 == 0).then(|| usize::from(components) * (first..=last).len())
        };
        let finished: usize = (0..jpeg.len()).filter_map(|at| finished_by(&jpeg[at..])).sum();
        info.process() == nvjpeg::Process::Progressive && finished < 64 * info.components()
    }

    /// Those under `NVJPEG_CORPUS`, if that is set, and a few of our own.
    #[test]
    #[ignore = "needs a GPU"]
    fn real_files_are_as_on_the_cpu() {
        let mut files = Vec::from_iter((0..14).map(|seed| file(seed, 50)));
        if let Some(folder) = std::env::var_os("NVJPEG_CORPUS") {
            files_in(folder.as_ref(), &mut files);
        }
        let cpu = Codec::builder().engine(Engine::Cpu).build().unwrap();
        let native = Codec::builder().engine(Engine::Native).build().unwrap();
        for ((jpeg, name), ours) in files.iter().zip(decode_all(&native, &files)) {
            let Ok(expected) = cpu.decode(jpeg) else { continue };
            let image = ours.expect(name);
            assert!(image.as_bytes() == expected.as_bytes(), "{name}");
            let is_sound = cpu.run(Decode::new(jpeg).strict(true)).is_ok();
            let is_plain = !Info::read(jpeg).unwrap().is_arithmetic()
                && jpeg.ends_with(b"\xFF\xD9")
                && !lacks_scans(jpeg);
            assert!(image.entropy_on_gpu() || !(is_sound && is_plain), "{name}");
        }
    }
}
