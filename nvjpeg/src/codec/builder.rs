use std::sync::{Arc, OnceLock};

use cuda_stream::Timeline;

use super::{Codec, Shared};
use crate::engines::{Backends, Platform, Policy};
use crate::gpu::Gpu;
use crate::gpu::tuning::{HOST_MEMORY_SHARE, Tuning};
use crate::handle::Installation;
use crate::job::Wakers;
use crate::pixels::gpu::Painter;
use crate::process::{Origin, usable_memory};
use crate::schedule::{Budget, Counters, Planner, Scheduler};
use crate::{Engine, Error, ErrorKind, Limits, Result};

const DEFAULT_QUEUE_CAPACITY: usize = 1024;
/// Far more than any machine has cores, and about as many as a system lets a process have.
const MOST_THREADS: usize = 1 << 15;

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
    host_memory: Option<usize>,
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

    /// Chooses the engine by the file alone. A picture for which the GPU has no room, or on which it
    /// fails, is then an error, and does not go to the CPU.
    pub fn reproducible(self, reproducible: bool) -> Self {
        Self { reproducible, ..self }
    }

    /// Sets how many threads work at once. The default is one for each core, and the most 32,768.
    /// [Named files](crate::Decode::from_file) are read by as many more, but by 4 to 16, and by one more for each read that stalls.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: Some(threads), ..self }
    }

    /// Caps the device memory of the codec's pool, in bytes: its working memory and the images that
    /// it has handed out. Batches and pipelines shrink to fit. The driver's and nvJPEG's own
    /// memory come on top. By default it works within about a fifth of the GPU's memory.
    pub fn device_memory(self, bytes: usize) -> Self {
        Self { device_memory: Some(bytes), ..self }
    }

    /// Caps the host memory of the pictures that are being decoded or encoded, in bytes, however many
    /// threads there are. A picture, a named file or a new tensor that needs more by itself fails with
    /// [`OutOfMemory`](crate::ErrorKind::OutOfMemory). On top come a quarter as much for the named
    /// files that have been read, and a quarter for the inputs and untaken results of each
    /// [pipeline](crate::PipelineOptions) and of each clone that [submits](Codec::submit).
    ///
    /// By default pictures share half of what the machine, the container and `ulimit -v` allow, and
    /// one that needs more runs alone.
    pub fn host_memory(self, bytes: usize) -> Self {
        Self { host_memory: Some(bytes), ..self }
    }

    /// Sets how many [submitted](Codec::submit) pictures may wait for a thread before
    /// [`try_submit`](Codec::try_submit) refuses more. The default is 1,024.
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
    /// uses device memory. A GPU that is full, and was not demanded, is opened when it has room.
    ///
    /// # Errors
    ///
    /// [`Unavailable`](crate::ErrorKind::Unavailable) if a GPU or an engine that was demanded is not
    /// there or is too old, and [`InvalidArgument`](crate::ErrorKind::InvalidArgument) for a setting of 0.
    pub fn build(self) -> Result<Codec> {
        let settings = [self.threads, self.device_memory, self.host_memory, self.queue_capacity];
        if settings.contains(&Some(0)) {
            return Err(Error::invalid(
                "the threads, the memory and the queue's capacity cannot be 0",
            ));
        }
        if let Some(threads) = self.threads.filter(|&threads| threads > MOST_THREADS) {
            return Err(Error::invalid(format!("{threads} threads are more than {MOST_THREADS}")));
        }
        let on_cpu = self.engine == Some(Engine::Cpu);
        if on_cpu && self.require_gpu {
            return Err(Error::invalid("the cpu engine and a required GPU exclude each other"));
        }
        let gpu = Arc::new(Gpu::new(
            self.device.unwrap_or(0),
            self.device_memory,
            self.host_memory,
            self.timeline,
        ));
        let is_demanded = self.require_gpu || self.device.is_some() || self.engine.is_some();
        let is_demanded = is_demanded && !on_cpu;
        let found = (!on_cpu).then(|| gpu.properties());
        let is_missing = |error: &Error| error.kind() == ErrorKind::Unavailable;
        let has_gpu = found.as_ref().is_some_and(|found| !found.as_ref().is_err_and(is_missing));
        let counters = Arc::<Counters>::default();
        if let Some(Err(error)) = &found {
            counters.note_gpu_error(error);
        }
        let properties = if is_demanded { found.transpose()? } else { found.and_then(Result::ok) };
        match has_gpu.then(|| gpu.device()) {
            Some(Err(error)) if is_demanded => return Err(error),
            _ => {}
        }
        if matches!(self.engine, Some(Engine::Hardware | Engine::Gpu | Engine::Hybrid)) {
            Installation::load_for(gpu.device()?)?;
        }

        let tuning = Tuning::new(properties.as_ref(), self.device_memory);
        let platform = Arc::new(Platform {
            painter: Painter::new(gpu.clone(), tuning),
            gpu: gpu.clone(),
            tuning,
        });
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        let threads = self.threads.unwrap_or_else(cores);
        let policy = Policy {
            forced: self.engine,
            has_gpu,
            require_gpu: self.require_gpu,
            reproducible: self.reproducible,
        };
        let backends = Arc::new(Backends::new(&platform));
        backends.of(policy.decode_lanes()[0]).check()?;
        let host_cap = self.host_memory.map(|bytes| bytes as u64);
        let budget = Budget {
            threads,
            host_bytes: host_cap.unwrap_or_else(|| usable_memory() / HOST_MEMORY_SHARE),
            submitted: self.queue_capacity.unwrap_or(DEFAULT_QUEUE_CAPACITY),
        };
        let planner =
            Planner { policy, limits: self.limits, host_cap, platform, counters, stream: None };
        let scheduler = Scheduler::new(backends.clone(), planner, budget)?;
        let shared =
            Shared { scheduler, backends, is_gpu_demanded: is_demanded, wakers: Wakers::default() };
        Ok(Codec { shared: Arc::new(shared), origin: Origin::here(), flow: OnceLock::new() })
    }
}
