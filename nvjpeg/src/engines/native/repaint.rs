//! Pictures that come decoded, and go through the pixel stage alone.

use std::sync::Arc;

use cuda_stream::Stream;

use crate::engines::planes::{StagedPixels, Uploads, decode_raster};
use crate::engines::{Admission, Backend, Decoder, Platform, Prepared, Progress, Target, views};
use crate::gpu::tuning::BatchLimits;
use crate::pixels::Surface;
use crate::pixels::gpu::{Delivery, Painting};
use crate::request::{DecodeWork, Pixels, Source};
use crate::{Error, Result};

pub(crate) struct Repainter(pub Arc<Platform>);

pub(crate) struct Flight {
    pictures: usize,
    delivery: Delivery,
    _uploads: Uploads,
}

fn pixels_of<'s>(source: &'s Source<'_>) -> Result<&'s Pixels<'s>> {
    source.pixels.as_deref().ok_or_else(|| Error::internal("a file went to be repainted"))
}

impl Backend for Repainter {
    fn limits(&self) -> BatchLimits {
        self.0.tuning.native_from_host()
    }
}

impl Decoder for Repainter {
    type Staged = Vec<StagedPixels>;
    type Flight = Flight;

    fn prepare(&self, works: &mut [&mut DecodeWork<'_>]) -> Result<Prepared<Self::Staged, ()>> {
        let _span = self.0.gpu.host_span("prepare");
        let mut staged = Vec::with_capacity(works.len());
        let admit = |work: &mut &mut DecodeWork<'_>| {
            let given =
                decode_raster(&mut work.source).and_then(|()| pixels_of(&work.source)?.memory());
            let pixels = given.and_then(|given| StagedPixels::new(&self.0, given));
            Admission::staged_unless(pixels.map(|pixels| staged.push(pixels)))
        };
        let admissions = works.iter_mut().map(admit).collect();
        Ok(Prepared { staged, admissions })
    }

    fn enqueue(
        &self,
        Target { stream, .. }: Target<'_>,
        parts: Vec<Self::Staged>,
        works: &mut [&mut DecodeWork<'_>],
    ) -> Result<Flight> {
        let pictures = works.len();
        let uploads = Uploads::enqueue(&self.0, stream, parts.into_iter().flatten())?;
        let (sources, views): (Vec<_>, Vec<_>) =
            works.iter_mut().map(|work| (&work.source, &mut work.views)).collect();
        let given = sources.iter().copied().map(pixels_of).collect::<Result<Vec<_>>>()?;
        let surface =
            |(pixels, source): (&&Pixels<'_>, _)| Surface::of_given(&pixels.view(), source);
        let surfaces = Vec::from_iter(given.iter().zip(sources).map(surface));
        let memories = uploads.memories(given.into_iter().map(Pixels::memory))?;

        let mut paintings = Vec::with_capacity(pictures);
        for ((memory, surface), own) in memories.into_iter().zip(&surfaces).zip(views) {
            paintings.extend(own.iter_mut().map(|view| Painting { memory, surface, view }));
        }
        let delivery = self.0.painter.enqueue(stream, paintings)?;
        Ok(Flight { pictures, delivery, _uploads: uploads })
    }

    fn finish(
        &self,
        flight: Flight,
        _: &Stream,
        works: &mut [&mut DecodeWork<'_>],
    ) -> Result<Progress<Flight, ()>> {
        flight.delivery.finish(views(works))?;
        Ok(Progress::Done(vec![Ok(()); flight.pictures]))
    }
}
