use std::ops::Deref;
use std::sync::Arc;

use super::coloring::Carrier;
use super::decode::named;
use super::gather::Gather;
use super::{Decode, Decoded, Encode, Encoded, Job, Reply, Start, Started};
use crate::image::Appearance;
use crate::raster;
use crate::request::{Framing, Place, View};
use crate::schedule::{Footprint, Planned, Planner};
use crate::syntax::carry::{self, Carried};
use crate::{
    ColorSpace, EncodeOptions, Engine, Error, Limits, Metadata, PixelFormat, Result, SampleType,
};

/// What a [`Convert`] carries over from its input.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum KeepMetadata {
    /// Nothing. The colours go to sRGB, unless the stored ones are asked for.
    None,
    /// What it takes to show the picture rightly: the ICC profile and the orientation, unless they
    /// have been applied.
    #[default]
    Color,
    /// EXIF with its GPS position, XMP, IPTC, comments and the density too. What is kept is whole and
    /// true of the output: sizes and densities follow it, an orientation that has been applied is
    /// reset, and nothing shows what was cut away. [`Converted::lost_metadata`] names the rest.
    All,
}

/// A [`Job`] from JPEG to JPEG, with the pixels staying on the GPU. Gray files stay gray, unless the
/// [format](Decode::format) says `Gray` or `Rgb`. A file of more than 8 bits needs a
/// [window](Decode::window). With the `image-formats` feature, the input may also be a PNG, WebP, GIF, BMP or TIFF.
///
/// ```
/// use nvjpeg::{Codec, Convert, Decode, EncodeOptions};
///
/// # fn thumbnails(codec: &Codec, upload: &[u8]) -> nvjpeg::Result<()> {
/// let options = EncodeOptions::new().quality(80);
/// let small = codec.run(Convert::new(Decode::new(upload).fit(128, 128), &options))?.into_vec();
/// let both = codec.run(Convert::new(Decode::new(upload), &options).fit_each([(1024, 1024), (128, 128)]))?;
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
#[must_use = "a job does nothing until a `Codec` runs it"]
pub struct Convert<'a> {
    decode: Decode<'a>,
    options: EncodeOptions,
    keep: KeepMetadata,
}

/// A [`Job`] that gives one file for each size, in order; see [`Convert::fit_each`] and [`Convert::frame_each`].
#[derive(Clone, Debug)]
#[must_use = "a job does nothing until a `Codec` runs it"]
pub struct ConvertEach<'a>(Convert<'a>, Result<Vec<Framing>>);

/// A JPEG that was made from another. It dereferences to the file.
#[derive(Clone, Debug)]
pub struct Converted(Decoded<Encoded>, Vec<String>);

impl Converted {
    /// The engine that decoded the input. [`Encoded::engine`] is the one that encoded.
    pub fn decoding_engine(&self) -> Engine {
        self.0.engine()
    }

    /// Whether the input's entropy decoding ran on the GPU; see [`Decoded::entropy_on_gpu`].
    pub fn decoding_entropy_on_gpu(&self) -> bool {
        self.0.entropy_on_gpu()
    }

    /// Whether the input was cut off; see [`Decode::allow_truncated`].
    pub fn is_truncated(&self) -> bool {
        self.0.is_truncated()
    }

    /// Whether the input was damaged; see [`Decode::allow_damaged`].
    pub fn is_damaged(&self) -> bool {
        self.0.marks.flaws.is_damaged
    }

    /// Whether the input's ICC profile could not be used; see [`Decoded::is_profile_ignored`].
    pub fn is_profile_ignored(&self) -> bool {
        self.0.marks.is_profile_ignored
    }

    /// Whether the input's colour space was a guess; see [`Info::is_color_space_guessed`](crate::Info::is_color_space_guessed).
    pub fn is_color_space_guessed(&self) -> bool {
        self.0.is_color_space_guessed()
    }

    /// What could not be kept, in words for people, such as "the EXIF thumbnail". With
    /// [`KeepMetadata::Color`], that is only what changes the look, such as a gain map.
    pub fn lost_metadata(&self) -> impl Iterator<Item = &str> {
        self.1.iter().map(String::as_str)
    }

    /// The file's bytes.
    pub fn into_vec(self) -> Vec<u8> {
        self.0.image.into_vec()
    }
}

impl Deref for Converted {
    type Target = Encoded;

    fn deref(&self) -> &Encoded {
        &self.0
    }
}

impl AsRef<[u8]> for Converted {
    fn as_ref(&self) -> &[u8] {
        self.as_bytes()
    }
}

impl<'a> Convert<'a> {
    /// Encodes what `decode` gives. Metadata in `options` replaces that of the same kind in the input.
    pub fn new(mut decode: Decode<'a>, options: &EncodeOptions) -> Self {
        decode.take_rasters(if options.lossless { SampleType::U16 } else { SampleType::U8 });
        Self { decode, options: options.clone(), keep: KeepMetadata::default() }
    }

    /// Makes one file for each of `sizes`, as [`Decode::fit`] would, from a single decode. The
    /// [`Decode`] must not have a size of its own.
    pub fn fit_each(self, sizes: impl IntoIterator<Item = (u32, u32)>) -> ConvertEach<'a> {
        let own = self.decode.framing;
        let framings =
            Vec::from_iter(sizes.into_iter().map(|(width, height)| own.fit(width, height)));
        let is_valid = !framings.is_empty() && !own.has_a_size();
        let misuse =
            || Error::invalid("`fit_each` needs at least one size, and a `Decode` without its own");
        ConvertEach(self, is_valid.then_some(framings).ok_or_else(misuse))
    }

    /// Makes one file for each of `framings`, from a single decode. The [`Decode`] may have a crop,
    /// and must have none of the settings that a [`Framing`] has.
    ///
    /// ```
    /// use nvjpeg::{Codec, Convert, Decode, EncodeOptions, Filter, Framing};
    ///
    /// # fn set(codec: &Codec, upload: &[u8]) -> nvjpeg::Result<()> {
    /// let sharp = Framing::new().filter(Filter::Lanczos);
    /// let convert = Convert::new(Decode::new(upload), &EncodeOptions::new());
    /// let files = codec.run(convert.frame_each([sharp.fit_width(1200), sharp.cover(96, 96)]))?;
    /// # Ok(()) }
    /// ```
    pub fn frame_each(self, framings: impl IntoIterator<Item = Framing>) -> ConvertEach<'a> {
        let framings = Vec::from_iter(framings);
        let is_valid = !framings.is_empty() && self.decode.framing == Framing::new();
        let misuse = || {
            Error::invalid(
                "`frame_each` needs at least one framing, and a `Decode` without a size, a filter or a turn",
            )
        };
        ConvertEach(self, is_valid.then_some(framings).ok_or_else(misuse))
    }

    /// Sets what is carried over. The default is [`KeepMetadata::Color`].
    pub fn keep_metadata(self, keep: KeepMetadata) -> Self {
        Self { keep, ..self }
    }

    /// The options for `output`, with its metadata, and the names of what that lacks.
    fn options_for(
        &self,
        framing: &Framing,
        view: &View<'_>,
        limits: &Limits,
    ) -> Result<(EncodeOptions, Vec<String>)> {
        let mut losses = self.losses_of_look(view)?;
        if self.keep != KeepMetadata::All {
            return Ok((self.options.clone(), losses));
        }
        let change = self.decode.change(framing, view)?;
        let given = Metadata::clone(&self.options.metadata);
        let file = self.decode.jpeg.as_bytes();
        let (jpeg, own) = if self.decode.header()?.raster.is_some() {
            let (own, others) = raster::metadata(file)?;
            losses.extend(others);
            ([].as_slice(), own)
        } else {
            (file, Metadata::read(file))
        };
        let Carried { metadata, mut extras, losses: others } =
            carry::all(jpeg, own, &change, given, limits)?;
        losses.extend(others);
        // A lossless file holds RGB, and a JFIF header would declare it YCbCr.
        let is_rgb = self.options.lossless && view.layout.format() == PixelFormat::Rgb;
        if is_rgb && !extras.jfif.is_empty() {
            extras.jfif.clear();
            losses.push("the JFIF density".into());
        }
        let mut options = self.options.clone().metadata(metadata);
        options.extras = Some(Arc::new(extras));
        Ok((options, losses))
    }

    /// What was to be kept and is not, of all that changes how the picture looks.
    fn losses_of_look(&self, view: &View<'_>) -> Result<Vec<String>> {
        let mut losses = Vec::new();
        if self.keep == KeepMetadata::None {
            return Ok(losses);
        }
        let Appearance { icc_profile, former_profile, .. } = view.layout.appearance();
        let is_accounted_for = icc_profile.is_some()
            || former_profile.is_some()
            || self.options.metadata.icc_profile.is_some();
        if self.decode.header()?.has_icc_profile() && !is_accounted_for {
            losses.push("the ICC profile, which is unusable or of other colours".into());
        }
        if carry::has_gain_map(self.decode.jpeg.as_bytes()) {
            losses.push("the gain map, which makes the picture HDR".into());
        }
        Ok(losses)
    }

    fn view(&self, framing: &Framing) -> Result<View<'a>> {
        let has_no_place =
            self.keep == KeepMetadata::None && self.options.metadata.icc_profile.is_none();
        let carrier = if has_no_place { Carrier::Fixed(None) } else { Carrier::Image };
        let mut view = self.decode.view(framing, None, carrier)?;
        let format = view.layout.format();
        let precision = view.layout.precision();
        if !matches!(format, PixelFormat::Gray | PixelFormat::Rgb) {
            return Err(Error::invalid(format!("a conversion is to Gray or Rgb, not {format:?}")));
        }
        if precision != 8 && !self.options.lossless {
            return Err(Error::unsupported(format!(
                "the file has {precision}-bit samples; choose how they become 8 bits, as with a window, or encode them losslessly"
            )));
        }
        if view.gives_signed() {
            return Err(Error::invalid("signed samples cannot be encoded"));
        }
        if self.keep == KeepMetadata::None {
            let own = view.layout.appearance().clone();
            let bare =
                Appearance { icc_profile: None, pending_orientation: Default::default(), ..own };
            view.layout = view.layout.with_appearance(bare);
        }
        Ok(View { anywhere: true, ..view })
    }

    /// Replies with what `shape` makes of the files, of which there is one for each of `framings`.
    fn start_for<T: Send + 'a>(
        mut self,
        framings: &[Framing],
        planner: &Arc<Planner>,
        reply: Reply<T>,
        next: Started<'_>,
        shape: fn(Vec<Converted>) -> T,
    ) {
        let is_gray = self.decode.header().is_ok_and(|info| info.color_space() == ColorSpace::Gray);
        self.decode.format.get_or_insert(if is_gray {
            PixelFormat::Gray
        } else {
            PixelFormat::Rgb
        });
        self.decode.background.get_or_insert(self.options.background);
        let planned = framings.iter().map(|framing| {
            // The limits come before any copy of the metadata.
            self.decode.check(planner, &[])?;
            let view = self.view(framing)?;
            let options = self.options_for(framing, &view, &planner.limits)?;
            Ok((view, options))
        });
        let (views, (options, losses)): (_, (Vec<_>, Vec<_>)) = match planned.collect() {
            Ok((views, options)) => (Ok(views), options),
            Err(error) => (Err(error), Default::default()),
        };
        let name = self.decode.name.clone();
        let later = planner.clone();
        let interest = reply.interest();
        let encode_all =
            move |views: Vec<View<'a>>, decoded: Result<Decoded<()>>, tasks: &mut Planned<'a>| {
                let decoded = match decoded {
                    Ok(decoded) => decoded,
                    Err(error) => return reply.send(Err(error)),
                };
                let interest = reply.interest();
                let files = Gather::new(views.len(), move |files: Vec<Result<Encoded>>| {
                    let files = files.into_iter().zip(losses);
                    let files = files.map(|(file, lost)| Ok(Converted(decoded.with(file?), lost)));
                    let files: Result<_> = files.collect();
                    reply.send(files.map(shape).map_err(|error| named(name.as_deref(), error)));
                });
                for (index, view) in views.into_iter().enumerate() {
                    let encode = match view.place {
                        Place::Device(image) => Encode::new(image, &options[index]),
                        Place::Host(image) => Encode::new(image, &options[index]),
                        _ => continue,
                    };
                    let files = files.clone();
                    encode.start_with(&later, interest.clone(), tasks, move |file| {
                        files.put(index, file)
                    });
                }
            };
        next.collect(|tasks| self.decode.start_with(planner, views, interest, tasks, encode_all));
    }

    /// The pixels in between may be on either side, and are larger than the files that are made of them.
    fn footprint_for(&self, framings: &[Framing], has_gpu: bool) -> Footprint {
        let pixels = framings.iter().map(|framing| self.decode.image_bytes(framing)).sum();
        self.decode.input_footprint()
            + Footprint { host: pixels, device: if has_gpu { pixels } else { 0 } }
    }
}

impl Job for Convert<'_> {
    type Output = Converted;
}

impl Start<Converted> for Convert<'_> {
    fn decode(&self) -> Option<&Decode<'_>> {
        Some(&self.decode)
    }

    fn footprint(&self, has_gpu: bool) -> Footprint {
        self.footprint_for(&[self.decode.framing], has_gpu)
    }

    fn start(self, planner: &Arc<Planner>, reply: Reply<Converted>, next: Started<'_>) {
        let framings = [self.decode.framing];
        self.start_for(&framings, planner, reply, next, |mut files| files.remove(0));
    }
}

impl Job for ConvertEach<'_> {
    type Output = Vec<Converted>;
}

impl Start<Vec<Converted>> for ConvertEach<'_> {
    fn decode(&self) -> Option<&Decode<'_>> {
        self.0.decode()
    }

    fn footprint(&self, has_gpu: bool) -> Footprint {
        self.0.footprint_for(self.1.as_deref().unwrap_or_default(), has_gpu)
    }

    fn start(self, planner: &Arc<Planner>, reply: Reply<Vec<Converted>>, next: Started<'_>) {
        match self.1 {
            Ok(framings) => self.0.start_for(&framings, planner, reply, next, |files| files),
            Err(error) => reply.send(Err(error)),
        }
    }
}
