//! One wanted picture: the steps that make it, and the memory that it goes to.

use cuda_stream::{Rows, Stream};

use super::steps::{Shape, Stage, Stages, Step, stages};
use super::{Space, Tone};
use crate::{DeviceImage, Error, HostImage, ImageViewMut, Layout, Region, Result};

pub(crate) enum Place<'a> {
    NewHost,
    NewDevice,
    Host(HostImage),
    Device(DeviceImage),
    Borrowed(ImageViewMut<'a>),
}

pub(crate) struct View<'a> {
    /// The whole stored picture, in the space that the first step takes.
    pub source: Shape,
    pub steps: Vec<Step>,
    /// Without padding, whatever the place has.
    pub layout: Layout,
    pub tone: Tone,
    pub place: Place<'a>,
    /// Whether a GPU engine may put a new host image on the device instead.
    pub anywhere: bool,
    /// Whether the file's samples are in two's complement.
    pub is_signed: bool,
    /// Whether the file's ICC profile was needed, and could not be used.
    pub is_profile_ignored: bool,
}

impl<'a> View<'a> {
    /// A picture in `layout`, with nothing moved.
    pub fn plain(layout: Layout, place: Place<'a>) -> Self {
        Self { place, ..Self::new(layout.size(), layout.precision(), Vec::new(), layout) }
    }

    /// What `steps` make of a stored picture with that size and precision, as a new host image.
    pub fn new(size: (u32, u32), precision: u8, steps: Vec<Step>, layout: Layout) -> Self {
        Self {
            source: Shape { size, space: working_space(&steps, &layout), precision },
            steps,
            layout,
            tone: Tone::default(),
            place: Place::NewHost,
            anywhere: false,
            is_signed: false,
            is_profile_ignored: false,
        }
    }

    /// The same picture, through other steps and in another layout.
    pub fn remade<'p>(&self, steps: Vec<Step>, layout: Layout) -> View<'p> {
        let Self { source, is_signed, is_profile_ignored, .. } = *self;
        View {
            is_signed,
            is_profile_ignored,
            ..View::new(source.size, source.precision, steps, layout)
        }
    }

    pub fn needs_device(&self) -> bool {
        match &self.place {
            Place::NewDevice | Place::Device(_) => true,
            Place::Borrowed(view) => view.is_on_device(),
            Place::NewHost | Place::Host(_) => false,
        }
    }

    pub fn stages(&self) -> Stages<'_> {
        stages(self.source, &self.steps)
    }

    /// The part of the stored picture that it depends on.
    pub fn needed(&self) -> Region {
        self.stages().first().map_or(Region::whole(self.source.size), Stage::needed)
    }

    /// Whether its own samples are in two's complement. A window's are not.
    pub fn gives_signed(&self) -> bool {
        self.is_signed && !self.steps.iter().any(|step| matches!(step, Step::Window(_)))
    }

    /// Its memory on the host, allocated if need be.
    pub fn on_host(&mut self) -> Result<ImageViewMut<'_>> {
        if matches!(self.place, Place::NewHost) {
            self.place = Place::Host(HostImage::zeros(self.layout.clone())?);
        }
        self.place.view_mut()
    }

    /// Whether pixels that are on the device can stay there.
    pub fn accepts_device(&self) -> bool {
        self.needs_device() || self.anywhere
    }
}

/// The space in which `steps` work on their way to `layout`. YUV is only ever moved.
fn working_space(steps: &[Step], layout: &Layout) -> Space {
    let table_inputs = steps.iter().find_map(|step| match step {
        Step::Recolor(recoloring) => Some(recoloring.table.inputs),
        _ => None,
    });
    let only_moves = steps.iter().all(|step| matches!(step, Step::Reduce(_) | Step::Orient(_)));
    let needs_colors = |step: &Step| matches!(step, Step::Adjust(own) if own.needs_colors());
    match (table_inputs, Space::of(layout)) {
        (Some(4), _) => Space::Components(4),
        (Some(_), _) => Space::Rgb,
        (None, Space::Yuv(_)) if !only_moves => Space::Rgb,
        (None, Space::Gray) if steps.iter().any(needs_colors) => Space::Rgb,
        (None, space) => space,
    }
}

impl Place<'_> {
    /// Its memory on the device. If there is none yet, it is allocated with `layout`, which is packed.
    ///
    /// # Safety
    ///
    /// New memory holds other images' pixels. The caller must write every pixel, or else fail.
    #[allow(unsafe_code)]
    pub unsafe fn on_device(
        &mut self,
        layout: &Layout,
        stream: &Stream,
    ) -> Result<ImageViewMut<'_>> {
        if matches!(self, Self::NewDevice | Self::NewHost) {
            // SAFETY: the layout has no padding, the caller writes every pixel, and the image of a
            // failed job is not handed out.
            let buffer = unsafe { stream.uninitialized(layout.byte_len()) }?;
            *self = Self::Device(DeviceImage::from_buffer(buffer, layout.clone())?);
        }
        self.view_mut()
    }

    pub fn view_mut(&mut self) -> Result<ImageViewMut<'_>> {
        match self {
            Self::Host(image) => Ok(image.view_mut()),
            Self::Device(image) => Ok(image.view_mut()),
            Self::Borrowed(view) => Ok(view.reborrow()),
            _ => Err(Error::internal("a view has no memory")),
        }
    }

    /// Queues zeros for a borrowed device image, whose earlier picture its owner would still see.
    pub fn clear(&mut self, stream: &Stream) -> Result<()> {
        let Self::Borrowed(view) = self else { return Ok(()) };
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
            Self::Borrowed(view) => Some(view.layout_mut()),
            _ => None,
        }
    }
}
