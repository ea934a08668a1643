//! The view ends before the next replay starts.

use cuda_stream::*;

pub fn case(stream: &Stream, graph: &mut Graph<PinnedBuffer<u8>>) -> Result<()> {
    let pinned = graph.wait()?;
    #[cfg(misuse)]
    stream.replay(graph)?; //~ E0499
    pinned[0] = 1;
    stream.replay(graph)
}
