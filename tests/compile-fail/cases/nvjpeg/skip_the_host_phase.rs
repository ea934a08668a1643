//! The device's phases cannot run before the host's.

use nvjpeg::cuda_stream::Stream;
use nvjpeg::handle::*;
use nvjpeg::*;

pub fn case(stream: &Stream, decoder: PhasedDecoder, jpeg: ValidJpeg, image: &mut DeviceImage) -> Result<()> {
    #[cfg(misuse)]
    let _ = (decoder.decode_device(stream, image)?, jpeg); //~ E0599
    #[cfg(control)]
    let _ = decoder.decode_host(jpeg, &DecodeParameters::new())?.decode_device(stream, image)?;
    Ok(())
}
