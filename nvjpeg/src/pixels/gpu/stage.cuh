// The pixel stage. A block makes one tile of one picture.
//
// A module names three types: a source's `Sample`, a `Word` with room for four of them, and a
// `Wide` integer that holds a sample times a 16.16 factor. It then includes one way to read runs,
// and after that `paint.cuh` and `resize.cuh`, which read through it.
#pragma once

#include "../../gpu/kernel.cuh"
#include "abi.h"

constexpr int SAMPLE_BITS = 8 * sizeof(Sample);
constexpr bool IS_DEEP = SAMPLE_BITS > 8;

INLINE int max_of(const Source* source) { return IS_DEEP ? source->max : 255; }

struct Pixel {
  int c[3];
};

struct Run {
  Pixel at[RUN];
};

// A tie goes up if `up` is 1, and down if it is 0.
INLINE Pixel mean(Pixel sum, int count, int up) {
#pragma unroll
  for (int c = 0; c < 3; c++) sum.c[c] = (u32)(sum.c[c] + (count - 1 + up) / 2) / (u32)count;
  return sum;
}

INLINE Pixel add(Pixel a, Pixel b) {
#pragma unroll
  for (int c = 0; c < 3; c++) a.c[c] += b.c[c];
  return a;
}

// Where the window's pixel at x, y is in the reduced picture.
#define STORED(source, axis, x, y) \
  ((source)->origin[axis] + (source)->right[axis] * (x) + (source)->down[axis] * (y))

INLINE u64 offset_of(const Channel* channel, int x, int y) {
  return (u64)(u32)y * channel->pitch + (u32)x * channel->step;
}

INLINE void store_sample(const Descriptor* d, int channel, int x, int y, int value) {
  u64 address = d->to[channel].address + offset_of(&d->to[channel], x, y);
  if (d->sample_type == TYPE_U8) {
    *GLOBAL(u8, address) = (u8)value;
  } else if (d->sample_type == TYPE_U16) {
    *GLOBAL(u16, address) = (u16)value;
  } else {
    float scaled = (float)value * d->gain[min(channel, 2)] + d->bias[min(channel, 2)];
    u32 bits = __float_as_uint(scaled);
    if (d->sample_type == TYPE_F32)
      *GLOBAL(u32, address) = bits;
    else if (d->sample_type == TYPE_F16)
      *GLOBAL(u16, address) = to_half(scaled);
    else
      *GLOBAL(u16, address) = (u16)((bits + 0x7FFF + ((bits >> 16) & 1)) >> 16);
  }
}

INLINE void store_pixel(const Descriptor* d, int x, int y, Pixel pixel) {
  store_sample(d, 0, x, y, pixel.c[0]);
  if (d->to_count == 1) return;
  store_sample(d, 1, x, y, pixel.c[1]);
  store_sample(d, 2, x, y, pixel.c[2]);
  if (d->to_count == 4) store_sample(d, 3, x, y, d->opaque);
}

// Finds the block's picture and shares its descriptor. Returns the number of the tile in it.
INLINE u32 find_tile(Descriptor* d, const Descriptor* descriptors, u32 count) {
  u32 index = find_last(descriptors, count, &Descriptor::first_tile, blockIdx.x);
  share(d, &descriptors[index]);
  return blockIdx.x - d->first_tile;
}
