//! The one tag that changes the pixels.

/// What must be done to the stored pixels to show them upright. The values are EXIF's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum Orientation {
    /// Nothing.
    #[default]
    Normal = 1,
    /// Swap left and right.
    MirrorHorizontal,
    /// Turn by 180°.
    Rotate180,
    /// Swap top and bottom.
    MirrorVertical,
    /// Mirror in the diagonal from the top left.
    Transpose,
    /// Turn clockwise by 90°.
    Rotate90,
    /// Mirror in the diagonal from the top right.
    Transverse,
    /// Turn clockwise by 270°.
    Rotate270,
}

impl Orientation {
    /// Whether width and height change places.
    pub fn swaps_axes(self) -> bool {
        self as u8 >= 5
    }

    /// As Pillow finds it: XMP counts only if the TIFF structure of EXIF lacks the tag.
    pub(super) fn find(tiff: Option<&[u8]>, xmp: Option<&[u8]>) -> Self {
        let in_exif = tiff.and_then(|tiff| {
            let field = locate(tiff)?;
            number(tiff, field.start, field.len())
        });
        in_exif.or_else(|| digit_in(xmp?)).and_then(Self::numbered).unwrap_or_default()
    }

    fn numbered(value: usize) -> Option<Self> {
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

/// The orientation in an XMP packet, as an attribute or as an element.
fn digit_in(xmp: &[u8]) -> Option<usize> {
    const NAME: &[u8] = b"tiff:Orientation";
    memchr::memmem::find_iter(xmp, NAME).find_map(|at| match xmp[at + NAME.len()..] {
        [b'=', b'"', digit @ b'0'..=b'9', ..] | [b'>', digit @ b'0'..=b'9', ..] => {
            Some(usize::from(digit - b'0'))
        }
        _ => None,
    })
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

/// The bytes of the orientation's value in the first directory.
fn locate(tiff: &[u8]) -> Option<std::ops::Range<usize>> {
    const ORIENTATION: usize = 0x0112;
    let directory = number(tiff, 4, 4)?;
    let entries = (0..number(tiff, directory, 2)?).map(|index| directory + 2 + 12 * index);
    let entry = entries
        .take_while(|&entry| entry + 12 <= tiff.len())
        .find(|&entry| number(tiff, entry, 2) == Some(ORIENTATION))?;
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
