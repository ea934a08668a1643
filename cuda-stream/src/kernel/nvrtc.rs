//! NVIDIA's run-time compiler, where it is installed.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::path::PathBuf;
use std::sync::OnceLock;
use std::{fmt, ptr};

use super::module::c_string;
use super::toolkit;
use crate::{Error, ErrorKind, Result, driver};

type Raw = *mut c_void;
type Text = *const c_char;
type Getter<T> = unsafe extern "C" fn(Raw, *mut T) -> c_int;

fn unavailable(reason: impl fmt::Display) -> Error {
    let advice =
        "Install the CUDA toolkit or conda-forge's `cuda-nvrtc`, or set NVRTC_LIBRARY to its file";
    Error::new(ErrorKind::Unavailable, format!("cannot load NVRTC ({reason}). {advice}"))
}

macro_rules! functions {
    ($($name:ident($($type:ty),*);)*) => {
        #[allow(non_snake_case)]
        struct Functions {
            $($name: unsafe extern "C" fn($($type),*) -> c_int,)*
            _library: libloading::Library,
        }

        impl Functions {
            fn find(library: libloading::Library) -> Result<Self> {
                Ok(Self {
                    // SAFETY: the signature is the one in nvrtc.h, and `self` keeps the library loaded.
                    $($name: *unsafe { library.get(stringify!($name)) }.map_err(|error| unavailable(driver::reason(&error)))?,)*
                    _library: library,
                })
            }
        }
    };
}

functions! {
    nvrtcVersion(*mut c_int, *mut c_int);
    nvrtcGetNumSupportedArchs(*mut c_int);
    nvrtcGetSupportedArchs(*mut c_int);
    nvrtcCreateProgram(*mut Raw, Text, Text, c_int, *const Text, *const Text);
    nvrtcDestroyProgram(*mut Raw);
    nvrtcAddNameExpression(Raw, Text);
    nvrtcCompileProgram(Raw, c_int, *const Text);
    nvrtcGetLoweredName(Raw, Text, *mut Text);
    nvrtcGetProgramLogSize(Raw, *mut usize);
    nvrtcGetProgramLog(Raw, *mut u8);
    nvrtcGetCUBINSize(Raw, *mut usize);
    nvrtcGetCUBIN(Raw, *mut u8);
    nvrtcGetPTXSize(Raw, *mut usize);
    nvrtcGetPTX(Raw, *mut u8);
}

fn check(status: c_int, doing: &str) -> Result<()> {
    if status == 0 { Ok(()) } else { Err(Error::other(format!("NVRTC returned {status} {doing}"))) }
}

fn pointers(texts: &[CString]) -> Vec<Text> {
    texts.iter().map(|text| text.as_ptr()).collect()
}

pub(super) struct Nvrtc {
    functions: Functions,
    /// As ten times the major version plus the minor.
    architectures: Vec<c_int>,
    pub include_paths: Vec<PathBuf>,
    /// NVRTC opens this by its bare name, which fails outside the loader's path unless it is loaded.
    _builtins: Option<libloading::Library>,
}

impl Nvrtc {
    pub fn for_capability(capability: (u32, u32)) -> Result<&'static Self> {
        static LOADED: [OnceLock<Result<Nvrtc>>; 2] = [const { OnceLock::new() }; 2];
        // CUDA 13 dropped the GPUs before Turing, and a driver loads no newer major version's code.
        let is_old = capability < (7, 5);
        let newest = if is_old { 12 } else { driver::get()?.version.0.max(12) };
        LOADED[usize::from(is_old)]
            .get_or_init(|| Self::load(newest))
            .as_ref()
            .map_err(Error::clone)
    }

    fn load(newest: u32) -> Result<Self> {
        let library = driver::open_library(&toolkit::nvrtc_files(newest)).map_err(unavailable)?;
        let functions = Functions::find(library)?;
        let mut count = 0;
        // SAFETY: it writes one integer.
        let counted = unsafe { (functions.nvrtcGetNumSupportedArchs)(&mut count) };
        check(counted, "counting its targets")?;
        let mut architectures = vec![0; count as usize];
        // SAFETY: it writes as many as it has just counted.
        let listed = unsafe { (functions.nvrtcGetSupportedArchs)(architectures.as_mut_ptr()) };
        check(listed, "listing its targets")?;

        let (mut major, mut minor) = (0, 0);
        // SAFETY: it writes two integers.
        check(unsafe { (functions.nvrtcVersion)(&mut major, &mut minor) }, "giving its version")?;
        let name = if cfg!(windows) {
            format!("nvrtc-builtins64_{major}{minor}.dll")
        } else {
            format!("libnvrtc-builtins.so.{major}.{minor}")
        };
        let file = toolkit::file_of(functions.nvrtcVersion as *const c_void);
        let _builtins =
            file.as_ref().and_then(|file| driver::open_library(&[file.with_file_name(name)]).ok());
        let include_paths = toolkit::include_paths(file.as_deref());
        Ok(Self { functions, architectures, include_paths, _builtins })
    }

    /// Machine code if it knows the GPU, since a driver refuses PTX from a newer NVRTC than itself.
    /// Otherwise it is older than the driver, and PTX for an older GPU will do.
    pub fn target(&self, (major, minor): (u32, u32)) -> String {
        let wanted = (major * 10 + minor) as c_int;
        match self.architectures.iter().filter(|&&known| known <= wanted).max() {
            Some(&older) if older < wanted => format!("compute_{older}"),
            _ => format!("sm_{wanted}"),
        }
    }

    /// `headers` are pairs of a name and a text.
    pub fn program(&self, source: &str, headers: &[(String, String)]) -> Result<Program<'_>> {
        let source = c_string(source, "the source")?;
        let (mut names, mut texts) = (Vec::new(), Vec::new());
        for (name, text) in headers {
            names.push(c_string(name, "a header's name")?);
            texts.push(c_string(text, "a header")?);
        }
        let mut raw = ptr::null_mut();
        // SAFETY: all texts are NUL-terminated, both lists have the given length, and it copies them.
        let status = unsafe {
            (self.functions.nvrtcCreateProgram)(
                &mut raw,
                source.as_ptr(),
                c"kernel.cu".as_ptr(),
                headers.len() as c_int,
                pointers(&texts).as_ptr(),
                pointers(&names).as_ptr(),
            )
        };
        check(status, "taking the source")?;
        Ok(Program { functions: &self.functions, raw })
    }
}

pub(super) struct Program<'a> {
    functions: &'a Functions,
    raw: Raw,
}

impl Program<'_> {
    /// Returns a cubin or, if the target is virtual, NUL-terminated PTX.
    pub fn compile(&self, options: &[CString], expressions: &[CString]) -> Result<Vec<u8>> {
        let functions = self.functions;
        for expression in expressions {
            // SAFETY: the program is live, and the text is NUL-terminated.
            let added =
                unsafe { (functions.nvrtcAddNameExpression)(self.raw, expression.as_ptr()) };
            check(added, "taking a name")?;
        }
        let count = options.len() as c_int;
        // SAFETY: the program is live, and there are `count` NUL-terminated options.
        if unsafe { (functions.nvrtcCompileProgram)(self.raw, count, pointers(options).as_ptr()) }
            != 0
        {
            let log =
                self.output(functions.nvrtcGetProgramLogSize, functions.nvrtcGetProgramLog)?;
            let log = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy();
            return Err(Error::new(
                ErrorKind::Compile,
                format!("the CUDA C does not compile:\n{log}"),
            ));
        }
        let cubin = self.output(functions.nvrtcGetCUBINSize, functions.nvrtcGetCUBIN)?;
        if !cubin.is_empty() {
            return Ok(cubin);
        }
        match self.output(functions.nvrtcGetPTXSize, functions.nvrtcGetPTX)? {
            ptx if ptx.len() > 1 && ptx.ends_with(&[0]) => Ok(ptx),
            _ => Err(Error::new(ErrorKind::Compile, "these options give neither a cubin nor PTX")),
        }
    }

    /// The mangled name of an expression that was given to [`compile`](Self::compile).
    pub fn symbol(&self, expression: &CStr) -> Result<CString> {
        let mut symbol = ptr::null();
        // SAFETY: the program is live. On success it writes a pointer to a C string of the program's.
        unsafe {
            let found =
                (self.functions.nvrtcGetLoweredName)(self.raw, expression.as_ptr(), &mut symbol);
            check(found, "mangling a name")?;
            Ok(CStr::from_ptr(symbol).to_owned())
        }
    }

    fn output(&self, measure: Getter<usize>, read: Getter<u8>) -> Result<Vec<u8>> {
        let mut size = 0;
        // SAFETY: the program is live, and it writes one size.
        check(unsafe { measure(self.raw, &mut size) }, "measuring its output")?;
        let mut bytes = vec![0; size];
        if size > 0 {
            // SAFETY: the two functions are a pair, so it writes the size that was just given.
            check(unsafe { read(self.raw, bytes.as_mut_ptr()) }, "giving its output")?;
        }
        Ok(bytes)
    }
}

impl Drop for Program<'_> {
    fn drop(&mut self) {
        // SAFETY: this is the only owner.
        unsafe { (self.functions.nvrtcDestroyProgram)(&mut self.raw) };
    }
}
