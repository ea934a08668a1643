//! PNG and PNM files.

mod alpha;
mod depth;
mod read;
mod write;

pub use depth::Depth;
pub use read::{Reading, read};
pub use write::Raster;

/// What a compressed chunk may grow to. A JPEG holds no profile of half this size.
const MOST_METADATA_BYTES: usize = 32 << 20;

/// Fails unless `bytes` could be allocated now. It comes before a call into `image`, which would abort.
fn check_room(bytes: usize) -> anyhow::Result<()> {
    let mut room = Vec::<u8>::new();
    anyhow::ensure!(
        room.try_reserve_exact(bytes).is_ok(),
        "the host has no room for {bytes} bytes"
    );
    // The optimiser would take an unused allocation for granted.
    std::hint::black_box(room);
    Ok(())
}
