use std::ffi::CStr;

use crate::driver::{call, sys};
use crate::{Device, Result};

/// What a GPU is and has.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Properties {
    /// The product name.
    pub name: String,
    /// The compute capability, as major and minor.
    pub compute_capability: (u32, u32),
    /// The number of streaming multiprocessors.
    pub multiprocessors: u32,
    /// The size of its memory, in bytes.
    pub total_memory: usize,
    /// How many copies can run beside kernels. With two or more, both directions overlap.
    pub copy_engines: u32,
    /// Whether kernels of several streams can run at once.
    pub concurrent_kernels: bool,
    /// Its place on the PCI bus, as `domain:bus:device.function`.
    pub pci_bus_id: String,
}

fn text(bytes: &[u8]) -> String {
    CStr::from_bytes_until_nul(bytes).unwrap_or_default().to_string_lossy().into_owned()
}

impl Device {
    /// What the GPU is and has.
    ///
    /// # Errors
    ///
    /// If the driver fails.
    pub fn properties(&self) -> Result<Properties> {
        use sys::CUdevice_attribute::*;
        let context = self.context();
        let (mut name, mut bus, mut total_memory) = ([0u8; 256], [0u8; 256], 0);
        // SAFETY: they write at most the given number of bytes, and one size.
        unsafe {
            call!(cuDeviceGetName(name.as_mut_ptr().cast(), 255, context.device))?;
            call!(cuDeviceGetPCIBusId(bus.as_mut_ptr().cast(), 255, context.device))?;
            call!(cuDeviceTotalMem_v2(&mut total_memory, context.device))?;
        }
        Ok(Properties {
            name: text(&name),
            compute_capability: (
                context.attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?,
                context.attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
            ),
            multiprocessors: context.attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
            total_memory,
            copy_engines: context.attribute(CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT)?,
            concurrent_kernels: context.attribute(CU_DEVICE_ATTRIBUTE_CONCURRENT_KERNELS)? != 0,
            pci_bus_id: text(&bus),
        })
    }
}
