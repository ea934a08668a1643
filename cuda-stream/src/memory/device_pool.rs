//! Device memory in stream order.
//!
//! A cached block keeps the record of its uses, so its next owner's work is ordered after them like
//! any other use. That is why dropping a buffer in flight needs no driver call.

use std::sync::Arc;

use super::pool::{Pool, Source};
use crate::context::Context;
use crate::driver::call;
use crate::lane::Lane;
use crate::tracker::{Access, Tracker};
use crate::{Attribute, EventFlags, Result};

pub(crate) struct Block {
    pub address: u64,
    pub tracker: Tracker,
}

pub(crate) struct DeviceMemory {
    /// Where blocks are freed, so that no stream of the user's waits for another's work.
    disposal: Arc<Lane>,
    stream_ordered: bool,
}

pub(crate) type DevicePool = Pool<DeviceMemory>;

impl DevicePool {
    pub fn for_context(context: &Arc<Context>) -> Result<Self> {
        Ok(Self::new(DeviceMemory {
            stream_ordered: Attribute::MEMORY_POOLS_SUPPORTED.of(context.device)? != 0,
            disposal: Lane::create(context, 0, Some("disposal"), EventFlags::SLEEP)?,
        }))
    }

    /// A block that `lane` can use without waiting for another stream, and its size.
    pub fn allocate(&self, lane: &Arc<Lane>, bytes: usize) -> Result<(Box<Block>, usize)> {
        self.take(
            bytes,
            |block, ask| block.tracker.is_free_for(lane, ask),
            |size| {
                let _current = lane.enter()?;
                let mut block = Box::new(Block { address: 0, tracker: Tracker::default() });
                if self.source.stream_ordered {
                    // SAFETY: the stream is live, and it writes one address.
                    unsafe { call!(cuMemAllocAsync(&mut block.address, size, lane.raw.0)) }?;
                    block.tracker.note(lane, lane.advance(), Access::EVERYTHING, 0);
                } else {
                    // SAFETY: it writes one address.
                    unsafe { call!(cuMemAlloc_v2(&mut block.address, size)) }?;
                }
                Ok(block)
            },
        )
    }
}

impl Source for DeviceMemory {
    type Block = Box<Block>;
    const NAME: &'static str = "device";

    fn is_idle(&self, block: &Box<Block>) -> bool {
        block.tracker.is_free_for(&self.disposal, true)
    }

    fn free(&self, block: Box<Block>) -> Result<()> {
        let _current = self.disposal.context.enter()?;
        block.tracker.order(&self.disposal, &Access::EVERYTHING)?;
        if self.stream_ordered {
            // SAFETY: nothing else owns the block, and the stream now waits for all its uses.
            unsafe { call!(cuMemFreeAsync(block.address, self.disposal.raw.0)) }
        } else {
            self.settle()?;
            // SAFETY: nothing else owns the block, and all its uses are complete.
            unsafe { call!(cuMemFree_v2(block.address)) }
        }
    }

    fn settle(&self) -> Result<()> {
        self.disposal.synchronize()
    }
}
