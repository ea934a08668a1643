//! Files of other formats than JPEG, which the `image` crate decodes.

#[cfg(feature = "image-formats")]
mod decode;
#[cfg(feature = "image-formats")]
mod png_chunks;
#[cfg(feature = "image-formats")]
mod png_colors;
#[cfg(feature = "image-formats")]
mod png_tags;
#[cfg(feature = "image-formats")]
mod tags;

#[cfg(not(feature = "image-formats"))]
pub(crate) use absent::{decode, metadata, read_info};
#[cfg(feature = "image-formats")]
pub(crate) use decode::{decode, read_info};
#[cfg(feature = "image-formats")]
pub use tags::RasterTags;
#[cfg(feature = "image-formats")]
pub(crate) use tags::metadata;

pub(crate) use crate::syntax::info::Reading;

/// What a compressed chunk may grow to. A JPEG holds no profile of half this size.
#[cfg(feature = "image-formats")]
const MOST_METADATA_BYTES: usize = 32 << 20;

#[cfg(not(feature = "image-formats"))]
mod absent {
    use crate::syntax::info::{Raster, Reading};
    use crate::{Error, HostImage, Info, Metadata, Result};

    pub fn read_info(_: &[u8], _: Reading) -> Option<Result<Info>> {
        None
    }

    pub fn decode(_: &[u8], _: &Raster) -> Result<HostImage> {
        Err(Error::internal("no other format is known"))
    }

    pub fn metadata(_: &[u8]) -> Result<(Metadata, Vec<String>)> {
        Err(Error::internal("no other format is known"))
    }
}
