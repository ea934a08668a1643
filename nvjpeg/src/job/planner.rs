use std::sync::Arc;

use cuda_stream::Stream;

use crate::engines::Platform;
use crate::request::{Abandoned, DecodeWork, EncodeWork, Place};
use crate::schedule::{Conclusion, Policy, Task, Tasks};
use crate::{Limits, Result};

/// What jobs need to know of their codec, and of the call that runs them.
#[derive(Clone)]
pub(crate) struct Planner {
    pub policy: Policy,
    pub limits: Limits,
    /// The host memory that one picture may need, if the caller has set a budget.
    pub host_cap: Option<u64>,
    pub platform: Arc<Platform>,
    /// The caller's, if the work is to go on that.
    pub stream: Option<Stream>,
}

impl Planner {
    /// The policy for a job that starts now. While the GPU cannot be opened, the CPU has all that it may.
    fn present_policy(&self) -> Policy {
        let may_do_without =
            self.policy.forced.is_none() && !self.policy.require_gpu && !self.policy.reproducible;
        let is_there = || !may_do_without || self.platform.gpu.device_unless_failing().is_ok();
        Policy { has_gpu: self.policy.has_gpu && is_there(), ..self.policy }
    }

    /// Adds `work` to `tasks`, or concludes it at once if no engine may have it.
    pub(super) fn add_decode<'a>(
        &self,
        work: DecodeWork<'a>,
        abandoned: Abandoned,
        conclusion: Conclusion<'a, DecodeWork<'a>>,
        tasks: &mut Tasks<'a>,
    ) {
        let route = match self.stream {
            Some(_) => self.present_policy().route_decode_on_a_stream(&work.source),
            None => self.present_policy().route_decode(&work.source),
        };
        let mut task = match route {
            Ok(route) => Task::new(work, route, abandoned, conclusion),
            Err(error) => return conclusion(Box::new(work), Err(error), tasks),
        };
        task.host_cap = self.host_cap;
        if self.stream.is_none() {
            task.wait_for_earlier_uses();
        }
        tasks.decodes.push(task);
    }

    /// As [`add_decode`](Self::add_decode).
    pub(super) fn add_encode<'a>(
        &self,
        work: EncodeWork<'a>,
        abandoned: Abandoned,
        conclusion: Conclusion<'a, EncodeWork<'a>>,
        tasks: &mut Tasks<'a>,
    ) {
        let mut task = match self.present_policy().route_encode(&work) {
            Ok(route) => Task::new(work, route, abandoned, conclusion),
            Err(error) => return conclusion(Box::new(work), Err(error), tasks),
        };
        task.host_cap = self.host_cap;
        if self.stream.is_none() {
            task.wait_for_earlier_uses();
        }
        tasks.encodes.push(task);
    }

    pub(super) fn allocation_stream(&self) -> Result<&Stream> {
        self.stream.as_ref().map_or_else(|| self.platform.gpu.allocation_stream(), Ok)
    }

    pub(super) fn clearing_stream(&self) -> Result<&Stream> {
        self.stream.as_ref().map_or_else(|| self.platform.gpu.clearing_stream(), Ok)
    }

    /// Allocates the new device images of `work` now, rather than when their pixels are made.
    pub fn reserve(&self, work: &mut DecodeWork<'_>) -> Result<()> {
        for output in &mut work.outputs {
            if matches!(output.place, Place::NewDevice) {
                #[allow(unsafe_code)]
                // SAFETY: an image is handed out only once an engine has written every pixel.
                unsafe { output.device_view(self.allocation_stream()?) }?;
            }
        }
        Ok(())
    }
}
