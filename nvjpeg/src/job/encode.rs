use std::fmt;
use std::sync::Arc;

use super::{Decode, Footprint, Job, Planner, Reply, Start, Started};
use crate::request::{Abandoned, EncodeWork, Method, Pixels};
use crate::schedule::{Conclusion, Made, Outcome, Tasks};
use crate::{Decoded, DeviceImage, EncodeOptions, Engine, HostImage, ImageView, Input, Result};

/// The pixels of an [`Encode`] or of [`Decode::from_pixels`]: a [`HostImage`] or [`DeviceImage`] that
/// is owned, borrowed or in an `Arc`, a [`Decoded`] one, or an [`ImageView`]. A pipeline and `submit`
/// take no borrowed pixels.
pub struct EncodeInput<'a>(pub(super) Pixels<'a>);

macro_rules! inputs {
    ($($image:ty => $variant:ident),*) => {$(
        inputs!(@from $image, |image| Pixels::$variant(Arc::new(image)));
        inputs!(@from Decoded<$image>, |image| Pixels::$variant(Arc::new(image.into_image())));
        inputs!(@from Arc<$image>, |image| Pixels::$variant(image));
        inputs!(@from &'a $image, |image| Pixels::View(image.view()));
        inputs!(@from &'a Decoded<$image>, |image| Pixels::View(image.view()));
    )*};
    (@from $type:ty, |$image:ident| $pixels:expr) => {
        impl<'a> From<$type> for EncodeInput<'a> {
            fn from($image: $type) -> Self {
                Self($pixels)
            }
        }
    };
}

inputs!(HostImage => Host, DeviceImage => Device);
inputs!(@from ImageView<'a>, |view| Pixels::View(view));

#[cfg(feature = "bytes-1")]
impl EncodeInput<'_> {
    /// Host pixels that something else owns, for a job that is submitted without a copy.
    ///
    /// # Errors
    ///
    /// As for [`ImageView::from_host`].
    pub fn from_bytes(bytes: bytes::Bytes, layout: crate::Layout) -> Result<Self> {
        ImageView::from_host(&bytes, layout.clone())?;
        Ok(Self(Pixels::Shared(bytes, layout)))
    }
}

impl fmt::Debug for EncodeInput<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("EncodeInput").field(self.0.view().layout()).finish()
    }
}

/// A [`Job`] that encodes 8-bit pixels of any [`PixelFormat`](crate::PixelFormat).
///
/// Gray and RGB pixels may also have 12 bits in 16-bit samples, or 2 to 16 for a
/// [lossless](EncodeOptions::lossless) file. The CPU encodes those.
///
/// Device pixels are read after the work that writes them, on whichever stream that was queued.
#[derive(Debug)]
#[must_use = "a job does nothing until a `Codec` runs it"]
pub struct Encode<'a> {
    pixels: EncodeInput<'a>,
    options: EncodeOptions,
}

impl<'a> Encode<'a> {
    /// Encodes `pixels` with `options`.
    pub fn new(pixels: impl Into<EncodeInput<'a>>, options: &EncodeOptions) -> Self {
        Self { pixels: pixels.into(), options: options.clone() }
    }

    fn into_work(self) -> Result<EncodeWork<'a>> {
        EncodeWork::new(self.pixels.0, self.options)
    }

    /// Starts the encode, and calls `then` with its result.
    pub(crate) fn start_with(
        self,
        planner: &Planner,
        abandoned: Abandoned,
        tasks: &mut Tasks<'a>,
        then: impl FnOnce(Result<Encoded>) + Send + 'a,
    ) {
        match self.into_work() {
            Ok(work) => {
                let conclusion: Conclusion<'a, EncodeWork<'a>> =
                    Box::new(|work, outcome, _| then(conclude(*work, outcome)));
                planner.add_encode(work, abandoned, conclusion, tasks);
            }
            Err(error) => then(Err(error)),
        }
    }
}

/// Lets go of the pixels.
fn conclude(work: EncodeWork<'_>, outcome: Outcome<EncodeWork<'_>>) -> Result<Encoded> {
    Ok(Encoded::new(outcome?, work.pixels.view().layout().size()))
}

impl Job for Encode<'_> {
    type Output = Encoded;
}

impl Start<Encoded> for Encode<'_> {
    fn decodes(&self) -> impl Iterator<Item = &Decode<'_>> {
        std::iter::empty()
    }

    fn start(
        self,
        planner: &Arc<Planner>,
        reply: Reply<Encoded>,
        queue: &mut Started,
    ) -> Footprint {
        let footprint = Footprint::of_image(&self.pixels.0.view());
        queue.collect(|tasks| {
            self.start_with(planner, reply.abandoned(), tasks, |encoded| reply.send(encoded))
        });
        footprint
    }
}

/// A JPEG file.
#[derive(Clone)]
pub struct Encoded {
    jpeg: Vec<u8>,
    size: (u32, u32),
    method: Method,
}

impl Encoded {
    pub(crate) fn new(Made { product, method }: Made<Vec<u8>>, size: (u32, u32)) -> Self {
        Self { jpeg: product, size, method }
    }

    /// The file's bytes.
    pub fn as_bytes(&self) -> &[u8] {
        &self.jpeg
    }

    /// The file's bytes.
    pub fn into_vec(self) -> Vec<u8> {
        self.jpeg
    }

    /// The width in pixels.
    pub fn width(&self) -> u32 {
        self.size.0
    }

    /// The height in pixels.
    pub fn height(&self) -> u32 {
        self.size.1
    }

    /// The engine that encoded it.
    pub fn engine(&self) -> Engine {
        self.method.engine
    }
}

impl AsRef<[u8]> for Encoded {
    fn as_ref(&self) -> &[u8] {
        &self.jpeg
    }
}

impl From<Encoded> for Input<'_> {
    fn from(file: Encoded) -> Self {
        file.into_vec().into()
    }
}

impl<'a> From<&'a Encoded> for Input<'a> {
    fn from(file: &'a Encoded) -> Self {
        file.as_bytes().into()
    }
}

impl fmt::Debug for Encoded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Encoded")
            .field("bytes", &self.jpeg.len())
            .field("size", &self.size)
            .field("engine", &self.engine())
            .finish()
    }
}
