//! The tags that say how the pixels are to be shown.

use crate::Orientation;

const ORIENTATION: usize = 0x0112;
pub(super) const PHOTO_DIRECTORY: usize = 0x8769;
pub(super) const INTEROPERABILITY_DIRECTORY: usize = 0xA005;
pub(super) const INTEROPERABILITY_INDEX: usize = 1;
pub(super) const COLOR_SPACE: usize = 0xA001;
pub(super) const SRGB: u32 = 1;
pub(super) const PIXEL_DIMENSIONS: [usize; 2] = [0xA002, 0xA003];

impl Orientation {
    /// As Pillow finds it: XMP counts only if the TIFF structure of EXIF lacks the tag.
    pub(super) fn find(tiff: Option<&[u8]>, xmp: Option<&[u8]>) -> Self {
        let in_exif = tiff.and_then(|tiff| {
            let field = locate(tiff)?;
            number(tiff, field.start, field.len())
        });
        let in_xmp = || xmp.and_then(|xmp| Some(usize::from(xmp[locate_in_xmp(xmp)?] - b'0')));
        in_exif.or_else(in_xmp).and_then(Self::numbered).unwrap_or_default()
    }

    pub(crate) fn numbered(value: usize) -> Option<Self> {
        use Orientation::*;
        let all = [
            Normal,
            MirrorHorizontal,
            Rotate180,
            MirrorVertical,
            Transpose,
            Rotate90,
            Transverse,
            Rotate270,
        ];
        all.get(value.checked_sub(1)?).copied()
    }
}

/// Where the orientation's digit is in an XMP packet, as an attribute or as an element.
pub(super) fn locate_in_xmp(xmp: &[u8]) -> Option<usize> {
    const NAME: &[u8] = b"tiff:Orientation";
    let mut ends = memchr::memmem::find_iter(xmp, NAME).map(|at| at + NAME.len());
    ends.find_map(|end| match xmp[end..] {
        [b'=', b'"', b'0'..=b'9', ..] => Some(end + 2),
        [b'>', b'0'..=b'9', ..] => Some(end + 1),
        _ => None,
    })
}

/// A TIFF structure that holds nothing else.
pub(crate) fn stating(orientation: Orientation) -> Vec<u8> {
    let header = b"MM\0*\0\0\0\x08\0\x01".as_slice();
    let one_short = [0, 3, 0, 0, 0, 1, 0, orientation as u8, 0, 0];
    [header, &(ORIENTATION as u16).to_be_bytes(), &one_short, &[0; 4]].concat()
}

/// Whether a camera has marked the picture as Adobe RGB, which it does in the place of a profile.
pub(super) fn names_adobe_rgb(tiff: &[u8]) -> Option<bool> {
    /// Not in the standard, but some cameras write it.
    const ADOBE_RGB: usize = 2;
    let photo = entry(tiff, 4, PHOTO_DIRECTORY)? + 8;
    let color_space = entry(tiff, photo, COLOR_SPACE).and_then(|own| number(tiff, own + 8, 2));
    if color_space == Some(SRGB as usize) || color_space == Some(ADOBE_RGB) {
        return Some(color_space == Some(ADOBE_RGB));
    }
    let interoperability = entry(tiff, photo, INTEROPERABILITY_DIRECTORY)? + 8;
    let index = entry(tiff, interoperability, INTEROPERABILITY_INDEX)?;
    Some(tiff[index + 8..].starts_with(b"R03"))
}

/// The size of the stored picture that it was written for.
pub(super) fn pixel_dimensions(tiff: &[u8]) -> Option<(u32, u32)> {
    const SHORT: usize = 3;
    let photo = entry(tiff, 4, PHOTO_DIRECTORY)? + 8;
    let [width, height] = PIXEL_DIMENSIONS.map(|tag| {
        let own = entry(tiff, photo, tag)?;
        number(tiff, own + 8, if number(tiff, own + 2, 2)? == SHORT { 2 } else { 4 })
    });
    Some((width? as u32, height? as u32))
}

/// Marks the picture as upright.
pub(super) fn reset_orientation(tiff: &mut [u8]) {
    if let Some(field) = locate(tiff) {
        let lowest = if tiff.starts_with(b"II") { field.start } else { field.end - 1 };
        tiff[field].fill(0);
        tiff[lowest] = 1;
    }
}

/// The number of `size` bytes at `at`, in the structure's byte order.
pub(super) fn number(tiff: &[u8], at: usize, size: usize) -> Option<usize> {
    let bytes = tiff.get(at..)?.get(..size)?;
    let push = |value: usize, &byte: &u8| value << 8 | usize::from(byte);
    match tiff.first_chunk()? {
        b"II" => Some(bytes.iter().rev().fold(0, push)),
        b"MM" => Some(bytes.iter().fold(0, push)),
        _ => None,
    }
}

/// Where the whole entry of `tag` is, in the directory whose offset is at `pointer`.
fn entry(tiff: &[u8], pointer: usize, tag: usize) -> Option<usize> {
    let directory = number(tiff, pointer, 4)?;
    let entries = (0..number(tiff, directory, 2)?).map(|index| directory + 2 + 12 * index);
    entries
        .take_while(|&entry| entry + 12 <= tiff.len())
        .find(|&entry| number(tiff, entry, 2) == Some(tag))
}

/// The bytes of the orientation's value in the first directory.
fn locate(tiff: &[u8]) -> Option<std::ops::Range<usize>> {
    let entry = entry(tiff, 4, ORIENTATION)?;
    let size = match (number(tiff, entry + 2, 2)?, number(tiff, entry + 4, 4)?) {
        // Unsigned or signed, short or long.
        (3 | 8, 1 | 2) => 2,
        (4 | 9, 1) => 4,
        // A fraction that is a whole number.
        (5 | 10, 1) => {
            let at = number(tiff, entry + 8, 4)?;
            return (number(tiff, at.checked_add(4)?, 4)? == 1).then_some(at..at + 4);
        }
        _ => return None,
    };
    Some(entry + 8..entry + 8 + size)
}
