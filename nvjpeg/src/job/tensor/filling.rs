//! From the pictures of a job to its tensors.

use std::sync::Arc;

use parking_lot::Mutex;
use smallvec::SmallVec;

use super::memory::{Lent, Storage};
use super::slots::Slots;
use super::{Member, Tensor, TensorMemory, TensorOptions, Typed};
use crate::job::gather::Gather;
use crate::request::{Interest, Place, View};
use crate::schedule::{Footprint, Plan, Planned, Planner, Unplanned};
use crate::{Decode, Decoded, Error, Result};

/// One for each of a job's tensors.
type Each<T> = SmallVec<[T; 1]>;
type Conclude<'a, M> = Box<dyn FnOnce(Result<Vec<Tensor<M>>>) + Send + 'a>;

#[derive(Debug)]
pub(super) struct Wanted<M> {
    pub options: TensorOptions,
    pub memory: Option<M>,
}

/// What a job asks for.
#[derive(Debug)]
pub(super) struct Order<'a, M> {
    pub pictures: Vec<Result<Decode<'a>>>,
    tensors: Each<Wanted<M>>,
}

impl<'a, M> Order<'a, M> {
    pub fn new(pictures: Vec<Result<Decode<'a>>>, tensors: Each<Wanted<M>>) -> Self {
        Self { pictures, tensors }
    }
}

impl<'a, M: TensorMemory + 'a> Order<'a, M> {
    /// Its named files are read one by one, within the codec's account.
    pub fn footprint(&self) -> Footprint {
        let elements = self.tensors.iter().map(|Wanted { options, memory }| {
            let new = options.usual_elements().saturating_mul(self.pictures.len() as u64);
            // One that is larger than any machine's memory fails as it starts.
            memory.as_ref().map_or(new, |memory| memory.elements() as u64).min(1 << 40)
        });
        let bytes = elements.sum::<u64>() * size_of::<M::Element>() as u64;
        let own = crate::job::footprint_at(!M::IS_ON_HOST, bytes);
        self.pictures
            .iter()
            .flatten()
            .map(Decode::input_footprint)
            .fold(own, |sum, input| sum + input)
    }

    fn check(&self) -> Result<()> {
        let Some(first) = self.tensors.first() else {
            return Err(Error::invalid("there must be at least one tensor"));
        };
        if self.tensors.iter().any(|own| own.options.background != first.options.background) {
            return Err(Error::invalid("the tensors of one decode must have one background"));
        }
        self.tensors.iter().try_for_each(|own| own.options.check(M::Element::TYPE))
    }

    pub fn start(
        mut self,
        planner: &Arc<Planner>,
        interest: Interest,
        conclude: Conclude<'a, M>,
        next: &mut Planned<'a>,
    ) {
        if let Err(error) = self.check() {
            return conclude(Err(error));
        }
        for decode in self.pictures.iter_mut().flatten() {
            decode.background.get_or_insert(self.tensors[0].options.background);
            decode.take_rasters(M::Element::TYPE);
        }
        let needs_headers = self.tensors.iter().any(|own| own.options.size().is_none());
        let unread = self.pictures.iter().flatten().filter_map(Decode::unread_file);
        let unread = Vec::from_iter(unread.filter(|_| needs_headers).cloned());
        if unread.is_empty() {
            return self.fill(planner, interest, conclude, next);
        }
        let waiting =
            Arc::new(Mutex::new(Waiting { order: self, interest: interest.clone(), conclude }));
        for file in unread {
            let mut reading = Unplanned::new(Box::new(FileRead(waiting.clone())), interest.clone());
            reading.file = Some(file);
            next.pictures.push(reading);
        }
    }

    /// If a tensor's shape depends on its pictures, their files must have been read.
    fn fill(
        self,
        planner: &Arc<Planner>,
        interest: Interest,
        conclude: Conclude<'a, M>,
        next: &mut Planned<'a>,
    ) {
        let Self { mut pictures, tensors } = self;
        let open = |(view, Wanted { options, memory }): (usize, Wanted<M>)| {
            let slots = Slots::new(&options, view, M::Element::TYPE, &mut pictures, planner)?;
            let mut lent = Lent::new(memory, slots.bytes(), planner)?;
            if options.leaves_gaps() {
                lent.clear(0..slots.bytes(), planner)?;
            }
            Ok(Open { options, slots, lent })
        };
        let tensors = match tensors.into_iter().enumerate().map(open).collect::<Result<Each<_>>>() {
            Ok(tensors) => Arc::new(tensors),
            Err(error) => return conclude(Err(error)),
        };
        let (filled, later) = (tensors.clone(), planner.clone());
        let members =
            Gather::new(pictures.len(), move |members| conclude(close(filled, members, &later)));
        let unfilled = Arc::new(Unfilled { tensors, interest, members });
        for (index, picture) in pictures.into_iter().enumerate() {
            match picture {
                Ok(decode) => next
                    .pictures
                    .push(Picture { decode, index, unfilled: unfilled.clone() }.into_unplanned()),
                Err(error) => unfilled.members.clone().put(index, Err(error)),
            }
        }
    }
}

/// An order whose files are being read.
struct Waiting<'a, M> {
    order: Order<'a, M>,
    interest: Interest,
    conclude: Conclude<'a, M>,
}

/// What follows the reading of one of them. The last one goes on with the order.
struct FileRead<'a, M>(Arc<Mutex<Waiting<'a, M>>>);

impl<'a, M: TensorMemory + 'a> Plan<'a> for FileRead<'a, M> {
    fn plan(self: Box<Self>, planner: &Arc<Planner>, next: &mut Planned<'a>) {
        let Some(last) = Arc::into_inner(self.0) else { return };
        let Waiting { order, interest, conclude } = last.into_inner();
        order.fill(planner, interest, conclude, next);
    }
}

/// A tensor that is being written.
struct Open<M> {
    options: TensorOptions,
    slots: Slots,
    lent: Lent<M>,
}

/// Zeroes the slots of the pictures that failed. All others must have been written.
fn close<M: Storage>(
    tensors: Arc<Each<Open<M>>>,
    members: Vec<Result<Each<Member>>>,
    planner: &Planner,
) -> Result<Vec<Tensor<M>>> {
    let tensors = Arc::into_inner(tensors)
        .ok_or_else(|| Error::internal("a tensor is still being written"))?;
    let close_one = |(view, Open { slots, mut lent, .. }): (usize, Open<M>)| {
        let own = |member: &Result<Each<Member>>| {
            Ok(member.as_ref().map_err(Error::clone)?[view].clone())
        };
        let members = Vec::from_iter(members.iter().map(own));
        for index in (0..members.len()).filter(|&index| members[index].is_err()) {
            lent.clear(slots.bytes_of(index), planner)?;
        }
        Ok(Tensor { data: lent.give_back()?, shape: slots.shape(), members })
    };
    tensors.into_iter().enumerate().map(close_one).collect()
}

/// A job's tensors, while some of their pictures have not been planned.
struct Unfilled<'a, M> {
    /// Before `members`, so that they have one owner when the last member is in.
    tensors: Arc<Each<Open<M>>>,
    interest: Interest,
    members: Gather<'a, Result<Each<Member>>>,
}

/// Each is read and planned by itself, so that a tensor needs only a few of its files at a time.
struct Picture<'a, M> {
    decode: Decode<'a>,
    index: usize,
    unfilled: Arc<Unfilled<'a, M>>,
}

impl<'a, M: TensorMemory + 'a> Picture<'a, M> {
    fn into_unplanned(self) -> Box<Unplanned<'a>> {
        let file = self.decode.unread_file().cloned();
        let input_bytes = self.decode.input_bytes();
        let index = self.index;
        let interest = self.unfilled.interest.clone();
        let mut unplanned = Unplanned::new(Box::new(self), interest);
        unplanned.file = file;
        unplanned.input_bytes = input_bytes;
        unplanned.ticket.member = index;
        unplanned
    }
}

impl<'a, M: TensorMemory + 'a> Plan<'a> for Picture<'a, M> {
    fn plan(self: Box<Self>, planner: &Arc<Planner>, next: &mut Planned<'a>) {
        let Self { decode, index, unfilled } = *self;
        let members = unfilled.members.clone();
        let mut views = Vec::with_capacity(unfilled.tensors.len());
        let mut positions = Each::new();
        let planned = unfilled.tensors.iter().enumerate().try_for_each(|(number, open)| {
            let cut = open.options.cut(&decode, number, M::Element::TYPE)?;
            positions.push(open.slots.place(index, cut, |view, bytes, layout| {
                #[allow(unsafe_code)]
                // SAFETY: `place` gives each range of a picture's slot once, and each index is used once. The
                // view goes into a task that holds `members`, which keeps the memory until the last task
                // has let go of its views.
                let place = Place::Borrowed(unsafe { open.lent.view(bytes, layout) }?);
                views.push(View { place, ..view });
                Ok(())
            })?);
            Ok(())
        });
        let then = move |views: Vec<View<'a>>, decoded: Result<Decoded<()>>, _: &mut _| {
            drop(views);
            let member = |Decoded { method, marks, .. }| {
                positions.into_iter().map(|position| Member { method, marks, position }).collect()
            };
            members.put(index, decoded.map(member));
        };
        decode.start_with(planner, planned.map(|()| views), unfilled.interest.clone(), next, then);
    }
}
