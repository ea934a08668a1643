//! The little that the examples share. Run one with
//! `cargo run --release -p cuda-stream-examples --example NAME`.
//!
//! | Name | Shows |
//! |---|---|
//! | `properties` | each GPU's properties and utilisation |
//! | `bandwidth` | pinned against pageable memory |
//! | `matrix_add` | copies and a kernel on one stream and on three, with timelines |
//! | `two_kernels` | whether two kernels overlapped, by event times |
//! | `gaussian` | two dependent filters, joined by an event and implicitly |
//! | `graph_replay` | a hundred kernels and two copies, captured once and replayed |
//! | `registered_memory` | a vector that is pinned in place |
//! | `two_gpus` | copies between two GPUs, ordered by their buffers |
//! | `overhead` | the cost of cuda-stream against the raw driver and cudarc |

use std::process::ExitCode;
use std::time::Duration;

/// A value, or any error.
pub type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

/// Runs an example, and prints its error for people: without a GPU, that says what is missing.
pub fn run(example: fn() -> Outcome) -> ExitCode {
    match example() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

/// Compares the GPU's result with the CPU's.
///
/// # Errors
///
/// If they differ.
pub fn check<T: PartialEq>(on_gpu: &[T], on_cpu: &[T]) -> Outcome {
    if on_gpu == on_cpu { Ok(()) } else { Err("the GPU's result differs from the CPU's".into()) }
}

/// The middle one of at least one time.
pub fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}

/// Numbers without a pattern that could hide a misplaced element.
pub fn noise(seed: u32) -> impl Iterator<Item = u32> {
    let next = |state: &u32| Some(state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223));
    std::iter::successors(Some(seed), next).map(|state| state ^ state >> 16)
}

/// What the `scramble` kernel makes of a value.
pub fn scramble_on_cpu(value: u32, rounds: u32) -> u32 {
    (0..rounds).fold(value, |x, round| (x ^ x >> 15).wrapping_mul(0x2C1B_3C6D).wrapping_add(round))
}
