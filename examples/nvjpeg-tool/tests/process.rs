//! The tool with little memory, and under signals.

#![cfg(target_os = "linux")]

mod common;

use std::fs;
use std::os::unix::process::{CommandExt, ExitStatusExt};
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
        (1_000_000, "convert jpg --optimize --allow-damaged"),
        (700_000, "encode pnm"),
        (9_000_000, "encode pnm --host-memory 64"),
        (9_000_000, "decode jpg --host-memory 64 --allow-damaged"),
    ];
    for (kilobytes, arguments) in runs {
        let script = format!(
            "ulimit -v {kilobytes}; exec \"$0\" {arguments} --out out --overwrite --engine cpu --threads 2"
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
fn a_refusal_takes_no_memory() {
    let folder = folder_with(&["a.jpg"]);
    for (name, start) in [("huge.ppm", "P6 16000 16000 65535\n"), ("huge.jpg", "")] {
        fs::write(folder.path().join(name), start).unwrap();
        let file = fs::File::options().write(true).open(folder.path().join(name)).unwrap();
        file.set_len(1_000_000_000).unwrap();
    }
    for (arguments, cause) in [
        ("decode a.jpg --resize 16000000x1", "a side has 16000000 pixels"),
        ("encode huge.ppm --host-memory 64", "host_memory"),
        ("convert huge.jpg --host-memory 64", "host_memory"),
    ] {
        let script =
            format!("ulimit -v 700000; exec \"$0\" {arguments} --out out --engine cpu --threads 2");
        let output =
            Command::new("sh").args(["-c", &script, TOOL]).current_dir(&folder).output().unwrap();
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(1) && errors.contains(cause), "{output:?}");
    }
}

#[test]
fn a_signal_leaves_no_temporary_file() {
    let folder = folder_with(&[]);
    for number in 0..200 {
        fs::write(folder.path().join(format!("{number}.jpg")), claiming("420", 3000)).unwrap();
    }
    for signal in [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM, libc::SIGUSR1] {
        let out = folder.path().join(signal.to_string());
        let has_part = || {
            let mut entries = fs::read_dir(&out).into_iter().flatten().flatten();
            entries.any(|entry| entry.file_name().to_string_lossy().ends_with(".part"))
        };
        let mut command = Command::new(TOOL);
        command
            .args(["decode", ".", "--allow-damaged", "--engine", "cpu", "--threads", "4", "--out"])
            .arg(&out);
        // A script's background job inherits SIGINT and SIGQUIT as ignored, and `nohup` SIGHUP.
        let reset = move || {
            // SAFETY: both calls are safe after a fork, and the limit outlives its call.
            unsafe {
                libc::signal(signal, libc::SIG_DFL);
                libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
            }
            Ok(())
        };
        // SAFETY: `reset` allocates nothing and takes no lock.
        unsafe { command.pre_exec(reset) };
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
