use cuda_stream::Event;
use smallvec::SmallVec;

/// One look at many events, with few calls to the driver.
#[derive(Default)]
pub(crate) struct EventPoll {
    unreached: SmallVec<[Event; 16]>,
}

impl EventPoll {
    /// An event that has failed counts as passed.
    pub fn has_passed(&mut self, event: &Event) -> bool {
        // A stream that has not reached one event has not reached a later one.
        if self.unreached.iter().any(|earlier| event.follows(earlier)) {
            return false;
        }
        let is_pending = matches!(event.is_done(), Ok(false));
        self.unreached.extend(is_pending.then(|| event.clone()));
        !is_pending
    }
}
