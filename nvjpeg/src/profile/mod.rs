//! ICC profiles: which one a file has, and what it takes to get from its colours to sRGB.
//!
//! Without the `icc` feature a profile is still carried, but none can be applied.

#[cfg(feature = "icc")]
mod refine;
mod table;
#[cfg(feature = "icc")]
mod transform;

use std::sync::{Arc, OnceLock};

pub(crate) use table::ColorTable;
#[cfg(feature = "icc")]
pub(crate) use transform::{adobe_rgb, analyze};

use crate::Error;

#[cfg(not(feature = "icc"))]
pub(crate) fn analyze(_: &Arc<[u8]>) -> Option<Arc<Analysis>> {
    None
}

#[cfg(not(feature = "icc"))]
pub(crate) fn adobe_rgb() -> Option<Arc<[u8]>> {
    None
}

/// What a profile's samples are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Model {
    Gray,
    Rgb,
    Cmyk,
}

impl Model {
    /// `None` if `profile` is of any other, is cut off, or is no profile.
    pub fn of(profile: &[u8]) -> Option<Self> {
        let stated_bytes = u32::from_be_bytes(*profile.first_chunk()?);
        match profile.get(16..20)? {
            _ if stated_bytes as usize > profile.len().next_multiple_of(4) => None,
            b"GRAY" => Some(Self::Gray),
            b"RGB " => Some(Self::Rgb),
            b"CMYK" => Some(Self::Cmyk),
            _ => None,
        }
    }

    /// Viewers pass over a profile of other components, as when a CMYK file was saved again as RGB.
    pub fn describes(self, components: usize) -> bool {
        matches!((self, components), (Self::Gray, 1) | (Self::Rgb, 1 | 3) | (Self::Cmyk, 4))
    }
}

/// What has been worked out of a profile.
pub(crate) struct Analysis {
    /// `None` if the profile is sRGB's.
    table: Option<Arc<ColorTable>>,
    table_for_plain_inks: OnceLock<Arc<ColorTable>>,
    /// An RGB profile that says of three equal channels what a gray one says, and the other way
    /// round. There is none for sRGB, nor if those colours are not gray.
    pub twin: Option<Arc<[u8]>>,
}

impl Analysis {
    /// The table to sRGB, unless the colours are that already. Inks are stored inverted, unless they
    /// `are_plain`.
    pub fn table(&self, are_plain: bool) -> Option<Arc<ColorTable>> {
        let table = self.table.as_ref()?;
        // Inverting every input runs through the grid backwards.
        let reversed = || {
            let nodes = table.nodes.iter().rev().copied().collect();
            Arc::new(ColorTable { inputs: table.inputs, nodes })
        };
        Some(
            if are_plain { self.table_for_plain_inks.get_or_init(reversed) } else { table }.clone(),
        )
    }
}

pub(crate) fn too_deep() -> Error {
    Error::unsupported(
        "its ICC profile can be applied only to 8-bit samples; ask for the stored colours instead",
    )
}
