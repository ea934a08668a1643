//! `info`: what headers say.

use std::io::Write;
use std::path::Path;

use nvjpeg::{Info, Metadata};
use serde_json::{Value, json};

use crate::Outcome;
use crate::arguments::InfoArguments;
use crate::files::{self, JPEG_EXTENSIONS, SizeLimit};
use crate::terminal::{complain_about, name};

/// The header, and the length of the ICC profile.
fn read(path: &Path) -> anyhow::Result<(Info, Option<usize>)> {
    let jpeg = files::read(path, SizeLimit::new(1 << 30, None))?;
    Ok((Info::read(&jpeg)?, Metadata::read(&jpeg).icc_profile.map(|profile| profile.len())))
}

fn to_json(path: &Path, info: &Info, profile: Option<usize>) -> Value {
    json!({
        "path": path.to_string_lossy(),
        "width": info.width(),
        "height": info.height(),
        "components": info.components(),
        "color_space": info.color_space().to_string().to_lowercase(),
        "color_space_guessed": info.is_color_space_guessed(),
        "subsampling": info.subsampling().map(|subsampling| subsampling.to_string()),
        "sampling_factors": Vec::from_iter(info.sampling_factors()),
        "precision": info.precision(),
        "process": info.process().to_string(),
        "arithmetic": info.is_arithmetic(),
        "orientation": info.orientation() as u8,
        "icc_profile_bytes": profile,
    })
}

fn to_text(path: &Path, info: &Info, profile: Option<usize>) -> String {
    let sampling = match info.subsampling() {
        Some(subsampling) => format!(" {subsampling}"),
        None if info.components() == 1 => String::new(),
        None => info.sampling_factors().map(|(h, v)| format!(" {h}x{v}")).collect(),
    };
    format!(
        "{}: {}x{}, {}{}{sampling}, {}-bit {}{}, orientation {}, {}",
        name(path),
        info.width(),
        info.height(),
        info.color_space(),
        if info.is_color_space_guessed() { " (guessed)" } else { "" },
        info.precision(),
        info.process(),
        if info.is_arithmetic() { " arithmetic" } else { "" },
        info.orientation() as u8,
        profile.map_or("no ICC profile".into(), |bytes| format!("ICC profile of {bytes} bytes")),
    )
}

pub fn run(arguments: &InfoArguments) -> Outcome {
    let (found, mut failures) = files::find(&arguments.inputs, JPEG_EXTENSIONS, None)?;
    let mut out = std::io::stdout().lock();
    for path in found.iter().map(|found| &found.path) {
        match read(path) {
            Ok((info, profile)) if arguments.json => {
                writeln!(out, "{}", to_json(path, &info, profile))?
            }
            Ok((info, profile)) => writeln!(out, "{}", to_text(path, &info, profile))?,
            Err(error) => {
                failures += 1;
                complain_about(path, &crate::terminal::describe(&error));
                if arguments.json {
                    writeln!(
                        out,
                        "{}",
                        json!({ "path": path.to_string_lossy(), "error": error.to_string() })
                    )?;
                }
            }
        }
    }
    Ok(failures == 0)
}
