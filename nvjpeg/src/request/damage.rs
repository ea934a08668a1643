//! What may be wrong with a file's scans, and how much of that the caller accepts.

use crate::{Error, Result};

/// By default, whatever loses pixels is an error, and whatever loses none is passed over.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Tolerance {
    /// Even what loses nothing is an error.
    pub is_strict: bool,
    pub allows_truncation: bool,
    pub allows_damage: bool,
}

/// How a decoded picture falls short of what its file was meant to hold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Flaws {
    pub is_truncated: bool,
    pub is_damaged: bool,
}

impl Tolerance {
    pub fn check(self) -> Result<()> {
        if self.is_strict && self.allows_damage {
            return Err(Error::invalid("`strict` and `allow_damaged` exclude each other"));
        }
        Ok(())
    }

    /// The marks for the result, or the error. `damage` loses pixels, and an `oddity` loses none.
    pub fn judge(
        self,
        is_truncated: bool,
        damage: Option<&str>,
        oddity: Option<&str>,
    ) -> Result<Flaws> {
        if is_truncated && !self.allows_truncation && !self.allows_damage {
            return Err(Error::cut_off());
        }
        match (damage, oddity) {
            (Some(damage), _) if !self.allows_damage => Err(Error::damaged(damage)),
            (_, Some(oddity)) if self.is_strict && !is_truncated => Err(Error::malformed(oddity)),
            _ => Ok(Flaws { is_truncated, is_damaged: damage.is_some() }),
        }
    }
}
