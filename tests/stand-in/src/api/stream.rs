use super::Out;
use crate::driver::{Driver, Event, Handle, Sabotage, block_until, call};
use crate::schedule::Task;
use crate::status::{Result, Status, require, violation};

const NON_BLOCKING: u32 = 1;
const HIGHEST_PRIORITY: i32 = -5;

fn create(driver: &mut Driver, stream: Out<Handle>, flags: u32, priority: i32) -> Result {
    if flags != NON_BLOCKING {
        violation!("streams that synchronize with the default stream are not modelled");
    }
    let (gpu, handle) = (driver.gpu()?, driver.new_handle());
    driver.schedule.create(handle, gpu, priority.clamp(HIGHEST_PRIORITY, 0));
    stream.write(handle);
    Ok(())
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamCreate(stream: Out<Handle>, flags: u32) -> Status {
    call("cuStreamCreate", |mut driver| create(&mut driver, stream, flags, 0))
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamCreateWithPriority(stream: Out<Handle>, flags: u32, priority: i32) -> Status {
    call("cuStreamCreateWithPriority", |mut driver| create(&mut driver, stream, flags, priority))
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxGetStreamPriorityRange(lowest: Out<i32>, highest: Out<i32>) -> Status {
    call("cuCtxGetStreamPriorityRange", |driver| {
        driver.gpu()?;
        lowest.write(0);
        highest.write(HIGHEST_PRIORITY);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamGetPriority(stream: Handle, priority: Out<i32>) -> Status {
    call("cuStreamGetPriority", |driver| {
        priority.write(driver.schedule.streams[&driver.stream(stream)?].priority);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamDestroy_v2(stream: Handle) -> Status {
    call("cuStreamDestroy_v2", |mut driver| {
        if driver.stream(stream)? != stream {
            violation!("bad free: the default stream cannot be destroyed");
        }
        if let Some(recording) = driver.graphs.recording_of(stream) {
            recording.is_invalidated = true;
        }
        driver.graphs.recordings.retain(|_, recording| recording.first_stream != stream);
        driver.schedule.destroy(stream);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamSynchronize(stream: Handle) -> Status {
    call("cuStreamSynchronize", |driver| {
        let stream = &driver.schedule.streams[&driver.running_stream(stream)?];
        let (gpu, clock) = (stream.gpu, stream.clock.clone());
        block_until(driver, gpu, &clock)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamWaitEvent(stream: Handle, event: Handle, flags: u32) -> Status {
    call("cuStreamWaitEvent", |mut driver| {
        let stream = driver.stream(stream)?;
        require(flags == 0)?;
        // The event may be of any context. Recording it again later does not change this wait.
        let Some(Event { clock, capture, .. }) = driver.events.get(&event) else {
            violation!("use after free: cuStreamWaitEvent on an event that does not exist");
        };
        let (clock, capture) = (clock.clone(), *capture);
        if driver.graphs.capture_of(stream).is_some_and(|own| Some(own) != capture) {
            violation!("bad capture: a stream in one waits for an event from outside it");
        }
        let ignores_waits = driver.sabotage == Some(Sabotage::IgnoreWaits);
        match capture.map(|handle| driver.graphs.recordings.get_mut(&handle)) {
            Some(Some(recording)) => recording.wait(stream, &clock),
            Some(None) => violation!("bad capture: a wait for an event of one that has ended"),
            None if ignores_waits => {}
            None => driver.submit(stream, Task::Wait(clock)),
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuLaunchHostFunc(
    stream: Handle,
    function: unsafe extern "C" fn(usize),
    argument: usize,
) -> Status {
    call("cuLaunchHostFunc", |mut driver| {
        let stream = driver.running_stream(stream)?;
        let before = driver.schedule.streams[&stream].clock.clone();
        // SAFETY: cuda.h requires a function that can be called once with this argument.
        driver.submit(stream, Task::Call(before, Box::new(move || unsafe { function(argument) })));
        Ok(())
    })
}
