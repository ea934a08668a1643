//! Windows, and ICC profiles. `tests/peers` holds the profiles against Pillow's, CMYK too.

use moxcms::{ColorProfile, TransformOptions};
use nvjpeg::{
    ColorSpace, Convert, Decode, EncodeOptions, Engine, ErrorKind, Filter, KeepMetadata, Metadata,
    PixelFormat, Resize, TensorOptions,
};
use nvjpeg_tests::metadata::{press_profile, with_profile};
use nvjpeg_tests::pictures::{Kind, deep_lossless};

use crate::geometry::Grid;
use crate::tensor::elements;
use crate::{Setup, assert_close};

on_every_engine!(profiles_are_applied);
on_own_engines!(windows_are_dicoms, inks_are_printed_as_on_the_cpu);

/// The standard's formula, from 0 to 1.
fn dicom(sample: i32, center: f32, width: f32) -> f64 {
    let (x, c, w) = (f64::from(sample), f64::from(center), f64::from(width));
    if x <= c - 0.5 - (w - 1.0) / 2.0 {
        0.0
    } else if x > c - 0.5 + (w - 1.0) / 2.0 {
        1.0
    } else {
        (x - (c - 0.5)) / (w - 1.0) + 0.5
    }
}

fn windows_are_dicoms(setup: &Setup) {
    let jpeg = deep_lossless(&Vec::from_iter(0..4096), (64, 64));
    let cases =
        [(false, 2000.0, 401.5), (false, 100.0, 1.0), (false, 0.0, 1e5), (true, -40.0, 400.0)];
    for (is_signed, center, width) in cases {
        if is_signed && setup.engine == Some(Engine::Native) {
            continue;
        }
        let number = |stored: i32| if is_signed { stored << 20 >> 20 } else { stored };
        let expected = Vec::from_iter((0..4096).map(|stored| dicom(number(stored), center, width)));
        let job = Decode::new(&jpeg).signed(is_signed).window(center, width);
        let image = setup.codec.run(job.clone().format(PixelFormat::Gray)).unwrap();
        if !is_signed {
            setup.assert_own_work(&image, true, center);
        }
        let is_rounded =
            |(&ours, exact): (&u8, &f64)| (f64::from(ours) - 255.0 * exact).abs() < 0.501;
        assert!(
            image.as_bytes().iter().zip(&expected).all(is_rounded)
                && image.as_bytes().len() == 4096
        );

        let options = TensorOptions::new(64, 66)
            .format(PixelFormat::Gray)
            .resize(Resize::Letterbox([255; 3]));
        let floats = elements::<f32>(setup, std::slice::from_ref(&job), &options);
        let padded = [vec![1.0; 64], expected, vec![1.0; 64]].concat();
        assert!(
            floats.iter().zip(padded).all(|(&ours, exact)| (f64::from(ours) - exact).abs() < 2e-5)
        );

        let whole = Grid::of(&setup.codec.run(job.clone()).unwrap());
        let small = setup.codec.run(job.clone().resize(20, 31).filter(Filter::Bicubic)).unwrap();
        assert_close(
            small.as_bytes(),
            &whole.resized_with((20, 31), Filter::Bicubic).bytes(),
            0,
            center,
        );
        let file = setup.codec.run(Convert::new(job, &EncodeOptions::new().quality(100))).unwrap();
        let again = setup.codec.run(Decode::new(&*file).format(PixelFormat::Gray)).unwrap();
        assert_close(again.as_bytes(), image.as_bytes(), 2, center);
    }
    for (center, width) in [(0.0, 0.5), (f32::NAN, 9.0), (0.0, f32::INFINITY)] {
        let refused = setup.codec.run(Decode::new(&jpeg).window(center, width));
        assert_eq!(refused.unwrap_err().kind(), ErrorKind::InvalidArgument);
    }
}

fn profiles_are_applied(setup: &Setup) {
    let srgb = ColorProfile::new_srgb();
    let cases = [
        ("420", ColorProfile::new_adobe_rgb(), moxcms::Layout::Rgb),
        ("gray", ColorProfile::new_gray_with_gamma(1.8), moxcms::Layout::Gray),
    ];
    for (kind, profile, layout) in cases {
        let plain = Kind::named(kind).jpeg((60, 40), 3);
        let jpeg = with_profile(&plain, &profile.encode().unwrap());
        let format = if kind == "gray" { PixelFormat::Gray } else { PixelFormat::Rgb };
        let stored = setup.codec.run(Decode::new(&jpeg).format(format)).unwrap();
        let options = TransformOptions { prefer_fixed_point: false, ..Default::default() };
        let transform = profile.create_transform_8bit(layout, &srgb, moxcms::Layout::Rgb, options);
        let mut expected = vec![0; 60 * 40 * 3];
        transform.unwrap().transform(stored.as_bytes(), &mut expected).unwrap();

        let job = Decode::new(&jpeg).to_srgb(true);
        let image = setup.codec.run(job.clone()).unwrap();
        setup.assert_own_work(&image, true, kind);
        let gap = |other: &[u8]| {
            let gaps = other.iter().zip(&expected).map(|(a, b)| f64::from(a.abs_diff(*b)));
            gaps.sum::<f64>() / expected.len() as f64
        };
        assert!(gap(image.as_bytes()) < 0.6, "{kind}: {}", gap(image.as_bytes()));
        assert!(gap(setup.codec.decode(&jpeg).unwrap().as_bytes()) > 3.0);
        let small = setup.codec.run(job.clone().resize(25, 25)).unwrap();
        assert_close(small.as_bytes(), &Grid::of(&image).resized(25, 25).bytes(), 0, kind);

        assert!(!Metadata::read(&jpeg).is_srgb());
        for keep in [KeepMetadata::Color, KeepMetadata::All] {
            let convert = Convert::new(job.clone(), &EncodeOptions::new()).keep_metadata(keep);
            let file = setup.codec.run(convert).unwrap();
            assert_eq!(
                (Metadata::read(file.as_bytes()).icc_profile, file.lost_metadata().count()),
                (None, 0)
            );
        }

        let tagged = with_profile(&plain, &srgb.encode().unwrap());
        assert!(Metadata::read(&tagged).is_srgb());
        let unchanged = setup.codec.run(Decode::new(&tagged).to_srgb(true)).unwrap();
        assert!(unchanged.as_bytes() == setup.codec.decode(&plain).unwrap().as_bytes());
        let broken = with_profile(&plain, &profile.encode().unwrap()[..140]);
        let shown = setup.codec.run(Decode::new(&broken).to_srgb(true)).unwrap();
        assert!(shown.is_profile_ignored() && shown.as_bytes() == unchanged.as_bytes());
        assert!(!unchanged.is_profile_ignored() && !image.is_profile_ignored());
    }
}

#[test]
fn only_a_profiles_first_tags_of_colour_are_read() {
    let codec = Setup::new(Some(Engine::Cpu)).codec;
    let plain = Kind::named("420").jpeg((60, 40), 3);
    let decode = |profile: &[u8]| {
        let jpeg = with_profile(&plain, profile);
        codec.run(Decode::new(&jpeg).to_srgb(true)).map(|image| image.as_bytes().to_vec())
    };
    let clean = ColorProfile::new_adobe_rgb().encode().unwrap();
    let expected = decode(&clean).unwrap();
    assert!(expected != codec.decode(&plain).unwrap().as_bytes());

    // The last tag becomes one of this name that lies past the profile's end.
    let last = 132 + 12 * (usize::from(clean[131]) - 1);
    let with_broken = |name: &[u8; 4]| {
        let entry = [*name, [0, 1, 0, 0], [0, 0, 1, 0]];
        [&clean[..last], entry.as_flattened(), &clean[last + 12..]].concat()
    };
    for name in [b"desc", b"dmnd", b"B2A0", b"gamt", b"rTRC"] {
        let pixels = decode(&with_broken(name)).unwrap();
        assert!(pixels == expected, "{}", name.escape_ascii());
    }
    assert!(decode(&with_broken(b"A2B0")).unwrap() == codec.decode(&plain).unwrap().as_bytes());
}

fn inks_are_printed_as_on_the_cpu(setup: &Setup) {
    let cpu = Setup::new(Some(Engine::Cpu)).codec;
    let jpeg = with_profile(&Kind::named("cmyk").jpeg((61, 41), 3), &press_profile());
    for kind in [ColorSpace::Cmyk, ColorSpace::Ycck] {
        let job = Decode::new(&jpeg).color_space(kind);
        let stored = job.clone().to_srgb(false);
        let plain = cpu.run(stored.clone()).unwrap();
        assert!(
            cpu.run(job.clone()).unwrap().as_bytes()
                == cpu.run(job.clone().to_srgb(true)).unwrap().as_bytes()
        );
        assert!(cpu.run(job.clone()).unwrap().as_bytes() != plain.as_bytes());
        let formats = [PixelFormat::Rgb, PixelFormat::Gray, PixelFormat::Nv12];
        for job in formats.map(|format| job.clone().format(format)).into_iter().chain([
            job.clone().reduce(2).flip(true),
            job.clone().plain_cmyk(true),
            stored.plain_cmyk(true),
        ]) {
            let image = setup.codec.run(job.clone()).unwrap();
            setup.assert_own_work(&image, true, kind);
            assert_close(
                image.as_bytes(),
                cpu.run(job).unwrap().as_bytes(),
                0,
                (kind, image.layout()),
            );
        }
    }
}

#[test]
fn plain_inks_are_the_inverse_of_the_usual_ones() {
    let codec = Setup::new(Some(Engine::Cpu)).codec;
    let inks = [200u8, 30, 90, 240];
    let flat = |inks: [u8; 4]| Kind::named("cmyk").encode(&inks.repeat(64), (8, 8));
    let files =
        [inks, inks.map(|ink| 255 - ink)].map(|inks| with_profile(&flat(inks), &press_profile()));
    for to_srgb in [false, true] {
        let usual = codec.run(Decode::new(&files[0]).to_srgb(to_srgb)).unwrap();
        let plain = codec.run(Decode::new(&files[1]).to_srgb(to_srgb).plain_cmyk(true)).unwrap();
        assert_close(plain.as_bytes(), usual.as_bytes(), 2, to_srgb);
    }
}
