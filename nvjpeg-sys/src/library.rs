use std::error::Error as _;
use std::fmt;
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};

use once_cell::sync::OnceCell;

use crate::functions::Functions;
use crate::{Error, libraryPropertyType, nvjpegStatus_t, search};

/// The major versions whose functions match the generated declarations, newest first.
pub(crate) const MAJOR_VERSIONS: [u32; 2] = [13, 12];

/// The version of a loaded nvJPEG.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Version {
    /// 12 or 13.
    pub major: u32,
    /// The minor version.
    pub minor: u32,
    /// The patch level.
    pub patch: u32,
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.major, self.minor, self.patch)
    }
}

/// A loaded nvJPEG. Its C functions are methods of the same names.
pub struct Library {
    pub(crate) functions: Functions,
    path: PathBuf,
    version: Version,
}

impl Library {
    /// The process's nvJPEG, loaded on first use and never unloaded.
    ///
    /// If `NVJPEG_LIBRARY` is set, it names the file (or its folder) and nothing else is tried.
    /// Otherwise the first of these that holds version 13 or 12 is taken:
    ///
    /// 1. the system loader's path;
    /// 2. `CUDA_HOME` and `CUDA_PATH`;
    /// 3. the toolkit's usual install folders;
    /// 4. the active conda or Python environment, then the Python installations on `PATH`.
    ///
    /// # Errors
    ///
    /// [`Error::NotFound`], which lists what was tried and says what to install.
    pub fn get() -> Result<&'static Self, Error> {
        Self::get_for_driver(u32::MAX)
    }

    /// As [`get`](Self::get), but passes over libraries that are newer than this major version of
    /// CUDA, which is the last that suits the driver and the GPU. It has no such effect once a library is loaded.
    ///
    /// # Errors
    ///
    /// [`Error::NotFound`], which lists what was tried and says what to install.
    pub fn get_for_driver(cuda_major: u32) -> Result<&'static Self, Error> {
        static LOADED: OnceCell<Library> = OnceCell::new();
        LOADED.get_or_try_init(|| {
            let search = search::Search::new(&|name| std::env::var_os(name));
            Self::first_usable(search, cuda_major)
        })
    }

    fn first_usable(search: search::Search, cuda_major: u32) -> Result<Self, Error> {
        let mut tried = Vec::new();
        for path in search.candidates {
            // SAFETY: the file has nvJPEG's name, or the user has named it as nvJPEG.
            match unsafe { Self::open(&path) } {
                Ok(library) if library.version.major <= cuda_major => return Ok(library),
                Ok(library) => tried.push(format!(
                    "{}: version {} is too new; this driver and GPU need {cuda_major}",
                    path.display(),
                    library.version
                )),
                Err(reason) => tried.push(reason),
            }
        }
        tried.extend(search.empty.iter().map(|place| format!("{}: not there", place.display())));
        Err(Error::NotFound { tried })
    }

    /// # Safety
    ///
    /// Loading runs the file's initialisers, and any `nvjpeg*` symbols in it must be nvJPEG's.
    unsafe fn open(path: &Path) -> Result<Self, String> {
        // SAFETY: the caller vouches for the file.
        let loaded = unsafe { libloading::Library::new(path) }.map_err(|error| {
            let reason = error.source().map_or_else(|| error.to_string(), ToString::to_string);
            let name = path.display().to_string();
            if reason.contains(&name) { reason } else { format!("{name}: {reason}") }
        })?;
        // The CUDA runtime inside it registers exit handlers, so it must never be unloaded.
        let loaded = ManuallyDrop::new(loaded);
        // SAFETY: the caller vouches for the symbols, and the library stays loaded for good.
        let functions = unsafe { Functions::load(&loaded) };
        let property = |which| {
            let mut value = 0;
            // SAFETY: the function writes one integer through the pointer.
            let status = unsafe { functions.nvjpegGetProperty?(which, &mut value) };
            (status == nvjpegStatus_t::NVJPEG_STATUS_SUCCESS).then_some(value as u32)
        };
        let (Some(major), Some(minor), Some(patch)) = (
            property(libraryPropertyType::MAJOR_VERSION),
            property(libraryPropertyType::MINOR_VERSION),
            property(libraryPropertyType::PATCH_LEVEL),
        ) else {
            return Err(format!("{}: not nvJPEG (no nvjpegGetProperty)", path.display()));
        };
        let version = Version { major, minor, patch };
        if !MAJOR_VERSIONS.contains(&major) {
            return Err(format!("{}: version {version} is not supported", path.display()));
        }
        Ok(Self { functions, path: path.to_owned(), version })
    }

    /// The version that the library reports.
    pub fn version(&self) -> Version {
        self.version
    }

    /// The file that was loaded: a bare name if the system loader found it.
    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl fmt::Debug for Library {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Library").field("path", &self.path).field("version", &self.version).finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn error_for(file: &str) -> String {
        let search = search::Search { candidates: vec![file.into()], empty: vec!["/empty".into()] };
        Library::first_usable(search, 13).unwrap_err().to_string()
    }

    #[test]
    fn a_missing_library_says_what_was_tried_and_what_to_install() {
        let message = error_for("/nowhere/libnvjpeg.so.13");
        for part in ["/nowhere/libnvjpeg.so.13", "/empty: not there", "pip install nvidia-nvjpeg"] {
            assert!(message.contains(part), "{message}");
        }
    }

    #[test]
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    fn another_library_is_refused_and_its_missing_functions_are_errors() {
        assert!(error_for("libm.so.6").contains("not nvJPEG"));

        // SAFETY: the C maths library is safe to load, and has no `nvjpeg*` symbols.
        let functions = unsafe { Functions::load(&libloading::Library::new("libm.so.6").unwrap()) };
        let version = Version { major: 12, minor: 0, patch: 0 };
        let library = Library { functions, path: PathBuf::new(), version };
        // SAFETY: the function is absent, so nothing is called.
        let error = unsafe { library.nvjpegDestroy(std::ptr::null_mut()) }.unwrap_err();
        assert!(error.to_string().starts_with("nvJPEG 12.0.0 has no function nvjpegDestroy"));
    }
}
