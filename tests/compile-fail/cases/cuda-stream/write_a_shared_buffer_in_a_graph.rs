//! Others may be reading it.

use cuda_stream::*;

pub fn case(device: &Device, buffer: DeviceBuffer<u8>) -> Result<()> {
    #[cfg(misuse)]
    let buffer = std::sync::Arc::new(buffer);
    device.capture(buffer, |capture, own| capture.fill(own, 1))?; //~ E0277
    Ok(())
}
