use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::{Error, Result};

/// Set when nobody waits for a job any more.
#[derive(Clone, Default)]
pub(crate) struct Abandoned(Arc<AtomicBool>);

impl Abandoned {
    pub fn set(&self) {
        self.0.store(true, Relaxed);
    }

    pub fn is_set(&self) -> bool {
        self.0.load(Relaxed)
    }

    /// An error that ends the work, and that nobody will read.
    pub fn check(&self) -> Result<()> {
        if self.is_set() { Err(Error::invalid("the job was dropped")) } else { Ok(()) }
    }
}
