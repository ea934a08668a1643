//! The pixel stage: from decoded components to the picture that was asked for.
//!
//! It upsamples chroma, converts colour, reduces, orients, crops, recolours, resizes and lays out. The
//! host and the device do the same integer arithmetic, so only resizing and floats can differ, by rounding.

mod color;
pub(crate) mod cpu;
pub(crate) mod gpu;
#[cfg(feature = "image-025")]
mod interop;
mod surface;

pub(crate) use color::Matrix;
pub(crate) use surface::{ALIGNMENT, Surface};
