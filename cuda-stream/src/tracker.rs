//! Remembers which streams have used which bytes of a device resource.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;
use smallvec::SmallVec;

use crate::lane::Lane;
use crate::{Event, Result, waiter};

/// Past this many unfinished uses, those of one stream are merged, which can only add ordering.
const MERGE_ABOVE: usize = 64;

#[derive(Clone)]
pub(crate) struct Access {
    pub bytes: Range<usize>,
    pub writes: bool,
}

impl Access {
    pub const EVERYTHING: Self = Self { bytes: 0..usize::MAX, writes: true };
    pub const READ_EVERYTHING: Self = Self { bytes: 0..usize::MAX, writes: false };

    fn conflicts_with(&self, other: &Self) -> bool {
        (self.writes || other.writes)
            && self.bytes.start < other.bytes.end
            && other.bytes.start < self.bytes.end
    }

    /// Whether everything that conflicts with `other` conflicts with `self` too.
    fn covers(&self, other: &Self) -> bool {
        (self.writes || !other.writes)
            && self.bytes.start <= other.bytes.start
            && other.bytes.end <= self.bytes.end
    }

    #[inline]
    pub fn extend(&mut self, other: &Self) {
        self.bytes = self.bytes.start.min(other.bytes.start)..self.bytes.end.max(other.bytes.end);
    }
}

struct Use {
    access: Access,
    lane: Arc<Lane>,
    position: u64,
    /// When it was noted, by `Uses::revision`.
    revision: u64,
}

impl Use {
    fn is_past(&self) -> bool {
        self.lane.has_passed(self.position)
    }

    /// As `is_past`, but asks the driver, which may cost an event.
    fn is_over(&self) -> bool {
        if self.lane.is_for_capture() {
            return false;
        }
        self.is_past()
            || matches!(self.lane.event_after(self.position).and_then(|e| e.is_done()), Ok(true))
    }
}

#[derive(Default)]
struct Uses {
    list: SmallVec<[Use; 2]>,
    revision: u64,
    /// How many the last merge left, so that many busy streams do not cause one at every use.
    left_by_merge: usize,
}

#[derive(Default)]
pub(crate) struct Tracker {
    uses: Mutex<Uses>,
    /// The id of the lane that all the uses are on, or 0. Written only under the lock.
    only_lane: AtomicU64,
}

impl Tracker {
    /// Makes `lane` wait for the earlier uses that conflict with `access`. Returns the revision that
    /// it saw, for [`note`](Self::note).
    #[inline]
    pub fn order(&self, lane: &Lane, access: &Access) -> Result<u64> {
        // A conflicting use was noted before its borrow ended, so this load cannot miss it. Having
        // waited for nothing, the lane has seen no revision.
        if self.only_lane.load(Relaxed) == lane.id {
            return Ok(0);
        }
        self.order_among_lanes(lane, access)
    }

    fn order_among_lanes(&self, lane: &Lane, access: &Access) -> Result<u64> {
        let uses = self.uses.lock();
        for earlier in uses.list.iter().filter(|earlier| earlier.access.conflicts_with(access)) {
            lane.follow(&earlier.lane, earlier.position)?;
        }
        Ok(uses.revision)
    }

    /// Events for the unfinished uses that conflict with `access`, and the revision that it saw.
    pub fn events(&self, access: &Access) -> Result<(Vec<Event>, u64)> {
        let uses = self.uses.lock();
        let unfinished =
            uses.list.iter().filter(|u| u.access.conflicts_with(access) && !u.is_past());
        let events = unfinished.map(|u| u.lane.event_after(u.position)).collect::<Result<_>>()?;
        Ok((events, uses.revision))
    }

    /// Notes a use that was ordered after its conflicts up to revision `seen`.
    #[inline]
    pub fn note(&self, lane: &Arc<Lane>, position: u64, access: Access, seen: u64) {
        let mut uses = self.uses.lock();
        uses.revision += 1;
        let revision = uses.revision;
        let continues = |u: &Use| {
            Arc::ptr_eq(&u.lane, lane)
                && u.access.writes == access.writes
                && (u.access.bytes == access.bytes
                    || (u.position == position && u.access.bytes.end == access.bytes.start))
        };
        if let Some(last) = uses.list.last_mut().filter(|last| continues(last)) {
            last.access.extend(&access);
            (last.position, last.revision) = (last.position.max(position), revision);
            return;
        }
        self.note_anew(&mut uses, Use { access, lane: lane.clone(), position, revision }, seen);
    }

    fn note_anew(&self, uses: &mut Uses, new: Use, seen: u64) {
        let lane_id = new.lane.id;
        // Waiting for the new use stands in for waiting for an older one that it covers and follows.
        uses.list.retain(|older| {
            let follows = if older.lane.id == lane_id {
                older.position <= new.position
            } else {
                older.revision <= seen && new.access.conflicts_with(&older.access)
            };
            !(older.is_past() || (follows && new.access.covers(&older.access)))
        });
        uses.list.push(new);
        if uses.list.len() > MERGE_ABOVE.max(uses.left_by_merge * 3 / 2) {
            uses.merge();
        }
        let alone = uses.list.iter().all(|u| u.lane.id == lane_id);
        self.only_lane.store(if alone { lane_id } else { 0 }, Relaxed);
    }

    /// Whether `lane` could use everything without waiting for another stream. With `ask`, the
    /// driver is asked about uses that are not known to be over.
    pub fn is_free_for(&self, lane: &Lane, ask: bool) -> bool {
        self.uses
            .lock()
            .list
            .iter()
            .all(|u| u.lane.id == lane.id || u.is_past() || (ask && u.is_over()))
    }

    /// Drops `value` once every use is over, without blocking, or leaks it if that cannot be told.
    pub fn release_when_idle(&self, value: Box<dyn Any + Send>) {
        match self.events(&Access::EVERYTHING) {
            Ok((events, _)) => waiter::release_after(events, value),
            Err(_) => std::mem::forget(value),
        }
    }
}

impl Uses {
    fn merge(&mut self) {
        for next in std::mem::take(&mut self.list) {
            let twin =
                |u: &&mut Use| u.lane.id == next.lane.id && u.access.writes == next.access.writes;
            match self.list.iter_mut().find(twin) {
                Some(merged) => {
                    merged.access.extend(&next.access);
                    (merged.position, merged.revision) =
                        (merged.position.max(next.position), self.revision);
                }
                None => self.list.push(next),
            }
        }
        // A stream that the host never waits for is never known to be past, and would stay forever.
        if self.list.len() > MERGE_ABOVE / 2 {
            self.list.retain(|u| !u.is_over());
        }
        self.left_by_merge = self.list.len();
    }
}
