//! CUDA does not work in a fork of a process that has used it.

use std::process;
use std::sync::OnceLock;

use pyo3::PyResult;

use crate::errors::named;

static GPU_PROCESS: OnceLock<u32> = OnceLock::new();

pub fn note_use_of_the_gpu() {
    GPU_PROCESS.get_or_init(process::id);
}

pub fn has_lost_the_gpu() -> bool {
    GPU_PROCESS.get().is_some_and(|&owner| owner != process::id())
}

pub fn require_the_gpu() -> PyResult<()> {
    if !has_lost_the_gpu() {
        return Ok(());
    }
    let message = "this process was forked from one that uses a GPU, and CUDA does not survive a fork; \
                   start it with the 'spawn' method, or use Codec(engine='cpu') here";
    Err(named("UnavailableError", message.into()))
}
