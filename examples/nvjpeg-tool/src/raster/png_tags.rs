//! A PNG's EXIF and XMP. The decoder sees only the chunks before the pixels, and many programs write
//! these after them.

use nvjpeg::Metadata;

use super::MOST_METADATA_BYTES;

const SIGNATURE_BYTES: usize = 8;

/// Each chunk's name and data.
fn chunks(png: &[u8]) -> impl Iterator<Item = (&[u8; 4], &[u8])> {
    let mut rest = png.get(SIGNATURE_BYTES..).unwrap_or_default();
    std::iter::from_fn(move || {
        let (length, chunk) = rest.split_first_chunk()?;
        let (name, chunk) = chunk.split_first_chunk()?;
        let (data, after) = chunk.split_at_checked(u32::from_be_bytes(*length) as usize)?;
        rest = after.get(4..)?;
        Some((name, data))
    })
}

/// The first text with this keyword.
fn text(png: &[u8], keyword: &str) -> Option<Vec<u8>> {
    let (is_compressed, text) = chunks(png).find_map(|(name, data)| {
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
fn raw_profile(png: &[u8]) -> Option<Vec<u8>> {
    let text = text(png, "Raw profile type exif")?;
    let lines = text.splitn(4, |&byte| byte == b'\n').nth(3)?;
    let digits = Vec::from_iter(lines.iter().filter_map(|&digit| char::from(digit).to_digit(16)));
    Some(digits.chunks_exact(2).map(|pair| (pair[0] << 4 | pair[1]) as u8).collect())
}

pub fn read(png: &[u8]) -> Metadata {
    let exif = chunks(png).find(|(name, _)| *name == b"eXIf");
    let mut metadata = Metadata::default();
    metadata.exif = exif.map(|(_, data)| data.to_vec()).or_else(|| raw_profile(png));
    metadata.xmp = text(png, "XML:com.adobe.xmp");
    metadata
}
