//! Keeps device memory out of the pool while a consumer's kernels may still use it.
//!
//! A consumer lets go of an array as soon as its work on it is queued, on streams that DLPack does
//! not name. So the memory waits for an event after all the work on the GPU. That event would spoil
//! a graph's capture, in which a deleter can run at any time; it is recorded in the codec's next call.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{mem, process};

use nvjpeg::cuda_stream::{DeviceBuffer, Event};

/// Past this many bytes, or a quarter of the pool's cap, new jobs wait for the consumer.
const MOST_BYTES: usize = 1 << 30;

type Buffers = Vec<DeviceBuffer<u8>>;

#[derive(Default)]
struct Queue {
    returned: Buffers,
    /// Oldest first.
    fenced: VecDeque<(Event, Buffers)>,
}

pub struct Withheld {
    queue: Mutex<Queue>,
    process: u32,
}

impl Withheld {
    pub fn new() -> Self {
        Self { queue: Mutex::default(), process: process::id() }
    }

    /// `None` in a forked process, where another thread may have held this lock or the pool's.
    fn lock(&self) -> Option<MutexGuard<'_, Queue>> {
        (self.process == process::id())
            .then(|| self.queue.lock().unwrap_or_else(PoisonError::into_inner))
    }

    pub fn take_back(&self, buffer: DeviceBuffer<u8>, was_exported: bool) {
        match self.lock() {
            Some(mut queue) if was_exported => queue.returned.push(buffer),
            Some(_) => drop(buffer),
            None => mem::forget(buffer),
        }
    }

    /// Frees what it can. Returns whether there is room for new jobs, for which it waits at most
    /// `patience`.
    pub fn make_room(&self, patience: Duration) -> nvjpeg::Result<bool> {
        let Some(mut queue) = self.lock() else { return Ok(true) };
        if let Some(first) = queue.returned.first() {
            let event = first.device().record_all()?;
            let buffers = mem::take(&mut queue.returned);
            queue.fenced.push_back((event, buffers));
        }
        while let Some((event, buffers)) = queue.fenced.front() {
            if event.is_done()? {
                queue.fenced.pop_front();
                continue;
            }
            let cap = buffers[0].device().device_pool().usage().cap;
            let held: usize =
                queue.fenced.iter().flat_map(|(_, all)| all).map(DeviceBuffer::len).sum();
            if held <= cap.map_or(MOST_BYTES, |cap| cap / 4) {
                break;
            }
            // A deleter, which holds the GIL, must not wait for the lock meanwhile.
            let oldest = event.clone();
            drop(queue);
            oldest.wait_timeout(patience)?;
            return Ok(false);
        }
        Ok(true)
    }
}

impl Drop for Withheld {
    fn drop(&mut self) {
        let queue = mem::take(self.queue.get_mut().unwrap_or_else(PoisonError::into_inner));
        let fenced = queue.fenced.iter().flat_map(|(_, buffers)| buffers);
        let Some(any) = queue.returned.iter().chain(fenced).next() else { return };
        if self.process != process::id() || any.device().synchronize().is_err() {
            mem::forget(queue);
        }
    }
}
