//! Keeps destructors off the threads that must not call the driver, or block.

use std::mem::ManuallyDrop;
use std::thread;

use crate::driver::IS_IN_HOST_FUNCTION;

/// Runs `dispose` now or, in a host function, on another thread. It may call the driver, directly or
/// through another library's owner, or take a lock that is held across such a call.
#[inline]
pub(crate) fn outside_host_function(dispose: impl FnOnce() + Send + 'static) {
    if IS_IN_HOST_FUNCTION.get() { in_the_background(dispose) } else { dispose() }
}

/// If no thread can be started, what `dispose` holds is leaked.
#[cold]
pub(crate) fn in_the_background(dispose: impl FnOnce() + Send + 'static) {
    let dispose = ManuallyDrop::new(dispose);
    let _ = thread::Builder::new().name("cuda-disposal".into()).spawn(move || {
        crate::exempt_thread_from_capture();
        ManuallyDrop::into_inner(dispose)();
    });
}
