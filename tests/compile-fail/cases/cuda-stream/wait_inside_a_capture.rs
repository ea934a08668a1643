//! Captured work does not run, so there is nothing to wait for.

use cuda_stream::*;

pub fn case(capture: &Capture, buffer: DeviceSliceMut<u8>) -> Result<()> {
    capture.fill(buffer, 1)?;
    #[cfg(misuse)]
    capture.synchronize()?; //~ E0599
    Ok(())
}
