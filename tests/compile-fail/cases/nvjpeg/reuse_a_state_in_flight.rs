//! A state cannot be used again until its `Pending` has given it back.

use nvjpeg::cuda_stream::Stream;
use nvjpeg::handle::*;
use nvjpeg::*;

pub fn case(stream: &Stream, decoder: Decoder, jpeg: ValidJpeg, image: &mut DeviceImage) -> Result<()> {
    let decoding = decoder.decode(stream, jpeg.clone(), &mut *image)?;
    #[cfg(misuse)]
    let _ = (decoder.decode(stream, jpeg, image)?, decoding); //~ E0382
    #[cfg(control)]
    let _ = decoding.wait()?.0.decode(stream, jpeg, image)?;
    Ok(())
}
