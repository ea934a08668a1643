//! The codec on a caller's stream.

mod kernels {
    use nvjpeg::cuda_stream::Stream;
    use nvjpeg::{
        Decode, DeviceImage, Encode, EncodeOptions, Engine, ErrorKind, HostImage, Layout,
        PixelFormat, TensorOptions, ToTensor,
    };
    use nvjpeg_tests::damage::damaged;
    use nvjpeg_tests::pictures::{KINDS, Kind, lossless, reference, scene};

    use crate::Setup;

    fn open() -> (Setup, Stream) {
        let setup = Setup::new(None);
        let stream = setup.stream().unwrap();
        (setup, stream)
    }

    fn kinds<T>(outcomes: &[nvjpeg::Result<T>]) -> Vec<Option<ErrorKind>> {
        outcomes.iter().map(|outcome| outcome.as_ref().err().map(nvjpeg::Error::kind)).collect()
    }

    /// A file whose scan is short, which only decoding shows.
    fn short(jpeg: &[u8]) -> Vec<u8> {
        [&jpeg[..jpeg.len() * 3 / 4], &jpeg[jpeg.len() - 2..]].concat()
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn every_kind_decodes_as_it_does_in_a_batch() {
        let (setup, stream) = open();
        let sizes = [(1, 1), (33, 47), (200, 136)];
        let cases = KINDS.iter().flat_map(|kind| sizes.map(|size| (kind, kind.jpeg(size, 1))));
        let cases = Vec::from_iter(cases);
        let jobs = cases.iter().map(|(_, jpeg)| Decode::new(jpeg).on_device());
        let (images, outcomes) = setup.codec.decode_on(&stream, jobs).unwrap();
        for ((kind, jpeg), image) in cases.iter().zip(images) {
            let image = image.unwrap();
            setup.assert_own_kind(&image, kind, "on a stream");
            assert_eq!(
                image.to_host(&stream).unwrap().as_bytes(),
                reference(jpeg),
                "{}",
                kind.name
            );
        }
        assert_eq!(kinds(&outcomes.wait().unwrap()), vec![None; cases.len()]);

        let samples = scene((21, 13), 1, 90, 1);
        let deep = Decode::new(lossless(&samples, (21, 13), 4)).format(PixelFormat::Gray);
        let image =
            setup.codec.decode_on(&stream, [deep.on_device()]).unwrap().0.remove(0).unwrap();
        assert_eq!(image.to_host(&stream).unwrap().as_bytes(), samples);
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn a_batch_that_several_threads_prepare_keeps_its_order() {
        let (setup, stream) = open();
        let files =
            Vec::from_iter((0..24).map(|seed| KINDS[seed % 7].jpeg((400, 300), seed as u64)));
        let jobs = files.iter().map(|jpeg| Decode::new(jpeg).on_device());
        let (images, _) = setup.codec.decode_on(&stream, jobs).unwrap();
        for (jpeg, image) in files.iter().zip(images) {
            assert!(image.unwrap().to_host(&stream).unwrap().as_bytes() == reference(jpeg));
        }
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn a_bad_member_is_named_and_shows_no_other_picture() {
        let (setup, stream) = open();
        let good = Kind::named("444").jpeg((96, 64), 1);
        let files = [good.clone(), b"text".into(), short(&good), good[..good.len() / 2].into()];
        let layout = Layout::new(2 * 96, 2 * 64, PixelFormat::Rgb).unwrap();
        let mut atlas = DeviceImage::zeros(&stream, layout).unwrap();
        stream.fill(atlas.buffer_mut(), 1).unwrap();

        let tiles = atlas.view_mut().tiles(96, 64).unwrap();
        let jobs = files
            .iter()
            .zip(tiles)
            .map(|(file, tile)| Decode::new(file).name("a.jpg").write_to(tile));
        let (tiles, outcomes) = setup.codec.decode_on(&stream, jobs).unwrap();
        use ErrorKind::{Malformed, NotJpeg, Truncated};
        assert_eq!(kinds(&tiles), [None, Some(NotJpeg), None, Some(Truncated)]);
        let outcomes = outcomes.wait().unwrap();
        assert_eq!(kinds(&outcomes), [None, Some(NotJpeg), Some(Malformed), Some(Truncated)]);
        assert!(
            outcomes[1..].iter().all(|outcome| outcome
                .clone()
                .unwrap_err()
                .to_string()
                .starts_with("a.jpg: "))
        );

        drop(tiles);
        let atlas = atlas.to_host(&stream).unwrap();
        let rows = Vec::from_iter(atlas.as_bytes().chunks(96 * 3));
        let tile =
            |first: usize| Vec::from_iter((0..64).flat_map(|y| rows[first + 2 * y]).copied());
        assert_eq!(tile(0), reference(&good));
        assert!([tile(1), tile(129)].iter().flatten().all(|&sample| sample == 0));
        assert_eq!(tile(128)[..96 * 3 * 16], reference(&good)[..96 * 3 * 16]);
        assert!(!tile(128)[96 * 3 * 56..].contains(&1));
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn damaged_copies_give_the_same_pixels_whatever_came_before() {
        let (setup, stream) = open();
        let mut random = fastrand::Rng::with_seed(5);
        let originals = Vec::from_iter(KINDS.iter().map(|kind| kind.jpeg((72, 56), 3)));
        let copies = originals.iter().cycle().take(100).map(|jpeg| damaged(jpeg, &mut random));
        let copies = Vec::from_iter(copies);
        let [once, again] = [100, 200].map(|seed| {
            let good = KINDS[0].jpeg((72, 56), seed);
            let jobs = copies
                .iter()
                .flat_map(|bad| [&good, bad])
                .map(|jpeg| Decode::new(jpeg).on_device());
            let (images, outcomes) = setup.codec.decode_on(&stream, jobs).unwrap();
            let pixels = images
                .into_iter()
                .map(|image| Some(image.ok()?.to_host(&stream).unwrap().into_vec()));
            let results = Vec::from_iter(pixels.zip(kinds(&outcomes.wait().unwrap())));
            assert!(
                results.iter().step_by(2).all(|result| *result == (Some(reference(&good)), None))
            );
            Vec::from_iter(results.into_iter().skip(1).step_by(2))
        });
        assert!(once == again);
        assert!(
            once.iter().filter(|(pixels, error)| pixels.is_some() && error.is_some()).count() > 10
        );
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn a_tensor_is_as_in_a_batch_and_tells_of_each_member() {
        let (setup, stream) = open();
        let good = ["420", "progressive", "gray"].map(|kind| Kind::named(kind).jpeg((90, 70), 2));
        let files =
            [&good[0], &b"text".to_vec(), &good[1], &good[2], &short(&good[0])].map(Clone::clone);
        let options = TensorOptions::new(32, 24);
        let job = || ToTensor::on_device::<f32>(files.iter().map(Decode::new), &options);
        let expected = stream.download_vec(setup.codec.run(job()).unwrap().data()).unwrap();

        let (tensor, outcomes) = setup.codec.tensor_on(&stream, job()).unwrap();
        let sound = 4 * 3 * 32 * 24;
        assert_eq!(stream.download_vec(tensor.data()).unwrap()[..sound], expected[..sound]);
        let not_jpeg = Some(ErrorKind::NotJpeg);
        assert_eq!(kinds(tensor.members()), [None, not_jpeg, None, None, None]);
        let malformed = Some(ErrorKind::Malformed);
        assert_eq!(kinds(&outcomes.wait().unwrap()), [None, not_jpeg, None, None, malformed]);
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn encodes_are_as_in_a_batch() {
        let (setup, stream) = open();
        let layout = Layout::new(90, 70, PixelFormat::Rgb).unwrap();
        let on_host = HostImage::from_vec(scene((90, 70), 3, 255, 1), layout).unwrap();
        let on_device = on_host.to_device(&stream).unwrap();
        let plain = EncodeOptions::new();
        let settings = [
            plain.clone(),
            plain.clone().quality(0),
            plain.clone().optimize(true),
            plain.clone().progressive(true),
            plain.quality(100),
        ];
        let jobs = || {
            settings.iter().flat_map(|options| {
                [Encode::new(&on_device, options), Encode::new(&on_host, options)]
            })
        };
        let summary = |results: Vec<nvjpeg::Result<nvjpeg::Encoded>>| {
            let summarize = |jpeg: nvjpeg::Encoded| (jpeg.engine(), jpeg.width(), jpeg.into_vec());
            Vec::from_iter(
                results.into_iter().map(|jpeg| jpeg.map(summarize).map_err(|error| error.kind())),
            )
        };
        let ours = summary(setup.codec.encode_on(&stream, jobs()).unwrap().wait().unwrap());
        assert_eq!(ours, summary(setup.codec.batch(jobs())));
        assert!(matches!(
            ours[..3],
            [Ok((Engine::Native, 90, _)), Ok(_), Err(ErrorKind::InvalidArgument)]
        ));
        assert!(ours[4..].iter().all(|file| matches!(file, Ok((Engine::Native, ..)))));
        assert!(setup.codec.encode_on(&stream, []).unwrap().wait().unwrap().is_empty());
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn another_engine_encodes_the_pixels_as_they_were_when_queued() {
        let codec = Setup::builder(Some(Engine::Cpu)).device(0).build().unwrap();
        let stream = codec.device().unwrap().stream().unwrap();
        let layout = Layout::new(90, 70, PixelFormat::Rgb).unwrap();
        let on_host = HostImage::from_vec(scene((90, 70), 3, 255, 1), layout).unwrap();
        let mut on_device = on_host.to_device(&stream).unwrap();
        let options = EncodeOptions::new();
        let jobs = [Encode::new(&on_device, &options), Encode::new(&on_host, &options)];
        let files = codec.encode_on(&stream, jobs).unwrap();
        stream.fill(on_device.buffer_mut(), 0).unwrap();

        let expected = codec.encode(&on_host, &options).unwrap();
        for file in files.wait().unwrap().into_iter().map(Result::unwrap) {
            assert_eq!((file.engine(), file.as_bytes()), (Engine::Cpu, expected.as_bytes()));
        }
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn host_memory_is_no_destination() {
        let (setup, stream) = open();
        let mut image = HostImage::zeros(Layout::new(8, 8, PixelFormat::Rgb).unwrap()).unwrap();
        let job = Decode::new(KINDS[0].jpeg((8, 8), 0)).write_to(image.view_mut());
        let (images, _) = setup.codec.decode_on(&stream, [job]).unwrap();
        assert_eq!(kinds(&images), [Some(ErrorKind::InvalidArgument)]);
    }
}
