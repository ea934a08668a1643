//! A caller's stream that is busy. The tests assert what ends first, not how long it takes.

use cuda_stand_in_harness::control::{self, Gate};
use nvjpeg::cuda_stream::{Event, LaunchConfig, Stream};
use nvjpeg::{Convert, Decode, DeviceImage, Encode, EncodeOptions, Engine, Layout, PixelFormat};
use nvjpeg_tests::pictures::{Kind, psnr, reference};

use crate::Setup;

/// Holds up a stream: under the stand-in until it is dropped, and on a GPU for about two seconds.
/// Other tests may wait for the whole GPU meanwhile, so those that use it run `alone_`.
pub struct Hold {
    _gate: Option<Gate>,
    end: Event,
}

impl Hold {
    pub fn new(stream: &Stream) -> Self {
        let gate = control::is_active().then(|| control::hold(stream.as_raw()));
        if gate.is_none() {
            let ptx = include_str!("../../../streams/kernels/tests.ptx");
            let spin = stream.device().load_ptx(ptx).unwrap().kernel("spin").unwrap();
            // SAFETY: the argument matches, and the kernel touches no memory.
            unsafe { stream.launch(&spin, &LaunchConfig::new(1, 1), (4_000_000_000i64,)) }.unwrap();
        }
        Self { _gate: gate, end: stream.record().unwrap() }
    }

    #[track_caller]
    pub fn assert_it_still_holds(self) {
        assert!(!self.end.is_done().unwrap(), "something waited for the caller's stream");
    }
}

mod kernels {
    use super::*;

    #[test]
    #[ignore = "needs a GPU"]
    fn alone_jobs_that_wait_for_a_callers_stream_hold_up_no_other() {
        let codec = Setup::builder(None).threads(2).build().unwrap();
        let stream = codec.device().unwrap().stream().unwrap();
        let jpeg = Kind::named("420").jpeg((64, 48), 0);
        let options = EncodeOptions::new();
        let thumbnail =
            || codec.submit(Convert::new(Decode::new(jpeg.clone()).fit(16, 16), &options));
        thumbnail().wait().unwrap();
        let layout = Layout::new(64, 48, PixelFormat::Rgb).unwrap();
        let images = [(); 40].map(|()| DeviceImage::zeros(&stream, layout.clone()).unwrap());

        let hold = Hold::new(&stream);
        let mut encodes = Vec::new();
        let mut decodes = Vec::new();
        for (number, mut image) in images.into_iter().enumerate() {
            stream.fill(image.buffer_mut(), 200).unwrap();
            if number % 2 == 0 {
                encodes.push(codec.submit(Encode::new(image, &options)));
            } else {
                decodes.push(codec.submit(Decode::new(jpeg.clone()).write_to(image)));
            }
        }
        assert_eq!(thumbnail().wait().unwrap().engine(), Engine::Native);
        assert!(
            !encodes.iter().any(|job| job.is_done()) && !decodes.iter().any(|job| job.is_done())
        );
        hold.assert_it_still_holds();

        for encode in encodes {
            assert!(
                reference(encode.wait().unwrap().as_bytes()).iter().all(|&sample| sample == 200)
            );
        }
        for decode in decodes {
            assert_eq!(
                decode.wait().unwrap().to_host(&stream).unwrap().as_bytes(),
                reference(&jpeg)
            );
        }
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn alone_calls_on_a_busy_stream_return_and_keep_its_order() {
        let codec = Setup::new(None).codec;
        let stream = codec.device().unwrap().stream().unwrap();
        let files = ["420", "progressive"].map(|kind| Kind::named(kind).jpeg((64, 48), 1));
        let options = [EncodeOptions::new(), EncodeOptions::new().optimize(true)];
        let queue = || {
            let jobs = files.iter().map(|file| Decode::new(file).on_device());
            let (images, outcomes) = codec.decode_on(&stream, jobs).unwrap();
            let mut images = Vec::from_iter(images.into_iter().map(Result::unwrap));
            let copies = Vec::from_iter(images.iter().map(|image| stream.download(image.buffer())));
            let jobs =
                images.iter().zip(&options).map(|(image, options)| Encode::new(image, options));
            let encoded = codec.encode_on(&stream, jobs).unwrap();
            // The encodes must have the pixels as they were when they were queued.
            images.iter_mut().for_each(|image| stream.fill(image.buffer_mut(), 0).unwrap());
            (outcomes, copies, encoded)
        };
        queue().2.wait().unwrap();

        let hold = Hold::new(&stream);
        let (outcomes, copies, encoded) = queue();
        assert!(!outcomes.is_done() && !encoded.is_done());
        hold.assert_it_still_holds();

        assert!(futures_executor::block_on(outcomes).unwrap().iter().all(Result::is_ok));
        for ((file, copy), again) in files.iter().zip(copies).zip(encoded.wait().unwrap()) {
            assert_eq!(*copy.unwrap().wait().unwrap(), reference(file));
            assert!(psnr(&reference(again.unwrap().as_bytes()), &reference(file)) > 30.0);
        }
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn alone_everything_on_a_busy_stream_can_be_dropped_or_forgotten() {
        let codec = Setup::new(None).codec;
        let stream = codec.device().unwrap().stream().unwrap();
        let jpeg = Kind::named("420").jpeg((64, 48), 2);
        let decode = |codec: &nvjpeg::Codec| {
            let borrowed = jpeg.clone();
            let jobs = [Decode::new(&borrowed).on_device()];
            let (mut images, outcomes) = codec.decode_on(&stream, jobs).unwrap();
            (images.remove(0).unwrap(), outcomes)
        };
        let other = Setup::new(None).codec;
        decode(&other).1.wait().unwrap();
        codec.encode(decode(&codec).0, &EncodeOptions::new()).unwrap();

        let hold = Hold::new(&stream);
        drop(decode(&codec));
        std::mem::forget(decode(&other));
        let (kept, outcomes) = decode(&codec);
        drop(codec.encode_on(&stream, [Encode::new(&kept, &EncodeOptions::new())]));
        drop(outcomes);
        hold.assert_it_still_holds();
        drop(codec);
        assert_eq!(kept.to_host(&stream).unwrap().as_bytes(), reference(&jpeg));
    }
}
