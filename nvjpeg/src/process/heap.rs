//! glibc has a heap for each thread, and once large blocks have been freed it keeps up to 64 MiB of each.
//! With many threads that is far more than a budget allows, and `malloc_trim` does not reach it.

use std::cell::Cell;

const MOST_KEPT_BYTES: usize = 64 << 20;

thread_local!(static USED_BYTES: Cell<u64> = const { Cell::new(0) });

/// This thread has allocated up to `bytes`. Whenever that adds up to `limit`, its free memory is released,
/// unless no heap keeps that much.
pub(crate) fn note_use(bytes: u64, limit: u64) {
    USED_BYTES.set(USED_BYTES.get().saturating_add(bytes));
    if USED_BYTES.get() > limit && limit < MOST_KEPT_BYTES as u64 {
        release();
    }
}

pub(crate) fn has_been_used() -> bool {
    USED_BYTES.get() > 0
}

/// Gives the free pages of this thread's heap to the system, by allocating them and disowning their content.
pub(crate) fn release() {
    USED_BYTES.set(0);
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        const BLOCK_BYTES: usize = 2 << 20;
        /// No system has larger ones.
        const PAGE_BYTES: usize = 64 << 10;
        // SAFETY: `malloc` has no preconditions.
        let blocks =
            [(); MOST_KEPT_BYTES / BLOCK_BYTES].map(|()| unsafe { libc::malloc(BLOCK_BYTES) });
        for block in blocks.into_iter().filter(|block| !block.is_null()) {
            let first_page = block.map_addr(|address| address.next_multiple_of(PAGE_BYTES));
            // SAFETY: these whole pages lie inside the block, which nothing else uses and which is freed once.
            unsafe {
                libc::madvise(first_page, BLOCK_BYTES - PAGE_BYTES, libc::MADV_DONTNEED);
                libc::free(block);
            }
        }
    }
}
