// The inverse DCT.
#pragma once

#include "../../../gpu/kernel.cuh"

// One pass of the Loeffler, Ligtenberg and Moschytz inverse DCT, with 13-bit constants. It adds
// `bias` where the CPU does, so that even the overflows of damaged data are the same.
INLINE void inverse_dct(int* v, int stride, int bias, int shift) {
  int rotated = (v[2 * stride] + v[6 * stride]) * 4433;
  int minus = rotated - v[6 * stride] * 15137, plus = rotated + v[2 * stride] * 6270;
  int sum = (v[0] + v[4 * stride]) * 8192 + ((2 * bias + 1) << (shift - 1)),
      difference = sum - v[4 * stride] * 16384;
  int even[4] = {sum + plus, difference + minus, difference - minus, sum - plus};

  int a = v[stride], b = v[3 * stride], c = v[5 * stride], d = v[7 * stride],
      all = (a + b + c + d) * 9633;
  int ad = (a + d) * -7373, bc = (b + c) * -20995, bd = all - (b + d) * 16069,
      ac = all - (a + c) * 3196;
  int odd[4] = {a * 12299 + ad + ac, b * 25172 + bc + bd, c * 16819 + bc + ac, d * 2446 + ad + bd};
#pragma unroll
  for (int i = 0; i < 4; i++) {
    v[i * stride] = (even[i] + odd[i]) >> shift;
    v[(7 - i) * stride] = (even[i] - odd[i]) >> shift;
  }
}

// Where a block's samples go. They are bytes if their precision is 8, and otherwise 16-bit words.
struct Destination {
  u8* row;
  u64 pitch;
  int precision;
};

// Stores the next row of samples.
INLINE void store_row(Destination* to, const int* samples) {
  u32 pairs[4];
#pragma unroll
  for (int i = 0; i < 4; i++) {
    int most = (1 << to->precision) - 1;
    pairs[i] = clamp(samples[2 * i], 0, most) + (clamp(samples[2 * i + 1], 0, most) << 16);
  }
  if (to->precision == 8)
    *(uint2*)to->row = {__byte_perm(pairs[0], pairs[1], 0x6420),
                        __byte_perm(pairs[2], pairs[3], 0x6420)};
  else
    *(uint4*)to->row = {pairs[0], pairs[1], pairs[2], pairs[3]};
  to->row += to->pitch;
}

// As many as the sums have room for are kept between the passes.
INLINE int extra_bits(int precision) { return precision == 8 ? 2 : 1; }

// Stores the samples of the coefficients `v`.
INLINE void store_block(Destination to, int* v) {
  int extra = extra_bits(to.precision);
#pragma unroll
  for (int column = 0; column < 8; column++) inverse_dct(v + column, 8, 0, 13 - extra);
#pragma unroll
  for (int y = 0; y < 8; y++) {
    inverse_dct(v + 8 * y, 1, 1 << (to.precision - 1), 16 + extra);
    store_row(&to, v + 8 * y);
  }
}

// As that, if all coefficients but the first are zero.
INLINE void store_flat_block(Destination to, int dc) {
  int extra = extra_bits(to.precision);
  int v[8] = {dc};
  inverse_dct(v, 1, 0, 13 - extra);
  int row[8] = {v[0]};
  inverse_dct(row, 1, 1 << (to.precision - 1), 16 + extra);
#pragma unroll
  for (int y = 0; y < 8; y++) store_row(&to, row);
}
