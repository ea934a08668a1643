// Working images.
#pragma once

#include "../../../gpu/kernel.cuh"
#include "abi.h"

// As `GLOBAL`. With that alone, NVRTC 12.0 loops for ever on this module.
template <typename T>
INLINE T* global_at(u64 address) {
#ifdef __CUDACC__
  asm("" : "+l"(address));
#endif
  return GLOBAL(T, address);
}

// A gray one has only the first sample.
struct Color {
  u32 c[4];
};

INLINE bool is_gray(const Image& image) { return image.pixel_bytes <= 2; }

INLINE Color color_at(const Image& image, u64 index) {
  ASSERT(index < (u64)image.width * image.height);
  if (image.pixel_bytes == 4) {
    u32 word = global_at<u32>(image.address)[index];
    return {{word & 0xFF, word >> 8 & 0xFF, word >> 16 & 0xFF, word >> 24}};
  }
  uint2 words = {0, 0};
  if (image.pixel_bytes == 8)
    words = global_at<uint2>(image.address)[index];
  else if (image.pixel_bytes == 2)
    words.x = global_at<u16>(image.address)[index];
  else
    words.x = global_at<u8>(image.address)[index];
  return {{words.x & 0xFFFF, words.x >> 16, words.y & 0xFFFF, words.y >> 16}};
}

INLINE Color color_at(const Image& image, u32 x, u32 y) {
  ASSERT(x < image.width && y < image.height);
  return color_at(image, (u64)y * image.width + x);
}

INLINE void store(const Image& image, u64 index, Color color) {
  const u32* c = color.c;
  ASSERT(max(max(c[0], c[1]), max(c[2], c[3])) <= image.max);
  if (image.pixel_bytes == 1)
    global_at<u8>(image.address)[index] = c[0];
  else if (image.pixel_bytes == 2)
    global_at<u16>(image.address)[index] = c[0];
  else if (image.pixel_bytes == 4)
    global_at<u32>(image.address)[index] = c[0] | c[1] << 8 | c[2] << 16 | c[3] << 24;
  else
    global_at<uint2>(image.address)[index] = {c[0] | c[1] << 16, c[2] | c[3] << 16};
}

INLINE bool contains(const Rectangle& region, u32 x, u32 y) {
  return x - region.x < region.width && y - region.y < region.height;
}

// No product that is made by this is fused with a sum, as none is on the host.
INLINE float times(float a, float b) { return __fmul_rn(a, b); }

// Rounded down, from 0 to `max`.
INLINE u32 sample_of(float level, u32 max) { return (u32)fminf(fmaxf(level, 0.0f), (float)max); }
