//! A blocking call's thread looks out for the end of its batches.
//!
//! A worker that polls by the clock and then wakes the caller adds some 150 µs, which is a tenth of
//! a small batch's time.

use std::time::Instant;

use super::workers::{Locked, Shared};
use crate::gpu::tuning::{LONGEST_LOOKOUT, LOOKOUT_PAUSE};

/// Polls without sleeping until `is_over`, for a short while, and only as long as that takes no core
/// from a worker. One thread does so at a time.
pub(super) fn look_out(shared: &Shared, mut is_over: impl FnMut() -> bool) {
    let mut crew = shared.lock();
    if std::mem::replace(&mut crew.has_lookout, true) {
        return;
    }
    let deadline = Instant::now() + LONGEST_LOOKOUT;
    while crew.busy < shared.threads && crew.state.is_feeding_the_gpu() {
        let is_time_to_go = crew.unlocked(|| {
            let end_of_pause = Instant::now() + LOOKOUT_PAUSE;
            while Instant::now() < end_of_pause {
                std::hint::spin_loop();
            }
            end_of_pause > deadline || is_over()
        });
        if is_time_to_go {
            break;
        }
        // Asking the driver would hold up a thread that is enqueueing.
        if crew.busy == 0 && crew.state.watchlist.next_poll().is_some() {
            finish_one(shared, &mut crew);
        }
    }
    crew.has_lookout = false;
    shared.wake_one(&mut crew);
}

/// Runs a step that the GPU has let through, if there is one, and leaves any others to the workers.
fn finish_one(shared: &Shared, crew: &mut Locked<'_>) {
    let mut steps = Shared::poll(crew);
    let own = (crew.busy < shared.threads).then(|| steps.next()).flatten();
    crew.state.urgent.extend(steps);
    let watch = own.and_then(|step| shared.run_counted(crew, step));
    watch.into_iter().for_each(|watch| crew.state.watchlist.add(watch));
    shared.wake_one(crew);
}
