//! The engines, each behind one trait.

mod cpu;

mod gpu;
mod hardware;
mod native;
mod native_encoder;
mod nvjpeg_encoder;
mod phased;
mod planes;
mod shelf;
mod turns;

use std::fmt;
use std::sync::Arc;

pub(crate) use gpu::Platform;

use crate::Result;
use crate::work::Work;

/// What decodes or encodes a picture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Engine {
    /// This crate's own CUDA kernels: the fastest, and in decoding exact to libjpeg-turbo. They need
    /// only the driver.
    Native,
    /// The GPU's fixed-function JPEG decoders, through nvJPEG. They leave the CUDA cores free.
    Hardware,
    /// nvJPEG on the CUDA cores. It also encodes optimised and progressive files.
    Gpu,
    /// nvJPEG with Huffman decoding on the CPU, and the rest on the CUDA cores.
    Hybrid,
    /// The CPU alone. It takes every file that can be decoded at all.
    Cpu,
}

impl fmt::Display for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Native => "native",
            Self::Hardware => "hardware",
            Self::Gpu => "gpu",
            Self::Hybrid => "hybrid",
            Self::Cpu => "cpu",
        })
    }
}

/// One way of working, with a queue of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Lane {
    Native,
    /// The native engine, with entropy decoding on the CPU.
    NativeFromHost,
    Hardware,
    Gpu,
    Hybrid,
    NativeEncoder,
    NvjpegEncoder,
    Cpu,
}

impl Lane {
    pub const ALL: [Self; 8] = [
        Self::Native,
        Self::NativeFromHost,
        Self::Hardware,
        Self::Gpu,
        Self::Hybrid,
        Self::NativeEncoder,
        Self::NvjpegEncoder,
        Self::Cpu,
    ];

    pub fn engine(self) -> Engine {
        match self {
            Self::Native | Self::NativeFromHost | Self::NativeEncoder => Engine::Native,
            Self::Hardware => Engine::Hardware,
            Self::Gpu | Self::NvjpegEncoder => Engine::Gpu,
            Self::Hybrid => Engine::Hybrid,
            Self::Cpu => Engine::Cpu,
        }
    }

    pub fn backend(self, platform: &Arc<Platform>) -> Box<dyn Backend> {
        let platform = platform.clone();
        match self {
            Self::Native | Self::NativeFromHost => {
                Box::new(native::Native::new(platform, self == Self::NativeFromHost))
            }
            Self::Hardware => Box::new(hardware::Hardware::new(platform)),
            Self::Gpu | Self::Hybrid => Box::new(phased::Phased::new(platform, self == Self::Gpu)),
            Self::NativeEncoder => Box::new(native_encoder::NativeEncoder::new(platform)),
            Self::NvjpegEncoder => Box::new(nvjpeg_encoder::NvjpegEncoder::new(platform)),
            Self::Cpu => Box::new(cpu::Cpu::new(platform)),
        }
    }
}

/// The batches that suit a backend. Weights are those of [`Work::weight`].
#[derive(Clone, Copy)]
pub(crate) struct Appetite {
    /// How many batches may run at once.
    pub slots: usize,
    pub max_images: usize,
    /// Below this, a queue is not split between threads, and only a few such batches run at once.
    pub min_weight: u64,
    pub max_weight: u64,
    /// Pictures are done this many at a time, so a larger batch is cut to a multiple of it.
    pub round: usize,
    /// The bytes of device memory that a batch takes for each unit of weight.
    pub scratch: u64,
    /// Whether batches only take turns on one unit, so that a small one is better kept waiting.
    pub takes_turns: bool,
}

impl Appetite {
    pub const ONE_AT_A_TIME: Self = Self {
        slots: usize::MAX,
        max_images: 1,
        min_weight: 0,
        max_weight: u64::MAX,
        round: 1,
        scratch: 0,
        takes_turns: false,
    };
}

/// How a thread waits for the GPU.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Wait {
    /// The caller itself waits, for one job.
    Spin,
    Sleep,
}

/// For each member of a batch, whether it succeeded. An outer error fails them all.
pub(crate) type Verdicts = Result<Vec<Result<()>>>;

pub(crate) trait Backend: Send + Sync {
    fn appetite(&self) -> Appetite;

    /// Only members of one group share a batch.
    fn group(&self, _work: &Work<'_>) -> u32 {
        0
    }

    /// Whether it has paid its set-up costs. Only then does it help out with another lane's queue.
    fn is_warm(&self) -> bool {
        false
    }

    /// Pays the set-up costs of `threads` batches at once.
    fn warm_up(&self, _threads: usize) -> Result<()> {
        Ok(())
    }

    /// Does the work, and returns when the GPU has finished with it.
    fn run(&self, batch: &mut [&mut Work<'_>], wait: Wait) -> Verdicts;
}
