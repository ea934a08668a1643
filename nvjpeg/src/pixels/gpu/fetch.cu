// Brings what the pixel stage is told from pinned memory to the device.
//
// A copy would do that too. But it would wait for the batch's earlier kernels in a queue that other
// streams share, and hold up their files meanwhile.

#include "../../gpu/kernel.cuh"
#include "abi.h"

KERNEL(FETCH_THREADS)
fetch_data(const uint4* from, uint4* to, u32 count) {
  u32 own = blockIdx.x * FETCH_THREADS + threadIdx.x;
  if (own < count) to[own] = from[own];
}
