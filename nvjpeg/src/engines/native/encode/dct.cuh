// The forward DCT and the quantization, with the very results of libjpeg's accurate integer method.
#pragma once

#include "samples.cuh"

// One pass of the Loeffler, Ligtenberg and Moschytz DCT, with 13-bit constants. The first, along
// rows, keeps two more bits, which the second drops.
template <bool IS_FIRST>
INLINE void dct_pass(int* v) {
  constexpr int STRIDE = IS_FIRST ? 1 : 8;
  constexpr int SHIFT = IS_FIRST ? 11 : 15;
  constexpr int HALF = 1 << (SHIFT - 1);
  int sums[4], odd[4];
#pragma unroll
  for (int i = 0; i < 4; i++) {
    sums[i] = v[i * STRIDE] + v[(7 - i) * STRIDE];
    odd[i] = v[i * STRIDE] - v[(7 - i) * STRIDE];
  }
  int outer = sums[0] + sums[3];
  int inner = sums[1] + sums[2];
  v[0] = IS_FIRST ? (outer + inner) * 4 : (outer + inner + 2) >> 2;
  v[4 * STRIDE] = IS_FIRST ? (outer - inner) * 4 : (outer - inner + 2) >> 2;

  int wide = sums[0] - sums[3];
  int narrow = sums[1] - sums[2];
  int rotated = (wide + narrow) * 4433 + HALF;
  v[2 * STRIDE] = (rotated + wide * 6270) >> SHIFT;
  v[6 * STRIDE] = (rotated - narrow * 15137) >> SHIFT;

  int a = odd[0], b = odd[1], c = odd[2], d = odd[3];
  int all = ((a + c) + (b + d)) * 9633 + HALF;
  int ac = all - (a + c) * 3196;
  int bd = all - (b + d) * 16069;
  int ad = (a + d) * -7373;
  int bc = (b + c) * -20995;
  v[1 * STRIDE] = (a * 12299 + ad + ac) >> SHIFT;
  v[3 * STRIDE] = (b * 25172 + bc + bd) >> SHIFT;
  v[5 * STRIDE] = (c * 16819 + bc + ac) >> SHIFT;
  v[7 * STRIDE] = (d * 2446 + ad + bd) >> SHIFT;
}

// The results are eight times too large.
INLINE void forward_dct(const uint2* rows, int* v) {
#pragma unroll
  for (int row = 0; row < 8; row++) {
#pragma unroll
    for (int i = 0; i < 8; i++) v[8 * row + i] = byte_of(i < 4 ? rows[row].x : rows[row].y, i % 4);
    dct_pass<true>(v + 8 * row);
  }
#pragma unroll
  for (int column = 0; column < 8; column++) dct_pass<false>(v + column);
  // The samples' level shift shows in no other coefficient.
  v[0] -= 64 * 128;
}

// Rounds to the nearest. The reciprocal is a little too large: by enough to take ties away from
// zero, and by too little to move any other value of the DCT's range across a tie.
INLINE int divide(int value, int reciprocal) {
  return ((i64)value * reciprocal + (1ll << 31)) >> 32;
}
