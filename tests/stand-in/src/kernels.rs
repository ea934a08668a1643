//! Host versions of kernels, from the libraries in `CUDA_STAND_IN_KERNELS`.

use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::sync::LazyLock;
use std::{env, mem, ptr};

use crate::history::Region;
use crate::status::violation;

const RTLD_NOW: c_int = 2;

unsafe extern "C" {
    fn dlopen(file: *const c_char, flags: c_int) -> *mut c_void;
    fn dlsym(library: *mut c_void, name: *const c_char) -> *mut c_void;
    fn dlerror() -> *const c_char;
}

type Parameters = *const *const c_void;
type Run = unsafe extern "C" fn(&[u32; 3], &[u32; 3], Parameters);
type Accesses = unsafe extern "C" fn(Parameters, extern "C" fn(usize, usize, c_int));

static LIBRARIES: LazyLock<Vec<usize>> = LazyLock::new(|| {
    let list = env::var_os("CUDA_STAND_IN_KERNELS").unwrap_or_default();
    let open = |path: std::path::PathBuf| {
        let file = CString::new(path.as_os_str().as_bytes()).expect("a variable holds no NUL");
        // SAFETY: the name is NUL-terminated, and after a failure `dlerror` returns a C string.
        unsafe {
            match dlopen(file.as_ptr(), RTLD_NOW) as usize {
                0 => violation!("cannot load kernels: {:?}", CStr::from_ptr(dlerror())),
                library => library,
            }
        }
    };
    env::split_paths(&list).filter(|path| !path.as_os_str().is_empty()).map(open).collect()
});

fn symbol(kernel: &str, suffix: &str) -> Option<*mut c_void> {
    let name = CString::new(format!("{kernel}_{suffix}")).ok()?;
    // SAFETY: the libraries are never closed, and the name is NUL-terminated.
    let find = |&library| unsafe { dlsym(library as *mut c_void, name.as_ptr()) };
    LIBRARIES.iter().map(find).find(|address| !address.is_null())
}

/// The address and the size of a module's variable.
pub fn variable(name: &str) -> Option<[usize; 2]> {
    // SAFETY: the symbol has the type in this crate's documentation.
    symbol(name, "variable").map(|found| unsafe { found.cast::<[usize; 2]>().read() })
}

pub struct HostKernel {
    pub sizes: Vec<usize>,
    run: Run,
    accesses: Option<Accesses>,
}

impl HostKernel {
    pub fn find(name: &str) -> Option<Self> {
        let (sizes, run) = (symbol(name, "parameter_sizes")?.cast::<u32>(), symbol(name, "run")?);
        // SAFETY: the symbols have the types in this crate's documentation; the sizes end in 0.
        unsafe {
            Some(Self {
                sizes: (0..).map(|i| *sizes.add(i) as usize).take_while(|&size| size > 0).collect(),
                run: mem::transmute::<*mut c_void, Run>(run),
                accesses: symbol(name, "accesses")
                    .map(|f| mem::transmute::<*mut c_void, Accesses>(f)),
            })
        }
    }

    /// Copies the parameters' values, as a launch does.
    ///
    /// # Safety
    ///
    /// `parameters` must point to a pointer to a value for each of the kernel's parameters.
    pub unsafe fn bind(&self, parameters: Parameters) -> Launch {
        let copy = |(index, &size): (usize, &usize)| {
            let mut value = vec![0u128; size.div_ceil(16)];
            // SAFETY: the caller vouches for the source, and `value` has at least `size` bytes.
            unsafe {
                let source = parameters.add(index).read().cast::<u8>();
                ptr::copy_nonoverlapping(source, value.as_mut_ptr().cast(), size);
            }
            value
        };
        let values = self.sizes.iter().enumerate().map(copy).collect();
        Launch { values, run: self.run, accesses: self.accesses }
    }
}

pub struct Launch {
    /// As `u128`s, to be aligned for any parameter.
    values: Vec<Vec<u128>>,
    run: Run,
    accesses: Option<Accesses>,
}

impl Launch {
    fn pointers(&self) -> Vec<*const c_void> {
        self.values.iter().map(|value| value.as_ptr().cast()).collect()
    }

    /// The regions that the kernel declares, and whether it writes each.
    pub fn accesses(&self) -> Vec<(Region, bool)> {
        thread_local!(static DECLARED: RefCell<Vec<(Region, bool)>> = RefCell::default());
        extern "C" fn declare(start: usize, bytes: usize, writes: c_int) {
            DECLARED.with_borrow_mut(|list| list.push((Region::linear(start, bytes), writes != 0)));
        }
        if let Some(accesses) = self.accesses {
            // SAFETY: there is a value of the declared size for each parameter.
            unsafe { accesses(self.pointers().as_ptr(), declare) };
        }
        DECLARED.take()
    }

    pub fn run(&self, grid: [u32; 3], block: [u32; 3]) {
        // SAFETY: there is a value for each parameter, and the launch's caller vouched for them.
        unsafe { (self.run)(&grid, &block, self.pointers().as_ptr()) }
    }
}
