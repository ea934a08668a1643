//! nvJPEG's bitstream cannot be retrieved before the wait.

use nvjpeg::cuda_stream::Stream;
use nvjpeg::handle::*;
use nvjpeg::*;

pub fn case(stream: &Stream, encoder: Encoder, image: &DeviceImage) -> Result<()> {
    let encoding = encoder.encode(stream, image, &EncodeOptions::new())?;
    #[cfg(misuse)]
    encoding.retrieve()?; //~ E0599
    #[cfg(control)]
    encoding.wait()?.retrieve()?;
    Ok(())
}
