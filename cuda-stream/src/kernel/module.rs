use std::ffi::{CStr, CString, c_void};
use std::sync::Arc;
use std::{fmt, ptr};

use super::nvrtc;
use crate::context::Context;
use crate::driver::{Handle, call, sys};
use crate::tracker::Tracker;
use crate::{Device, Error, ErrorKind, Result};

/// Unloads the code when dropped.
struct Code {
    raw: Handle<sys::CUmod_st>,
    context: Arc<Context>,
}

impl Drop for Code {
    fn drop(&mut self) {
        if let Ok(_current) = self.context.enter() {
            // SAFETY: no `Kernel` of it is left, and its launches are complete.
            let _ = unsafe { call!(cuModuleUnload(self.raw.0)) };
        }
    }
}

pub(super) struct Loaded {
    /// The waiter gets a second reference on drop, so that the code outlives its launches.
    code: Arc<Code>,
    /// Each launch reads the module.
    pub launches: Tracker,
}

impl Loaded {
    pub fn context(&self) -> &Context {
        &self.code.context
    }
}

impl Drop for Loaded {
    fn drop(&mut self) {
        self.launches.release_when_idle(Box::new(self.code.clone()));
    }
}

/// Compiled kernels on a device. It stays loaded until its kernels are dropped and have finished.
#[derive(Clone)]
pub struct Module(Arc<Loaded>);

/// A kernel that [`Stream::launch`](crate::Stream::launch) can run.
#[derive(Clone)]
pub struct Kernel {
    pub(super) raw: Handle<sys::CUfunc_st>,
    pub(super) module: Arc<Loaded>,
}

pub(super) fn c_string(text: &str, what: &str) -> Result<CString> {
    CString::new(text).map_err(|_| Error::invalid(format!("{what} holds a NUL character")))
}

impl Device {
    /// Loads PTX, which the driver compiles for this GPU and caches on disk.
    ///
    /// # Errors
    ///
    /// [`Compile`](ErrorKind::Compile), with the driver's log, if it is malformed or too new.
    pub fn load_ptx(&self, ptx: &str) -> Result<Module> {
        // The driver would read a binary image by the lengths in its header, past the string's end.
        if ptx.starts_with("\x7fELF") || !ptx.contains(".version") {
            return Err(Error::new(
                ErrorKind::Compile,
                "this is not PTX: it has no `.version` line",
            ));
        }
        let ptx = c_string(ptx, "the PTX")?;
        // SAFETY: it is NUL-terminated text.
        unsafe { self.load_image(ptx.as_ptr().cast()) }
    }

    /// Loads machine code, as `nvcc --cubin` or `nvcc --fatbin` writes it. That takes milliseconds,
    /// where the first load of PTX can take seconds.
    ///
    /// # Errors
    ///
    /// [`Compile`](ErrorKind::Compile) if it has no code for this GPU.
    ///
    /// # Safety
    ///
    /// `image` must be a whole cubin or fatbin: the driver reads as far as its headers say.
    pub unsafe fn load_binary(&self, image: &[u8]) -> Result<Module> {
        // Its headers have 64-bit fields, and `include_bytes!` promises no alignment.
        let aligned = bytemuck::pod_collect_to_vec::<u8, u64>(image);
        // SAFETY: the caller vouches for it.
        unsafe { self.load_image(aligned.as_ptr().cast()) }
    }

    /// # Safety
    ///
    /// `image` must point to NUL-terminated PTX, or to a whole cubin or fatbin.
    unsafe fn load_image(&self, image: *const c_void) -> Result<Module> {
        use sys::CUjit_option::{CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
        let _current = self.context().enter()?;
        let mut log = vec![0u8; 16 << 10];
        let mut options = [CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
        let mut values =
            [log.as_mut_ptr().cast::<c_void>(), ptr::without_provenance_mut(log.len() - 1)];
        let mut raw = ptr::null_mut();
        // SAFETY: the caller vouches for the image, of which the driver makes its own copy. The log
        // has the size that the options give.
        let loaded = unsafe {
            call!(cuModuleLoadDataEx(&mut raw, image, 2, options.as_mut_ptr(), values.as_mut_ptr()))
        };
        if let Err(error) = loaded {
            let log = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy();
            return Err(if log.is_empty() {
                error
            } else {
                Error::new(ErrorKind::Compile, format!("{error}\n{log}"))
            });
        }
        let code = Arc::new(Code { raw: Handle(raw), context: self.context().clone() });
        Ok(Module(Arc::new(Loaded { code, launches: Tracker::default() })))
    }

    /// Compiles CUDA C for this GPU with NVRTC, and loads it. Declare kernels `extern "C"`.
    ///
    /// NVRTC is taken from `NVRTC_LIBRARY`, the loader's path, `CUDA_HOME`, `CUDA_PATH`,
    /// `CONDA_PREFIX` or `/usr/local/cuda`. To spare users that install, ship PTX instead.
    ///
    /// # Errors
    ///
    /// [`Unavailable`](ErrorKind::Unavailable) without NVRTC, and
    /// [`Compile`](ErrorKind::Compile), with the compiler's log, if the source is wrong.
    pub fn compile(&self, source: &str) -> Result<Module> {
        self.load_ptx(&nvrtc::compile(source, self.properties()?.compute_capability)?)
    }
}

impl Module {
    /// The kernel of this name.
    ///
    /// # Errors
    ///
    /// If there is none.
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        let c_name = c_string(name, "the kernel's name")?;
        let _current = self.0.context().enter()?;
        let mut raw = ptr::null_mut();
        // SAFETY: the module is loaded, the name is NUL-terminated, and it writes one handle.
        match unsafe { call!(cuModuleGetFunction(&mut raw, self.0.code.raw.0, c_name.as_ptr())) } {
            Ok(()) => Ok(Kernel { raw: Handle(raw), module: self.0.clone() }),
            Err(error)
                if error.driver_code() == Some(sys::CUresult::CUDA_ERROR_NOT_FOUND as u32) =>
            {
                Err(Error::invalid(format!(
                    "the module has no kernel {name:?}; is it declared `extern \"C\"`?"
                )))
            }
            Err(error) => Err(error),
        }
    }
}

impl Kernel {
    /// Lets launches ask for up to `bytes` of dynamic shared memory. Without this, 48 KiB is the most.
    ///
    /// # Errors
    ///
    /// If the GPU does not have that much.
    pub fn allow_shared_memory(&self, bytes: u32) -> Result<()> {
        let _current = self.module.context().enter()?;
        let attribute = sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        // SAFETY: the function's module is loaded.
        unsafe {
            call!(cuFuncSetAttribute(self.raw.0, attribute, bytes.try_into().unwrap_or(i32::MAX)))
        }
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Module").field("device", &self.0.context().ordinal).finish()
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Kernel").field("device", &self.module.context().ordinal).finish()
    }
}
