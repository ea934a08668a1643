//! Writes small JPEGs of every kind into a folder, each with a last byte for the fuzzer's options.

use nvjpeg_tests::metadata::{camera_exif, with_exif, with_extended_xmp, with_iptc, with_xmp};
use nvjpeg_tests::pictures::turbo::Subsampling::S444;
use nvjpeg_tests::pictures::turbo::precision::{compress_12bit, compress_lossless_arbitrary};
use nvjpeg_tests::pictures::{KINDS, oriented, scene};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = std::path::PathBuf::from(std::env::args_os().nth(1).ok_or("name a folder")?);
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
