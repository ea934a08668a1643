use std::borrow::Cow;
use std::sync::Arc;

use cuda_stream::{Pending, PinnedBuffer, Rows, Stream};

use crate::coefficients::{Blocks, Header};
use crate::engines::planes::decode_raster;
use crate::engines::{Admission, Backend, Decoder, Platform, Prepared, Progress, Target, views};
use crate::error::try_zeros;
use crate::gpu::memory;
use crate::gpu::tuning::BatchLimits;
use crate::image::Memory;
use crate::pixels::Surface;
use crate::pixels::cpu::{self, Picture, Sample};
use crate::request::{DecodeWork, Excerpt, Source, Space, View};
use crate::{Coefficients, Error, ImageView, Process, Result, software};

pub(crate) struct CpuDecoder(pub Arc<Platform>);

/// The planes of one view on their way to the device. A host view has none.
type StagedPlanes = Vec<PinnedBuffer<u8>>;

pub(crate) struct Uploads {
    pictures: usize,
    _planes: Vec<Pending<PinnedBuffer<u8>>>,
}

impl CpuDecoder {
    /// Returns the planes of each view.
    fn decode(&self, work: &mut DecodeWork<'_>) -> Result<Vec<StagedPlanes>> {
        let _span = self.0.gpu.host_span("cpu decode");
        decode_raster(&mut work.source)?;
        let source = &work.source;
        let mut spaces = Vec::new();
        for space in work.views.iter().map(|view| view.source.space) {
            if !spaces.contains(&space) {
                spaces.push(space);
            }
        }

        let excerpt = work.excerpt();
        let frame = source.frame();
        let is_deep = frame.precision > 8 || frame.process == Process::Lossless;
        if let Some(view) = source.pixels.as_ref().map(|pixels| pixels.view()) {
            return match is_deep {
                true => self.deliver_all(
                    convert::<u16>(&view, source, &excerpt, &spaces)?,
                    &mut work.views,
                ),
                false => self
                    .deliver_all(convert::<u8>(&view, source, &excerpt, &spaces)?, &mut work.views),
            };
        }
        let structure = source.structure()?;
        if source.keeps_coefficients() {
            let mut blocks = try_zeros(frame.unit_count())?;
            work.flaws = software::unpack(source, &structure, &mut blocks)?;
            let header = Header::of_file(&source.info, |index| structure.quantization(index));
            work.coefficients = Some(Box::new(Coefficients::new(header, Blocks::Host(blocks))));
            return Ok(Vec::new());
        }
        if is_deep {
            let pictures;
            (pictures, work.flaws) =
                software::decode::<u16>(source, &structure, &excerpt, &spaces)?;
            return self.deliver_all(pictures, &mut work.views);
        }
        let pictures;
        (pictures, work.flaws) = software::decode::<u8>(source, &structure, &excerpt, &spaces)?;
        self.deliver_all(pictures, &mut work.views)
    }

    /// Makes each view from the picture in its working space.
    fn deliver_all<T: Sample>(
        &self,
        pictures: Vec<Picture<T>>,
        views: &mut [View<'_>],
    ) -> Result<Vec<StagedPlanes>> {
        let mut staged = Vec::from_iter(views.iter().map(|_| StagedPlanes::new()));
        for picture in pictures {
            let space = picture.space;
            let all = views.iter_mut().zip(&mut staged);
            let mut own = all.filter(|(view, _)| view.source.space == space);
            let Some((last, last_planes)) = own.next_back() else { continue };
            for (view, planes) in own {
                *planes = self.deliver(Cow::Borrowed(&picture), view)?;
            }
            *last_planes = self.deliver(Cow::Owned(picture), last)?;
        }
        Ok(staged)
    }

    fn deliver<T: Sample>(
        &self,
        picture: Cow<'_, Picture<T>>,
        view: &mut View<'_>,
    ) -> Result<StagedPlanes> {
        if !view.needs_device() {
            cpu::deliver(picture, view)?;
            return Ok(StagedPlanes::new());
        }
        let image = cpu::render(picture, view)?;
        let stage = |plane: &crate::Plane| {
            let bytes = &image.as_bytes()[plane.extent()];
            let mut pinned = memory::pinned(self.0.gpu.device()?, bytes.len())?;
            pinned.extend_from_slice(bytes)?;
            Ok(pinned)
        };
        image.layout().planes().iter().map(stage).collect()
    }
}

/// The excerpt of pixels that came decoded, in each of `spaces`.
fn convert<T: Sample>(
    view: &ImageView<'_>,
    source: &Source<'_>,
    excerpt: &Excerpt,
    spaces: &[Space],
) -> Result<Vec<Picture<T>>> {
    let Memory::Host(bytes) = view.memory else {
        return Err(Error::internal("device pixels went to the CPU"));
    };
    let samples =
        bytemuck::try_cast_slice(&bytes[view.layout().extent()]).map_err(Error::internal)?;
    let surface = Surface::of_given(view, source);
    spaces.iter().map(|&space| cpu::convert_excerpt(samples, &surface, excerpt, space)).collect()
}

fn upload(
    stream: &Stream,
    planes: StagedPlanes,
    view: &mut View<'_>,
    sent: &mut Vec<Pending<PinnedBuffer<u8>>>,
) -> Result<()> {
    if planes.len() != view.layout.planes().len() {
        return Err(Error::internal("a device view was not staged"));
    }
    #[allow(unsafe_code)]
    // SAFETY: every row of every plane is copied below, or an error is returned.
    let (layout, mut memory) =
        unsafe { view.place.on_device(&view.layout, stream) }?.into_device_parts()?;
    for (pinned, plane) in planes.into_iter().zip(layout.planes()) {
        let destination = memory.reborrow().slice(plane.extent())?;
        sent.push(if plane.pitch == plane.row_bytes {
            stream.upload_into(pinned, destination)?
        } else {
            let rows = Rows::new(plane.row_bytes, plane.rows).destination_pitch(plane.pitch);
            stream.upload_rows(pinned, destination, &rows)?
        });
    }
    Ok(())
}

impl Backend for CpuDecoder {
    fn limits(&self) -> BatchLimits {
        self.0.tuning.cpu()
    }
}

impl Decoder for CpuDecoder {
    /// For each view of the staged pictures.
    type Staged = Vec<StagedPlanes>;
    type Flight = Uploads;

    fn prepare(&self, works: &mut [&mut DecodeWork<'_>]) -> Result<Prepared<Self::Staged, ()>> {
        let mut staged = Vec::new();
        let admit = |work: &mut &mut DecodeWork<'_>| match self.decode(work) {
            Ok(planes) if planes.iter().all(Vec::is_empty) => Admission::Done(()),
            Ok(planes) => {
                staged.extend(planes);
                Admission::Staged
            }
            Err(error) => Admission::Refused(error),
        };
        let admissions = works.iter_mut().map(admit).collect();
        Ok(Prepared { staged, admissions })
    }

    fn enqueue(
        &self,
        target: Target<'_>,
        parts: Vec<Self::Staged>,
        works: &mut [&mut DecodeWork<'_>],
    ) -> Result<Uploads> {
        let _span = self.0.gpu.span(target.stream, "copy to device")?;
        let mut sent = Vec::new();
        for (planes, view) in parts.into_iter().flatten().zip(views(works)) {
            if view.needs_device() {
                upload(target.stream, planes, view, &mut sent)?;
            }
        }
        Ok(Uploads { pictures: works.len(), _planes: sent })
    }

    fn finish(
        &self,
        uploads: Uploads,
        _: &Stream,
        _: &mut [&mut DecodeWork<'_>],
    ) -> Result<Progress<Uploads, ()>> {
        Ok(Progress::Done(vec![Ok(()); uploads.pictures]))
    }
}
