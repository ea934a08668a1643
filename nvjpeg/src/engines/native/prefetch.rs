//! A hint for the copies between files and pinned memory, neither of which is in the cache.

/// Asks for the line at `address`, which need not be valid.
#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
pub(super) fn prefetch(address: *const u8) {
    use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
    // SAFETY: every x86-64 processor has SSE, and a prefetch is a hint that no address makes fail.
    unsafe { _mm_prefetch::<_MM_HINT_T0>(address.cast()) }
}

#[cfg(not(target_arch = "x86_64"))]
pub(super) fn prefetch(_: *const u8) {}
