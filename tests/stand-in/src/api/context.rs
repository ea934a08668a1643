use super::Out;
use super::device::gpu_number;
use crate::driver::{CAPTURE_MODE, CURRENT_GPU, FIRST_CONTEXT, GPUS, Handle, block_until, call};
use crate::status::{OUT_OF_MEMORY, Status, violation};

#[unsafe(no_mangle)]
extern "C" fn cuDevicePrimaryCtxRetain(context: Out<Handle>, device: i32) -> Status {
    call("cuDevicePrimaryCtxRetain", |mut driver| {
        let gpu = gpu_number(device)?;
        if driver.gpus[gpu].retained == 0 && driver.memory.limit == 0 {
            return Err(OUT_OF_MEMORY);
        }
        driver.gpus[gpu].retained += 1;
        context.write(FIRST_CONTEXT + gpu);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuDevicePrimaryCtxRelease_v2(device: i32) -> Status {
    call("cuDevicePrimaryCtxRelease_v2", |mut driver| {
        let gpu = gpu_number(device)?;
        let Some(retained) = driver.gpus[gpu].retained.checked_sub(1) else {
            violation!("double free: the context of GPU {gpu} was released too often");
        };
        driver.gpus[gpu].retained = retained;
        // After a failure, leaking is often the only safe thing to do.
        if retained == 0 && driver.failed_call.is_none() && !driver.gpus[gpu].failed {
            let live = driver.live_objects(gpu);
            if live.iter().any(|&(_, count)| count > 0) {
                violation!("leak: the context of GPU {gpu} ended with {live:?}");
            }
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxGetCurrent(context: Out<Handle>) -> Status {
    call("cuCtxGetCurrent", |_| {
        context.write(CURRENT_GPU.get().map_or(0, |gpu| FIRST_CONTEXT + gpu));
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxSetCurrent(context: Handle) -> Status {
    call("cuCtxSetCurrent", |_| {
        CURRENT_GPU.set(match context.wrapping_sub(FIRST_CONTEXT) {
            _ if context == 0 => None,
            gpu @ 0..GPUS => Some(gpu),
            _ => violation!("wrong context: {context:#x} is not one"),
        });
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxSynchronize() -> Status {
    call("cuCtxSynchronize", |mut driver| {
        let gpu = driver.gpu()?;
        let everything = driver.everything(gpu)?;
        block_until(driver, gpu, &everything)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuThreadExchangeStreamCaptureMode(mode: &mut u32) -> Status {
    call("cuThreadExchangeStreamCaptureMode", |_| {
        *mode = CAPTURE_MODE.replace(*mode);
        Ok(())
    })
}
