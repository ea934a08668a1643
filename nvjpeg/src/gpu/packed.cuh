// Arithmetic on bytes and halves that are packed in words, the first in the lowest bits.
//
// Each is one or two instructions on a GPU that has them. The plain C beside them serves older GPUs
// and the tests on a CPU.
#pragma once

#include "kernel.cuh"

INLINE constexpr u32 halves(int first, int second) { return (u16)first | (u32)(u16)second << 16; }

#if __CUDA_ARCH__ >= 610
#define ADD_PRODUCTS(instruction, ...) \
  asm(instruction " %0, %1, %2, %0;" : "+r"(sum) : "r"(weights), "r"(bytes))
#else
#define ADD_PRODUCTS(instruction, Weight, first_byte) \
  for (u32 i = 0; i < 4 / sizeof(Weight); i++)        \
  sum += (Weight)(weights >> 8 * sizeof(Weight) * i) * (u8)(bytes >> 8 * (first_byte + i))
#endif

// Adds the first two `bytes`, each times a signed half of `weights`.
INLINE int add_low_products(int sum, u32 weights, u32 bytes) {
  ADD_PRODUCTS("dp2a.lo.s32.u32", short, 0);
  return sum;
}

// The same for the last two.
INLINE int add_high_products(int sum, u32 weights, u32 bytes) {
  ADD_PRODUCTS("dp2a.hi.s32.u32", short, 2);
  return sum;
}

// Adds all four, each times a signed byte of `weights`.
INLINE int add_signed_products(int sum, u32 weights, u32 bytes) {
  ADD_PRODUCTS("dp4a.s32.u32", signed char, 0);
  return sum;
}

// The same for unsigned weights.
INLINE int add_products(int sum, u32 weights, u32 bytes) {
  ADD_PRODUCTS("dp4a.u32.u32", u8, 0);
  return sum;
}

// Four numbers, each clamped to a byte.
INLINE u32 clamped_bytes(int a, int b, int c, int d) {
#if __CUDA_ARCH__ >= 720
  u32 bytes;
  asm("cvt.pack.sat.u8.s32.b32 %0, %1, %2, 0;" : "=r"(bytes) : "r"(d), "r"(c));
  asm("cvt.pack.sat.u8.s32.b32 %0, %1, %2, %0;" : "+r"(bytes) : "r"(b), "r"(a));
  return bytes;
#else
  u32 low = __byte_perm(clamp(a, 0, 255), clamp(b, 0, 255), 0x40);
  u32 high = __byte_perm(clamp(c, 0, 255), clamp(d, 0, 255), 0x40);
  return __byte_perm(low, high, 0x5410);
#endif
}
