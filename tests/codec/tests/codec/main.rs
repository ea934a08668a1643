//! Each test that takes a [`Setup`] runs on the CPU and, when ignored tests are run, on each GPU
//! engine. Those under `kernels::` need only a driver, and also run against the stand-in.

/// Makes a module of tests from each function.
macro_rules! on_every_engine {
    ($($test:ident),*) => {$(
        mod $test {
            on_every_engine!(@own $test);
            on_every_engine!(@gpu $test library: hardware Some(nvjpeg::Engine::Hardware), gpu Some(nvjpeg::Engine::Gpu), hybrid Some(nvjpeg::Engine::Hybrid));
        }
    )*};
    (@own $test:ident) => {
        #[test]
        fn cpu() {
            super::$test(&crate::Setup::new(Some(nvjpeg::Engine::Cpu)));
        }
        on_every_engine!(@gpu $test kernels: auto None, native Some(nvjpeg::Engine::Native));
    };
    (@gpu $test:ident $module:ident: $($name:ident $engine:expr),*) => {
        mod $module {$(
            #[test]
            #[ignore = "needs a GPU"]
            fn $name() {
                super::super::$test(&crate::Setup::new($engine));
            }
        )*}
    };
}

/// The same, for files that nvJPEG's engines do not take.
macro_rules! on_own_engines {
    ($($test:ident),*) => {$(
        mod $test {
            on_every_engine!(@own $test);
        }
    )*};
}

mod allocations;
mod appearance;
mod cameras;
mod coefficients;
mod compact;
mod convert;
mod damage;
mod decode;
mod deep;
#[cfg(target_os = "linux")]
mod emulation;
mod encode;
mod encode_deep;
mod equal_bytes;
mod excerpts;
mod files;
mod filters;
mod finishing;
mod flat;
mod framing;
mod gain_map;
mod geometry;
mod handle;
mod held;
mod interop;
mod large_batches;
mod layouts;
mod markers;
mod metadata;
mod named_files;
mod on_stream;
mod pixels;
mod pressure;
#[cfg(target_os = "linux")]
mod process;
mod rasters;
mod recipes;
mod recoloring;
mod refusals;
mod seeded;
mod shapes;
mod slices;
#[cfg(target_os = "linux")]
mod stand_in;
mod tensor;
mod transform;
mod transparency;
mod views;
mod ways;

use nvjpeg::cuda_stream::Stream;
use nvjpeg::{Codec, CodecBuilder, Decoded, Engine, HostImage, Limits};
use nvjpeg_tests::pictures::Kind;

struct Setup {
    codec: Codec,
    /// `None` for the codec's own choice, on a GPU.
    engine: Option<Engine>,
}

impl Setup {
    fn new(engine: Option<Engine>) -> Self {
        Self { codec: Self::builder(engine).build().unwrap(), engine }
    }

    fn builder(engine: Option<Engine>) -> CodecBuilder {
        let builder = Codec::builder().threads(4).limits(Limits::new().max_pixels(1 << 24));
        engine.map_or(builder.clone().device(0), |engine| builder.engine(engine))
    }

    /// A stream, unless the test is to run without a GPU.
    fn stream(&self) -> Option<Stream> {
        (self.engine != Some(Engine::Cpu)).then(|| self.codec.device().unwrap().stream().unwrap())
    }

    /// Whether nvJPEG, which must be there, is older than 13.0.1.
    fn has_outdated_nvjpeg(&self) -> bool {
        self.codec.nvjpeg().unwrap().version < (13, 0, 1)
    }

    /// Fails unless the engine under test has decoded `image` itself, rather than left it to the
    /// next. The native engine must have unpacked it on the GPU if `is_for_gpu`.
    #[track_caller]
    fn assert_own_work<I>(
        &self,
        image: &Decoded<I>,
        is_for_gpu: bool,
        context: impl std::fmt::Debug,
    ) {
        let engine = self.engine.unwrap_or(Engine::Native);
        let entropy_on_gpu = match engine {
            Engine::Native => is_for_gpu,
            other => matches!(other, Engine::Hardware | Engine::Gpu),
        };
        let method = (image.engine(), image.entropy_on_gpu());
        assert_eq!(method, (engine, entropy_on_gpu), "{context:?} was made in another way");
    }

    /// As [`assert_own_work`](Self::assert_own_work), for a file of `kind`. By default it depends on
    /// the load where a progressive file is unpacked.
    #[track_caller]
    fn assert_own_kind<I>(&self, image: &Decoded<I>, kind: &Kind, context: impl std::fmt::Debug) {
        let may_be_on_host = self.engine.is_none() && kind.is_progressive();
        let is_for_gpu = kind.is_unpacked_on_gpu() && (image.entropy_on_gpu() || !may_be_on_host);
        self.assert_own_work(image, is_for_gpu, (kind.name, context));
    }

    fn uses_nvjpeg(&self) -> bool {
        matches!(self.engine, Some(Engine::Hardware | Engine::Gpu | Engine::Hybrid))
    }
}

/// The number in an environment variable, with which a slower or a longer run is asked for.
fn setting(name: &str, default: u32) -> u32 {
    std::env::var(name).map_or(default, |number| number.parse().unwrap())
}

/// Those of an image of either depth.
fn samples(image: &HostImage) -> Vec<u16> {
    image
        .as_u16()
        .map_or_else(|| image.as_bytes().iter().map(|&byte| byte.into()).collect(), Vec::from)
}

/// Fails if two pictures differ anywhere by more than `tolerance`.
#[track_caller]
fn assert_close(ours: &[u8], expected: &[u8], tolerance: u8, context: impl std::fmt::Debug) {
    assert_eq!(ours.len(), expected.len(), "{context:?}");
    let worst = ours
        .iter()
        .zip(expected)
        .map(|(a, b)| a.abs_diff(*b))
        .enumerate()
        .max_by_key(|&(_, gap)| gap);
    assert!(
        worst.is_some_and(|(_, gap)| gap <= tolerance),
        "{context:?}: (index, difference) = {worst:?}"
    );
}
