//! Encoding, read back by libjpeg-turbo-rs.

use nvjpeg::{
    Encode, EncodeOptions, Engine, ErrorKind, HostImage, Info, Layout, Metadata, PixelFormat,
    Process, Region, Subsampling, YuvSpace,
};
use nvjpeg_tests::pictures::{exif, psnr, reference, scene};

use crate::Setup;
use crate::geometry::Grid;
use crate::layouts::{FORMATS, lay_out};

/// nvJPEG's engines share one encoder, and `auto` tries the native one first.
macro_rules! on_both_encoders {
    ($($test:ident),*) => {$(
        mod $test {
            #[test]
            fn cpu() {
                super::$test(&crate::Setup::new(Some(nvjpeg::Engine::Cpu)));
            }
            on_every_engine!(@gpu $test kernels: auto None);
            on_every_engine!(@gpu $test library: gpu Some(nvjpeg::Engine::Gpu));
        }
    )*};
}

on_both_encoders!(
    every_size_and_subsampling,
    every_format_with_padding,
    settings_do_not_linger,
    noise_at_quality_100
);

fn picture(size: (u32, u32), noise: u8) -> HostImage {
    HostImage::from_vec(
        scene(size, 3, noise, 1),
        Layout::new(size.0, size.1, PixelFormat::Rgb).unwrap(),
    )
    .unwrap()
}

/// Whether it writes progressive and 4:1:0 files. nvJPEG before 13.0.1 must refuse both.
fn writes_everything(setup: &Setup) -> bool {
    if !(setup.uses_nvjpeg() && setup.has_outdated_nvjpeg()) {
        return true;
    }
    for options in [
        EncodeOptions::new().progressive(true),
        EncodeOptions::new().subsampling(Subsampling::S410),
    ] {
        let error = setup.codec.encode(picture((16, 16), 0), &options).unwrap_err();
        assert!(error.to_string().contains("need nvJPEG 13.0.1"), "{error}");
    }
    false
}

/// Fails unless the encoder under test has made `jpeg` itself.
#[track_caller]
fn assert_own_work(setup: &Setup, jpeg: &nvjpeg::Encoded) {
    let engine = setup.engine.unwrap_or(Engine::Native);
    assert_eq!(jpeg.engine(), engine, "{jpeg:?} was made in another way");
}

fn every_size_and_subsampling(setup: &Setup) {
    use Subsampling::*;
    let s410 = writes_everything(setup).then_some(S410);
    let on_cpu = Setup::new(Some(Engine::Cpu)).codec;
    for size in [(1, 1), (1, 9), (2, 2), (7, 3), (15, 17), (101, 101), (3000, 5)] {
        let image = picture(size, 8);
        for subsampling in [S444, S422, S420, S440, S411].into_iter().chain(s410) {
            let options = EncodeOptions::new().subsampling(subsampling);
            let (ours, usual) = (
                setup.codec.encode(&image, &options).unwrap(),
                on_cpu.encode(&image, &options).unwrap(),
            );
            assert_own_work(setup, &ours);
            let info = Info::read(ours.as_bytes()).unwrap();
            assert_eq!(
                (info.width(), info.height(), info.subsampling()),
                (size.0, size.1, Some(subsampling))
            );
            let [ours, usual] =
                [ours, usual].map(|jpeg| psnr(&reference(jpeg.as_bytes()), image.as_bytes()));
            assert!(
                ours > 30.0 && ours > usual.min(40.0) - 1.0,
                "{size:?} {subsampling}: {ours} dB against {usual}"
            );
        }
    }
}

fn every_format_with_padding(setup: &Setup) {
    let (original, has_progressive) = (picture((70, 37), 4), writes_everything(setup));
    for (format, progressive) in
        FORMATS.into_iter().flat_map(|format| [(format, false), (format, true)])
    {
        let space = if format == PixelFormat::Gray || progressive {
            YuvSpace::Bt601Full
        } else {
            YuvSpace::Bt709Limited
        };
        let packed = Layout::new(70, 37, format).unwrap().with_yuv_space(space);
        let (bytes, mut image) = (
            lay_out(&Grid::of(&original), format, space),
            HostImage::zeros(packed.clone().with_pitch(333).unwrap()).unwrap(),
        );
        image.as_bytes_mut().fill(0xFF);
        for (from, to) in packed.planes().iter().zip(image.layout().clone().planes()) {
            for y in 0..from.rows {
                image.as_bytes_mut()[to.offset + y * to.pitch..][..to.row_bytes]
                    .copy_from_slice(&bytes[from.offset + y * from.pitch..][..from.row_bytes]);
            }
        }
        let expected = if format == PixelFormat::Gray {
            bytes.iter().flat_map(|&gray| [gray; 3]).collect()
        } else {
            original.as_bytes().to_vec()
        };
        let options = EncodeOptions::new().quality(95).progressive(progressive && has_progressive);
        let from_host = setup.codec.encode(&image, &options).unwrap();
        assert_own_work(setup, &from_host);
        let score = psnr(&reference(from_host.as_bytes()), &expected);
        assert!(score > 38.0, "{format:?}: {score} dB");
        if let Some(stream) = setup.stream() {
            assert_eq!(
                setup.codec.encode(image.to_device(&stream).unwrap(), &options).unwrap().as_bytes(),
                from_host.as_bytes()
            );
        }
    }
    let region = Region::new(5, 3, 33, 20);
    let part = setup
        .codec
        .encode(original.view().crop(region).unwrap(), &EncodeOptions::new().quality(95))
        .unwrap();
    assert!(psnr(&reference(part.as_bytes()), &Grid::of(&original).cropped(region).bytes()) > 38.0);
}

fn settings_do_not_linger(setup: &Setup) {
    let (image, plain) = (picture((200, 120), 20), EncodeOptions::new());
    let mut metadata = Metadata::default();
    (metadata.icc_profile, metadata.exif) = (Some(scene((150_000, 1), 1, 255, 0)), Some(exif(3)));
    let has_progressive = writes_everything(setup);
    let settings = [
        plain.clone(),
        plain.clone().optimize(true),
        plain.clone().optimize(!has_progressive).progressive(has_progressive),
        plain.clone().quality(30),
        plain.clone().metadata(metadata.clone()),
        plain,
    ];
    let [first, optimized, progressive, coarse, tagged, last] =
        settings.map(|options| setup.codec.encode(&image, &options).unwrap().into_vec());
    assert_eq!(first, last);
    assert!(optimized.len() < first.len() && coarse.len() < first.len() / 2);
    assert_eq!(
        Info::read(&progressive).unwrap().process() == Process::Progressive,
        has_progressive
    );
    assert!(
        reference(&tagged) == reference(&first) && reference(&optimized) == reference(&progressive)
    );
    assert!(psnr(&reference(&optimized), &reference(&first)) > 40.0);
    let read = Metadata::read(&tagged);
    assert!(read.icc_profile == metadata.icc_profile && read.exif == metadata.exif);
}

fn noise_at_quality_100(setup: &Setup) {
    let mut random = fastrand::Rng::with_seed(1);
    let extremes = Vec::from_iter((0..640 * 480 * 3).map(|_| random.u8(..2) * 255));
    for image in [
        picture((640, 480), 255),
        HostImage::from_vec(extremes, Layout::new(640, 480, PixelFormat::Rgb).unwrap()).unwrap(),
    ] {
        let best = EncodeOptions::new().quality(100).subsampling(Subsampling::S444);
        for jpeg in setup.codec.batch(
            [
                &best,
                &best.clone().optimize(true),
                &best.clone().progressive(writes_everything(setup)),
            ]
            .map(|options| Encode::new(&image, options)),
        ) {
            let jpeg = jpeg.unwrap();
            assert_own_work(setup, &jpeg);
            assert!(psnr(&reference(jpeg.as_bytes()), image.as_bytes()) > 45.0);
        }
    }
}

#[test]
fn bad_settings_are_errors() {
    let (codec, options) = (Setup::new(Some(Engine::Cpu)).codec, EncodeOptions::new());
    let mut metadata = Metadata::default();
    metadata.xmp = Some(vec![0; 70_000]);
    let results = [
        codec.encode(picture((8, 8), 0), &options.clone().quality(0)),
        codec.encode(picture((8, 8), 0), &options.clone().quality(101)),
        codec.encode(picture((8, 8), 0), &options.clone().metadata(metadata)),
        codec.encode(picture((65_501, 1), 0), &options),
        codec.encode(
            HostImage::zeros(Layout::new_u16(8, 8, PixelFormat::Gray, 11).unwrap()).unwrap(),
            &options,
        ),
    ];
    assert_eq!(results.map(|result| result.unwrap_err().kind()), [ErrorKind::InvalidArgument; 5]);
}
