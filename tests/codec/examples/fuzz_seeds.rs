//! Writes what a fuzz target starts from into a folder: `fuzz_seeds decode|profile FOLDER`.

use std::error::Error;
use std::path::Path;

use moxcms::{
    ColorProfile, DataColorSpace, LutMultidimensionalType, LutStore, LutWarehouse, Matrix3d,
    ToneReprCurve, Vector3d,
};
use nvjpeg_tests::metadata::{
    camera_exif, press_profile, with_exif, with_extended_xmp, with_iptc, with_xmp,
};
use nvjpeg_tests::pictures::turbo::Subsampling::S444;
use nvjpeg_tests::pictures::turbo::precision::{compress_12bit, compress_lossless_arbitrary};
use nvjpeg_tests::pictures::{KINDS, oriented, scene};

fn main() -> Result<(), Box<dyn Error>> {
    match Vec::from_iter(std::env::args()).as_slice() {
        [_, target, folder] if target == "decode" => write_pictures(folder.as_ref()),
        [_, target, folder] if target == "profile" => write_profiles(folder.as_ref()),
        _ => Err("name a target, `decode` or `profile`, and a folder".into()),
    }
}

/// Small JPEGs of every kind, each with a last byte for the fuzzer's options.
fn write_pictures(folder: &Path) -> Result<(), Box<dyn Error>> {
    let deep =
        Vec::from_iter(scene((9, 9), 3, 9, 0).into_iter().map(|sample| u16::from(sample) * 16));
    let mut files = Vec::from_iter(KINDS.iter().map(|kind| oriented(&kind.jpeg((26, 18), 0), 6)));
    files.push(compress_12bit(
        &Vec::from_iter(deep.iter().map(|&sample| sample as i16)),
        9,
        9,
        3,
        80,
        S444,
    )?);
    files.push(compress_lossless_arbitrary(&deep, 9, 9, 3, 12, 4, 1)?);
    files.push(compress_lossless_arbitrary(&deep, 27, 9, 1, 16, 7, 0)?);
    let tiny = KINDS[0].jpeg((8, 8), 0);
    let described = [
        with_iptc(&with_exif(&tiny, &camera_exif(6, 9))),
        with_extended_xmp(&tiny, "<xmp:Thumbnails>/9j/</xmp:Thumbnails>", 2),
        with_xmp(
            &tiny,
            "tiff:Orientation=\"3\" hdrgm:Version='1'",
            "<t:ImageWidth>8</t:ImageWidth>",
        ),
    ];
    for (number, file) in described.iter().enumerate() {
        for choice in [4 << 3, 5 << 3] {
            std::fs::write(
                folder.join(format!("metadata-{number}-{choice}")),
                [file, &[choice][..]].concat(),
            )?;
        }
    }
    for (number, mut file) in files.into_iter().enumerate() {
        file.push(0);
        std::fs::write(folder.join(format!("seed-{number}")), file)?;
    }
    Ok(())
}

/// ICC profiles with each kind of curve and table.
fn write_profiles(folder: &Path) -> Result<(), Box<dyn Error>> {
    let mut sampled = ColorProfile::new_adobe_rgb();
    sampled.red_trc = Some(ToneReprCurve::Lut(vec![0, 4000, 20_000, 65_535]));
    let profiles = [
        ColorProfile::new_srgb(),
        ColorProfile::new_display_p3(),
        ColorProfile::new_gray_with_gamma(1.8),
        sampled,
        tabulated(DataColorSpace::Rgb, 3),
        tabulated(DataColorSpace::Cmyk, 4),
    ];
    for (number, profile) in profiles.iter().enumerate() {
        std::fs::write(folder.join(format!("seed-{number}")), profile.encode()?)?;
    }
    Ok(std::fs::write(folder.join("press"), press_profile())?)
}

/// A profile with version 4's table, of two nodes a side.
fn tabulated(space: DataColorSpace, channels: u8) -> ColorProfile {
    let curves = |count: u8| vec![ToneReprCurve::Parametric(vec![1.0]); count.into()];
    let mut grid_points = [0; 16];
    grid_points[..channels.into()].fill(2);
    let nodes = (0..3 << channels).map(|index| 20_000 + 500 * index);
    let mut profile = ColorProfile::default();
    profile.color_space = space;
    profile.pcs = DataColorSpace::Lab;
    profile.lut_a_to_b_perceptual = Some(LutWarehouse::Multidimensional(LutMultidimensionalType {
        num_input_channels: channels,
        num_output_channels: 3,
        grid_points,
        clut: Some(LutStore::Store16(nodes.collect())),
        a_curves: curves(channels),
        b_curves: curves(3),
        m_curves: curves(3),
        matrix: Matrix3d::IDENTITY,
        bias: Vector3d::default(),
    }));
    profile
}
