//! Entry points that the real driver does not have. The harness wraps and documents them.

use std::ffi::{CStr, c_char};
use std::ptr;

use crate::api::Out;
use crate::driver::{CHANGED, Capture, GPUS, Handle, PlannedFailure, call, lock};
use crate::history::Region;
use crate::schedule::{Clock, Task};
use crate::status::{Status, violation};

#[unsafe(no_mangle)]
extern "C" fn stand_in_fail_call(calls_before: u64, status: Status) {
    let mut state = lock();
    state.planned_failure = Some(PlannedFailure { calls_before, status });
    state.failed_call = None;
}

/// The name's length, which is 0 if no call has been made to fail.
#[unsafe(no_mangle)]
extern "C" fn stand_in_failed_call(name: Out<*const u8>) -> usize {
    let call = lock().failed_call.unwrap_or_default();
    name.write(call.as_ptr());
    call.len()
}

#[unsafe(no_mangle)]
extern "C" fn stand_in_fail_device(gpu: usize) {
    lock().fail(gpu);
}

#[unsafe(no_mangle)]
extern "C" fn stand_in_limit_memory(bytes: usize) {
    lock().memory.limit = bytes;
}

#[unsafe(no_mangle)]
extern "C" fn stand_in_begin_capture() {
    lock().capture = Some(Capture { thread: std::thread::current().id(), spoiling_calls: 0 });
}

#[unsafe(no_mangle)]
extern "C" fn stand_in_end_capture() -> u64 {
    lock().capture.take().map_or(0, |capture| capture.spoiling_calls)
}

/// # Safety
///
/// `prefix` must be a C string.
#[unsafe(no_mangle)]
unsafe extern "C" fn stand_in_calls(prefix: *const c_char) -> u64 {
    // SAFETY: the caller vouches for it.
    let prefix = unsafe { CStr::from_ptr(prefix) }.to_string_lossy();
    lock()
        .counts
        .iter()
        .filter(|(name, _)| name.starts_with(&*prefix))
        .map(|(_, count)| count)
        .sum()
}

#[unsafe(no_mangle)]
extern "C" fn stand_in_live_objects() -> usize {
    let driver = lock();
    let objects: usize = (0..GPUS).flat_map(|gpu| driver.live_objects(gpu)).map(|(_, n)| n).sum();
    objects + driver.gpus.iter().map(|gpu| gpu.retained).sum::<usize>()
}

#[unsafe(no_mangle)]
extern "C" fn stand_in_blocked_threads() -> usize {
    lock().blocked_threads
}

#[unsafe(no_mangle)]
extern "C" fn stand_in_hold(stream: Handle) -> Handle {
    let mut driver = lock();
    if driver.schedule.streams.get(&stream).is_none_or(|stream| stream.destroyed) {
        violation!("only a live stream that the program created can be held");
    }
    let gate = driver.new_handle();
    driver.schedule.gates.insert(gate, std::thread::current().id());
    driver.schedule.push(stream, Task::Gate(gate));
    gate
}

#[unsafe(no_mangle)]
extern "C" fn stand_in_open(gate: Handle) {
    lock().schedule.gates.remove(&gate);
    CHANGED.notify_all();
}

/// A fill that counts as starting at once, whatever is queued, and as ending in its stream's order.
#[unsafe(no_mangle)]
extern "C" fn stand_in_fill_unordered(
    start: usize,
    value: u8,
    bytes: usize,
    stream: Handle,
) -> Status {
    call("stand_in_fill_unordered", |mut driver| {
        let (stream, region) = (driver.stream(stream)?, Region::linear(start, bytes));
        if !region.is_empty() {
            if !driver.declare_after(&Clock::new(), stream, region, true) {
                violation!("out of bounds: an unordered fill of {region:x?}");
            }
            // SAFETY: the region is within a live allocation, and nothing races with the write.
            let fill = move || unsafe { ptr::write_bytes(start as *mut u8, value, bytes) };
            driver.submit(stream, Task::Run(Box::new(fill)));
        }
        Ok(())
    })
}
