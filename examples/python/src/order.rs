//! The order of an epoch's samples.

use pyo3::prelude::*;

/// The numbers below `count`, shuffled. A loader's saved state counts on this very order, so it takes
/// SplitMix64 and no library's generator.
#[pyfunction]
pub fn permutation(py: Python<'_>, count: u32, seed: u64) -> Vec<u32> {
    py.detach(|| {
        let mut state = seed;
        let mut order = Vec::from_iter(0..count);
        for last in (1..order.len()).rev() {
            state = state.wrapping_add(0x9E37_79B9_7F4A_7C15);
            let mut word = (state ^ state >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
            word = (word ^ word >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
            order.swap(last, ((word ^ word >> 31) % (last as u64 + 1)) as usize);
        }
        order
    })
}
