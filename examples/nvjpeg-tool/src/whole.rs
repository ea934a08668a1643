//! Writes files whole or not at all, also if a signal ends the process.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError, RwLock};

use anyhow::Context;

use crate::terminal::name;

/// Shared while a temporary file is made, and taken for good by a signal.
static MAKING: RwLock<()> = RwLock::new(());
static TEMPORARIES: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

fn temporaries() -> MutexGuard<'static, BTreeSet<PathBuf>> {
    TEMPORARIES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Makes SIGINT and SIGTERM remove the temporary files before they end the process.
#[cfg(unix)]
pub fn clean_up_on_signals() -> io::Result<()> {
    use signal_hook::consts::{SIGINT, SIGTERM};
    let mut signals = signal_hook::iterator::Signals::new(
        [SIGINT, SIGTERM].into_iter().filter(|&signal| !is_ignored(signal)),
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

/// Lets `fill` write a temporary file, which then takes the name `path`.
pub fn write_whole<T>(
    path: &Path,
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
        temporary.persist(path).map_err(|failure| failure.error)?;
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
