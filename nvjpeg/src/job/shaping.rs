//! A decode's geometry and colours: the options, and the output that they plan.

use super::{Decode, RandomCrop};
use crate::request::{Framing, Geometry, Output, Place, Recoloring, Tone, Window};
use crate::syntax::carry::Change;
use crate::{
    ColorSpace, Error, Filter, Info, Layout, Orientation, PixelFormat, Process, Region, Result,
    Rotation, SampleType,
};

#[derive(Clone, Copy, Debug)]
pub(super) enum Crop {
    Fixed(Region),
    Random(RandomCrop, u64),
}

impl Decode<'_> {
    /// Whether to apply the [orientation](Info::orientation). The default is to do so.
    pub fn apply_orientation(self, apply_orientation: bool) -> Self {
        Self { apply_orientation, ..self }
    }

    /// Decodes at 1/2, 1/4 or 1/8 of the size, rounded up: `factor` is 2, 4 or 8. Each pixel is the
    /// mean of a square of stored pixels.
    pub fn reduce(self, factor: u32) -> Self {
        Self { reduce: factor, ..self }
    }

    /// Keeps only `region` of the upright, and perhaps reduced, picture. It must lie inside it. This
    /// comes before any resizing; [`crop_resized`](Self::crop_resized) comes after.
    pub fn crop(self, region: Region) -> Self {
        Self { crop: Some(Crop::Fixed(region)), ..self }
    }

    /// As [`crop`](Self::crop), with the region that `seed` gives. In a tensor that stretches its
    /// pictures, this is torchvision's `RandomResizedCrop`. The size need not be known yet, so a
    /// [named file](Self::from_file) is still read by the codec.
    pub fn random_crop(self, crop: RandomCrop, seed: u64) -> Self {
        Self { crop: Some(Crop::Random(crop, seed)), ..self }
    }

    /// Turns the upright and cropped picture.
    pub fn rotate(self, rotation: Rotation) -> Self {
        Self { framing: self.framing.rotate(rotation), ..self }
    }

    /// Swaps left and right.
    pub fn mirror(self, mirror: bool) -> Self {
        Self { framing: self.framing.mirror(mirror), ..self }
    }

    /// Swaps top and bottom. The flip that is usual in training is [`mirror`](Self::mirror).
    pub fn flip(self, flip: bool) -> Self {
        Self { framing: self.framing.flip(flip), ..self }
    }

    /// Shrinks the picture to fit within `width` × `height`. It keeps its shape, and is never enlarged.
    pub fn fit(self, width: u32, height: u32) -> Self {
        Self { framing: self.framing.fit(width, height), ..self }
    }

    /// As [`fit`](Self::fit), with any height.
    pub fn fit_width(self, width: u32) -> Self {
        Self { framing: self.framing.fit_width(width), ..self }
    }

    /// As [`fit`](Self::fit), with any width.
    pub fn fit_height(self, height: u32) -> Self {
        Self { framing: self.framing.fit_height(height), ..self }
    }

    /// Shrinks or enlarges the picture until it just fills `width` × `height`, and keeps that much of
    /// its middle, as Pillow's `ImageOps.fit` does.
    pub fn cover(self, width: u32, height: u32) -> Self {
        Self { framing: self.framing.cover(width, height), ..self }
    }

    /// Resizes the picture to exactly `width` × `height`.
    pub fn resize(self, width: u32, height: u32) -> Self {
        Self { framing: self.framing.resize(width, height), ..self }
    }

    /// Sets the filter for any resizing. The default is [`Filter::Bilinear`], or a tensor's.
    pub fn filter(self, filter: Filter) -> Self {
        Self { framing: self.framing.filter(filter), ..self }
    }

    /// Keeps only `region` of the resized picture. It must lie inside it.
    pub fn crop_resized(self, region: Region) -> Self {
        Self { framing: self.framing.crop_resized(region), ..self }
    }

    /// Spreads the samples from `center - width / 2` to `center + width / 2` over 8 bits, or from 0 to
    /// 1 in a tensor of floats. It is DICOM's linear window, on the samples as they are stored, which
    /// may be [`signed`](Self::signed). The width must be at least 1.
    ///
    /// With a rescale slope and intercept, pass `(center - intercept) / slope` and `width / slope`.
    pub fn window(self, center: f32, width: f32) -> Self {
        Self { window: Some((center, width)), ..self }
    }

    /// Converts the colours to sRGB through the file's ICC profile, with the perceptual intent. A file
    /// without one is taken as sRGB already or, if it is CMYK, converted as by default. A profile
    /// that cannot be used is an error, as is one on samples of more than 8 bits.
    #[cfg(feature = "icc")]
    pub fn to_srgb(self, to_srgb: bool) -> Self {
        Self { to_srgb, ..self }
    }

    /// Plans one picture. The caller's own memory brings its layout; the place is set by whoever
    /// owns that.
    pub(super) fn output<'p>(
        &self,
        framing: &Framing,
        given: Option<&mut Layout>,
    ) -> Result<Output<'p>> {
        let info = self.header()?;
        let stored = (info.width(), info.height());
        let region = |(width, height)| match self.crop {
            None => Ok(Region::new(0, 0, width, height)),
            Some(Crop::Fixed(region)) => Ok(region),
            Some(Crop::Random(crop, seed)) => crop.region(width, height, seed),
        };
        let geometry = Geometry::new(stored, self.reduce, self.turn(info), region, framing)?;
        let is_float = given.as_ref().is_some_and(|given| given.sample_type().is_float());
        let precision = match self.window {
            None => info.precision(),
            // Floats keep the levels that 8 bits would merge.
            Some(_) if is_float && is_deep(info) => 16,
            Some(_) => 8,
        };
        let layout = if let Some(given) = given {
            self.check_destination(given, geometry.size, precision)?;
            *given = given.clone().with_precision(precision);
            given.to_packed()?
        } else {
            let (width, height) = geometry.size;
            let is_wide = is_deep(info) && self.window.is_none();
            let sample_type = if is_wide { SampleType::U16 } else { SampleType::U8 };
            let format = self.format.unwrap_or_default();
            Layout::packed(width, height, format, sample_type, precision)?
                .with_yuv_space(self.yuv_space)
        };
        self.check_format(info, layout.format())?;
        Ok(Output {
            recoloring: self.recoloring(info, &layout)?,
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

    fn recoloring(&self, info: &Info, layout: &Layout) -> Result<Option<Recoloring>> {
        let has_components = matches!(layout.format(), PixelFormat::Components(_));
        if self.to_srgb && (self.window.is_some() || self.is_signed || has_components) {
            return Err(Error::invalid(
                "samples that are windowed, signed or wanted as components cannot be made sRGB",
            ));
        }
        if let Some(window) = self.window {
            let window = Window::new(window, info.precision(), self.is_signed, layout.precision())?;
            return Ok(Some(Recoloring::Window(window)));
        }
        #[cfg(feature = "icc")]
        if self.to_srgb && info.has_icc_profile() {
            return self.table_to_srgb(info);
        }
        Ok(None)
    }

    #[cfg(feature = "icc")]
    fn table_to_srgb(&self, info: &Info) -> Result<Option<Recoloring>> {
        let profile = crate::Metadata::read(self.jpeg.as_bytes()).icc_profile;
        let profile = profile.ok_or_else(|| Error::malformed("its ICC profile is incomplete"))?;
        let Some(table) = crate::pixels::table_to_srgb(profile, info.components())? else {
            return Ok(None);
        };
        if info.precision() != 8 || is_deep(info) {
            return Err(Error::unsupported(
                "the ICC profile of a 12-bit or lossless file cannot be applied",
            ));
        }
        Ok(Some(Recoloring::Table { table, is_ycck: info.color_space() == ColorSpace::Ycck }))
    }

    /// How `output`, which was planned with `framing`, differs from the stored picture.
    pub(super) fn change(&self, framing: &Framing, output: &Output<'_>) -> Result<Change> {
        let geometry = &output.geometry;
        let info = self.header()?;
        let area = |(width, height): (u32, u32)| u64::from(width) * u64::from(height);
        let whole = (info.width().div_ceil(self.reduce), info.height().div_ceil(self.reduce));
        let mut scale = geometry.placement.map(|(scale, _)| scale.abs());
        if framing.keeps_the_shape() {
            // The sides are rounded each by itself, and the longer tells the scale better.
            scale = [scale[usize::from(geometry.size.1 > geometry.size.0)]; 2];
        }
        let turn = self.turn(info);
        Ok(Change {
            size: geometry.size,
            scale,
            turn,
            swaps_axes: turn.swaps_axes() != framing.swaps_axes(),
            is_cropped: area(geometry.window) < area(whole)
                || geometry.resize.is_some_and(|scaling| scaling.is_cropped),
            is_moved: framing.swaps_axes() || framing.reverses() != [false; 2],
            is_recolored: output.layout.format().channels() != info.components(),
            is_made_srgb: self.to_srgb && info.has_icc_profile(),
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
        // A window's floats are between 0 and 1, which any kind holds.
        let must_keep_levels = precision > 8 && self.window.is_none();
        if must_keep_levels && !matches!(given.sample_type(), SampleType::U16 | SampleType::F32) {
            return Err(Error::invalid(format!(
                "{precision}-bit samples do not fit {:?}; use 16-bit integers, a tensor of f32, or a window",
                given.sample_type()
            )));
        }
        Ok(())
    }
}

/// Whether its samples are kept in 16 bits.
fn is_deep(info: &Info) -> bool {
    info.precision() > 8 || info.process() == Process::Lossless
}
