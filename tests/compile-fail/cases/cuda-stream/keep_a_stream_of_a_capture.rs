//! Its work would neither run nor be replayed.

use cuda_stream::*;

pub fn case(device: &Device) -> Result<()> {
    let mut _kept: Option<Capture> = None;
    device.capture((), |capture, ()| {
        let _branch = capture.branch()?;
        #[cfg(misuse)]
        _kept.replace(_branch); //~ E0521
        Ok(())
    })?;
    Ok(())
}
