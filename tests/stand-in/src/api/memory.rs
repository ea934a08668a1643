use super::Out;
use crate::driver::{Driver, Handle, call};
use crate::history::Region;
use crate::schedule::Task;
use crate::status::{NOT_SUPPORTED, Result, Status, violation};

fn allocate(driver: &mut Driver, pinned: bool, size: usize) -> Result<usize> {
    let gpu = driver.gpu()?;
    driver.memory.allocate(gpu, pinned, size)
}

/// The real calls often wait for the device, but cuda.h does not promise it.
fn free_now(driver: &mut Driver, pinned: bool, address: usize) -> Result {
    let owner = driver.memory.about_to_free(driver.call, address, pinned).gpu;
    driver.require_current("memory", Some(owner))?;
    driver.memory.allocations[&address].history.require_idle(&driver.schedule, driver.call);
    driver.memory.release(address);
    Ok(())
}

fn pool_stream(driver: &Driver, stream: Handle) -> Result<Handle> {
    if driver.has_pools { driver.running_stream(stream) } else { Err(NOT_SUPPORTED) }
}

#[unsafe(no_mangle)]
extern "C" fn cuMemGetInfo_v2(free: Out<usize>, total: Out<usize>) -> Status {
    call("cuMemGetInfo_v2", |driver| {
        free.write(driver.memory.available(driver.gpu()?, false));
        total.write(driver.memory.limit);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuMemAlloc_v2(address: Out<usize>, size: usize) -> Status {
    call("cuMemAlloc_v2", |mut driver| {
        address.write(allocate(&mut driver, false, size)?);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuMemHostAlloc(address: Out<usize>, size: usize, _flags: u32) -> Status {
    call("cuMemHostAlloc", |mut driver| {
        address.write(allocate(&mut driver, true, size)?);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuMemFree_v2(address: usize) -> Status {
    call("cuMemFree_v2", |mut driver| free_now(&mut driver, false, address))
}

#[unsafe(no_mangle)]
extern "C" fn cuMemFreeHost(address: usize) -> Status {
    call("cuMemFreeHost", |mut driver| free_now(&mut driver, true, address))
}

#[unsafe(no_mangle)]
extern "C" fn cuMemHostRegister_v2(address: usize, size: usize, _flags: u32) -> Status {
    call("cuMemHostRegister_v2", |mut driver| {
        let gpu = driver.gpu()?;
        driver.memory.borrow(gpu, true, address, size)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuMemHostUnregister(address: usize) -> Status {
    call("cuMemHostUnregister", |mut driver| {
        let registered = driver.memory.allocations.get(&address);
        let Some(registered) = registered.filter(|found| found.is_borrowed && found.pinned) else {
            violation!("bad free: cuMemHostUnregister({address:#x}) matches no registered memory");
        };
        driver.require_current("memory", Some(registered.gpu))?;
        registered.history.require_idle(&driver.schedule, driver.call);
        driver.memory.allocations.remove(&address);
        Ok(())
    })
}

/// It counts as a write of every byte, so that a use that is not ordered after it is a race.
#[unsafe(no_mangle)]
extern "C" fn cuMemAllocAsync(address: Out<usize>, size: usize, stream: Handle) -> Status {
    call("cuMemAllocAsync", |mut driver| {
        let stream = pool_stream(&driver, stream)?;
        let start = *address.write(allocate(&mut driver, false, size)?);
        driver.declare(stream, Region::linear(start, size), true);
        driver.submit(stream, Task::Run(Box::new(|| ())));
        Ok(())
    })
}

/// It counts as a write of every byte, so that a use that is not ordered before it is a race.
#[unsafe(no_mangle)]
extern "C" fn cuMemFreeAsync(address: usize, stream: Handle) -> Status {
    call("cuMemFreeAsync", |mut driver| {
        let (stream, call) = (pool_stream(&driver, stream)?, driver.call);
        let size = driver.memory.about_to_free(call, address, false).size();
        driver.declare(stream, Region::linear(address, size), true);
        driver.memory.about_to_free(call, address, false).freed = true;
        driver.submit(stream, Task::Release(address));
        Ok(())
    })
}
