use std::sync::{Arc, OnceLock};
use std::time::Instant;

use super::Out;
use crate::driver::{Driver, Event, FIRST_CONTEXT, Handle, Sabotage, block_until, call};
use crate::schedule::{Clock, Task};
use crate::status::{INVALID_HANDLE, NOT_READY, Result, Status, require, violation};

const BLOCKING_SYNC: u32 = 1;
const DISABLE_TIMING: u32 = 2;

fn find(driver: &Driver, handle: Handle) -> Result<&Event> {
    driver.require_current("an event", driver.events.get(&handle).map(|event| event.gpu))?;
    Ok(&driver.events[&handle])
}

/// The event's GPU and clock, for a call that asks about it.
fn point(driver: &Driver, handle: Handle) -> Result<(usize, Clock)> {
    let event = find(driver, handle)?;
    if event.capture.is_some() {
        violation!("bad capture: {} on an event that was recorded in one", driver.call);
    }
    Ok((event.gpu, event.clock.clone()))
}

#[unsafe(no_mangle)]
extern "C" fn cuEventCreate(event: Out<Handle>, flags: u32) -> Status {
    call("cuEventCreate", |mut driver| {
        require(flags & !(BLOCKING_SYNC | DISABLE_TIMING) == 0)?;
        let (gpu, handle) = (driver.gpu()?, driver.new_handle());
        let timing = flags & DISABLE_TIMING == 0;
        driver
            .events
            .insert(handle, Event { gpu, timing, clock: Clock::new(), time: None, capture: None });
        event.write(handle);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuEventDestroy_v2(event: Handle) -> Status {
    call("cuEventDestroy_v2", |mut driver| {
        find(&driver, event)?;
        driver.events.remove(&event);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuEventRecord(event: Handle, stream: Handle) -> Status {
    call("cuEventRecord", |mut driver| {
        let (&Event { gpu, timing, .. }, stream) = (find(&driver, event)?, driver.stream(stream)?);
        if let capture @ Some(handle) = driver.graphs.capture_of(stream) {
            let clock = driver.graphs.recordings[&handle].clocks[&stream].clone();
            driver.events.insert(event, Event { gpu, timing, clock, time: None, capture });
            return Ok(());
        }
        let time = Arc::new(OnceLock::new());
        let stamp = time.clone();
        driver.submit(stream, Task::Run(Box::new(move || _ = stamp.set(Instant::now()))));
        let clock = driver.schedule.streams[&stream].clock.clone();
        driver.events.insert(event, Event { gpu, timing, clock, time: Some(time), capture: None });
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxRecordEvent(context: Handle, event: Handle) -> Status {
    call("cuCtxRecordEvent", |mut driver| {
        let &Event { gpu, timing, .. } = find(&driver, event)?;
        require(context == FIRST_CONTEXT + gpu)?;
        let clock = driver.everything(gpu)?;
        driver.events.insert(event, Event { gpu, timing, clock, time: None, capture: None });
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuEventQuery(event: Handle) -> Status {
    call("cuEventQuery", |mut driver| {
        let (gpu, clock) = point(&driver, event)?;
        let done = driver.sabotage == Some(Sabotage::EarlyEvents) || driver.query(gpu, &clock)?;
        if done { Ok(()) } else { Err(NOT_READY) }
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuEventSynchronize(event: Handle) -> Status {
    call("cuEventSynchronize", |driver| {
        let (gpu, clock) = point(&driver, event)?;
        block_until(driver, gpu, &clock)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuEventElapsedTime(milliseconds: Out<f32>, start: Handle, end: Handle) -> Status {
    call("cuEventElapsedTime", |driver| {
        let time = |handle| match find(&driver, handle)? {
            Event { timing: true, time: Some(time), .. } => time.get().copied().ok_or(NOT_READY),
            _ => Err(INVALID_HANDLE),
        };
        let (start, end) = (time(start)?, time(end)?);
        // Each difference stops at zero, so one of them is the signed result.
        milliseconds.write(1e3 * ((end - start).as_secs_f32() - (start - end).as_secs_f32()));
        Ok(())
    })
}
