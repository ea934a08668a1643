//! A captured graph, and its replays.

use std::{fmt, mem};

use super::buffers::sealed::{Part, Visitor};
use super::recording::Uses;
use super::session::Executable;
use crate::disposal::outside_host_function;
use crate::driver::call;
use crate::pending::Held;
use crate::tracker::{Access, Tracker};
use crate::{Event, GraphBuffers, Pending, Result, Stream};

/// Everything that a replay touches.
struct Contents<B> {
    executable: Executable,
    uses: Uses,
    buffers: B,
}

/// Work from [`Device::capture`](crate::Device::capture), which [`Stream::replay`] queues in one call.
///
/// It owns its buffers and keeps its kernels loaded. Device buffers can be used at any time, through
/// [`buffers`](Self::buffers), and are ordered against replays as against any other work. The only
/// way to pinned elements is [`wait`](Self::wait), whose borrow keeps the next replay from starting.
/// Dropping it in flight neither blocks nor frees early.
pub struct Graph<B: GraphBuffers> {
    /// `None` only once it is consumed.
    contents: Option<Contents<B>>,
    /// Each replay writes it.
    replays: Tracker,
}

impl<B: GraphBuffers> Graph<B> {
    pub(super) fn new(executable: Executable, uses: Uses, buffers: B) -> Self {
        Self { contents: Some(Contents { executable, uses, buffers }), replays: Tracker::default() }
    }

    fn own_buffers(&mut self) -> &mut B {
        &mut self.contents.as_mut().expect("a live graph has its contents").buffers
    }

    fn unfinished_replays(&self) -> Result<Vec<Event>> {
        Ok(self.replays.events(&Access::EVERYTHING)?.0)
    }

    /// The buffers, for queueing other work on them. The host does not wait.
    pub fn buffers(&mut self) -> B::Views<'_> {
        self.own_buffers().views()
    }

    /// Blocks until all replays are complete, and lends the buffers, the pinned ones as slices.
    ///
    /// # Errors
    ///
    /// If the device has failed.
    pub fn wait(&mut self) -> Result<B::IdleViews<'_>> {
        self.unfinished_replays()?.iter().try_for_each(Event::wait)?;
        Ok(self.own_buffers().idle_views())
    }

    /// As [`wait`](Self::wait), on any executor.
    ///
    /// # Errors
    ///
    /// If the device has failed.
    pub async fn wait_async(&mut self) -> Result<B::IdleViews<'_>> {
        for event in self.unfinished_replays()? {
            Pending::new(Held::movable(()), event).await?;
        }
        Ok(self.own_buffers().idle_views())
    }

    /// Blocks until all replays are complete, and gives the buffers back.
    ///
    /// # Errors
    ///
    /// If the device has failed.
    pub fn into_buffers(mut self) -> Result<B> {
        self.wait()?;
        Ok(self.contents.take().expect("a live graph has its contents").buffers)
    }
}

impl<B: GraphBuffers> Drop for Graph<B> {
    fn drop(&mut self) {
        if let Some(contents) = self.contents.take() {
            let replays = mem::take(&mut self.replays);
            outside_host_function(move || replays.release_when_idle(Box::new(contents)));
        }
    }
}

impl<B: GraphBuffers> fmt::Debug for Graph<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Graph").finish_non_exhaustive()
    }
}

impl Stream {
    /// Queues all of `graph`'s work, after its earlier replays on any stream.
    ///
    /// # Errors
    ///
    /// If the graph is of another device, or the driver fails.
    pub fn replay<B: GraphBuffers>(&self, graph: &mut Graph<B>) -> Result<()> {
        let Contents { executable, uses, buffers } =
            graph.contents.as_ref().expect("a live graph has its contents");
        self.enqueue(|op| {
            self.lane.context.require_same(&executable.context, "a graph")?;
            op.track(&graph.replays, Access::EVERYTHING)?;
            for module in &uses.modules {
                op.track(&module.launches, Access::READ_EVERYTHING)?;
            }
            let mut footprints = uses.buffers.iter();
            let mut tracked = Ok(());
            buffers.visit(&mut Visitor(&mut |part| {
                if let Part::Device { tracker, .. } = part
                    && let Some(footprint) = footprints.next()
                    && tracked.is_ok()
                {
                    tracked = footprint.accesses().try_for_each(|access| op.track(tracker, access));
                }
            }));
            tracked?;
            // SAFETY: the graph owns all that its work touches, and each use is tracked. The exclusive
            // borrow has ended every view, and `wait` gives the next one to pinned memory.
            unsafe { call!(cuGraphLaunch(executable.raw.0, op.raw())) }
        })?;
        // The host will wait for this replay, and should not wait for later work too.
        if uses.has_pinned {
            self.record()?;
        }
        Ok(())
    }
}
