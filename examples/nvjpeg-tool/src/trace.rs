//! `--trace`: the file with the stages of a run.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use nvjpeg::cuda_stream::Timeline;

use crate::Usage;
use crate::terminal::name;
use crate::whole::write_whole;

/// How every trace begins.
const START: &[u8] = b"{\"traceEvents\":";

/// No two runs have the same trace, so an earlier one is not "other content". Nor is an empty file.
fn holds_nothing_else(path: &Path) -> bool {
    let mut start = Vec::new();
    let read = |file: File| file.take(START.len() as u64).read_to_end(&mut start);
    path.is_file()
        && File::open(path).and_then(read).is_ok()
        && (start.is_empty() || start == START)
}

/// One spelling for each place, also if nothing is there yet.
fn place(path: &Path) -> PathBuf {
    let absolute = std::path::absolute(path).unwrap_or_else(|_| path.into());
    let resolve =
        |known: &Path| Some(known.canonicalize().ok()?.join(absolute.strip_prefix(known).ok()?));
    absolute.ancestors().find_map(resolve).unwrap_or(absolute)
}

/// Fails if a trace at `path` would replace one of the run's `files`, or any other without `overwrite`.
pub fn check<'a>(
    path: &Path,
    files: impl IntoIterator<Item = &'a PathBuf>,
    overwrite: bool,
) -> Result<(), Usage> {
    let own = place(path);
    let is_replaced = files.into_iter().any(|file| place(file) == own);
    let is_taken = path.symlink_metadata().is_ok() && !holds_nothing_else(path);
    if is_replaced || (is_taken && !(overwrite && path.is_file())) {
        return Err(Usage(format!(
            "the trace would replace {}; choose another --trace",
            name(path)
        )));
    }
    Ok(())
}

/// `path` has passed the [`check`].
pub fn write(path: Option<&Path>, timeline: Option<&Timeline>) -> anyhow::Result<()> {
    let Some((path, timeline)) = path.zip(timeline) else { return Ok(()) };
    write_whole(path, true, |file| {
        Ok(file.write_all(timeline.report()?.to_chrome_trace().as_bytes())?)
    })
}
