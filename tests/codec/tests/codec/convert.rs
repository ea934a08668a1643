//! JPEG to JPEG.

use nvjpeg::{
    Convert, Decode, EncodeOptions, Engine, ErrorKind, HostImage, Info, KeepMetadata, Layout,
    Metadata, Orientation, PixelFormat, TensorOptions, ToTensor,
};
use nvjpeg_tests::metadata::with_profile;
use nvjpeg_tests::pictures::{Kind, oriented, psnr, reference, with_segment};

use crate::Setup;

on_every_engine!(several_sizes_from_one_decode);

fn several_sizes_from_one_decode(setup: &Setup) {
    for kind in ["420", "gray"] {
        let (jpeg, sizes) =
            (oriented(&Kind::named(kind).jpeg((200, 120), 1), 6), [(500, 500), (50, 50), (9, 100)]);
        let files = setup.codec.run(
            Convert::new(Decode::new(&jpeg), &EncodeOptions::new().quality(98)).fit_each(sizes),
        );
        let files = files.unwrap();
        assert_eq!(
            Vec::from_iter(files.iter().map(|file| (file.width(), file.height()))),
            [(120, 200), (30, 50), (9, 15)]
        );
        for (file, (width, height)) in files.iter().zip(sizes).take(2) {
            let expected = setup.codec.run(Decode::new(&jpeg).fit(width, height)).unwrap();
            assert!(psnr(&reference(file.as_bytes()), expected.as_bytes()) > 32.0);
            assert_eq!(
                Info::read(file.as_bytes()).unwrap().components(),
                if kind == "gray" { 1 } else { 3 }
            );
        }
    }
}

#[test]
fn metadata_is_kept_as_asked() {
    let codec = Setup::new(Some(Engine::Cpu)).codec;
    let convert = |kind, space: &[u8], keep, upright| {
        let mut jpeg = oriented(&Kind::named(kind).jpeg((20, 10), 1), 6);
        jpeg = with_profile(&jpeg, &[&[0; 16], space].concat());
        jpeg =
            with_segment(&jpeg, 0xE1, b"http://ns.adobe.com/xap/1.0/\0<x tiff:Orientation=\"6\"/>");
        let job =
            Convert::new(Decode::new(&jpeg).apply_orientation(upright), &EncodeOptions::new());
        let file = codec.run(job.keep_metadata(keep)).unwrap().into_vec();
        let Metadata { icc_profile, exif, xmp, .. } = Metadata::read(&file);
        (
            icc_profile.is_some(),
            exif.map(|_| Info::read(&file).unwrap().orientation()),
            xmp.map(|xmp| xmp[21]),
        )
    };
    assert_eq!(convert("420", b"RGB ", KeepMetadata::default(), true), (true, None, None));
    assert_eq!(convert("gray", b"GRAY", KeepMetadata::Color, true), (true, None, None));
    assert_eq!(convert("cmyk", b"CMYK", KeepMetadata::Color, true), (false, None, None));
    assert_eq!(convert("420", b"RGB ", KeepMetadata::None, true), (false, None, None));
    assert_eq!(
        convert("420", b"RGB ", KeepMetadata::All, true),
        (true, Some(Orientation::Normal), Some(b'1'))
    );
    assert_eq!(
        convert("420", b"RGB ", KeepMetadata::All, false),
        (true, Some(Orientation::Rotate90), Some(b'6'))
    );
}

#[test]
fn no_setting_is_silently_ignored() {
    let (codec, jpeg) = (Setup::new(Some(Engine::Cpu)).codec, Kind::named("420").jpeg((20, 10), 1));
    let (decode, options) = (Decode::new(&jpeg).name("a.jpg"), EncodeOptions::new());
    let gray = codec.run(Convert::new(decode.clone().format(PixelFormat::Gray), &options)).unwrap();
    assert_eq!(Info::read(gray.as_bytes()).unwrap().components(), 1);
    let error = codec.run(Convert::new(decode.clone(), &options.clone().quality(0))).unwrap_err();
    assert_eq!(error.to_string(), "a.jpg: the quality 0 is outside 1 to 100");

    let (small, bgr) = (decode.clone().fit(9, 9), decode.format(PixelFormat::Bgr));
    let rgb = HostImage::zeros(Layout::new(20, 10, PixelFormat::Rgb).unwrap()).unwrap();
    let tensor =
        |decode| codec.run(ToTensor::on_host::<u8>([decode], &TensorOptions::new(8, 8))).unwrap();
    let errors = [
        codec.run(Convert::new(bgr.clone(), &options)).err(),
        codec.run(Convert::new(small.clone(), &options).fit_each([(5, 5)])).err(),
        codec.run(bgr.clone().write_to(rgb)).err(),
        tensor(bgr).require_all().err(),
        tensor(small).require_all().err(),
    ];
    assert_eq!(errors.map(|error| Some(error?.kind())), [Some(ErrorKind::InvalidArgument); 5]);
}
