//! The right pixels, for every kind of 8-bit file.

use nvjpeg::{
    Chroma, ColorSpace, Decode, Encode, EncodeOptions, Engine, ErrorKind, HostImage, Layout,
    PixelFormat, Subsampling,
};
use nvjpeg_tests::pictures::{
    KINDS, Kind, find_marker, psnr, reference, scene, turbo, with_segment,
};

use crate::{Setup, assert_close};

on_every_engine!(
    every_kind_in_one_batch,
    long_scans_and_long_sides,
    oddities_are_tidied,
    tiles_take_their_tables_and_colours_from_outside,
    nearest_chroma,
    every_chroma_value
);

/// Our own decoders are exact, and nvJPEG's round differently.
#[track_caller]
fn assert_right(
    image: &nvjpeg::Decoded<nvjpeg::HostImage>,
    expected: &[u8],
    context: impl std::fmt::Debug,
) {
    let tolerance = if matches!(image.engine(), Engine::Native | Engine::Cpu) { 0 } else { 5 };
    assert_close(image.as_bytes(), expected, tolerance, &context);
    assert!(psnr(image.as_bytes(), expected) >= 40.0, "{context:?}");
}

fn every_kind_in_one_batch(setup: &Setup) {
    let sizes = [(1, 1), (3, 5), (17, 9), (33, 47), (104, 72)];
    let cases = Vec::from_iter(
        KINDS.iter().flat_map(|kind| sizes.map(|size| (kind, size, kind.jpeg(size, 1)))),
    );
    for ((kind, size, jpeg), result) in
        cases.iter().zip(setup.codec.batch(cases.iter().map(|case| Decode::new(&case.2))))
    {
        match result {
            Ok(image) => {
                assert_eq!(
                    ((image.width(), image.height()), image.engine()),
                    (*size, setup.engine.unwrap_or(Engine::Native))
                );
                setup.assert_own_kind(&image, kind, size);
                assert_right(&image, &reference(jpeg), (kind.name, size));
            }
            Err(error) => assert!(
                setup.uses_nvjpeg() && !kind.is_plain && error.kind() == ErrorKind::Unsupported,
                "{} {size:?}: {error}",
                kind.name
            ),
        }
    }
}

fn long_scans_and_long_sides(setup: &Setup) {
    let noise = Kind::named("444").encode(&scene((400, 300), 3, 255, 2), (400, 300));
    let flat = Kind::named("420").encode(&vec![77; 1600 * 900 * 3], (1600, 900));
    let mut files = vec![
        noise,
        flat,
        Kind::named("restarts").jpeg((640, 400), 3),
        Kind::named("422").jpeg((801, 403), 4),
    ];
    if !setup.uses_nvjpeg() {
        files.extend([(65_500, 2), (2, 65_500)].map(|size| Kind::named("420").jpeg(size, 5)));
    }
    for (number, (jpeg, image)) in
        files.iter().zip(setup.codec.batch(files.iter().map(Decode::new))).enumerate()
    {
        let image = image.unwrap();
        setup.assert_own_work(&image, true, number);
        assert_right(&image, &reference(jpeg), number);
    }
}

/// `jpeg` without its segments of this code, and those segments.
fn cut_out(jpeg: &[u8], code: u8) -> (Vec<u8>, Vec<u8>) {
    let (mut rest, mut removed) = (jpeg.to_vec(), Vec::new());
    while let Some(at) =
        rest[..find_marker(&rest, 0xDA)].windows(2).position(|pair| pair == [0xFF, code])
    {
        let length = usize::from(u16::from_be_bytes([rest[at + 2], rest[at + 3]]));
        removed.extend(rest.drain(at..at + 2 + length));
    }
    (rest, removed)
}

fn oddities_are_tidied(setup: &Setup) {
    let jpeg = Kind::named("420").jpeg((70, 50), 6);
    let (frame, plain) = (find_marker(&jpeg, 0xC0), setup.codec.decode(&jpeg).unwrap());
    let oddities = [
        ("junk", [&jpeg[..frame], b"junk\xFF\0\xFF\xFF", &jpeg[frame..]].concat()),
        ("a comment of length 0", [&jpeg[..frame], b"\xFF\xFE\0\0", &jpeg[frame..]].concat()),
        ("broken EXIF", with_segment(&jpeg, 0xE1, b"Exif\0\0MM\0*\xFF\xFF\xFF\xFF")),
        ("a short Adobe segment", with_segment(&jpeg, 0xEE, b"Adobe")),
        ("a thumbnail", with_segment(&jpeg, 0xE1, &Kind::named("gray").jpeg((8, 8), 0))),
        ("no Huffman tables", cut_out(&jpeg, 0xC4).0),
        ("a second picture", [jpeg.clone(), Kind::named("444").jpeg((9, 9), 0)].concat()),
    ];
    for (name, odd) in oddities {
        let image = setup.codec.decode(&odd).unwrap();
        assert_eq!(
            (image.as_bytes(), image.engine(), image.entropy_on_gpu()),
            (plain.as_bytes(), plain.engine(), plain.entropy_on_gpu()),
            "{name}"
        );
    }
}

fn tiles_take_their_tables_and_colours_from_outside(setup: &Setup) {
    let jpeg = Kind::named("444").jpeg((40, 40), 7);
    let (tile, quantization) = cut_out(&jpeg, 0xDB);
    let tables = [b"\xFF\xD8".as_slice(), &quantization, b"\xFF\xD9"].concat();
    assert!(
        setup
            .codec
            .decode(&tile)
            .unwrap_err()
            .to_string()
            .contains("quantization table is missing")
    );
    assert_right(
        &setup.codec.run(Decode::new(&tile).tables(&tables)).unwrap(),
        &reference(&jpeg),
        "tables",
    );

    let planes = turbo::decompress_raw(&jpeg).unwrap().planes;
    let unconverted = Vec::from_iter((0..40 * 40 * 3).map(|index| planes[index % 3][index / 3]));
    assert_right(
        &setup.codec.run(Decode::new(&jpeg).color_space(ColorSpace::Rgb)).unwrap(),
        &unconverted,
        "RGB",
    );
    assert_eq!(
        setup.codec.run(Decode::new(&jpeg).color_space(ColorSpace::Cmyk)).unwrap_err().kind(),
        ErrorKind::InvalidArgument
    );
}

fn nearest_chroma(setup: &Setup) {
    let files = ["420", "422", "444", "gray"].map(|kind| Kind::named(kind).jpeg((75, 51), 8));
    for (jpeg, image) in files
        .iter()
        .zip(setup.codec.batch(files.iter().map(|jpeg| Decode::new(jpeg).chroma(Chroma::Nearest))))
    {
        let expected = turbo::Decoder::new(jpeg)
            .unwrap()
            .with_fast_upsample(true)
            .with_output_format(turbo::PixelFormat::Rgb)
            .decode_image();
        assert_right(&image.unwrap(), &expected.unwrap().data, jpeg.len());
    }
}

/// The kernels' factors are shorter than libjpeg's, and must round alike where photos seldom reach.
fn every_chroma_value(setup: &Setup) {
    // A flat block for each value, in rows of such lumas that one of them leaves each colour unclamped.
    let plane = |sample: fn(usize, usize) -> usize| {
        (0..16 * 2048).map(move |index| sample(index % 2048 / 8, index / 2048 / 8) as u8)
    };
    let planes =
        [plane(|_, row| 255 * row), plane(|column, _| column), plane(|column, _| 255 - column)];
    let layout = Layout::new(2048, 16, PixelFormat::Yuv(Subsampling::S444)).unwrap();
    let image = HostImage::from_vec(planes.into_iter().flatten().collect(), layout).unwrap();
    let options = EncodeOptions::new().quality(100).subsampling(Subsampling::S444);
    let file = Setup::new(Some(Engine::Cpu)).codec.run(Encode::new(&image, &options)).unwrap();
    let jpeg = file.as_bytes();
    assert_right(&setup.codec.run(Decode::new(jpeg)).unwrap(), &reference(jpeg), "chroma");
}
