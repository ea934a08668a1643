//! What is to be done, as plain data: the input, the options, and the views with their steps.

mod damage;
mod encode_options;
mod engine;
mod excerpt;
mod file;
mod framing;
mod geometry;
mod input;
mod interest;
mod pixels;
mod scaling;
mod source;
mod space;
mod steps;
mod tagging;
mod view;
mod work;

pub(crate) use damage::{Flaws, Tolerance};
pub(crate) use encode_options::WHITE;
pub use encode_options::{Density, EncodeOptions};
pub use engine::Engine;
pub(crate) use engine::Method;
pub(crate) use excerpt::Excerpt;
pub(crate) use file::{FileLimits, NamedFile};
pub use framing::{Filter, Framing, Rotation};
pub(crate) use framing::{Rounding, Sizing};
pub(crate) use geometry::{Geometry, Placement};
pub use input::Input;
pub(crate) use interest::Interest;
pub(crate) use pixels::Pixels;
pub use source::Chroma;
pub(crate) use source::{Source, Treatment};
pub(crate) use space::Space;
pub(crate) use steps::{
    Axis, Orienting, Padding, Recoloring, Resampling, Shape, Stage, Step, Window, stages,
};
pub(crate) use view::{Place, Tone, View};
pub(crate) use work::{DecodeWork, Encodable, EncodeWork, Work};
