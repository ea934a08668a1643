//! Runs this binary's GPU tests without a GPU, and shows that they can fail.

use cuda_stream_tests::stand_in;

/// One at a time, so that each test's context ends, and is checked for leaks.
const DIRECTED: &[&str] =
    &["--skip", "random::", "--skip", "installed::", "--skip", "against_", "--test-threads=1"];
const RANDOM: &[&str] = &["random::"];

#[test]
fn directed_cases_pass_in_several_orders() {
    for seed in 0..4 {
        stand_in().seed(seed).run_ignored(DIRECTED);
    }
}

#[test]
fn directed_cases_pass_without_a_stream_ordered_allocator() {
    stand_in().env("CUDA_STAND_IN_NO_POOLS", "1").run_ignored(DIRECTED);
}

#[test]
fn ten_thousand_random_programs_pass() {
    stand_in().env("RANDOM_PROGRAMS", "10000").run_ignored(RANDOM);
}

#[test]
fn random_programs_pass_without_a_stream_ordered_allocator() {
    stand_in()
        .env("CUDA_STAND_IN_NO_POOLS", "1")
        .env("RANDOM_PROGRAMS", "1000")
        .run_ignored(RANDOM);
}

#[test]
fn random_programs_fail_without_the_waits_between_streams() {
    let outcome = stand_in().env("CUDA_STAND_IN_SABOTAGE", "ignore-waits").try_ignored(RANDOM);
    outcome.assert_failed_with("CUDA stand-in: race");
}

/// Which check is the first to notice depends on the threads' timing.
#[test]
fn random_programs_fail_when_memory_is_released_early() {
    let outcome = stand_in().env("CUDA_STAND_IN_SABOTAGE", "early-events").try_ignored(RANDOM);
    let symptoms =
        ["CUDA stand-in: race", "CUDA stand-in: use after free", "differs from the model"];
    let seen = symptoms.into_iter().find(|symptom| outcome.output.contains(symptom));
    outcome.assert_failed_with(seen.unwrap_or(symptoms[0]));
}

/// The stand-in is a driver for CUDA 12.0, which refuses a later NVRTC's PTX.
#[test]
#[ignore = "needs NVRTC"]
fn compiled_kernels_load_on_an_older_driver() {
    stand_in().run_ignored(&["installed::nvrtc_", "--test-threads=1"]);
}
