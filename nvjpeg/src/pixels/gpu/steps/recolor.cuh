// Windows and colour tables.
#pragma once

#include "image.cuh"

INLINE Color apply_window(const Window& window, Color color, u32 max) {
#pragma unroll
  for (u32& sample : color.c)
    sample = sample_of(times((float)sample - window.low, window.gain) + 0.5f, max);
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
