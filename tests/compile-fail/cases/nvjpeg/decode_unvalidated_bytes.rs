//! nvJPEG cannot be given bytes that have not been validated.

use nvjpeg::cuda_stream::Stream;
use nvjpeg::handle::*;
use nvjpeg::*;

pub fn case(stream: &Stream, handle: &Handle, file: Vec<u8>, image: &mut DeviceImage) -> Result<()> {
    let decoder = Decoder::new(handle)?;
    #[cfg(misuse)]
    let _ = decoder.decode(stream, file, image)?; //~ E0308
    #[cfg(control)]
    let _ = decoder.decode(stream, handle.validate(&file)?, image)?;
    Ok(())
}
