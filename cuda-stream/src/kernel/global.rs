//! A module's variables, as buffers.

use std::any::type_name;
use std::sync::Arc;

use super::module::Loaded;
use crate::driver::call;
use crate::memory::{Lender, byte_size};
use crate::tracker::Tracker;
use crate::{DeviceBuffer, Error, Module, Pod, Result};

/// Keeps the module loaded, and a second buffer from being made for the variable.
struct Loan {
    module: Arc<Loaded>,
    address: u64,
}

impl Lender for Loan {
    fn tracker(&self) -> &Tracker {
        &self.module.launches
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        self.module.lent_globals.lock().remove(&self.address);
    }
}

impl Module {
    /// The `__device__` or `__constant__` variable of this name, as a buffer.
    ///
    /// Any of the module's kernels may use it, so each use of the buffer is ordered against all their
    /// launches, on any stream. The buffer keeps the module loaded.
    ///
    /// # Errors
    ///
    /// If there is no such variable, it is not whole `T`s, or there is a buffer for it already.
    pub fn global<T: Pod>(&self, name: &str) -> Result<DeviceBuffer<T>> {
        let (mut address, mut bytes) = (0, 0);
        // SAFETY: the module is loaded, the symbol is NUL-terminated, and it writes two numbers.
        self.look_up("variable", name, |module, symbol| unsafe {
            call!(cuModuleGetGlobal_v2(&mut address, &mut bytes, module, symbol.as_ptr()))
        })?;
        let element = byte_size::<T>(1)?;
        if !bytes.is_multiple_of(element) || !address.is_multiple_of(align_of::<T>() as u64) {
            return Err(Error::invalid(format!(
                "the {bytes} bytes of {name:?} are not whole, aligned `{}`s",
                type_name::<T>()
            )));
        }
        if !self.loaded.lent_globals.lock().insert(address) {
            return Err(Error::invalid(format!("there is a buffer for {name:?} already")));
        }
        let loan = Box::new(Loan { module: self.loaded.clone(), address });
        // SAFETY: the loader initialises every variable, and this is its only loan. The module is
        // unloaded only after the uses in its tracker.
        Ok(unsafe { DeviceBuffer::lent(&self.device, address, bytes / element, loan) })
    }
}
