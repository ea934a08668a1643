//! The threads that read the files that jobs name. They are apart from the workers, which a slow disk
//! must not keep from the GPU. A thread that waits for files reads those that these have not got to.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use rayon_core::{ThreadPool, ThreadPoolBuilder};

use crate::Job;
use crate::gpu::Lazy;
use crate::job::files_of;
use crate::request::{FileLimits, NamedFile};
use crate::{Error, Result};

/// They mostly wait for the disk, so even a codec of one thread has a few.
const LEAST_THREADS: usize = 4;
const MOST_THREADS: usize = 16;

/// The threads start when a job first names a file. Dropping it does not wait for them.
pub(super) struct Readers {
    pool: Lazy<ThreadPool>,
    pub threads: usize,
    limits: FileLimits,
}

/// Files that several threads take one by one. Those of a job that was dropped are passed over.
struct Stack {
    files: Vec<Weak<NamedFile>>,
    taken: AtomicUsize,
    limits: FileLimits,
}

impl Stack {
    fn take(&self) -> impl Iterator<Item = Arc<NamedFile>> {
        let next = || self.files.get(self.taken.fetch_add(1, Relaxed));
        std::iter::from_fn(next).filter_map(Weak::upgrade)
    }

    fn read(&self) {
        self.take().for_each(|file| file.read(&self.limits));
    }
}

/// One job's part of the bytes that may be read ahead. Dropping it gives them back.
pub(super) struct Loan {
    free: Arc<AtomicUsize>,
    taken: AtomicUsize,
}

impl Loan {
    pub fn new(free: &Arc<AtomicUsize>) -> Arc<Self> {
        Arc::new(Self { free: free.clone(), taken: AtomicUsize::new(0) })
    }

    pub fn grow(&self, bytes: usize) -> bool {
        let had_room = self.free.fetch_update(Relaxed, Relaxed, |free| free.checked_sub(bytes));
        had_room.inspect(|_| _ = self.taken.fetch_add(bytes, Relaxed)).is_ok()
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        self.free.fetch_add(*self.taken.get_mut(), Relaxed);
    }
}

impl Readers {
    pub fn new(workers: usize, limits: FileLimits) -> Self {
        let threads = workers.clamp(LEAST_THREADS, MOST_THREADS);
        Self { pool: Lazy::default(), threads, limits }
    }

    fn pool(&self) -> Result<&ThreadPool> {
        self.pool.get(|| {
            let builder = ThreadPoolBuilder::new()
                .num_threads(self.threads)
                .thread_name(|number| format!("nvjpeg read {number}"))
                .start_handler(|_| cuda_stream::exempt_thread_from_capture())
                // The default is to abort. A job that is lost to a panic reports an error.
                .panic_handler(drop);
            builder.build().map_err(Error::no_thread)
        })
    }

    pub fn start(&self) -> Result<()> {
        self.pool().map(drop)
    }

    /// Runs `work` on one of the threads, which must have been [started](Self::start).
    pub fn run(self: Arc<Self>, work: impl FnOnce(&Self) + Send + 'static) {
        let readers = self.clone();
        if let Some(pool) = self.pool.peek() {
            pool.spawn_fifo(move || work(&readers));
        }
    }

    /// Reads `files` on this thread and on the others, and returns when all are read.
    pub fn read_all(&self, files: &[Arc<NamedFile>]) {
        if files.iter().filter(|file| file.outcome().is_none()).count() > 1 {
            let stack = self.stack(files);
            let shared = stack.clone();
            self.spawn(files.len() - 1, move || shared.read());
            stack.read();
        }
        files.iter().for_each(|file| file.read(&self.limits));
    }

    /// Yields `jobs` as they come. At the first that names a file, it takes all the rest, and reads
    /// their files together.
    pub fn with_files_read<J: Job>(
        &self,
        jobs: impl IntoIterator<Item = J>,
    ) -> impl Iterator<Item = J> {
        let mut jobs = jobs.into_iter().fuse().peekable();
        let mut read = Vec::new().into_iter();
        std::iter::from_fn(move || {
            if jobs.peek().is_some_and(|job| !files_of([job]).is_empty()) {
                read = Vec::from_iter(&mut jobs).into_iter();
                self.read_all(&files_of(read.as_slice()));
            }
            read.next().or_else(|| jobs.next())
        })
    }

    /// Has the threads read those of `files` for which `loan` has room, and returns at once.
    pub fn read_ahead(&self, files: &[Arc<NamedFile>], loan: Arc<Loan>) {
        let stack = self.stack(files);
        self.spawn(files.len(), move || {
            stack.take().for_each(|file| file.read_if(&stack.limits, |bytes| loan.grow(bytes)));
        });
    }

    fn stack(&self, files: &[Arc<NamedFile>]) -> Arc<Stack> {
        let files = files.iter().map(Arc::downgrade).collect();
        Arc::new(Stack { files, taken: AtomicUsize::new(0), limits: self.limits.clone() })
    }

    /// Runs `help` on up to `count` threads, or on none if they cannot be started.
    fn spawn(&self, count: usize, help: impl FnOnce() + Clone + Send + 'static) {
        let Ok(pool) = self.pool() else { return };
        std::iter::repeat_n(help, count.min(self.threads)).for_each(|help| pool.spawn_fifo(help));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_read_ahead_only_within_the_loan_which_then_comes_back() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/LICENSE-MIT");
        let free = Arc::new(AtomicUsize::new(250));
        let loan = Loan::new(&free);
        let is_read = [100, 200, 150, 1].map(|bytes| {
            let file = NamedFile::new(path.into(), Some(0..bytes));
            file.read_if(&FileLimits::default(), |bytes| loan.grow(bytes));
            file.outcome().is_some()
        });
        assert_eq!(is_read, [true, false, true, false]);
        drop(loan);
        assert_eq!(free.load(Relaxed), 250);
    }
}
