// Enough of CUDA C++ for nvjpeg's kernels, and BIND, which offers one to the stand-in driver.
#pragma once

#include <math.h>
#include <string.h>

#include <array>
#include <type_traits>
#include <utility>

#include "threads.h"

#define KERNEL(...) static void
#define INLINE static inline
#define OUT_OF_LINE static
#define GLOBAL(type, address) ((type*)(address))
#define __shared__ static
#define ASSERT(condition) ((condition) ? (void)0 : emulation::fail(#condition, __FILE__, __LINE__))

struct alignas(8) uint2 {
  unsigned x, y;
};
struct alignas(16) uint4 {
  unsigned x, y, z, w;
};

// As in CUDA, a signed and an unsigned number are compared as unsigned.
template <typename A, typename B, typename Both = std::common_type_t<A, B>>
INLINE Both min(A a, B b) {
  return (Both)a < (Both)b ? a : b;
}
template <typename A, typename B, typename Both = std::common_type_t<A, B>>
INLINE Both max(A a, B b) {
  return (Both)a > (Both)b ? a : b;
}

template <typename T>
INLINE T __ldg(const T* from) {
  return *from;
}
template <typename T>
INLINE T atomicAdd(T* to, std::common_type_t<T> value) {
  return std::exchange(*to, *to + value);
}
template <typename T>
INLINE T atomicMin(T* to, std::common_type_t<T> value) {
  return std::exchange(*to, min(*to, value));
}
template <typename T>
INLINE T atomicMax(T* to, std::common_type_t<T> value) {
  return std::exchange(*to, max(*to, value));
}
template <typename T>
INLINE T atomicOr(T* to, std::common_type_t<T> value) {
  return std::exchange(*to, *to | value);
}

INLINE unsigned __float_as_uint(float value) {
  unsigned bits;
  memcpy(&bits, &value, 4);
  return bits;
}
INLINE float __uint_as_float(unsigned bits) {
  float value;
  memcpy(&value, &bits, 4);
  return value;
}
INLINE float __fmul_rn(float a, float b) { return a * b; }
INLINE double __dmul_rn(double a, double b) { return a * b; }
INLINE unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }
INLINE int __clz(unsigned value) { return value ? __builtin_clz(value) : 32; }
INLINE int __clzll(unsigned long long value) { return value ? __builtin_clzll(value) : 64; }
INLINE int __ffsll(unsigned long long value) { return __builtin_ffsll(value); }
INLINE int __popc(unsigned value) { return __builtin_popcount(value); }
INLINE int __popcll(unsigned long long value) { return __builtin_popcountll(value); }
INLINE unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
  return ((unsigned long long)high << 32 | low) << (shift & 31) >> 32;
}
INLINE unsigned __byte_perm(unsigned low, unsigned high, unsigned selectors) {
  unsigned long long bytes = (unsigned long long)high << 32 | low;
  unsigned result = 0;
  for (int i = 0; i < 4; i++) result |= (bytes >> 8 * (selectors >> 4 * i & 7) & 255) << 8 * i;
  return result;
}
INLINE unsigned long long row_address(unsigned long long first, unsigned row, unsigned pitch) {
  return first + (unsigned long long)row * pitch;
}
// For finite values within the range of a half.
INLINE unsigned short to_half(float value) {
  int exponent = value == 0 ? -14 : max(ilogbf(value), -14);
  int magnitude = ((exponent + 14) << 10) + (int)rintf(ldexpf(fabsf(value), 10 - exponent));
  return (signbit(value) ? 0x8000 : 0) | magnitude;
}

INLINE void __syncthreads() { emulation::pause(emulation::State::AtBlockBarrier); }
INLINE int __syncthreads_count(int vote) {
  emulation::votes += vote != 0;
  __syncthreads();
  return emulation::last_votes;
}
INLINE int __syncthreads_or(int vote) { return __syncthreads_count(vote) != 0; }
INLINE void __syncwarp(unsigned mask = ~0u) { emulation::exchange(mask, 0); }

template <typename T>
INLINE T __shfl_sync(unsigned mask, T value, unsigned lane) {
  static_assert(std::is_integral_v<T>, "only integers are exchanged");
  return (T)emulation::exchange(mask, value)[lane % 32].published;
}
template <typename T>
INLINE T __shfl_up_sync(unsigned mask, T value, unsigned distance) {
  unsigned lane = threadIdx.x % 32;
  return __shfl_sync(mask, value, lane >= distance ? lane - distance : lane);
}
template <typename T>
INLINE T __shfl_down_sync(unsigned mask, T value, unsigned distance) {
  unsigned lane = threadIdx.x % 32;
  return __shfl_sync(mask, value, lane + distance < 32 ? lane + distance : lane);
}
template <typename T>
INLINE T __shfl_xor_sync(unsigned mask, T value, unsigned flipped) {
  return __shfl_sync(mask, value, threadIdx.x % 32 ^ flipped);
}
INLINE unsigned __ballot_sync(unsigned mask, int vote) {
  const emulation::Thread* warp = emulation::exchange(mask, vote != 0);
  unsigned votes = 0;
  for (unsigned lane = 0; lane < 32; lane++) votes |= (unsigned)(warp[lane].published & 1) << lane;
  return votes & mask;
}
INLINE int __any_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) != 0; }
INLINE int __all_sync(unsigned mask, int vote) { return __ballot_sync(mask, !vote) == 0; }
INLINE int __ffs(unsigned value) { return __builtin_ffs(value); }

namespace emulation {

static void** arguments;

template <typename... Parameters>
constexpr auto sizes_of(void (*)(Parameters...)) {
  return std::array<unsigned, sizeof...(Parameters) + 1>{sizeof(Parameters)..., 0};
}

template <typename... Parameters, size_t... INDEX>
static void call(void (*body)(Parameters...), std::index_sequence<INDEX...>) {
  body(*(Parameters*)arguments[INDEX]...);
}

}  // namespace emulation

#define BIND(name)                                                                             \
  extern "C" const auto name##_parameter_sizes = emulation::sizes_of(name);                    \
  extern "C" void name##_run(const unsigned grid[3], const unsigned block[3], void** values) { \
    emulation::arguments = values;                                                             \
    using Indices = std::make_index_sequence<name##_parameter_sizes.size() - 1>;               \
    emulation::launch([] { emulation::call(name, Indices()); }, grid[0], block[0]);            \
  }
