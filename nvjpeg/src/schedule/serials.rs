//! The order in which jobs arrive, which is the order in which they are served.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// Deals out places in that order, from 1 on. Clones share the count, and need no lock.
#[derive(Clone, Default)]
pub(super) struct Serials(Arc<AtomicU64>);

impl Serials {
    pub fn next(&self) -> u64 {
        self.0.fetch_add(1, Relaxed) + 1
    }
}
