//! What the engines share: the GPU, which is opened on first use, and the timeline.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use cuda_stream::{
    Device, DeviceBuffer, DeviceSlice, EventFlags, PinnedBuffer, Span, Stream, StreamOptions,
    Timeline,
};

use super::Wait;
use super::shelf::Shelf;
use crate::pixels::device::{Painter, scratch_size};
use crate::pixels::{Place, Surface};
use crate::work::{DecodeWork, Work};
use crate::{Error, ErrorKind, Result, raw};

/// A value that is made on first use. A failure is remembered too.
pub(super) struct Lazy<T>(OnceLock<Result<T>>);

impl<T> Default for Lazy<T> {
    fn default() -> Self {
        Self(OnceLock::new())
    }
}

impl<T> Lazy<T> {
    pub fn get(&self, make: impl FnOnce() -> Result<T>) -> Result<&T> {
        self.0.get_or_init(make).as_ref().map_err(Error::clone)
    }

    pub fn is_made(&self) -> bool {
        matches!(self.0.get(), Some(Ok(_)))
    }
}

pub(crate) struct Platform {
    ordinal: usize,
    memory_cap: Option<usize>,
    timeline: Option<Timeline>,
    is_engine_demanded: bool,
    streams: Shelf<Stream>,
    /// Has no other work, so that new memory is ready at once.
    allocating: Lazy<Stream>,
    stream_count: AtomicUsize,
    painter: Lazy<Painter>,
    handle: Lazy<Arc<raw::Handle>>,
    device: Lazy<Device>,
}

impl Platform {
    pub fn new(
        ordinal: usize,
        memory_cap: Option<usize>,
        timeline: Option<Timeline>,
        is_engine_demanded: bool,
    ) -> Self {
        let (streams, allocating, stream_count, painter, handle, device) = Default::default();
        Self {
            ordinal,
            memory_cap,
            timeline,
            is_engine_demanded,
            streams,
            allocating,
            stream_count,
            painter,
            handle,
            device,
        }
    }

    pub fn device(&self) -> Result<&Device> {
        self.device.get(|| {
            let device = Device::new(self.ordinal)?;
            device.device_pool().set_cap(self.memory_cap)?;
            Ok(device)
        })
    }

    /// nvJPEG, for everything but the hardware decoder.
    pub(super) fn handle(&self) -> Result<&Arc<raw::Handle>> {
        self.handle.get(|| self.new_handle(false))
    }

    pub(super) fn new_handle(&self, hardware: bool) -> Result<Arc<raw::Handle>> {
        if !self.is_engine_demanded && raw::is_outdated() {
            let message = "nvJPEG before 13.0.1 is used only if one of its engines is demanded";
            return Err(Error::new(ErrorKind::Unavailable, message));
        }
        raw::Handle::new(self.device()?, hardware)
    }

    pub(super) fn painter(&self) -> Result<&Painter> {
        self.painter.get(|| Painter::load(self.device()?))
    }

    pub(super) fn new_stream(&self, role: &str, options: StreamOptions) -> Result<Stream> {
        let name = format!("{role} {}", self.stream_count.fetch_add(1, Relaxed));
        Ok(self.device()?.stream_with(&options.name(name))?)
    }

    /// Pinned memory for at least `bytes`. It comes in few sizes, so that the pool nearly always has
    /// a block: pinning anew stalls every thread.
    pub(super) fn staging(&self, bytes: usize) -> Result<PinnedBuffer<u8>> {
        let capacity =
            if bytes < 64 << 20 { bytes.next_power_of_two().max(1 << 20) } else { bytes };
        Ok(self.device()?.pinned_with_capacity(capacity)?)
    }

    /// Allocates the new device images of `work` now, rather than when their pixels are made.
    pub fn reserve(&self, work: &mut Work<'_>) -> Result<()> {
        let Work::Decode(DecodeWork { outputs, .. }) = work else { return Ok(()) };
        for output in outputs.iter_mut().filter(|output| matches!(output.place, Place::NewDevice)) {
            let stream =
                self.allocating.get(|| self.new_stream("allocation", StreamOptions::new()))?;
            #[allow(unsafe_code)]
            // SAFETY: an image is handed out only once an engine has succeeded, and so has written every pixel.
            unsafe { output.device_view(stream) }?;
        }
        Ok(())
    }

    /// Lends `work` a stream that no other thread is using.
    pub fn with_stream<R>(&self, work: impl FnOnce(&Stream) -> Result<R>) -> Result<R> {
        self.streams
            .lend(|| self.new_stream("stream", StreamOptions::new()), |stream| Ok(work(stream)))?
    }

    pub(super) fn span(&self, stream: &Stream, name: &str) -> Result<Option<Span>> {
        Ok(self.timeline.as_ref().map(|timeline| timeline.span(stream, name)).transpose()?)
    }

    pub(super) fn host_span(&self, name: &str) -> Option<Span> {
        self.timeline.as_ref().map(|timeline| timeline.host_span(name))
    }

    /// Makes every output of `members` from its surface in `memory`, and waits for the stream.
    pub(super) fn deliver<T>(
        &self,
        stream: &Stream,
        memory: DeviceSlice<'_, u8>,
        members: &mut [Member<'_, '_, T>],
        wait: Wait,
    ) -> Result<()> {
        let mut jobs = Vec::with_capacity(members.len());
        for Member { work, surface, .. } in members {
            jobs.extend(work.outputs.iter_mut().map(|output| (memory, &*surface, output)));
        }
        let painting = self.span(stream, "pixels")?;
        let delivery = self.painter()?.queue(stream, &mut jobs)?;
        drop(painting);
        let copying =
            if delivery.reaches_host() { self.span(stream, "copy to host")? } else { None };
        let delivery = delivery.download(stream)?;
        drop(copying);
        wait.until_idle(stream)?;
        delivery.finish(&mut jobs)
    }
}

impl Wait {
    pub(super) fn until_idle(self, stream: &Stream) -> Result<()> {
        Ok(stream
            .record_with(if self == Self::Sleep { EventFlags::SLEEP } else { EventFlags::empty() })?
            .wait()?)
    }
}

/// Working memory that starts with `bytes` zeros.
pub(super) fn zeroed_scratch(stream: &Stream, bytes: usize) -> Result<DeviceBuffer<u8>> {
    #[allow(unsafe_code)]
    // SAFETY: the engines use only the first `bytes`, which are filled.
    let mut scratch = unsafe { stream.uninitialized(scratch_size(bytes)) }?;
    stream.fill(scratch.slice_mut(..bytes)?, 0)?;
    Ok(scratch)
}

/// A member of a batch that an engine has accepted.
pub(super) struct Member<'b, 'a, T> {
    /// Its place in the batch.
    pub index: usize,
    pub work: &'b mut DecodeWork<'a>,
    pub surface: Surface,
    pub prepared: T,
}

/// Prepares each member of `batch`. Returns those that are accepted, and the verdicts so far.
pub(super) fn admit<'b, 'a, T>(
    batch: &'b mut [&mut Work<'a>],
    mut prepare: impl FnMut(&mut DecodeWork<'a>) -> Result<(Surface, T)>,
) -> (Vec<Member<'b, 'a, T>>, Vec<Result<()>>) {
    let mut members = Vec::with_capacity(batch.len());
    let consider = |(index, work): (usize, &'b mut &mut Work<'a>)| {
        let work = work.as_decode()?;
        let (surface, prepared) = prepare(work)?;
        members.push(Member { index, work, surface, prepared });
        Ok(())
    };
    let verdicts = batch.iter_mut().enumerate().map(consider).collect();
    (members, verdicts)
}
