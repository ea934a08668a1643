use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use cuda_stream::{Device, Priority, Span, Stream, StreamOptions, Timeline};

use super::{Lazy, Pool};
use crate::Result;

/// A codec's GPU, which is opened on first use, with its streams and its timeline.
#[derive(Default)]
pub(crate) struct Gpu {
    ordinal: usize,
    memory_cap: Option<usize>,
    timeline: Option<Timeline>,
    idle_streams: Pool<Stream>,
    allocation_stream: Lazy<Stream>,
    clearing_stream: Lazy<Stream>,
    stream_count: AtomicUsize,
    device: Lazy<Device>,
}

impl Gpu {
    pub fn new(ordinal: usize, memory_cap: Option<usize>, timeline: Option<Timeline>) -> Self {
        Self { ordinal, memory_cap, timeline, ..Self::default() }
    }

    pub fn device(&self) -> Result<&Device> {
        self.device.get(|| {
            let device = Device::new(self.ordinal)?;
            device.device_pool().set_cap(self.memory_cap)?;
            Ok(device)
        })
    }

    pub fn new_stream(&self, role: &str, priority: Priority) -> Result<Stream> {
        let name = format!("{role} {}", self.stream_count.fetch_add(1, Relaxed));
        Ok(self.device()?.stream_with(&StreamOptions::new().priority(priority).name(name))?)
    }

    /// A stream for one batch alone, which gives it [back](Self::return_stream) when it is idle.
    pub fn take_stream(&self) -> Result<Stream> {
        self.idle_streams.take(|| self.new_stream("stream", Priority::Normal))
    }

    pub fn return_stream(&self, stream: Stream) {
        self.idle_streams.put(stream);
    }

    /// A stream with no other work, so that memory which is allocated on it is ready at once.
    pub fn allocation_stream(&self) -> Result<&Stream> {
        self.allocation_stream.get(|| self.new_stream("allocation", Priority::Normal))
    }

    /// A stream for zeroing the caller's memory. It may wait for the caller's work, so no batch uses it.
    pub fn clearing_stream(&self) -> Result<&Stream> {
        self.clearing_stream.get(|| self.new_stream("clearing", Priority::Normal))
    }

    pub fn span(&self, stream: &Stream, name: &str) -> Result<Option<Span>> {
        Ok(self.timeline.as_ref().map(|timeline| timeline.span(stream, name)).transpose()?)
    }

    pub fn host_span(&self, name: &str) -> Option<Span> {
        self.timeline.as_ref().map(|timeline| timeline.host_span(name))
    }
}
