use std::{env, ptr};

use super::Out;
use super::device::gpu_number;
use crate::driver::{FIRST_CONTEXT, GPUS, Handle, call};
use crate::history::Region;
use crate::schedule::Task;
use crate::status::{
    INVALID_DEVICE, NOT_SUPPORTED, PEER_ACCESS_ALREADY_ENABLED, Result, Status, require, violation,
};

/// Plus the GPU's number.
const FIRST_POOL: Handle = 0x30;

fn can_access(gpu: usize, peer: usize) -> bool {
    gpu != peer && env::var_os("CUDA_STAND_IN_NO_PEERS").is_none()
}

fn require_access(gpu: usize, peer: usize) -> Result {
    if peer < GPUS && can_access(gpu, peer) { Ok(()) } else { Err(INVALID_DEVICE) }
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceCanAccessPeer(can: Out<i32>, device: i32, peer: i32) -> Status {
    call("cuDeviceCanAccessPeer", |_| {
        can.write(can_access(gpu_number(device)?, gpu_number(peer)?).into());
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxEnablePeerAccess(peer: Handle, flags: u32) -> Status {
    call("cuCtxEnablePeerAccess", |mut driver| {
        let peer = peer.wrapping_sub(FIRST_CONTEXT);
        require(flags == 0).and(require_access(driver.gpu()?, peer))?;
        let was_open = std::mem::replace(&mut driver.gpus[peer].is_context_open, true);
        if was_open { Err(PEER_ACCESS_ALREADY_ENABLED) } else { Ok(()) }
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceGetMemPool(pool: Out<Handle>, device: i32) -> Status {
    call("cuDeviceGetMemPool", |driver| {
        pool.write(FIRST_POOL + gpu_number(device)?);
        if driver.has_pools { Ok(()) } else { Err(NOT_SUPPORTED) }
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuMemPoolSetAccess(pool: Handle, access: &[i32; 3], count: usize) -> Status {
    const DEVICE: i32 = 1;
    const READ_WRITE: i32 = 3;
    call("cuMemPoolSetAccess", |mut driver| {
        let (&[location, device, flags], owner) = (access, pool.wrapping_sub(FIRST_POOL));
        require((location, flags, count) == (DEVICE, READ_WRITE, 1))?;
        require_access(gpu_number(device)?, owner)?;
        driver.gpus[owner].is_pool_open = true;
        Ok(())
    })
}

/// One that needs no detour through the host is also counted as a call of `direct_peer_copy`.
#[unsafe(no_mangle)]
extern "C" fn cuMemcpyPeerAsync(
    to: usize,
    to_context: Handle,
    from: usize,
    from_context: Handle,
    bytes: usize,
    stream: Handle,
) -> Status {
    call("cuMemcpyPeerAsync", |mut locked| {
        let driver = &mut *locked;
        let stream = driver.running_stream(stream)?;
        if bytes == 0 {
            return Ok(());
        }
        let clock = driver.schedule.streams[&stream].clock.clone();
        for (start, context, writes) in [(from, from_context, false), (to, to_context, true)] {
            let (region, gpu) = (Region::linear(start, bytes), context.wrapping_sub(FIRST_CONTEXT));
            if !driver.declare_on(gpu, &clock, stream, region, writes) {
                violation!(
                    "out of bounds: a copy between GPUs uses {region:x?}, which is not allocated"
                );
            }
        }
        if driver.gpus.iter().all(|gpu| gpu.is_context_open && gpu.is_pool_open == driver.has_pools)
        {
            *driver.counts.entry("direct_peer_copy").or_default() += 1;
        }
        // SAFETY: an allocation is released only after its declared accesses, which do not overlap.
        let copy =
            move || unsafe { ptr::copy_nonoverlapping(from as *const u8, to as *mut u8, bytes) };
        driver.submit(stream, Task::Run(Box::new(copy)));
        Ok(())
    })
}
