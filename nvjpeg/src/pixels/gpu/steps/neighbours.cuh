// The steps in which a pixel comes from others.
#pragma once

#include "colors.cuh"

// The pixel that is seen at `position` along a `side`, for any border but a colour.
INLINE u32 source_of(u32 border, int position, int side) {
  if ((u32)position < (u32)side) return position;
  if (border == BORDER_EDGE) return clamp(position, 0, side - 1);
  int repeats_edge = border == BORDER_SYMMETRIC;
  int period = max(2 * (side - 1 + repeats_edge), 1);
  int within = (position < 0 ? -position - repeats_edge : position) % period;
  return min(within, period - repeats_edge - within);
}

INLINE Color pad(const Pad& pad, const Image& from, int x, int y) {
  x -= pad.left;
  y -= pad.top;
  if (pad.border == BORDER_COLOR && ((u32)x >= from.width || (u32)y >= from.height))
    return {{pad.color[0], pad.color[1], pad.color[2]}};
  return color_at(from, source_of(pad.border, x, from.width),
                  source_of(pad.border, y, from.height));
}

INLINE Color warp(const Warp& warp, const Image& from, u32 column, u32 line) {
  float halves[2] = {from.width / 2.0f, from.height / 2.0f};
  float across = column + 0.5f - halves[0];
  float down = line + 0.5f - halves[1];
  auto source = [&](int axis) {
    const float* row = warp.rows[axis];
    return times(fmaf(down, row[1], times(across, row[0])) + row[2] + 1.0f, halves[axis]) - 0.5f;
  };
  auto is_inside = [&](float x, float y) {
    return x >= 0.0f && x < from.width && y >= 0.0f && y < from.height;
  };
  float x = source(0);
  float y = source(1);
  Color color = {{warp.fill[0], warp.fill[1], warp.fill[2]}};
  if (!warp.is_bilinear)
    return is_inside(rintf(x), rintf(y)) ? color_at(from, rintf(x), rintf(y)) : color;

  float left = floorf(x);
  float top = floorf(y);
  float sums[3] = {0.0f, 0.0f, 0.0f};
  float cover = 0.0f;
#pragma unroll
  for (int i = 0; i < 4; i++) {
    float right = i % 2;
    float below = i / 2;
    if (!is_inside(left + right, top + below)) continue;
    Color corner = color_at(from, left + right, top + below);
    float weight = times(1.0f - fabsf(x - left - right), 1.0f - fabsf(y - top - below));
    cover += weight;
#pragma unroll
    for (int c = 0; c < 3; c++) sums[c] += times(weight, corner.c[c]);
  }
#pragma unroll
  for (int c = 0; c < 3; c++) {
    float fill = color.c[c];
    color.c[c] =
        sample_of(rintf(warp.has_fill ? times(sums[c] - fill, cover) + fill : sums[c]), from.max);
  }
  return color;
}

INLINE Color patch(const Patch& patch, const Image& from, u32 x, u32 y) {
  u32 square = y / (patch.merge * patch.merge);
  u32 within = y % (patch.merge * patch.merge);
  u32 squares_across = from.width / (patch.side * patch.merge);
  u32 column = square % squares_across * patch.merge + within % patch.merge;
  u32 line = square / squares_across * patch.merge + within / patch.merge;
  return color_at(from, column * patch.side + x % patch.side,
                  line * patch.side + x / patch.side % patch.side);
}

INLINE Color sharpen(float factor, const Image& from, u32 x, u32 y) {
  Color color = color_at(from, x, y);
  if (x == 0 || y == 0 || x + 1 == from.width || y + 1 == from.height) return color;
  // The middle counts five times.
  u32 sums[3] = {4 * color.c[0] + 6, 4 * color.c[1] + 6, 4 * color.c[2] + 6};
#pragma unroll 3
  for (u32 i = 0; i < 9; i++) {
    Color near = color_at(from, x + i % 3 - 1, y + i / 3 - 1);
#pragma unroll
    for (int c = 0; c < 3; c++) sums[c] += near.c[c];
  }
#pragma unroll
  for (int c = 0; c < 3; c++) color.c[c] = blend(color.c[c], sums[c] / 13, factor, from.max);
  return color;
}

INLINE Color blur(const Blur blur, const u8* data, const Image from, u32 x, u32 y) {
  const u16* weights = (const u16*)(data + blur.weights);
  int position = blur.is_down ? y : x;
  int side = blur.is_down ? from.height : from.width;
  u32 stride = blur.is_down ? from.width : 1;
  u64 first = blur.is_down ? x : (u64)y * from.width;
  auto tap = [&](int distance) {
    return color_at(from,
                    first + (u64)source_of(BORDER_REFLECT, position + distance, side) * stride);
  };
  Color sums = tap(0);
#pragma unroll
  for (int c = 0; c < 3; c++) sums.c[c] = sums.c[c] * __ldg(weights) + (1 << (BLUR_BITS - 1));
#pragma unroll 1
  for (int distance = 1; distance <= blur.radius; distance++) {
    Color before = tap(-distance);
    Color after = tap(distance);
#pragma unroll
    for (int c = 0; c < 3; c++) sums.c[c] += (before.c[c] + after.c[c]) * __ldg(weights + distance);
  }
  return {{sums.c[0] >> BLUR_BITS, sums.c[1] >> BLUR_BITS, sums.c[2] >> BLUR_BITS}};
}
