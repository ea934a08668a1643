//! From an ICC profile's colours to sRGB, as Little CMS gets there with the perceptual intent.

use std::sync::{Arc, LazyLock, OnceLock};

use moxcms::{
    CmsError, ColorProfile, DataColorSpace, Layout, LocalizableString, ProfileText, ToneReprCurve,
    TransformOptions,
};
use parking_lot::RwLock;

use super::{Analysis, ColorTable, Model};
use crate::Metadata;

/// A table takes some milliseconds to make and half a megabyte to keep, so this is a hundred or more.
const REMEMBERED_BYTES: usize = 64 << 20;
/// Each is looked at for every picture.
const REMEMBERED_PROFILES: usize = 1024;
/// A profile is taken for sRGB if it moves no colour by more levels than this.
const SAME_COLOR: u8 = 1;
const GRAYS: usize = 256;
/// Where a profile has its major version, and the date on which it was made.
const VERSION: usize = 8;
const DATE: std::ops::Range<usize> = 24..36;
/// The luminance to which the perceptual tables of version 4 map black.
const PERCEPTUAL_BLACK: f32 = 0.003_473;
/// Where its table of tags begins: a count, and then each tag's name, offset and size.
const TAG_TABLE: usize = 128;
const TAG_ENTRY_BYTES: usize = 12;
/// The tags that say what a picture's colours are.
const COLOR_TAGS: [&[u8; 4]; 14] = [
    b"rXYZ", b"gXYZ", b"bXYZ", b"rTRC", b"gTRC", b"bTRC", b"kTRC", b"A2B0", b"A2B1", b"A2B2",
    b"wtpt", b"bkpt", b"chad", b"cicp",
];

struct Known {
    profile: Arc<[u8]>,
    analysis: Option<Arc<Analysis>>,
}

impl Known {
    fn bytes(&self) -> usize {
        let table = self.analysis.as_ref().and_then(|analysis| analysis.table.as_ref());
        self.profile.len() + table.map_or(0, |table| size_of_val(&table.nodes[..]))
    }
}

/// `None` if the profile cannot be used.
pub(crate) fn analyze(profile: &Arc<[u8]>) -> Option<Arc<Analysis>> {
    static KNOWN: RwLock<Vec<Known>> = RwLock::new(Vec::new());
    let model = Model::of(profile)?;
    let find = |all: &[Known]| {
        all.iter().find(|known| known.profile == *profile).map(|known| known.analysis.clone())
    };
    if let Some(analysis) = find(&KNOWN.read()) {
        return analysis;
    }

    // A profile that makes the library panic is as unusable as any other.
    let made = std::panic::catch_unwind(|| make_analysis(profile, model));
    let analysis = made.ok().and_then(Result::ok).map(Arc::new);
    let mut all = KNOWN.write();
    if let Some(first) = find(&all) {
        return first;
    }
    // At random: with more profiles in turn than fit, the oldest is always the next to come.
    while all.len() >= REMEMBERED_PROFILES
        || all.iter().map(Known::bytes).sum::<usize>() > REMEMBERED_BYTES
    {
        let index = fastrand::usize(..all.len());
        all.swap_remove(index);
    }
    all.push(Known { profile: profile.clone(), analysis: analysis.clone() });
    analysis
}

/// The profile that cameras mean, and leave out.
pub(crate) fn adobe_rgb() -> Option<Arc<[u8]>> {
    static PROFILE: LazyLock<Option<Arc<[u8]>>> =
        LazyLock::new(|| encode(&ColorProfile::new_adobe_rgb()).ok());
    PROFILE.clone()
}

/// The same profile gives the same bytes on any day.
fn encode(profile: &ColorProfile) -> Result<Arc<[u8]>, CmsError> {
    let mut bytes = profile.encode()?;
    bytes[DATE].copy_from_slice([2000u16, 1, 1, 0, 0, 0].map(u16::to_be_bytes).as_flattened());
    Ok(bytes.into())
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

fn make_analysis(bytes: &[u8], model: Model) -> Result<Analysis, CmsError> {
    let color_tags = with_only_color_tags(bytes).ok_or(CmsError::InvalidProfile)?;
    let mut profile = ColorProfile::new_from_slice(&color_tags)?;
    let has_tables = profile.lut_a_to_b_perceptual.is_some();
    // A gray profile that connects through Lab has a curve of lightness, not of light.
    let gives_lightness = model == Model::Gray && !has_tables && profile.pcs == DataColorSpace::Lab;
    if let Some(tables) = &mut profile.lut_a_to_b_perceptual {
        super::refine::refine(tables);
    } else {
        profile.pcs = DataColorSpace::Xyz;
    }
    let decode = |sample| {
        if gives_lightness { light_of_lightness(to_linear(sample)) } else { to_linear(sample) }
    };
    let all_colors = colors_of_nodes_and_grays(&profile, model)?;
    let (colors, grays) = all_colors.split_at(all_colors.len() - GRAYS);

    // In any other profile the first node is the darkest: no light, or all the inks.
    let black = if has_tables && bytes[VERSION] >= 4 {
        PERCEPTUAL_BLACK
    } else {
        luminance(all_colors[0].map(decode))
    };
    let light = |sample: u16| (decode(sample) - black) / (1.0 - black);
    let levels = Vec::from_iter((0..=u16::MAX).map(|sample| from_linear(light(sample))));
    let node = |color: [u16; 3]| {
        let [red, green, blue] = color.map(|sample| levels[usize::from(sample)]);
        [red, green, blue, 0]
    };
    let nodes: Vec<_> = match model {
        // A gray picture is looked up along the diagonal.
        Model::Gray => grid::<3>().map(|[_, green, _]| node(grays[usize::from(green)])).collect(),
        _ => colors.iter().copied().map(node).collect(),
    };

    let stays = |(node, levels): (&[u8; 4], [u8; 3])| {
        let levels = if model == Model::Gray { [levels[1]; 3] } else { levels };
        node.iter().zip(levels).all(|(made, given)| made.abs_diff(given) <= SAME_COLOR)
    };
    let is_srgb = model != Model::Cmyk && nodes.iter().zip(grid::<3>()).all(stays);
    let inputs = if model == Model::Cmyk { 4 } else { 3 };
    let curve = grays.iter().map(|&[_, green, _]| (light(green) * 65535.0 + 0.5) as u16);
    let is_gray = |[red, green, blue, _]: [u8; 4]| {
        red.abs_diff(green).max(blue.abs_diff(green)) <= SAME_COLOR
    };
    let has_twin = model != Model::Cmyk && !is_srgb && grays.iter().copied().map(node).all(is_gray);
    Ok(Analysis {
        table: (!is_srgb).then(|| Arc::new(ColorTable { inputs, nodes })),
        table_for_plain_inks: OnceLock::new(),
        twin: has_twin.then(|| twin(model, curve.collect())).transpose()?,
    })
}

/// The sRGB colour of each node, unless the profile is gray, and then of each level in all channels.
fn colors_of_nodes_and_grays(
    profile: &ColorProfile,
    model: Model,
) -> Result<Vec<[u16; 3]>, CmsError> {
    let widen = |level: u8| u16::from(level) * 257;
    let (layout, mut levels): (_, Vec<u16>) = match model {
        // A JPEG stores its inks inverted.
        Model::Cmyk => {
            (Layout::Rgba, grid::<4>().flatten().map(|level| widen(255 - level)).collect())
        }
        Model::Gray => (Layout::Gray, Vec::new()),
        Model::Rgb => (Layout::Rgb, grid::<3>().flatten().map(widen).collect()),
    };
    levels.extend(
        (0..=u8::MAX).flat_map(|level| std::iter::repeat_n(widen(level), layout.channels())),
    );
    let options = TransformOptions { prefer_fixed_point: false, ..TransformOptions::default() };
    let transform =
        profile.create_transform_16bit(layout, &ColorProfile::new_srgb(), Layout::Rgb, options)?;
    let mut colors = vec![[0; 3]; levels.len() / layout.channels()];
    transform.transform(&levels, colors.as_flattened_mut())?;
    Ok(colors)
}

/// An RGB profile for a gray `model`, or else a gray one, with this `curve` of light.
fn twin(model: Model, curve: Vec<u16>) -> Result<Arc<[u8]>, CmsError> {
    let curve = Some(ToneReprCurve::Lut(curve));
    let mut profile;
    if model == Model::Gray {
        profile = ColorProfile::new_srgb();
        profile.red_trc = curve.clone();
        profile.green_trc = curve.clone();
        profile.blue_trc = curve;
        // It would say that this is sRGB.
        profile.cicp = None;
    } else {
        profile = ColorProfile::new_gray_with_gamma(1.0);
        profile.gray_trc = curve;
    }
    let name = LocalizableString::new("en".into(), "US".into(), "Gray curve".into());
    profile.description = Some(ProfileText::Localizable(vec![name]));
    encode(&profile)
}

/// CIE's, with both from 0 to 1.
fn light_of_lightness(lightness: f32) -> f32 {
    if lightness > 0.08 { ((lightness + 0.16) / 1.16).powi(3) } else { lightness / 9.033 }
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
    /// Whether the pixels look the same without this metadata: it names no colour space, or has an ICC
    /// profile that is sRGB's within a level. If not, [`Decode::to_srgb`](crate::Decode::to_srgb) converts them.
    pub fn is_srgb(&self) -> bool {
        let Some(profile) = self.icc_profile.as_deref() else { return !self.names_adobe_rgb() };
        analyze(&profile.into()).is_some_and(|analysis| analysis.table.is_none())
    }
}
