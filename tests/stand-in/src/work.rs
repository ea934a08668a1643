//! A copy, a fill or a launch, which is either queued or captured.

use std::sync::Arc;

use crate::driver::{Driver, Handle};
use crate::history::{Access, Region};
use crate::schedule::Task;
use crate::status::violation;

#[derive(Clone)]
pub struct Work {
    /// Regions that are not empty, and whether it writes each.
    pub accesses: Vec<(Region, bool)>,
    /// The module whose code it runs.
    pub module: Option<Handle>,
    pub run: Arc<dyn Fn() + Send + Sync>,
}

impl Work {
    pub fn new(accesses: Vec<(Region, bool)>, run: impl Fn() + Send + Sync + 'static) -> Self {
        Self { accesses, module: None, run: Arc::new(run) }
    }

    pub fn conflicts_with(&self, other: &Self) -> bool {
        self.accesses.iter().any(|(region, writes)| {
            let mut others = other.accesses.iter();
            others.any(|(other, other_writes)| (writes | other_writes) && region.overlaps(other))
        })
    }
}

impl Driver {
    /// All that it accesses must be device or pinned memory.
    pub fn queue(&mut self, stream: Handle, work: Work) {
        match self.graphs.recording_of(stream) {
            Some(recording) => recording.add(stream, work),
            None => self.queue_as_one(stream, vec![work]),
        }
    }

    /// Queues `works` as one task.
    pub fn queue_as_one(&mut self, stream: Handle, works: Vec<Work>) {
        for work in &works {
            if let Some(module) = work.module {
                self.declare_launch(stream, module);
            }
            for &(region, writes) in &work.accesses {
                if region.start == 0 {
                    return self.submit(stream, Task::Fault);
                }
                if !self.declare(stream, region, writes) {
                    violation!(
                        "out of bounds: {} uses {region:x?}, which is not allocated",
                        self.call
                    );
                }
            }
        }
        self.submit(
            stream,
            Task::Run(Box::new(move || works.iter().for_each(|work| (work.run)()))),
        );
    }

    fn declare_launch(&mut self, stream: Handle, module: Handle) {
        let (call, position) = (self.call, self.schedule.next_position(stream));
        let Some(module) = self.modules.get_mut(&module) else {
            violation!("use after free: {call} runs a kernel of an unloaded module");
        };
        let code = Access { call, region: Region::linear(0, 1), writes: false, stream, position };
        module.launches.add(&self.schedule, &self.schedule.streams[&stream].clock, code);
    }
}
