//! A lane is one engine's way of decoding or encoding, with a queue of its own.

use std::fmt::Debug;

use crate::Engine;
use crate::request::Method;

pub(crate) trait Lane: Copy + Debug + Eq + Send + Sync + 'static {
    /// In the order of [`index`](Self::index), which is the order that routes keep.
    const ALL: &[Self];

    fn index(self) -> usize;
    fn method(self) -> Method;

    fn engine(self) -> Engine {
        self.method().engine
    }

    /// Whether a file that it finds malformed is so for every lane.
    fn knows_damage(self) -> bool {
        false
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum DecodeLane {
    Native,
    /// The native engine's batches of progressive files, which are much larger and slower.
    NativeProgressive,
    /// The native engine, with entropy decoding on the CPU.
    NativeFromHost,
    /// The native engine's pixel stage alone, for pictures that come decoded.
    NativePixels,
    Hardware,
    Gpu,
    Hybrid,
    Cpu,
}

impl Lane for DecodeLane {
    const ALL: &[Self] = &[
        Self::Native,
        Self::NativeProgressive,
        Self::NativeFromHost,
        Self::NativePixels,
        Self::Hardware,
        Self::Gpu,
        Self::Hybrid,
        Self::Cpu,
    ];

    fn index(self) -> usize {
        self as usize
    }

    fn method(self) -> Method {
        let engine = match self {
            Self::Native | Self::NativeProgressive | Self::NativeFromHost | Self::NativePixels => {
                Engine::Native
            }
            Self::Hardware => Engine::Hardware,
            Self::Gpu => Engine::Gpu,
            Self::Hybrid => Engine::Hybrid,
            Self::Cpu => Engine::Cpu,
        };
        let entropy_on_gpu =
            !matches!(self, Self::NativeFromHost | Self::NativePixels | Self::Hybrid | Self::Cpu);
        Method { engine, entropy_on_gpu }
    }

    fn knows_damage(self) -> bool {
        matches!(self, Self::NativeFromHost | Self::Cpu)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum EncodeLane {
    Native,
    Nvjpeg,
    Cpu,
}

impl Lane for EncodeLane {
    const ALL: &[Self] = &[Self::Native, Self::Nvjpeg, Self::Cpu];

    fn index(self) -> usize {
        self as usize
    }

    fn method(self) -> Method {
        let engine = match self {
            Self::Native => Engine::Native,
            Self::Nvjpeg => Engine::Gpu,
            Self::Cpu => Engine::Cpu,
        };
        Method { engine, entropy_on_gpu: self != Self::Cpu }
    }
}
