//! The native engine: this crate's own kernels.

mod decode;
mod encode;
mod prefetch;

pub(crate) use decode::{NativeDecoder, Unpacking};
pub(crate) use encode::NativeEncoder;
