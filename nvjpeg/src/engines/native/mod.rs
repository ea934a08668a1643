//! The native engine: this crate's own kernels.

mod decode;
mod encode;

pub(crate) use decode::{NativeDecoder, Unpacking};
pub(crate) use encode::NativeEncoder;
