//! What is to be done, as plain data: the input, the options, the geometry and the outputs.

mod abandoned;
mod encode_options;
mod engine;
mod excerpt;
mod file;
mod framing;
mod geometry;
mod host_memory;
mod input;
mod output;
mod pixels;
mod recoloring;
mod scaling;
mod source;
mod space;
mod work;

pub(crate) use abandoned::Abandoned;
pub use encode_options::EncodeOptions;
pub use engine::Engine;
pub(crate) use engine::Method;
pub(crate) use excerpt::Excerpt;
pub(crate) use file::{FileLimits, NamedFile};
pub use framing::{Filter, Framing, Rotation};
pub(crate) use framing::{Rounding, Sizing};
pub(crate) use geometry::Geometry;
pub(crate) use host_memory::{encoding_bytes, is_encoded_from_planes, smoothing_bytes};
pub use input::Input;
pub(crate) use output::{Output, Place, Tone};
pub(crate) use pixels::Pixels;
pub(crate) use recoloring::{ColorTable, Recoloring, Window};
pub(crate) use scaling::Scaling;
pub use source::Chroma;
pub(crate) use source::{Source, Treatment};
pub(crate) use space::Space;
pub(crate) use work::{DecodeWork, EncodeWork};
