//! Seeded random programs over the safe API, checked against a model on the CPU.

mod program;

use std::env;

use cuda_stand_in_harness::control;
use cuda_stream::Device;
use cuda_stream_tests::{Gpu, TestResult, eventually};

use program::Program;

/// Programs share a device in batches, so that each inherits pooled memory that is still in flight.
const BATCH: u64 = 50;

fn setting(name: &str, default: u64) -> TestResult<u64> {
    Ok(env::var(name).map_or(Ok(default), |text| text.parse())?)
}

/// Against the stand-in it must run alone, since it counts the driver's objects.
#[test]
#[ignore = "needs a GPU"]
fn programs_agree_with_the_model() -> TestResult {
    let (first, count) = (setting("FIRST_RANDOM_PROGRAM", 0)?, setting("RANDOM_PROGRAMS", 10_000)?);
    assert!(count > 0, "RANDOM_PROGRAMS is 0");
    // Only in programs that never forget can a leak be told.
    let may_forget = |seed: u64| !(seed / BATCH).is_multiple_of(4);
    let seeds = Vec::from_iter(first..first + count);
    for batch in seeds.chunk_by(|a, b| a / BATCH == b / BATCH) {
        let objects_before = control::is_active().then(control::live_objects);
        let (gpu, peer) = (Gpu::open()?, Gpu::numbered(Device::count()?.min(2) - 1)?);
        for &seed in batch {
            Program::run(&gpu, &peer, seed, may_forget(seed))
                .map_err(|error| format!("program {seed}: {error}"))?;
        }
        if !may_forget(batch[0]) {
            let pools = [gpu.device.pinned_pool(), gpu.device.device_pool()];
            eventually(|| pools.iter().all(|pool| pool.usage().in_use == 0));
            drop((gpu, peer));
            eventually(|| objects_before.is_none_or(|before| control::live_objects() <= before));
        }
    }
    Ok(())
}
