use crate::{Layout, PixelFormat, YuvSpace};

/// What the first channels of some pixels mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Space {
    Gray,
    Rgb,
    Yuv(YuvSpace),
    /// So many, of no colour.
    Components(u8),
}

impl Space {
    /// JPEG's own.
    pub const YCBCR: Self = Self::Yuv(YuvSpace::Bt601Full);

    pub fn of(layout: &Layout) -> Self {
        match layout.format() {
            PixelFormat::Gray => Self::Gray,
            PixelFormat::Components(count) => Self::Components(count),
            format if format.subsampling().is_some() => Self::Yuv(layout.yuv_space()),
            _ => Self::Rgb,
        }
    }

    pub fn channels(self) -> usize {
        match self {
            Self::Gray => 1,
            Self::Rgb | Self::Yuv(_) => 3,
            Self::Components(count) => count.into(),
        }
    }
}
