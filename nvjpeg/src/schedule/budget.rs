/// The memory that batches may take from their preparation to their end.
pub(crate) struct Budget {
    pub(super) device: Account,
    pub(super) host: Account,
}

impl Budget {
    pub fn new(device_bytes: u64, host_bytes: u64) -> Self {
        let account = |limit| Account { limit, taken: 0 };
        Self { device: account(device_bytes), host: account(host_bytes) }
    }
}

pub(super) struct Account {
    limit: u64,
    taken: u64,
}

impl Account {
    pub fn left(&self) -> u64 {
        self.limit.saturating_sub(self.taken)
    }

    /// The weight for which there is room, at `scratch` bytes for each unit of it.
    pub fn affordable(&self, scratch: u64) -> u64 {
        self.left().checked_div(scratch).unwrap_or(u64::MAX)
    }

    /// Whether a picture may start now. One that is larger than the whole budget runs alone.
    pub fn admits(&self, bytes: u64) -> bool {
        self.taken == 0 || bytes <= self.left()
    }

    pub fn take(&mut self, bytes: u64) {
        self.taken += bytes;
    }

    pub fn give_back(&mut self, bytes: u64) {
        self.taken -= bytes;
    }
}
