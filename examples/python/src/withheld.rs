//! Keeps device memory out of its pool while a consumer's kernels may still use it.
//!
//! A consumer lets go of an array as soon as its work on it is queued, on streams that DLPack does
//! not name. So the memory waits for an event after all the work on the GPU. That event would spoil
//! a graph's capture, in which a deleter can run at any time; it is recorded only in a call that
//! hands out device arrays, and at the end of a codec that has.
//! The lists are the process's, since an array may outlive its codec.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{mem, thread};

use nvjpeg::cuda_stream::{Device, DeviceBuffer, Event, exempt_thread_from_capture};

use crate::fork;

/// A pool that no codec uses any more is emptied whenever it has come to hold this much.
const MOST_UNUSED_BYTES: usize = 8 << 20;

static GIVERS: AtomicUsize = AtomicUsize::new(0);

/// Counts a codec that has handed out device arrays, and so will [`release`] them at its end.
pub struct Giver(());

impl Giver {
    pub fn count() -> Self {
        GIVERS.fetch_add(1, Relaxed);
        Self(())
    }
}

impl Drop for Giver {
    fn drop(&mut self) {
        GIVERS.fetch_sub(1, Relaxed);
    }
}

struct Withheld {
    buffer: DeviceBuffer<u8>,
    /// `None` until a call has recorded it.
    free_after: Option<Event>,
}

/// A deleter takes this lock with the GIL held, so it is never held across a call to the driver.
fn lock() -> MutexGuard<'static, Vec<Withheld>> {
    static WITHHELD: Mutex<Vec<Withheld>> = Mutex::new(Vec::new());
    WITHHELD.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn take_back(buffer: DeviceBuffer<u8>, was_exported: bool) {
    if fork::has_lost_the_gpu() {
        // Another thread may have held this lock or the pool's.
        mem::forget(buffer);
    } else if was_exported {
        lock().push(Withheld { buffer, free_after: None });
    } else if GIVERS.load(Relaxed) == 0 {
        give_to_the_driver(buffer);
    }
}

/// One withheld array would otherwise keep its pool, with all that has gone back there after the codec's end.
fn give_to_the_driver(buffer: DeviceBuffer<u8>) {
    let device = buffer.device().clone();
    drop(buffer);
    if device.device_pool().usage().cached > MOST_UNUSED_BYTES {
        // This thread may be capturing a graph.
        let freeing = thread::Builder::new().spawn(move || {
            exempt_thread_from_capture();
            // The second look finds that nothing has been used since the first. Neither waits for the GPU.
            (0..2).try_for_each(|_| device.device_pool().release_unused(0))
        });
        drop(freeing.map(thread::JoinHandle::join));
    }
}

/// Frees what it can on `device`'s GPU, and returns whether at most `most_bytes` are left. If not, it
/// has waited for at most `patience`.
pub fn release(device: &Device, most_bytes: usize, patience: Duration) -> nvjpeg::Result<bool> {
    let is_here = |withheld: &mut Withheld| withheld.buffer.device().ordinal() == device.ordinal();
    let mut here = Vec::from_iter(lock().extract_if(.., is_here));
    let oldest = free_finished(device, &mut here);
    let bytes: usize = here.iter().map(|withheld| withheld.buffer.len()).sum();
    lock().splice(..0, here);
    match oldest? {
        Some(event) if bytes > most_bytes => Ok(event.wait_timeout(patience).map(|_| false)?),
        _ => Ok(true),
    }
}

/// Returns the event that the oldest of the others waits for.
fn free_finished(device: &Device, list: &mut Vec<Withheld>) -> nvjpeg::Result<Option<Event>> {
    if list.iter().any(|withheld| withheld.free_after.is_none()) {
        let event = device.record_all()?;
        for withheld in list.iter_mut() {
            withheld.free_after.get_or_insert_with(|| event.clone());
        }
    }
    for (index, event) in list.iter().flat_map(|withheld| &withheld.free_after).enumerate() {
        if !event.is_done()? {
            let oldest = event.clone();
            list.drain(..index);
            return Ok(Some(oldest));
        }
    }
    list.clear();
    Ok(None)
}
