//! The launches of `decode.cu` and `progressive.cu`.

#![allow(unsafe_code)]

use cuda_stream::{Device, DeviceBuffer, Kernel, LaunchConfig, Pending, PinnedBuffer, Stream};

use super::abi::{
    CHAIN_THREADS, CHUNK, CLEARED_BYTES, DAMAGED, MAX_TABLES, PREDICT_THREADS, Piece, SCAN_THREADS,
    SECTION_BYTES, SPAN_BYTES, TILE_TURNS, TRANSFORM_THREADS, Tally, Visits,
};
use super::batch::{Batch, Slice};
use super::kept::Room;
use super::plan::TILE_BLOCKS;
use crate::gpu::tuning::{FETCHING_BLOCKS, MOST_TURNS, Tuning};
use crate::gpu::{code, memory};
use crate::request::Owner;
use crate::{Error, Result};

const SECTION_THREADS: u32 = SECTION_BYTES / SPAN_BYTES;
const _: () = assert!(TILE_TURNS.is_multiple_of(MOST_TURNS));

/// What the entropy decoding on the GPU makes of a batch.
pub(super) struct Unpacked {
    pub memory: DeviceBuffer<u8>,
    pub findings: Findings,
}

pub(super) struct Findings {
    /// `None` while they lie only on the device.
    statuses: Option<Pending<PinnedBuffer<u32>>>,
    fetching: Option<Pending<Vec<Owner>>>,
}

impl Findings {
    /// Queues the copy of the statuses of so many `pictures`, unless they are on their way already.
    pub fn download(
        &mut self,
        stream: &Stream,
        unpacked: &DeviceBuffer<u8>,
        pictures: usize,
    ) -> Result<()> {
        if self.statuses.is_none() {
            let words = unpacked.slice(..4 * pictures)?.cast::<u32>()?;
            let pinned = memory::pinned(stream.device(), pictures)?;
            self.statuses = Some(stream.download_into(words, pinned)?);
        }
        Ok(())
    }

    /// The faults of each picture. The pinned files are let go.
    pub fn wait(self) -> Result<PinnedBuffer<u32>> {
        self.fetching.map(Pending::wait).transpose()?;
        let statuses = self.statuses.ok_or_else(|| Error::internal("a batch has no statuses"))?;
        Ok(statuses.wait()?)
    }
}

/// A batch's unpacked memory, with its scans and its lookups in it.
pub(super) struct Unstuffed {
    memory: DeviceBuffer<u8>,
    fetching: Option<Pending<Vec<Owner>>>,
}

pub(super) struct Kernels {
    fetch: Kernel,
    set_up: Kernel,
    unstuff: Kernel,
    synchronize: Kernel,
    stitch: Kernel,
    locate: Kernel,
    integrate: Kernel,
    transform: Kernel,
    predict: Kernel,
}

impl Kernels {
    pub fn load(device: &Device) -> Result<Self> {
        let module = code!("decode").load(device)?;
        Ok(Self {
            fetch: module.kernel("fetch")?,
            set_up: module.kernel("set_up")?,
            unstuff: module.kernel("unstuff")?,
            synchronize: module.kernel("synchronize")?,
            stitch: module.kernel("stitch")?,
            locate: module.kernel("locate")?,
            integrate: module.kernel("integrate")?,
            transform: module.kernel("transform")?,
            predict: module.kernel("predict")?,
        })
    }

    /// Queues the fetching of the scans that are pinned, if there are any.
    fn fetch(&self, stream: &Stream, batch: &mut Batch) -> Result<Option<Pending<Vec<Owner>>>> {
        if batch.owners.is_empty() {
            return Ok(None);
        }
        let [_, scans_at] = batch.offsets();
        let sections = batch.extent.sections;
        let few = LaunchConfig::new(sections.min(FETCHING_BLOCKS), SECTION_THREADS);
        let fetching = stream.enqueue_holding(std::mem::take(&mut batch.owners), |op, _| {
            let input = op.write(&mut batch.input)?;
            let arguments = (input.wrapping_add(scans_at), batch.scan_count, sections, input);
            // SAFETY: the arguments are the kernel's. It reads the pinned files, which have the same
            // address on the device, and which their owners keep unchanged until it has ended. It writes
            // the room that the plans have made for them, in the input that this operation tracks.
            unsafe { stream.launch(&self.fetch, &few, arguments) }
        })?;
        Ok(Some(fetching))
    }

    /// Queues all that comes before the Huffman decoding, of a batch that the host has not unpacked.
    pub fn unstuff(&self, stream: &Stream, batch: &mut Batch) -> Result<Unstuffed> {
        let fetching = self.fetch(stream, batch)?;
        let Batch { scan_count, extent, .. } = *batch;
        let [images_at, scans_at] = batch.offsets();
        let tabulated = if batch.chain_count == 0 { batch.image_count } else { 0 };
        let cleared_bytes = extent.unpacked_bytes;
        let stretches = cleared_bytes.div_ceil(CLEARED_BYTES as usize) as u32;
        let by_job =
            LaunchConfig::new(tabulated * MAX_TABLES + extent.sections + stretches, SCAN_THREADS);
        let by_section = LaunchConfig::new(extent.sections, SECTION_THREADS);
        let tallies_at = cleared_bytes + extent.lookup_bytes;
        let tally_bytes = extent.sections as usize * size_of::<Tally>();
        // SAFETY: the first kernel clears it, or writes the lookups and tallies that are read.
        let mut memory = unsafe { memory::scratch::<u8>(stream, tallies_at + tally_bytes) }?;
        stream.enqueue(|op| {
            let input = op.write(&mut batch.input)?;
            let unpacked = op.write(&mut memory)?;
            let images = input.wrapping_add(images_at);
            let scans = input.wrapping_add(scans_at);
            let tallies = unpacked.wrapping_add(tallies_at);
            let (sections, cleared_bytes) = (extent.sections, cleared_bytes as u64);
            // SAFETY: the arguments are those of the kernels, in the two buffers that this operation
            // tracks. Whatever the scans hold, no more intervals are written than they should have. Those
            // take no more pieces than one for each and one for each whole piece of the stuffed bytes,
            // which is the room that the plans have made.
            unsafe {
                let arguments = (
                    images,
                    tabulated,
                    scans,
                    scan_count,
                    sections,
                    input,
                    tallies,
                    unpacked,
                    cleared_bytes,
                );
                stream.launch(&self.set_up, &by_job, arguments)?;
                let arguments = (scans, scan_count, input, tallies, unpacked, images);
                stream.launch(&self.unstuff, &by_section, arguments)
            }
        })?;
        Ok(Unstuffed { memory, fetching })
    }

    /// Queues the search for each block's start. Unless it `must_finish`, it gives up on an image that
    /// the CPU would decode sooner.
    ///
    /// # Safety
    ///
    /// Every image of the batch must have been added as a scan, and `unstuffed` must be that batch's.
    pub unsafe fn unpack(
        &self,
        stream: &Stream,
        batch: &Batch,
        unstuffed: Unstuffed,
        must_finish: bool,
    ) -> Result<Unpacked> {
        let Unstuffed { memory: mut unpacked, fetching } = unstuffed;
        let Batch { image_count: count, extent, .. } = *batch;
        let images = batch.images(0)?;
        let must_finish = u32::from(must_finish);
        let by_chunk = LaunchConfig::new(extent.chunks, CHUNK);
        let by_image = LaunchConfig::new(count, SCAN_THREADS);
        let piece_count = extent.chunks as usize * CHUNK as usize;
        let mut statuses = memory::pinned(stream.device(), batch.surfaces.len())?;
        statuses.resize(batch.surfaces.len(), DAMAGED)?;
        // SAFETY: the arguments are those of the kernels, and each reads only the pieces that an earlier
        // one wrote. Whatever the scans hold, reads stay within the pieces and their padding, and writes
        // within the blocks that the plans made room for. Pinned memory has the same address on the
        // device, there is a status for each picture, and those are held until the last kernel has ended.
        unsafe {
            let mut pieces = memory::scratch::<Piece>(stream, piece_count)?;
            let mut visits = memory::scratch::<Visits>(stream, piece_count)?;
            let arguments = (images, count, &unpacked, &mut pieces, &mut visits, must_finish);
            stream.launch(&self.synchronize, &by_chunk, arguments)?;
            let arguments = (images, &unpacked, &mut pieces, &visits, must_finish);
            stream.launch(&self.stitch, &by_image, arguments)?;
            stream.launch(&self.locate, &by_chunk, (images, count, &pieces, &mut unpacked))?;
            let statuses = stream.enqueue_holding(statuses, |_, statuses| {
                let arguments = (images, &mut unpacked, statuses.as_mut_ptr());
                stream.launch(&self.integrate, &by_image, arguments)
            })?;
            let findings = Findings { statuses: Some(statuses), fetching };
            Ok(Unpacked { memory: unpacked, findings })
        }
    }

    /// Queues the inverse DCT of a `slice`, and the prediction of its lossless samples.
    ///
    /// # Safety
    ///
    /// `unpacked` must be the memory from [unpacking](Self::unpack) the batch, or `None` if the host has
    /// unpacked every image. `output` must have the slice's rooms, and room for its planes.
    pub unsafe fn make_planes(
        &self,
        stream: &Stream,
        (batch, slice): (&Batch, &Slice),
        unpacked: Option<&mut DeviceBuffer<u8>>,
        Output { planes, rooms }: Output<'_>,
        tuning: &Tuning,
    ) -> Result<()> {
        let images = batch.images(slice.images.start)?;
        let count = slice.images.len() as u32;
        // SAFETY: the arguments are those of the kernels, and the blocks are where the images say. Those
        // of a room have its address, and it is tracked.
        unsafe {
            if slice.tiles > 0 {
                let turns = tuning.turns(u64::from(slice.tiles) * u64::from(64 * TILE_BLOCKS));
                let by_tile =
                    LaunchConfig::new(slice.tiles * (TILE_TURNS / turns), TRANSFORM_THREADS);
                let blocks = unpacked.as_deref().unwrap_or(&batch.input);
                let arguments = (images, count, turns, blocks, &mut *planes);
                writing(stream, rooms, || stream.launch(&self.transform, &by_tile, arguments))?;
            }
            if let Some(differences) = unpacked.filter(|_| batch.has_lossless) {
                let by_image = LaunchConfig::new(count, PREDICT_THREADS);
                stream.launch(&self.predict, &by_image, (images, differences, planes))?;
            }
        }
        Ok(())
    }
}

/// Where a slice's samples go, and the coefficients that are kept.
pub(super) struct Output<'a> {
    pub planes: &'a mut DeviceBuffer<u8>,
    pub rooms: &'a mut [Room],
}

/// Tracks what `launch` queues as a writer of the `rooms`.
fn writing(
    stream: &Stream,
    rooms: &mut [Room],
    launch: impl FnOnce() -> cuda_stream::Result<()>,
) -> Result<()> {
    Ok(stream.enqueue(|op| {
        rooms.iter_mut().try_for_each(|room| op.write(&mut room.blocks).map(drop))?;
        launch()
    })?)
}

/// A module of its own, so that only those who have progressive files wait for it to load.
pub(super) struct ChainKernels {
    walk_chains: Kernel,
    transform_scans: Kernel,
}

impl ChainKernels {
    pub fn load(device: &Device) -> Result<Self> {
        let module = code!("progressive").load(device)?;
        Ok(Self {
            walk_chains: module.kernel("walk_chains")?,
            transform_scans: module.kernel("transform_scans")?,
        })
    }

    /// Queues the search for each block's starts. It takes long, and a copy or a kernel that waited behind
    /// it would hold up the streams that share its hardware queue. So the statuses stay on the device.
    ///
    /// # Safety
    ///
    /// Every image of the batch must have been added as a progression, and `unstuffed` must be that batch's.
    pub unsafe fn unpack(
        &self,
        stream: &Stream,
        batch: &Batch,
        unstuffed: Unstuffed,
    ) -> Result<Unpacked> {
        let Unstuffed { memory: mut unpacked, fetching } = unstuffed;
        let by_chain = LaunchConfig::new(batch.chain_count, CHAIN_THREADS);
        let arguments = (batch.chains()?, &batch.input, &mut unpacked);
        // SAFETY: the arguments are those in progressive.cu. Whatever the scans hold, reads are clamped
        // to their data, and writes stay within the blocks that the plans made room for.
        unsafe { stream.launch(&self.walk_chains, &by_chain, arguments) }?;
        Ok(Unpacked { memory: unpacked, findings: Findings { statuses: None, fetching } })
    }

    /// Queues the decoding and the inverse DCT of a `slice`'s blocks.
    ///
    /// # Safety
    ///
    /// `unpacked` must be the memory from [unpacking](Self::unpack) the batch. `output` must have the
    /// slice's rooms, and room for its planes.
    pub unsafe fn make_planes(
        &self,
        stream: &Stream,
        (batch, slice): (&Batch, &Slice),
        unpacked: &DeviceBuffer<u8>,
        Output { planes, rooms }: Output<'_>,
    ) -> Result<()> {
        let by_turn = LaunchConfig::new(slice.tiles * TILE_TURNS, TRANSFORM_THREADS);
        let images = batch.images(slice.images.start)?;
        let arguments = (images, slice.images.len() as u32, &batch.input, unpacked, planes);
        // SAFETY: the arguments are those in progressive.cu. It decodes only pictures whose walks have
        // ended well, and so have left all their starts and tables. A room's images have its address.
        writing(stream, rooms, || unsafe {
            stream.launch(&self.transform_scans, &by_turn, arguments)
        })
    }
}
