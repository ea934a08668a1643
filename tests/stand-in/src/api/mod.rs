//! The functions of cuda.h. Handles and device addresses are pointer-sized integers here.

mod context;
mod device;
mod event;
mod graph;
mod launch;
mod memory;
mod module;
mod peer;
mod stream;
mod transfer;

/// A pointer to where a call writes its result.
pub type Out<'a, T> = &'a mut std::mem::MaybeUninit<T>;

/// Writes `text` as a C string, cut to `capacity`.
///
/// # Safety
///
/// `destination` must have room for `capacity` bytes.
unsafe fn write_text(destination: *mut u8, capacity: usize, text: &str) {
    let Some(room) = capacity.checked_sub(1) else { return };
    let len = text.len().min(room);
    // SAFETY: `len + 1` is at most `capacity`.
    unsafe {
        destination.copy_from_nonoverlapping(text.as_ptr(), len);
        destination.add(len).write(0);
    }
}
