use super::exif;
use super::marker::{self, APP0, APP1, APP2, MAX_PAYLOAD, Segments, write_segment};
use crate::{Error, PixelFormat, Result};

pub(super) const EXIF: &[u8] = b"Exif\0\0";
pub(super) const ICC: &[u8] = b"ICC_PROFILE\0";
const XMP: &[u8] = b"http://ns.adobe.com/xap/1.0/\0";

/// A JPEG's colour profile, EXIF and XMP, as bytes.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Metadata {
    /// The ICC profile.
    pub icc_profile: Option<Vec<u8>>,
    /// The TIFF structure of the EXIF segment, which starts with `II` or `MM`.
    pub exif: Option<Vec<u8>>,
    /// The main XMP packet.
    pub xmp: Option<Vec<u8>>,
}

impl Metadata {
    /// Reads what `jpeg` has. A profile with missing parts counts as none.
    pub fn read(jpeg: &[u8]) -> Self {
        let mut metadata = Self::default();
        let mut parts = Vec::new();
        for (code, payload) in
            (Segments { rest: jpeg }).take_while(|&(code, _)| code != marker::SOS)
        {
            let after = |prefix| payload.strip_prefix(prefix).map(<[u8]>::to_vec);
            match (code, payload.strip_prefix(ICC)) {
                (APP1, _) => {
                    metadata.exif = metadata.exif.or_else(|| after(EXIF));
                    metadata.xmp = metadata.xmp.or_else(|| after(XMP));
                }
                (APP2, Some([number, count, part @ ..])) if parts.len() < 256 => {
                    parts.push((*number, *count, part))
                }
                _ => {}
            }
        }
        parts.sort_by_key(|&(number, ..)| number);
        let in_place = |(index, &(number, count, _)): (usize, &(u8, u8, _))| {
            usize::from(number) == index + 1 && usize::from(count) == parts.len()
        };
        if !parts.is_empty() && parts.iter().enumerate().all(in_place) {
            metadata.icc_profile =
                Some(parts.iter().flat_map(|(.., part)| part.iter().copied()).collect());
        }
        metadata
    }

    /// Drops an ICC profile that does not describe pixels of `format`, such as that of a CMYK file
    /// which has been decoded to RGB.
    #[must_use]
    pub fn for_format(mut self, format: PixelFormat) -> Self {
        let space = if format == PixelFormat::Gray { b"GRAY" } else { b"RGB " };
        // A profile names its colour space at byte 16.
        self.icc_profile.take_if(|profile| profile.get(16..20) != Some(space));
        self
    }

    /// Marks the picture as upright, in EXIF and in XMP.
    pub(crate) fn reset_orientation(&mut self) {
        const NAME: &[u8] = b"tiff:Orientation";
        self.exif.as_deref_mut().map(exif::reset_orientation);
        let Some(xmp) = &mut self.xmp else { return };
        let ends: Vec<_> = memchr::memmem::find_iter(xmp, NAME).map(|at| at + NAME.len()).collect();
        for end in ends {
            let value = xmp[end..]
                .iter_mut()
                .find(|byte| !byte.is_ascii_whitespace() && !b"=\"'>".contains(byte));
            if let Some(digit @ b'1'..=b'8') = value {
                *digit = b'1';
            }
        }
    }

    /// The segments that carry it.
    pub(crate) fn to_segments(&self) -> Result<Vec<u8>> {
        let mut out = Vec::new();
        if let Some(exif) = &self.exif {
            write_segment(&mut out, APP1, &[EXIF, exif.strip_prefix(EXIF).unwrap_or(exif)])?;
        }
        if let Some(xmp) = &self.xmp {
            write_segment(&mut out, APP1, &[XMP, xmp])?;
        }
        let parts =
            self.icc_profile.as_deref().unwrap_or_default().chunks(MAX_PAYLOAD - ICC.len() - 2);
        let count = u8::try_from(parts.len())
            .map_err(|_| Error::invalid("an ICC profile can have at most 16 MB"))?;
        for (number, part) in (1..=count).zip(parts) {
            write_segment(&mut out, APP2, &[ICC, &[number, count], part])?;
        }
        Ok(out)
    }
}

/// Appends `jpeg` to `out`, with `segments` after its start marker and JFIF segment.
pub(crate) fn append_with_segments(out: &mut Vec<u8>, jpeg: &[u8], segments: &[u8]) {
    let mut walk = Segments { rest: jpeg };
    let at = match walk.nth(1) {
        Some((APP0, _)) => jpeg.len() - walk.rest.len(),
        _ => jpeg.len().min(2),
    };
    out.reserve(jpeg.len() + segments.len());
    for part in [&jpeg[..at], segments, &jpeg[at..]] {
        out.extend_from_slice(part);
    }
}
