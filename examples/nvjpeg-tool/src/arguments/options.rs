//! The flags that several commands share, and how they become the library's options.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use nvjpeg::cuda_stream::Timeline;
use nvjpeg::{
    Chroma, Codec, CodecBuilder, ColorSpace, Decode, EncodeOptions, Engine, Filter, Input, Limits,
    Region, Rotation, Subsampling,
};

use super::values::{bounds, count, reduction, region, rotation, size, subsampling, window};

#[derive(Args, Clone)]
#[command(next_help_heading = "Decoding")]
pub struct Decoding {
    /// How to upsample chroma; smooth is what libjpeg-turbo does
    #[arg(long, default_value = "smooth")]
    chroma: ChromaChoice,
    /// What the components mean, whatever the header says; with unknown, decode writes them as they are
    #[arg(long)]
    color_space: Option<ColorChoice>,
    /// A CMYK file's inks are not inverted, as those in a PDF may be
    #[arg(long)]
    plain_cmyk: bool,
    /// Whether to apply the orientation in EXIF or XMP; if not, a PNG or JPEG states it again
    #[arg(long, default_value = "upright")]
    orientation: OrientationChoice,
    /// Keep only this region of the upright picture
    #[arg(long, value_name = "X,Y,W,H", value_parser = region)]
    crop: Option<Region>,
    /// Turn clockwise, after any crop
    #[arg(long, value_name = "90|180|270", value_parser = rotation)]
    rotate: Option<Rotation>,
    /// Swap left and right, after any turn
    #[arg(long)]
    mirror: bool,
    /// Swap top and bottom, after any turn
    #[arg(long)]
    flip: bool,
    /// Shrink to fit this size, keeping the shape; never enlarges; a side may be left out
    #[arg(long, value_name = "WxH", value_parser = bounds, group = "size")]
    fit: Option<(u32, u32)>,
    /// Shrink or enlarge to fill this size, and keep the middle
    #[arg(long, value_name = "WxH", value_parser = size, group = "size")]
    cover: Option<(u32, u32)>,
    /// Stretch to exactly this size
    #[arg(long, value_name = "WxH", value_parser = size, group = "size")]
    resize: Option<(u32, u32)>,
    /// How pixels are weighed in resizing, as in Pillow
    #[arg(long, default_value = "bilinear")]
    filter: FilterChoice,
    /// Keep only this region of the resized picture
    #[arg(long, value_name = "X,Y,W,H", value_parser = region)]
    crop_resized: Option<Region>,
    /// Leave the colours as they are, or convert them to sRGB through the ICC profile [default: stored if the output can carry the profile, and otherwise sRGB]
    #[arg(long)]
    color: Option<ProfileChoice>,
    /// Spread this range of the samples over 8 bits, as DICOM does
    #[arg(long, value_name = "CENTER,WIDTH", value_parser = window, allow_hyphen_values = true, conflicts_with = "color")]
    window: Option<(f32, f32)>,
    /// Take gray samples as two's complement; without a window, decode writes them with their sign extended
    #[arg(long)]
    signed: bool,
    /// Decode at 1/2, 1/4 or 1/8 of the size, before any crop
    #[arg(long, value_name = "2|4|8", value_parser = reduction)]
    reduce: Option<u32>,
    /// Refuse even the oddities that lose no pixels, such as stray bytes in a scan
    #[arg(long)]
    strict: bool,
    /// Decode what can be decoded of a damaged or cut-off file
    #[arg(long, conflicts_with = "strict")]
    allow_damaged: bool,
    /// Decode what there is of a cut-off file
    #[arg(long)]
    allow_truncated: bool,
    /// Refuse pictures of more pixels [default: 268435456]
    #[arg(long, value_name = "N")]
    max_pixels: Option<u64>,
    /// Refuse files of more bytes
    #[arg(long, value_name = "N", default_value_t = 1 << 30)]
    pub max_input_bytes: usize,
    /// Refuse files of more scans [default: 500]
    #[arg(long, value_name = "N")]
    max_scans: Option<usize>,
    /// Refuse files whose scans have more blocks together [default: 134217728]
    #[arg(long, value_name = "N")]
    max_work: Option<u64>,
    /// Refuse files of more metadata [default: 67108864]
    #[arg(long, value_name = "N")]
    max_metadata_bytes: Option<usize>,
}

#[derive(Args)]
#[command(next_help_heading = "Encoding")]
pub struct Encoding {
    /// From 1 to 100
    #[arg(long, default_value_t = 90, value_parser = clap::value_parser!(u8).range(1..=100))]
    quality: u8,
    /// 444, 422, 420, 440, 411 or 410
    #[arg(long, default_value = "420", value_parser = subsampling)]
    subsampling: Subsampling,
    /// Write progressive files
    #[arg(long)]
    progressive: bool,
    /// Fit the Huffman tables to each picture
    #[arg(long)]
    optimize: bool,
    /// Write lossless files, which medical software reads and browsers do not
    #[arg(long, conflicts_with_all = ["quality", "subsampling", "progressive"])]
    pub lossless: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Engines")]
pub struct CodecArguments {
    /// Use only this engine, and fail the files that it cannot take
    #[arg(long, default_value = "auto")]
    engine: EngineChoice,
    /// Use this GPU, and fail if it is not there
    #[arg(long, value_name = "N")]
    device: Option<usize>,
    /// Fail instead of falling back on the CPU
    #[arg(long)]
    require_gpu: bool,
    /// Choose engines by the file alone, for the same bytes on every run
    #[arg(long)]
    reproducible: bool,
    /// The threads that decode and encode [default: one for each core]
    #[arg(long, value_name = "N", value_parser = count::<32_768>)]
    threads: Option<NonZeroUsize>,
    /// The most device memory for pictures and working space
    #[arg(long, value_name = "MIB")]
    device_memory: Option<NonZeroUsize>,
    /// The most host memory for pictures in progress [default: half of what the process may use]
    #[arg(long, value_name = "MIB")]
    host_memory: Option<NonZeroUsize>,
    /// Write the stages as Chrome trace JSON, for Perfetto
    #[arg(long, value_name = "FILE")]
    pub trace: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum ChromaChoice {
    Smooth,
    Nearest,
}

#[derive(Clone, Copy, ValueEnum)]
enum FilterChoice {
    Bilinear,
    Bicubic,
    Lanczos,
    Nearest,
}

impl FilterChoice {
    fn filter(self) -> Filter {
        match self {
            Self::Bilinear => Filter::Bilinear,
            Self::Bicubic => Filter::Bicubic,
            Self::Lanczos => Filter::Lanczos,
            Self::Nearest => Filter::Nearest,
        }
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum ProfileChoice {
    Stored,
    Srgb,
}

#[derive(Clone, Copy, ValueEnum)]
enum ColorChoice {
    Gray,
    Ycbcr,
    Rgb,
    Cmyk,
    Ycck,
    Unknown,
}

impl ColorChoice {
    fn color_space(self) -> ColorSpace {
        match self {
            Self::Gray => ColorSpace::Gray,
            Self::Ycbcr => ColorSpace::YCbCr,
            Self::Rgb => ColorSpace::Rgb,
            Self::Cmyk => ColorSpace::Cmyk,
            Self::Ycck => ColorSpace::Ycck,
            Self::Unknown => ColorSpace::Unknown,
        }
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum OrientationChoice {
    Upright,
    Stored,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum EngineChoice {
    Auto,
    Native,
    Hardware,
    Gpu,
    Hybrid,
    Cpu,
}

impl Decoding {
    pub fn request<'a>(&self, jpeg: impl Into<Input<'a>>) -> Decode<'a> {
        self.apply(Decode::new(jpeg))
    }

    pub fn apply<'a>(&self, request: Decode<'a>) -> Decode<'a> {
        let mut request = request
            .chroma(if self.chroma == ChromaChoice::Smooth {
                Chroma::Smooth
            } else {
                Chroma::Nearest
            })
            .apply_orientation(self.orientation == OrientationChoice::Upright)
            .reduce(self.reduce.unwrap_or(1))
            .rotate(self.rotate.unwrap_or_default())
            .mirror(self.mirror)
            .flip(self.flip)
            .filter(self.filter.filter())
            .plain_cmyk(self.plain_cmyk)
            .signed(self.signed)
            .strict(self.strict)
            .allow_damaged(self.allow_damaged)
            .allow_truncated(self.allow_truncated);
        request = self
            .color_space
            .map(ColorChoice::color_space)
            .into_iter()
            .fold(request, Decode::color_space);
        request = self.crop.into_iter().fold(request, Decode::crop);
        request = self.crop_resized.into_iter().fold(request, Decode::crop_resized);
        if let Some(color) = self.color {
            request = request.to_srgb(color == ProfileChoice::Srgb);
        }
        if let Some((center, width)) = self.window {
            request = request.window(center, width);
        }
        match (self.fit, self.cover, self.resize) {
            (Some((width, height)), ..) => request.fit(width, height),
            (_, Some((width, height)), _) => request.cover(width, height),
            (.., Some((width, height))) => request.resize(width, height),
            _ => request,
        }
    }

    /// Whether the samples are colours, and the command line leaves open which.
    pub fn leaves_the_colors(&self) -> bool {
        self.color.is_none() && self.window.is_none() && !self.signed
    }

    pub fn limits(&self) -> Limits {
        let mut limits = Limits::new().max_input_bytes(self.max_input_bytes);
        limits = self.max_pixels.into_iter().fold(limits, Limits::max_pixels);
        limits = self.max_scans.into_iter().fold(limits, Limits::max_scans);
        limits = self.max_work.into_iter().fold(limits, Limits::max_work);
        self.max_metadata_bytes.into_iter().fold(limits, Limits::max_metadata_bytes)
    }
}

impl Encoding {
    pub fn options(&self) -> EncodeOptions {
        EncodeOptions::new()
            .quality(self.quality)
            .subsampling(self.subsampling)
            .progressive(self.progressive)
            .optimize(self.optimize)
            .lossless(self.lossless)
    }
}

impl CodecArguments {
    pub fn threads(&self) -> usize {
        self.threads.or(std::thread::available_parallelism().ok()).map_or(1, usize::from)
    }

    pub fn host_memory(&self) -> Option<usize> {
        self.host_memory.map(bytes)
    }

    /// Whether the tool may choose the CPU where that is quicker than starting the GPU.
    pub fn leaves_the_choice(&self) -> bool {
        self.engine == EngineChoice::Auto
            && self.device.is_none()
            && !self.require_gpu
            && !self.reproducible
    }

    pub fn is_cpu(&self) -> bool {
        self.engine == EngineChoice::Cpu
    }

    pub fn builder(&self, timeline: Option<&Timeline>) -> CodecBuilder {
        let engine = match self.engine {
            EngineChoice::Auto => None,
            EngineChoice::Native => Some(Engine::Native),
            EngineChoice::Hardware => Some(Engine::Hardware),
            EngineChoice::Gpu => Some(Engine::Gpu),
            EngineChoice::Hybrid => Some(Engine::Hybrid),
            EngineChoice::Cpu => Some(Engine::Cpu),
        };
        let mut builder = Codec::builder()
            .threads(self.threads())
            .require_gpu(self.require_gpu)
            .reproducible(self.reproducible);
        builder = engine.into_iter().fold(builder, CodecBuilder::engine);
        builder = self.device.into_iter().fold(builder, CodecBuilder::device);
        builder =
            self.device_memory.map(bytes).into_iter().fold(builder, CodecBuilder::device_memory);
        builder = self.host_memory().into_iter().fold(builder, CodecBuilder::host_memory);
        timeline.cloned().into_iter().fold(builder, CodecBuilder::timeline)
    }
}

fn bytes(mebibytes: NonZeroUsize) -> usize {
    mebibytes.get().saturating_mul(1 << 20)
}
