//! The stand-in's way of running kernels: it must have CUDA's warps, and no kindness for races.

use std::collections::BTreeSet;

use cuda_stand_in_harness::StandIn;
use nvjpeg::cuda_stream::{Device, LaunchConfig};
use nvjpeg_tests::emulate;

const KERNELS: &str = "
    template <unsigned LANES>
    INLINE unsigned sum_of_neighbours(unsigned value) {
      for (unsigned flipped = 1; flipped < LANES; flipped *= 2) value += __shfl_xor_sync(~0u, value, flipped);
      return value;
    }
    KERNEL(64) exchange(unsigned* out) {
      unsigned t = threadIdx.x, sum = sum_of_neighbours<4>(t);
      out[t] = t % 2 ? __ballot_sync(0xAAAAAAAA, t % 32 < 4) : sum;
    }
    // Each thread reads what its neighbour writes, with no barrier in between.
    KERNEL(64) race(unsigned* out) {
      unsigned* own = out + 65 * blockIdx.x;
      own[threadIdx.x + 1] = own[threadIdx.x] + 1;
    }";

fn run(name: &str, blocks: u32, words: usize) -> Vec<u32> {
    let device = Device::new(0).unwrap();
    let module = device
        .load_ptx(&format!(".version 8.0\n.target sm_60\n.entry {name}(.param .u64 out) {{}}"))
        .unwrap();
    let kernel = module.kernel(name).unwrap();
    let stream = device.stream().unwrap();
    let mut out = stream.zeros::<u32>(words).unwrap();
    // SAFETY: the argument matches, and each caller gives room for all that its kernel writes.
    unsafe { stream.launch(&kernel, &LaunchConfig::new(blocks, 64), (&mut out,)) }.unwrap();
    stream.download_vec(&out).unwrap()
}

fn stand_in() -> StandIn {
    StandIn::new().kernels(emulate(KERNELS, &["exchange", "race"]))
}

#[test]
fn lanes_shuffle_and_vote() {
    stand_in().isolate(|| {
        let expected = (0..64).map(|t| if t % 2 == 1 { 0b1010 } else { t / 4 * 16 + 6 });
        assert_eq!(run("exchange", 1, 64), Vec::from_iter(expected));
    });
}

#[test]
fn a_race_comes_out_kindly_and_unkindly() {
    stand_in().isolate(|| {
        let chains = run("race", 300, 65 * 300);
        let longest = BTreeSet::from_iter(chains.chunks(65).filter_map(|own| own.iter().max()));
        assert!(longest.contains(&1) && longest.contains(&64) && longest.len() > 4, "{longest:?}");
    });
}
