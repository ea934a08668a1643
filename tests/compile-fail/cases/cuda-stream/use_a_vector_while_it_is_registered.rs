//! Registering takes the owner.

use cuda_stream::*;

pub fn case(stream: &Stream, numbers: Vec<u8>) -> Result<u8> {
    let (_on_device, _sent) = stream.upload(stream.device().register(numbers)?)?;
    #[cfg(control)]
    let numbers: Vec<u8> = _sent.wait()?.unregister()?;
    Ok(numbers[0]) //~ E0382
}
