//! One picture on its way through the engines.

use cuda_stream::Event;

use super::route::{Route, note_detour, refused_by};
use crate::engines::{DecodeLane, EncodeLane, Lane};
use crate::image::Memory;
use crate::request::{Abandoned, DecodeWork, EncodeWork, Method, Pixels, Place};
use crate::{Engine, Error, ErrorKind, Result};

/// A decode or an encode, as the scheduler sees it.
pub(crate) trait Work: Send {
    type Lane: Lane;
    /// What an engine makes of it, besides filling its outputs.
    type Product: Send + 'static;

    fn weight(&self) -> u64;

    /// What it counts for when parts are joined into a batch.
    fn bulk(&self) -> u64 {
        self.weight()
    }

    /// The most host memory that it takes while it is being done in this way.
    fn host_bytes(&self, method: Method) -> u64;

    /// Events for the queued work that must end before its device memory can be used.
    fn earlier_uses(&mut self) -> Result<Vec<Event>>;

    /// Undoes the choices of a lane that has failed.
    fn start_over(&mut self) {}
}

impl Work for DecodeWork<'_> {
    type Lane = DecodeLane;
    type Product = ();

    fn weight(&self) -> u64 {
        self.weight()
    }

    fn bulk(&self) -> u64 {
        self.bulk()
    }

    fn host_bytes(&self, method: Method) -> u64 {
        self.host_bytes(method)
    }

    fn earlier_uses(&mut self) -> Result<Vec<Event>> {
        let mut events = self.source.pixels.as_deref().map_or(Ok(Vec::new()), earlier_writes)?;
        for output in &mut self.outputs {
            if output.needs_device() && !matches!(output.place, Place::NewDevice) {
                let (_, memory) = output.place.view_mut()?.into_device_parts()?;
                events.extend(memory.pending_uses()?);
            }
        }
        Ok(events)
    }

    fn start_over(&mut self) {
        for output in self.outputs.iter_mut().filter(|output| output.anywhere) {
            output.place = Place::NewHost;
        }
    }
}

impl Work for EncodeWork<'_> {
    type Lane = EncodeLane;
    type Product = Vec<u8>;

    fn weight(&self) -> u64 {
        self.weight()
    }

    fn host_bytes(&self, method: Method) -> u64 {
        self.host_bytes(method)
    }

    fn earlier_uses(&mut self) -> Result<Vec<Event>> {
        earlier_writes(&self.pixels)
    }
}

fn earlier_writes(pixels: &Pixels<'_>) -> Result<Vec<Event>> {
    let view = pixels.view();
    let Memory::Device(memory) = view.memory else { return Ok(Vec::new()) };
    Ok(memory.slice(view.layout().extent())?.pending_writes()?)
}

/// What an engine made, and how.
pub(crate) struct Made<Product> {
    pub product: Product,
    pub method: Method,
}

pub(crate) type Outcome<W> = Result<Made<<W as Work>::Product>>;

/// Gets the work and its outcome, and may add tasks that follow from it.
///
/// The work is boxed, because a reference that is an argument must outlive the call, and the caller
/// may end its borrows as soon as it has its reply.
pub(crate) type Conclusion<'a, W> = Box<dyn FnOnce(Box<W>, Outcome<W>, &mut Tasks<'a>) + Send + 'a>;

pub(crate) struct Task<'a, W: Work> {
    /// Declared before `conclusion`, so that a dropped task lets go of its borrows before it reports.
    pub work: Box<W>,
    conclusion: Conclusion<'a, W>,
    /// Its place among the pictures of a call on a caller's stream.
    pub member: usize,
    pub(super) route: Route<W::Lane>,
    pub(super) weight: u64,
    pub(super) bulk: u64,
    /// The host memory that it may need by itself, if the caller has set a budget.
    pub host_cap: Option<u64>,
    /// What it counts for in that budget, in the lane that it waits for.
    pub(super) host_bytes: u64,
    pub(super) abandoned: Abandoned,
    /// The caller's work on its memory, which it is kept from the queues for.
    pub(super) gate: Vec<Event>,
    /// Its job's place in the order of arrival, or 0 before that.
    pub(super) serial: u64,
    /// Its [group](crate::engines::Decoder::group) in the lane that it waits for.
    pub(super) group: u32,
    /// Whether it counts against the bound on submitted jobs.
    pub(super) is_bounded: bool,
    /// Whether it is one of a blocking call's several, in the native lane. No company will come for the
    /// last of those, and the call lasts as long as its slowest part.
    pub(super) is_awaited: bool,
    /// Whether it is to have a batch of its own, after one that failed as a whole.
    pub(super) is_isolated: bool,
    /// The first failure of an engine that was not the file's fault.
    first_fault: Option<Error>,
}

impl<'a, W: Work> Task<'a, W> {
    pub fn new(
        work: W,
        route: Route<W::Lane>,
        abandoned: Abandoned,
        conclusion: Conclusion<'a, W>,
    ) -> Box<Self> {
        Box::new(Self {
            weight: work.weight(),
            bulk: work.bulk(),
            work: Box::new(work),
            conclusion,
            member: 0,
            route,
            host_cap: None,
            host_bytes: 0,
            abandoned,
            gate: Vec::new(),
            serial: 0,
            group: 0,
            is_bounded: false,
            is_awaited: false,
            is_isolated: false,
            first_fault: None,
        })
    }

    /// Keeps the task from the queues until the work that is now queued on its memory has ended, so
    /// that its batch holds up no other pictures. If the driver cannot tell, the engine will say so.
    pub fn wait_for_earlier_uses(&mut self) {
        self.gate = self.work.earlier_uses().unwrap_or_default();
        self.gate.retain(|event| matches!(event.is_done(), Ok(false)));
    }

    /// The lane that it is in or waits for.
    pub fn lane(&self) -> W::Lane {
        self.route.lanes[0]
    }

    /// The host memory that it takes in its present lane, or the error if that is past its cap.
    pub(super) fn need_of_host(&self) -> Result<u64> {
        let bytes = self.work.host_bytes(self.lane().method());
        match self.host_cap {
            Some(cap) if bytes > cap => Err(Error::past_host_memory("the picture", bytes, cap)),
            _ => Ok(bytes),
        }
    }

    /// Makes a failure of its present lane final.
    pub fn forgo_fallback(&mut self) {
        self.route.lanes.truncate(1);
    }

    /// Moves on to the next lane after `error`; or returns the error that ends the task.
    pub(super) fn fall_back(&mut self, error: Error) -> Result<()> {
        let lane = self.route.lanes.remove(0);
        self.is_isolated = false;
        self.is_awaited = false;
        let is_final = match error.kind() {
            ErrorKind::Limit | ErrorKind::Truncated | ErrorKind::InvalidArgument => true,
            ErrorKind::Malformed => lane.knows_damage(),
            _ => false,
        };
        if self.route.is_reproducible && !error.kind().is_bad_input() {
            self.route.lanes.retain(|next| next.engine() == lane.engine());
        }
        if !is_final && !self.route.lanes.is_empty() {
            note_detour(lane.engine(), &error);
            if !error.kind().is_bad_input() {
                self.first_fault.get_or_insert(error);
            }
            self.work.start_over();
            return Ok(());
        }
        Err(match self.first_fault.take() {
            // A later engine may be missing or less able, but it was only tried for this reason.
            Some(fault) if !is_final && lane.engine() != Engine::Cpu => fault,
            _ if error.kind() == ErrorKind::Unsupported && lane.engine() != Engine::Cpu => {
                error.context(refused_by(lane.engine()))
            }
            _ => error,
        })
    }

    /// Reports the outcome, and adds the tasks that follow from it to `next`.
    #[expect(clippy::boxed_local, reason = "tasks stay in their boxes")]
    pub fn conclude(self: Box<Self>, outcome: Outcome<W>, next: &mut Tasks<'a>) {
        let Self { work, conclusion, serial, .. } = *self;
        let mut followers = Tasks::default();
        conclusion(work, outcome, &mut followers);
        // They keep their job's place in the order, and so go before every younger job.
        followers.set_serial(serial);
        next.append(followers);
    }
}

/// Tasks are large and move between queues, so each stays in its box.
pub(crate) type TaskList<'a, W> = Vec<Box<Task<'a, W>>>;

#[derive(Default)]
pub(crate) struct Tasks<'a> {
    pub decodes: TaskList<'a, DecodeWork<'a>>,
    pub encodes: TaskList<'a, EncodeWork<'a>>,
}

impl Tasks<'_> {
    pub fn len(&self) -> usize {
        self.decodes.len() + self.encodes.len()
    }

    pub fn weight(&self) -> u64 {
        let decodes = self.decodes.iter().map(|task| task.weight);
        decodes.chain(self.encodes.iter().map(|task| task.weight)).sum()
    }

    /// Gives them their job's place in the order of arrival.
    pub fn set_serial(&mut self, serial: u64) {
        self.decodes.iter_mut().for_each(|task| task.serial = serial);
        self.encodes.iter_mut().for_each(|task| task.serial = serial);
    }

    pub fn append(&mut self, mut other: Self) {
        if self.len() == 0 {
            *self = other;
        } else {
            self.decodes.append(&mut other.decodes);
            self.encodes.append(&mut other.encodes);
        }
    }
}

pub(super) fn works_of<'t, W: Work>(tasks: &'t mut [Box<Task<'_, W>>]) -> Vec<&'t mut W> {
    tasks.iter_mut().map(|task| &mut *task.work).collect()
}
