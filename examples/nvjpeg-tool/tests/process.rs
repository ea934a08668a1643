//! The tool with little memory, and under signals.

#![cfg(target_os = "linux")]

mod common;

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};

use common::{folder_with, tool};
use nvjpeg_tests::pictures::claiming;

const TOOL: &str = env!("CARGO_BIN_EXE_nvjpeg-tool");

#[test]
fn a_file_for_which_there_is_no_memory_fails_alone() {
    let folder = folder_with(&["jpg/a.jpg", "jpg/c.jpg"]);
    assert_eq!(tool(&folder, "decode jpg --out pnm --format pnm").0, 0);
    fs::write(folder.path().join("jpg/b.jpg"), claiming("444", 12_000)).unwrap();
    fs::write(folder.path().join("pnm/b.ppm"), "P6 16384 16384 255\n").unwrap();
    let runs = [
        (2_000_000, "convert jpg --optimize"),
        (700_000, "encode pnm"),
        (9_000_000, "encode pnm --host-memory 64"),
        (9_000_000, "decode jpg --host-memory 64"),
    ];
    for (kilobytes, arguments) in runs {
        let script = format!(
            "ulimit -v {kilobytes}; exec \"$0\" {arguments} --out out --engine cpu --threads 2"
        );
        let output =
            Command::new("sh").args(["-c", &script, TOOL]).current_dir(&folder).output().unwrap();
        let out = String::from_utf8_lossy(&output.stdout);
        assert!(
            output.status.code() == Some(1) && out.ends_with("cpu 2; 1 failed\n"),
            "{output:?}"
        );
    }
}

#[test]
fn a_signal_leaves_no_temporary_file() {
    let folder = folder_with(&[]);
    for number in 0..200 {
        fs::write(folder.path().join(format!("{number}.jpg")), claiming("420", 3000)).unwrap();
    }
    for signal in [2, 15] {
        let out = folder.path().join(signal.to_string());
        let has_part = || {
            let mut entries = fs::read_dir(&out).into_iter().flatten().flatten();
            entries.any(|entry| entry.file_name().to_string_lossy().ends_with(".part"))
        };
        let mut command = Command::new(TOOL);
        command.args(["decode", ".", "--engine", "cpu", "--threads", "4", "--out"]).arg(&out);
        let mut child = command.current_dir(&folder).stdout(Stdio::null()).spawn().unwrap();
        while !has_part() {
            assert!(child.try_wait().unwrap().is_none(), "no temporary file was seen");
        }
        let kill = format!("kill -{signal} {}", child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        assert_eq!((child.wait().unwrap().signal(), has_part()), (Some(signal), false));
    }
}

#[test]
fn a_signal_that_was_ignored_stays_so() {
    let folder = folder_with(&["a.jpg"]);
    let script = "trap '' INT; \"$0\" bench decode . --engine cpu --seconds 0.1 & sleep 0.3; kill -2 $!; wait $!";
    let output =
        Command::new("sh").args(["-c", script, TOOL]).current_dir(&folder).output().unwrap();
    assert!(output.status.success(), "{output:?}");
}
