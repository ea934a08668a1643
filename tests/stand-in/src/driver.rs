//! The state behind the one lock, and the checks that every call goes through.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::sync::{Arc, Condvar, LazyLock, Mutex, MutexGuard, OnceLock};
use std::thread::{self, ThreadId};
use std::time::Instant;

use crate::graph::Graphs;
use crate::history::{Access, History, Region};
use crate::image::Entries;
use crate::kernels::HostKernel;
use crate::memory::Memory;
use crate::schedule::{Clock, Schedule, Task};
use crate::status::{
    ILLEGAL_ADDRESS, NOT_INITIALIZED, Result, STREAM_CAPTURE_UNSUPPORTED, Status, violation,
};

/// Never reused, so that a stale one is always recognised.
pub type Handle = usize;
pub type Locked = MutexGuard<'static, Driver>;

pub const GPUS: usize = 2;
/// Plus the GPU's number.
pub const FIRST_CONTEXT: Handle = 0x10;
const FIRST_DEFAULT_STREAM: Handle = 0x20;

thread_local!(pub static CURRENT_GPU: Cell<Option<usize>> = const { Cell::new(None) });

thread_local!(pub static CAPTURE_MODE: Cell<u32> = const { Cell::new(GLOBAL_CAPTURE_MODE) });

thread_local!(static IS_IN_HOST_FUNCTION: Cell<bool> = const { Cell::new(false) });

const GLOBAL_CAPTURE_MODE: u32 = 0;
/// What the names hold of the calls that a capture forbids.
const FORBIDDEN_IN_CAPTURE: [&str; 4] = ["Alloc", "Free", "Query", "Synchronize"];

/// Signalled when a gate opens or a GPU fails.
pub static CHANGED: Condvar = Condvar::new();

#[derive(Clone, Copy, PartialEq)]
pub enum Sabotage {
    IgnoreWaits,
    EarlyEvents,
}

#[derive(Default)]
pub struct Gpu {
    pub retained: usize,
    pub failed: bool,
    /// Whether the other GPU has been given access to its plain memory, and to its pool.
    pub is_context_open: bool,
    pub is_pool_open: bool,
}

pub struct Event {
    pub gpu: usize,
    pub timing: bool,
    /// Of its latest recording.
    pub clock: Clock,
    pub time: Option<Arc<OnceLock<Instant>>>,
    /// The capture in which it was last recorded. The clock then counts that capture's nodes.
    pub capture: Option<Handle>,
}

pub struct Module {
    pub gpu: usize,
    pub entries: Entries,
    /// The addresses of the variables that have been asked for.
    pub variables: BTreeSet<usize>,
    pub launches: History,
}

pub struct Function {
    pub module: Handle,
    pub name: String,
    pub host: Option<HostKernel>,
    pub shared_memory_limit: u32,
}

pub struct PlannedFailure {
    pub calls_before: u64,
    /// [`ILLEGAL_ADDRESS`] also fails the GPU.
    pub status: Status,
}

/// A graph capture in the global mode.
pub struct Capture {
    pub thread: ThreadId,
    pub spoiling_calls: u64,
}

pub struct Driver {
    pub initialized: bool,
    pub has_pools: bool,
    pub sabotage: Option<Sabotage>,
    pub gpus: [Gpu; GPUS],
    pub schedule: Schedule,
    pub memory: Memory,
    pub graphs: Graphs,
    pub events: BTreeMap<Handle, Event>,
    pub modules: BTreeMap<Handle, Module>,
    pub functions: BTreeMap<Handle, Function>,
    pub counts: BTreeMap<&'static str, u64>,
    pub planned_failure: Option<PlannedFailure>,
    pub failed_call: Option<&'static str>,
    pub capture: Option<Capture>,
    pub blocked_threads: usize,
    /// The name of the call in progress.
    pub call: &'static str,
    last_handle: Handle,
}

pub fn lock() -> Locked {
    static DRIVER: LazyLock<Mutex<Driver>> = LazyLock::new(|| Mutex::new(Driver::new()));
    DRIVER.lock().expect("a panic in a C function aborts")
}

/// Counts a call, fails it if a test has asked for that, and otherwise runs `body`.
pub fn call(name: &'static str, body: impl FnOnce(Locked) -> Result) -> Status {
    if IS_IN_HOST_FUNCTION.get() {
        violation!("not permitted: {name} from a host function");
    }
    let mut driver = lock();
    driver.call = name;
    *driver.counts.entry(name).or_default() += 1;
    if let Some(failure) = driver.planned_failure.take_if(|failure| failure.calls_before == 0) {
        driver.failed_call = Some(name);
        if failure.status == ILLEGAL_ADDRESS {
            driver.fail(CURRENT_GPU.get().unwrap_or(0));
        }
        return failure.status;
    }
    if let Some(capture) = &mut driver.capture
        && capture.thread != thread::current().id()
        && CAPTURE_MODE.get() == GLOBAL_CAPTURE_MODE
        && FORBIDDEN_IN_CAPTURE.iter().any(|word| name.contains(word))
    {
        capture.spoiling_calls += 1;
    }
    if let Some(failure) = &mut driver.planned_failure {
        failure.calls_before -= 1;
    }
    if !driver.initialized && name != "cuInit" {
        return NOT_INITIALIZED;
    }
    body(driver).err().unwrap_or(0)
}

/// Runs work until everything up to `clock` is complete, and tells the host so.
pub fn block_until(mut driver: Locked, gpu: usize, clock: &Clock) -> Result {
    let call = driver.call;
    while !driver.run_until(gpu, clock)? {
        if driver.schedule.is_held_by_this_thread(clock) {
            violation!("blocked: {call} waits for a stream that this thread holds");
        }
        driver.blocked_threads += 1;
        driver = CHANGED.wait(driver).expect("a panic in a C function aborts");
        driver.blocked_threads -= 1;
    }
    driver.schedule.observe(clock);
    Ok(())
}

impl Driver {
    fn new() -> Self {
        let mut schedule = Schedule::default();
        if let Ok(seed) = env::var("CUDA_STAND_IN_SEED") {
            schedule.seed = seed.parse().unwrap_or_else(|_| violation!("{seed:?} is no seed"));
        }
        (0..GPUS).for_each(|gpu| schedule.create(FIRST_DEFAULT_STREAM + gpu, gpu, 0));
        Self {
            initialized: false,
            has_pools: env::var_os("CUDA_STAND_IN_NO_POOLS").is_none(),
            sabotage: env::var("CUDA_STAND_IN_SABOTAGE").ok().map(|name| match &*name {
                "ignore-waits" => Sabotage::IgnoreWaits,
                "early-events" => Sabotage::EarlyEvents,
                _ => violation!("there is no sabotage {name:?}"),
            }),
            gpus: Default::default(),
            schedule,
            memory: Memory::new(),
            graphs: Graphs::default(),
            events: BTreeMap::new(),
            modules: BTreeMap::new(),
            functions: BTreeMap::new(),
            counts: BTreeMap::new(),
            planned_failure: None,
            failed_call: None,
            capture: None,
            blocked_threads: 0,
            call: "",
            last_handle: 0x100,
        }
    }

    pub fn new_handle(&mut self) -> Handle {
        self.last_handle += 1;
        self.last_handle
    }

    pub fn fail(&mut self, gpu: usize) {
        self.gpus[gpu].failed = true;
        CHANGED.notify_all();
    }

    fn require_working(&self, gpu: usize) -> Result {
        if self.gpus[gpu].failed { Err(ILLEGAL_ADDRESS) } else { Ok(()) }
    }

    /// The GPU whose context is current on this thread.
    pub fn gpu(&self) -> Result<usize> {
        match CURRENT_GPU.get() {
            Some(gpu) if self.gpus[gpu].retained > 0 => self.require_working(gpu).map(|()| gpu),
            _ => violation!("wrong context: {} without a live current context", self.call),
        }
    }

    /// Checks that an object exists, and that `owner`, its GPU, is current.
    pub fn require_current(&self, what: &str, owner: Option<usize>) -> Result<usize> {
        let call = self.call;
        match owner {
            None => violation!("use after free: {call} on {what} that does not exist"),
            Some(gpu) if owner != CURRENT_GPU.get() => {
                violation!("wrong context: {call} on {what} of GPU {gpu}, which is not current")
            }
            Some(_) => self.gpu(),
        }
    }

    /// Checks a stream, and resolves the two names of the legacy default stream.
    pub fn stream(&self, handle: Handle) -> Result<Handle> {
        if handle <= 1 {
            return Ok(FIRST_DEFAULT_STREAM + self.gpu()?);
        }
        let stream = self.schedule.streams.get(&handle).filter(|stream| !stream.destroyed);
        self.require_current("a stream", stream.map(|stream| stream.gpu)).map(|_| handle)
    }

    /// As `stream`, for a call that a capture cannot hold, or whose capture is not modelled.
    pub fn running_stream(&self, handle: Handle) -> Result<Handle> {
        let stream = self.stream(handle)?;
        if self.graphs.capture_of(stream).is_some() {
            violation!("bad capture: {} on a stream that captures a graph", self.call);
        }
        Ok(stream)
    }

    /// The end of all the work on `gpu`. Asking for that spoils a capture.
    pub fn everything(&mut self, gpu: usize) -> Result<Clock> {
        if let Some(capture) = self.graphs.recordings.values_mut().find(|found| found.gpu == gpu) {
            capture.is_invalidated = true;
            return Err(STREAM_CAPTURE_UNSUPPORTED);
        }
        Ok(self.schedule.everything(gpu))
    }

    /// Checks and notes an access by the next task on `stream`. Returns `false` for pageable memory.
    pub fn declare(&mut self, stream: Handle, region: Region, writes: bool) -> bool {
        let clock = self.schedule.streams[&stream].clock.clone();
        self.declare_after(&clock, stream, region, writes)
    }

    /// As `declare`, for a task that starts after `clock` rather than in its stream's order.
    pub fn declare_after(
        &mut self,
        clock: &Clock,
        stream: Handle,
        region: Region,
        writes: bool,
    ) -> bool {
        self.declare_on(self.schedule.streams[&stream].gpu, clock, stream, region, writes)
    }

    /// As `declare_after`, for memory that is pinned or of `gpu`.
    pub fn declare_on(
        &mut self,
        gpu: usize,
        clock: &Clock,
        stream: Handle,
        region: Region,
        writes: bool,
    ) -> bool {
        let (call, position) = (self.call, self.schedule.next_position(stream));
        let Some(allocation) = self.memory.find(call, &region) else { return false };
        if !allocation.pinned && allocation.gpu != gpu {
            violation!("wrong context: {call} on memory of GPU {}", allocation.gpu);
        }
        let access = Access { call, region, writes, stream, position };
        allocation.history.add(&self.schedule, clock, access);
        true
    }

    /// Queues a task. Now and then the GPUs make some progress, but mostly they lag behind.
    pub fn submit(&mut self, stream: Handle, task: Task) {
        self.schedule.push(stream, task);
        if self.schedule.random(8) == 0 {
            for _ in 0..self.schedule.random(8) {
                self.step();
            }
        }
    }

    /// Runs one task, if any may run. A failed GPU skips its work.
    fn step(&mut self) -> bool {
        let Some((gpu, task)) = self.schedule.pop() else { return false };
        match task {
            Task::Run(work) if !self.gpus[gpu].failed => work(),
            Task::Call(before, function) if !self.gpus[gpu].failed => {
                self.schedule.observe(&before);
                IS_IN_HOST_FUNCTION.set(true);
                function();
                IS_IN_HOST_FUNCTION.set(false);
            }
            Task::Release(address) => self.memory.release(address),
            Task::Fault => self.fail(gpu),
            Task::Run(_) | Task::Call(..) | Task::Wait(_) | Task::Gate(_) => {}
        }
        true
    }

    /// Whether `clock` was reached. If not, a gate is in the way.
    pub fn run_until(&mut self, gpu: usize, clock: &Clock) -> Result<bool> {
        while !self.schedule.has_run(clock) && self.step() {}
        self.require_working(gpu).map(|()| self.schedule.has_run(clock))
    }

    /// Whether `clock` is complete. Each query may bring it about, so polling comes to an end.
    pub fn query(&mut self, gpu: usize, clock: &Clock) -> Result<bool> {
        let done = match self.schedule.random(3) {
            0 => self.run_until(gpu, clock)?,
            _ => self.schedule.has_run(clock),
        };
        if done {
            self.schedule.observe(clock);
        }
        Ok(done)
    }

    /// How many objects of each kind `gpu` has that the program has not freed.
    pub fn live_objects(&self, gpu: usize) -> [(&'static str, usize); 5] {
        let (allocations, streams) =
            (self.memory.allocations.values(), self.schedule.streams.values());
        [
            ("allocations", allocations.filter(|a| a.gpu == gpu && !a.freed).count()),
            // Less the default stream.
            (
                "streams",
                streams.filter(|stream| stream.gpu == gpu && !stream.destroyed).count() - 1,
            ),
            ("events", self.events.values().filter(|event| event.gpu == gpu).count()),
            ("modules", self.modules.values().filter(|module| module.gpu == gpu).count()),
            ("graphs", self.graphs.finished.values().filter(|graph| graph.gpu == gpu).count()),
        ]
    }
}
