//! Measuring three ways of doing one thing, and printing the row.

use std::time::{Duration, Instant};

use cuda_stream_examples::{Outcome, median};

/// Rounds that come first, and are not counted.
pub const WARM_UP: usize = 3;

#[derive(Clone, Copy)]
pub enum Way {
    Raw,
    Ours,
    Cudarc,
}

/// The median time of each way. They take turns in a changing order, so that drift hits all alike.
pub fn medians(rounds: usize, mut run: impl FnMut(Way) -> Outcome<Duration>) -> Outcome<[f64; 3]> {
    let mut times = [const { Vec::new() }; 3];
    for round in 0..WARM_UP + rounds {
        let mut order = [Way::Raw, Way::Ours, Way::Cudarc];
        order.rotate_left(round % 3);
        order.swap(1, 1 + round % 2);
        for way in order {
            times[way as usize].push(run(way)?);
        }
    }
    Ok(times.map(|mut times| median(times.split_off(WARM_UP)).as_secs_f64()))
}

/// How long `count` calls of `step` take.
pub fn time(count: usize, step: impl FnMut(usize) -> Outcome) -> Outcome<Duration> {
    let start = Instant::now();
    (0..count).try_for_each(step)?;
    Ok(start.elapsed())
}

pub fn heading(unit: &str) {
    println!("{unit:26}      raw     ours   cudarc  ours/raw  ours/cudarc  target");
}

pub fn row(name: &str, [raw, ours, cudarc]: [f64; 3], target: &str, met: bool) {
    let (of_raw, of_cudarc, verdict) = (ours / raw, ours / cudarc, verdict(met));
    println!(
        "{name:26} {raw:8.1} {ours:8.1} {cudarc:8.1} {of_raw:9.3} {of_cudarc:12.3}  {target}: {verdict}"
    );
}

pub fn verdict(met: bool) -> &'static str {
    if met { "met" } else { "MISSED" }
}
