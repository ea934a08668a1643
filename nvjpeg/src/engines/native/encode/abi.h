// What the kernels and the host share. `abi.rs` is generated from this.
#pragma once

#include "../../../gpu/types.h"

constexpr u32 TILE_BLOCKS = 128;
constexpr u32 SCAN_THREADS = 256;

struct Picture {
  // With a `pixel_pitch`, the first is the address of interleaved pixels, and there are no others.
  u64 planes[3];
  u64 pixel_pitch;
  // From a pixel's three bytes to Y, Cb and Cr: factors and an offset, in 16.16 fixed point.
  int matrix[3][4];
  // Of luma, then of chroma. A plane's pitch is its width.
  int widths[2], heights[2];
  u32 h, v, mcus_across, mcu_blocks;
  u32 block_count, first_tile;
  // Each divisor, in zigzag order, and 2^32 over it.
  u32 divisors[2][64], reciprocals[2][64];
};

// Each entry is a code above its length's 8 bits. Luma, then chroma.
struct Codes {
  u32 dc[2][16], ac[2][256];
};

// The blocks of one thread block. A thread's values are TILE_BLOCKS apart, so accesses coalesce.
struct Tile {
  u32 pairs[32][TILE_BLOCKS];
  int dc[TILE_BLOCKS];
  u32 ac_bits[TILE_BLOCKS];
  // Of all its blocks, but for the DC codes that are predicted from another tile.
  u32 bits;
  u32 first_bit;
  // Keeps the next tile on a line of the cache.
  u32 unused[30];
};

// Where a picture's scan lies in the output.
struct Claim {
  u64 first_word, bits;
};
