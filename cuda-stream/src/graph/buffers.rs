//! What a graph can own, and the views through which it lends that.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Arc;

use crate::driver::Handle;
use crate::{DeviceBuffer, DeviceSlice, DeviceSliceMut, PinnedBuffer, Pod};

#[allow(missing_debug_implementations, reason = "users cannot name these")]
pub(super) mod sealed {
    use std::ops::Range;

    use crate::tracker::Tracker;

    pub(crate) enum Part<'a> {
        Device { tracker: &'a Tracker, identity: usize },
        Pinned { addresses: Range<usize> },
    }

    /// Is shown each buffer, always in the same order.
    pub struct Visitor<'a, 'v>(pub(crate) &'v mut dyn FnMut(Part<'a>));

    pub trait Visit {
        fn visit<'a>(&'a self, visitor: &mut Visitor<'a, '_>);
    }
}

use sealed::{Part, Visit, Visitor};

/// The buffers that a [`Graph`](crate::Graph) owns. It lends them as views, through which they can be
/// used but not replaced.
///
/// | Buffers | `Views`, for queueing work | `IdleViews`, between replays |
/// |---|---|---|
/// | `DeviceBuffer<T>` | [`DeviceSliceMut<T>`] | the same |
/// | `Arc<DeviceBuffer<T>>`, which others may read too | [`DeviceSlice<T>`] | the same |
/// | `PinnedBuffer<T>` | [`PinnedView<T>`], which the host cannot read | `&mut [T]` |
/// | a tuple of up to 12 of these, or a `Vec` | a tuple or a `Vec` of their views | likewise |
pub trait GraphBuffers: Visit + Send + 'static {
    /// What a capture and [`Graph::buffers`](crate::Graph::buffers) give.
    type Views<'a>;
    /// What [`Graph::wait`](crate::Graph::wait) gives.
    type IdleViews<'a>;

    #[doc(hidden)]
    fn views(&mut self) -> Self::Views<'_>;
    #[doc(hidden)]
    fn idle_views(&mut self) -> Self::IdleViews<'_>;
}

/// A graph's pinned buffer, for [`Capture::upload`](crate::Capture::upload) and
/// [`Capture::download`](crate::Capture::download). Its elements come from
/// [`Graph::wait`](crate::Graph::wait).
pub struct PinnedView<'a, T> {
    address: Handle<T>,
    len: usize,
    _buffer: PhantomData<&'a mut [T]>,
}

impl<T> PinnedView<'_, T> {
    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub(super) fn address(&self) -> *mut T {
        self.address.0
    }

    pub(super) fn addresses(&self) -> Range<usize> {
        addresses(self.address(), self.len)
    }
}

impl<T> fmt::Debug for PinnedView<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PinnedView").field("len", &self.len).finish()
    }
}

fn addresses<T>(start: *mut T, len: usize) -> Range<usize> {
    start.addr()..start.addr() + len * size_of::<T>()
}

impl<T: Pod> Visit for DeviceBuffer<T> {
    fn visit<'a>(&'a self, visitor: &mut Visitor<'a, '_>) {
        let slice = self.as_slice();
        visitor.0(Part::Device { tracker: slice.tracker(), identity: slice.identity() });
    }
}

impl<T: Pod + Send> GraphBuffers for DeviceBuffer<T> {
    type Views<'a> = DeviceSliceMut<'a, T>;
    type IdleViews<'a> = DeviceSliceMut<'a, T>;

    fn views(&mut self) -> Self::Views<'_> {
        self.as_mut_slice()
    }

    fn idle_views(&mut self) -> Self::IdleViews<'_> {
        self.as_mut_slice()
    }
}

impl<T: Pod> Visit for Arc<DeviceBuffer<T>> {
    fn visit<'a>(&'a self, visitor: &mut Visitor<'a, '_>) {
        DeviceBuffer::visit(self, visitor);
    }
}

impl<T: Pod + Send + Sync> GraphBuffers for Arc<DeviceBuffer<T>> {
    type Views<'a> = DeviceSlice<'a, T>;
    type IdleViews<'a> = DeviceSlice<'a, T>;

    fn views(&mut self) -> Self::Views<'_> {
        self.as_slice()
    }

    fn idle_views(&mut self) -> Self::IdleViews<'_> {
        self.as_slice()
    }
}

impl<T: Pod> Visit for PinnedBuffer<T> {
    fn visit<'a>(&'a self, visitor: &mut Visitor<'a, '_>) {
        // A replay may be writing the elements, so no reference to them is made.
        visitor.0(Part::Pinned { addresses: addresses(self.address(), self.length()) });
    }
}

impl<T: Pod + Send> GraphBuffers for PinnedBuffer<T> {
    type Views<'a> = PinnedView<'a, T>;
    type IdleViews<'a> = &'a mut [T];

    fn views(&mut self) -> Self::Views<'_> {
        PinnedView { address: Handle(self.address()), len: self.length(), _buffer: PhantomData }
    }

    fn idle_views(&mut self) -> Self::IdleViews<'_> {
        self
    }
}

impl<B: Visit> Visit for Vec<B> {
    fn visit<'a>(&'a self, visitor: &mut Visitor<'a, '_>) {
        self.iter().for_each(|buffers| buffers.visit(visitor));
    }
}

impl<B: GraphBuffers> GraphBuffers for Vec<B> {
    type Views<'a> = Vec<B::Views<'a>>;
    type IdleViews<'a> = Vec<B::IdleViews<'a>>;

    fn views(&mut self) -> Self::Views<'_> {
        self.iter_mut().map(B::views).collect()
    }

    fn idle_views(&mut self) -> Self::IdleViews<'_> {
        self.iter_mut().map(B::idle_views).collect()
    }
}

macro_rules! tuples {
    (@one $($name:ident)*) => {
        #[allow(non_snake_case)]
        impl<$($name: Visit),*> Visit for ($($name,)*) {
            fn visit<'a>(&'a self, _visitor: &mut Visitor<'a, '_>) {
                let ($($name,)*) = self;
                $($name.visit(_visitor);)*
            }
        }

        #[allow(non_snake_case, clippy::unused_unit)]
        impl<$($name: GraphBuffers),*> GraphBuffers for ($($name,)*) {
            type Views<'a> = ($($name::Views<'a>,)*);
            type IdleViews<'a> = ($($name::IdleViews<'a>,)*);

            fn views(&mut self) -> Self::Views<'_> {
                let ($($name,)*) = self;
                ($($name.views(),)*)
            }

            fn idle_views(&mut self) -> Self::IdleViews<'_> {
                let ($($name,)*) = self;
                ($($name.idle_views(),)*)
            }
        }
    };
    ($($first:ident $($rest:ident)*)?) => {
        tuples!(@one $($first $($rest)*)?);
        $(tuples!($($rest)*);)?
    };
}

tuples!(A B C D E F G H I J K L);
