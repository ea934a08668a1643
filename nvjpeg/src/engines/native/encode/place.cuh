// Finds where the parts of a scan begin, and claims room for it in the output.
#pragma once

#include "../../../gpu/kernel.cuh"
#include "abi.h"

// A thread block for each scan, whose parts are tiles or pieces. `claims` has one more entry, whose
// first word starts as zero and ends up past all the scans.
template <typename Part, typename BitsOf>
INLINE void place_scan(Part* parts, u32 count, BitsOf bits_of, Claim* claims) {
  u64 bits = 0;
#pragma unroll 1
  for (u32 start = 0; start < count; start += PLACE_THREADS) {
    u32 number = start + threadIdx.x;
    u32 total;
    u32 before = sum_before<PLACE_THREADS>(number < count ? bits_of(number) : 0, &total);
    if (number < count) parts[number].first_bit = bits + before;
    bits += total;
  }
  if (threadIdx.x == 0) {
    claims[blockIdx.x].bits = bits;
    claims[blockIdx.x].first_word = atomicAdd(&claims[gridDim.x].first_word, (bits + 31) / 32);
  }
}
