//! Files as scanners, cameras and medical devices write them.

use nvjpeg::{
    ColorSpace, Convert, Decode, EncodeOptions, Engine, ErrorKind, Info, Orientation, PixelFormat,
    Region, TensorOptions, ToTensor,
};
use nvjpeg_tests::metadata::{camera_exif, with_exif, with_xmp};
use nvjpeg_tests::pictures::{Kind, find_marker, lossless, oriented, scene, turbo, with_segment};
use nvjpeg_tests::seeded::joined;

use crate::{Setup, assert_close};

on_every_engine!(a_dnl_segment_sets_the_height, a_stream_of_tables_may_come_first);

fn a_dnl_segment_sets_the_height(setup: &Setup) {
    for (kind, code) in [("420", 0xC0), ("progressive", 0xC2)] {
        let jpeg = Kind::named(kind).jpeg((40, 30), 0);
        let Ok(expected) = setup.codec.decode(&jpeg) else {
            assert!(setup.uses_nvjpeg() && kind == "progressive");
            continue;
        };
        let scan = find_marker(&jpeg, 0xDA) + 2;
        let end = scan
            + jpeg[scan..].windows(2).position(|pair| pair[0] == 0xFF && pair[1] != 0).unwrap();
        for (claimed, trailer) in [(0, 0), (65_535, 0), (4200, 0), (4200, 999), (8, 0)] {
            let mut file =
                [&jpeg[..end], &[0xFF, 0xDC, 0, 4, 0, 30], &jpeg[end..], &vec![7; trailer]]
                    .concat();
            let height = find_marker(&file, code) + 5;
            file[height..height + 2].copy_from_slice(&u16::to_be_bytes(claimed));
            let image = setup.codec.decode(&file).unwrap();
            assert_close(image.as_bytes(), expected.as_bytes(), 0, (kind, claimed));
        }
    }
}

fn a_stream_of_tables_may_come_first(setup: &Setup) {
    let jpeg = Kind::named("420").jpeg((40, 30), 0);
    let frame = find_marker(&jpeg, 0xC0);
    // The restart interval does not carry over.
    let file = [&jpeg[..frame], &[0xFF, 0xDD, 0, 4, 0, 1, 0xFF, 0xD9, 0xFF, 0xD8], &jpeg[frame..]]
        .concat();
    let image = setup.codec.decode(&file).unwrap();
    setup.assert_own_work(&image, true, "tables");
    assert_eq!(image.as_bytes(), setup.codec.decode(&jpeg).unwrap().as_bytes());
    let tables = [&jpeg[..frame], &[0xFF, 0xD9]].concat();
    assert_eq!(setup.codec.decode(&tables).unwrap_err().kind(), ErrorKind::Malformed);
}

#[test]
fn xmp_gives_the_orientation_where_exif_has_none() {
    let jpeg = Kind::named("420").jpeg((40, 30), 0);
    let attribute = with_xmp(&jpeg, "tiff:Orientation=\"6\"", "");
    let files = [
        (attribute.clone(), Orientation::Rotate90),
        (with_xmp(&jpeg, "", "<tiff:Orientation>3</tiff:Orientation>"), Orientation::Rotate180),
        (with_exif(&attribute, b"II*\0\x08\0\0\0\0\0\0\0\0\0"), Orientation::Rotate90),
        (oriented(&attribute, 1), Orientation::Normal),
        (with_exif(&jpeg, &camera_exif(8, 70_000)), Orientation::Rotate270),
    ];
    for (file, expected) in files {
        assert_eq!(Info::read(&file).unwrap().orientation(), expected);
    }
}

/// A lossless file of `count` components with a JFIF segment, and their samples.
fn components(count: usize) -> (Vec<u8>, Vec<u8>) {
    let planes = Vec::from_iter((0..count).map(|seed| scene((21, 13), 1, 90, seed as u64)));
    let files = Vec::from_iter(planes.iter().map(|plane| (lossless(plane, (21, 13), 1), (1, 1))));
    let jpeg = with_segment(&joined(&files, (21, 13)), 0xE0, b"JFIF\0\x01\x01\0\0\x01\0\x01\0\0");
    (jpeg, (0..21 * 13 * count).map(|at| planes[at % count][at / count]).collect())
}

#[test]
fn a_colour_space_that_is_a_guess_is_marked_and_can_be_stated() {
    let codec = Setup::new(Some(Engine::Cpu)).codec;
    let (jpeg, samples) = components(3);
    let tensor = ToTensor::on_host::<u8>([Decode::new(&jpeg)], &TensorOptions::new(8, 8));
    assert!(codec.decode(&jpeg).unwrap().is_color_space_guessed());
    assert!(codec.run(tensor).unwrap().members()[0].as_ref().unwrap().is_color_space_guessed());
    let converted = codec.run(Convert::new(Decode::new(&jpeg), &EncodeOptions::new()));
    assert!(converted.unwrap().is_color_space_guessed());

    let stated = codec.run(Decode::new(&jpeg).color_space(ColorSpace::Rgb)).unwrap();
    assert!(!stated.is_color_space_guessed() && stated.as_bytes() == samples);
    for kind in ["420", "rgb", "cmyk", "gray"] {
        assert!(!Info::read(&Kind::named(kind).jpeg((8, 8), 0)).unwrap().is_color_space_guessed());
    }
}

#[test]
fn four_components_without_an_adobe_segment_are_a_guess() {
    let codec = Setup::new(Some(Engine::Cpu)).codec;
    let mut jpeg = Kind::named("cmyk").jpeg((16, 16), 0);
    let code = nvjpeg_tests::pictures::find_marker(&jpeg, 0xEE) + 1;
    jpeg[code] = 0xFE;
    assert!(codec.decode(&jpeg).unwrap().is_color_space_guessed());
    assert!(
        !codec
            .run(Decode::new(&jpeg).color_space(ColorSpace::Cmyk))
            .unwrap()
            .is_color_space_guessed()
    );
}

#[test]
fn a_thumbnail_that_outlasts_its_segment_is_not_taken_for_the_picture() {
    let kind = Kind::named("420");
    let picture = kind.jpeg((80, 80), 0);
    let payload =
        [b"Exif\0\0II*\0\x08\0\0\0\0\0\0\0\0\0".as_slice(), &kind.jpeg((16, 16), 1)].concat();
    let whole = with_segment(&picture, 0xE1, &payload);
    let codec = Setup::new(Some(Engine::Cpu)).codec;
    for length in 2..=payload.len() as u16 + 2 {
        let mut jpeg = whole.clone();
        jpeg[4..6].copy_from_slice(&length.to_be_bytes());
        match codec.decode(&jpeg) {
            Ok(image) => assert_eq!(image.width(), 80, "{length}"),
            Err(error) => {
                assert!(error.kind().is_bad_input() && usize::from(length) <= payload.len())
            }
        }
    }
    // A header that was only put before a whole file hides nothing.
    assert_eq!(
        codec
            .decode([&whole[..whole.len() - picture.len() + 2], &picture].concat())
            .unwrap()
            .width(),
        80
    );
}

#[test]
fn components_come_as_they_are_on_request() {
    let codec = Setup::new(Some(Engine::Cpu)).codec;
    for count in 1..=4 {
        let (jpeg, samples) = components(count);
        let request = Decode::new(&jpeg).format(PixelFormat::Components(count as u8));
        assert_eq!(codec.run(request.clone()).unwrap().as_bytes(), samples);
        let pixel = codec.run(request.clone().crop(Region::new(2, 1, 1, 1))).unwrap();
        assert_eq!(pixel.as_bytes(), &samples[23 * count..24 * count]);

        let mean = codec.run(request.resize(1, 1)).unwrap();
        for (component, &ours) in mean.as_bytes().iter().enumerate() {
            let own =
                samples.iter().skip(component).step_by(count).map(|&sample| u32::from(sample));
            assert!(u32::from(ours).abs_diff(own.sum::<u32>() / (21 * 13)) < 8);
        }
        let error = codec.encode(&mean, &EncodeOptions::new()).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidArgument);
    }
    let pair = components(2).0;
    assert_eq!(Info::read(&pair).unwrap().color_space(), ColorSpace::Unknown);
    assert!(codec.decode(&pair).unwrap_err().to_string().contains("PixelFormat::Components"));
    for wrong in [0, 3, 9] {
        let error = codec.run(Decode::new(&pair).format(PixelFormat::Components(wrong)));
        assert_eq!(error.unwrap_err().kind(), ErrorKind::InvalidArgument);
    }
}

fn check_signed_samples(setup: &Setup) {
    let ramp = |index: i32| (index % 32 * 40 - 1000) as i16;
    for precision in [12, 16] {
        let stored = Vec::from_iter(
            (0..32 * 8).map(|index| ramp(index) as u16 & u16::MAX >> (16 - precision)),
        );
        let jpeg =
            turbo::precision::compress_lossless_arbitrary(&stored, 32, 8, 1, precision, 1, 0)
                .unwrap();
        let request = Decode::new(&jpeg).signed(true);
        let gray = request.clone().format(PixelFormat::Gray);
        let samples = |job| setup.codec.run::<Decode<'_>>(job).unwrap().as_i16().unwrap().to_vec();
        assert_eq!(samples(gray.clone()), Vec::from_iter((0..32 * 8).map(ramp)));
        assert_eq!(
            samples(gray.clone().reduce(4))[..8],
            Vec::from_iter((0..8).map(|x| ramp(4 * x) + 60))
        );
        let resized = samples(gray.resize(13, 1));
        assert!(
            resized.is_sorted() && resized[0] >= -1000 && (180..=240).contains(&resized[12]),
            "{resized:?}"
        );

        let options = TensorOptions::new(32, 8).format(PixelFormat::Gray);
        let floats =
            setup.codec.run(ToTensor::on_host::<f32>([request], &options)).unwrap().into_data();
        assert_eq!((floats[0] * ((1 << precision) - 1) as f32).round(), -1000.0);
    }
    let color = Decode::new(Kind::named("420").jpeg((8, 8), 0)).signed(true);
    assert_eq!(setup.codec.run(color).unwrap_err().kind(), ErrorKind::InvalidArgument);
}

#[test]
fn signed_samples_stay_in_their_range() {
    check_signed_samples(&Setup::new(Some(Engine::Cpu)));
}

mod kernels {
    use super::*;

    #[test]
    #[ignore = "needs a GPU"]
    fn the_cpu_takes_signed_samples_and_bare_components() {
        let setup = Setup::new(None);
        check_signed_samples(&setup);
        let (jpeg, samples) = components(2);
        let image =
            setup.codec.run(Decode::new(&jpeg).format(PixelFormat::Components(2)).on_device());
        assert_eq!(image.unwrap().to_host(&setup.stream().unwrap()).unwrap().as_bytes(), samples);
    }
}
