//! `decode`, `encode` and `convert`: what each makes of one file.

use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use nvjpeg::{
    ColorSpace, Convert, Converted, Decode, Decoded, Encode, EncodeOptions, Encoded, HostImage,
    Info, KeepMetadata, Limits, Metadata, PixelFormat,
};

use crate::allowance::{Allowance, Share};
use crate::arguments::{
    ConvertArguments, DecodeArguments, Decoding, EncodeArguments, MetadataChoice, RasterFormat,
};
use crate::files::{self, JPEG_EXTENSIONS, RASTER_EXTENSIONS};
use crate::flow::{self, Conversion, Written};
use crate::raster::{self, Depth, Raster};
use crate::{Outcome, Usage};

/// Says so if the colours of `request` rest on a guess.
fn warn_of_guess(request: &Decode<'_>) -> Option<String> {
    let guess = request.info().ok().filter(|info| info.is_color_space_guessed())?.color_space();
    Some(format!(
        "the header leaves the colour space open, and it is taken as {guess}; --color-space states it"
    ))
}

struct Decoder {
    decoding: Decoding,
    format: RasterFormat,
}

/// What the writing of a decoded picture needs to know of its file.
#[derive(Default)]
struct Notes {
    /// The ICC profile, where it describes the decoded pixels.
    profile: Option<Vec<u8>>,
    guess: Option<String>,
}

fn output_format(info: &Info) -> PixelFormat {
    let as_they_are = PixelFormat::Components(info.components() as u8);
    match info.color_space() {
        ColorSpace::Gray => PixelFormat::Gray,
        ColorSpace::Unknown => as_they_are,
        // Four lossless components are far more often a raw camera's than inks.
        ColorSpace::Cmyk if info.is_color_space_guessed() => as_they_are,
        _ => PixelFormat::Rgb,
    }
}

impl Conversion for Decoder {
    type Job = Decode<'static>;
    type Extra = Notes;
    const VERB: &str = "decoded";

    fn read(&self, path: &Path) -> io::Result<(Self::Job, Notes)> {
        let jpeg = files::read(path, self.decoding.max_input_bytes)?;
        let keeps_profile = self.format == RasterFormat::Png && !self.decoding.makes_srgb();
        let metadata = if keeps_profile { Metadata::read(&jpeg) } else { Metadata::default() };
        let request = self.decoding.request(jpeg);
        let format = request.info().map_or(PixelFormat::Rgb, output_format);
        let notes = Notes {
            profile: metadata.for_format(format).icc_profile,
            guess: warn_of_guess(&request),
        };
        Ok((request.format(format), notes))
    }

    fn bytes(image: &Decoded<HostImage>) -> usize {
        image.as_bytes().len()
    }

    fn write(
        &self,
        image: Decoded<HostImage>,
        notes: Notes,
        to: &mut dyn Write,
    ) -> anyhow::Result<Written> {
        let written = Written {
            engine: image.engine(),
            truncated: image.is_truncated(),
            warnings: Vec::from_iter(notes.guess.filter(|_| image.is_color_space_guessed())),
        };
        let raster = Raster::new(image.into_image());
        match self.format {
            RasterFormat::Png => raster.write_png(notes.profile, to)?,
            RasterFormat::Pnm => raster.write_pnm(to)?,
        }
        Ok(written)
    }
}

pub fn decode(DecodeArguments { files, format, decoding, codec }: DecodeArguments) -> Outcome {
    let agenda = files::plan(
        &files,
        JPEG_EXTENSIONS,
        if format == RasterFormat::Png { "png" } else { "pnm" },
    )?;
    let limits = decoding.limits();
    flow::run(&Decoder { decoding, format }, agenda, &codec, limits)
}

struct Encoder {
    options: EncodeOptions,
    depth: Depth,
    host_memory: Option<usize>,
    /// For the pixels, from their reading until their file is written.
    pixels: Arc<Allowance>,
}

/// The pixels that wait for the codec may take this much, unless the host memory is set.
const PIXEL_BYTES: usize = 2 << 30;

impl Conversion for Encoder {
    type Job = Encode<'static>;
    type Extra = Option<Share>;
    const VERB: &str = "encoded";

    fn read(&self, path: &Path) -> io::Result<(Self::Job, Self::Extra)> {
        let mut share = None;
        let admit = |bytes| {
            if let Some(cap) = self.host_memory.filter(|&cap| bytes > cap) {
                anyhow::bail!(
                    "the picture needs {bytes} bytes, past the budget host_memory = {cap}"
                );
            }
            share = Some(self.pixels.take(bytes));
            Ok(())
        };
        let (image, metadata) = raster::read(path, self.depth, admit).map_err(io::Error::other)?;
        Ok((Encode::new(image, &self.options.clone().metadata(metadata)), share))
    }

    fn bytes(jpeg: &Encoded) -> usize {
        jpeg.as_bytes().len()
    }

    fn write(&self, jpeg: Encoded, _: Self::Extra, to: &mut dyn Write) -> anyhow::Result<Written> {
        to.write_all(jpeg.as_bytes())?;
        Ok(Written { engine: jpeg.engine(), truncated: false, warnings: Vec::new() })
    }
}

pub fn encode(EncodeArguments { files, precision, encoding, codec }: &EncodeArguments) -> Outcome {
    if !encoding.lossless && precision.is_some_and(|bits| !matches!(bits, 8 | 12)) {
        return Err(Usage("without --lossless, --precision is 8 or 12".into()).into());
    }
    let depth = Depth { precision: *precision, is_lossless: encoding.lossless };
    let host_memory = codec.host_memory();
    let pixels = Allowance::new(host_memory.map_or(PIXEL_BYTES, |bytes| bytes / 2));
    flow::run(
        &Encoder { options: encoding.options(), depth, host_memory, pixels },
        files::plan(files, RASTER_EXTENSIONS, "jpg")?,
        codec,
        Limits::new(),
    )
}

struct Converter(Decoding, EncodeOptions, KeepMetadata);

impl Converter {
    /// Says so if the colours of `jpeg` need a profile that is neither applied nor kept.
    fn warn_of_shift(&self, jpeg: &[u8]) -> Option<String> {
        let is_cmyk = Info::read(jpeg).ok()?.components() == 4;
        let is_dropped = self.2 == KeepMetadata::None || (is_cmyk && self.2 == KeepMetadata::Color);
        let shifts = is_dropped && !self.0.makes_srgb() && !Metadata::read(jpeg).is_srgb();
        shifts.then(|| {
            "its colours shift without their ICC profile; --color srgb converts them".into()
        })
    }
}

impl Conversion for Converter {
    type Job = Convert<'static>;
    /// The warnings that its input gives cause for.
    type Extra = Vec<String>;
    const VERB: &str = "converted";

    fn read(&self, path: &Path) -> io::Result<(Self::Job, Self::Extra)> {
        let jpeg = files::read(path, self.0.max_input_bytes)?;
        let shift = self.warn_of_shift(&jpeg);
        let request = self.0.request(jpeg);
        let warnings = warn_of_guess(&request).into_iter().chain(shift).collect();
        Ok((Convert::new(request, &self.1).keep_metadata(self.2), warnings))
    }

    fn bytes(jpeg: &Converted) -> usize {
        jpeg.as_bytes().len()
    }

    fn write(
        &self,
        jpeg: Converted,
        mut warnings: Self::Extra,
        to: &mut dyn Write,
    ) -> anyhow::Result<Written> {
        to.write_all(jpeg.as_bytes())?;
        let losses = jpeg.lost_metadata().map(|what| format!("not kept: {what}"));
        warnings.extend(losses);
        Ok(Written { engine: jpeg.decoding_engine(), truncated: jpeg.is_truncated(), warnings })
    }
}

pub fn convert(
    ConvertArguments { files, metadata, decoding, encoding, codec }: ConvertArguments,
) -> Outcome {
    let keep = match metadata {
        MetadataChoice::Color => KeepMetadata::Color,
        MetadataChoice::All => KeepMetadata::All,
        MetadataChoice::None => KeepMetadata::None,
    };
    let (agenda, limits) = (files::plan(&files, JPEG_EXTENSIONS, "jpg")?, decoding.limits());
    flow::run(&Converter(decoding, encoding.options(), keep), agenda, &codec, limits)
}
