//! `exit` runs nvJPEG's and the driver's destructors while the other threads go on, and a thread
//! that is in one of their calls then crashes. So an earlier handler lets those calls end, and keeps
//! new ones from beginning.

#![cfg_attr(not(unix), allow(dead_code))]

use std::cell::Cell;
use std::sync::Once;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread;
use std::time::{Duration, Instant};

/// More than compiling the kernels takes. A call that waits for a caller's stream may never end.
const PATIENCE: Duration = Duration::from_secs(10);

static HAS_BEGUN: AtomicBool = AtomicBool::new(false);
/// How many threads have a [`Delay`].
static DELAYING: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static IS_DELAYING: Cell<bool> = const { Cell::new(false) };
    static IS_EXITING: Cell<bool> = const { Cell::new(false) };
}

struct Delay;

impl Drop for Delay {
    fn drop(&mut self) {
        IS_DELAYING.set(false);
        DELAYING.fetch_sub(1, SeqCst);
    }
}

/// Runs `work`, which an exit waits for. If another thread has begun to exit, it never returns.
pub(crate) fn delay_for<R>(work: impl FnOnce() -> R) -> R {
    if IS_EXITING.get() || IS_DELAYING.replace(true) {
        return work();
    }
    DELAYING.fetch_add(1, SeqCst);
    let delay = Delay;
    if HAS_BEGUN.load(SeqCst) {
        drop(delay);
        // An error instead would send the caller's threads down their failure paths, under the exit.
        loop {
            thread::park();
        }
    }
    work()
}

/// Puts the handler before all that have been registered so far, unless `once` has done that. The
/// libraries register theirs as they first need a thing, so it is called after each first use.
pub(crate) fn go_first(once: &Once) {
    once.call_once(|| {
        super::fork::count_forks();
        #[cfg(unix)]
        // SAFETY: the handler does not unwind, and uses only statics without destructors.
        unsafe {
            libc::atexit(await_other_threads)
        };
    });
}

extern "C" fn await_other_threads() {
    IS_EXITING.set(true);
    if HAS_BEGUN.swap(true, SeqCst) {
        return;
    }
    let start = Instant::now();
    while DELAYING.load(SeqCst) > usize::from(IS_DELAYING.get()) && start.elapsed() < PATIENCE {
        thread::sleep(Duration::from_millis(1));
    }
}

pub(super) fn is_on_this_thread() -> bool {
    IS_EXITING.get()
}

pub(super) fn forget_other_threads() {
    DELAYING.store(IS_DELAYING.get().into(), SeqCst);
}
