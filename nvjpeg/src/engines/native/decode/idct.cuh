// The inverse DCT.
#pragma once

#include "../../../gpu/packed.cuh"

// The number as far from `middle` as `value` is, on its other side.
INLINE int mirrored(int value, int middle) { return middle + middle - value; }

// One pass of libjpeg's inverse DCT, whose constants have 13 bits. Its products are multiplied out
// here, as a GPU adds one to a sum at no cost. It adds `bias` where the CPU does, so that even the
// overflows of damaged data are the same.
INLINE void inverse_dct(int* v, int stride, int bias, int shift) {
  constexpr int EVEN[2][2] = {{10703, 4433}, {4433, -10704}};
  constexpr int ODD[4][4] = {{11363, 9633, 6437, 2260},
                             {9633, -2259, -11362, -6436},
                             {6437, -11362, 2261, 9633},
                             {2260, -6436, 9633, -11363}};
  int level = v[0] * 8192 + ((2 * bias + 1) << (shift - 1));
  int even[4];
#pragma unroll
  for (int i = 0; i < 2; i++) {
    int middle = level + v[4 * stride] * (i == 0 ? 8192 : -8192);
    even[i] = middle + v[2 * stride] * EVEN[i][0] + v[6 * stride] * EVEN[i][1];
    even[3 - i] = mirrored(even[i], middle);
  }
  int sums[4];
#pragma unroll
  for (int i = 0; i < 4; i++) {
    sums[i] = even[i];
#pragma unroll
    for (int j = 0; j < 4; j++) sums[i] += v[(2 * j + 1) * stride] * ODD[i][j];
  }
#pragma unroll
  for (int i = 0; i < 4; i++) {
    v[i * stride] = sums[i] >> shift;
    v[(7 - i) * stride] = mirrored(sums[i], even[i]) >> shift;
  }
}

// Where a block's samples go. They are bytes if their precision is 8, and otherwise 16-bit words.
struct Destination {
  u64 first_row;
  u32 pitch;
  int precision;
};

INLINE void store_row(Destination to, u32 y, const int* samples) {
  u64 row = row_address(to.first_row, y, to.pitch);
  if (to.precision == 8) {
    *GLOBAL(uint2, row) = {clamped_bytes(samples[0], samples[1], samples[2], samples[3]),
                           clamped_bytes(samples[4], samples[5], samples[6], samples[7])};
    return;
  }
  u32 pairs[4];
#pragma unroll
  for (int i = 0; i < 4; i++) {
    int most = (1 << to.precision) - 1;
    pairs[i] = halves(clamp(samples[2 * i], 0, most), clamp(samples[2 * i + 1], 0, most));
  }
  *GLOBAL(uint4, row) = {pairs[0], pairs[1], pairs[2], pairs[3]};
}

// Stores the samples of the coefficients `v`. The compiler leaves out the work on any that it knows
// to be zero.
INLINE void store_block(Destination to, int* v) {
  // As many as the sums have room for are kept between the passes.
  int extra_bits = to.precision == 8 ? 2 : 1;
#pragma unroll
  for (int column = 0; column < 8; column++) inverse_dct(v + column, 8, 0, 13 - extra_bits);
#pragma unroll
  for (int y = 0; y < 8; y++) {
    inverse_dct(v + 8 * y, 1, 1 << (to.precision - 1), 16 + extra_bits);
    store_row(to, y, v + 8 * y);
  }
}
