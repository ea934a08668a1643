//! Builds the stand-in as `libcuda.so.1`. Stable Cargo cannot depend on another package's cdylib.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

fn main() {
    println!("cargo::rerun-if-changed=../src");
    let variable = |name| env::var(name).expect("Cargo sets it");
    if variable("CARGO_CFG_TARGET_OS") != "linux" || variable("TARGET") != variable("HOST") {
        return;
    }
    let library = Path::new(&variable("OUT_DIR")).join("libcuda.so.1");
    let status = Command::new(variable("RUSTC"))
        .args(["../src/lib.rs", "--crate-name=cuda", "--crate-type=cdylib", "--edition=2024"])
        .args(["-Copt-level=2", "-Coverflow-checks=on", "-o"])
        .arg(&library)
        .status()
        .expect("rustc starts");
    assert!(status.success(), "the stand-in does not compile");

    // cudarc asks for this name first, and must get the same file.
    let link = library.with_file_name("libcuda.so");
    let _ = fs::remove_file(&link);
    fs::hard_link(library, link).expect("the build folder is writable");
}
