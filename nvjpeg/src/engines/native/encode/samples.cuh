// Gets the samples of a tile's blocks, from planes or straight from interleaved pixels.
#pragma once

#include "../../../gpu/kernel.cuh"
#include "abi.h"

INLINE int byte_of(u32 word, int index) { return __byte_perm(word, 0, 0x4440 + index); }

// Eight units of `STEP` bytes each, from unit `left` of a row on. Those past its edge repeat it.
template <int STEP>
INLINE void load_run(const u8* row, int left, int width, u32* words) {
  constexpr int WORDS = 2 * STEP;
  // Whole words reach up to three bytes further, which must be in the row.
  if (STEP * (left + 8) + 3 > STEP * width) {
#pragma unroll
    for (int i = 0; i < WORDS; i++) words[i] = 0;
#pragma unroll
    for (int i = 0; i < 8 * STEP; i++)
      words[i / 4] |= (u32)__ldg(row + STEP * min(left + i / STEP, width - 1) + i % STEP)
                      << i % 4 * 8;
    return;
  }
  // Single bytes are slow to load.
  u32 skew = (u64)(row + STEP * left) % 4;
  const u32* aligned = (const u32*)(row + STEP * left - skew);
  u32 loaded[WORDS + 1];
#pragma unroll
  for (int i = 0; i <= WORDS; i++) loaded[i] = i < WORDS || skew ? __ldg(aligned + i) : 0;
#pragma unroll
  for (int i = 0; i < WORDS; i++)
    words[i] = __byte_perm(loaded[i], loaded[i + 1], 0x3210 + 0x1111 * skew);
}

INLINE uint2 load_samples(const u8* row, int left, int width) {
  u32 words[2];
  load_run<1>(row, left, width, words);
  return {words[0], words[1]};
}

// The eight samples of each row of each block of a tile.
struct Converted {
  uint2 rows[8][TILE_BLOCKS];
};

INLINE u32 pack(const int* samples) {
  return samples[0] | samples[1] << 8 | samples[2] << 16 | (u32)samples[3] << 24;
}

// Converts a run of eight pixels. Returns its luma, and adds its chroma to `sums`.
INLINE uint2 convert_run(const Picture* picture, int left, int y, int (*sums)[8]) {
  u64 row = picture->planes[0] + min(y, picture->heights[0] - 1) * picture->pixel_pitch;
  u32 words[6];
  load_run<3>(GLOBAL(const u8, row), left, picture->widths[0], words);
  int luma[8];
#pragma unroll
  for (int i = 0; i < 8; i++) {
#pragma unroll
    for (int c = 0; c < 3; c++) {
      int sum = picture->matrix[c][3];
#pragma unroll
      for (int j = 0; j < 3; j++)
        sum += picture->matrix[c][j] * byte_of(words[(3 * i + j) / 4], (3 * i + j) % 4);
      if (c == 0)
        luma[i] = sum >> 16;
      else
        sums[c - 1][i] += min(sum >> 16, 255);
    }
  }
  return {pack(luma), pack(luma + 4)};
}

// Stores the means of a run's cells as part `part` of a row of chroma. Ties alternate, as in the
// pixel stage.
INLINE void store_chroma(const Picture* picture, const int* sums, u32 part, uint2* row) {
  int shift = picture->h + picture->v - 2;
  int roundings[2] = {((1 << shift) - 1) / 2, (1 << shift) / 2};
  int means[8];
  if (picture->h == 2) {
#pragma unroll
    for (int i = 0; i < 4; i++)
      means[i] = (sums[2 * i] + sums[2 * i + 1] + roundings[i % 2]) >> shift;
    (part ? row->y : row->x) = pack(means);
  } else {
#pragma unroll
    for (int i = 0; i < 8; i++) means[i] = (sums[i] + roundings[i % 2]) >> shift;
    *row = {pack(means), pack(means + 4)};
  }
}

// All threads convert the MCUs of the tile that begins with block `first`. Each takes runs of eight
// pixels, as many rows deep as a row of chroma is.
INLINE void convert_tile(const Picture* picture, u32 first, Converted* converted) {
  u32 h = picture->h;
  u32 v = picture->v;
  u32 first_mcu = first / picture->mcu_blocks;
  u32 last_mcu = (min(first + TILE_BLOCKS, picture->block_count) - 1) / picture->mcu_blocks;
  u32 runs = (last_mcu - first_mcu + 1) * h;
  for (u32 number = threadIdx.x; number < 8 * runs; number += TILE_BLOCKS) {
    u32 chroma_row = number / runs;
    u32 run = number % runs;
    u32 mcu = first_mcu + (run >> (h - 1));
    u32 part = run & (h - 1);
    int left = 8 * (mcu % picture->mcus_across * h + part);
    int top = 8 * (mcu / picture->mcus_across * v);
    // It wraps around for the blocks before the tile.
    u32 mcu_start = mcu * picture->mcu_blocks - first;

    int sums[2][8] = {{0}};
    for (u32 row = chroma_row * v; row < (chroma_row + 1) * v; row++) {
      uint2 luma = convert_run(picture, left, top + row, sums);
      u32 block = mcu_start + row / 8 * h + part;
      if (block < TILE_BLOCKS) converted->rows[row % 8][block] = luma;
    }
#pragma unroll
    for (u32 c = 0; c < 2; c++) {
      u32 block = mcu_start + h * v + c;
      if (block < TILE_BLOCKS)
        store_chroma(picture, sums[c], part, &converted->rows[chroma_row][block]);
    }
  }
  __syncthreads();
}

// A converted block. Its samples past `width` and `height` repeat the last.
INLINE void take_block(const Converted* converted, u32 block, int width, int height, uint2* rows) {
  u32 selectors = 0;
#pragma unroll
  for (int i = 0; i < 8; i++) selectors |= min(i, width - 1) << 4 * i;
#pragma unroll
  for (int i = 0; i < 8; i++) {
    uint2 row = converted->rows[min(i, height - 1)][block];
    rows[i] = {__byte_perm(row.x, row.y, selectors), __byte_perm(row.x, row.y, selectors >> 16)};
  }
}
