//! Where NVRTC and the toolkit's headers are installed.

use std::env;
use std::ffi::c_void;
use std::path::{Path, PathBuf};

fn roots() -> Vec<PathBuf> {
    let named = ["CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"].into_iter().filter_map(env::var_os);
    let roots = named.map(PathBuf::from).chain(["/usr/local/cuda".into()]);
    roots.filter(|root| root.is_absolute()).collect()
}

/// The files to try for NVRTC. `newest` is the last major version that may be loaded.
pub(super) fn nvrtc_files(newest: u32) -> Vec<PathBuf> {
    if let Some(file) = env::var_os("NVRTC_LIBRARY") {
        return vec![file.into()];
    }
    let mut files = Vec::new();
    for major in (12..=newest).rev() {
        let name = if cfg!(windows) {
            format!("nvrtc64_{major}0_0.dll")
        } else {
            format!("libnvrtc.so.{major}")
        };
        files.push(PathBuf::from(&name));
        for root in roots() {
            let inside =
                ["lib64", "lib", "bin", "bin/x64"].map(|folder| root.join(folder).join(&name));
            files.extend(inside.into_iter().filter(|file| file.is_file()));
        }
    }
    files
}

/// The folders of the toolkit's headers. Those beside NVRTC's `library` come first, since they are
/// of its version.
pub(super) fn include_paths(library: Option<&Path>) -> Vec<PathBuf> {
    // Debian has it two folders below the root, and the others one.
    let above = library.iter().flat_map(|file| file.ancestors().skip(2).take(2));
    let mut roots = above.map(Path::to_owned).chain(roots());
    let Some(include) = roots.find_map(|root| headers_in(&root)) else { return Vec::new() };
    // From CUDA 13 on, the C++ libraries have a folder of their own.
    let cccl = include.join("cccl");
    [include, cccl].into_iter().filter(|folder| folder.is_dir()).collect()
}

fn headers_in(root: &Path) -> Option<PathBuf> {
    // The toolkit's layout, conda's on each processor, and pip's for CUDA 12.
    let layouts = [
        "include",
        "targets/x86_64-linux/include",
        "targets/sbsa-linux/include",
        "Library/include",
        "cuda_runtime/include",
    ];
    layouts
        .into_iter()
        .map(|layout| root.join(layout))
        .find(|folder| folder.join("cuda_fp16.h").is_file())
}

/// The library that holds `function`.
#[cfg(unix)]
pub(super) fn file_of(function: *const c_void) -> Option<PathBuf> {
    use std::ffi::{CStr, OsStr};
    use std::os::unix::ffi::OsStrExt;
    // SAFETY: the structure is only pointers, for which zero is valid. `dladdr` fills it, with a
    // name that lives as long as the library, which is never unloaded.
    let name = unsafe {
        let mut found: libc::Dl_info = std::mem::zeroed();
        let is_found = libc::dladdr(function, &mut found) != 0 && !found.dli_fname.is_null();
        is_found.then(|| CStr::from_ptr(found.dli_fname))?
    };
    Path::new(OsStr::from_bytes(name.to_bytes())).canonicalize().ok()
}

/// The toolkit's installer sets `CUDA_PATH` there.
#[cfg(not(unix))]
pub(super) fn file_of(_function: *const c_void) -> Option<PathBuf> {
    env::var_os("NVRTC_LIBRARY").map(PathBuf::from)
}
