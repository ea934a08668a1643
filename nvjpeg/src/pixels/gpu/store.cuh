// Writes pixels in an image's format and sample type.
#pragma once

#include "../../gpu/kernel.cuh"
#include "abi.h"

struct Pixel {
  int c[3];
};

INLINE u64 offset_of(const Channel* channel, int x, int y) {
  return (u64)(u32)y * channel->pitch + (u32)x * channel->step;
}

INLINE void store_float(u32 sample_type, u64 address, float value) {
  u32 bits = __float_as_uint(value);
  if (sample_type == TYPE_F32)
    *GLOBAL(u32, address) = bits;
  else if (sample_type == TYPE_F16)
    *GLOBAL(u16, address) = to_half(value);
  else
    *GLOBAL(u16, address) = (u16)((bits + 0x7FFF + ((bits >> 16) & 1)) >> 16);
}

INLINE void store_value(u32 sample_type, u64 address, int value, const float& gain,
                        const float& bias) {
  if (sample_type == TYPE_U8) {
    *GLOBAL(u8, address) = (u8)value;
  } else if (sample_type == TYPE_U16) {
    *GLOBAL(u16, address) = (u16)value;
  } else {
    // Rounded twice, as on the host.
    store_float(sample_type, address, __fmul_rn((float)value, gain) + bias);
  }
}

INLINE u64 address_of(const Target* to, int channel, int x, int y) {
  ASSERT(x < to->channels[channel].width && y < to->channels[channel].height);
  return to->channels[channel].address + offset_of(&to->channels[channel], x, y);
}

INLINE void store_sample(const Target* to, int channel, int x, int y, int value) {
  store_value(to->sample_type, address_of(to, channel, x, y), value, to->gain[min(channel, 2)],
              to->bias[min(channel, 2)]);
}

INLINE void store_pixel(const Target* to, int x, int y, Pixel pixel) {
  store_sample(to, 0, x, y, pixel.c[0]);
  if (to->count == 1) return;
  store_sample(to, 1, x, y, pixel.c[1]);
  store_sample(to, 2, x, y, pixel.c[2]);
  if (to->count == 4) store_sample(to, 3, x, y, to->opaque);
}

// A column of a target of three channels that are not subsampled, with all that its pixels share.
struct Column {
  u64 tops[3];
  u32 pitches[3];
  float gain[3], bias[3];
};

INLINE Column column_at(const Target* to, int x) {
  Column column;
#pragma unroll
  for (int c = 0; c < 3; c++) {
    column.tops[c] = address_of(to, c, x, 0);
    column.pitches[c] = to->channels[c].pitch;
    column.gain[c] = to->gain[c];
    column.bias[c] = to->bias[c];
  }
  return column;
}

template <u32 SAMPLE_TYPE>
INLINE void store_in_column(const Column* column, u32 y, Pixel pixel) {
#pragma unroll
  for (int c = 0; c < 3; c++)
    store_value(SAMPLE_TYPE, row_address(column->tops[c], y, column->pitches[c]), pixel.c[c],
                column->gain[c], column->bias[c]);
}
