//! What the tool makes of unusual files.

mod common;

use std::fs;

use common::{folder_with, tool};
use image::ColorType;
use nvjpeg_tests::metadata::{camera_exif, with_exif};
use nvjpeg_tests::pictures::{Kind, exif, lossless, scene, with_segment};
use nvjpeg_tests::seeded::joined;
use tempfile::TempDir;

fn folder_of(name: &str, bytes: &[u8]) -> TempDir {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join(name), bytes).unwrap();
    folder
}

#[test]
fn lossless_files_of_8_bits_keep_their_depth_and_their_components() {
    for (count, color) in
        (1..).zip([ColorType::L8, ColorType::La8, ColorType::Rgb8, ColorType::Rgba8])
    {
        let planes = Vec::from_iter((0..count).map(|seed| scene((9, 7), 1, 90, seed as u64)));
        let files = Vec::from_iter(planes.iter().map(|plane| (lossless(plane, (9, 7), 1), (1, 1))));
        let jpeg = with_segment(&joined(&files, (9, 7)), 0xE0, b"JFIF\0\x01\x01\0\0\x01\0\x01\0\0");
        let folder = folder_of("a.jpg", &jpeg);
        assert_eq!(tool(&folder, "info a.jpg").0, 0);
        for command in ["decode", "convert"].into_iter().filter(|_| count == 3) {
            let (status, _, warning) = tool(&folder, &format!("{command} a.jpg --out out"));
            assert!(
                status == 0
                    && warning.starts_with("warning: ")
                    && warning.contains("--color-space")
            );
        }

        let stated = if count == 3 { " --color-space rgb" } else { "" };
        for format in ["png", "pnm"] {
            let (status, _, errors) = tool(
                &folder,
                &format!("decode a.jpg --out out --overwrite --format {format}{stated}"),
            );
            assert_eq!((status, &*errors), (0, ""));
            let image = image::open(folder.path().join("out/a").with_extension(format)).unwrap();
            let samples = Vec::from_iter((0..63 * count).map(|at| planes[at % count][at / count]));
            assert_eq!((image.color(), image.as_bytes()), (color, &samples[..]));
        }
        assert_eq!(tool(&folder, "encode out/a.png --out again").0, 0);
    }
}

#[test]
fn a_png_is_turned_upright_wherever_its_exif_is() {
    let mut png = std::io::Cursor::new(Vec::new());
    let left_is_white = image::RgbaImage::from_fn(32, 16, |x, _| {
        if x < 16 { [255; 4] } else { [0, 0, 0, 255] }.into()
    });
    left_is_white.write_to(&mut png, image::ImageFormat::Png).unwrap();
    let png = png.into_inner();
    let hex = String::from_iter(
        [b"Exif\0\0".to_vec(), exif(6)].concat().iter().map(|byte| format!("{byte:02x}")),
    );
    let profile = fdeflate::compress_to_vec(format!("\nexif\n      32\n{hex}\n").as_bytes());
    let chunks = [
        [b"eXIf".as_slice(), &exif(6)].concat(),
        [b"zTXtRaw profile type exif\0\0".as_slice(), &profile].concat(),
        b"iTXtXML:com.adobe.xmp\0\0\0\0\0<tiff:Orientation>6</tiff:Orientation>".to_vec(),
    ];
    let chunks = chunks.map(|chunk| {
        [
            &(chunk.len() as u32 - 4).to_be_bytes(),
            &chunk[..],
            &crc32fast::hash(&chunk).to_be_bytes(),
        ]
        .concat()
    });
    // After the header, and after the pixels.
    for (at, chunk) in
        [33, png.len() - 12].into_iter().flat_map(|at| chunks.clone().map(|chunk| (at, chunk)))
    {
        let folder = folder_of("a.png", &[&png[..at], &chunk, &png[at..]].concat());
        assert_eq!(tool(&folder, "encode a.png --out jpg").0, 0);
        assert_eq!(tool(&folder, "decode jpg --out png").0, 0);
        let upright = image::open(folder.path().join("png/a.png")).unwrap().into_luma8();
        assert_eq!(
            (upright.dimensions(), upright[(8, 4)].0, upright[(8, 28)].0),
            ((16, 32), [255], [0])
        );
    }
}

#[test]
fn metadata_that_is_not_kept_is_reported() {
    let folder =
        folder_of("a.jpg", &with_exif(&Kind::named("420").jpeg((64, 48), 0), &camera_exif(1, 9)));
    let (status, _, warnings) =
        tool(&folder, "convert a.jpg --out out --metadata all --crop 0,0,20,30");
    assert!(
        status == 0 && warnings.contains("warning: a.jpg: not kept: the EXIF thumbnail\n"),
        "{warnings}"
    );
    assert_eq!(tool(&folder, "convert a.jpg --out other --crop 0,0,20,30").2, "");
}

#[test]
fn a_damaged_file_fails_unless_that_is_allowed() {
    let mut jpeg = Kind::named("420").jpeg((400, 400), 0);
    jpeg[9000..13_096].fill(0);
    let folder = folder_of("a.jpg", &jpeg);
    for command in ["decode", "convert"] {
        let (status, _, errors) = tool(&folder, &format!("{command} a.jpg --out out"));
        assert!(status == 1 && errors.contains("the file is damaged"), "{errors}");
        let (status, out, errors) =
            tool(&folder, &format!("{command} a.jpg --out out --allow-damaged"));
        assert_eq!((status, &*errors), (0, "warning: a.jpg: the file is damaged\n"));
        assert!(out.ends_with("; 1 damaged\n"), "{out}");
    }
}

#[test]
fn convert_takes_other_formats_but_not_beside_their_jpeg() {
    let folder = folder_with(&["in/a.jpg", "other/b.jpg"]);
    assert_eq!(tool(&folder, "decode in other --out in").0, 0);
    let (status, _, errors) = tool(&folder, "convert in --out out --fit 9x9");
    assert!(status == 0 && errors.contains("a.png: passed over"), "{errors}");
    assert_eq!(tool(&folder, "info out/a.jpg out/b.jpg").0, 0);
}
