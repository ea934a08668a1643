//! Copies and fills.

mod device;
mod peer;
mod pinned;
mod rows;
mod slices;

pub use rows::Rows;

use crate::{Error, Result};

#[inline]
pub(crate) fn require_equal(source: usize, destination: usize) -> Result<()> {
    if source == destination {
        return Ok(());
    }
    Err(Error::invalid(format!("cannot copy {source} elements into {destination}")))
}
