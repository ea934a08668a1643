//! Joins the plans of a batch's parts, and sends them to the device.

use cuda_stream::{DeviceBuffer, DeviceSlice, Pending, PinnedBuffer, Stream};

use super::abi::Image;
use super::plan::{ALIGNMENT, Extent, Plan};
use crate::gpu::memory;
use crate::pixels::{self, Surface};
use crate::{Error, Result};

pub(super) struct Batch {
    pub input: DeviceBuffer<u8>,
    images_at: usize,
    pub count: u32,
    pub surfaces: Vec<Surface>,
    /// The zeroed memory starts with a status word for each image.
    pub extent: Extent,
}

impl Batch {
    /// Also returns the staging memory, which is in flight.
    pub fn upload(
        stream: &Stream,
        parts: Vec<Plan>,
    ) -> Result<(Self, Vec<Pending<PinnedBuffer<u8>>>)> {
        let count: usize = parts.iter().map(|part| part.images.len()).sum();
        let mut extent = Extent { zeroed_bytes: 4 * count, ..Extent::default() };
        let mut images = Vec::with_capacity(count);
        let mut surfaces = Vec::with_capacity(count);
        let mut inputs = Vec::with_capacity(parts.len() + 1);
        let mut input_bytes = 0;
        for mut part in parts {
            let length = part.align()?;
            extent.zeroed_bytes = extent.zeroed_bytes.next_multiple_of(128);
            extent.plane_bytes = extent.plane_bytes.next_multiple_of(pixels::ALIGNMENT);
            images.extend(part.images.iter().map(|image| moved(image, input_bytes, &extent)));
            for mut surface in part.surfaces {
                surface
                    .channels
                    .iter_mut()
                    .for_each(|channel| channel.offset += extent.plane_bytes);
                surfaces.push(surface);
            }
            inputs.push(part.input);
            input_bytes += length;
            extent = joined(&extent, &part.extent)?;
        }

        // The descriptions go with the last part if it has room, which spares a copy.
        let described: &[u8] = bytemuck::cast_slice(&images);
        match inputs.last_mut().filter(|last| last.capacity() - last.len() >= described.len()) {
            Some(last) => last.extend_from_slice(described)?,
            None => {
                let mut own = memory::staging(stream.device(), described.len())?;
                own.extend_from_slice(described)?;
                inputs.push(own);
            }
        }

        #[allow(unsafe_code)]
        // SAFETY: the copies below write all of it that the images refer to.
        let mut input = unsafe { memory::scratch(stream, input_bytes + described.len()) }?;
        let mut rest = input.as_mut_slice();
        let mut sent = Vec::with_capacity(inputs.len());
        for pinned in inputs {
            let own;
            (own, rest) = rest.split_at(pinned.len())?;
            sent.push(stream.upload_into(pinned, own)?);
        }
        Ok((Self { input, images_at: input_bytes, count: count as u32, surfaces, extent }, sent))
    }

    pub fn images(&self) -> Result<DeviceSlice<'_, u8>> {
        Ok(self.input.slice(self.images_at..)?)
    }
}

const _: () = assert!(align_of::<Image>() <= ALIGNMENT);

/// `image` of a part whose input is at `input_at`, and which comes after `before`.
fn moved(image: &Image, input_at: usize, before: &Extent) -> Image {
    let input_at = input_at as u64;
    let zeroed_at = before.zeroed_bytes as u64;
    let is_unpacked_by_host = image.piece_count == 0;
    let mut moved = Image {
        data: image.data + input_at,
        intervals: image.intervals + input_at,
        tables: image.tables + input_at,
        coefficients: image.coefficients + if is_unpacked_by_host { input_at } else { zeroed_at },
        dc: image.dc + zeroed_at,
        first_chunk: image.first_chunk + before.chunks,
        first_tile: image.first_tile + before.tiles,
        ..*image
    };
    moved.components.iter_mut().for_each(|component| component.plane += before.plane_bytes as u64);
    moved
}

fn joined(first: &Extent, second: &Extent) -> Result<Extent> {
    let too_large = || Error::unsupported("the batch is too large for one launch");
    Ok(Extent {
        zeroed_bytes: first.zeroed_bytes + second.zeroed_bytes,
        plane_bytes: first.plane_bytes + second.plane_bytes,
        chunks: first.chunks.checked_add(second.chunks).ok_or_else(too_large)?,
        tiles: first.tiles.checked_add(second.tiles).ok_or_else(too_large)?,
    })
}
