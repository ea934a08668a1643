//! The allocator, and getting it to give freed memory back.

use std::alloc::{GlobalAlloc, Layout};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use mimalloc::MiMalloc;

const LARGE_BYTES: usize = 1 << 20;
const SMALLEST_PAGE_BYTES: usize = 4096;
const PURGE_INTERVAL: Duration = Duration::from_secs(2);

static IS_FRUGAL: AtomicBool = AtomicBool::new(false);

/// mimalloc, since jobs are made on one thread and freed on others, which glibc does under one lock.
struct Allocator;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

/// From now on, large blocks go back to the system as they are freed. mimalloc keeps those for a second or
/// more, and glibc some for each thread. That is faster, but soon comes to more than a small budget.
pub fn be_frugal() {
    IS_FRUGAL.store(true, Relaxed);
}

fn source_of(layout: Layout) -> &'static dyn GlobalAlloc {
    let is_large = layout.size() >= LARGE_BYTES && layout.align() <= SMALLEST_PAGE_BYTES;
    if is_large && IS_FRUGAL.load(Relaxed) { &Pages } else { &MiMalloc }
}

/// A mapping for each block.
#[cfg(unix)]
struct Pages;
#[cfg(not(unix))]
use std::alloc::System as Pages;

#[cfg(unix)]
// SAFETY: a new mapping is zeroed, is nobody else's, and is aligned as far as `source_of` asks.
unsafe impl GlobalAlloc for Pages {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let access = libc::PROT_READ | libc::PROT_WRITE;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        // SAFETY: with no address, it changes no memory that is in use.
        let block =
            unsafe { libc::mmap(std::ptr::null_mut(), layout.size(), access, flags, -1, 0) };
        if block == libc::MAP_FAILED { std::ptr::null_mut() } else { block.cast() }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's contract is the same.
        unsafe { self.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller gives up the block, which is a whole mapping of this size.
        unsafe { libc::munmap(block.cast(), layout.size()) };
    }
}

// SAFETY: each call goes on to an allocator with the same contract, and a block goes back to the one that
// it came from: only a large one can be a mapping, and mimalloc knows its own.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's contract is the same.
        unsafe { source_of(layout).alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's contract is the same.
        unsafe { source_of(layout).alloc_zeroed(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's contract is the same, and mimalloc may be asked about any address.
        unsafe {
            if layout.size() >= LARGE_BYTES && !libmimalloc_sys::mi_is_in_heap_region(block.cast())
            {
                Pages.dealloc(block, layout)
            } else {
                MiMalloc.dealloc(block, layout)
            }
        }
    }
}

/// mimalloc purges only while it is being called, so an idle codec would keep all that it has freed.
/// A thread does it instead, until just after this is dropped.
pub struct Purger(#[expect(dead_code, reason = "it is there to be dropped")] Arc<()>);

impl Purger {
    pub fn start() -> std::io::Result<Self> {
        let owner = Arc::new(());
        let owned = Arc::downgrade(&owner);
        thread::Builder::new().name("nvjpeg purger".into()).spawn(move || {
            while owned.strong_count() > 0 {
                thread::sleep(PURGE_INTERVAL);
                // SAFETY: it has no preconditions, and touches only memory that is free.
                unsafe { libmimalloc_sys::mi_collect(true) };
            }
        })?;
        Ok(Self(owner))
    }
}
