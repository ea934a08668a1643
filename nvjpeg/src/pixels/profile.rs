//! Tables from an ICC profile's colours to sRGB.

use std::collections::VecDeque;
use std::sync::Arc;

use moxcms::{CmsError, ColorProfile, Layout, TransformOptions};
use parking_lot::Mutex;

use crate::request::ColorTable;
use crate::{Error, Metadata, Result};

/// A table takes some milliseconds to make and half a megabyte to keep, and most files of a
/// collection share a few profiles.
const REMEMBERED_PROFILES: usize = 16;
/// A profile is taken for sRGB if it moves no colour by more levels than this.
const SAME_COLOR: u8 = 1;
/// Where a profile names its colour space.
const SPACE: std::ops::Range<usize> = 16..20;
/// Where its table of tags begins: a count, and then each tag's name, offset and size.
const TAG_TABLE: usize = 128;
const TAG_ENTRY_BYTES: usize = 12;
/// The tags that say what a picture's colours are.
const COLOR_TAGS: [&[u8; 4]; 14] = [
    b"rXYZ", b"gXYZ", b"bXYZ", b"rTRC", b"gTRC", b"bTRC", b"kTRC", b"A2B0", b"A2B1", b"A2B2",
    b"wtpt", b"bkpt", b"chad", b"cicp",
];

type Known = (Vec<u8>, Option<Arc<ColorTable>>);

/// The table for a picture of so many `components`. There is none if the profile is sRGB's, or
/// describes other components, as when a CMYK file was saved again as RGB.
pub(crate) fn table_to_srgb(
    profile: Vec<u8>,
    components: usize,
) -> Result<Option<Arc<ColorTable>>> {
    static RECENT: Mutex<VecDeque<Known>> = Mutex::new(VecDeque::new());
    match (profile.get(SPACE), components) {
        (Some(b"GRAY"), 1) | (Some(b"RGB "), 1 | 3) | (Some(b"CMYK"), 4) => {}
        (Some(b"GRAY" | b"RGB " | b"CMYK"), _) => return Ok(None),
        _ => return Err(Error::unsupported("its ICC profile is not for gray, RGB or CMYK")),
    }
    let mut recent = RECENT.lock();
    let place = recent.iter().position(|(known, _)| *known == profile);
    if let Some(known) = place.and_then(|place| recent.remove(place)) {
        let table = known.1.clone();
        recent.push_front(known);
        return Ok(table);
    }
    drop(recent);

    let unusable = |cause: &dyn std::fmt::Display| {
        Error::unsupported(format!("its ICC profile cannot be used: {cause}"))
    };
    // This runs on the caller's thread, and a file must not make that panic.
    let made = std::panic::catch_unwind(|| make_table(&profile));
    let table =
        made.map_err(|_| unusable(&"it is malformed"))?.map_err(|error| unusable(&error))?;
    let table = table.map(Arc::new);
    let mut recent = RECENT.lock();
    recent.push_front((profile, table.clone()));
    recent.truncate(REMEMBERED_PROFILES);
    Ok(table)
}

/// The levels of each node, in the table's order.
fn grid<const INPUTS: usize>() -> impl Iterator<Item = [u8; INPUTS]> {
    let spacing = ColorTable::spacing(INPUTS);
    let side = 255 / spacing + 1;
    (0..side.pow(INPUTS as u32)).map(move |index| {
        std::array::from_fn(|input| {
            (index / side.pow((INPUTS - 1 - input) as u32) % side * spacing) as u8
        })
    })
}

/// A copy that lists only the first of each tag of colour. moxcms reads every tag that is listed, so
/// a damaged description would spoil the profile, and tags or texts that share their bytes would take
/// time and memory by the square of its size.
fn with_only_color_tags(profile: &[u8]) -> Option<Vec<u8>> {
    let (count, rest) = profile.get(TAG_TABLE..)?.split_first_chunk()?;
    let entries = rest.as_chunks::<TAG_ENTRY_BYTES>().0;
    let entries = entries.get(..u32::from_be_bytes(*count) as usize)?;
    let first_of = |name: &[u8; 4]| entries.iter().find(|entry| entry.starts_with(name)).copied();
    let kept = Vec::from_iter(COLOR_TAGS.into_iter().filter_map(first_of));
    let table = [&(kept.len() as u32).to_be_bytes(), kept.as_flattened()].concat();
    let mut copy = profile.to_vec();
    copy[TAG_TABLE..][..table.len()].copy_from_slice(&table);
    Some(copy)
}

fn make_table(bytes: &[u8]) -> Result<Option<ColorTable>, CmsError> {
    let widen = |level: u8| u16::from(level) * 257;
    let (layout, inputs, levels): (_, _, Vec<u16>) = match &bytes[SPACE] {
        // A JPEG stores its inks inverted.
        b"CMYK" => {
            (Layout::Rgba, 4, grid::<4>().flatten().map(|level| widen(255 - level)).collect())
        }
        // A gray picture is looked up along the diagonal.
        b"GRAY" => (Layout::Gray, 3, grid::<3>().map(|[_, green, _]| widen(green)).collect()),
        _ => (Layout::Rgb, 3, grid::<3>().flatten().map(widen).collect()),
    };
    let options = TransformOptions { prefer_fixed_point: false, ..TransformOptions::default() };
    let bytes = with_only_color_tags(bytes).ok_or(CmsError::InvalidProfile)?;
    let profile = ColorProfile::new_from_slice(&bytes)?;
    let transform =
        profile.create_transform_16bit(layout, &ColorProfile::new_srgb(), Layout::Rgb, options)?;
    let mut colors = vec![[0; 3]; levels.len() / layout.channels()];
    transform.transform(&levels, colors.as_flattened_mut())?;

    // The first node is the darkest: no light, or all the inks.
    let black = luminance(colors[0].map(to_linear));
    let compensate = |sample: u16| from_linear((to_linear(sample) - black) / (1.0 - black));
    let bytes = Vec::from_iter((0..=u16::MAX).map(compensate));
    let node = |color: [u16; 3]| {
        let [red, green, blue] = color.map(|sample| bytes[usize::from(sample)]);
        [red, green, blue, 0]
    };
    let nodes = Vec::from_iter(colors.into_iter().map(node));

    let stays = |(node, levels): (&[u8; 4], [u8; 3])| {
        let levels = if layout == Layout::Gray { [levels[1]; 3] } else { levels };
        node.iter().zip(levels).all(|(made, given)| made.abs_diff(given) <= SAME_COLOR)
    };
    let is_srgb = inputs == 3 && nodes.iter().zip(grid::<3>()).all(stays);
    Ok((!is_srgb).then_some(ColorTable { inputs, nodes }))
}

/// Of a profile's black, which the perceptual intent maps to the screen's. One that is lighter than
/// mid-gray is not believed.
fn luminance([red, green, blue]: [f32; 3]) -> f32 {
    (0.2225 * red + 0.7169 * green + 0.0606 * blue).min(0.18)
}

fn to_linear(sample: u16) -> f32 {
    let value = f32::from(sample) / 65535.0;
    if value <= 0.04045 { value / 12.92 } else { ((value + 0.055) / 1.055).powf(2.4) }
}

fn from_linear(light: f32) -> u8 {
    let value =
        if light <= 0.003_130_8 { light * 12.92 } else { 1.055 * light.powf(1.0 / 2.4) - 0.055 };
    (value * 255.0 + 0.5) as u8
}

impl Metadata {
    /// Whether the pixels look the same without the ICC profile: it has none, or one that is sRGB's
    /// within a level. If not, [`Decode::to_srgb`](crate::Decode::to_srgb) converts them.
    pub fn is_srgb(&self) -> bool {
        self.icc_profile.as_ref().is_none_or(|profile| {
            profile.get(SPACE) != Some(b"CMYK")
                && matches!(table_to_srgb(profile.clone(), 1), Ok(None))
        })
    }
}
