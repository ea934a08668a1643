//! What the native engine does only under load gives the same pixels.

mod kernels {
    use nvjpeg::{Decode, Engine, ErrorKind, PixelFormat, Region};
    use nvjpeg_tests::pictures::{Kind, reference, with_invalid_code};

    use crate::Setup;

    /// In a large launch a thread block takes two turns, and in a larger one four.
    #[test]
    #[ignore = "needs a GPU"]
    fn thread_blocks_that_take_several_turns_miss_no_pixel() {
        const SIZE: (u32, u32) = (523, 397);
        let setup = Setup::new(Some(Engine::Native));
        let stream = setup.stream().unwrap();
        let cpu = Setup::new(Some(Engine::Cpu)).codec;
        let files =
            ["420", "444", "422", "gray", "restarts"].map(|kind| Kind::named(kind).jpeg(SIZE, 1));
        let ways: [fn(Decode<'static>) -> Decode<'static>; 4] = [
            |whole| whole,
            |whole| whole.crop(Region::new(13, 7, 501, 333)).format(PixelFormat::Bgr),
            |whole| whole.fit(224, 224),
            |whole| whole.fit(40, 40),
        ];
        let job = |number: usize| {
            ways[number % ways.len()](Decode::new(files[number % files.len()].clone()))
        };
        let kinds = files.len() * ways.len();
        let expected = Vec::from_iter((0..kinds).map(|number| cpu.run(job(number)).unwrap()));

        // The codec's measure is 8 megapixels for each turn and 132 multiprocessors, of which it counts 22 at least.
        let multiprocessors = stream.device().properties().unwrap().multiprocessors.max(22);
        let pictures_for_a_turn = ((8 << 20) / 132 * multiprocessors).div_ceil(SIZE.0 * SIZE.1);
        for turns in [1, 2, 4] {
            let jobs =
                (0..turns * pictures_for_a_turn as usize).map(|number| job(number).on_device());
            let (images, _) = setup.codec.decode_on(&stream, jobs).unwrap();
            for (number, image) in images.into_iter().enumerate() {
                let ours = image.unwrap().to_host(&stream).unwrap();
                assert!(
                    ours.as_bytes() == expected[number % kinds].as_bytes(),
                    "{number} with {turns} turns"
                );
            }
        }
    }

    /// A pipeline's batch that has two others before it is painted only when it is finished, if their
    /// images take a tenth of the codec's memory.
    #[test]
    #[ignore = "needs a GPU"]
    fn a_busy_pipeline_gives_each_picture_its_own_pixels_or_error() {
        let codec = Setup::builder(Some(Engine::Native)).device_memory(32 << 20).build().unwrap();
        let stream = codec.device().unwrap().stream().unwrap();
        let mut files = Vec::from_iter((0..7).map(|seed| Kind::named("420").jpeg((96, 64), seed)));
        let expected = Vec::from_iter(files.iter().map(|jpeg| reference(jpeg)));
        files[3] = with_invalid_code(&files[3]);
        // One in 91 is the damaged one.
        let file_of =
            |number: usize| if number.is_multiple_of(13) { number % 7 } else { 4 + number % 3 };

        let jobs = (0..3000)
            .map(move |number| (number, Decode::new(files[file_of(number)].clone()).on_device()));
        let mut results = codec.pipeline(jobs).unwrap();
        for number in 0..3000 {
            let (key, result) = results.next().unwrap();
            assert_eq!(key, number);
            if file_of(number) == 3 {
                assert_eq!(result.unwrap_err().kind(), ErrorKind::Malformed, "{number}");
                continue;
            }
            let image = result.unwrap();
            assert!(image.entropy_on_gpu(), "{number}");
            assert!(
                image.to_host(&stream).unwrap().as_bytes() == expected[file_of(number)],
                "{number}"
            );
        }
    }
}
