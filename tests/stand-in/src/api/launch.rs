use std::ffi::c_void;

use super::Out;
use super::device::MULTIPROCESSORS;
use super::module::{MOST_SHARED_MEMORY, require_function};
use crate::driver::{Driver, Handle, call};
use crate::status::{COOPERATIVE_LAUNCH_TOO_LARGE, Result, Status, require, violation};
use crate::work::Work;

const THREADS_PER_MULTIPROCESSOR: u32 = 1536;
const BLOCKS_PER_MULTIPROCESSOR: u32 = 16;

struct Shape {
    grid: [u32; 3],
    block: [u32; 3],
    shared_memory: u32,
}

fn blocks_per_multiprocessor(threads: u32, shared_memory: u32) -> u32 {
    let by_threads = THREADS_PER_MULTIPROCESSOR / threads.max(1);
    BLOCKS_PER_MULTIPROCESSOR.min(by_threads).min(MOST_SHARED_MEMORY / shared_memory.max(1))
}

/// # Safety
///
/// `parameters` must point to a pointer to a value for each of the kernel's parameters.
unsafe fn launch(
    driver: &mut Driver,
    function: Handle,
    Shape { grid, block, shared_memory }: Shape,
    stream: Handle,
    parameters: *const *const c_void,
) -> Result {
    let within =
        |sizes: [u32; 3], most: [u32; 3]| (0..3).all(|i| (1..=most[i]).contains(&sizes[i]));
    let (stream, function) = (driver.stream(stream)?, require_function(driver, function)?);
    require(within(grid, [i32::MAX as u32, 65_535, 65_535]) && within(block, [1024, 1024, 64]))?;
    require(block.iter().product::<u32>() <= 1024)?;
    require(shared_memory <= function.shared_memory_limit)?;
    let Some(host) = &function.host else {
        violation!("no library in CUDA_STAND_IN_KERNELS has the kernel {}", function.name);
    };
    // SAFETY: the caller vouches for them.
    let launch = unsafe { host.bind(parameters) };
    let accesses = launch.accesses().into_iter().filter(|(region, _)| !region.is_empty()).collect();
    let work = Work::new(accesses, move || launch.run(grid, block));
    driver.queue(stream, Work { module: Some(function.module), ..work });
    Ok(())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuLaunchKernel(
    function: Handle,
    grid_x: u32,
    grid_y: u32,
    grid_z: u32,
    block_x: u32,
    block_y: u32,
    block_z: u32,
    shared_memory: u32,
    stream: Handle,
    parameters: *const *const c_void,
    extra: usize,
) -> Status {
    let shape =
        Shape { grid: [grid_x, grid_y, grid_z], block: [block_x, block_y, block_z], shared_memory };
    call("cuLaunchKernel", |mut driver| {
        require(extra == 0)?;
        // SAFETY: cuda.h requires a pointer to a value for each parameter.
        unsafe { launch(&mut driver, function, shape, stream, parameters) }
    })
}

/// Only its limit is modelled: the blocks still run one after another.
#[unsafe(no_mangle)]
unsafe extern "C" fn cuLaunchCooperativeKernel(
    function: Handle,
    grid_x: u32,
    grid_y: u32,
    grid_z: u32,
    block_x: u32,
    block_y: u32,
    block_z: u32,
    shared_memory: u32,
    stream: Handle,
    parameters: *const *const c_void,
) -> Status {
    let shape =
        Shape { grid: [grid_x, grid_y, grid_z], block: [block_x, block_y, block_z], shared_memory };
    call("cuLaunchCooperativeKernel", |mut driver| {
        let most = blocks_per_multiprocessor(block_x * block_y * block_z, shared_memory);
        if grid_x * grid_y * grid_z > most * MULTIPROCESSORS {
            return Err(COOPERATIVE_LAUNCH_TOO_LARGE);
        }
        // SAFETY: cuda.h requires a pointer to a value for each parameter.
        unsafe { launch(&mut driver, function, shape, stream, parameters) }
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuOccupancyMaxActiveBlocksPerMultiprocessor(
    blocks: Out<u32>,
    function: Handle,
    threads: u32,
    shared_memory: usize,
) -> Status {
    call("cuOccupancyMaxActiveBlocksPerMultiprocessor", |driver| {
        require_function(&driver, function)?;
        blocks.write(blocks_per_multiprocessor(threads, shared_memory as u32));
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuOccupancyMaxPotentialBlockSize(
    blocks: Out<u32>,
    threads: Out<u32>,
    function: Handle,
    _shared_memory_by_threads: usize,
    shared_memory: usize,
    _most_threads: u32,
) -> Status {
    call("cuOccupancyMaxPotentialBlockSize", |driver| {
        require_function(&driver, function)?;
        let threads = *threads.write(THREADS_PER_MULTIPROCESSOR / 2);
        blocks.write(MULTIPROCESSORS * blocks_per_multiprocessor(threads, shared_memory as u32));
        Ok(())
    })
}
