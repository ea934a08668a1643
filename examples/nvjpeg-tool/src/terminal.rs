//! Text for people. A file's name cannot move the cursor or recolour the terminal.

use std::io::Write;
use std::path::Path;

fn escape(text: &str, keep: char) -> String {
    let reorders = |c| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.chars()
        .flat_map(|c| {
            if c != keep && (c.is_control() || reorders(c)) {
                c.escape_default().collect()
            } else {
                vec![c]
            }
        })
        .collect()
}

pub fn name(path: &Path) -> String {
    escape(&path.to_string_lossy(), ' ')
}

pub fn complain(message: &str) {
    // There is nowhere left to report a closed stderr.
    let _ = writeln!(std::io::stderr(), "error: {}", escape(message, '\n'));
}

/// The error and its causes. The codec's errors name theirs already.
pub fn describe(error: &anyhow::Error) -> String {
    let mut text = error.to_string();
    for cause in error.chain().skip(1).map(ToString::to_string) {
        if !text.contains(&cause) {
            text = format!("{text}: {cause}");
        }
    }
    text
}

pub fn complain_about(path: &Path, cause: &dyn std::fmt::Display) {
    complain(&format!("{}: {cause}", name(path)));
}

pub fn warn_about(path: &Path, warning: &str) {
    let _ = writeln!(std::io::stderr(), "warning: {}: {}", name(path), escape(warning, ' '));
}
