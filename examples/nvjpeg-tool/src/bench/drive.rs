//! Hands jobs to a codec in each of the ways that it takes them.

use std::sync::{Arc, Mutex, mpsc};
use std::time::Instant;

use futures_executor::ThreadPool;
use nvjpeg::{Codec, Job};

use super::Finished;
use super::meter::{Measurement, Meter};
use crate::arguments::{Api, BenchArguments, BenchJob};

/// The threads that run the async tasks.
const EXECUTOR_THREADS: usize = 2;

/// Runs `job(0)`, `job(1)` and so on, until the measurement is complete.
pub fn drive<J>(
    codec: &Codec,
    arguments: &BenchArguments,
    files: usize,
    job: impl Fn(usize) -> J + Send + Sync + 'static,
) -> anyhow::Result<Measurement>
where
    J: Job<Output: Finished> + 'static,
{
    let mut meter = Meter::new(arguments, files);
    // A tensor is a batch by itself.
    let at_once = if matches!(arguments.job, BenchJob::Tensor) { 1 } else { arguments.batch.get() };
    let outcome = match arguments.api {
        Api::Pipeline => codec
            .pipeline((0..).map(move |number| ((), job(number))))?
            .find_map(|((), result)| meter.count([result]).transpose()),
        Api::Batch => (0..).step_by(at_once).find_map(|first| {
            meter.count(codec.batch((first..first + at_once).map(&job))).transpose()
        }),
        Api::Single => (0..).find_map(|number| meter.count([codec.run(job(number))]).transpose()),
        Api::Stream => anyhow::bail!("these jobs cannot be queued on a stream"),
        Api::Submit => {
            let (pool, (sender, outcome)) =
                (ThreadPool::builder().pool_size(EXECUTOR_THREADS).create()?, mpsc::channel());
            let shared = Arc::new((job, Mutex::new(Some(meter))));
            for task in 0..at_once {
                let (codec, shared, sender) = (codec.clone(), shared.clone(), sender.clone());
                pool.spawn_ok(async move {
                    for number in task.. {
                        let start = Instant::now();
                        let result = codec.submit(shared.0(number)).await;
                        let latency = start.elapsed();
                        let Ok(mut meter) = shared.1.lock() else { break };
                        meter.iter_mut().for_each(|meter| meter.latencies.push(latency));
                        match meter.as_mut().map(|meter| meter.count([result]).transpose()) {
                            Some(None) => continue,
                            Some(Some(outcome)) => drop((meter.take(), sender.send(outcome))),
                            None => {}
                        }
                        break;
                    }
                });
            }
            drop(sender);
            outcome.iter().last()
        }
    };
    Ok(outcome.ok_or_else(|| anyhow::anyhow!("the jobs ended early"))??)
}
