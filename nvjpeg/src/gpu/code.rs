//! The codec's kernels, as they are shipped.

use cuda_stream::{Device, ErrorKind, Module};

use crate::Result;

/// What is made from one `.cu` file. Only [`code!`] makes it.
#[derive(Clone, Copy)]
pub(crate) struct Code {
    /// Machine code for the common GPUs. The driver takes a second or so to compile a module's PTX,
    /// in each new container.
    pub fatbin: &'static [u8],
    pub ptx: &'static str,
}

/// The [`Code`] of the `.cu` file of this name.
macro_rules! code {
    ($name:literal) => {
        $crate::gpu::Code {
            fatbin: include_bytes!(concat!(
                env!("CARGO_MANIFEST_DIR"),
                "/kernels/",
                $name,
                ".fatbin"
            )),
            ptx: include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/kernels/", $name, ".ptx")),
        }
    };
}
pub(crate) use code;

impl Code {
    /// The PTX serves any GPU or driver that refuses the machine code.
    pub fn load(self, device: &Device) -> Result<Module> {
        #[allow(unsafe_code)]
        // SAFETY: it is a whole file that NVIDIA's packer wrote.
        let binary = unsafe { device.load_binary(self.fatbin) };
        match binary {
            Ok(module) => Ok(module),
            // The PTX would fail in the same way, and only after seconds of compiling.
            Err(error)
                if matches!(error.kind(), ErrorKind::OutOfMemory | ErrorKind::DeviceFailed) =>
            {
                Err(error.into())
            }
            Err(_) => Ok(device.load_ptx(self.ptx)?),
        }
    }
}
