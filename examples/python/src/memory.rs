//! The memory of the arrays that are handed out.

use std::any::Any;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::{io, slice};

use dlpark::ffi::DLDevice;
use nvjpeg::Layout;
use nvjpeg::cuda_stream::{DeviceBuffer, Event};
use pyo3::Python;

use crate::withheld;

enum Owner {
    Host(#[expect(dead_code, reason = "it is there to be dropped")] Box<dyn Any + Send + Sync>),
    Device(Option<DeviceBuffer<u8>>),
}

/// Elements that nothing on the Rust side uses any more, so that consumers may also write them.
pub struct Memory {
    address: usize,
    bytes: usize,
    pub device: DLDevice,
    /// That of the decoded image that it holds, with its precision, profile and orientation.
    pub image: Option<Layout>,
    was_exported: AtomicBool,
    owner: Owner,
}

/// The images that other libraries have been given, by their addresses. DLPack tells nothing but the
/// samples, so this is how an image is known when it comes back as another library's array.
struct Exported {
    images: BTreeMap<usize, Weak<Memory>>,
    /// Those that are gone are cleared out whenever there are this many.
    next_clearing: usize,
}

/// It takes the GIL, so that no fork finds it locked.
fn exported(_: Python<'_>) -> MutexGuard<'static, Exported> {
    static EXPORTED: Mutex<Exported> =
        Mutex::new(Exported { images: BTreeMap::new(), next_clearing: 0 });
    EXPORTED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The layout of the exported image in which `address` lies.
pub fn image_at(py: Python<'_>, address: usize) -> Option<Layout> {
    let memory =
        exported(py).images.range(..=address).rev().find_map(|(_, memory)| memory.upgrade())?;
    memory.image.clone().filter(|_| address < memory.address + memory.bytes)
}

impl Memory {
    fn new(address: usize, bytes: usize, device: DLDevice, owner: Owner) -> Self {
        Self { address, bytes, device, image: None, was_exported: false.into(), owner }
    }

    pub fn on_host<T: Send + Sync + 'static>(mut elements: Vec<T>) -> Self {
        let address = elements.as_mut_ptr() as usize;
        Self::new(address, size_of_val(&*elements), DLDevice::CPU, Owner::Host(Box::new(elements)))
    }

    /// It waits for the buffer's last uses, so the elements are ready on every consumer's stream.
    pub fn on_device(mut buffer: DeviceBuffer<u8>) -> nvjpeg::Result<Self> {
        buffer.as_mut_slice().pending_uses()?.iter().try_for_each(Event::wait)?;
        let device = DLDevice::cuda(buffer.device().ordinal() as i32);
        Ok(Self::new(buffer.as_raw() as usize, buffer.len(), device, Owner::Device(Some(buffer))))
    }

    pub fn is_on_host(&self) -> bool {
        matches!(self.owner, Owner::Host(_))
    }

    pub fn buffer(&self) -> Option<&DeviceBuffer<u8>> {
        if let Owner::Device(buffer) = &self.owner { buffer.as_ref() } else { None }
    }

    /// Its address, for another library.
    pub fn export(self: &Arc<Self>, py: Python<'_>) -> usize {
        if !self.was_exported.swap(true, Relaxed) && self.image.is_some() {
            let mut exported = exported(py);
            if exported.images.len() >= exported.next_clearing {
                exported.images.retain(|_, memory| memory.strong_count() > 0);
                exported.next_clearing = 2 * exported.images.len() + 64;
            }
            exported.images.insert(self.address, Arc::downgrade(self));
        }
        self.address
    }

    /// A copy where it is, or on the host.
    pub fn copy(&self, to_host: bool) -> nvjpeg::Result<Self> {
        let mut copy = match &self.owner {
            Owner::Device(Some(buffer)) if !to_host => {
                let stream = buffer.device().stream()?;
                let mut copy = stream.zeros(buffer.len())?;
                stream.copy(buffer, &mut copy)?;
                Self::on_device(copy)?
            }
            _ => self.copy_to_host()?,
        };
        copy.image = self.image.clone();
        Ok(copy)
    }

    fn copy_to_host(&self) -> nvjpeg::Result<Self> {
        // Words, which are aligned for any element.
        let mut words: Vec<u64> = bytemuck::try_zeroed_vec(self.bytes.div_ceil(8))
            .map_err(|()| io::Error::from(io::ErrorKind::OutOfMemory))?;
        let bytes = &mut bytemuck::cast_slice_mut(&mut words)[..self.bytes];
        match &self.owner {
            Owner::Device(Some(buffer)) => {
                buffer.device().stream()?.download_slice_into(buffer, bytes)?
            }
            // SAFETY: the owner keeps so many bytes there. The package's contract is that nothing
            // writes an array while a call reads it.
            _ => bytes.copy_from_slice(unsafe {
                slice::from_raw_parts(self.address as *const u8, self.bytes)
            }),
        }
        Ok(Self::on_host(words))
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        if let Owner::Device(buffer) = &mut self.owner
            && let Some(buffer) = buffer.take()
        {
            withheld::take_back(buffer, *self.was_exported.get_mut());
        }
    }
}
