// The weights of a resizing, which are Pillow's to the bit.
//
// cpu/steps/weights.rs takes the very same operations in the same order. So no product here may be
// fused with a sum, which `times` prevents.
#pragma once

#include "stage.cuh"

// An output's weights come to about one, in so many bits after the point.
constexpr int WEIGHT_BITS = 22;

// Those of a quad. Each is a signed half of `low`, and 65,536 times a signed byte of `high`: that
// is the form of the instructions for dot products.
struct alignas(16) Weights {
  uint2 low;
  u32 high;
  // In an output's first: where its quads begin among the axis's, and how many there are.
  u16 first_quad, quads;
};

INLINE Weights* weights_of(const Axis& axis, u32 output) {
  ASSERT(output < axis.outputs);
  return GLOBAL(Weights, row_address(axis.table, output, axis.quads_each * sizeof(Weights)));
}

INLINE Weights load(const Weights* weights) {
  uint4 words = __ldg((const uint4*)weights);
  return {{words.x, words.y}, words.z, (u16)words.w, (u16)(words.w >> 16)};
}

INLINE double times(double a, double b) { return __dmul_rn(a, b); }

INLINE double sinc(double x) {
  constexpr double PI = 3.141592653589793;
  int half_turns = (int)(x + 0.5);
  double angle = times(x - half_turns, PI);
  double series = 1.0;
#pragma unroll
  for (int term = 10; term >= 1; term--)
    series = 1.0 - times(times(times(angle, angle), 1.0 / (2 * term * (2 * term + 1))), series);
  double sine = times(half_turns % 2 == 0 ? angle : -angle, series);
  return x == 0.0 ? 1.0 : sine / times(x, PI);
}

// `x` is the distance from the filter's middle.
INLINE double height_at(u32 filter, double x) {
  if (filter == FILTER_BILINEAR) return x < 1.0 ? 1.0 - x : 0.0;
  if (filter == FILTER_LANCZOS) return x < 3.0 ? times(sinc(x), sinc(x / 3.0)) : 0.0;
  if (x < 1.0) return times(times(times(1.5, x) - 2.5, x), x) + 1.0;
  return x < 2.0 ? times(times(times(x - 5.0, x) + 8.0, x) - 4.0, -0.5) : 0.0;
}

INLINE int fixed_point(double weight) {
  return (int)(times(weight, 1 << WEIGHT_BITS) + (weight < 0.0 ? -0.5 : 0.5));
}

// The input's pixels under one output.
struct Taps {
  int first, count;
  double center;
};

INLINE Taps taps_of(const Axis& axis, u32 output) {
  double center = axis.origin + times((double)axis.skipped + output + 0.5, axis.step);
  int first = clamp((int)(center - axis.support + 0.5), 0, axis.side - 1);
  int end = clamp((int)(center + axis.support + 0.5), first + 1, axis.side);
  return {first, end - first, center};
}

// Pillow finds it by adding up steps.
INLINE Taps nearest_of(const Axis& axis, u32 output, Taps around) {
  double center = axis.first_nearest;
#pragma unroll 1
  for (u32 step = 0; step < output; step++) center += axis.step;
  return {clamp((int)center, around.first, around.first + around.count - 1), 1, center};
}

// Each output has room for the filter's height at every tap. The last place is for their sum.
INLINE u32 heights_each(const Axis& axis) { return QUAD * axis.quads_each; }

INLINE double* heights_of(const Axis& axis, u32 output) {
  return GLOBAL(double, axis.heights) + (u64)output * heights_each(axis);
}

INLINE void write_height(const Axis& axis, u32 output, int tap) {
  Taps taps = taps_of(axis, output);
  ASSERT((u32)taps.count < heights_each(axis));
  if (tap >= taps.count) return;
  double distance = (double)(taps.first + tap) - taps.center + 0.5;
  heights_of(axis, output)[tap] = height_at(axis.filter, fabs(times(distance, axis.slope)));
}

// In the order of the taps, which decides the sum's last bit.
INLINE void add_heights(const Axis& axis, u32 output) {
  double* heights = heights_of(axis, output);
  int count = taps_of(axis, output).count;
  double total = 0.0;
#pragma unroll 4
  for (int tap = 0; tap < count; tap++) total += heights[tap];
  heights[heights_each(axis) - 1] = total;
}

// The weights lie in stored order, whichever way the picture is turned.
INLINE void write_weights(const Axis& axis, u32 output, u32 quad) {
  bool is_nearest = axis.filter == FILTER_NEAREST;
  Taps taps = taps_of(axis, output);
  if (is_nearest) taps = nearest_of(axis, output, taps);
  int near = axis.stored_origin + axis.sign * taps.first - (int)(axis.first_quad * QUAD);
  int far = near + axis.sign * (taps.count - 1);
  u32 first_quad = min(near, far) / QUAD;
  u32 quads = max(near, far) / QUAD + 1 - first_quad;
  ASSERT(min(near, far) >= 0 && first_quad + quads <= axis.quads && quads <= axis.quads_each);
  if (quad >= quads) return;

  const double* heights = heights_of(axis, output);
  u64 low = 0;
  u32 high = 0;
#pragma unroll 1
  for (u32 i = 0; i < QUAD; i++) {
    int tap = ((int)((first_quad + quad) * QUAD + i) - near) * axis.sign;
    if (tap < 0 || tap >= taps.count) continue;
    int weight = fixed_point(is_nearest ? 1.0 : heights[tap] / heights[heights_each(axis) - 1]);
    int rest = (weight - (short)weight) >> 16;
    ASSERT(rest == (signed char)rest);
    low |= (u64)(u16)weight << 16 * i;
    high |= (u32)(u8)rest << 8 * i;
  }
  weights_of(axis, output)[quad] = {
      {(u32)low, (u32)(low >> 32)}, high, (u16)first_quad, (u16)quads};
}

// Each axis of each picture has the same number of blocks, which share its outputs.
INLINE void weigh_axis(const Resize* all, u32 count) {
  u32 blocks_each = gridDim.x / (2 * count);
  u32 number = blockIdx.x / blocks_each;
  const Axis axis = all[number / 2].axes[number % 2];
  u32 share = (axis.outputs + blocks_each - 1) / blocks_each;
  u32 first = min(blockIdx.x % blocks_each * share, axis.outputs);
  u32 outputs = min(share, axis.outputs - first);

  if (axis.filter != FILTER_NEAREST) {
#pragma unroll 1
    for (u32 i = threadIdx.x; i < outputs * heights_each(axis); i += RESIZE_THREADS)
      write_height(axis, first + i / heights_each(axis), i % heights_each(axis));
    __syncthreads();
#pragma unroll 1
    for (u32 i = threadIdx.x; i < outputs; i += RESIZE_THREADS) add_heights(axis, first + i);
    __syncthreads();
  }
#pragma unroll 1
  for (u32 i = threadIdx.x; i < outputs * axis.quads_each; i += RESIZE_THREADS)
    write_weights(axis, first + i / axis.quads_each, i % axis.quads_each);
}
