//! CUDA C to PTX, through NVIDIA's run-time compiler where it is installed.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::path::PathBuf;
use std::sync::OnceLock;
use std::{env, ptr};

use super::module::c_string;
use crate::{Error, ErrorKind, Result, driver};

type Program = *mut c_void;
type Names = *const *const c_char;
type Create =
    unsafe extern "C" fn(*mut Program, *const c_char, *const c_char, c_int, Names, Names) -> c_int;
type Compile = unsafe extern "C" fn(Program, c_int, Names) -> c_int;
type Destroy = unsafe extern "C" fn(*mut Program) -> c_int;
type Get<T> = unsafe extern "C" fn(Program, *mut T) -> c_int;
type Query = unsafe extern "C" fn(*mut c_int) -> c_int;

fn unavailable(reason: impl std::fmt::Display) -> Error {
    let advice =
        "Install the CUDA toolkit or conda-forge's `cuda-nvrtc`, or set NVRTC_LIBRARY to its file";
    Error::new(ErrorKind::Unavailable, format!("cannot load NVRTC ({reason}). {advice}"))
}

/// `newest` is the last major version that may be loaded.
fn load(newest: u32) -> Result<libloading::Library> {
    if let Some(file) = env::var_os("NVRTC_LIBRARY") {
        return driver::open_library(&[file]).map_err(unavailable);
    }
    let roots = ["CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"].into_iter().filter_map(env::var_os);
    let roots: Vec<PathBuf> = roots.map(PathBuf::from).chain(["/usr/local/cuda".into()]).collect();
    let mut files = Vec::new();
    for major in (12..=newest).rev() {
        let name = if cfg!(windows) {
            format!("nvrtc64_{major}0_0.dll")
        } else {
            format!("libnvrtc.so.{major}")
        };
        files.push(PathBuf::from(&name));
        let folders = roots
            .iter()
            .flat_map(|root| ["lib64", "lib", "bin", "bin/x64"].map(|folder| root.join(folder)));
        files.extend(
            folders
                .map(|folder| folder.join(&name))
                .filter(|file| file.is_absolute() && file.is_file()),
        );
    }
    driver::open_library(&files).map_err(unavailable)
}

pub(super) fn compile(source: &str, (major, minor): (u32, u32)) -> Result<String> {
    static LOADED: [OnceLock<Result<libloading::Library>>; 2] = [const { OnceLock::new() }; 2];
    // CUDA 13 dropped the GPUs before Turing, and a driver cannot load a newer version's PTX.
    let is_old = (major, minor) < (7, 5);
    let newest = if is_old { 12 } else { driver::get()?.version.0.max(12) };
    let nvrtc = LOADED[usize::from(is_old)].get_or_init(|| load(newest));
    let nvrtc = nvrtc.as_ref().map_err(Error::clone)?;
    let source = c_string(source, "the source")?;

    // SAFETY: the signatures are those of nvrtc.h. Strings are NUL-terminated, each buffer has the
    // size that NVRTC reported for it, and the program is destroyed once, after its last use.
    unsafe {
        let query = |name: &str| nvrtc.get::<Query>(name).map_err(unavailable);
        let mut count = 0;
        query("nvrtcGetNumSupportedArchs")?(&mut count);
        let mut known = vec![0; count as usize];
        query("nvrtcGetSupportedArchs")?(known.as_mut_ptr());
        // PTX for an older GPU runs on a newer one that this NVRTC does not know.
        let wanted = (major * 10 + minor) as c_int;
        let target = known.into_iter().filter(|&arch| arch <= wanted).max().unwrap_or(wanted);
        let option = c_string(&format!("--gpu-architecture=compute_{target}"), "an option")?;

        let create = nvrtc.get::<Create>("nvrtcCreateProgram").map_err(unavailable)?;
        let compile = nvrtc.get::<Compile>("nvrtcCompileProgram").map_err(unavailable)?;
        let destroy = nvrtc.get::<Destroy>("nvrtcDestroyProgram").map_err(unavailable)?;
        let mut program = ptr::null_mut();
        let status = create(
            &mut program,
            source.as_ptr(),
            c"kernel.cu".as_ptr(),
            0,
            ptr::null(),
            ptr::null(),
        );
        if status != 0 {
            return Err(Error::other(format!("nvrtcCreateProgram returned {status}")));
        }
        let text = |getter: &str| {
            let mut size = 0;
            nvrtc.get::<Get<usize>>(format!("{getter}Size")).map_err(unavailable)?(
                program, &mut size,
            );
            let mut bytes = vec![0u8; size + 1];
            nvrtc.get::<Get<u8>>(getter).map_err(unavailable)?(program, bytes.as_mut_ptr());
            Ok(CStr::from_bytes_until_nul(&bytes)
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned())
        };
        let ptx = match compile(program, 1, &option.as_ptr()) {
            0 => text("nvrtcGetPTX"),
            _ => text("nvrtcGetProgramLog").and_then(|log| {
                Err(Error::new(ErrorKind::Compile, format!("the CUDA C does not compile:\n{log}")))
            }),
        };
        destroy(&mut program);
        ptx
    }
}
