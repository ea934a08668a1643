//! How fast a lane has lately been.

use std::time::{Duration, Instant};

use crate::gpu::tuning::{HELPER_BACKOFFS, HELPER_RETRY_FACTOR, LONGEST_STALL, SLOWDOWN_SHARE};

/// Pictures within a factor of four in weight cost about the same for each unit of it.
const CLASSES: usize = 16;

/// The seconds that one batch spends on a unit of weight.
#[derive(Clone, Copy)]
struct Pace {
    usual: f64,
    last: f64,
    expires: Instant,
    retries: u32,
}

/// By size of picture.
#[derive(Default)]
pub(super) struct Paces([Option<Pace>; CLASSES]);

fn class(weight: u64) -> usize {
    (weight.max(1).ilog2() as usize / 2).min(CLASSES - 1)
}

impl Paces {
    pub fn usual(&self, picture_weight: u64) -> Option<f64> {
        Some(self.0[class(picture_weight)]?.usual)
    }

    /// A helper runs seldom, and not at all while it seems slow. So its last batch alone counts, and
    /// only for a while.
    pub fn as_helper(&self, picture_weight: u64, now: Instant) -> Option<f64> {
        let pace = self.0[class(picture_weight)]?;
        (now < pace.expires).then_some(pace.last)
    }

    pub fn observe(&mut self, pictures: usize, weight: u64, took: Duration, now: Instant) {
        let last = took.as_secs_f64() / weight.max(1) as f64;
        let pace = &mut self.0[class(weight / pictures.max(1) as u64)];
        let usual = match pace.map_or(last, |pace| pace.usual) {
            usual if last < usual => (usual + last) / 2.0,
            usual => usual + (last.min(LONGEST_STALL * usual) - usual) * SLOWDOWN_SHARE,
        };
        let expired = pace.filter(|pace| pace.expires <= now);
        let retries = expired.map_or(0, |pace| (pace.retries + 1).min(HELPER_BACKOFFS));
        let expires = now + took * (HELPER_RETRY_FACTOR << retries);
        *pace = Some(Pace { usual, last, expires, retries });
    }
}
