//! What is refused before any engine sees it.

use nvjpeg::{
    Codec, ColorSpace, Decode, Engine, ErrorKind, Info, Limits, Orientation, Process, Subsampling,
};
use nvjpeg_tests::pictures::{Kind, claiming, find_marker, oriented, scene, turbo, with_segment};

use crate::Setup;

on_every_engine!(floods_of_pixels_and_scans);

fn floods_of_pixels_and_scans(setup: &Setup) {
    let mut huge = Kind::named("420").jpeg((8, 8), 0);
    let frame = find_marker(&huge, 0xC0);
    huge[frame + 5..frame + 9].copy_from_slice(&[0xFF, 0xDC, 0xFF, 0xDC]);
    let error = setup.codec.decode(&huge).unwrap_err();
    assert!(
        error.kind() == ErrorKind::Limit && error.to_string().contains("max_pixels"),
        "{error}"
    );

    let wide = Decode::new(Kind::named("420").jpeg((4000, 8), 0));
    assert_eq!(setup.codec.run(wide.resize(1, 1 << 24)).unwrap_err().kind(), ErrorKind::Limit);

    let jpeg = Kind::named("progressive").jpeg((8, 8), 0);
    let last = jpeg.windows(2).rposition(|pair| pair == [0xFF, 0xDA]).unwrap();
    let flood =
        [&jpeg[..last], &jpeg[last..jpeg.len() - 2].repeat(100_000), &[0xFF, 0xD9]].concat();
    let error = setup.codec.decode(&flood).unwrap_err();
    let never_reads_it = matches!(setup.engine, Some(Engine::Hardware | Engine::Gpu));
    assert!(
        never_reads_it
            || (error.kind() == ErrorKind::Limit && error.to_string().contains("max_scans")),
        "{error}"
    );
}

#[test]
fn each_limit_is_named_and_adjustable() {
    let jpeg = with_segment(&Kind::named("progressive").jpeg((20, 10), 0), 0xFE, &[0; 978]);
    let decode =
        |limits| Codec::builder().engine(Engine::Cpu).limits(limits).build().unwrap().decode(&jpeg);
    let limits = [
        ("max_pixels", 200),
        ("max_input_bytes", jpeg.len()),
        ("max_scans", 10),
        ("max_work", 56),
        ("max_metadata_bytes", 1000),
    ];
    for (name, enough) in limits {
        let with = |value: usize| match name {
            "max_pixels" => Limits::new().max_pixels(value as u64),
            "max_input_bytes" => Limits::new().max_input_bytes(value),
            "max_work" => Limits::new().max_work(value as u64),
            "max_scans" => Limits::new().max_scans(value),
            _ => Limits::new().max_metadata_bytes(value),
        };
        decode(with(enough)).unwrap();
        assert!(
            decode(with(enough - 1))
                .unwrap_err()
                .to_string()
                .ends_with(&format!("{name} = {}", enough - 1))
        );
    }
}

#[test]
fn other_formats_are_named() {
    let codec = Setup::new(Some(Engine::Cpu)).codec;
    let files: [(&[u8], _); 6] = [
        (b"", "the file is empty"),
        (b"\x89PNG\r\n\x1a\n", "it is a PNG image"),
        (b"RIFF\0\0\0\0WEBPVP8 ", "it is a WebP image"),
        (b"\0\0\0\x18ftypheic", "it is a HEIC image"),
        (b"\xEF\xBB\xBF\n <!DOCTYPE html>", "it is an HTML page"),
        (b"\x1b[2J", "it starts with [1B, 5B, 32, 4A], not [FF, D8]"),
    ];
    for (bytes, what) in files {
        let error = codec.run(Decode::new(bytes).name("a.jpg")).unwrap_err();
        assert_eq!(
            (error.kind(), error.to_string()),
            (ErrorKind::NotJpeg, format!("a.jpg: not a JPEG: {what}"))
        );
    }
}

#[test]
fn the_header_is_read_without_a_codec() {
    let info =
        Info::read(&oriented(&Kind::named("progressive restarts").jpeg((20, 10), 0), 6)).unwrap();
    assert_eq!(
        (info.width(), info.height(), info.upright_size(), info.orientation()),
        (20, 10, (10, 20), Orientation::Rotate90)
    );
    assert_eq!(
        (info.color_space(), info.subsampling(), info.process(), info.precision()),
        (ColorSpace::YCbCr, Some(Subsampling::S422), Process::Progressive, 8)
    );
    assert_eq!(
        Info::read(&oriented(&Kind::named("cmyk").jpeg((8, 8), 0), 9))
            .map(|info| (info.color_space(), info.orientation()))
            .unwrap(),
        (ColorSpace::Cmyk, Orientation::Normal)
    );
}

#[test]
fn repeated_arithmetic_scans_are_refused() {
    let jpeg = Kind::named("progressive arithmetic").jpeg((8, 8), 0);
    let last = jpeg.windows(2).rposition(|pair| pair == [0xFF, 0xDA]).unwrap();
    let repeated = [&jpeg[..jpeg.len() - 2], &jpeg[last..]].concat();
    assert_eq!(
        Setup::new(Some(Engine::Cpu)).codec.decode(&repeated).unwrap_err().kind(),
        ErrorKind::Malformed
    );
}

#[test]
fn tiny_files_that_would_take_long_meet_the_limit_on_work() {
    let codec = Codec::builder().engine(Engine::Cpu).build().unwrap();
    let jpeg = claiming("progressive gray", 16_384);
    let last = jpeg.windows(2).rposition(|pair| pair == [0xFF, 0xDA]).unwrap();
    let many_scans =
        [&jpeg[..last], &jpeg[last..jpeg.len() - 2].repeat(99), &[0xFF, 0xD9]].concat();
    assert!(codec.decode(&many_scans).unwrap_err().to_string().ends_with("max_work = 134217728"));

    // Its blocks are within the limit, but not the coefficients that it goes on to make of no data.
    let limits = Limits::new().max_work(100_000);
    let codec = Codec::builder().engine(Engine::Cpu).limits(limits).build().unwrap();
    let noise = Kind::named("arithmetic").jpeg((1024, 1024), 3);
    codec.decode(&noise).unwrap();
    let cut_at = |length: usize| codec.decode([&noise[..length], &[0xFF, 0xD9]].concat()).err();
    assert!((300..400).filter_map(cut_at).any(|error| error.kind() == ErrorKind::Limit));

    // The usual early end of each restart interval does not count.
    let samples = scene((256, 256), 3, 20, 0);
    let encoder = turbo::Encoder::new(&samples, 256, 256, turbo::PixelFormat::Rgb);
    codec
        .decode(encoder.arithmetic(true).progressive(true).restart_blocks(1).encode().unwrap())
        .unwrap();
}

#[test]
fn absurd_settings_are_errors() {
    for builder in [Codec::builder().threads(usize::MAX), Codec::builder().host_memory(0)] {
        assert_eq!(builder.build().unwrap_err().kind(), ErrorKind::InvalidArgument);
    }
}

#[test]
fn an_output_with_an_endless_side_is_refused_while_planning() {
    let codec = Codec::builder().engine(Engine::Cpu).build().unwrap();
    let jpeg = Kind::named("420").jpeg((8, 8), 0);
    for (width, height) in [(16_000_000, 1), (1, 65_501)] {
        let options = nvjpeg::TensorOptions::new(width, height);
        let errors = [
            codec.run(Decode::new(&jpeg).resize(width, height)).err(),
            codec.run(Decode::new(&jpeg).cover(width, height)).err(),
            codec.run(nvjpeg::ToTensor::on_host::<u8>([Decode::new(&jpeg)], &options)).err(),
        ];
        assert_eq!(errors.map(|error| Some(error?.kind())), [Some(ErrorKind::Limit); 3]);
    }
    assert_eq!(codec.run(Decode::new(&jpeg).resize(65_500, 1)).unwrap().width(), 65_500);
}
