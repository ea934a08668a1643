//! `-` and `--stdout`.

mod common;

use std::fs::{self, File};
use std::process::{Command, Output};

use common::{folder_with, tool};
use nvjpeg::Info;
use tempfile::TempDir;

fn piped(folder: &TempDir, input: &str, arguments: &str) -> Output {
    Command::new(env!("CARGO_BIN_EXE_nvjpeg-tool"))
        .current_dir(folder)
        .env("CUDA_VISIBLE_DEVICES", "")
        .args(arguments.split(' '))
        .stdin(File::open(folder.path().join(input)).unwrap())
        .output()
        .unwrap()
}

#[test]
fn standard_output_gets_the_file_and_nothing_else() {
    let folder = folder_with(&["a.jpg"]);
    let done = piped(&folder, "a.jpg", "convert - --stdout --rotate 90 --fit 15x");
    assert_eq!((done.status.code(), &done.stderr[..]), (Some(0), &[][..]));
    assert_eq!(Info::read(&done.stdout).unwrap().upright_size(), (15, 20));
    assert!(piped(&folder, "a.jpg", "convert - --out out --rotate 90 --fit 15x").status.success());
    assert_eq!(fs::read(folder.path().join("out/stdin.jpg")).unwrap(), done.stdout);

    fs::write(folder.path().join("a.png"), piped(&folder, "a.jpg", "decode - --stdout").stdout)
        .unwrap();
    let jpeg = piped(&folder, "a.png", "encode - --stdout").stdout;
    assert_eq!(Info::read(&jpeg).unwrap().upright_size(), (40, 30));
    assert!(piped(&folder, "a.jpg", "info -").stdout.starts_with(b"-: 40x30"));

    fs::write(folder.path().join("a.txt"), "no picture").unwrap();
    for (input, flags) in [("a.txt", ""), ("a.jpg", " --max-input-bytes 100")] {
        let failed = piped(&folder, input, &format!("convert - --stdout{flags}"));
        assert_eq!((failed.status.code(), failed.stdout.len()), (Some(1), 0));
        assert!(failed.stderr.starts_with(b"error: -: "));
    }
}

#[test]
fn flags_that_cannot_be_met_are_usage_errors() {
    let folder = folder_with(&["a.jpg", "b.jpg"]);
    for arguments in [
        "convert a.jpg b.jpg --stdout",
        "convert a.jpg --stdout --out out",
        "convert a.jpg",
        "convert - - --out out",
        "convert a.jpg --out out --fit x",
        "convert a.jpg --out out --cover 9x",
        "convert a.jpg --out out --fit 9x9 --cover 9x9",
        "convert a.jpg --out out --rotate 45",
        "convert a.jpg --out out --filter box",
        "convert a.jpg --out out --window 40,0",
        "convert a.jpg --out out --lossless --progressive",
        "encode a.jpg --out out --precision 17",
        "encode a.jpg --out out --background red",
        "decode a.jpg --out out --strict --allow-damaged",
    ] {
        let (status, out, errors) = tool(&folder, arguments);
        assert!(
            status == 2 && out.is_empty() && errors.starts_with("error: "),
            "{arguments}: {errors}"
        );
    }
}
