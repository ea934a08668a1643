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

INLINE void store_float(const Target* to, u64 address, float value) {
  u32 bits = __float_as_uint(value);
  if (to->sample_type == TYPE_F32)
    *GLOBAL(u32, address) = bits;
  else if (to->sample_type == TYPE_F16)
    *GLOBAL(u16, address) = to_half(value);
  else
    *GLOBAL(u16, address) = (u16)((bits + 0x7FFF + ((bits >> 16) & 1)) >> 16);
}

INLINE u64 address_of(const Target* to, int channel, int x, int y) {
  ASSERT(x < to->channels[channel].width && y < to->channels[channel].height);
  return to->channels[channel].address + offset_of(&to->channels[channel], x, y);
}

INLINE void store_sample(const Target* to, int channel, int x, int y, int value) {
  u64 address = address_of(to, channel, x, y);
  if (to->sample_type == TYPE_U8) {
    *GLOBAL(u8, address) = (u8)value;
  } else if (to->sample_type == TYPE_U16) {
    *GLOBAL(u16, address) = (u16)value;
  } else {
    // Rounded twice, as on the host.
    float scaled = __fmul_rn((float)value, to->gain[min(channel, 2)]) + to->bias[min(channel, 2)];
    store_float(to, address, scaled);
  }
}

INLINE void store_pixel(const Target* to, int x, int y, Pixel pixel) {
  store_sample(to, 0, x, y, pixel.c[0]);
  if (to->count == 1) return;
  store_sample(to, 1, x, y, pixel.c[1]);
  store_sample(to, 2, x, y, pixel.c[2]);
  if (to->count == 4) store_sample(to, 3, x, y, to->opaque);
}
