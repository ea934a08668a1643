//! What a result says of its file.

use nvjpeg::{Converted, Decoded, Member};
use pyo3::IntoPyObject;

/// It becomes a dict, with the names of the attributes.
#[derive(Clone, Copy, Default, IntoPyObject)]
pub struct Marks {
    pub is_truncated: bool,
    pub is_damaged: bool,
    pub is_profile_ignored: bool,
    pub is_color_space_guessed: bool,
}

impl Marks {
    pub fn either(self, other: Self) -> Self {
        Self {
            is_truncated: self.is_truncated || other.is_truncated,
            is_damaged: self.is_damaged || other.is_damaged,
            is_profile_ignored: self.is_profile_ignored || other.is_profile_ignored,
            is_color_space_guessed: self.is_color_space_guessed || other.is_color_space_guessed,
        }
    }
}

macro_rules! results {
    ($([$($generic:ident)?] $type:ty),*) => {$(
        impl<$($generic)?> From<&$type> for Marks {
            fn from(result: &$type) -> Self {
                Self {
                    is_truncated: result.is_truncated(),
                    is_damaged: result.is_damaged(),
                    is_profile_ignored: result.is_profile_ignored(),
                    is_color_space_guessed: result.is_color_space_guessed(),
                }
            }
        }
    )*};
}

results!([I] Decoded<I>, [] Member, [] Converted);
