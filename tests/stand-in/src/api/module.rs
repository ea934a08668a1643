use std::collections::BTreeSet;
use std::ffi::{CStr, c_char};

use super::device::{capability, driver_version};
use super::{Out, write_text};
use crate::driver::{Driver, Function, Handle, Module, call};
use crate::history::History;
use crate::image;
use crate::kernels::{self, HostKernel};
use crate::status::{INVALID_PTX, INVALID_VALUE, NOT_FOUND, Result, Status, require};

const DEFAULT_SHARED_MEMORY: u32 = 48 << 10;
pub const MOST_SHARED_MEMORY: u32 = 99 << 10;

/// # Safety
///
/// `image` must be NUL-terminated PTX, or a whole cubin or fatbin.
unsafe fn load(driver: &mut Driver, module: Out<Handle>, image: *const c_char) -> Result {
    let gpu = driver.gpu()?;
    // SAFETY: the caller vouches for it.
    let entries = unsafe { image::read(image, driver_version(), capability()) }?;
    let handle = *module.write(driver.new_handle());
    let loaded = Module { gpu, entries, variables: BTreeSet::new(), launches: History::default() };
    driver.modules.insert(handle, loaded);
    Ok(())
}

fn require_module(driver: &Driver, module: Handle) -> Result<&Module> {
    driver.require_current("a module", driver.modules.get(&module).map(|module| module.gpu))?;
    Ok(&driver.modules[&module])
}

pub fn require_function(driver: &Driver, function: Handle) -> Result<&Function> {
    require_module(driver, driver.functions.get(&function).map_or(0, |found| found.module))?;
    Ok(&driver.functions[&function])
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuModuleLoadData(module: Out<Handle>, image: *const c_char) -> Status {
    // SAFETY: cuda.h requires a whole image.
    call("cuModuleLoadData", |mut driver| unsafe { load(&mut driver, module, image) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuModuleLoadDataEx(
    module: Out<Handle>,
    image: *const c_char,
    count: u32,
    options: *const u32,
    values: *const usize,
) -> Status {
    const ERROR_LOG: u32 = 5;
    const ERROR_LOG_SIZE: u32 = 6;
    // SAFETY: cuda.h requires a whole image, `count` options and values, and a log buffer of
    // the size that they give.
    call("cuModuleLoadDataEx", |mut driver| unsafe {
        let value = |option| {
            (0..count as usize).find(|&i| *options.add(i) == option).map(|i| *values.add(i))
        };
        let loaded = load(&mut driver, module, image);
        if let (Err(INVALID_PTX), Some(log), Some(size)) =
            (loaded, value(ERROR_LOG), value(ERROR_LOG_SIZE))
        {
            write_text(log as *mut u8, size, "ptxas fatal: no .target, or unbalanced braces");
        }
        loaded
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuModuleUnload(module: Handle) -> Status {
    call("cuModuleUnload", |mut driver| {
        require_module(&driver, module)?.launches.require_idle(&driver.schedule, driver.call);
        for address in driver.modules.remove(&module).expect("it was checked").variables {
            if !driver.modules.values().any(|other| other.variables.contains(&address)) {
                let variable = driver.memory.allocations.remove(&address).expect("it was borrowed");
                variable.history.require_idle(&driver.schedule, driver.call);
            }
        }
        driver.functions.retain(|_, function| function.module != module);
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuModuleGetFunction(
    function: Out<Handle>,
    module: Handle,
    name: *const c_char,
) -> Status {
    call("cuModuleGetFunction", |mut driver| {
        // SAFETY: cuda.h requires a C string.
        let name = unsafe { CStr::from_ptr(name) }.to_string_lossy().into_owned();
        if !require_module(&driver, module)?.entries.contains_key(&name) {
            return Err(NOT_FOUND);
        }
        let mut known = driver.functions.iter();
        let known = known.find(|(_, f)| f.module == module && f.name == name).map(|(&key, _)| key);
        let handle = *function.write(known.unwrap_or_else(|| driver.new_handle()));
        driver.functions.entry(handle).or_insert_with(|| Function {
            module,
            host: HostKernel::find(&name),
            name,
            shared_memory_limit: DEFAULT_SHARED_MEMORY,
        });
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuFuncSetAttribute(function: Handle, attribute: u32, value: u32) -> Status {
    const MAX_DYNAMIC_SHARED_SIZE: u32 = 8;
    call("cuFuncSetAttribute", |mut driver| {
        require_function(&driver, function)?;
        require(attribute == MAX_DYNAMIC_SHARED_SIZE && value <= MOST_SHARED_MEMORY)?;
        driver.functions.entry(function).and_modify(|found| found.shared_memory_limit = value);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuFuncGetParamInfo(
    function: Handle,
    index: usize,
    offset: Out<usize>,
    size: Out<usize>,
) -> Status {
    call("cuFuncGetParamInfo", |driver| {
        let function = require_function(&driver, function)?;
        let declared = driver.modules[&function.module].entries[&function.name].as_ref();
        let sizes = declared.or(function.host.as_ref().map(|host| &host.sizes));
        size.write(*sizes.and_then(|sizes| sizes.get(index)).ok_or(INVALID_VALUE)?);
        // The layout is not modelled.
        offset.write(0);
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuModuleGetGlobal_v2(
    address: Out<usize>,
    bytes: Out<usize>,
    module: Handle,
    name: *const c_char,
) -> Status {
    call("cuModuleGetGlobal_v2", |mut driver| {
        let gpu = require_module(&driver, module)?.gpu;
        // SAFETY: cuda.h requires a C string.
        let name = unsafe { CStr::from_ptr(name) }.to_string_lossy();
        let [start, size] = kernels::variable(&name).ok_or(NOT_FOUND)?;
        if !driver.memory.allocations.contains_key(&start) {
            driver.memory.borrow(gpu, false, start, size)?;
        }
        driver.modules.entry(module).and_modify(|module| _ = module.variables.insert(start));
        address.write(start);
        bytes.write(size);
        Ok(())
    })
}
