// Changes of colour. cpu/steps/adjust.rs takes the same operations in the same order.
#pragma once

#include "image.cuh"

INLINE u32 gray_of(Color color) {
  return (u32)(times(color.c[0], 0.2989f) + times(color.c[1], 0.587f) + times(color.c[2], 0.114f));
}

// `sample`, at `factor` times its distance from `base`.
INLINE u32 blend(u32 sample, float base, float factor, u32 max) {
  return sample_of(times(sample, factor) + times(base, 1.0f - factor), max);
}

INLINE Color blend(Color color, float base, float factor, u32 max) {
#pragma unroll
  for (int c = 0; c < 3; c++) color.c[c] = blend(color.c[c], base, factor, max);
  return color;
}

INLINE Color turn_hue(Color color, float turns, u32 max) {
  float red = color.c[0], green = color.c[1], blue = color.c[2];
  float highest = fmaxf(fmaxf(red, green), blue);
  float range = highest - fminf(fminf(red, green), blue);
  float primary = highest == red ? 0.0f : highest == green ? 2.0f : 4.0f;
  float lean = highest == red ? green - blue : highest == green ? blue - red : red - green;
  float hue = primary + lean / fmaxf(range, 1.0f) + times(6.0f, turns);
  float gain = (max + 0.999f) / max;
#pragma unroll
  for (int c = 0; c < 3; c++) {
    float apart = fabsf(hue - 2.0f * c);
    float distance = fminf(apart, fabsf(apart - 6.0f));
    float level = highest - times(range, fminf(fmaxf(distance - 1.0f, 0.0f), 1.0f));
    color.c[c] = sample_of(times(level, gain), max);
  }
  return color;
}

INLINE Color adjust(const Adjustment& adjustment, Color color, u32 max) {
  if (adjustment.kind == ADJUST_HUE) return turn_hue(color, adjustment.factor, max);
  if (adjustment.kind == ADJUST_BRIGHTNESS) return blend(color, 0.0f, adjustment.factor, max);
  if (adjustment.kind == ADJUST_SATURATION)
    return blend(color, gray_of(color), adjustment.factor, max);
#pragma unroll
  for (int c = 0; c < 3; c++) {
    u32& sample = color.c[c];
    if (adjustment.kind == ADJUST_POSTERIZE)
      sample &= adjustment.level;
    else if (sample >= adjustment.level)
      sample = max - sample;
  }
  return color;
}

INLINE Color stretch(const Survey& survey, Color color, u32 max) {
#pragma unroll
  for (int c = 0; c < 3; c++) {
    u32 range = survey.highest[c] - survey.lowest[c];
    if (range > 0)
      color.c[c] =
          sample_of((float)(color.c[c] - survey.lowest[c]) / times(range, 1.0f / max), max);
  }
  return color;
}

// A histogram has 256 bins at any depth.
INLINE u32 bin_of(u32 sample, u32 max) { return min(sample, max) << 8 >> __popc(max); }

INLINE Color equalize(const Survey& survey, Color color, u32 max) {
#pragma unroll
  for (int c = 0; c < 3; c++)
    if (survey.is_equalized[c]) color.c[c] = survey.levels[c][bin_of(color.c[c], max)] * max / 255;
  return color;
}
