//! Pixels in host or device memory, and how they are laid out.

mod appearance;
mod device;
mod format;
mod host;
mod layout;
mod view;

pub(crate) use appearance::Appearance;
pub use appearance::Orientation;
pub use device::DeviceImage;
pub use format::{PixelFormat, SampleType, Subsampling, YuvSpace};
pub use host::HostImage;
pub(crate) use layout::Channel;
pub use layout::{Layout, Plane, Region};
pub(crate) use view::Memory;
pub use view::{ImageView, ImageViewMut};
