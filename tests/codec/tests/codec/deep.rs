//! 12-bit and lossless files.

use nvjpeg::{
    Convert, Decode, EncodeOptions, Engine, ErrorKind, PixelFormat, TensorOptions, ToTensor,
};
use nvjpeg_tests::pictures::{find_marker, lossless, scene, turbo};

use crate::Setup;

on_every_engine!(lossless_samples_are_exact_and_never_narrowed);

fn lossless_samples_are_exact_and_never_narrowed(setup: &Setup) {
    let gray = |jpeg: Vec<u8>| Decode::new(jpeg).format(PixelFormat::Gray);
    let bytes = scene((21, 13), 1, 90, 1);
    if setup.uses_nvjpeg() {
        return assert_eq!(
            setup.codec.run(gray(lossless(&bytes, (21, 13), 1))).unwrap_err().kind(),
            ErrorKind::Unsupported
        );
    }
    for predictor in 1..=7 {
        let image = setup.codec.run(gray(lossless(&bytes, (21, 13), predictor))).unwrap();
        setup.assert_own_work(&image, true, predictor);
        assert_eq!(image.as_bytes(), bytes);
        setup.codec.encode(&image, &EncodeOptions::new()).unwrap();
    }

    let mut random = fastrand::Rng::with_seed(2);
    for precision in 2..=16u8 {
        let samples = Vec::from_iter((0..21 * 13).map(|_| random.u16(..) >> (16 - precision)));
        let jpeg = turbo::precision::compress_lossless_arbitrary(
            &samples,
            21,
            13,
            1,
            precision,
            precision % 7 + 1,
            0,
        )
        .unwrap();
        let mut image = setup.codec.run(gray(jpeg.clone())).unwrap();
        assert_eq!((&crate::samples(&image), image.layout().precision()), (&samples, precision));
        image.extend_sign();
        let signed = samples
            .iter()
            .map(|&sample| i32::from(sample) - (i32::from(sample >> (precision - 1)) << precision));
        assert_eq!(image.as_i16().is_none(), precision == 8);
        assert!(
            image.as_i16().is_none_or(|own| own.iter().map(|&sample| i32::from(sample)).eq(signed))
        );
        if let Some(stream) = setup.stream() {
            let on_device = setup.codec.run(gray(jpeg.clone()).on_device()).unwrap();
            assert_eq!(crate::samples(&on_device.to_host(&stream).unwrap()), samples);
        }

        let options = TensorOptions::new(21, 13).format(PixelFormat::Gray);
        let floats =
            setup.codec.run(ToTensor::on_host::<f32>([Decode::new(&jpeg)], &options)).unwrap();
        assert!(
            (floats.data()[5] - f32::from(samples[5]) / ((1u32 << precision) - 1) as f32).abs()
                < 1e-6
        );
        let halves = setup
            .codec
            .run(ToTensor::on_host::<half::f16>([Decode::new(&jpeg)], &options))
            .unwrap()
            .require_all()
            .unwrap();
        let brains = setup
            .codec
            .run(ToTensor::on_host::<half::bf16>([Decode::new(&jpeg)], &options))
            .unwrap()
            .require_all()
            .unwrap();
        for ((&float, half), brain) in floats.data().iter().zip(halves.data()).zip(brains.data()) {
            assert!((half.to_f32() - float).abs() < 5e-4 && (brain.to_f32() - float).abs() < 4e-3);
        }
        let narrow =
            setup.codec.run(ToTensor::on_host::<u8>([Decode::new(&jpeg)], &options)).unwrap();
        assert_eq!(narrow.members()[0].is_err(), precision > 8);
        assert_eq!(
            setup.codec.run(Convert::new(Decode::new(&jpeg), &EncodeOptions::new())).is_ok(),
            precision == 8
        );
    }
}

#[test]
fn twelve_bit_samples_stay_unscaled() {
    let samples =
        Vec::from_iter(scene((40, 24), 1, 3, 3).into_iter().map(|byte| i16::from(byte) * 16));
    let jpeg = turbo::precision::compress_12bit(&samples, 40, 24, 1, 95, turbo::Subsampling::S444)
        .unwrap();
    let image = Setup::new(Some(Engine::Cpu))
        .codec
        .run(Decode::new(&jpeg).format(PixelFormat::Gray))
        .unwrap();
    assert_eq!(
        (image.as_i16().unwrap(), image.layout().precision()),
        (&turbo::precision::decompress_12bit(&jpeg).unwrap().data[..], 12)
    );
}

#[test]
fn damaged_lossless_samples_stay_within_their_precision() {
    let mut jpeg = lossless(&scene((21, 13), 1, 90, 1), (21, 13), 1);
    let precision = find_marker(&jpeg, 0xC3) + 4;
    jpeg[precision] = 4;
    let image = Setup::new(Some(Engine::Cpu)).codec.decode(&jpeg).unwrap();
    assert_eq!(image.as_u16().unwrap().iter().max(), Some(&15));
}
