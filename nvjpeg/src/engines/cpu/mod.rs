//! The CPU engine. It does its work as it prepares, and uses a stream only to reach device memory.

mod decode;
mod encode;

pub(crate) use decode::CpuDecoder;
pub(crate) use encode::CpuEncoder;
