//! Steers and questions the stand-in, from a process that runs against it.
//!
//! The state is the whole process's, so use these under [`StandIn::isolate`](crate::StandIn::isolate).

use std::ffi::{CString, c_char, c_void};
use std::path::Path;
use std::sync::LazyLock;
use std::{env, ptr, slice};

use crate::stand_in::{ACTIVE, FOLDER};

/// Whether this process's driver is the stand-in. The other functions panic if it is not.
pub fn is_active() -> bool {
    env::var_os(ACTIVE).is_some()
}

static LIBRARY: LazyLock<libloading::Library> = LazyLock::new(|| {
    assert!(is_active(), "this process does not run against the stand-in");
    // SAFETY: the stand-in has no initialisers. The loader shares one copy of a file.
    unsafe { libloading::Library::new(Path::new(FOLDER).join("libcuda.so.1")) }
        .expect("it was built")
});

/// Calls a function of the stand-in's `control` module, whose signature the caller repeats.
macro_rules! control {
    ($name:ident($($value:expr => $type:ty),*) $(-> $result:ty)?) => {{
        // SAFETY: the signature is that of the stand-in, which the build script built with this
        // crate. The only pointers that it follows are to the caller's live locals.
        unsafe {
            let function = LIBRARY.get::<unsafe extern "C" fn($($type),*) $(-> $result)?>(stringify!($name));
            function.expect("the stand-in exports it")($($value),*)
        }
    }};
}

/// How a call fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    /// It does nothing, and returns `CUDA_ERROR_OPERATING_SYSTEM`.
    Once,
    /// It returns `CUDA_ERROR_ILLEGAL_ADDRESS`, as do all later calls that use the current GPU.
    Sticky,
    /// It does nothing, and returns this status.
    Status(u32),
}

/// Lets `calls_before` more driver calls through, from any thread, and fails the next.
pub fn fail_call(calls_before: u64, failure: Failure) {
    let status = match failure {
        Failure::Once => 304,
        Failure::Sticky => 700,
        Failure::Status(status) => status,
    };
    control!(stand_in_fail_call(calls_before => u64, status => u32));
}

/// The name of the call that [`fail_call`] has failed, once it has.
pub fn failed_call() -> Option<String> {
    let mut name = ptr::null();
    let len = control!(stand_in_failed_call(&mut name => *mut *const u8) -> usize);
    // SAFETY: the stand-in returned a static string and its length.
    let name = unsafe { slice::from_raw_parts(name, len) };
    (len > 0).then(|| String::from_utf8_lossy(name).into_owned())
}

/// Fails a GPU for good, as a faulting kernel does. Its queued work never runs.
pub fn fail_device(ordinal: usize) {
    control!(stand_in_fail_device(ordinal => usize));
}

/// Sets the size of each GPU's memory, and also how much can be pinned through each. With none, a
/// GPU cannot be opened.
pub fn limit_memory(bytes: usize) {
    control!(stand_in_limit_memory(bytes => usize));
}

/// Runs `work` as if this thread captured a graph in CUDA's global mode meanwhile. Returns how many
/// calls of other threads would have spoiled the capture.
pub fn while_capturing(work: impl FnOnce()) -> u64 {
    control!(stand_in_begin_capture());
    work();
    control!(stand_in_end_capture() -> u64)
}

/// How many calls have been made to the functions whose names start with `prefix`.
pub fn calls(prefix: &str) -> u64 {
    let prefix = CString::new(prefix).expect("a name holds no NUL");
    control!(stand_in_calls(prefix.as_ptr() => *const c_char) -> u64)
}

/// How many allocations, streams, events, modules, graphs and references to contexts are not yet freed.
pub fn live_objects() -> usize {
    control!(stand_in_live_objects() -> usize)
}

/// How many threads are waiting for work behind a [`Gate`].
pub fn blocked_threads() -> usize {
    control!(stand_in_blocked_threads() -> usize)
}

/// Keeps a stream's later work from running until it is dropped. If the thread that made it waits
/// for that work, the stand-in aborts.
#[derive(Debug)]
#[must_use = "the stream is held only while this lives"]
pub struct Gate(usize);

/// Holds a `CUstream`, which must not be the default stream.
pub fn hold(stream: *mut c_void) -> Gate {
    Gate(control!(stand_in_hold(stream.addr() => usize) -> usize))
}

impl Drop for Gate {
    fn drop(&mut self) {
        control!(stand_in_open(self.0 => usize));
    }
}

/// Fills device memory as the hardware JPEG decoder would: `stream` completes after the work, but
/// the work does not wait for `stream`. The GPU's context must be current.
pub fn fill_unordered(start: *mut u8, value: u8, bytes: usize, stream: *mut c_void) {
    let status = control!(stand_in_fill_unordered(
        start.addr() => usize, value => u8, bytes => usize, stream.addr() => usize
    ) -> u32);
    assert_eq!(status, 0, "the unordered fill failed");
}
