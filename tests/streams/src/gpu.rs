use std::sync::OnceLock;

use cuda_stand_in_harness::{StandIn, compile_kernels, control};
use cuda_stream::{
    Capture, Device, DeviceSlice, DeviceSliceMut, Kernel, LaunchConfig, Result, Stream,
};

/// The kernels of `tests.cu`.
pub const PTX: &str = include_str!("../kernels/tests.ptx");

/// The stand-in driver, able to run the kernels of `tests.cu`.
pub fn stand_in() -> StandIn {
    // In a child process the stand-in has its kernels already.
    if control::is_active() {
        return StandIn::new();
    }
    let (source, bindings) =
        (include_str!("../kernels/tests.cu"), include_str!("../kernels/bindings.c"));
    StandIn::new().kernels(compile_kernels(source, bindings))
}

/// A device with pools of its own, two streams and the test kernels.
#[derive(Debug)]
pub struct Gpu {
    /// The device.
    pub device: Device,
    /// One stream.
    pub first: Stream,
    /// Another.
    pub second: Stream,
    /// `to[i] = from[i] + addend`, with the parameters `from, to, count: usize, addend: u32`.
    pub add: Kernel,
    spin: Kernel,
}

#[expect(clippy::missing_errors_doc, reason = "each passes on the error of cuda-stream")]
impl Gpu {
    /// Opens GPU 0.
    pub fn open() -> Result<Self> {
        Self::numbered(0)
    }

    /// Opens any GPU.
    pub fn numbered(ordinal: usize) -> Result<Self> {
        let device = Device::new(ordinal)?;
        // A real context takes long to make again. The stand-in looks for leaks when one ends.
        static KEPT: OnceLock<Result<Device>> = OnceLock::new();
        if !control::is_active() {
            KEPT.get_or_init(|| Device::new(ordinal));
        }
        let module = device.load_ptx(PTX)?;
        let (add, spin) = (module.kernel("add")?, module.kernel("spin")?);
        Ok(Self { first: device.stream()?, second: device.stream()?, device, add, spin })
    }

    /// Queues `to[i] = from[i] + addend`.
    pub fn add<'a>(
        &'a self,
        stream: &'a Stream,
        from: impl Into<DeviceSlice<'a, u32>>,
        to: impl Into<DeviceSliceMut<'a, u32>>,
        addend: u32,
    ) -> Result<()> {
        let (from, to) = (from.into(), to.into());
        let count = from.len();
        assert_eq!(count, to.len());
        let config = LaunchConfig::for_elements(count);
        // SAFETY: the arguments match, and the kernel stays within `count` elements of each.
        unsafe { stream.launch(&self.add, &config, (from, to, count, addend)) }
    }

    /// Captures `to[i] = from[i] + addend`.
    pub fn capture_add<'a>(
        &'a self,
        capture: &'a Capture<'_>,
        from: impl Into<DeviceSlice<'a, u32>>,
        to: impl Into<DeviceSliceMut<'a, u32>>,
        addend: u32,
    ) -> Result<()> {
        let (from, to) = (from.into(), to.into());
        let count = from.len().min(to.len());
        let config = LaunchConfig::for_elements(count);
        // SAFETY: the arguments match, and the kernel stays within `count` elements of each.
        unsafe { capture.launch(&self.add, &config, (from, to, count, addend)) }
    }

    /// Keeps `stream` busy for about this long on a real GPU.
    pub fn delay(&self, stream: &Stream, microseconds: i64) -> Result<()> {
        // SAFETY: the argument matches, and the kernel touches no memory.
        unsafe { stream.launch(&self.spin, &LaunchConfig::new(1, 1), (microseconds * 1500,)) }
    }
}
