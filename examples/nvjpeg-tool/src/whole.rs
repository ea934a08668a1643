//! Writes files whole or not at all, also if a signal ends the process.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError, RwLock};

use anyhow::Context;
use tempfile::NamedTempFile;

use crate::terminal::name;

/// Shared while a temporary file is made, and taken for good by a signal.
static MAKING: RwLock<()> = RwLock::new(());
static TEMPORARIES: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

fn temporaries() -> MutexGuard<'static, BTreeSet<PathBuf>> {
    TEMPORARIES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Makes the signals that terminals, job schedulers and limits send remove the temporary files
/// before they end the process.
#[cfg(unix)]
pub fn clean_up_on_signals() -> io::Result<()> {
    use signal_hook::consts::signal::*;
    let fatal = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU, SIGXFSZ];
    let mut signals = signal_hook::iterator::Signals::new(
        fatal.into_iter().filter(|&signal| !is_ignored(signal)),
    )?;
    let clean_up = move || {
        for signal in &mut signals {
            let _no_more = MAKING.write();
            let paths = temporaries();
            paths.iter().for_each(|path| drop(fs::remove_file(path)));
            let _ = signal_hook::low_level::emulate_default_handler(signal);
        }
    };
    std::thread::Builder::new().name("signals".into()).spawn(clean_up).map(drop)
}

/// A shell starts a background job with SIGINT ignored, and a handler would undo that.
#[cfg(unix)]
fn is_ignored(signal: i32) -> bool {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status
        .lines()
        .find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    mask.is_some_and(|mask| mask >> (signal - 1) & 1 == 1)
}

#[cfg(not(unix))]
pub fn clean_up_on_signals() -> io::Result<()> {
    Ok(())
}

/// Keeps a path among the temporaries.
struct Listed(PathBuf);

impl Drop for Listed {
    fn drop(&mut self) {
        temporaries().remove(&self.0);
    }
}

/// Whether `path` is a regular file with the bytes of the one at `new`.
fn has_the_same_content(path: &Path, new: &Path) -> io::Result<bool> {
    let new_bytes = new.metadata()?.len();
    if !path.metadata().is_ok_and(|old| old.is_file() && old.len() == new_bytes) {
        return Ok(false);
    }
    let mut old = File::open(path)?;
    let mut new = BufReader::with_capacity(1 << 16, File::open(new)?);
    let mut old_part = Vec::new();
    loop {
        let new_part = new.fill_buf()?;
        old_part.resize(new_part.len(), 0);
        old.read_exact(&mut old_part)?;
        if new_part.is_empty() || new_part != old_part {
            return Ok(new_part.is_empty());
        }
        new.consume(old_part.len());
    }
}

/// Gives `temporary` the name `path`, unless another file has it. That is one step, so that it also
/// holds against other processes.
fn place_beside_others(temporary: NamedTempFile, path: &Path) -> anyhow::Result<()> {
    let Err(failure) = temporary.persist_noclobber(path) else { return Ok(()) };
    if failure.error.kind() != io::ErrorKind::AlreadyExists {
        return Err(failure.error.into());
    }
    let is_same = has_the_same_content(path, failure.file.path())?;
    anyhow::ensure!(is_same, "it exists, with other content; --overwrite replaces it");
    Ok(())
}

/// Lets `fill` write a temporary file, which then takes the name `path`. A file of other content
/// that is there already is an error, without `overwrite`.
pub fn write_whole<T>(
    path: &Path,
    overwrite: bool,
    fill: impl FnOnce(&mut dyn Write) -> anyhow::Result<T>,
) -> anyhow::Result<T> {
    let write = || {
        let folder =
            path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        if !folder.is_dir() {
            fs::create_dir_all(folder)?;
        }
        let making = MAKING.read();
        // `create_new` leaves the permissions to the umask, as for any other file.
        let made = tempfile::Builder::new()
            .prefix(".nvjpeg-")
            .suffix(".part")
            .make_in(folder, |path| File::create_new(path))?;
        temporaries().insert(made.path().into());
        drop(making);
        // Declared in this order, the file is gone before it leaves the list.
        let _listed = Listed(made.path().into());
        let mut temporary = made;

        let mut writer = BufWriter::new(temporary.as_file_mut());
        let result = fill(&mut writer)?;
        writer.into_inner().map_err(io::IntoInnerError::into_error)?;
        if overwrite {
            temporary.persist(path).map_err(|failure| failure.error)?;
        } else {
            place_beside_others(temporary, path)?;
        }
        anyhow::Ok(result)
    };
    write().with_context(|| format!("cannot write {}", name(path)))
}

/// As [`write_whole`]: nothing is written unless `fill` succeeds.
pub fn write_to_stdout<T>(
    fill: impl FnOnce(&mut dyn Write) -> anyhow::Result<T>,
) -> anyhow::Result<T> {
    let mut bytes = Vec::new();
    let result = fill(&mut bytes)?;
    let mut stdout = io::stdout().lock();
    stdout
        .write_all(&bytes)
        .and_then(|()| stdout.flush())
        .context("cannot write to standard output")?;
    Ok(result)
}
