use std::fmt;

use cuda_stream::{DeviceSliceMut, Pending, Stream};
use nvjpeg_sys::{nvjpegImage_t, nvjpegJpegState, nvjpegOutputFormat_t};

use super::decoder::new_state;
use super::library::{Object, call, planes};
use super::{Handle, Refused, ValidJpeg};
use crate::{Error, ImageViewMut, Layout, Result};

/// The arrays of a call. The manual does not say when nvJPEG has finished with them.
#[derive(Default)]
struct Arrays {
    data: Vec<*const u8>,
    lengths: Vec<usize>,
    images: Vec<nvjpegImage_t>,
}

// SAFETY: only nvJPEG follows the pointers, during the call that has just set them.
unsafe impl Send for Arrays {}
// SAFETY: a shared reference is never used to follow them.
unsafe impl Sync for Arrays {}

/// A state for decoding many pictures in one call.
///
/// The hardware needs a hundred pictures or more to keep its decoders busy. With smooth chroma or
/// `Yuv` output, it runs four times as fast if they all have one subsampling. A state that changes
/// between formats or subsamplings allocates anew, so keep one for each.
pub struct BatchDecoder {
    state: Object<nvjpegJpegState>,
    arrays: Arrays,
}

/// The decoder and its files.
type Taken = (BatchDecoder, Vec<ValidJpeg>);

/// Destinations that suit their files.
struct Checked<'a> {
    format: Option<nvjpegOutputFormat_t>,
    destinations: Vec<(Layout, DeviceSliceMut<'a, u8>)>,
}

impl<'a> Checked<'a> {
    fn new(
        handle: &Handle,
        files: &[ValidJpeg],
        views: impl Iterator<Item = ImageViewMut<'a>>,
    ) -> Result<Self> {
        let destinations: Vec<_> =
            views.map(ImageViewMut::into_device_parts).collect::<Result<_>>()?;
        if destinations.len() != files.len() || i32::try_from(files.len()).is_err() {
            let files = files.len();
            let images = destinations.len();
            return Err(Error::invalid(format!("{files} files cannot go to {images} images")));
        }
        let mut format = None;
        for (index, (jpeg, (layout, _))) in files.iter().zip(&destinations).enumerate() {
            let own = jpeg
                .check_destination(handle, layout)
                .map_err(|error| error.context(format_args!("picture {index}")))?;
            if *format.get_or_insert(own) != own {
                return Err(Error::invalid(format!(
                    "picture {index}: a batch's pictures must all decode to one format"
                )));
            }
        }
        Ok(Self { format, destinations })
    }
}

impl BatchDecoder {
    /// `nvjpegJpegStateCreate`.
    ///
    /// # Errors
    ///
    /// If nvJPEG fails. A hardware handle has room for only a few states.
    pub fn new(handle: &Handle) -> Result<Self> {
        Ok(Self { state: new_state(handle)?, arrays: Arrays::default() })
    }

    /// Queues the decoding of each file into its device image (`nvjpegDecodeBatchedInitialize` and
    /// `nvjpegDecodeBatched`). Each has its file's stored size, and all have one of the formats of
    /// [`ValidJpeg::layout`].
    ///
    /// # Errors
    ///
    /// If a destination does not suit its file, or nvJPEG fails, which it does for the whole batch.
    pub fn decode<'a>(
        self,
        stream: &Stream,
        files: Vec<ValidJpeg>,
        destinations: impl IntoIterator<Item: Into<ImageViewMut<'a>>>,
    ) -> Result<Pending<Taken>, Refused<Taken>> {
        let handle = self.state.handle.clone();
        let views = Vec::from_iter(destinations.into_iter().map(Into::into)).into_iter();
        let checked =
            handle.check_stream(stream).and_then(|()| Checked::new(&handle, &files, views));
        let Checked { format, destinations } = match checked {
            Ok(checked) => checked,
            Err(error) => return Err(Refused::unqueued(error, (self, files))),
        };
        let queued = stream.enqueue_holding((self, files), |op, (decoder, files)| {
            let Some(format) = format else { return Ok(()) };
            let Arrays { data, lengths, images } = &mut decoder.arrays;
            *data = files.iter().map(|jpeg| jpeg.bytes.as_ptr()).collect();
            *lengths = files.iter().map(ValidJpeg::byte_len).collect();
            images.clear();
            for (layout, memory) in destinations {
                images.push(planes(handle.declare_output(op, memory)?, &layout));
            }

            let library = handle.library();
            let raw = handle.raw();
            let state = decoder.state.raw;
            let count = files.len() as i32;
            let stream = op.raw_stream().cast();
            // SAFETY: the state is idle, as it was owned. It, the arrays and the files are held
            // until the work is complete. Each array has an entry for each file, each file is
            // valid, and its tracked image has its size in this format.
            let mut decode = || unsafe {
                call!(library, nvjpegDecodeBatchedInitialize(raw, state, count, 1, format))?;
                let images = images.as_mut_ptr();
                call!(
                    library,
                    nvjpegDecodeBatched(
                        raw,
                        state,
                        data.as_ptr(),
                        lengths.as_ptr(),
                        images,
                        stream
                    )
                )
            };
            decode().map_err(Error::wrapped)
        });
        queued.map_err(Refused::queued)
    }
}

impl fmt::Debug for BatchDecoder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("BatchDecoder").field(&self.state.handle).finish()
    }
}
