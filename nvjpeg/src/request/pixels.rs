use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;

use crate::image::Memory;
use crate::{DeviceImage, HostImage, ImageView, Result};

/// An image to encode or to reshape, however it is held.
#[derive(Clone, Debug)]
pub(crate) enum Pixels<'a> {
    View(ImageView<'a>),
    Host(Arc<HostImage>),
    Device(Arc<DeviceImage>),
    /// They have been seen to fit the layout.
    #[cfg(feature = "bytes-1")]
    Shared(bytes::Bytes, crate::Layout),
}

// They are only read, so no panic leaves them half changed.
impl UnwindSafe for Pixels<'_> {}
impl RefUnwindSafe for Pixels<'_> {}

impl Pixels<'_> {
    pub fn is_on_device(&self) -> bool {
        matches!(self.view().memory, Memory::Device(_))
    }

    /// From its first sample to its last.
    pub fn memory(&self) -> Result<Memory<'_>> {
        let view = self.view();
        let extent = view.layout().extent();
        Ok(match view.memory {
            Memory::Host(bytes) => Memory::Host(&bytes[extent]),
            Memory::Device(bytes) => Memory::Device(bytes.slice(extent)?),
        })
    }

    pub fn view(&self) -> ImageView<'_> {
        match self {
            Self::View(view) => view.clone(),
            Self::Host(image) => image.view(),
            Self::Device(image) => image.view(),
            #[cfg(feature = "bytes-1")]
            Self::Shared(bytes, layout) => {
                ImageView::from_host(bytes, layout.clone()).expect("they fit")
            }
        }
    }
}
