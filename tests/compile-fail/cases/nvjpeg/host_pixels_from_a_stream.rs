//! A call on a stream returns before the pixels are there, so they cannot be on the host.

use nvjpeg::cuda_stream::Stream;
use nvjpeg::*;

pub fn case(codec: &Codec, stream: &Stream, jpeg: &[u8]) -> Result<()> {
    #[cfg(misuse)]
    let _ = codec.decode_on(stream, [Decode::new(jpeg)])?; //~ E0277
    #[cfg(control)]
    let _ = codec.decode_on(stream, [Decode::new(jpeg).on_device()])?;
    Ok(())
}
