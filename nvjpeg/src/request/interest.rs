use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::{Error, Result};

#[derive(Default)]
struct Flags {
    is_abandoned: AtomicBool,
    is_urgent: AtomicBool,
}

/// How much the caller still wants a job. Clones share it.
#[derive(Clone, Default)]
pub(crate) struct Interest(Arc<Flags>);

impl Interest {
    /// Nobody will take the job's result.
    pub fn abandon(&self) {
        self.0.is_abandoned.store(true, Relaxed);
    }

    pub fn is_abandoned(&self) -> bool {
        self.0.is_abandoned.load(Relaxed)
    }

    /// Somebody waits for this one picture, as a service's client does.
    pub fn mark_urgent(&self) {
        self.0.is_urgent.store(true, Relaxed);
    }

    pub fn is_urgent(&self) -> bool {
        self.0.is_urgent.load(Relaxed)
    }

    /// An error that ends abandoned work, and that nobody will read.
    pub fn check(&self) -> Result<()> {
        if self.is_abandoned() { Err(Error::invalid("the job was dropped")) } else { Ok(()) }
    }
}
