//! PNG and PNM files.

mod read;
mod write;

pub use read::read;
pub use write::Raster;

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
