//! An encoder for frames of one layout, with memory of its own and no part for the host.

#![allow(unsafe_code)]

mod abi;
mod launches;
mod plan;

use std::mem::ManuallyDrop;
use std::{fmt, thread};

use cuda_stream::{
    Capture, Device, DeviceBuffer, Event, GraphBuffers, Inventory, PinnedBuffer, Stream,
};

use self::launches::{Addresses, FrameKernels, Queue};
use self::plan::Plan;
use crate::image::Memory;
use crate::process::exit;
use crate::{EncodeOptions, Error, ErrorKind, ImageView, Layout, Result};

/// Encodes device frames of one layout on your stream, to the bytes that a [`Codec`](crate::Codec) writes.
///
/// It has no threads, allocates nothing after its first few frames, and can be
/// [captured in a graph](CapturedEncoder). It holds one frame at a time, so take two to overlap them. It keeps
/// room for the worst that a frame can give: 30 MB on the device and 10 MB of pinned memory for 1080p at 4:2:0.
///
/// ```no_run
/// use nvjpeg::cuda_stream::Device;
/// use nvjpeg::{DeviceImage, EncodeOptions, FrameEncoder, Layout, PixelFormat};
///
/// let device = Device::new(0)?;
/// let stream = device.stream()?;
/// let layout = Layout::new(640, 480, PixelFormat::Uyvy)?;
/// let mut encoder = FrameEncoder::new(&device, &layout, &EncodeOptions::new().restart_rows(1))?;
/// let frame = DeviceImage::zeros(&stream, layout)?;
/// for _ in 0..3 {
///     // Queue the upload or the kernels that fill the frame here.
///     encoder.encode(&stream, &frame)?;
///     let jpeg: &[u8] = encoder.wait()?;
///     assert_eq!(nvjpeg::Info::read(jpeg)?.width(), 640);
/// }
/// # Ok::<(), nvjpeg::Error>(())
/// ```
pub struct FrameEncoder {
    layout: Layout,
    plan: Plan,
    kernels: FrameKernels,
    /// Each encode is a write of it, which also orders those of `file`.
    scratch: DeviceBuffer<u8>,
    /// The length of the data, then the header, which ends at `data_start`, then the data. Only `drop` takes it.
    file: Option<PinnedBuffer<u8>>,
    data_start: usize,
    /// Where the last encode was queued, with its end unless it failed.
    last: Option<(Stream, Option<Event>)>,
}

/// The kernel writes vectors of so many bytes.
const VECTOR_BYTES: usize = 16;

impl FrameEncoder {
    /// An encoder on `device`, for frames of exactly this `layout`: 8-bit gray, RGB or YUV of any kind.
    ///
    /// # Errors
    ///
    /// If the frames have an alpha, the options ask for more than a baseline file with the standard
    /// tables, or the device fails.
    pub fn new(device: &Device, layout: &Layout, options: &EncodeOptions) -> Result<Self> {
        let plan = Plan::new(layout, options)?;
        let kernels = FrameKernels::load(device)?;
        let stream = device.stream()?;
        let mut scratch = stream.zeros(plan.offsets.end)?;
        let constants = device.pinned_from_slice(&plan.constants(scratch.as_raw() as u64))?;
        let start = scratch.slice_mut(..constants.len())?;
        stream.upload_into(constants, start)?.wait()?;

        let data_start = (size_of::<u32>() + plan.header.len()).next_multiple_of(VECTOR_BYTES);
        let mut file = device.pinned_zeros(data_start + plan.most_data_bytes())?;
        file[data_start - plan.header.len()..data_start].copy_from_slice(&plan.header);
        Ok(Self {
            layout: layout.clone(),
            plan,
            kernels,
            scratch,
            file: Some(file),
            data_start,
            last: None,
        })
    }

    /// Queues the encoding of `frame`, after the work that writes it. Its file takes the place of the last.
    ///
    /// # Errors
    ///
    /// If the frame is not on the device or has another layout, or the device fails.
    pub fn encode<'a>(&mut self, stream: &Stream, frame: impl Into<ImageView<'a>>) -> Result<()> {
        let frame = frame.into();
        let mut has_begun = false;
        let queued = self.queue(stream, &frame, &mut has_begun);
        let end = queued.and_then(|()| Ok(stream.record()?));
        if has_begun {
            self.last = Some((stream.clone(), end.clone().ok()));
        }
        end.map(drop)
    }

    /// `has_begun` is set once the work is ordered after all earlier encodes, and some may have been queued.
    fn queue(
        &mut self,
        queue: &impl Queue,
        frame: &ImageView<'_>,
        has_begun: &mut bool,
    ) -> Result<()> {
        let Memory::Device(pixels) = frame.memory else {
            return Err(Error::invalid("the frame must be in device memory"));
        };
        if *frame.layout() != self.layout {
            return Err(mismatch(frame.layout(), &self.layout));
        }
        let pixels = pixels.slice(self.layout.extent())?;
        let Self { plan, kernels, scratch, file, data_start, .. } = self;
        let file = file.as_mut().expect("a live encoder has its file").as_mut_ptr();
        Ok(queue.enqueue(|op| {
            let addresses = Addresses {
                frame: op.read(pixels)?,
                scratch: op.write(scratch)?,
                length: file,
                data: file.wrapping_add(*data_start),
            };
            *has_begun = true;
            // SAFETY: the layout has been checked, and `new` has made the scratch and the file for this plan.
            // The frame and the scratch are tracked. Pinned memory begins a page, and has the same address on
            // the device. Only `wait` reads it, and it outlives the work: `drop` sees to that on a stream, and
            // a graph could declare the scratch only if it owns this encoder.
            unsafe { kernels.launch(queue, plan, addresses) }
        })?)
    }

    /// Blocks until the last frame has been encoded, and lends its file.
    ///
    /// # Errors
    ///
    /// If no frame has been queued, or the device fails. A frame that takes more than 208 bytes a block,
    /// which is twice what noise does at quality 100, is a [`Limit`](ErrorKind::Limit).
    pub fn wait(&mut self) -> Result<&[u8]> {
        match &self.last {
            Some((_, Some(end))) => end.wait()?,
            Some((_, None)) => return Err(Error::invalid("the last frame could not be queued")),
            None => {}
        }
        self.last = None;
        let file = self.file.as_ref().expect("a live encoder has its file");
        match bytemuck::pod_read_unaligned(&file[..size_of::<u32>()]) {
            0 => Err(Error::invalid("no frame has been encoded")),
            abi::TOO_LONG => {
                Err(Error::new(ErrorKind::Limit, "the frame's file is too long; lower the quality"))
            }
            length => {
                Ok(&file
                    [self.data_start - self.plan.header.len()..self.data_start + length as usize])
            }
        }
    }
}

/// Names the first difference between a frame's layout and the encoder's.
fn mismatch(given: &Layout, own: &Layout) -> Error {
    let traits = |layout: &Layout| {
        let places =
            Vec::from_iter(layout.planes().iter().map(|plane| (plane.offset, plane.pitch)));
        [
            format!("{}x{} {:?}", layout.width(), layout.height(), layout.format()),
            format!("{} bits in {:?}", layout.precision(), layout.sample_type()),
            format!("{:?}", layout.yuv_space()),
            format!("the offsets and pitches {places:?}"),
        ]
    };
    match traits(given).into_iter().zip(traits(own)).find(|(given, own)| given != own) {
        Some((given, own)) => {
            Error::invalid(format!("the frame has {given}, and the encoder is for {own}"))
        }
        None => {
            Error::invalid("the frame has another profile or orientation than the encoder is for")
        }
    }
}

impl Drop for FrameEncoder {
    fn drop(&mut self) {
        let Some((stream, end)) = self.last.take() else { return };
        // The GPU may still be writing the file, so it is freed only behind that work, or else never.
        let Err(rejected) = stream.enqueue_holding(self.file.take(), |_, _| Ok(())) else { return };
        let file = ManuallyDrop::new(rejected);
        // In a host function, or while the stream is captured, only another thread can wait for it.
        let _ = thread::Builder::new().name("nvjpeg release".into()).spawn(move || {
            cuda_stream::exempt_thread_from_capture();
            if end.is_some_and(|end| end.wait().is_ok()) {
                exit::delay_for(|| drop(ManuallyDrop::into_inner(file)));
            }
        });
    }
}

impl fmt::Debug for FrameEncoder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("FrameEncoder").field(&self.layout).finish()
    }
}

/// A [`FrameEncoder`] that a graph owns. Between replays, the graph lends the last frame's file in its place.
///
/// ```no_run
/// use nvjpeg::cuda_stream::Device;
/// use nvjpeg::{EncodeOptions, FrameEncoder, ImageView, Layout, PixelFormat};
///
/// let device = Device::new(0)?;
/// let stream = device.stream()?;
/// let layout = Layout::new(640, 480, PixelFormat::Nv21)?;
/// let encoder = FrameEncoder::new(&device, &layout, &EncodeOptions::new())?;
/// let bytes = layout.byte_len();
/// let buffers = (device.pinned_zeros::<u8>(bytes)?, stream.zeros::<u8>(bytes)?, encoder);
/// let mut graph = device.capture(buffers, |capture, (camera, mut frame, mut encoder)| {
///     capture.upload(&camera, &mut frame)?;
///     // Launch your own kernels on the frame here. `Ok(…?)` turns the error into `cuda_stream`'s.
///     Ok(encoder.encode(capture, ImageView::from_device(&frame, layout.clone())?)?)
/// })?;
/// for level in [0, 100, 200] {
///     graph.wait()?.0.fill(level);
///     stream.replay(&mut graph)?;
///     let jpeg: &[u8] = graph.wait()?.2?;
///     assert_eq!(nvjpeg::Info::read(jpeg)?.width(), 640);
/// }
/// # Ok::<(), nvjpeg::Error>(())
/// ```
#[derive(Debug)]
pub struct CapturedEncoder<'a>(&'a mut FrameEncoder);

impl CapturedEncoder<'_> {
    /// As [`FrameEncoder::encode`], at each replay.
    ///
    /// # Errors
    ///
    /// As there, or if the frame or the encoder is not this graph's.
    pub fn encode<'a>(
        &mut self,
        capture: &Capture<'_>,
        frame: impl Into<ImageView<'a>>,
    ) -> Result<()> {
        self.0.queue(capture, &frame.into(), &mut false)
    }
}

// SAFETY: it owns both buffers for as long as it lives. Its view can only queue work in a capture.
unsafe impl GraphBuffers for FrameEncoder {
    type Views<'a> = CapturedEncoder<'a>;
    type IdleViews<'a> = Result<&'a [u8]>;

    fn list<'a>(&'a self, inventory: &mut Inventory<'a, '_>) {
        self.scratch.list(inventory);
        self.file.iter().for_each(|file| file.list(inventory));
    }

    fn views(&mut self) -> CapturedEncoder<'_> {
        CapturedEncoder(self)
    }

    fn idle_views(&mut self) -> Result<&[u8]> {
        self.wait()
    }
}
