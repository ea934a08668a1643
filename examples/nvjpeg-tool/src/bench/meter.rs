//! Counts finished images: first to warm up, then for the record.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use cpu_time::ProcessTime;
use nvjpeg::Engine;

use super::Finished;
use crate::arguments::BenchArguments;

/// The pools take about this long to reach their sizes.
const WARM_UP: Duration = Duration::from_millis(700);

pub struct Measurement {
    pub engines: BTreeMap<Engine, usize>,
    /// The images whose entropy coding ran on the GPU.
    pub entropy_on_gpu: usize,
    pub seconds: f64,
    pub cpu_seconds: f64,
    /// From submitting each job to having its result, where that is measured.
    pub latencies: Vec<Duration>,
}

pub struct Meter {
    files: usize,
    wanted: (Duration, usize),
    start: (Instant, ProcessTime),
    is_warm: bool,
    images: usize,
    engines: BTreeMap<Engine, usize>,
    entropy_on_gpu: usize,
    pub latencies: Vec<Duration>,
}

impl Meter {
    pub fn new(arguments: &BenchArguments, files: usize) -> Self {
        let wanted = arguments
            .images
            .map_or((arguments.seconds, 1), |images| (Duration::ZERO, images.get()));
        Self {
            files,
            wanted,
            start: (Instant::now(), ProcessTime::now()),
            is_warm: false,
            images: 0,
            engines: BTreeMap::new(),
            entropy_on_gpu: 0,
            latencies: Vec::new(),
        }
    }

    /// Counts results that finished together. Returns the measurement once it is complete.
    pub fn count(
        &mut self,
        results: impl IntoIterator<Item = nvjpeg::Result<impl Finished>>,
    ) -> nvjpeg::Result<Option<Measurement>> {
        for result in results {
            for image in result?.images() {
                let image = image?;
                *self.engines.entry(image.engine).or_default() += 1;
                self.entropy_on_gpu += usize::from(image.entropy_on_gpu);
                self.images += 1;
            }
        }
        let (elapsed, (time, images)) = (
            self.start.0.elapsed(),
            if self.is_warm { self.wanted } else { (WARM_UP, self.files) },
        );
        if elapsed < time || self.images < images {
            return Ok(None);
        }
        let measurement = Measurement {
            engines: std::mem::take(&mut self.engines),
            entropy_on_gpu: std::mem::take(&mut self.entropy_on_gpu),
            latencies: std::mem::take(&mut self.latencies),
            seconds: elapsed.as_secs_f64(),
            cpu_seconds: self.start.1.elapsed().as_secs_f64(),
        };
        (self.start, self.images) = ((Instant::now(), ProcessTime::now()), 0);
        Ok(std::mem::replace(&mut self.is_warm, true).then_some(measurement))
    }
}
