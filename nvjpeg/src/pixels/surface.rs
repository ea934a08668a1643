//! Decoded components, before any conversion.

use smallvec::SmallVec;

use crate::image::Channel;
use crate::request::{Source, Space};
use crate::syntax::frame::Component;
use crate::{Chroma, ColorSpace, ImageView, Layout};

/// How four components become RGB.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Ink {
    None,
    Cmyk,
    Ycck,
}

/// Where a picture's components lie in some memory, and what they mean.
#[derive(Clone)]
pub(crate) struct Surface {
    pub channels: SmallVec<[Channel; 4]>,
    pub size: (u32, u32),
    /// Of the first three components, after any ink has been applied.
    pub space: Space,
    pub ink: Ink,
    /// Whether the inks are stored as they are, and not inverted.
    pub has_plain_inks: bool,
    /// If the fourth channel is an alpha, the samples of what the picture is laid on.
    pub background: Option<[u16; 3]>,
    pub precision: u8,
    pub sample_bytes: usize,
    pub smooth: bool,
    /// Whether each channel is a plane of whole blocks, at a multiple of [`ALIGNMENT`].
    is_in_blocks: bool,
}

/// Enough for any vector access, and for nvJPEG.
pub(crate) const ALIGNMENT: usize = 256;

impl Surface {
    /// A plane for each component, padded to whole MCUs, from `*end` on. Moves `*end` past them.
    pub fn of_components(source: &Source<'_>, sample_bytes: usize, end: &mut usize) -> Self {
        Self::of_planes(source, sample_bytes, end, |component| {
            source.frame().padded_units(component)
        })
    }

    /// As [`of_components`](Self::of_components), with room for `units` across and down.
    pub fn of_planes(
        source: &Source<'_>,
        sample_bytes: usize,
        end: &mut usize,
        units: impl Fn(&Component) -> (usize, usize),
    ) -> Self {
        let frame = source.frame();
        let unit = if frame.process == crate::Process::Lossless { 1 } else { 8 };
        let place = |component| {
            let (across, down) = units(component);
            let (offset, pitch) = (end.next_multiple_of(ALIGNMENT), across * unit * sample_bytes);
            *end = offset + pitch * down * unit;
            let density = [(component.h.into(), frame.max.0), (component.v.into(), frame.max.1)];
            Channel { offset, pitch, step: sample_bytes, size: frame.samples(component), density }
        };
        let (space, ink) = match source.info.color_space {
            ColorSpace::Gray => (Space::Gray, Ink::None),
            ColorSpace::YCbCr => (Space::YCBCR, Ink::None),
            ColorSpace::Rgb => (Space::Rgb, Ink::None),
            ColorSpace::Cmyk => (Space::Rgb, Ink::Cmyk),
            ColorSpace::Ycck => (Space::Rgb, Ink::Ycck),
            ColorSpace::Unknown => (Space::Components(frame.components().len() as u8), Ink::None),
        };
        Self {
            channels: frame.components().iter().map(place).collect(),
            size: (frame.width, frame.height),
            space,
            ink,
            has_plain_inks: source.has_plain_inks,
            background: None,
            precision: frame.precision,
            sample_bytes,
            smooth: source.chroma == Chroma::Smooth && unit == 8,
            is_in_blocks: unit == 8,
        }
    }

    /// An image that is laid out already. A fourth channel is ignored.
    pub fn of_image(layout: &Layout) -> Self {
        Self {
            channels: layout.channels().into_iter().take(3).collect(),
            size: layout.size(),
            space: Space::of(layout),
            ink: Ink::None,
            has_plain_inks: false,
            background: None,
            precision: layout.precision(),
            sample_bytes: layout.sample_type().size(),
            // The CPU interpolates in 16 bits.
            smooth: layout.precision() <= 12,
            is_in_blocks: false,
        }
    }

    /// The caller's image, with any alpha laid on `background`.
    pub fn on_background(layout: &Layout, background: [u8; 3]) -> Self {
        if !layout.format().has_alpha() {
            return Self::of_image(layout);
        }
        let max = u32::from(u16::MAX >> (16 - layout.precision()));
        let background = background.map(|level| ((u32::from(level) * max + 127) / 255) as u16);
        Self { channels: layout.channels(), background: Some(background), ..Self::of_image(layout) }
    }

    /// The pixels of a `source` that came decoded, from their first sample on.
    pub fn of_given(view: &ImageView<'_>, source: &Source<'_>) -> Self {
        let surface = Self::on_background(&view.layout().clone().rebased(), source.background);
        Self { smooth: surface.smooth && source.chroma == Chroma::Smooth, ..surface }
    }

    /// Of four components: the first three as they are, in the place of RGB, and the last as gray.
    pub fn split_inks(&self) -> [Self; 2] {
        let part = |channels: &[Channel], space| Self {
            channels: channels.iter().cloned().collect(),
            space,
            ink: Ink::None,
            ..self.clone()
        };
        let (colors, black) = self.channels.split_at(3);
        [part(colors, Space::Rgb), part(black, Space::Gray)]
    }

    /// Whether it is what nearly every file decodes to: bytes in whole blocks, which are gray, or YCbCr
    /// in 4:4:4, 4:2:2 or 4:2:0.
    pub fn is_plain(&self) -> bool {
        let pixels_each =
            |channel: &Channel| {
                channel.density.map(|(samples, pixels)| {
                    if pixels.is_multiple_of(samples) { pixels / samples } else { 0 }
                })
            };
        let has_plain_channels = match (self.space, &self.channels[..]) {
            (Space::Gray, [gray]) => pixels_each(gray) == [1, 1],
            (Space::YCBCR, [luma, blue, red]) => {
                pixels_each(luma) == [1, 1]
                    && matches!(pixels_each(blue), [1, 1] | [2, 1] | [2, 2])
                    && (blue.density, blue.pitch) == (red.density, red.pitch)
            }
            _ => false,
        };
        self.is_in_blocks && self.sample_bytes == 1 && has_plain_channels
    }

    /// Whether `channel` is interpolated, across and down, on the way to `target`.
    ///
    /// These are libjpeg-turbo's rules. YUV takes the nearest sample, so that averaging it down
    /// again gives back the file's own planes.
    pub fn interpolates(&self, channel: &Channel, target: Space) -> (bool, bool) {
        let [(h, max_h), (v, max_v)] = channel.density;
        let (half_width, half_height) = (2 * h == max_h, 2 * v == max_v);
        let smooth = self.smooth && !matches!(target, Space::Yuv(_));
        let qualifies =
            (h == max_h || (half_width && channel.size.0 > 2)) && (v == max_v || half_height);
        (smooth && qualifies && half_width, smooth && qualifies && half_height)
    }
}
