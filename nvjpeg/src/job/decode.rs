use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use super::{Decoded, Footprint, Planner};
use crate::request::{
    Abandoned, DecodeWork, FileLimits, Geometry, NamedFile, Output, Place, Sizing, Source, Tone,
    Treatment,
};
use crate::schedule::{Conclusion, Outcome, Tasks};
use crate::syntax::carry::Change;
use crate::{
    Chroma, ColorSpace, Error, Info, Input, Layout, Orientation, PixelFormat, Process, Region,
    Result, SampleType, YuvSpace,
};

/// One JPEG to decode, and what to make of it. As a [`Job`](crate::Job) it gives a
/// [`HostImage`](crate::HostImage): by default upright, in RGB, at full size.
///
/// The steps apply in this order, whatever the order of the calls: [`reduce`](Self::reduce),
/// orientation, [`crop`](Self::crop), [`mirror`](Self::mirror), then [`fit`](Self::fit) or
/// [`resize`](Self::resize).
///
/// ```
/// use nvjpeg::{Codec, Decode, PixelFormat, Region};
///
/// # fn square(codec: &Codec, jpeg: &[u8]) -> nvjpeg::Result<()> {
/// let request = Decode::new(jpeg);
/// let (width, height) = request.info()?.upright_size();
/// let side = width.min(height);
/// let middle = Region::new((width - side) / 2, (height - side) / 2, side, side);
/// let image = codec.run(request.crop(middle).fit(256, 256).format(PixelFormat::Bgr))?;
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
#[must_use = "a job does nothing until a `Codec` runs it"]
pub struct Decode<'a> {
    /// Of a named file, it is unset until that has been read. It comes first, so that a clone that
    /// has the header also has the bytes.
    info: OnceLock<Result<Info>>,
    pub(super) jpeg: Input<'a>,
    color_space: Option<ColorSpace>,
    pub(super) name: Option<Arc<str>>,
    tables: Option<Input<'a>>,
    pub(super) format: Option<PixelFormat>,
    yuv_space: YuvSpace,
    chroma: Chroma,
    strict: bool,
    allow_truncated: bool,
    is_signed: bool,
    apply_orientation: bool,
    reduce: u32,
    region: Option<Region>,
    mirror: bool,
    pub(super) sizing: Sizing,
}

impl<'a> Decode<'a> {
    /// Reads the header of `jpeg`. If that fails, the error is the job's result.
    pub fn new(jpeg: impl Into<Input<'a>>) -> Self {
        let jpeg = jpeg.into();
        Self { info: Info::read(jpeg.as_bytes()).into(), ..Self::without_header(jpeg) }
    }

    /// Decodes the regular file at `path`. The codec reads it when the job is run, on threads that
    /// read many files at once. If that fails, the error is this picture's alone:
    /// [`Io`](crate::ErrorKind::Io), unless the file is too long for a limit. The path is the job's [name](Self::name).
    ///
    /// ```
    /// use nvjpeg::{Codec, Decode};
    ///
    /// # fn previews(codec: &Codec, paths: &[std::path::PathBuf]) {
    /// let images = codec.batch(paths.iter().map(|path| Decode::from_file(path).fit(256, 256)));
    /// # }
    /// ```
    pub fn from_file(path: impl Into<PathBuf>) -> Self {
        Self::naming(NamedFile::new(path.into(), None))
    }

    /// As [`from_file`](Self::from_file), for a JPEG that is the bytes `range` of a larger file, such
    /// as a member of a tar shard. A range that the file does not hold whole is an error.
    pub fn from_file_range(path: impl Into<PathBuf>, range: Range<u64>) -> Self {
        Self::naming(NamedFile::new(path.into(), Some(range)))
    }

    fn naming(file: NamedFile) -> Self {
        Self { name: Some(file.name().into()), ..Self::without_header(Input::from_file(file)) }
    }

    fn without_header(jpeg: Input<'a>) -> Self {
        Self {
            info: OnceLock::new(),
            color_space: None,
            jpeg,
            name: None,
            tables: None,
            format: None,
            yuv_space: YuvSpace::Bt601Full,
            chroma: Chroma::Smooth,
            strict: false,
            allow_truncated: false,
            is_signed: false,
            apply_orientation: true,
            reduce: 1,
            region: None,
            mirror: false,
            sizing: Sizing::Unchanged,
        }
    }

    /// What the header says. A [named file](Self::from_file) is read for that on this thread, within
    /// the default [`Limits`](crate::Limits), and the job then keeps its bytes.
    ///
    /// # Errors
    ///
    /// As for [`Info::read`], or if the file cannot be read.
    pub fn info(&self) -> Result<&Info> {
        if let Some(file) = self.jpeg.file() {
            file.read(&FileLimits::default());
        }
        self.header().map_err(|error| named(self.name.as_deref(), error))
    }

    pub(super) fn header(&self) -> Result<&Info> {
        let read = || {
            let info = Info::read(self.jpeg.try_bytes()?)?;
            match self.color_space {
                Some(color_space) => info.with_color_space(color_space),
                None => Ok(info),
            }
        };
        self.info.get_or_init(read).as_ref().map_err(Error::clone)
    }

    /// Names the input in the job's errors.
    pub fn name(self, name: impl Into<Arc<str>>) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// Gives the tables that a tile leaves out, such as TIFF's `JPEGTables`.
    pub fn tables(self, tables: impl Into<Input<'a>>) -> Self {
        Self { tables: Some(tables.into()), ..self }
    }

    /// States what the components mean, where a container (TIFF, DICOM) knows better than the header.
    pub fn color_space(mut self, color_space: ColorSpace) -> Self {
        if let Some(info) = self.info.take() {
            self.info = info.and_then(|info| info.with_color_space(color_space)).into();
        }
        Self { color_space: Some(color_space), ..self }
    }

    /// States that the samples are in two's complement, as DICOM's may be. They are then reduced and
    /// resized as such, on the CPU, and come with their sign extended, for
    /// [`as_i16`](crate::HostImage::as_i16). It is for gray files and [`PixelFormat::Components`].
    pub fn signed(self, is_signed: bool) -> Self {
        Self { is_signed, ..self }
    }

    /// Sets the output's format. The default is [`PixelFormat::Rgb`], for gray files too.
    pub fn format(self, format: PixelFormat) -> Self {
        Self { format: Some(format), ..self }
    }

    /// Sets the matrix and range of a YUV output. The default is JPEG's own.
    pub fn yuv_space(self, yuv_space: YuvSpace) -> Self {
        Self { yuv_space, ..self }
    }

    /// Sets how chroma is upsampled.
    pub fn chroma(self, chroma: Chroma) -> Self {
        Self { chroma, ..self }
    }

    /// Makes damage inside a scan an error. By default it is tolerated, as libjpeg-turbo does.
    pub fn strict(self, strict: bool) -> Self {
        Self { strict, ..self }
    }

    /// Decodes what there is of a cut-off file, and marks the result. The rest is mid-gray, or
    /// lacks detail in a progressive file. By default such a file is an error.
    pub fn allow_truncated(self, allow_truncated: bool) -> Self {
        Self { allow_truncated, ..self }
    }

    /// Whether to apply the [orientation](Info::orientation). The default is to do so.
    pub fn apply_orientation(self, apply_orientation: bool) -> Self {
        Self { apply_orientation, ..self }
    }

    /// Decodes at 1/2, 1/4 or 1/8 of the size, rounded up: `factor` is 2, 4 or 8. Each pixel is the
    /// mean of a square of stored pixels.
    pub fn reduce(self, factor: u32) -> Self {
        Self { reduce: factor, ..self }
    }

    /// Keeps only `region` of the upright, and perhaps reduced, picture. It must lie inside it.
    pub fn crop(self, region: Region) -> Self {
        Self { region: Some(region), ..self }
    }

    /// Swaps left and right.
    pub fn mirror(self, mirror: bool) -> Self {
        Self { mirror, ..self }
    }

    /// Shrinks the picture to fit within `width` × `height`. It keeps its shape, and is never enlarged.
    pub fn fit(self, width: u32, height: u32) -> Self {
        Self { sizing: Sizing::Fit(width, height), ..self }
    }

    /// Resizes the picture to exactly `width` × `height`. The filter is antialiased bilinear, as
    /// for [`fit`](Self::fit).
    pub fn resize(self, width: u32, height: u32) -> Self {
        Self { sizing: Sizing::Stretch(width, height), ..self }
    }

    /// Plans one picture. The caller's own memory brings its layout; the place is set by whoever
    /// owns that.
    pub(super) fn output<'p>(
        &self,
        sizing: Sizing,
        given: Option<&mut Layout>,
    ) -> Result<Output<'p>> {
        let info = self.header()?;
        let orientation = self.turn(info);
        let stored = (info.width(), info.height());
        let geometry =
            Geometry::new(stored, self.reduce, orientation, self.region, self.mirror, sizing)?;
        let precision = info.precision();
        let layout = if let Some(given) = given {
            self.check_destination(given, geometry.size, precision)?;
            *given = given.clone().with_precision(precision);
            given.to_packed()?
        } else {
            let (width, height) = geometry.size;
            let is_deep = precision > 8 || info.process() == Process::Lossless;
            let sample_type = if is_deep { SampleType::U16 } else { SampleType::U8 };
            let format = self.format.unwrap_or_default();
            Layout::packed(width, height, format, sample_type, precision)?
                .with_yuv_space(self.yuv_space)
        };
        self.check_format(info, layout.format())?;
        Ok(Output {
            layout,
            geometry,
            tone: Tone::default(),
            place: Place::NewHost,
            anywhere: false,
            is_signed: self.is_signed,
        })
    }

    fn turn(&self, info: &Info) -> Orientation {
        if self.apply_orientation { info.orientation() } else { Orientation::Normal }
    }

    /// What `output` makes of the picture.
    pub(super) fn change(&self, output: &Output<'_>) -> Result<Change> {
        let geometry = &output.geometry;
        let info = self.header()?;
        let area = |(width, height): (u32, u32)| u64::from(width) * u64::from(height);
        let whole = (info.width().div_ceil(self.reduce), info.height().div_ceil(self.reduce));
        let mut scale = geometry.placement.map(|(scale, _)| scale.abs());
        if !matches!(self.sizing, Sizing::Stretch(..)) {
            // The sides are rounded each by itself, and the longer tells the scale better.
            scale = [scale[usize::from(geometry.size.1 > geometry.size.0)]; 2];
        }
        Ok(Change {
            size: geometry.size,
            scale,
            turn: self.turn(info),
            is_cropped: area(geometry.window) < area(whole),
            is_mirrored: self.mirror,
            is_recolored: output.layout.format().channels() != info.components(),
        })
    }

    fn check_format(&self, info: &Info, format: PixelFormat) -> Result<()> {
        let count = info.components();
        let is_plain = format.subsampling().is_none() && format.channels() < 4;
        match format {
            PixelFormat::Components(wanted) if usize::from(wanted) == count => Ok(()),
            PixelFormat::Components(wanted) => {
                Err(Error::invalid(format!("the file has {count} components, not {wanted}")))
            }
            _ if info.color_space() == ColorSpace::Unknown => Err(Error::unsupported(format!(
                "{count} components make no known colour space; `PixelFormat::Components` gives them as they are"
            ))),
            _ if self.is_signed && !(count == 1 && is_plain) => Err(Error::invalid(format!(
                "signed samples cannot be converted from {} to {format:?}",
                info.color_space()
            ))),
            _ => Ok(()),
        }
    }

    fn check_destination(
        &self,
        given: &Layout,
        (width, height): (u32, u32),
        precision: u8,
    ) -> Result<()> {
        if given.size() != (width, height) {
            return Err(Error::invalid(format!(
                "the picture is {width}x{height}, and the destination {}x{}",
                given.width(),
                given.height()
            )));
        }
        if let Some(format) = self.format.filter(|&format| format != given.format()) {
            return Err(Error::invalid(format!(
                "the picture is to be {format:?}, and the destination is {:?}",
                given.format()
            )));
        }
        if precision > 8 && !matches!(given.sample_type(), SampleType::U16 | SampleType::F32) {
            return Err(Error::invalid(format!(
                "{precision}-bit samples do not fit {:?}; use 16-bit integers, or a tensor of f32",
                given.sample_type()
            )));
        }
        Ok(())
    }

    /// Checks all that the header tells, and returns it.
    fn check(&self, planner: &Planner, outputs: &[Output<'_>]) -> Result<Info> {
        let info = self.header()?.clone();
        planner.limits.check_header(&info, self.jpeg.as_bytes().len())?;
        for output in outputs {
            planner.limits.check_resize(output.geometry.window, output.geometry.size)?;
            if output.needs_device() {
                planner.platform.gpu.device()?;
            } else if planner.stream.is_some() {
                return Err(Error::invalid(
                    "on a stream, the destination must be in device memory",
                ));
            }
        }
        Ok(info)
    }

    /// Starts the decode. `then` gets the outputs, and their outcome or the first error on the way.
    pub(super) fn start_with<'t>(
        self,
        planner: &Planner,
        outputs: Result<Vec<Output<'t>>>,
        abandoned: Abandoned,
        tasks: &mut Tasks<'t>,
        then: impl FnOnce(Vec<Output<'t>>, Result<Decoded<()>>, &mut Tasks<'t>) + Send + 't,
    ) -> Footprint
    where
        'a: 't,
    {
        let mut footprint = Footprint { host: self.jpeg.as_bytes().len(), device: 0 };
        let (outputs, checked) = match outputs {
            Ok(outputs) => {
                let checked = self.check(planner, &outputs);
                (outputs, checked)
            }
            Err(error) => (Vec::new(), self.check(planner, &[]).and(Err(error))),
        };
        let treatment = match outputs.first().map(|output| output.layout.format()) {
            Some(PixelFormat::Components(_)) => Treatment::Components,
            _ if self.is_signed => Treatment::Signed,
            _ => Treatment::Colors,
        };
        let Self { jpeg, name, tables, chroma, strict, allow_truncated, .. } = self;
        let info = match checked {
            Ok(info) => info,
            Err(error) => {
                then(outputs, Err(named(name.as_deref(), error)), tasks);
                return footprint;
            }
        };
        for output in &outputs {
            let side =
                if output.needs_device() { &mut footprint.device } else { &mut footprint.host };
            *side += output.layout.byte_len();
        }

        let limits = planner.limits.clone();
        let source = Source {
            jpeg,
            tables,
            info,
            chroma,
            strict,
            allow_truncated,
            limits,
            treatment,
            abandoned: abandoned.clone(),
        };
        let conclusion: Conclusion<'t, DecodeWork<'t>> = Box::new(move |work, outcome, tasks| {
            let (outputs, decoded) = conclude(*work, outcome);
            then(outputs, decoded, tasks);
        });
        let work = DecodeWork { source, outputs, name, truncated: false };
        planner.add_decode(work, abandoned, conclusion, tasks);
        footprint
    }
}

/// Lets go of the input.
fn conclude<'t>(
    work: DecodeWork<'t>,
    outcome: Outcome<DecodeWork<'t>>,
) -> (Vec<Output<'t>>, Result<Decoded<()>>) {
    let is_guess =
        work.source.info.is_color_space_guessed() && work.source.treatment == Treatment::Colors;
    let DecodeWork { outputs, name, truncated, .. } = work;
    let decoded =
        outcome.map(|made| Decoded { image: (), method: made.method, truncated, is_guess });
    (outputs, decoded.map_err(|error| named(name.as_deref(), error)))
}

pub(crate) fn named(name: Option<&str>, error: Error) -> Error {
    match name {
        Some(name) => error.context(name),
        None => error,
    }
}
