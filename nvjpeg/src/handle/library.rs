//! Calls into nvJPEG, and the objects that it makes.

use std::ptr;

use cuda_stream::{Device, Properties};
use nvjpeg_sys::{Library, nvjpegImage_t, nvjpegStatus_t};

use super::Handle;
use crate::process::exit;
use crate::{Error, ErrorKind, Layout, Result};

/// Calls an nvJPEG function, and names it in the error. Needs an `unsafe` block around it.
macro_rules! call {
    ($library:expr, $function:ident($($argument:expr),* $(,)?)) => {{
        static FIRST_USE: std::sync::Once = std::sync::Once::new();
        let outcome = $crate::process::exit::delay_for(|| $library.$function($($argument),*));
        $crate::process::exit::go_first(&FIRST_USE);
        $crate::handle::library::check(stringify!($function), outcome)
    }};
}
pub(super) use call;

pub(super) fn check(
    function: &str,
    outcome: Result<nvjpegStatus_t, nvjpeg_sys::Error>,
) -> Result<()> {
    let status = outcome.map_err(unavailable)?.0;
    let (kind, meaning) = match status {
        0 => return Ok(()),
        2 => (ErrorKind::Device, "invalid parameter"),
        3 => (ErrorKind::Malformed, "bad JPEG"),
        4 => (ErrorKind::Unsupported, "JPEG not supported"),
        5 => (ErrorKind::OutOfMemory, "allocation failed"),
        6 => (ErrorKind::Device, "execution failed"),
        7 => (ErrorKind::Unavailable, "not on this GPU"),
        9 => (ErrorKind::Unsupported, "not implemented"),
        10 => (ErrorKind::Malformed, "incomplete bitstream"),
        _ => (ErrorKind::Device, "internal error"),
    };
    Err(Error::new(kind, format!("{function} failed with status {status} ({meaning})")))
}

fn unavailable(error: nvjpeg_sys::Error) -> Error {
    Error::new(ErrorKind::Unavailable, error.to_string()).caused_by(error.clone())
}

/// The last major version for a GPU of this compute capability: CUDA 13 dropped those before Turing.
fn newest_for(compute_capability: (u32, u32)) -> u32 {
    if compute_capability < (7, 5) { 12 } else { u32::MAX }
}

/// The library for the driver, and for `gpu` or else the newest that there is.
pub(super) fn load(gpu: Option<&Properties>) -> Result<&'static Library> {
    let capability = gpu.map(|gpu| gpu.compute_capability).or_else(|| {
        let all = (0..Device::count().ok()?).filter_map(|ordinal| Properties::of(ordinal).ok());
        all.map(|gpu| gpu.compute_capability).max()
    });
    let for_driver = Device::driver_version().map_or(u32::MAX, |(major, _)| major);
    let newest = for_driver.min(capability.map_or(u32::MAX, newest_for));
    let library = Library::get_for_driver(newest).map_err(unavailable)?;
    match gpu {
        Some(Properties { name, .. }) if library.version().major > newest => {
            let loaded = library.version();
            let message = format!("{name} needs nvJPEG {newest}, and {loaded} is already loaded");
            Err(Error::new(ErrorKind::Unavailable, message))
        }
        _ => Ok(library),
    }
}

type Destroy<T> = unsafe fn(&Library, *mut T) -> Result<nvjpegStatus_t, nvjpeg_sys::Error>;

/// An object of a handle, for one thread at a time.
pub(super) struct Object<T> {
    pub raw: *mut T,
    destroy: Destroy<T>,
    pub handle: Handle,
}

// SAFETY: the manual ties these objects to one thread at a time, not to one thread for good.
unsafe impl<T> Send for Object<T> {}
// SAFETY: every type that holds one calls nvJPEG on it only through `self` or `&mut self`.
unsafe impl<T> Sync for Object<T> {}

impl<T> Object<T> {
    /// # Safety
    ///
    /// If `create` succeeds, it must have written an object that `destroy` can destroy.
    pub unsafe fn new(
        handle: &Handle,
        create: impl FnOnce(&mut *mut T) -> Result<()>,
        destroy: Destroy<T>,
    ) -> Result<Self> {
        let _current = handle.device().make_current()?;
        let mut raw = ptr::null_mut();
        create(&mut raw)?;
        Ok(Self { raw, destroy, handle: handle.clone() })
    }
}

impl<T> Drop for Object<T> {
    fn drop(&mut self) {
        if let Ok(_current) = self.handle.device().make_current() {
            // SAFETY: this is the only owner. While the GPU works on an object, a `Pending` holds
            // it, which drops it only after that work.
            let _ = exit::delay_for(|| unsafe { (self.destroy)(self.handle.library(), self.raw) });
        }
    }
}

/// The planes of an image with `layout` at the device address `base`.
pub(super) fn planes(base: *mut u8, layout: &Layout) -> nvjpegImage_t {
    let mut image = nvjpegImage_t::default();
    for (index, plane) in layout.planes().iter().enumerate() {
        image.channel[index] = base.wrapping_add(plane.offset);
        image.pitch[index] = plane.pitch;
    }
    image
}
