//! A cache of freed blocks, so that steady work never calls the driver's allocators.

use std::collections::{BTreeMap, VecDeque};
use std::fmt;

use parking_lot::Mutex;

use crate::{Error, ErrorKind, Result};

/// A pool may hold this much, or twice its peak use, before a new block pushes out old ones.
const ALWAYS_KEPT: usize = 64 << 20;

/// A pool's figures, in bytes. Blocks are up to an eighth larger than was asked for when new, and
/// up to 70 % when reused.
///
/// ```no_run
/// # let device = cuda_stream::Device::new(0)?;
/// # let stream = device.stream()?;
/// drop(stream.zeros::<u8>(1 << 20)?);
/// let usage = device.device_pool().usage();
/// assert_eq!((usage.in_use, usage.cached), (0, 1 << 20));
/// # Ok::<(), cuda_stream::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct MemoryUsage {
    /// Held by live buffers.
    pub in_use: usize,
    /// Kept for reuse.
    pub cached: usize,
    /// The most that was in use at once.
    pub peak_in_use: usize,
    /// The limit on `in_use + cached`, if one is set.
    pub cap: Option<usize>,
}

/// Where a pool's blocks go in the end.
pub(crate) trait Source: Send + Sync {
    type Block: Send;
    const NAME: &'static str;

    /// Whether no queued work still uses it.
    fn is_idle(&self, _block: &Self::Block) -> bool {
        true
    }

    fn free(&self, block: Self::Block) -> Result<()>;

    /// Blocks until the freed memory can be allocated again.
    fn settle(&self) -> Result<()>;
}

struct Shelves<B> {
    /// By size, oldest first, each with the time of its return.
    blocks: BTreeMap<usize, VecDeque<(u64, B)>>,
    clock: u64,
    /// The time of the last look for unused blocks.
    last_look: u64,
    soft_cap: Option<usize>,
    usage: MemoryUsage,
}

pub(crate) struct Pool<S: Source> {
    pub source: S,
    shelves: Mutex<Shelves<S::Block>>,
}

/// Eight sizes for each doubling; large blocks are rounded to the driver's page only.
fn block_size(bytes: usize) -> usize {
    let step = if bytes > 256 << 20 { 2 << 20 } else { (bytes.next_power_of_two() / 16).max(512) };
    bytes.max(1).next_multiple_of(step)
}

impl<B> Shelves<B> {
    fn lend(&mut self, size: usize) {
        self.usage.in_use += size;
        self.usage.peak_in_use = self.usage.peak_in_use.max(self.usage.in_use);
    }

    fn shelve(&mut self, block: B, size: usize) {
        self.clock += 1;
        self.blocks.entry(size).or_default().push_back((self.clock, block));
        self.usage.in_use -= size;
        self.usage.cached += size;
    }

    /// The newest block is the likeliest to be in cache, and the oldest to be out of use.
    fn reuse(&mut self, size: usize, usable: impl Fn(&B, bool) -> bool) -> Option<(B, usize)> {
        // A block that was in use when the cap was lowered may not fit under it.
        let room = self.usage.cap.map_or(usize::MAX, |cap| cap.saturating_sub(self.usage.in_use));
        // A larger block spares a new one, but under a cap its surplus is lost to the next buffer.
        let surplus = size / if self.usage.cap.is_some() { 4 } else { 2 };
        let shelves = self.blocks.range_mut(size..=size + surplus);
        let (block, size) =
            shelves.take_while(|&(&size, _)| size <= room).find_map(|(&size, shelf)| {
                let taken = if usable(&shelf.back()?.1, false) {
                    shelf.pop_back()
                } else {
                    usable(&shelf.front()?.1, true).then(|| shelf.pop_front())?
                };
                Some((taken?.1, size))
            })?;
        self.usage.cached -= size;
        self.lend(size);
        Some((block, size))
    }

    /// Removes the oldest blocks until at most `keep` bytes are cached.
    fn evict(&mut self, keep: usize) -> Vec<B> {
        self.evict_if(keep, |_, _| true)
    }

    /// The same, of those for which `may_go` holds, which is told when each was returned.
    fn evict_if(&mut self, keep: usize, may_go: impl Fn(u64, &B) -> bool) -> Vec<B> {
        let mut evicted = Vec::new();
        while self.usage.cached > keep {
            let shelves = self.blocks.iter_mut().filter(|(_, shelf)| {
                shelf.front().is_some_and(|(time, block)| may_go(*time, block))
            });
            let Some((size, shelf)) = shelves.min_by_key(|(_, shelf)| shelf[0].0) else { break };
            self.usage.cached -= size;
            evicted.extend(shelf.pop_front().map(|(_, block)| block));
        }
        evicted
    }
}

impl<S: Source> Pool<S> {
    pub fn new(source: S) -> Self {
        let shelves = Shelves {
            blocks: BTreeMap::new(),
            clock: 0,
            last_look: 0,
            soft_cap: None,
            usage: MemoryUsage::default(),
        };
        Self { source, shelves: Mutex::new(shelves) }
    }

    /// A block of at least `bytes`, and its size. `usable` is told whether it may ask the driver.
    pub fn take(
        &self,
        bytes: usize,
        usable: impl Fn(&S::Block, bool) -> bool,
        allocate: impl Fn(usize) -> Result<S::Block>,
    ) -> Result<(S::Block, usize)> {
        let size = block_size(bytes);
        // The first choice is nearly always usable. Finding that out means waiting for memory, for which
        // other threads must not wait too.
        let first_choice = self.shelves.lock().reuse(size, |_, _| true);
        let unusable = match first_choice {
            Some(found) if usable(&found.0, false) => return Ok(found),
            unusable => unusable,
        };
        let mut shelves = self.shelves.lock();
        if let Some((block, size)) = unusable {
            shelves.shelve(block, size);
        }
        if let Some(found) = shelves.reuse(size, usable) {
            return Ok(found);
        }
        let MemoryUsage { in_use, peak_in_use, cap, .. } = shelves.usage;
        let wanted = in_use.saturating_add(size);
        if let Some(cap) = cap.filter(|&cap| wanted > cap) {
            let message = format!(
                "{size} more bytes of {} memory would pass the pool's cap of {cap}; {in_use} are in use",
                S::NAME
            );
            return Err(Error::new(ErrorKind::OutOfMemory, message));
        }
        let room = peak_in_use
            .max(wanted)
            .saturating_mul(2)
            .max(ALWAYS_KEPT)
            .min(shelves.soft_cap.unwrap_or(usize::MAX).max(wanted))
            .min(cap.unwrap_or(usize::MAX));
        let evicted = shelves.evict(room - wanted);
        // Counted before the lock is released, so that two threads cannot both pass the cap.
        shelves.usage.in_use = wanted;
        drop(shelves);

        let block = self.free_all(evicted).and_then(|()| match allocate(size) {
            // Even with nothing cached, trimming waits for the frees that are still queued.
            Err(error) if error.kind() == ErrorKind::OutOfMemory => {
                self.trim()?;
                allocate(size)
            }
            outcome => outcome,
        });
        let mut shelves = self.shelves.lock();
        shelves.usage.in_use -= size;
        let block = block?;
        shelves.lend(size);
        Ok((block, size))
    }

    /// Keeps a block for reuse. Never calls the driver.
    pub fn put(&self, block: S::Block, size: usize) {
        self.shelves.lock().shelve(block, size);
    }

    /// Stops counting a block that someone else will free.
    #[cfg(feature = "cudarc-019")]
    pub fn disown(&self, size: usize) {
        self.shelves.lock().usage.in_use -= size;
    }

    fn free_all(&self, blocks: Vec<S::Block>) -> Result<()> {
        let mut outcome = Ok(());
        for block in blocks {
            outcome = outcome.and(self.source.free(block));
        }
        outcome
    }
}

impl<S: Source> Drop for Pool<S> {
    fn drop(&mut self) {
        let _ = self.trim();
    }
}

pub(crate) trait Managed: Sync {
    fn usage(&self) -> MemoryUsage;
    fn set_cap(&self, cap: Option<usize>) -> Result<()>;
    fn set_soft_cap(&self, cap: Option<usize>);
    fn trim(&self) -> Result<()>;
    fn release_unused(&self, keep: usize) -> Result<()>;
}

impl<S: Source> Managed for Pool<S> {
    fn usage(&self) -> MemoryUsage {
        self.shelves.lock().usage.clone()
    }

    fn set_cap(&self, cap: Option<usize>) -> Result<()> {
        let mut shelves = self.shelves.lock();
        shelves.usage.cap = cap;
        let keep = cap.map_or(usize::MAX, |cap| cap.saturating_sub(shelves.usage.in_use));
        let evicted = shelves.evict(keep);
        drop(shelves);
        self.free_all(evicted)
    }

    fn set_soft_cap(&self, cap: Option<usize>) {
        self.shelves.lock().soft_cap = cap;
    }

    fn trim(&self) -> Result<()> {
        let evicted = self.shelves.lock().evict(0);
        self.free_all(evicted).and(self.source.settle())
    }

    fn release_unused(&self, keep: usize) -> Result<()> {
        let mut shelves = self.shelves.lock();
        let clock = shelves.clock;
        let last_look = std::mem::replace(&mut shelves.last_look, clock);
        let evicted = shelves
            .evict_if(keep, |returned, block| returned <= last_look && self.source.is_idle(block));
        drop(shelves);
        if evicted.is_empty() {
            return Ok(());
        }
        self.free_all(evicted).and(self.source.settle())
    }
}

/// One of a [`Device`](crate::Device)'s two pools.
///
/// A dropped buffer's memory is kept for the next buffer of about its size. When a new block is
/// needed, the oldest are released so that the pool stays within twice its peak use, and its cap.
///
/// ```no_run
/// # let device = cuda_stream::Device::new(0)?;
/// # let stream = device.stream()?;
/// let pool = device.device_pool();
/// pool.set_cap(Some(1 << 30))?;
/// drop(stream.zeros::<u8>(1 << 20)?);
/// pool.trim()?;
/// assert_eq!(pool.usage().cached, 0);
/// # Ok::<(), cuda_stream::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct MemoryPool<'a>(&'a dyn Managed);

impl<'a> MemoryPool<'a> {
    pub(crate) fn new(pool: &'a dyn Managed) -> Self {
        Self(pool)
    }

    /// How much is in use and how much is cached.
    pub fn usage(&self) -> MemoryUsage {
        self.0.usage()
    }

    /// Limits the pool's bytes. An allocation past the cap fails with
    /// [`OutOfMemory`](ErrorKind::OutOfMemory). Live buffers are not affected.
    ///
    /// # Errors
    ///
    /// If the driver fails to release the cached memory above the cap.
    pub fn set_cap(&self, cap: Option<usize>) -> Result<()> {
        self.0.set_cap(cap)
    }

    /// As [`set_cap`](Self::set_cap), but a new block past it only pushes out cached ones, and never fails.
    pub fn set_soft_cap(&self, cap: Option<usize>) {
        self.0.set_soft_cap(cap);
    }

    /// Returns all cached memory to the driver. Waits for work that still uses it.
    ///
    /// # Errors
    ///
    /// If the driver fails.
    pub fn trim(&self) -> Result<()> {
        self.0.trim()
    }

    /// Returns the memory that has been cached since before the previous call to the driver, oldest first,
    /// until `keep` bytes are left. Memory that queued work still uses stays. Called now and then, it shrinks
    /// a pool to what is being used.
    ///
    /// # Errors
    ///
    /// If the driver fails.
    pub fn release_unused(&self, keep: usize) -> Result<()> {
        self.0.release_unused(keep)
    }
}

impl fmt::Debug for MemoryPool<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("MemoryPool").field(&self.usage()).finish()
    }
}

#[cfg(test)]
mod tests {
    use super::block_size;

    #[test]
    fn blocks_fit_and_waste_at_most_an_eighth() {
        for bytes in
            (0..40).flat_map(|bits| [(1 << bits) - 1, 1 << bits, (1 << bits) + 1, 3 << bits])
        {
            let size = block_size(bytes);
            assert!(size >= bytes && size <= bytes + bytes / 8 + 512, "{bytes} got {size}");
            assert_eq!(block_size(size), size);
        }
    }
}
