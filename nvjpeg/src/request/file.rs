//! A file that a job names, and that is read once, by whichever thread gets to it first.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::path::PathBuf;
use std::sync::OnceLock;

use crate::error::try_zeros;
use crate::{Error, Limits, Result};

/// How long a file may be.
#[derive(Clone, Default)]
pub(crate) struct FileLimits {
    pub limits: Limits,
    /// The caller's budget of host memory.
    pub host_cap: Option<u64>,
}

pub(crate) struct NamedFile {
    path: PathBuf,
    range: Option<Range<u64>>,
    bytes: OnceLock<Result<Vec<u8>>>,
}

// It is set once and whole, so a panic leaves nothing half done. `Input` has both traits.
impl UnwindSafe for NamedFile {}
impl RefUnwindSafe for NamedFile {}

impl NamedFile {
    pub fn new(path: PathBuf, range: Option<Range<u64>>) -> Self {
        Self { path, range, bytes: OnceLock::new() }
    }

    /// The same name, to be read anew.
    pub fn unread_copy(&self) -> Self {
        Self::new(self.path.clone(), self.range.clone())
    }

    /// For errors, which may go to a terminal.
    pub fn name(&self) -> String {
        let mut name = self.path.to_string_lossy().into_owned();
        if name.contains(char::is_control) {
            name = format!("{:?}", self.path);
        }
        match &self.range {
            Some(range) => format!("{name}, bytes {range:?}"),
            None => name,
        }
    }

    /// What came of the reading, once that is over.
    pub fn outcome(&self) -> Option<&Result<Vec<u8>>> {
        self.bytes.get()
    }

    /// Reads the file, or waits for the thread that does.
    pub fn read(&self, limits: &FileLimits) {
        self.bytes.get_or_init(|| self.open(limits)?.read());
    }

    /// As [`read`](Self::read), if `has_room` for its length.
    pub fn read_if(&self, limits: &FileLimits, has_room: impl FnOnce(usize) -> bool) {
        if self.outcome().is_some() {
            return;
        }
        let extent = self.open(limits);
        if extent.as_ref().map_or(true, |extent| has_room(extent.len)) {
            self.bytes.get_or_init(|| extent?.read());
        }
    }

    fn open(&self, limits: &FileLimits) -> Result<Extent> {
        // Before it is opened, because opening a pipe waits for its writer.
        if !fs::metadata(&self.path)?.is_file() {
            let cause = "it is not a regular file";
            return Err(io::Error::new(io::ErrorKind::InvalidInput, cause).into());
        }
        // The path may lead to a new file by now, so the length is that of the open one.
        let file = File::open(&self.path)?;
        let metadata = file.metadata()?;
        let range = self.range.clone().unwrap_or(0..metadata.len());
        let Some(len) = range.end.checked_sub(range.start) else {
            return Err(Error::invalid("the range ends before it begins"));
        };
        if range.end > metadata.len() {
            return Err(ends_after(metadata.len()));
        }
        limits.limits.check_input_bytes(len)?;
        if let Some(cap) = limits.host_cap.filter(|&cap| len > cap) {
            return Err(Error::past_host_memory("the file", len, cap));
        }
        Ok(Extent { file, start: range.start, len: len as usize })
    }
}

/// Bytes that the file has, and that are within the limits.
struct Extent {
    file: File,
    start: u64,
    len: usize,
}

impl Extent {
    fn read(self) -> Result<Vec<u8>> {
        let Self { mut file, start, len } = self;
        // A zeroed buffer is filled by one read, where `read_to_end` makes several growing ones.
        let mut bytes = try_zeros(len)?;
        if start > 0 {
            file.seek(SeekFrom::Start(start))?;
        }
        match file.read_exact(&mut bytes) {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                Err(ends_after(file.stream_position()?))
            }
            outcome => Ok(outcome.map(|()| bytes)?),
        }
    }
}

fn ends_after(bytes: u64) -> Error {
    let cause = format!("the file ends after {bytes} bytes");
    io::Error::new(io::ErrorKind::UnexpectedEof, cause).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_has_shrunk_since_it_was_opened_is_an_error() {
        let file = File::open(concat!(env!("CARGO_MANIFEST_DIR"), "/LICENSE-MIT")).unwrap();
        let len = file.metadata().unwrap().len() as usize;
        let error = Extent { file, start: 1, len }.read().unwrap_err();
        assert_eq!(error.to_string(), format!("the file ends after {len} bytes"));
    }
}
