//! One wanted picture, and the memory that it goes to.

use cuda_stream::{Rows, Stream};

use super::{Filter, Geometry, Recoloring, Scaling, Space};
use crate::{DeviceImage, Error, HostImage, ImageViewMut, Layout, Result};

/// A filter that reaches further leaves little room for outputs in what a block of the GPU holds.
const MOST_CONVOLVED_SUPPORT: f64 = 64.0;

pub(crate) enum Place<'a> {
    NewHost,
    NewDevice,
    Host(HostImage),
    Device(DeviceImage),
    View(ImageViewMut<'a>),
}

/// What a tensor does to sample values, for R, G and B.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tone {
    /// A float is `sample * gain + bias`.
    pub gain: [f32; 3],
    pub bias: [f32; 3],
    /// The samples of a letterbox's padding.
    pub padding: [u16; 3],
}

impl Default for Tone {
    fn default() -> Self {
        Self { gain: [1.0; 3], bias: [0.0; 3], padding: [0; 3] }
    }
}

pub(crate) struct Output<'a> {
    /// Without padding, whatever the place has.
    pub layout: Layout,
    pub geometry: Geometry,
    pub recoloring: Option<Recoloring>,
    pub tone: Tone,
    pub place: Place<'a>,
    /// Whether a GPU engine may put a new host image on the device instead.
    pub anywhere: bool,
    /// Whether the file's samples are in two's complement.
    pub is_signed: bool,
    /// Whether the file's ICC profile was needed, and could not be used.
    pub is_profile_ignored: bool,
}

impl<'a> Output<'a> {
    /// A picture in `layout`, with nothing moved.
    pub fn plain(layout: Layout, place: Place<'a>) -> Self {
        Self {
            geometry: Geometry::identity(layout.size()),
            layout,
            recoloring: None,
            tone: Tone::default(),
            place,
            anywhere: false,
            is_signed: false,
            is_profile_ignored: false,
        }
    }

    pub fn needs_device(&self) -> bool {
        match &self.place {
            Place::NewDevice | Place::Device(_) => true,
            Place::View(view) => view.is_on_device(),
            Place::NewHost | Place::Host(_) => false,
        }
    }

    /// The space in which it is recoloured or resized or, failing that, laid out.
    pub fn working_space(&self) -> Space {
        let is_changed = self.geometry.resize.is_some() || self.recoloring.is_some();
        match (&self.recoloring, Space::of(&self.layout)) {
            (Some(Recoloring::Table { table, .. }), _) if table.inputs == 4 => Space::Components(4),
            (Some(Recoloring::Table { .. }), _) => Space::Rgb,
            (_, Space::Yuv(_)) if is_changed => Space::Rgb,
            (_, space) => space,
        }
    }

    /// Whether the GPU needs more than one fused kernel for it, and images in between.
    pub fn takes_passes(&self) -> bool {
        let filter = self.geometry.resize.map(|scaling| scaling.filter);
        self.recoloring.is_some() || filter.is_some_and(|filter| filter != Filter::Bilinear)
    }

    /// Its resizing, if the GPU can make that straight from the planes of an ordinary file, in two
    /// passes.
    pub fn convolution(&self) -> Option<&Scaling> {
        let scaling = self.geometry.resize.as_ref()?;
        let overshoots = matches!(scaling.filter, Filter::Bicubic | Filter::Lanczos);
        let is_short = scaling.support(0).max(scaling.support(1)) <= MOST_CONVOLVED_SUPPORT;
        let is_plain = self.recoloring.is_none()
            && self.geometry.reduce == 1
            && self.working_space() == Space::Rgb;
        (overshoots && is_short && is_plain).then_some(scaling)
    }

    /// Whether its own samples are in two's complement. A window's are not.
    pub fn gives_signed(&self) -> bool {
        self.is_signed && self.recoloring.is_none()
    }

    /// Its memory on the host, allocated if need be.
    pub fn host_view(&mut self) -> Result<ImageViewMut<'_>> {
        if matches!(self.place, Place::NewHost) {
            self.place = Place::Host(HostImage::zeros(self.layout.clone())?);
        }
        self.place.view_mut()
    }

    /// Its memory on the device, allocated if need be.
    ///
    /// # Safety
    ///
    /// New memory holds other images' pixels. The caller must write every pixel, or else fail.
    #[allow(unsafe_code)]
    pub unsafe fn device_view(&mut self, stream: &Stream) -> Result<ImageViewMut<'_>> {
        if matches!(self.place, Place::NewDevice | Place::NewHost) {
            // SAFETY: the layout has no padding, the caller writes every pixel, and the image of a
            // failed job is not handed out.
            let buffer = unsafe { stream.uninitialized(self.layout.byte_len()) }?;
            self.place = Place::Device(DeviceImage::from_buffer(buffer, self.layout.clone())?);
        }
        self.place.view_mut()
    }

    /// Whether pixels that are on the device can stay there.
    pub fn accepts_device(&self) -> bool {
        self.needs_device() || self.anywhere
    }
}

impl Place<'_> {
    pub fn view_mut(&mut self) -> Result<ImageViewMut<'_>> {
        match self {
            Self::Host(image) => Ok(image.view_mut()),
            Self::Device(image) => Ok(image.view_mut()),
            Self::View(view) => Ok(view.reborrow()),
            _ => Err(Error::internal("an output has no memory")),
        }
    }

    /// Queues zeros for a borrowed device image, whose earlier picture its owner would still see.
    pub fn clear(&mut self, stream: &Stream) -> Result<()> {
        let Self::View(view) = self else { return Ok(()) };
        let (layout, mut memory) = view.reborrow().into_device_parts()?;
        for plane in layout.planes() {
            let mut destination = memory.reborrow().slice(plane.extent())?;
            if plane.pitch == plane.row_bytes {
                stream.fill(destination, 0)?;
            } else if let Ok(zeros) = stream.zeros::<u8>(plane.row_bytes * plane.rows) {
                let rows = Rows::new(plane.row_bytes, plane.rows).destination_pitch(plane.pitch);
                stream.copy_rows(&zeros, destination, &rows)?;
            } else {
                // A lack of memory may be why the picture failed.
                for start in (0..plane.rows).map(|row| row * plane.pitch) {
                    stream
                        .fill(destination.reborrow().slice(start..start + plane.row_bytes)?, 0)?;
                }
            }
        }
        Ok(())
    }

    /// The layout of memory that the caller gave.
    pub fn layout_mut(&mut self) -> Option<&mut Layout> {
        match self {
            Self::Host(image) => Some(image.layout_mut()),
            Self::Device(image) => Some(image.layout_mut()),
            Self::View(view) => Some(view.layout_mut()),
            _ => None,
        }
    }
}
