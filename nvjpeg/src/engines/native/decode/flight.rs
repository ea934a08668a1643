//! A batch from its entropy decoding on. Its slices are painted all at once, or each in a turn of its own.

use std::collections::VecDeque;

use cuda_stream::{DeviceBuffer, Pending, PinnedBuffer, Stream};

use super::batch::Batch;
use super::kept::Kept;
use super::kernels::{Findings, Output, Unpacked};
use super::verdict::judge;
use super::{NativeDecoder, Unpacking};
use crate::Result;
use crate::engines::{Progress, Target, views};
use crate::gpu::memory;
use crate::pixels::gpu::{Delivery, Painting};
use crate::request::DecodeWork;

pub(crate) struct Flight {
    /// `None` once the last slice has been painted on a caller's stream.
    working: Option<Working>,
    _sent: Vec<Pending<PinnedBuffer<u8>>>,
    /// Until they have been read.
    findings: Option<Findings>,
    /// One for each picture that has not been reported.
    verdicts: VecDeque<Verdict>,
    painted: Vec<Painted>,
}

/// The device memory that the slices are painted from.
struct Working {
    batch: Batch,
    /// `None` if the host did the unpacking.
    unpacked: Option<DeviceBuffer<u8>>,
    planes: Option<DeviceBuffer<u8>>,
    /// The number of the first slice that has not been painted.
    next_slice: usize,
}

struct Verdict {
    /// The faults that the GPU has found. The host has refused those of a file that it has unpacked.
    status: Option<u32>,
    is_strict: bool,
}

impl Verdict {
    fn outcome(self) -> Result<()> {
        self.status.map_or(Ok(()), |status| judge(status, self.is_strict))
    }
}

/// A slice whose work is queued.
struct Painted {
    pictures: usize,
    delivery: Delivery,
    kept: Kept,
}

impl Flight {
    pub(super) fn new(
        mut batch: Batch,
        unpacked: Option<Unpacked>,
        works: &[&mut DecodeWork<'_>],
    ) -> Self {
        let (unpacked, findings) = unpacked.map(|own| (own.memory, own.findings)).unzip();
        let verdicts = works
            .iter()
            .map(|work| Verdict { status: None, is_strict: work.source.tolerance.is_strict })
            .collect();
        let _sent = std::mem::take(&mut batch.sent);
        let working = Some(Working { batch, unpacked, planes: None, next_slice: 0 });
        Self { working, _sent, findings, verdicts, painted: Vec::new() }
    }

    /// Queues all that follows the entropy decoding.
    pub(super) fn paint_all(
        &mut self,
        decoder: &NativeDecoder,
        target: Target<'_>,
        works: &mut [&mut DecodeWork<'_>],
    ) -> Result<()> {
        let mut first = 0;
        while let Some(pictures) = self.paint_next(decoder, target.stream, &mut works[first..])? {
            first += pictures;
        }
        // The next batch on the same stream can have the memory at once. For any other stream, the
        // pool would have to ask the driver whether it is free yet.
        if target.is_callers {
            self.working = None;
        }
        Ok(())
    }

    /// Returns the number of its pictures, if a slice was left.
    fn paint_next(
        &mut self,
        decoder: &NativeDecoder,
        stream: &Stream,
        works: &mut [&mut DecodeWork<'_>],
    ) -> Result<Option<usize>> {
        let Some(working) = self.working.as_mut().filter(|working| working.has_more()) else {
            return Ok(None);
        };
        if let (Some(findings), Some(unpacked)) = (&mut self.findings, &working.unpacked) {
            findings.download(stream, unpacked, self.verdicts.len())?;
        }
        let painted = working.paint_next(decoder, stream, works)?;
        let pictures = painted.pictures;
        self.painted.push(painted);
        Ok(Some(pictures))
    }

    /// Ends the slices that have been painted, and paints the next if there is one. The stream must have
    /// passed all that was queued. `works` are those that have not been reported, or none.
    pub(super) fn advance(
        mut self,
        decoder: &NativeDecoder,
        stream: &Stream,
        mut works: &mut [&mut DecodeWork<'_>],
    ) -> Result<Progress<Self, ()>> {
        if let Some(findings) = self.findings.take_if(|_| !self.painted.is_empty()) {
            for (verdict, &status) in self.verdicts.iter_mut().zip(findings.wait()?.iter()) {
                verdict.status = Some(status);
            }
        }
        let mut outcomes = Vec::new();
        for Painted { pictures, delivery, kept } in self.painted.drain(..) {
            let own = works.split_off_mut(..pictures).unwrap_or_default();
            delivery.finish(views(own))?;
            kept.finish(own)?;
            outcomes.extend(self.verdicts.drain(..pictures).map(Verdict::outcome));
        }
        Ok(match self.paint_next(decoder, stream, works)? {
            Some(_) => Progress::Partly(outcomes, self),
            None => Progress::Done(outcomes),
        })
    }
}

impl Working {
    fn has_more(&self) -> bool {
        self.next_slice < self.batch.slices.len()
    }

    /// Paints the slice that `works` begin with. Its planes and its new images exist only from here on.
    #[allow(unsafe_code)]
    fn paint_next(
        &mut self,
        decoder: &NativeDecoder,
        stream: &Stream,
        works: &mut [&mut DecodeWork<'_>],
    ) -> Result<Painted> {
        let pictures = self.batch.slices[self.next_slice].pictures.clone();
        let works = &mut works[..pictures.len()];
        let keeping = works.iter().filter(|work| work.source.keeps_coefficients()).count();
        let mut rooms = Vec::from_iter(self.batch.rooms.drain(..keeping));
        let batch = &self.batch;
        let slice = &batch.slices[self.next_slice];
        let planes = match &mut self.planes {
            Some(planes) => planes,
            None => {
                let bytes = batch.slices.iter().map(|slice| slice.plane_bytes).max().unwrap_or(0);
                // SAFETY: the kernels write every sample that a view depends on. Beside a crop, a wide
                // load may take in others, which it discards.
                self.planes.insert(unsafe { memory::scratch(stream, bytes) }?)
            }
        };

        let span = decoder.platform.gpu.span(stream, "inverse DCT")?;
        let output = Output { planes, rooms: &mut rooms };
        // SAFETY: that is what the decoder has unpacked of this batch, the planes fit its largest slice,
        // and the rooms are those of this slice's pictures.
        unsafe {
            match (decoder.unpacking, self.unpacked.as_mut()) {
                (Unpacking::InChains, Some(unpacked)) => {
                    decoder.chain_kernels()?.make_planes(stream, (batch, slice), unpacked, output)
                }
                (_, unpacked) => {
                    let tuning = &decoder.platform.tuning;
                    decoder.kernels()?.make_planes(stream, (batch, slice), unpacked, output, tuning)
                }
            }
        }?;
        drop(span);

        let memory = planes.as_slice();
        let mut paintings = Vec::with_capacity(pictures.len());
        for (surface, work) in batch.surfaces[pictures.clone()].iter().zip(&mut *works) {
            paintings.extend(work.views.iter_mut().map(|view| Painting { memory, surface, view }));
        }
        let delivery = decoder.platform.painter.enqueue(stream, paintings)?;
        let kept = Kept::enqueue(stream, rooms, works)?;
        self.next_slice += 1;
        Ok(Painted { pictures: pictures.len(), delivery, kept })
    }
}
