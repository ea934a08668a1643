//! `decode`, `encode` and `convert`: what each makes of one file.

use std::io::{self, Write};
use std::path::Path;

use nvjpeg::{
    ColorSpace, Convert, Converted, Decode, Decoded, Encode, EncodeOptions, Encoded, HostImage,
    KeepMetadata, Limits, Metadata, PixelFormat,
};

use crate::arguments::{
    ConvertArguments, DecodeArguments, Decoding, EncodeArguments, MetadataChoice, RasterFormat,
};
use crate::files::{self, JPEG_EXTENSIONS, RASTER_EXTENSIONS};
use crate::flow::{self, Conversion, Written};
use crate::{Outcome, raster};

struct Decoder(Decoding, RasterFormat);

impl Conversion for Decoder {
    type Job = Decode<'static>;
    /// The ICC profile, where it describes the decoded pixels.
    type Extra = Option<Vec<u8>>;
    const VERB: &str = "decoded";

    fn read(&self, path: &Path) -> io::Result<(Self::Job, Self::Extra)> {
        let jpeg = files::read(path, self.0.max_input_bytes)?;
        let metadata =
            if self.1 == RasterFormat::Png { Metadata::read(&jpeg) } else { Metadata::default() };
        let request = self.0.request(jpeg);
        let is_gray = request.info().is_ok_and(|info| info.color_space() == ColorSpace::Gray);
        let format = if is_gray { PixelFormat::Gray } else { PixelFormat::Rgb };
        Ok((request.format(format), metadata.for_format(format).icc_profile))
    }

    fn write(
        &self,
        image: Decoded<HostImage>,
        profile: Self::Extra,
        to: &mut dyn Write,
    ) -> anyhow::Result<Written> {
        match self.1 {
            RasterFormat::Png => raster::write_png(&image, profile, to)?,
            RasterFormat::Pnm => raster::write_pnm(&image, to)?,
        }
        Ok(Written { engine: image.engine(), truncated: image.is_truncated() })
    }
}

pub fn decode(DecodeArguments { files, format, decoding, codec }: DecodeArguments) -> Outcome {
    let agenda = files::plan(
        &files,
        JPEG_EXTENSIONS,
        if format == RasterFormat::Png { "png" } else { "pnm" },
    )?;
    let limits = decoding.limits();
    flow::run(&Decoder(decoding, format), agenda, &codec, limits)
}

struct Encoder(EncodeOptions);

impl Conversion for Encoder {
    type Job = Encode<'static>;
    type Extra = ();
    const VERB: &str = "encoded";

    fn read(&self, path: &Path) -> io::Result<(Self::Job, ())> {
        let (image, metadata) = raster::read(path).map_err(io::Error::other)?;
        Ok((Encode::new(image, &self.0.clone().metadata(metadata)), ()))
    }

    fn write(&self, jpeg: Encoded, (): (), to: &mut dyn Write) -> anyhow::Result<Written> {
        to.write_all(jpeg.as_bytes())?;
        Ok(Written { engine: jpeg.engine(), truncated: false })
    }
}

pub fn encode(EncodeArguments { files, encoding, codec }: &EncodeArguments) -> Outcome {
    flow::run(
        &Encoder(encoding.options()),
        files::plan(files, RASTER_EXTENSIONS, "jpg")?,
        codec,
        Limits::new(),
    )
}

struct Converter(Decoding, EncodeOptions, KeepMetadata);

impl Conversion for Converter {
    type Job = Convert<'static>;
    type Extra = ();
    const VERB: &str = "converted";

    fn read(&self, path: &Path) -> io::Result<(Self::Job, ())> {
        let request = self.0.request(files::read(path, self.0.max_input_bytes)?);
        Ok((Convert::new(request, &self.1).keep_metadata(self.2), ()))
    }

    fn write(&self, jpeg: Converted, (): (), to: &mut dyn Write) -> anyhow::Result<Written> {
        to.write_all(jpeg.as_bytes())?;
        Ok(Written { engine: jpeg.decoding_engine(), truncated: jpeg.is_truncated() })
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
