//! A batch whose planes do not all fit at once is painted in slices.

mod kernels {
    use nvjpeg::cuda_stream::Timeline;
    use nvjpeg::{Decode, Engine, ErrorKind, Region};
    use nvjpeg_tests::pictures::{Kind, with_invalid_code};

    use crate::Setup;

    const SIDE: u32 = 1024;
    const PICTURES: u32 = 30;

    #[test]
    #[ignore = "needs a GPU"]
    fn each_progressive_picture_gets_its_own_pixels_coefficients_or_error() {
        let timeline = Timeline::new();
        let builder = Setup::builder(Some(Engine::Native)).timeline(timeline.clone());
        let codec = builder.device_memory(100 << 20).build().unwrap();
        let cpu = Setup::new(Some(Engine::Cpu)).codec;
        let kind = Kind::named("progressive");
        // Flat pictures are quick to decode under the stand-in.
        let files = Vec::from_iter((0..PICTURES).map(|number| {
            let samples = vec![8 * number as u8; (SIDE * SIDE * kind.channels()) as usize];
            let jpeg = kind.encode(&samples, (SIDE, SIDE));
            if number % 10 == 7 { with_invalid_code(&jpeg) } else { jpeg }
        }));
        let cropped = |jpeg: &Vec<u8>| Decode::new(jpeg.clone()).crop(Region::new(9, 9, 40, 30));
        let whole = |jpeg: &Vec<u8>| Decode::new(jpeg.clone()).coefficients();
        let jobs = Vec::from_iter(files.iter().enumerate().map(|(number, jpeg)| {
            (codec.submit(cropped(jpeg)), (number % 10 == 4).then(|| codec.submit(whole(jpeg))))
        }));

        for (number, (jpeg, (pixels, coefficients))) in files.iter().zip(jobs).enumerate() {
            if number % 10 == 7 {
                assert_eq!(pixels.wait().unwrap_err().kind(), ErrorKind::Malformed, "{number}");
                continue;
            }
            let pixels = pixels.wait().unwrap();
            assert!(pixels.entropy_on_gpu(), "{number}");
            assert!(pixels.as_bytes() == cpu.run(cropped(jpeg)).unwrap().as_bytes(), "{number}");
            if let Some(coefficients) = coefficients {
                let ours = coefficients.wait().unwrap();
                assert!(ours.entropy_on_gpu(), "{number}");
                assert!(ours.as_blocks() == cpu.run(whole(jpeg)).unwrap().as_blocks(), "{number}");
            }
        }
        let report = timeline.report().unwrap();
        let streams = report.tracks().iter().filter(|track| track.is_stream);
        let names = Vec::from_iter(streams.flat_map(|track| &track.spans).map(|span| &span.name));
        let [batches, slices] = ["huffman", "inverse DCT"]
            .map(|wanted| names.iter().filter(|name| **name == wanted).count());
        assert!(slices > batches, "{batches} batches had only {slices} slices");
    }
}
