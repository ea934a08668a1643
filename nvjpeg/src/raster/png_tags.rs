//! A PNG's EXIF, XMP and density.

use super::MOST_METADATA_BYTES;
use super::png_chunks::Chunks;
use crate::{Density, Metadata, Orientation};

/// The keywords of texts.
const EXIF: &str = "Raw profile type exif";
const XMP: &str = "XML:com.adobe.xmp";
const INCHES_IN_A_METRE: f64 = 1.0 / 0.0254;

/// The first text with this keyword.
fn text(png: &Chunks, keyword: &str) -> Option<Vec<u8>> {
    let (is_compressed, text) = png.iter().find_map(|(name, data)| {
        match (name, data.strip_prefix(keyword.as_bytes())?) {
            (b"tEXt", [0, text @ ..]) => Some((false, text)),
            (b"zTXt", [0, _, text @ ..]) => Some((true, text)),
            // A language and a translated keyword come first.
            (b"iTXt", [0, flag, _, rest @ ..]) => {
                Some((*flag != 0, rest.splitn(3, |&byte| byte == 0).nth(2)?))
            }
            _ => None,
        }
    })?;
    match is_compressed {
        true => fdeflate::decompress_to_vec_bounded(text, MOST_METADATA_BYTES).ok(),
        false => Some(text.to_vec()),
    }
}

/// ImageMagick's form: three lines of heading, then hexadecimal digits.
fn raw_profile(png: &Chunks) -> Option<Vec<u8>> {
    let text = text(png, EXIF)?;
    let lines = text.splitn(4, |&byte| byte == b'\n').nth(3)?;
    let digits = Vec::from_iter(lines.iter().filter_map(|&digit| char::from(digit).to_digit(16)));
    Some(digits.chunks_exact(2).map(|pair| (pair[0] << 4 | pair[1]) as u8).collect())
}

pub fn metadata(png: &Chunks) -> Metadata {
    let mut metadata = Metadata::default();
    metadata.exif = png.find(b"eXIf").map(<[u8]>::to_vec).or_else(|| raw_profile(png));
    metadata.xmp = text(png, XMP);
    metadata
}

/// The names of what it has besides those.
pub fn others(png: &Chunks) -> Vec<String> {
    let is_other_text = |(name, data): (&[u8; 4], &[u8])| {
        name.ends_with(b"Xt") && ![EXIF, XMP].iter().any(|known| data.starts_with(known.as_bytes()))
    };
    let text = png.iter().any(is_other_text).then_some("the PNG's text");
    let density = png.find(b"pHYs").map(|_| "the PNG's density");
    text.into_iter().chain(density).map(String::from).collect()
}

/// That of the upright picture.
pub fn density(png: &Chunks, orientation: Orientation) -> Option<Density> {
    let mut sides = png.numbers::<2>(b"pHYs").filter(|sides| !sides.contains(&0))?.map(f64::from);
    if orientation.swaps_axes() {
        sides.reverse();
    }
    let larger = sides[0].max(sides[1]);
    let most = f64::from(u16::MAX);
    let per_inch = |side: f64| (side / INCHES_IN_A_METRE).round();
    let is_metric = png.find(b"pHYs")?.get(8) == Some(&1);
    if is_metric && sides.iter().all(|&side| (1.0..=most).contains(&per_inch(side))) {
        return Some(Density::PerInch(per_inch(sides[0]) as u16, per_inch(sides[1]) as u16));
    }
    let [across, down] = sides.map(|side| (side * (most / larger).min(1.0)).round() as u16);
    (across != down).then_some(Density::Relative(across, down))
}
