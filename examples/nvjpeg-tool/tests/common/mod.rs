//! Runs the tool without a GPU.

use std::fs;
use std::process::Command;

use nvjpeg::{Codec, EncodeOptions, Engine, HostImage, Layout, PixelFormat};
use tempfile::TempDir;

/// The exit status, stdout and stderr.
pub fn tool(folder: &TempDir, arguments: &str) -> (i32, String, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_nvjpeg-tool"));
    let output = command
        .current_dir(folder)
        .env("CUDA_VISIBLE_DEVICES", "")
        .args(arguments.split(' '))
        .output()
        .unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

/// A folder with a 40×30 JPEG under each name.
pub fn folder_with(names: &[&str]) -> TempDir {
    let image = HostImage::from_vec(
        [10, 120, 240].repeat(1200),
        Layout::new(40, 30, PixelFormat::Rgb).unwrap(),
    )
    .unwrap();
    let jpeg = Codec::builder()
        .engine(Engine::Cpu)
        .build()
        .unwrap()
        .encode(image, &EncodeOptions::new())
        .unwrap();
    let folder = TempDir::new().unwrap();
    for path in names.iter().map(|name| folder.path().join(name)) {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, &jpeg).unwrap();
    }
    folder
}
