//! It may run after its caller has returned.

use cuda_stream::*;

pub fn case(stream: &Stream) -> Result<()> {
    let numbers = vec![1u8];
    #[cfg(misuse)]
    let count = || numbers.len(); //~ E0373
    #[cfg(control)]
    let count = move || numbers.len();
    drop(stream.call_on_host(count)?);
    Ok(())
}
