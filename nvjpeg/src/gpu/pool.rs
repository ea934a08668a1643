use parking_lot::Mutex;

use crate::Result;

/// Idle objects that are costly to make, kept for the next batch.
pub(crate) struct Pool<T>(Mutex<Vec<T>>);

impl<T> Default for Pool<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> Pool<T> {
    /// An idle object, or a new one.
    pub fn take(&self, make: impl FnOnce() -> Result<T>) -> Result<T> {
        let idle = self.0.lock().pop();
        idle.map_or_else(make, Ok)
    }

    pub fn put(&self, object: T) {
        self.0.lock().push(object);
    }

    /// Makes objects until `count` are idle.
    pub fn stock(&self, count: usize, make: impl Fn() -> Result<T>) -> Result<()> {
        while self.0.lock().len() < count {
            self.put(make()?);
        }
        Ok(())
    }
}
