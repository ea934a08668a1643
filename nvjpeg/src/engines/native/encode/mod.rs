//! The native encoder, whose kernels `encode.cu` describes.
//!
//! All of them are queued at once. Only the GPU knows how long the scans turn out, so their copy to
//! the host is queued when it has said.

mod abi;
mod file;
mod kernels;

use std::sync::Arc;

use abi::{Claim, Picture};
use cuda_stream::{DeviceBuffer, Pending, PinnedBuffer, Stream};
use kernels::{Kernels, Measured};

use crate::Result;
use crate::engines::planes::{self, Planes, StagedPixels, Uploads};
use crate::engines::{Admission, Backend, Encoder, Platform, Prepared, Progress};
use crate::gpu::tuning::{BatchLimits, ENCODED_BYTES_PER_BLOCK};
use crate::gpu::{Lazy, memory};
use crate::request::EncodeWork;
use crate::syntax::write::baseline_header;

pub(crate) struct NativeEncoder {
    kernels: Lazy<Kernels>,
    platform: Arc<Platform>,
}

pub(crate) struct StagedPicture {
    pixels: StagedPixels,
    picture: Picture,
    header: Vec<u8>,
}

pub(crate) enum Flight {
    Encoding(Box<Encoding>),
    Downloading(Downloading),
}

pub(crate) struct Encoding {
    headers: Vec<Vec<u8>>,
    batch: Measured,
    claims: Pending<PinnedBuffer<Claim>>,
    /// The scans, unless they take more than `capacity` words.
    scans: DeviceBuffer<u32>,
    capacity: usize,
    _uploads: Uploads,
    _planes: Planes,
}

pub(crate) struct Downloading {
    headers: Vec<Vec<u8>>,
    claims: PinnedBuffer<Claim>,
    scans: Pending<PinnedBuffer<u8>>,
    _on_device: DeviceBuffer<u32>,
}

impl NativeEncoder {
    pub fn new(platform: Arc<Platform>) -> Self {
        Self { kernels: Lazy::default(), platform }
    }

    fn kernels(&self) -> Result<&Kernels> {
        self.kernels.get(|| Kernels::load(&self.platform.gpu))
    }

    fn stage(&self, work: &EncodeWork<'_>) -> Result<StagedPicture> {
        let layout = planes::layout_of(work)?;
        let quantization = file::quantization(work.options.quality);
        let planes = kernels::describe(&layout, &quantization);
        let pixels = kernels::describe_pixels(&planes, work.pixels.view().layout());
        Ok(StagedPicture {
            pixels: StagedPixels::new(&self.platform, work)?,
            picture: pixels.unwrap_or(planes),
            header: baseline_header(&layout, &quantization, &work.segments)?,
        })
    }

    fn download(&self, encoded: Encoding, stream: &Stream) -> Result<Downloading> {
        let Encoding { headers, batch, claims, mut scans, capacity, .. } = encoded;
        let claims = claims.wait()?;
        let words = claims[headers.len()].first_word as usize;
        if words > capacity {
            let _span = self.platform.gpu.span(stream, "encode")?;
            scans = self.kernels()?.emit(stream, &batch, words)?;
        }
        let _span = self.platform.gpu.span(stream, "copy to host")?;
        let bytes = scans.slice(..words)?.cast::<u8>()?;
        let copy = stream.download_into(bytes, memory::staging(stream.device(), bytes.len())?)?;
        Ok(Downloading { headers, claims, scans: copy, _on_device: scans })
    }

    fn assemble(&self, downloaded: Downloading) -> Result<Vec<Result<Vec<u8>>>> {
        let _span = self.platform.gpu.host_span("assemble");
        let scans = downloaded.scans.wait()?;
        let file = |(header, claim): (&Vec<u8>, &Claim)| {
            let data = &scans[4 * claim.first_word as usize..];
            file::assemble(header, data, claim.bits as usize)
        };
        Ok(downloaded.headers.iter().zip(&*downloaded.claims).map(file).collect())
    }
}

impl Backend for NativeEncoder {
    fn limits(&self) -> BatchLimits {
        self.platform.tuning.native_encoder()
    }

    fn warm_up(&self, _: usize) -> Result<()> {
        self.kernels()?;
        self.platform.painter.warm_up()
    }
}

impl Encoder for NativeEncoder {
    type Staged = Vec<StagedPicture>;
    type Flight = Flight;

    fn prepare(&self, works: &[&EncodeWork<'_>]) -> Result<Prepared<Self::Staged, Vec<u8>>> {
        let _span = self.platform.gpu.host_span("prepare");
        let mut staged = Vec::with_capacity(works.len());
        let admit = |work: &&EncodeWork<'_>| {
            Admission::staged_unless(self.stage(work).map(|picture| staged.push(picture)))
        };
        let admissions = works.iter().map(admit).collect();
        Ok(Prepared { staged, admissions })
    }

    fn enqueue(
        &self,
        stream: &Stream,
        parts: Vec<Self::Staged>,
        works: &[&EncodeWork<'_>],
    ) -> Result<Flight> {
        let kernels = self.kernels()?;
        let staged = parts.into_iter().flatten();
        let (pixels, pictures, headers): (Vec<_>, Vec<_>, Vec<_>) =
            staged.map(|staged| (staged.pixels, staged.picture, staged.header)).collect();
        let uploads = Uploads::enqueue(&self.platform, stream, pixels)?;
        let mut memories = uploads.memories(works)?;
        let planar = Vec::from_iter((0..works.len()).filter(|&at| pictures[at].pixel_pitch == 0));
        let sources = planar.iter().map(|&at| (works[at], memories[at]));
        let planes = Planes::enqueue(&self.platform, stream, sources)?;
        for (&at, image) in planar.iter().zip(&planes.images) {
            memories[at] = image.buffer().as_slice();
        }

        let _span = self.platform.gpu.span(stream, "encode")?;
        #[allow(unsafe_code)]
        // SAFETY: a picture with a pixel pitch was described from its work's pixels. Any other has
        // the layout that `planes::layout_of` gave for the same work, as its planes have.
        let batch = unsafe { kernels.measure(stream, pictures, &memories) }?;
        let capacity = batch.block_count() * ENCODED_BYTES_PER_BLOCK / 4;
        let scans = kernels.emit(stream, &batch, capacity)?;
        let claims = batch.download_claims(stream)?;
        let encoding = Encoding {
            headers,
            batch,
            claims,
            scans,
            capacity,
            _uploads: uploads,
            _planes: planes,
        };
        Ok(Flight::Encoding(Box::new(encoding)))
    }

    fn finish(&self, flight: Flight, stream: &Stream) -> Result<Progress<Flight, Vec<u8>>> {
        Ok(match flight {
            Flight::Encoding(encoded) => {
                Progress::Again(Flight::Downloading(self.download(*encoded, stream)?))
            }
            Flight::Downloading(downloaded) => Progress::Done(self.assemble(downloaded)?),
        })
    }
}
