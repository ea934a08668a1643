//! Finds and reads the inputs, and names the outputs.

use std::collections::{HashMap, HashSet};
use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};

use anyhow::Context;

use crate::arguments::{Files, ShardKey};
use crate::terminal::{complain_about, name, warn_about};
use crate::{Usage, trace};

pub const JPEG_EXTENSIONS: &[&str] = &["jpg", "jpeg", "jpe", "jfif", "jif", "mpo"];
/// What `convert` takes besides those.
pub const OTHER_EXTENSIONS: &[&str] = &["png", "webp", "gif", "bmp", "tif", "tiff"];
pub const RASTER_EXTENSIONS: &[&str] = &["png", "pnm", "ppm", "pgm", "pbm", "pam"];

/// The input that stands for standard input, and the stem of its output.
const STDIN: &str = "-";
const STDIN_STEM: &str = "stdin";

pub fn is_stdin(path: &Path) -> bool {
    path.as_os_str() == STDIN
}

pub struct Found {
    pub path: PathBuf,
    /// Its place under the folder in which it was found.
    relative: PathBuf,
}

/// The files that `inputs` name, in a fixed order, and the number of places that could not be read.
/// Those are reported. The walk keeps out of `avoid`.
pub fn find(
    inputs: &[PathBuf],
    extensions: &[&str],
    avoid: Option<&Path>,
) -> anyhow::Result<(Vec<Found>, usize)> {
    let avoid = avoid.and_then(|folder| folder.canonicalize().ok());
    let is_wanted = |path: &Path| {
        path.extension()
            .is_some_and(|own| extensions.iter().any(|wanted| own.eq_ignore_ascii_case(wanted)))
    };
    let (mut found, mut failures) = (Vec::new(), 0);
    if inputs.iter().filter(|input| is_stdin(input)).count() > 1 {
        return Err(Usage("standard input can be read only once".into()).into());
    }
    for input in inputs {
        if is_stdin(input) {
            found.push(Found { path: input.clone(), relative: STDIN_STEM.into() });
            continue;
        }
        if !input.is_dir() {
            found.push(Found {
                path: input.clone(),
                relative: input.file_name().unwrap_or_default().into(),
            });
            continue;
        }
        let is_avoided = |entry: &walkdir::DirEntry| {
            entry.depth() > 0
                && entry.file_type().is_dir()
                && avoid.is_some()
                && entry.path().canonicalize().ok() == avoid
        };
        for entry in walkdir::WalkDir::new(input)
            .follow_links(true)
            .sort_by_file_name()
            .into_iter()
            .filter_entry(|entry| !is_avoided(entry))
        {
            match entry {
                Ok(entry) if entry.file_type().is_file() && is_wanted(entry.path()) => {
                    found.push(Found {
                        relative: entry.path().strip_prefix(input)?.into(),
                        path: entry.into_path(),
                    });
                }
                Ok(_) => {}
                // A link that loops back leads to nothing new.
                Err(error) if error.loop_ancestor().is_some() => {}
                Err(error) if error.path().is_some_and(Path::is_symlink) => {
                    let link = error.path().unwrap_or(input);
                    let cause = format!(
                        "the link leads nowhere: {}",
                        error.io_error().map_or(&error as &dyn Display, |cause| cause)
                    );
                    // Without an extension, it may be to a folder of inputs that is not mounted.
                    if is_wanted(link) || link.extension().is_none() {
                        complain_about(link, &cause);
                        failures += 1;
                    } else {
                        warn_about(link, &cause);
                    }
                }
                Err(error) => {
                    complain_about(
                        error.path().unwrap_or(input),
                        error.io_error().map_or(&error as _, |cause| cause as _),
                    );
                    failures += 1;
                }
            }
        }
    }
    anyhow::ensure!(
        !found.is_empty() || failures > 0,
        "found no files that end in .{}",
        extensions.join(", .")
    );
    Ok((found, failures))
}

pub struct Pair {
    pub input: PathBuf,
    /// `None` for standard output.
    pub output: Option<PathBuf>,
}

pub struct Agenda {
    pub pairs: Vec<Pair>,
    pub skipped: usize,
    pub failures: usize,
    pub takes_stdout: bool,
    pub overwrite: bool,
}

/// The CRC-32 of the path with `/` between its parts, which is the same on every machine.
fn checksum(relative: &Path) -> u32 {
    let parts = Vec::from_iter(relative.iter().map(|part| part.as_encoded_bytes()));
    crc32fast::hash(&parts.join(&b'/'))
}

/// Gives each input its output. Clashes are found among all inputs, whichever shard they are in.
pub fn plan(
    files: &Files,
    trace: Option<&Path>,
    extensions: &[&str],
    output_extension: &str,
) -> anyhow::Result<Agenda> {
    let (mut found, failures) = find(&files.inputs, extensions, files.out.as_deref())?;
    if let Some(path) = trace {
        trace::check(path, found.iter().map(|found| &found.path), files.overwrite)?;
    }
    let Some(out) = &files.out else { return plan_for_stdout(found, failures) };
    pass_over_twins(&mut found);
    // Each shard must see the same order, however its command line lists the inputs.
    found.sort_by(|a, b| a.relative.cmp(&b.relative));
    let (index, count) = files.shard.unwrap_or((0, 1));
    let key = |(position, found): (usize, &Found)| match files.shard_by {
        ShardKey::Position => position,
        ShardKey::Name => checksum(&found.relative) as usize,
    };
    let is_own = Vec::from_iter(found.iter().enumerate().map(key).map(|key| key % count == index));
    let pair =
        |Found { path, relative }| (path, out.join(relative).with_extension(output_extension));
    let pairs: Vec<_> = found.into_iter().map(pair).collect();

    let mut writers = HashMap::new();
    for (input, output) in &pairs {
        if let Some(other) = writers.insert(output, input) {
            return Err(Usage(format!(
                "{} and {} would both be written to {}",
                name(other),
                name(input),
                name(output)
            ))
            .into());
        }
    }
    let existing: HashSet<_> =
        pairs.iter().filter_map(|(_, output)| output.canonicalize().ok()).collect();
    let is_replaced = |input: &&PathBuf| {
        !existing.is_empty() && input.canonicalize().is_ok_and(|input| existing.contains(&input))
    };
    if let Some(input) = pairs.iter().map(|(input, _)| input).find(is_replaced) {
        return Err(Usage(format!(
            "an output would replace the input {}; choose another --out",
            name(input)
        ))
        .into());
    }
    if let Some(path) = trace {
        trace::check(path, pairs.iter().map(|(_, output)| output), files.overwrite)?;
    }
    fs::create_dir_all(out).with_context(|| format!("cannot make the folder {}", name(out)))?;

    let own = pairs.into_iter().zip(is_own).filter_map(|(pair, is_own)| is_own.then_some(pair));
    let (skipped, pairs): (Vec<_>, Vec<_>) =
        own.partition(|(_, output)| files.skip_existing && output.is_file());
    let pairs = pairs.into_iter().map(|(input, output)| Pair { input, output: Some(output) });
    Ok(Agenda {
        pairs: pairs.collect(),
        skipped: skipped.len(),
        failures,
        takes_stdout: false,
        overwrite: files.overwrite,
    })
}

/// Cameras and editors leave a TIFF or a PNG beside the JPEG of the same picture. Both would get one output.
fn pass_over_twins(found: &mut Vec<Found>) {
    let is_of = |found: &Found, extensions: &[&str]| {
        found
            .path
            .extension()
            .is_some_and(|own| extensions.iter().any(|known| own.eq_ignore_ascii_case(known)))
    };
    let jpegs = found.iter().filter(|found| is_of(found, JPEG_EXTENSIONS));
    let stems: HashSet<_> = jpegs.map(|found| found.path.with_extension("")).collect();
    let is_twin = |found: &mut Found| {
        is_of(found, OTHER_EXTENSIONS) && stems.contains(&found.path.with_extension(""))
    };
    for twin in found.extract_if(.., is_twin) {
        warn_about(&twin.path, "passed over for the JPEG of the same name");
    }
}

fn plan_for_stdout(found: Vec<Found>, failures: usize) -> anyhow::Result<Agenda> {
    if found.len() > 1 {
        return Err(
            Usage(format!("--stdout takes one input, and there are {}", found.len())).into()
        );
    }
    if io::stdout().is_terminal() {
        return Err(
            Usage("--stdout would write a picture to the terminal; redirect it".into()).into()
        );
    }
    let pairs = found.into_iter().map(|found| Pair { input: found.path, output: None });
    Ok(Agenda {
        pairs: pairs.collect(),
        skipped: 0,
        failures,
        takes_stdout: true,
        overwrite: false,
    })
}

/// The most bytes that an input may have in memory.
#[derive(Clone, Copy)]
pub struct SizeLimit {
    bytes: usize,
    name: &'static str,
}

impl SizeLimit {
    /// The lower of the two.
    pub fn new(max_input_bytes: usize, host_memory: Option<usize>) -> Self {
        match host_memory {
            Some(bytes) if bytes < max_input_bytes => {
                Self { bytes, name: "the budget host_memory" }
            }
            _ => Self { bytes: max_input_bytes, name: "the limit max_input_bytes" },
        }
    }
}

/// Reads a file or standard input, unless it is past the limit.
pub fn read(path: &Path, SizeLimit { bytes: limit, name }: SizeLimit) -> io::Result<Vec<u8>> {
    let (source, size): (Box<dyn Read>, u64) = if is_stdin(path) {
        (Box::new(io::stdin()), 0)
    } else {
        let file = File::open(path)?;
        let size = file.metadata()?.len();
        (Box::new(file), size)
    };
    let mut bytes = Vec::new();
    if size <= limit as u64 {
        bytes.try_reserve_exact(size as usize)?;
        source.take((limit as u64).saturating_add(1)).read_to_end(&mut bytes)?;
    }
    if size.max(bytes.len() as u64) > limit as u64 {
        return Err(io::Error::other(format!("the file is past {name} = {limit}")));
    }
    Ok(bytes)
}
