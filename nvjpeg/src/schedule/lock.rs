//! Locking for the threads that feed the workers.

use parking_lot::{Mutex, MutexGuard};

/// Some tens of microseconds, which is far longer than these locks are held.
const SPINS: usize = 2000;

/// Locks without giving up the core, if it can. `Mutex::lock` soon yields, and with a worker on every
/// core that costs a whole time slice, in which the queues run dry.
pub(crate) fn lock_promptly<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    for _ in 0..SPINS {
        if let Some(guard) = mutex.try_lock() {
            return guard;
        }
        std::hint::spin_loop();
    }
    mutex.lock()
}
