// The steps that run by themselves, from one working image to the next. Each is a function that
// gives one pixel of its output. One launch takes a step for every picture of a batch, each with
// its own kind and parameters.

#include "../../../gpu/kernel.cuh"
#include "abi.h"

// A gray one has only the first sample.
struct Color {
  u32 c[4];
};

INLINE Color color_at(const Image& image, u32 x, u32 y) {
  ASSERT(x < image.width && y < image.height);
  u64 index = (u64)y * image.width + x;
  if (image.pixel_bytes == 1) return {{GLOBAL(u8, image.address)[index]}};
  if (image.pixel_bytes == 2) return {{GLOBAL(u16, image.address)[index]}};
  if (image.pixel_bytes == 4) {
    u32 word = GLOBAL(u32, image.address)[index];
    return {{word & 0xFF, word >> 8 & 0xFF, word >> 16 & 0xFF, word >> 24}};
  }
  uint2 words = GLOBAL(uint2, image.address)[index];
  return {{words.x & 0xFFFF, words.x >> 16, words.y & 0xFFFF, words.y >> 16}};
}

INLINE void store(const Image& image, u64 index, Color color) {
  const u32* c = color.c;
  ASSERT(max(max(c[0], c[1]), max(c[2], c[3])) <= image.max);
  if (image.pixel_bytes == 1)
    GLOBAL(u8, image.address)[index] = c[0];
  else if (image.pixel_bytes == 2)
    GLOBAL(u16, image.address)[index] = c[0];
  else if (image.pixel_bytes == 4)
    GLOBAL(u32, image.address)[index] = c[0] | c[1] << 8 | c[2] << 16 | c[3] << 24;
  else
    GLOBAL(uint2, image.address)[index] = {c[0] | c[1] << 16, c[2] | c[3] << 16};
}

INLINE Color apply_window(const Window& window, Color color, u32 max) {
#pragma unroll
  for (u32& sample : color.c) {
    // Rounded as on the host, where the two steps are not fused.
    float level = __fmul_rn((float)sample - window.low, window.gain) + 0.5f;
    sample = (u32)fminf(fmaxf(level, 0.0f), (float)max);
  }
  return color;
}

// Interpolates within the simplex of nodes around the `levels`, exactly as the host does.
template <int INPUTS>
INLINE Color look_up(const u32* nodes, u32 spacing, const u32* levels) {
  constexpr u32 STRIDE_BITS = 24;
  u32 side = 255 / spacing + 1;
  u32 index = 0;
  // Each has its input's distance from the node, above its stride.
  u32 moves[INPUTS + 1] = {0};
  u32 stride = 1;
#pragma unroll
  for (int i = INPUTS - 1; i >= 0; i--) {
    u32 node = min(levels[i] / spacing, side - 2);
    index += node * stride;
    moves[i] = (levels[i] - node * spacing) << STRIDE_BITS | stride;
    stride *= side;
  }
#pragma unroll
  for (int i = 0; i < INPUTS; i++) {
#pragma unroll
    for (int j = i + 1; j < INPUTS; j++) {
      u32 larger = max(moves[i], moves[j]);
      moves[j] = min(moves[i], moves[j]);
      moves[i] = larger;
    }
  }

  u32 sums[3] = {spacing / 2, spacing / 2, spacing / 2};
  u32 left = spacing;
#pragma unroll
  for (int i = 0; i <= INPUTS; i++) {
    u32 node = __ldg(nodes + index);
    u32 fraction = moves[i] >> STRIDE_BITS;
#pragma unroll
    for (int c = 0; c < 3; c++) sums[c] += (left - fraction) * (node >> 8 * c & 0xFF);
    left = fraction;
    index += moves[i] & ((1 << STRIDE_BITS) - 1);
  }
  return {{sums[0] / spacing, sums[1] / spacing, sums[2] / spacing}};
}

INLINE Color recolor(const Recolor& recolor, const u8* data, Color stored) {
  const u32* nodes = (const u32*)(data + recolor.table);
  if (recolor.inputs == 3) return look_up<3>(nodes, recolor.spacing, stored.c);
  Color inks = stored;
  if (recolor.is_ycck) {
#pragma unroll
    for (int c = 0; c < 3; c++) {
      const int* row = recolor.matrix[c];
      int sum = row[3];
#pragma unroll
      for (int j = 0; j < 3; j++) sum += row[j] * (int)stored.c[j];
      inks.c[c] = 255 - clamp(sum >> 16, 0, 255);
    }
  }
  return look_up<4>(nodes, recolor.spacing, inks.c);
}

INLINE Color pad(const Pad& pad, const Image& from, u32 x, u32 y) {
  if (x - pad.left < from.width && y - pad.top < from.height)
    return color_at(from, x - pad.left, y - pad.top);
  return {{pad.color[0], pad.color[1], pad.color[2]}};
}

INLINE Color make_pixel(const Call& call, const u8* data, u32 x, u32 y) {
  const u8* parameters = data + call.parameters;
  switch (call.step) {
    case STEP_WINDOW:
      return apply_window(*(const Window*)parameters, color_at(call.from, x, y), call.to.max);
    case STEP_RECOLOR:
      return recolor(*(const Recolor*)parameters, data, color_at(call.from, x, y));
    case STEP_PAD:
      return pad(*(const Pad*)parameters, call.from, x, y);
  }
  ASSERT(!"a step has no function");
  return {};
}

// A thread for each pixel.
KERNEL(STEP_THREADS)
run_step(const Call* calls, u32 count, const u8* data) {
  const Call call = calls[find_last(calls, count, &Call::first_tile, blockIdx.x)];
  u64 index = (u64)(blockIdx.x - call.first_tile) * STEP_THREADS + threadIdx.x;
  u32 y = index / call.to.width;
  u32 x = index - (u64)y * call.to.width;
  if (y < call.to.height) store(call.to, index, make_pixel(call, data, x, y));
}
