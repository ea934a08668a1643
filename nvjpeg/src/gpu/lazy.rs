use std::sync::OnceLock;

use parking_lot::Mutex;

use crate::{Error, ErrorKind, Result};

/// A value that is made on first use. A failure is remembered only if it cannot pass.
pub(crate) struct Lazy<T> {
    value: OnceLock<T>,
    /// Locked while the value is being made.
    lasting_failure: Mutex<Option<Error>>,
}

impl<T> Default for Lazy<T> {
    fn default() -> Self {
        Self { value: OnceLock::new(), lasting_failure: Mutex::new(None) }
    }
}

impl<T> Lazy<T> {
    pub fn get(&self, make: impl FnOnce() -> Result<T>) -> Result<&T> {
        if let Some(value) = self.value.get() {
            return Ok(value);
        }
        let mut lasting_failure = self.lasting_failure.lock();
        if let Some(value) = self.value.get() {
            return Ok(value);
        }
        if let Some(error) = &*lasting_failure {
            return Err(error.clone());
        }
        let value = make().inspect_err(|error| {
            if matches!(error.kind(), ErrorKind::Unavailable | ErrorKind::DeviceLost) {
                *lasting_failure = Some(error.clone());
            }
        })?;
        Ok(self.value.get_or_init(|| value))
    }

    /// The value, if it has been made.
    pub fn peek(&self) -> Option<&T> {
        self.value.get()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_lasting_failure_is_remembered() {
        for (kind, second_try) in
            [(ErrorKind::OutOfMemory, Some(&7)), (ErrorKind::Unavailable, None)]
        {
            let lazy = Lazy::default();
            assert!(lazy.get(|| Err(Error::new(kind, "on demand"))).is_err());
            assert_eq!(lazy.get(|| Ok(7)).ok(), second_try);
        }
    }
}
