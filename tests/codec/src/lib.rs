//! What the tests of `nvjpeg`, its examples and its fuzzer share: pictures that do not come from the
//! code under test, damage to do to them, and the kernels for the stand-in driver.

pub mod damage;
pub mod metadata;
pub mod pictures;
pub mod seeded;

use std::path::PathBuf;

use cuda_stand_in_harness::{StandIn, compile_cpp};

const PACKAGE: &str = env!("CARGO_MANIFEST_DIR");

/// The library with which the stand-in runs these kernels of CUDA C++ on the CPU.
pub fn emulate(cuda: &str, kernels: &[&str]) -> PathBuf {
    let mut source = format!("#include \"{PACKAGE}/src/emulation/cuda.h\"\n{cuda}\n");
    source.extend(kernels.iter().map(|name| format!("BIND({name})\n")));
    compile_cpp("libkernels.so", &source)
}

/// The stand-in driver, with nvjpeg's kernels running on the CPU.
pub fn stand_in() -> StandIn {
    let modules = [
        "pixels/gpu/plain",
        "pixels/gpu/altered",
        "pixels/gpu/pixels",
        "pixels/gpu/deep",
        "pixels/gpu/fetch",
        "pixels/gpu/steps/steps",
        "engines/native/decode/decode",
        "engines/native/decode/progressive",
        "engines/native/encode/encode",
        "engines/native/encode/compact/analyse",
        "engines/native/encode/compact/compact",
        "engines/native/encode/depth",
        "engines/native/encode/fit",
        "engines/native/encode/frames/frames",
        "engines/native/encode/progression",
    ];
    // A real nvJPEG cannot work with the stand-in.
    let mut stand_in = StandIn::new().env("NVJPEG_LIBRARY", "/none");
    for module in modules {
        let stem = format!("{PACKAGE}/../../nvjpeg/src/{module}");
        let name = module.rsplit('/').next().unwrap_or(module);
        let ptx = std::fs::read_to_string(format!("{PACKAGE}/../../nvjpeg/kernels/{name}.ptx"))
            .expect("the PTX is checked in");
        let entries = ptx.split(".entry ").skip(1);
        let kernels = Vec::from_iter(entries.filter_map(|entry| entry.split('(').next()));
        stand_in = stand_in.kernels(emulate(&format!("#include \"{stem}.cu\""), &kernels));
    }
    stand_in
}
