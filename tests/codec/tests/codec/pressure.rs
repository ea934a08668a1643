//! A GPU whose memory others have taken.

use cuda_stand_in_harness::control;
use nvjpeg::cuda_stream::{Device, DeviceBuffer};
use nvjpeg::{Codec, Convert, Decode, EncodeOptions, Engine, ErrorKind, TensorOptions, ToTensor};
use nvjpeg_tests::pictures::{Kind, lossless, scene};

/// The engines that did a job of every kind, of which none may fail.
pub fn engines_of_every_job(codec: &Codec) -> Vec<Engine> {
    let jpeg = Kind::named("420").jpeg((40, 30), 0);
    let others = [
        Kind::named("progressive").jpeg((40, 30), 0),
        lossless(&scene((9, 9), 1, 9, 0), (9, 9), 1),
    ];
    let options = EncodeOptions::new();
    let image = codec.decode(&jpeg).unwrap();
    let small = codec.run(Convert::new(Decode::new(&jpeg).fit(9, 9), &options)).unwrap();
    let tensor =
        codec.run(ToTensor::on_host::<f32>([Decode::new(&jpeg)], &TensorOptions::new(8, 8)));
    let mut engines =
        Vec::from_iter(others.iter().map(|file| codec.decode(file).unwrap().engine()));
    engines.extend([image.engine(), codec.encode(&image, &options).unwrap().engine()]);
    engines.extend([small.decoding_engine(), small.engine()]);
    engines.push(tensor.unwrap().members()[0].as_ref().unwrap().engine());
    engines
}

mod kernels {
    use super::*;

    #[test]
    #[ignore = "needs a GPU"]
    fn working_memory_stays_within_a_limit_that_no_picture_fails_by() {
        let jpeg = Kind::named("444").jpeg((200, 200), 0);
        let peak = |limit| {
            let codec = Codec::builder().engine(Engine::Native).build().unwrap();
            codec.limit_working_memory(limit).unwrap();
            let job =
                ToTensor::on_device::<u8>([&jpeg; 40].map(Decode::new), &TensorOptions::new(8, 8));
            codec.run(job).unwrap().require_all().unwrap();
            codec.device().unwrap().device_pool().usage().peak_in_use
        };
        let peaks = [Some(1), Some(1 << 20), None].map(peak);
        assert!(peaks[0] < peaks[1] && peaks[1] < 3 << 19 && peaks[2] > 2 << 20, "{peaks:?}");
    }

    /// Takes the device's memory, down to the last piece that the driver gives out.
    fn take_all(device: &Device) -> Vec<DeviceBuffer<u8>> {
        let stream = device.stream().unwrap();
        let mut taken = Vec::new();
        for bytes in (8..=36).rev().map(|bits| 1 << bits) {
            // SAFETY: the memory is never read.
            taken.extend(std::iter::from_fn(|| unsafe { stream.uninitialized(bytes) }.ok()));
        }
        stream.synchronize().unwrap();
        taken
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn alone_every_job_is_back_on_the_gpu_once_it_has_room() {
        cuda_stand_in_harness::in_own_process(|| {
            if control::is_active() {
                control::limit_memory(64 << 20);
            }
            let (other, before) = (Device::new(0).unwrap(), Codec::new().unwrap());
            let taken = take_all(&other);
            let codecs = [before, Codec::new().unwrap()];
            let on_device = || Decode::new(Kind::named("420").jpeg((40, 30), 0)).on_device();
            for codec in &codecs {
                assert_eq!(engines_of_every_job(codec), [Engine::Cpu; 7]);
                assert_eq!(codec.run(on_device()).unwrap_err().kind(), ErrorKind::OutOfMemory);
            }
            drop(taken);
            other.device_pool().trim().unwrap();
            for codec in &codecs {
                assert_eq!(codec.run(on_device()).unwrap().engine(), Engine::Native);
                assert_eq!(engines_of_every_job(codec), [Engine::Native; 7]);
            }
        });
    }
}
