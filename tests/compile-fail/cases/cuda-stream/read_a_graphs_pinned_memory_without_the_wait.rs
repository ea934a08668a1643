//! A replay may still be writing it.

use cuda_stream::*;

pub fn case(stream: &Stream, graph: &mut Graph<PinnedBuffer<u8>>) -> Result<u8> {
    stream.replay(graph)?;
    #[cfg(misuse)]
    let pinned = graph.buffers();
    #[cfg(control)]
    let pinned = graph.wait()?;
    Ok(pinned[0]) //~ E0608
}
