// Pillow's filters.
#pragma once

#include "../../gpu/kernel.cuh"
#include "abi.h"

// `x` is the distance from the centre, in output pixels if those are the larger.
INLINE float weight_at(u32 filter, float x) {
  if (filter == FILTER_BICUBIC) {
    float near = (1.5f * x - 2.5f) * x * x + 1.0f;
    float far = ((2.5f - 0.5f * x) * x - 4.0f) * x + 2.0f;
    return x < 1.0f ? near : x < 2.0f ? far : 0.0f;
  }
  if (filter == FILTER_LANCZOS) {
    // The sine of three times an angle follows from that of the angle.
    float angle = x * (3.14159265f / 3.0f);
    float sine = __sinf(angle);
    float weight = sine * sine * (3.0f - 4.0f * sine * sine) / (3.0f * angle * angle);
    return x < 0.005f ? 1.0f : x < 3.0f ? weight : 0.0f;
  }
  return filter == FILTER_NEAREST ? 1.0f : fmaxf(1.0f - x, 0.0f);
}

// The source pixels under one output pixel. `offset` is the first one's distance from its centre.
struct Taps {
  u32 first, count;
  float offset;
};

// Single precision would be a level or two off at the far end of a long side.
INLINE Taps taps_around(double center, double support, int length) {
  int first = clamp((int)(center - support + 0.5), 0, length - 1);
  int end = clamp((int)(center + support + 0.5), first + 1, length);
  return {(u32)first, (u32)(end - first), (float)(first + 0.5 - center)};
}
