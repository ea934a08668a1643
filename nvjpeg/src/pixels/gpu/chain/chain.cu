// The steps that the fused kernels of the pixel stage cannot take. They work between two paintings,
// on packed images in working memory.
//
//   recolor  applies a window or a colour table, in place;
//   filter   resizes one axis. It runs once for each, and clips each time, as Pillow does.

#include "../filters.cuh"
#include "abi.h"

// A pixel is one word of 1 or 4 samples, of which the fourth is not used.
template <typename Word>
struct Packing {
  static constexpr int COLORS = sizeof(Word) >= 4 ? 3 : 1;
  static constexpr int BITS = sizeof(Word) >= 4 ? 2 * sizeof(Word) : 8 * sizeof(Word);
};

template <typename Word>
INLINE u32 sample_of(Word pixel, int channel) {
  return (u32)(pixel >> channel * Packing<Word>::BITS) & ((1 << Packing<Word>::BITS) - 1);
}

template <typename Word>
INLINE Word in_channel(u32 sample, int channel) {
  return (Word)sample << channel * Packing<Word>::BITS;
}

// Calls a function template with the word that has so many `bytes`.
#define FOR_PIXEL_TYPE(bytes, function, ...)   \
  ((bytes) == 4   ? function<u32>(__VA_ARGS__) \
   : (bytes) == 1 ? function<u8>(__VA_ARGS__)  \
   : (bytes) == 2 ? function<u16>(__VA_ARGS__) \
                  : function<u64>(__VA_ARGS__))

// Interpolates within the simplex of nodes around the `levels`, exactly as the host does.
template <int INPUTS>
INLINE u32 look_up(const u32* nodes, u32 spacing, const u32* levels) {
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
    for (int c = 0; c < 3; c++) sums[c] += (left - fraction) * sample_of(node, c);
    left = fraction;
    index += moves[i] & ((1 << STRIDE_BITS) - 1);
  }
  return sums[0] / spacing | sums[1] / spacing << 8 | sums[2] / spacing << 16;
}

INLINE void apply_table(const Recolor& r, const u8* data, u64 index) {
  u32* pixel = GLOBAL(u32, r.pixels) + index;
  const int stored[3] = {(int)sample_of(*pixel, 0), (int)sample_of(*pixel, 1),
                         (int)sample_of(*pixel, 2)};
  const u32* nodes = (const u32*)(data + r.table);
  u32 levels[4] = {(u32)stored[0], (u32)stored[1], (u32)stored[2], 0};
  if (r.kind == RECOLOR_RGB) {
    *pixel = look_up<3>(nodes, r.spacing, levels);
    return;
  }
  if (r.kind == RECOLOR_YCCK) {
#pragma unroll
    for (int c = 0; c < 3; c++) {
      const int* row = r.matrix[c];
      int sum = row[0] * stored[0] + row[1] * stored[1] + row[2] * stored[2] + row[3];
      levels[c] = 255 - clamp(sum >> 16, 0, 255);
    }
  }
  levels[3] = GLOBAL(u8, r.black)[index];
  *pixel = look_up<4>(nodes, r.spacing, levels);
}

template <typename Pixel>
INLINE void apply_window(const Recolor& r, u64 index) {
  Pixel pixel = GLOBAL(Pixel, r.pixels)[index];
  Pixel windowed = 0;
#pragma unroll
  for (int c = 0; c < Packing<Pixel>::COLORS; c++) {
    // Rounded as on the host, where the two steps are not fused.
    float level = __fmul_rn((float)sample_of(pixel, c) - r.low, r.gain) + 0.5f;
    windowed |= in_channel<Pixel>((u32)fminf(fmaxf(level, 0.0f), (float)r.max), c);
  }
  GLOBAL(Pixel, r.pixels)[index] = windowed;
}

KERNEL(RECOLOR_THREADS)
recolor(const Recolor* all, u32 count, const u8* data) {
  const Recolor& r = all[find_last(all, count, &Recolor::first_tile, blockIdx.x)];
  u64 index = (u64)(blockIdx.x - r.first_tile) * RECOLOR_THREADS + threadIdx.x;
  if (index >= r.count) return;
  if (r.kind == RECOLOR_WINDOW)
    FOR_PIXEL_TYPE(r.pixel_bytes, apply_window, r, index);
  else
    apply_table(r, data, index);
}

// `at` is in the content.
INLINE Taps taps_of(const Pass& p, const u8* data, u32 at) {
  double center = p.start + (at + 0.5) * p.step;
  // With no support, that is the only tap. An early return here makes NVRTC 12.0 loop for ever.
  if (p.filter == FILTER_NEAREST) center = ((const u32*)(data + p.nearest))[at];
  return taps_around(center, p.support, p.from_length);
}

// Makes the output pixel `at` of LINES_EACH lines, which are `line_step` apart.
template <typename Pixel>
INLINE void filter_lines(const Pass& p, const u8* data, u32 at, u32 first_line, u32 line_step) {
  bool shows = at - p.content_start < p.content_length;
  Taps taps = shows ? taps_of(p, data, at - p.content_start) : Taps{0, 0, 0.0f};
  u32 along = p.axis == 0 ? 1 : p.lines;
  u64 beside = p.axis == 0 ? p.from_length : 1;
  const Pixel* from[LINES_EACH];
#pragma unroll
  for (u32 i = 0; i < LINES_EACH; i++) {
    u32 line = min(first_line + i * line_step, p.lines - 1);
    from[i] = GLOBAL(const Pixel, p.from) + line * beside + (u64)taps.first * along;
  }

  float sums[LINES_EACH][Packing<Pixel>::COLORS] = {{0.0f}};
  float weights = 0.0f;
#pragma unroll 1
  for (u32 tap = 0; tap < taps.count; tap++) {
    float weight = weight_at(p.filter, fabsf((float)tap + taps.offset) * p.slope);
    weights += weight;
#pragma unroll
    for (u32 i = 0; i < LINES_EACH; i++) {
      Pixel pixel = from[i][(u64)tap * along];
#pragma unroll
      for (int c = 0; c < Packing<Pixel>::COLORS; c++)
        sums[i][c] += weight * (float)sample_of(pixel, c);
    }
  }

  float scale = 1.0f / fmaxf(weights, 1e-9f);
#pragma unroll
  for (u32 i = 0; i < LINES_EACH; i++) {
    u64 line = first_line + i * line_step;
    Pixel pixel = 0;
#pragma unroll
    for (int c = 0; c < Packing<Pixel>::COLORS; c++)
      pixel |= in_channel<Pixel>(
          shows ? clamp((int)(sums[i][c] * scale + 0.5f), 0, p.max) : p.padding[c], c);
    u64 index = p.axis == 0 ? line * p.to_length + at : (u64)at * p.lines + line;
    if (line < p.lines) GLOBAL(Pixel, p.to)[index] = pixel;
  }
}

// In either direction, the lanes of a warp lie side by side in a row of the image.
KERNEL(FILTER_THREADS)
filter(const Pass* passes, u32 count, const u8* data) {
  __shared__ Pass p;
  share(&p, &passes[find_last(passes, count, &Pass::first_tile, blockIdx.x)]);
  u32 tile = blockIdx.x - p.first_tile;
  u32 x = tile % p.tiles_across;
  u32 y = tile / p.tiles_across * FILTER_WARPS + threadIdx.x / WARP;
  u32 lane = threadIdx.x % WARP;
  u32 at = p.axis == 0 ? x * WARP + lane : y;
  u32 first_line = p.axis == 0 ? y * LINES_EACH : x * WARP * LINES_EACH + lane;
  if (at >= p.to_length || first_line >= p.lines) return;
  FOR_PIXEL_TYPE(p.pixel_bytes, filter_lines, p, data, at, first_line, p.axis == 0 ? 1 : WARP);
}
