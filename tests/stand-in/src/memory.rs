//! Device and pinned allocations, both in host memory.

use std::alloc::{self, Layout};
use std::collections::{BTreeMap, VecDeque};
use std::ptr;

use crate::history::{History, Region};
use crate::status::{HOST_MEMORY_ALREADY_REGISTERED, OUT_OF_MEMORY, Result, require, violation};

const FRESH: u8 = 0xA7;
const FREED: u8 = 0xDE;
const ALIGNMENT: usize = 256;
/// Freed memory keeps its address for this long, so that a use of it can be recognised.
const QUARANTINE_BYTES: usize = 32 << 20;

pub struct Allocation {
    pub gpu: usize,
    pub pinned: bool,
    pub freed: bool,
    /// Registered memory or a module's variable, which is not the stand-in's to free.
    pub is_borrowed: bool,
    pub history: History,
    layout: Layout,
}

impl Allocation {
    pub fn size(&self) -> usize {
        self.layout.size()
    }
}

pub struct Memory {
    /// The bytes that each GPU has, and also how many can be pinned through each.
    pub limit: usize,
    pub allocations: BTreeMap<usize, Allocation>,
    /// By GPU, and whether it is pinned.
    used: BTreeMap<(usize, bool), usize>,
    quarantine: VecDeque<usize>,
    quarantined_bytes: usize,
}

impl Memory {
    pub fn new() -> Self {
        let (allocations, used, quarantine) = Default::default();
        Self { limit: 8 << 30, allocations, used, quarantine, quarantined_bytes: 0 }
    }

    pub fn available(&self, gpu: usize, pinned: bool) -> usize {
        self.limit.saturating_sub(*self.used.get(&(gpu, pinned)).unwrap_or(&0))
    }

    pub fn allocate(&mut self, gpu: usize, pinned: bool, size: usize) -> Result<usize> {
        require(size > 0)?;
        let layout = Layout::from_size_align(size, ALIGNMENT).map_err(|_| OUT_OF_MEMORY)?;
        if size > self.available(gpu, pinned) {
            return Err(OUT_OF_MEMORY);
        }
        // SAFETY: the size is not zero.
        let start = unsafe { alloc::alloc(layout) };
        if start.is_null() {
            return Err(OUT_OF_MEMORY);
        }
        // SAFETY: these are the bytes that were just allocated.
        unsafe { start.write_bytes(FRESH, size) };
        *self.used.entry((gpu, pinned)).or_default() += size;
        if self.allocations.contains_key(&(start as usize)) {
            violation!("use after free: {start:p} was freed while it was registered");
        }
        self.insert(start as usize, gpu, pinned, layout);
        Ok(start as usize)
    }

    fn insert(
        &mut self,
        start: usize,
        gpu: usize,
        pinned: bool,
        layout: Layout,
    ) -> &mut Allocation {
        let history = History::default();
        let allocation =
            Allocation { gpu, pinned, freed: false, is_borrowed: false, history, layout };
        self.allocations.entry(start).or_insert(allocation)
    }

    /// Counts the program's own memory as pinned or as a GPU's, until it is removed from the map.
    pub fn borrow(&mut self, gpu: usize, pinned: bool, start: usize, size: usize) -> Result {
        require(size > 0)?;
        let last = self.allocations.range(..start + size).next_back();
        if last.is_some_and(|(other, allocation)| other + allocation.size() > start) {
            return Err(HOST_MEMORY_ALREADY_REGISTERED);
        }
        let layout = Layout::from_size_align(size, 1).map_err(|_| OUT_OF_MEMORY)?;
        self.insert(start, gpu, pinned, layout).is_borrowed = true;
        Ok(())
    }

    /// The live allocation that holds `region`, which is not empty. `None` for pageable memory.
    pub fn find(&mut self, call: &str, region: &Region) -> Option<&mut Allocation> {
        let (start, allocation) = self.allocations.range_mut(..=region.start).next_back()?;
        let end = start + allocation.size();
        if region.start >= end {
            return None;
        }
        if allocation.freed {
            violation!("use after free: {call} on {region:x?}");
        }
        if region.end() > end {
            violation!("out of bounds: {call} on {region:x?} passes {end:x}");
        }
        Some(allocation)
    }

    /// The allocation that a call is about to free.
    pub fn about_to_free(&mut self, call: &str, address: usize, pinned: bool) -> &mut Allocation {
        match self.allocations.get_mut(&address) {
            Some(allocation) if allocation.freed => violation!("double free: {call}({address:#x})"),
            Some(allocation) if allocation.pinned == pinned && !allocation.is_borrowed => {
                allocation
            }
            _ => violation!("bad free: {call}({address:#x}) matches no allocation of its kind"),
        }
    }

    /// Ends an allocation, after its last use has run.
    pub fn release(&mut self, address: usize) {
        let allocation = self.allocations.get_mut(&address).expect("it is released only once");
        allocation.freed = true;
        // SAFETY: an allocation's memory is ours for as long as it is in the map.
        unsafe { ptr::write_bytes(address as *mut u8, FREED, allocation.size()) };
        *self.used.entry((allocation.gpu, allocation.pinned)).or_default() -= allocation.size();
        self.quarantined_bytes += allocation.size();
        self.quarantine.push_back(address);
        while self.quarantined_bytes > QUARANTINE_BYTES
            && let Some(oldest) = self.quarantine.pop_front()
            && let Some(allocation) = self.allocations.remove(&oldest)
        {
            self.quarantined_bytes -= allocation.size();
            // SAFETY: it was allocated with this layout, and has just left the map.
            unsafe { alloc::dealloc(oldest as *mut u8, allocation.layout) };
        }
    }
}
