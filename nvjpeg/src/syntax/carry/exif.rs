//! Edits EXIF where it lies, because makers' notes hold offsets that only their makers know.

use std::ops::Range;

use super::{Change, Losses};
use crate::Orientation;
use crate::syntax::exif::{
    COLOR_SPACE, INTEROPERABILITY_DIRECTORY, INTEROPERABILITY_INDEX, PHOTO_DIRECTORY,
    PIXEL_DIMENSIONS, SRGB, number, reset_orientation,
};

const ENTRY_BYTES: usize = 12;
const SHORT: usize = 3;
const LONG: usize = 4;
const RATIONAL: usize = 5;

/// The pointers to the EXIF, GPS and interoperability directories.
const DIRECTORIES: [usize; 3] = [PHOTO_DIRECTORY, 0x8825, INTEROPERABILITY_DIRECTORY];
/// The picture's, and the compressed picture's.
const SIZES: [[usize; 2]; 2] = [[0x0100, 0x0101], PIXEL_DIMENSIONS];
/// On paper, and on the sensor.
const DENSITIES: [[usize; 2]; 2] = [[0x011A, 0x011B], [0xA20E, 0xA20F]];
/// The transfer function, the white point, the primaries, the gamma, and an ICC profile.
const COLORIMETRY: [usize; 5] = [0x012D, 0x013E, 0x013F, 0xA500, 0x8773];
/// The bits of the components, their meaning, their number, and their order.
const COMPONENTS: [usize; 4] = [0x0102, 0x0106, 0x0115, 0x9101];
const SUBJECT_PLACES: [usize; 2] = [0x9214, 0xA214];
/// The offset and the length of a JPEG, and of a strip.
const PICTURES: [[usize; 2]; 2] = [[0x0201, 0x0202], [0x0111, 0x0117]];
/// A maker's note, further pictures, DNG's private data, Photoshop's layers and resources, and XMP.
const MAY_HOLD_PREVIEWS: [usize; 6] = [0x927C, 0x014A, 0xC634, 0x935C, 0x8649, 0x02BC];
const JPEG_START: [u8; 3] = [0xFF, 0xD8, 0xFF];
/// A shorter value has those bytes by chance.
const SMALLEST_PREVIEW: usize = 100;

struct Tiff(Vec<u8>);

/// The offset of a directory that lies wholly inside the structure, and its number of entries.
#[derive(Clone, Copy)]
struct Directory(usize, usize);

impl Directory {
    fn entries(self) -> impl Iterator<Item = usize> {
        (0..self.1).map(move |index| self.0 + 2 + ENTRY_BYTES * index)
    }

    /// Where the offset of the next directory is.
    fn link(self) -> usize {
        self.0 + 2 + ENTRY_BYTES * self.1
    }
}

impl Tiff {
    fn get(&self, at: usize, size: usize) -> Option<usize> {
        number(&self.0, at, size)
    }

    fn set(&mut self, at: usize, size: usize, value: u32) {
        let mut bytes = value.to_le_bytes();
        if self.0.starts_with(b"MM") {
            bytes[..size].reverse();
        }
        if let Some(field) = self.0.get_mut(at..at + size) {
            field.copy_from_slice(&bytes[..size]);
        }
    }

    /// The directory whose offset is at `pointer`.
    fn directory(&self, pointer: usize) -> Option<Directory> {
        let at = self.get(pointer, 4).filter(|&at| at >= 8)?;
        Some(Directory(at, self.get(at, 2)?)).filter(|directory| directory.link() <= self.0.len())
    }

    /// The first directory, and those that it leads to, but not the thumbnail's.
    fn directories(&self) -> Option<Vec<Directory>> {
        let mut all = vec![self.directory(4)?];
        for tag in DIRECTORIES {
            let pointer = all.iter().find_map(|&directory| self.find(directory, tag));
            all.extend(pointer.and_then(|entry| self.directory(entry + 8)));
        }
        Some(all)
    }

    fn find(&self, directory: Directory, tag: usize) -> Option<usize> {
        directory.entries().find(|&entry| self.get(entry, 2) == Some(tag))
    }

    /// The type of an entry's value, and its bytes.
    fn value(&self, entry: usize) -> Option<(usize, Range<usize>)> {
        let kind = self.get(entry + 2, 2)?;
        let size = match kind {
            SHORT | 8 => 2,
            LONG | 9 | 11 | 13 => 4,
            RATIONAL | 10 | 12 => 8,
            _ => 1,
        };
        let bytes = self.get(entry + 4, 4)?.checked_mul(size)?;
        let start = if bytes <= 4 { entry + 8 } else { self.get(entry + 8, 4)? };
        Some((kind, start..start.checked_add(bytes).filter(|&end| end <= self.0.len())?))
    }

    /// The bytes of the tag's value, if it is one number of one of these `kinds`.
    fn field(&self, directory: Directory, tag: usize, kinds: &[usize]) -> Option<Range<usize>> {
        let entry = self.find(directory, tag).filter(|entry| self.get(entry + 4, 4) == Some(1))?;
        let (kind, bytes) = self.value(entry)?;
        kinds.contains(&kind).then_some(bytes)
    }

    /// Returns whether any entry was unwanted. The others and the link move up.
    fn remove(
        &mut self,
        directory: &mut Directory,
        is_unwanted: impl Fn(&Self, usize) -> bool,
    ) -> bool {
        let kept = Vec::from_iter(directory.entries().filter(|&entry| !is_unwanted(self, entry)));
        let (before, after) = (*directory, Directory(directory.0, kept.len()));
        for (&from, to) in kept.iter().zip(after.entries()) {
            self.0.copy_within(from..from + ENTRY_BYTES, to);
        }
        let end = self.0.len().min(before.link() + 4);
        self.0.copy_within(before.link()..end, after.link());
        self.0[end - (before.link() - after.link())..end].fill(0);
        self.set(after.0, 2, after.1 as u32);
        *directory = after;
        after.1 < before.1
    }

    fn is_among(&self, entry: usize, tags: &[usize]) -> bool {
        self.get(entry, 2).is_some_and(|tag| tags.contains(&tag))
    }

    /// Cameras mark Adobe RGB as "uncalibrated", with the interoperability index R03.
    fn declare_srgb(&mut self, directory: Directory) {
        const ASCII: usize = 2;
        if let Some(field) = self.field(directory, COLOR_SPACE, &[SHORT]) {
            self.set(field.start, 2, SRGB);
        }
        let index =
            self.find(directory, INTEROPERABILITY_INDEX).and_then(|entry| self.value(entry));
        if let Some((ASCII, bytes)) = index
            && let Some(text) = self.0.get_mut(bytes).filter(|text| **text == *b"R03\0")
        {
            text.copy_from_slice(b"R98\0");
        }
    }

    fn set_size(&mut self, directory: Directory, (width, height): (u32, u32)) {
        for (tag, side) in SIZES.into_iter().flat_map(|tags| tags.into_iter().zip([width, height]))
        {
            if let Some(field) = self.field(directory, tag, &[SHORT, LONG]) {
                self.set(field.start, field.len(), side);
            }
        }
    }

    fn scale_density(
        &mut self,
        directory: Directory,
        tags: [usize; 2],
        change: &Change,
    ) -> Option<()> {
        let [across, down] = tags.map(|tag| self.field(directory, tag, &[SHORT, LONG, RATIONAL]));
        let fields = [across?, down?];
        let is_fraction = |field: &Range<usize>| field.len() == 8;
        let [across, down] = fields.each_ref().map(|field| {
            let denominator = if is_fraction(field) { self.get(field.start + 4, 4)? } else { 1 };
            Some(self.get(field.start, field.len().min(4))? as f64 / denominator as f64)
        });
        for (field, density) in fields.into_iter().zip(change.density([across?, down?])) {
            let is_whole = !is_fraction(&field) || density.fract() == 0.0 || density > 1e6;
            let denominator = if is_whole { 1 } else { 1000 };
            self.set(
                field.start,
                field.len().min(4),
                (density * f64::from(denominator)).round() as u32,
            );
            if is_fraction(&field) {
                self.set(field.start + 4, 4, denominator);
            }
        }
        Some(())
    }

    /// Clears the picture that `directory` points to, and cuts it off if it comes last.
    fn clear_picture(&mut self, directory: Directory, tags: [usize; 2]) -> Option<()> {
        let [start, length] = tags.map(|tag| {
            let field = self.field(directory, tag, &[SHORT, LONG])?;
            self.get(field.start, field.len())
        });
        let start = start.filter(|&start| start > directory.link())?;
        let end = start.saturating_add(length?).min(self.0.len());
        self.0.get_mut(start..end)?.fill(0);
        if end == self.0.len() {
            self.0.truncate(start);
        }
        Some(())
    }

    /// Clears every byte that is not of `directories` or of their values.
    fn clear_all_but(&mut self, directories: &[Directory]) {
        let own = directories.iter().map(|directory| directory.0..directory.link() + 4);
        let entries = directories.iter().flat_map(|directory| directory.entries());
        let values = entries.filter_map(|entry| Some(self.value(entry)?.1));
        let mut kept = Vec::from_iter(own.chain(values));
        kept.sort_by_key(|bytes| bytes.start);
        let mut end = 8;
        for bytes in kept {
            if let Some(gap) = self.0.get_mut(end..bytes.start) {
                gap.fill(0);
            }
            end = end.max(bytes.end);
        }
        self.0.truncate(end);
    }
}

/// The TIFF structure of the new picture's EXIF.
pub(super) fn carry(tiff: Vec<u8>, change: &Change, losses: &mut Losses) -> Option<Vec<u8>> {
    let mut tiff = Tiff(tiff);
    let Some(mut directories) = tiff.directories() else {
        if change.is_none() && !change.has_new_colors() {
            return Some(tiff.0);
        }
        losses.note("EXIF, which is broken");
        return None;
    };
    if change.turn != Orientation::Normal {
        reset_orientation(&mut tiff.0);
    }
    let jpeg_starts = Vec::from_iter(memchr::memmem::find_iter(&tiff.0, &JPEG_START));
    for directory in &mut directories {
        tiff.set_size(*directory, change.size);
        if change.becomes_srgb() {
            tiff.declare_srgb(*directory);
            tiff.remove(directory, |tiff, entry| tiff.is_among(entry, &COLORIMETRY));
        }
        if change.is_recolored {
            tiff.remove(directory, |tiff, entry| tiff.is_among(entry, &COMPONENTS));
        }
        for tags in DENSITIES.into_iter().filter(|_| !change.keeps_the_density()) {
            tiff.scale_density(*directory, tags, change);
        }
        let is_a_place = |tiff: &Tiff, entry| tiff.is_among(entry, &SUBJECT_PLACES);
        if !change.is_none() && tiff.remove(directory, is_a_place) {
            losses.note("the subject's place in EXIF");
        }
        let may_hold_a_preview = |tiff: &Tiff, entry| {
            let holds_a_jpeg = |(_, bytes): (_, Range<usize>)| {
                let next =
                    jpeg_starts.get(jpeg_starts.partition_point(|&start| start < bytes.start));
                bytes.len() >= SMALLEST_PREVIEW && next.is_some_and(|start| bytes.contains(start))
            };
            tiff.is_among(entry, &MAY_HOLD_PREVIEWS)
                || tiff.is_among(entry, PICTURES.as_flattened())
                || tiff.value(entry).is_some_and(holds_a_jpeg)
        };
        if change.is_cropped && tiff.remove(directory, may_hold_a_preview) {
            losses.note("the maker's notes and previews in EXIF, which may show what was cut away");
        }
    }

    let link = directories[0].link();
    if !change.keeps_the_view() && tiff.get(link, 4).is_some_and(|next| next != 0) {
        losses.note("the EXIF thumbnail");
        let thumbnail = tiff.directory(link);
        tiff.set(link, 4, 0);
        for (directory, tags) in
            thumbnail.into_iter().flat_map(|own| PICTURES.map(|tags| (own, tags)))
        {
            tiff.clear_picture(directory, tags);
        }
    }
    if change.is_cropped {
        tiff.clear_all_but(&directories);
    }
    Some(tiff.0)
}
