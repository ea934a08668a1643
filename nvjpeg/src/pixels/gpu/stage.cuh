// The pixel stage. A block makes one tile of one picture.
//
// A module names three types: a source's `Sample`, a `Word` with room for four of them, and a
// `Wide` integer that holds a sample times a 16.16 factor, or a weighted sum. It then includes one
// way to read runs, and after that `paint.cuh` and `resize.cuh`, which read through it.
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

INLINE void store_sample(const Target* to, int channel, int x, int y, int value) {
  ASSERT(x < to->channels[channel].width && y < to->channels[channel].height);
  u64 address = to->channels[channel].address + offset_of(&to->channels[channel], x, y);
  if (to->sample_type == TYPE_U8) {
    *GLOBAL(u8, address) = (u8)value;
  } else if (to->sample_type == TYPE_U16) {
    *GLOBAL(u16, address) = (u16)value;
  } else {
    // Rounded twice, as on the host.
    float scaled = __fmul_rn((float)value, to->gain[min(channel, 2)]) + to->bias[min(channel, 2)];
    u32 bits = __float_as_uint(scaled);
    if (to->sample_type == TYPE_F32)
      *GLOBAL(u32, address) = bits;
    else if (to->sample_type == TYPE_F16)
      *GLOBAL(u16, address) = to_half(scaled);
    else
      *GLOBAL(u16, address) = (u16)((bits + 0x7FFF + ((bits >> 16) & 1)) >> 16);
  }
}

INLINE void store_pixel(const Target* to, int x, int y, Pixel pixel) {
  store_sample(to, 0, x, y, pixel.c[0]);
  if (to->count == 1) return;
  store_sample(to, 1, x, y, pixel.c[1]);
  store_sample(to, 2, x, y, pixel.c[2]);
  if (to->count == 4) store_sample(to, 3, x, y, to->opaque);
}
