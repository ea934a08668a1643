//! A lane is one engine's way of decoding or encoding, with batches of its own.

use crate::Engine;
use crate::request::Method;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Lane {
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
    NativeEncoder,
    /// The native encoder's batches of files that are found by trying, which take longer and hold more.
    NativeSearcher,
    NvjpegEncoder,
    CpuEncoder,
}

impl Lane {
    /// In the order of their declaration.
    pub const ALL: [Self; 12] = [
        Self::Native,
        Self::NativeProgressive,
        Self::NativeFromHost,
        Self::NativePixels,
        Self::Hardware,
        Self::Gpu,
        Self::Hybrid,
        Self::Cpu,
        Self::NativeEncoder,
        Self::NativeSearcher,
        Self::NvjpegEncoder,
        Self::CpuEncoder,
    ];

    pub fn method(self) -> Method {
        let (engine, entropy_on_gpu) = match self {
            Self::Native | Self::NativeProgressive | Self::NativeEncoder | Self::NativeSearcher => {
                (Engine::Native, true)
            }
            Self::NativeFromHost | Self::NativePixels => (Engine::Native, false),
            Self::Hardware => (Engine::Hardware, true),
            Self::Gpu | Self::NvjpegEncoder => (Engine::Gpu, true),
            Self::Hybrid => (Engine::Hybrid, false),
            Self::Cpu | Self::CpuEncoder => (Engine::Cpu, false),
        };
        Method { engine, entropy_on_gpu }
    }

    pub fn engine(self) -> Engine {
        self.method().engine
    }

    pub fn encodes(self) -> bool {
        matches!(
            self,
            Self::NativeEncoder | Self::NativeSearcher | Self::NvjpegEncoder | Self::CpuEncoder
        )
    }

    /// Whether a file that it finds malformed is so for every lane.
    pub fn knows_damage(self) -> bool {
        matches!(self, Self::NativeFromHost | Self::Cpu)
    }
}
