//! The extension module behind `nvjpeg_rs`. It starts jobs and waits for them; the Python side
//! gives that its public shape and its documentation.

mod array;
mod codec;
mod errors;
mod fork;
mod imported;
mod info;
mod job;
mod keywords;
mod marks;
mod memory;
mod options;
mod pixels;
mod sizing;
mod source;
mod tensor;
mod withheld;

/// Jobs are made on one thread and freed on others, which glibc's allocator does under one lock.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::{array::Array, codec::Codec, info::info, job::Job, source::Decode};
}
