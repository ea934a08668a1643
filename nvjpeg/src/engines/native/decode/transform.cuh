// The inverse DCT.
#pragma once

#include "../../../gpu/kernel.cuh"
#include "abi.h"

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

// A word of samples, which have `BITS` of precision.
template <int BITS>
INLINE u32 pack_samples(const int* v) {
  constexpr int WIDTH = BITS == 8 ? 8 : 16;
  u32 word = 0;
#pragma unroll
  for (int i = 0; i < 32 / WIDTH; i++) word |= (u32)clamp(v[i], 0, (1 << BITS) - 1) << WIDTH * i;
  return word;
}

// Stores the samples of the coefficients `v` as block `x` of the rows from `out` on.
template <int BITS>
INLINE void store_block(int* v, u8* out, u32 x, u64 pitch) {
  // As many as the sums have room for are kept between the passes.
  constexpr int EXTRA_BITS = BITS == 8 ? 2 : 1;
#pragma unroll
  for (int column = 0; column < 8; column++) inverse_dct(v + column, 8, 0, 13 - EXTRA_BITS);
#pragma unroll
  for (int y = 0; y < 8; y++, out += pitch) {
    int* row = v + 8 * y;
    inverse_dct(row, 1, 1 << (BITS - 1), 16 + EXTRA_BITS);
    if (BITS == 8) {
      ((uint2*)out)[x] = {pack_samples<BITS>(row), pack_samples<BITS>(row + 4)};
    } else {
      ((uint4*)out)[x] = {pack_samples<BITS>(row), pack_samples<BITS>(row + 2),
                          pack_samples<BITS>(row + 4), pack_samples<BITS>(row + 6)};
    }
  }
}

// A thread for each block, in the order of the planes. An image without pieces has its blocks in
// that same order, with their DC values in place.
KERNEL(TRANSFORM_THREADS)
transform(const Image* images, u32 count, const u8* unpacked, u8* planes) {
  __shared__ Image image;
  u32 found = find_last(images, count, &Image::first_tile, blockIdx.x);
  share(&image, &images[found]);
  u32 number = (blockIdx.x - image.first_tile) * TRANSFORM_THREADS + threadIdx.x, block = number;
  if (number >= image.block_count) return;
  const Component* component = image.components;
  while (number >= component->block_count) number -= component++->block_count;
  u32 x = number % component->blocks_across, y = number / component->blocks_across;

  int dc = 0;
  if (image.piece_count != 0) {
    u32 h = component->h, v = component->v;
    u32 mcu = y / v * image.mcus_across + x / h, place = y % v * h + x % h;
    block = mcu * image.mcu_blocks + component->first_slot + place;
    const short* sums = (const short*)(unpacked + image.dc);
    u32 restart = component->first_dc + (mcu - mcu % image.interval_mcus) * h * v;
    dc = (short)(sums[component->first_dc + mcu * h * v + place] -
                 (restart ? sums[restart - 1] : 0));
  }

  const uint4* packed = (const uint4*)(unpacked + image.coefficients) + (u64)block * 8;
  int v[64];
#pragma unroll
  for (int i = 0; i < 8; i++) {
    const int places[64] = ZIGZAG;
    uint4 eight = __ldg(&packed[i]);
    u32 pairs[4] = {eight.x, eight.y, eight.z, eight.w};
#pragma unroll
    for (int j = 0; j < 8; j++)
      v[places[8 * i + j]] =
          (short)(pairs[j / 2] >> j % 2 * 16) * component->quantization[8 * i + j];
  }
  v[0] += dc * component->quantization[0];

  u8* out = planes + component->plane + 8 * y * component->pitch;
  if (image.precision == 8)
    store_block<8>(v, out, x, component->pitch);
  else
    store_block<12>(v, out, x, component->pitch);
}
