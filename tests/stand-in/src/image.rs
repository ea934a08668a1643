//! Reads the kernels' names from PTX or a cubin, and checks only its outline.

use std::collections::BTreeMap;
use std::ffi::{CStr, c_char};

use crate::status::{INVALID_PTX, NO_BINARY_FOR_GPU, Result, UNSUPPORTED_PTX_VERSION};

/// Each kernel's name and, from PTX, the sizes of its parameters.
pub type Entries = BTreeMap<String, Option<Vec<usize>>>;

const CUBIN_MAGIC: &[u8] = b"\x7fELF";
const FATBIN_MAGIC: &[u8] = b"\x50\xed\x55\xba";

/// No fatbin has code for the stand-in's GPUs.
///
/// # Safety
///
/// `image` must be NUL-terminated PTX, or a whole cubin or fatbin.
pub unsafe fn read(image: *const c_char, driver_version: i32, capability: i32) -> Result<Entries> {
    // SAFETY: the headers of both binary formats have a NUL.
    let text = unsafe { CStr::from_ptr(image) };
    match text.to_bytes().get(..4) {
        // SAFETY: the caller vouches for it.
        Some(CUBIN_MAGIC) => unsafe { read_cubin(image, capability) },
        Some(FATBIN_MAGIC) => Err(NO_BINARY_FOR_GPU),
        _ => read_ptx(&text.to_string_lossy(), driver_version),
    }
}

fn read_ptx(ptx: &str, driver_version: i32) -> Result<Entries> {
    if !ptx.contains(".target") || ptx.matches('{').count() != ptx.matches('}').count() {
        return Err(INVALID_PTX);
    }
    let version = ptx.split(".version").nth(1).and_then(|rest| rest.split_whitespace().next());
    let version: f32 = version.and_then(|text| text.parse().ok()).ok_or(INVALID_PTX)?;
    // CUDA 12.0 brought PTX 8.0, and the two have moved nearly in step since.
    if (version * 10.0).round() as i32
        > (driver_version / 1000 - 4) * 10 + driver_version % 1000 / 10
    {
        return Err(UNSUPPORTED_PTX_VERSION);
    }
    let entry = |rest: &str| {
        let (name, rest) = rest.split_once('(')?;
        let parameters = rest.split_once(')')?.0.split(".param").skip(1);
        Some((name.trim().to_owned(), Some(parameters.map(parameter_size).collect::<Option<_>>()?)))
    };
    ptx.split(".entry ").skip(1).map(entry).collect::<Option<_>>().ok_or(INVALID_PTX)
}

/// Of a declaration such as `.u64 name` or `.align 4 .b8 name[12]`.
fn parameter_size(declaration: &str) -> Option<usize> {
    let mut words = declaration.split_whitespace();
    let bits: usize = words.find_map(|word| word.strip_prefix('.')?.get(1..)?.parse().ok())?;
    let count = match declaration.split(['[', ']']).nth(1) {
        Some(count) => count.parse().ok()?,
        None => 1,
    };
    Some(bits / 8 * count)
}

/// # Safety
///
/// `elf` must be a whole 64-bit ELF file.
unsafe fn read_cubin(elf: *const c_char, capability: i32) -> Result<Entries> {
    let field = |offset: usize, bytes: usize| {
        let mut value = [0; 8];
        // SAFETY: the offsets are those that the format or the file itself gives.
        unsafe { value.as_mut_ptr().copy_from_nonoverlapping(elf.add(offset).cast(), bytes) };
        u64::from_le_bytes(value) as usize
    };
    // The architecture is a byte of the flags: the second from version 8 of NVIDIA's ABI on.
    let architecture = field(if field(8, 1) >= 8 { 49 } else { 48 }, 1) as i32;
    if architecture / 10 != capability / 10 || architecture > capability {
        return Err(NO_BINARY_FOR_GPU);
    }
    let section = |index: usize| field(40, 8) + index * field(58, 2);
    let names = field(section(field(62, 2)) + 24, 8);
    let kernel = |index| {
        // SAFETY: a section's name is a C string in the table of names.
        let name = unsafe { CStr::from_ptr(elf.add(names + field(section(index), 4))) };
        Some((name.to_str().ok()?.strip_prefix(".text.")?.to_owned(), None))
    };
    Ok((0..field(60, 2)).filter_map(kernel).collect())
}
