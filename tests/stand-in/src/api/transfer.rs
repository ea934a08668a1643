use std::{ptr, slice};

use crate::driver::{Driver, Handle, Locked, block_until, call};
use crate::history::Region;
use crate::status::{INVALID_VALUE, Result, Status, require, violation};
use crate::work::Work;

const HOST: u32 = 1;
const DEVICE: u32 = 2;
const UNIFIED: u32 = 4;

/// One side of a `CUDA_MEMCPY2D`.
#[repr(C)]
struct Side {
    x: usize,
    y: usize,
    memory_type: u32,
    host: usize,
    device: usize,
    array: usize,
    pitch: usize,
}

#[repr(C)]
struct Copy2d {
    source: Side,
    destination: Side,
    width: usize,
    rows: usize,
}

/// A region, and the memory type that the caller claims for it.
type Claim = (Region, u32);

/// Checks the claim, and returns whether the memory is pageable.
fn is_pageable(driver: &mut Driver, (region, claimed): Claim) -> bool {
    let call = driver.call;
    let pinned = driver.memory.find(call, &region).map(|found| found.pinned);
    if claimed != UNIFIED && (pinned == Some(false)) != (claimed == DEVICE) {
        violation!("out of bounds: {call} on {region:x?}, which is not memory of that kind");
    }
    pinned.is_none()
}

/// # Safety
///
/// Pageable memory among the regions must be valid during the call.
unsafe fn copy(mut driver: Locked, stream: Handle, source: Claim, destination: Claim) -> Result {
    let (gpu, stream) = (driver.gpu()?, driver.stream(stream)?);
    let (from, to) = (source.0, destination.0);
    if from.is_empty() {
        return Ok(());
    }
    if from.overlaps(&to) {
        violation!("race: {} from {from:x?} overlaps {to:x?}", driver.call);
    }
    let mut accesses = Vec::new();
    for (claim, writes) in [(source, false), (destination, true)] {
        if !is_pageable(&mut driver, claim) {
            accesses.push((claim.0, writes));
        }
    }
    let pageable = accesses.len() < 2;
    if pageable {
        driver.running_stream(stream)?;
    }
    let work = move || {
        for row in 0..from.rows {
            // SAFETY: an allocation is released only after its declared accesses, and this call
            // waits for a copy of pageable memory. The regions are disjoint.
            unsafe {
                ptr::copy_nonoverlapping(
                    from.row(row) as *const u8,
                    to.row(row) as *mut u8,
                    to.width,
                )
            }
        }
    };
    driver.queue(stream, Work::new(accesses, work));
    let clock = driver.schedule.streams[&stream].clock.clone();
    if pageable { block_until(driver, gpu, &clock) } else { Ok(()) }
}

macro_rules! linear_copies {
    ($($name:ident: $source:ident to $destination:ident,)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(to: usize, from: usize, bytes: usize, stream: Handle) -> Status {
            let (from, to) = (Region::linear(from, bytes), Region::linear(to, bytes));
            // SAFETY: cuda.h requires valid memory.
            call(stringify!($name), |driver| unsafe {
                copy(driver, stream, (from, $source), (to, $destination))
            })
        }
    )*};
}

linear_copies! {
    cuMemcpyHtoDAsync_v2: HOST to DEVICE,
    cuMemcpyDtoHAsync_v2: DEVICE to HOST,
    cuMemcpyDtoDAsync_v2: DEVICE to DEVICE,
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuMemcpy2DAsync_v2(shape: &Copy2d, stream: Handle) -> Status {
    let claim = |side: &Side| {
        let base = match side.memory_type {
            HOST => side.host,
            DEVICE | UNIFIED => side.device,
            _ => return Err(INVALID_VALUE),
        };
        require(side.x + shape.width <= side.pitch && side.pitch <= i32::MAX as usize)?;
        let start = base + side.y * side.pitch + side.x;
        let region = Region { start, width: shape.width, pitch: side.pitch, rows: shape.rows };
        Ok((region, side.memory_type))
    };
    // SAFETY: cuda.h requires valid memory.
    call("cuMemcpy2DAsync_v2", |driver| unsafe {
        copy(driver, stream, claim(&shape.source)?, claim(&shape.destination)?)
    })
}

macro_rules! fills {
    ($($name:ident: $type:ty,)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name(start: usize, value: $type, count: usize, stream: Handle) -> Status {
            call(stringify!($name), |mut driver| {
                let stream = driver.stream(stream)?;
                require((start as *mut $type).is_aligned())?;
                if count > 0 {
                    let region = Region::linear(start, count * size_of::<$type>());
                    is_pageable(&mut driver, (region, DEVICE));
                    // SAFETY: it is aligned, initialised, and released only after this access.
                    let elements = move || unsafe { slice::from_raw_parts_mut(start as *mut $type, count) };
                    driver.queue(stream, Work::new(vec![(region, true)], move || elements().fill(value)));
                }
                Ok(())
            })
        }
    )*};
}

fills! {
    cuMemsetD8Async: u8,
    cuMemsetD16Async: u16,
    cuMemsetD32Async: u32,
}
