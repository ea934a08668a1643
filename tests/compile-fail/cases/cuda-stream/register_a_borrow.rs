//! A forgotten transfer would end the borrow while the GPU uses the memory.

use cuda_stream::*;

pub fn case(device: &Device) -> Result<PinnedBuffer<u8>> {
    let numbers = vec![0u8; 4];
    #[cfg(misuse)]
    let mut owner = numbers;
    #[cfg(misuse)]
    let numbers = &mut owner; //~ E0597
    let pinned = device.register(numbers).map_err(Error::from)?;
    Ok(pinned)
}
