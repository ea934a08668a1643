use std::sync::Arc;

use cuda_stream::Timeline;

use super::{Codec, Shared};
use crate::engines::{Lane, Platform};
use crate::job::Planner;
use crate::schedule::{Policy, Scheduler};
use crate::{Engine, Error, Limits, Result, raw};

/// The settings of a [`Codec`].
///
/// ```
/// use nvjpeg::{Codec, Limits};
///
/// let limits = Limits::new().max_pixels(50_000_000);
/// let codec = Codec::builder().threads(4).device_memory(2 << 30).limits(limits).build()?;
/// # Ok::<(), nvjpeg::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct CodecBuilder {
    device: Option<usize>,
    engine: Option<Engine>,
    require_gpu: bool,
    reproducible: bool,
    threads: Option<usize>,
    device_memory: Option<usize>,
    queue_capacity: Option<usize>,
    limits: Limits,
    timeline: Option<Timeline>,
}

impl CodecBuilder {
    /// Uses this GPU, which must then be there. By default it is GPU 0, or the CPU if there is none.
    pub fn device(self, ordinal: usize) -> Self {
        Self { device: Some(ordinal), ..self }
    }

    /// Uses only this engine, so that a file which it cannot decode rightly is an error. Under
    /// any of nvJPEG's engines, encoding is done by [`Engine::Gpu`]. By default the codec chooses for each file.
    pub fn engine(self, engine: Engine) -> Self {
        Self { engine: Some(engine), ..self }
    }

    /// Makes a missing GPU, and any file that only the CPU can take, an error.
    pub fn require_gpu(self, require_gpu: bool) -> Self {
        Self { require_gpu, ..self }
    }

    /// Chooses the engine by the file alone, never by the load. Engines round differently, so only
    /// this gives the same bytes on every run, on one kind of machine.
    pub fn reproducible(self, reproducible: bool) -> Self {
        Self { reproducible, ..self }
    }

    /// Sets how many threads work at once. The default is one for each core.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: Some(threads), ..self }
    }

    /// Caps the device memory of the codec's pool, in bytes: its working memory and the images that
    /// it has handed out. Batches and pipelines shrink to fit. The driver's and nvJPEG's own
    /// memory come on top. By default it works within about a fifth of the GPU's memory.
    pub fn device_memory(self, bytes: usize) -> Self {
        Self { device_memory: Some(bytes), ..self }
    }

    /// Sets how many [submitted](Codec::submit) pictures may wait for a thread. The default is 1,024.
    pub fn queue_capacity(self, pictures: usize) -> Self {
        Self { queue_capacity: Some(pictures), ..self }
    }

    /// Sets what the codec refuses to decode.
    pub fn limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Records the codec's stages in `timeline`.
    pub fn timeline(self, timeline: Timeline) -> Self {
        Self { timeline: Some(timeline), ..self }
    }

    /// Opens the GPU and starts the threads. With [`Engine::Cpu`], the GPU is opened only if a job
    /// uses device memory.
    ///
    /// # Errors
    ///
    /// [`Unavailable`](crate::ErrorKind::Unavailable) if a GPU or an engine that was demanded is not
    /// there, and [`InvalidArgument`](crate::ErrorKind::InvalidArgument) for a setting of 0.
    pub fn build(self) -> Result<Codec> {
        if [self.threads, self.device_memory, self.queue_capacity].contains(&Some(0)) {
            return Err(Error::invalid(
                "the threads, the device memory and the queue's capacity cannot be 0",
            ));
        }
        let on_cpu = self.engine == Some(Engine::Cpu);
        if on_cpu && self.require_gpu {
            return Err(Error::invalid("the cpu engine and a required GPU exclude each other"));
        }
        let platform = Arc::new(Platform::new(
            self.device.unwrap_or(0),
            self.device_memory,
            self.timeline,
            self.engine.is_some(),
        ));
        let demanded = self.require_gpu || self.device.is_some() || self.engine.is_some();
        let gpu_memory = match (!on_cpu).then(|| Ok(platform.device()?.properties()?.total_memory))
        {
            Some(Err(error)) if demanded => return Err(error),
            found => found.and_then(Result::ok),
        };
        if matches!(self.engine, Some(Engine::Hardware | Engine::Gpu | Engine::Hybrid)) {
            raw::library()?;
        }

        let budget = self.device_memory.or(gpu_memory.map(|total| total / 5)).unwrap_or(1 << 30);
        let threads = self
            .threads
            .unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from));
        let backends = Lane::ALL.into_iter().map(|lane| lane.backend(&platform)).collect();
        let scheduler = Scheduler::new(
            backends,
            threads,
            self.queue_capacity.unwrap_or(1024),
            budget as u64 * 2 / 5,
        )?;
        let policy = Policy {
            forced: self.engine,
            has_gpu: gpu_memory.is_some(),
            require_gpu: self.require_gpu,
            reproducible: self.reproducible,
        };
        // The hardware is at its best only with large batches, several of them ahead.
        let most_ahead =
            if self.engine == Some(Engine::Hardware) { u32::MAX as usize } else { 2 << 30 };
        let planner = Arc::new(Planner { policy, limits: self.limits, platform });
        Ok(Codec(Arc::new(Shared {
            scheduler,
            planner,
            pipeline_device_bytes: (budget / 4).min(most_ahead),
        })))
    }
}
