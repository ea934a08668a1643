use std::ffi::{CStr, c_char, c_void};

use super::{Out, write_text};
use crate::driver::{Driver, Function, Handle, Module, call};
use crate::history::{Access, History, Region};
use crate::kernels::HostKernel;
use crate::schedule::Task;
use crate::status::{
    INVALID_PTX, NO_BINARY_FOR_GPU, NOT_FOUND, Result, Status, require, violation,
};

const DEFAULT_SHARED_MEMORY: u32 = 48 << 10;
const MOST_SHARED_MEMORY: u32 = 99 << 10;
/// Of a cubin and of a fatbin. Each has a NUL in its header. No machine code is for this GPU.
const BINARY_MAGIC: [&[u8]; 2] = [b"\x7fELF", b"\x50\xed\x55\xba"];

/// Reads only the kernels' names, and checks only the outline of the text.
fn load(driver: &mut Driver, module: Out<Handle>, ptx: &CStr) -> Result {
    let gpu = driver.gpu()?;
    if BINARY_MAGIC.iter().any(|magic| ptx.to_bytes().starts_with(magic)) {
        return Err(NO_BINARY_FOR_GPU);
    }
    let ptx = ptx.to_string_lossy();
    if !ptx.contains(".target") || ptx.matches('{').count() != ptx.matches('}').count() {
        return Err(INVALID_PTX);
    }
    let names = ptx.split(".entry ").skip(1).filter_map(|rest| rest.split('(').next());
    let entries = names.map(|name| name.trim().to_owned()).collect();
    let handle = *module.write(driver.new_handle());
    driver.modules.insert(handle, Module { gpu, entries, launches: History::default() });
    Ok(())
}

fn require_module(driver: &Driver, module: Handle) -> Result<&Module> {
    driver.require_current("a module", driver.modules.get(&module).map(|module| module.gpu))?;
    Ok(&driver.modules[&module])
}

fn require_function(driver: &Driver, function: Handle) -> Result<&Function> {
    require_module(driver, driver.functions.get(&function).map_or(0, |found| found.module))?;
    Ok(&driver.functions[&function])
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuModuleLoadData(module: Out<Handle>, ptx: *const c_char) -> Status {
    // SAFETY: cuda.h requires PTX to be NUL-terminated.
    call("cuModuleLoadData", |mut driver| load(&mut driver, module, unsafe { CStr::from_ptr(ptx) }))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuModuleLoadDataEx(
    module: Out<Handle>,
    ptx: *const c_char,
    count: u32,
    options: *const u32,
    values: *const usize,
) -> Status {
    const ERROR_LOG: u32 = 5;
    const ERROR_LOG_SIZE: u32 = 6;
    // SAFETY: cuda.h requires NUL-terminated PTX, `count` options and values, and a log buffer of
    // the size that they give.
    call("cuModuleLoadDataEx", |mut driver| unsafe {
        let value = |option| {
            (0..count as usize).find(|&i| *options.add(i) == option).map(|i| *values.add(i))
        };
        let loaded = load(&mut driver, module, CStr::from_ptr(ptx));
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
        driver.modules.remove(&module);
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
        if !require_module(&driver, module)?.entries.contains(&name) {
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
unsafe extern "C" fn cuLaunchKernel(
    function: Handle,
    grid_x: u32,
    grid_y: u32,
    grid_z: u32,
    block_x: u32,
    block_y: u32,
    block_z: u32,
    shared_memory: u32,
    stream: Handle,
    parameters: *const *const c_void,
    extra: usize,
) -> Status {
    let (grid, block) = ([grid_x, grid_y, grid_z], [block_x, block_y, block_z]);
    let within =
        |sizes: [u32; 3], most: [u32; 3]| (0..3).all(|i| (1..=most[i]).contains(&sizes[i]));
    call("cuLaunchKernel", |mut locked| {
        let driver = &mut *locked;
        let (stream, function) = (driver.stream(stream)?, require_function(driver, function)?);
        require(
            within(grid, [i32::MAX as u32, 65_535, 65_535]) && within(block, [1024, 1024, 64]),
        )?;
        require(block_x * block_y * block_z <= 1024 && extra == 0)?;
        require(shared_memory <= function.shared_memory_limit)?;
        let Some(host) = &function.host else {
            violation!("no library in CUDA_STAND_IN_KERNELS has the kernel {}", function.name);
        };
        // SAFETY: cuda.h requires a pointer to a value for each parameter.
        let (launch, module) = (unsafe { host.bind(parameters) }, function.module);

        let (call, position) = (driver.call, driver.schedule.next_position(stream));
        let code = Access { call, region: Region::linear(0, 1), writes: false, stream, position };
        let launches = &mut driver.modules.get_mut(&module).expect("it was checked").launches;
        launches.add(&driver.schedule, &driver.schedule.streams[&stream].clock, code);

        for (region, writes) in launch.accesses().into_iter().filter(|(r, _)| !r.is_empty()) {
            if region.start == 0 {
                driver.submit(stream, Task::Fault);
                return Ok(());
            }
            if !driver.declare(stream, region, writes) {
                violation!("out of bounds: a kernel uses {region:x?}, which is not allocated");
            }
        }
        driver.submit(stream, Task::Run(Box::new(move || launch.run(grid, block))));
        Ok(())
    })
}
