/// The device memory that batches may take from their preparation to their end, and what they do take.
pub(super) struct Budget {
    limit: u64,
    taken: u64,
}

impl Budget {
    pub fn new(limit: u64) -> Self {
        Self { limit, taken: 0 }
    }

    /// The weight for which there is room, at `scratch` bytes for each unit of it.
    pub fn affordable(&self, scratch: u64) -> u64 {
        self.limit.saturating_sub(self.taken).checked_div(scratch).unwrap_or(u64::MAX)
    }

    /// Whether a picture may start now. One that is larger than the whole budget runs alone.
    pub fn admits(&self, weight: u64, scratch: u64) -> bool {
        self.taken == 0 || weight <= self.affordable(scratch)
    }

    pub fn take(&mut self, bytes: u64) {
        self.taken += bytes;
    }

    pub fn give_back(&mut self, bytes: u64) {
        self.taken -= bytes;
    }
}
