//! The other GPU's streams may be reading it.

use cuda_stream::*;

pub fn case(stream: &Stream, here: &DeviceBuffer<u8>, there: &mut DeviceBuffer<u8>) -> Result<()> {
    #[cfg(misuse)]
    let there = &*there;
    stream.copy_peer(here, there) //~ E0277
}
