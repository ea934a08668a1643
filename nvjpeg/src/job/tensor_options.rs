use crate::request::{Framing, Rounding, Sizing, Tone, WHITE};
use crate::{Error, Filter, Layout, PixelFormat, Result, SampleType};

/// The order of a tensor's axes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum TensorLayout {
    /// Image, channel, row, column.
    #[default]
    Nchw,
    /// Image, row, column, channel.
    Nhwc,
}

/// How each picture is brought to a tensor's size.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Resize {
    /// Each side is scaled by itself.
    #[default]
    Stretch,
    /// The shorter side is scaled to this length, and the middle is cut out, as by torchvision's `Resize`
    /// and `CenterCrop`. If that would not cover the tensor, it is scaled until it does.
    ShorterSide(u32),
    /// The whole picture is scaled to fit, and centred on this colour: red, green, blue.
    Letterbox([u8; 3]),
    /// As [`ShorterSide`](Self::ShorterSide), by the rule of Hugging Face's image processors: they round
    /// the crop's offset down, where torchvision rounds it half to even.
    ShortestEdge(u32),
}

/// The shape and scaling of a tensor: by default RGB, NCHW, stretched, with floats from 0 to 1.
#[derive(Clone, Debug)]
#[must_use]
pub struct TensorOptions {
    width: u32,
    height: u32,
    layout: TensorLayout,
    format: PixelFormat,
    resize: Resize,
    filter: Filter,
    pub(super) background: [u8; 3],
    normalization: Option<([f32; 3], [f32; 3])>,
}

impl TensorOptions {
    /// For pictures of `width` × `height`.
    pub fn new(width: u32, height: u32) -> Self {
        Self {
            width,
            height,
            layout: TensorLayout::Nchw,
            format: PixelFormat::Rgb,
            resize: Resize::Stretch,
            filter: Filter::Bilinear,
            background: WHITE,
            normalization: None,
        }
    }

    /// Sets the order of the axes.
    pub fn layout(self, layout: TensorLayout) -> Self {
        Self { layout, ..self }
    }

    /// Sets the channels: [`PixelFormat::Rgb`], [`PixelFormat::Bgr`] or [`PixelFormat::Gray`].
    pub fn format(self, format: PixelFormat) -> Self {
        Self { format, ..self }
    }

    /// Sets how pictures of another shape are treated.
    pub fn resize(self, resize: Resize) -> Self {
        Self { resize, ..self }
    }

    /// Sets the filter for the pictures that have none of their own. The default is [`Filter::Bilinear`].
    pub fn filter(self, filter: Filter) -> Self {
        Self { filter, ..self }
    }

    /// Sets the red, green and blue on which pixels with an alpha are laid. The default is white.
    pub fn background(self, background: [u8; 3]) -> Self {
        Self { background, ..self }
    }

    /// Makes each float `(x - mean) / deviation`, where `x` runs from 0 to 1. The arrays are for red,
    /// green and blue, whatever the format; gray uses the first entries.
    pub fn normalize(self, mean: [f32; 3], deviation: [f32; 3]) -> Self {
        Self { normalization: Some((mean, deviation)), ..self }
    }

    pub(super) fn shape(&self, images: usize) -> [usize; 4] {
        let (channels, height, width) =
            (self.format.channels(), self.height as usize, self.width as usize);
        match self.layout {
            TensorLayout::Nchw => [images, channels, height, width],
            TensorLayout::Nhwc => [images, height, width, channels],
        }
    }

    /// The layout of one picture in the tensor. Checks the options.
    pub(super) fn slot(&self, sample_type: SampleType) -> Result<Layout> {
        let format = match (self.format, self.layout) {
            (PixelFormat::Rgb, TensorLayout::Nchw) => PixelFormat::RgbPlanar,
            (PixelFormat::Bgr, TensorLayout::Nchw) => PixelFormat::BgrPlanar,
            (PixelFormat::Rgb | PixelFormat::Bgr | PixelFormat::Gray, _) => self.format,
            (other, _) => {
                return Err(Error::invalid(format!("a tensor is Rgb, Bgr or Gray, not {other:?}")));
            }
        };
        if let Some((mean, deviation)) = self.normalization {
            if !sample_type.is_float() {
                return Err(Error::invalid("only a tensor of floats can be normalised"));
            }
            if !mean.iter().all(|mean| mean.is_finite())
                || !deviation.iter().all(|deviation| deviation.is_normal())
            {
                return Err(Error::invalid(
                    "the mean and the deviation must be finite, and the deviation not 0",
                ));
            }
        }
        Layout::packed(self.width, self.height, format, sample_type, 8)
    }

    /// A picture's own `framing`, with the tensor's size.
    pub(super) fn frame(&self, mut framing: Framing) -> Framing {
        let size = (self.width, self.height);
        let center_crop = |shorter, rounding| Sizing::CenterCrop { size, shorter, rounding };
        framing.sizing = match self.resize {
            Resize::Stretch => Sizing::Stretch(self.width, self.height),
            Resize::ShorterSide(side) => center_crop(side, Rounding::ToEven),
            Resize::ShortestEdge(side) => center_crop(side, Rounding::Down),
            // A picture with a profile is padded in colour, and only then made gray.
            Resize::Letterbox([first, ..]) if self.format == PixelFormat::Gray => {
                Sizing::Letterbox { size, color: [first; 3] }
            }
            Resize::Letterbox(color) => Sizing::Letterbox { size, color },
        };
        framing.filter.get_or_insert(self.filter);
        framing
    }

    pub(super) fn tone(&self, precision: u8) -> Tone {
        let ((mean, deviation), max) =
            (self.normalization.unwrap_or(([0.0; 3], [1.0; 3])), (1u32 << precision) - 1);
        Tone {
            gain: deviation.map(|deviation| 1.0 / (max as f32 * deviation)),
            bias: [0, 1, 2].map(|channel| -mean[channel] / deviation[channel]),
        }
    }
}
