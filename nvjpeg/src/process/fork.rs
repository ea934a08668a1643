//! A forked process has a copy of a codec, but none of its threads, and no use of its GPU.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::exit;
use crate::{Error, ErrorKind, Result};

/// How many forks lie between this process and the one that made the first codec.
static FORKS: AtomicU32 = AtomicU32::new(0);

/// The process in which some threads were started. Asking for its id would cost a system call a job.
#[derive(Clone, Copy)]
pub(crate) struct Origin(u32);

impl Origin {
    pub fn here() -> Self {
        count_forks();
        Self(FORKS.load(Relaxed))
    }

    /// Fails if those threads do no work for this one. Their locks may then be held for ever.
    pub fn check(self) -> Result<()> {
        let cause = if self.0 != FORKS.load(Relaxed) {
            "the codec was made before a fork, and its threads and its GPU stayed in the parent \
             process; make it after the fork, or spawn the process instead"
        } else if exit::is_on_this_thread() {
            "the process is exiting, and the codec's threads have stopped"
        } else {
            return Ok(());
        };
        Err(Error::new(ErrorKind::Unavailable, cause))
    }
}

pub(super) fn count_forks() {
    #[cfg(unix)]
    {
        extern "C" fn in_the_child() {
            FORKS.fetch_add(1, Relaxed);
            exit::forget_other_threads();
        }
        static REGISTERED: std::sync::Once = std::sync::Once::new();
        REGISTERED.call_once(|| {
            // SAFETY: the handler only uses atomics and a plain thread-local, as a forked child may.
            unsafe { libc::pthread_atfork(None, None, Some(in_the_child)) };
        });
    }
}
