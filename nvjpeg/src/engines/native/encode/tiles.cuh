// Which block of a tile is whose.
#pragma once

#include "../../../gpu/kernel.cuh"
#include "abi.h"

INLINE u32 luma_shift(const Picture* picture) { return picture->h_shift + picture->v_shift; }

// The index in a tile just past a component's blocks.
INLINE u32 component_end(const Picture* picture, u32 component) {
  return picture->tile_mcus * ((1 << luma_shift(picture)) + component);
}

INLINE u32 component_start(const Picture* picture, u32 component) {
  return component == 0 ? 0 : component_end(picture, component - 1);
}

// This thread's block.
struct Block {
  u32 component;
  // Its MCU in the picture, and its place in that.
  u32 mcu, slot;
  // Its place among the tile's blocks in an interleaved scan.
  u32 turn;
  bool exists;
};

// `number` counts the picture's own tiles.
INLINE Block own_block(const Picture* picture, u32 number) {
  u32 luma_blocks = 1 << luma_shift(picture);
  u32 component =
      (threadIdx.x >= component_end(picture, 0)) + (threadIdx.x >= component_end(picture, 1));
  u32 index = threadIdx.x - component_start(picture, component);
  u32 mcu = component == 0 ? index >> luma_shift(picture) : index;
  bool is_spare = mcu >= picture->tile_mcus;

  Block block;
  block.component = component;
  block.mcu = number * picture->tile_mcus + mcu;
  block.slot = component == 0 ? index & (luma_blocks - 1) : luma_blocks + component - 1;
  block.turn = is_spare ? threadIdx.x : mcu * picture->mcu_blocks + block.slot;
  block.exists = !is_spare && block.mcu < picture->mcu_count;
  return block;
}

// The DC coefficient that predicts the first block of `component` in the picture's tile `number`.
INLINE int dc_before_tile(const Picture* picture, const Tile* tile, u32 number, u32 component) {
  return number == 0 ? 0 : tile[-1].dc[component_end(picture, component) - 1];
}

INLINE int predicted_dc(const Picture* picture, const Tile* tile, u32 number, Block block) {
  bool is_first = threadIdx.x == component_start(picture, block.component);
  return is_first ? dc_before_tile(picture, tile, number, block.component)
                  : tile->dc[threadIdx.x - 1];
}

// The sum of `bits` over the threads with an earlier `turn`. Sets `total` to the sum over all.
INLINE u32 sum_before_turn(u32 turn, u32 bits, u32* total) {
  __shared__ u32 in_turn[TILE_BLOCKS];
  in_turn[turn] = bits;
  __syncthreads();
  in_turn[threadIdx.x] = sum_before<TILE_BLOCKS>(in_turn[threadIdx.x], total);
  __syncthreads();
  return in_turn[turn];
}
