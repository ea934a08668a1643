//! A graph takes its buffers.

use cuda_stream::*;

pub fn case(stream: &Stream, buffer: DeviceBuffer<u8>) -> Result<()> {
    let mut graph = stream.device().capture(buffer, |capture, own| capture.fill(own, 1))?;
    #[cfg(misuse)]
    drop(buffer); //~ E0382
    stream.replay(&mut graph)
}
