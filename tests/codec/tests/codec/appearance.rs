//! A picture looks the same after a decode, an encode and a conversion.

use moxcms::ColorProfile;
use nvjpeg::{
    Codec, Convert, Decode, EncodeOptions, Engine, HostImage, Info, KeepMetadata, Layout, Metadata,
    Orientation, PixelFormat, Rotation, Subsampling, TensorLayout, TensorOptions,
};
use nvjpeg_tests::metadata::{adobe_rgb_exif, press_profile, with_exif, with_profile, with_xmp};
use nvjpeg_tests::pictures::{Kind, deep_lossless, exif, lossless, oriented, scene};

use crate::tensor::elements;
use crate::{Setup, assert_close};

on_every_engine!(colours_are_kept, the_orientation_is_applied_once);

const SIZE: (u32, u32) = (48, 32);

fn cpu() -> Codec {
    Setup::new(Some(Engine::Cpu)).codec
}

fn best() -> EncodeOptions {
    EncodeOptions::new().quality(100).subsampling(Subsampling::S444)
}

/// What a viewer shows.
fn shown(jpeg: &[u8]) -> Vec<u8> {
    cpu().run(Decode::new(jpeg).to_srgb(true)).unwrap().into_image().into_vec()
}

fn mean_gap(a: &[u8], b: &[u8]) -> f64 {
    assert_eq!(a.len(), b.len());
    a.iter().zip(b).map(|(a, b)| f64::from(a.abs_diff(*b))).sum::<f64>() / a.len() as f64
}

fn profiled() -> Vec<(&'static str, Vec<u8>)> {
    let file = |kind| Kind::named(kind).jpeg(SIZE, 3);
    let gray = ColorProfile::new_gray_with_gamma(1.8).encode().unwrap();
    let wide = ColorProfile::new_pro_photo_rgb().encode().unwrap();
    vec![
        ("RGB", with_profile(&file("444"), &wide)),
        ("gray", with_profile(&file("gray"), &gray)),
        ("RGB on gray", with_profile(&file("gray"), &wide)),
        ("Adobe RGB in EXIF", with_exif(&file("444"), &adobe_rgb_exif())),
        ("CMYK", with_profile(&file("cmyk"), &press_profile())),
        ("lossless", with_profile(&lossless(&scene(SIZE, 1, 9, 0), SIZE, 1), &gray)),
    ]
}

fn colours_are_kept(setup: &Setup) {
    let codec = &setup.codec;
    for (name, jpeg) in profiled().into_iter().take(if setup.uses_nvjpeg() { 4 } else { 6 }) {
        let expected = shown(&jpeg);
        let stored = codec.run(Decode::new(&jpeg).to_srgb(false)).unwrap();
        assert!(mean_gap(stored.as_bytes(), &expected) > 3.0, "{name} needs no profile");
        let tensor = TensorOptions::new(SIZE.0, SIZE.1).layout(TensorLayout::Nhwc);
        assert!(
            elements::<u8>(setup, &[Decode::new(&jpeg)], &tensor) == stored.as_bytes(),
            "{name}"
        );

        let image = codec.decode(&jpeg).unwrap();
        assert!(name == "CMYK" || image.as_bytes() == stored.as_bytes(), "{name}");
        let srgb = codec.run(Decode::new(&jpeg).to_srgb(true)).unwrap();
        let with_the_originals = best().metadata(Metadata::read(&jpeg));
        let blank =
            || HostImage::zeros(Layout::new(SIZE.0, SIZE.1, PixelFormat::Rgb).unwrap()).unwrap();
        let mut borrowed = blank();
        codec.run(Decode::new(&jpeg).write_to(borrowed.view_mut())).unwrap();
        let mut files = vec![
            codec.encode(&image, &best()),
            codec.encode(&image, &with_the_originals),
            codec.encode(&srgb, &with_the_originals),
            codec.encode(&borrowed, &best()),
            codec.encode(codec.run(Decode::new(&jpeg).write_to(blank())).unwrap(), &best()),
            codec.encode(codec.run(Decode::from_pixels(&image)).unwrap(), &best()),
        ];
        if let Some(stream) = setup.stream() {
            let on_device = codec.run(Decode::new(&jpeg).on_device()).unwrap();
            files.push(codec.encode(on_device.to_host(&stream).unwrap(), &best()));
            files.push(codec.encode(on_device, &best()));
        }
        let mut files = Vec::from_iter(files.into_iter().map(|file| file.unwrap().into_vec()));
        for keep in [KeepMetadata::None, KeepMetadata::Color, KeepMetadata::All] {
            let file =
                codec.run(Convert::new(Decode::new(&jpeg), &best()).keep_metadata(keep)).unwrap();
            assert_eq!(Vec::from_iter(file.lost_metadata()), [""; 0], "{name}");
            assert!(
                keep != KeepMetadata::None || Metadata::read(file.as_bytes()).icc_profile.is_none()
            );
            files.push(file.into_vec());
        }
        for (way, file) in files.iter().enumerate() {
            let gap = mean_gap(&shown(file), &expected);
            assert!(gap < 1.5, "{name}, way {way}: {gap}");
        }
    }
}

fn the_orientation_is_applied_once(setup: &Setup) {
    let codec = &setup.codec;
    let plain = Kind::named("444").jpeg(SIZE, 1);
    let mut originals =
        Vec::from_iter([2, 3, 6, 8].map(|orientation| oriented(&plain, orientation)));
    originals.push(with_xmp(&plain, "tiff:Orientation=\"6\"", ""));
    for jpeg in &originals {
        let expected = shown(jpeg);
        let tagged = best().metadata(Metadata::read(jpeg));
        let stored = Decode::new(jpeg).apply_orientation(false);
        for decode in [Decode::new(jpeg), stored] {
            let image = codec.run(decode.clone()).unwrap();
            for options in [&best(), &tagged] {
                let encoded = codec.encode(&image, options).unwrap().into_vec();
                let converted =
                    codec.run(Convert::new(decode.clone(), options)).unwrap().into_vec();
                assert!(
                    [encoded, converted].iter().all(|file| mean_gap(&shown(file), &expected) < 1.5)
                );
            }
        }
    }
}

#[test]
fn only_pixels_that_are_upright_lose_the_callers_orientation() {
    let codec = cpu();
    let jpeg = oriented(&Kind::named("444").jpeg(SIZE, 1), 6);
    let orientation = |file: &[u8]| Info::read(file).unwrap().orientation();
    let blank = |width, height| {
        HostImage::zeros(Layout::new(width, height, PixelFormat::Rgb).unwrap()).unwrap()
    };
    let tagged = best().metadata(Metadata::read(&jpeg));
    let of_camera = codec.encode(blank(SIZE.0, SIZE.1), &tagged).unwrap();
    let turned = codec.encode(blank(SIZE.1, SIZE.0), &tagged).unwrap();
    assert_eq!(
        [of_camera, turned].map(|file| orientation(file.as_bytes())),
        [Orientation::Rotate90, Orientation::Normal]
    );

    let mut other = Metadata::default();
    other.exif = Some(exif(3));
    let file = codec.encode(codec.decode(&jpeg).unwrap(), &best().metadata(other)).unwrap();
    assert_eq!(orientation(file.as_bytes()), Orientation::Rotate180);

    let by_hand = Decode::new(&jpeg).apply_orientation(false).rotate(Rotation::Clockwise90);
    for keep in [KeepMetadata::Color, KeepMetadata::All] {
        let file = codec.run(Convert::new(by_hand.clone(), &best()).keep_metadata(keep)).unwrap();
        assert_eq!(orientation(file.as_bytes()), Orientation::Normal);
    }
}

#[test]
fn no_tag_names_the_old_colours_after_a_conversion() {
    let attributes = "photoshop:ICCProfile='Adobe RGB' exif:ColorSpace='65535' exifEX:InteroperabilityIndex='R03'";
    let jpeg =
        with_xmp(&with_exif(&Kind::named("444").jpeg(SIZE, 1), &adobe_rgb_exif()), attributes, "");
    let convert = Convert::new(Decode::new(&jpeg).to_srgb(true), &best());
    let metadata =
        Metadata::read(cpu().run(convert.keep_metadata(KeepMetadata::All)).unwrap().as_bytes());
    assert!(!Metadata::read(&jpeg).is_srgb() && metadata.is_srgb());
    let gamma_tag = 0xA500u16.to_le_bytes();
    assert!(!metadata.exif.unwrap().windows(2).any(|pair| pair == gamma_tag));
    let xmp = String::from_utf8(metadata.xmp.unwrap()).unwrap();
    assert!(
        xmp.contains("exif:ColorSpace=\"1\"") && !xmp.contains("Adobe RGB") && !xmp.contains("R03"),
        "{xmp}"
    );
}

#[test]
fn sizes_in_xmp_follow_a_resize() {
    let attributes = "GPano:CroppedAreaImageWidthPixels='48' GPano:FullPanoHeightPixels='128' GPano:PoseHeadingDegrees='90'";
    let elements = "<GPano:CroppedAreaLeftPixels>20</GPano:CroppedAreaLeftPixels>\
        <mwg-rs:Regions><mwg-rs:AppliedToDimensions stDim:w='48' stDim:h='32'/></mwg-rs:Regions>";
    let jpeg = with_xmp(&Kind::named("444").jpeg(SIZE, 1), attributes, elements);
    let convert = Convert::new(Decode::new(&jpeg).resize(24, 8), &best());
    let file = cpu().run(convert.keep_metadata(KeepMetadata::All)).unwrap();
    let xmp = String::from_utf8(Metadata::read(file.as_bytes()).xmp.unwrap()).unwrap();
    for part in [
        "WidthPixels=\"24\"",
        "HeightPixels=\"32\"",
        "Degrees=\"90\"",
        "LeftPixels>10<",
        "w=\"24\" stDim:h=\"8\"",
    ] {
        assert!(xmp.contains(part), "{part} in {xmp}");
    }
}

#[test]
fn a_lost_gain_map_is_named_by_default() {
    let attributes = "xmlns:hdrgm='http://ns.adobe.com/hdr-gain-map/1.0/' hdrgm:Version='1.0'";
    let jpeg = with_xmp(&Kind::named("420").jpeg(SIZE, 1), attributes, "");
    let file = cpu().run(Convert::new(Decode::new(&jpeg), &best())).unwrap();
    assert!(file.lost_metadata().any(|what| what.contains("gain map")));
}

#[test]
fn the_image_crate_gets_srgb_and_the_whole_range() {
    let codec = cpu();
    let deep =
        codec.run(Decode::new(deep_lossless(&[0, 2048, 4095], (3, 1))).format(PixelFormat::Gray));
    let deep = image::DynamicImage::try_from(deep.unwrap().into_image()).unwrap();
    assert_eq!(deep.to_luma8().into_raw(), [0, 128, 255]);
    for (name, jpeg) in profiled() {
        let image =
            image::DynamicImage::try_from(codec.decode(&jpeg).unwrap().into_image()).unwrap();
        assert_close(image.as_bytes(), &shown(&jpeg), 1, name);
    }
}
