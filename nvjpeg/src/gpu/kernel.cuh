// What all kernels share. The tests also run them on a CPU, with their own versions of CUDA's part.
#pragma once

#include "types.h"

#ifdef __CUDACC__
// The threads of a block, and perhaps the blocks that must fit a multiprocessor's registers.
#define KERNEL(...) extern "C" __global__ void __launch_bounds__(__VA_ARGS__)
// Only the tests' version checks it.
#define ASSERT(condition)
#define INLINE static __device__ __forceinline__
#define OUT_OF_LINE static __device__ __noinline__
#define GLOBAL(type, address) ((type*)__cvta_global_to_generic(address))

INLINE u16 to_half(float value) {
  u16 half;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half) : "f"(value));
  return half;
}

// The address of a `row`. The assembler makes one instruction of this, and up to three of other
// forms.
INLINE u64 row_address(u64 first, u32 row, u32 pitch) {
  asm("{ .reg .u64 offset; mul.wide.u32 offset, %1, %2; add.s64 %0, %0, offset; }"
      : "+l"(first)
      : "r"(row), "r"(pitch));
  return first;
}
#endif

// In this order, newer GPUs take one instruction if `low` is 0.
INLINE int clamp(int value, int low, int high) { return max(min(value, high), low); }

// For dividing many numbers by the same one.
struct Divisor {
  u32 value, reciprocal;
};

INLINE Divisor divisor_of(u32 value) { return {value, 0xFFFFFFFF / value}; }

// Returns the quotient, and leaves the remainder in `number`.
INLINE u32 divide(u32* number, Divisor divisor) {
  // It is too small by one at most.
  u32 quotient = __umulhi(*number, divisor.reciprocal);
  *number -= quotient * divisor.value;
  if (*number >= divisor.value) *number -= divisor.value, quotient++;
  return quotient;
}

// The index of the last of `count` sorted items whose `field` is at most `wanted`.
template <typename Item>
INLINE u32 find_last(const Item* items, u32 count, u32 Item::* field, u32 wanted) {
  ASSERT(count > 0 && items[0].*field <= wanted);
  u32 found = 0;
  for (u32 span = count; span > 1; span -= span / 2) {
    if (items[found + span / 2].*field <= wanted) found += span / 2;
  }
  return found;
}

// All threads of a block copy one struct into shared memory.
template <typename T>
INLINE void share(T* to, const T* from) {
  static_assert(sizeof(T) % 4 == 0, "it is copied as words");
  for (u32 i = threadIdx.x; i < sizeof(T) / 4; i += blockDim.x)
    ((u32*)to)[i] = ((const u32*)from)[i];
  __syncthreads();
}

INLINE u32 big_endian(u32 word) { return __byte_perm(word, 0, 0x0123); }

// A bit for each byte of `word` that is 0xFF.
INLINE u32 full_bytes(u32 word) {
  u32 top_bits = ((word & 0x7F7F7F7F) + 0x01010101) & word & 0x80808080;
  return top_bits * 0x00204081 >> 28;
}

INLINE u32 full_bytes(uint4 quad) {
  return full_bytes(quad.x) | full_bytes(quad.y) << 4 | full_bytes(quad.z) << 8 |
         full_bytes(quad.w) << 12;
}

constexpr u32 WARP = 32;
constexpr u32 ALL_LANES = 0xFFFFFFFF;

// As `find_last`, if all lanes of the warp want the same. They look at 32 items at once, as a block
// does nothing else while it waits for its picture.
template <typename Item>
INLINE u32 find_last_in_warp(const Item* items, u32 count, u32 Item::* field, u32 wanted) {
  ASSERT(count > 0 && items[0].*field <= wanted);
  u32 found = 0;
#pragma unroll 1
  for (u32 span = count; span > 1;) {
    u32 step = (span + WARP - 1) / WARP;
    u32 own = threadIdx.x % WARP * step;
    bool is_reached = own < span && items[found + own].*field <= wanted;
    u32 passed = (__popc(__ballot_sync(ALL_LANES, is_reached)) - 1) * step;
    found += passed;
    span = min(step, span - passed);
  }
  return found;
}

// The sum of `value` over this lane and the earlier ones of its warp.
INLINE u32 warp_sum_through(u32 value) {
#pragma unroll
  for (u32 reach = 1; reach < WARP; reach *= 2) {
    u32 earlier = __shfl_up_sync(ALL_LANES, value, reach);
    if (threadIdx.x % WARP >= reach) value += earlier;
  }
  return value;
}

// The sum of `value` over the block's earlier threads. Sets `total` to the sum over all.
template <u32 THREADS>
INLINE u32 sum_before(u32 value, u32* total) {
  __shared__ u32 warp_totals[THREADS / WARP];
  u32 through = warp_sum_through(value);
  // A call just before this one may still be reading the totals.
  __syncthreads();
  if (threadIdx.x % WARP == WARP - 1) warp_totals[threadIdx.x / WARP] = through;
  __syncthreads();

  u32 before = through - value;
  *total = 0;
#pragma unroll
  for (u32 warp = 0; warp < THREADS / WARP; warp++) {
    if (warp < threadIdx.x / WARP) before += warp_totals[warp];
    *total += warp_totals[warp];
  }
  return before;
}

// For each position in zigzag order, the coefficient's place in its block.
#define ZIGZAG                                                                             \
  {0,  1,  8,  16, 9,  2,  3,  10, 17, 24, 32, 25, 18, 11, 4,  5,  12, 19, 26, 33, 40, 48, \
   41, 34, 27, 20, 13, 6,  7,  14, 21, 28, 35, 42, 49, 56, 57, 50, 43, 36, 29, 22, 15, 23, \
   30, 37, 44, 51, 58, 59, 52, 45, 38, 31, 39, 46, 53, 60, 61, 54, 47, 55, 62, 63}
