// A tile is some blocks of one component, which a thread block turns into samples in a few *turns*.
// In each, every thread takes one block. A small launch has a thread block for each turn instead.
#pragma once

#include "abi.h"
#include "idct.cuh"

// A block's coefficients in zigzag order. The last quad keeps neighbouring threads on different
// banks.
union Coefficients {
  uint4 quads[9];
  short values[72];
};

INLINE void clear(Coefficients* coefficients) {
#pragma unroll
  for (u32 i = 0; i < 8; i++) coefficients->quads[i] = {0, 0, 0, 0};
}

// A thread block's turns. They are from the `first` to before the `end` of the wanted blocks of
// the component number `c`.
struct Turns {
  const Image* image;
  const Component* component;
  u32 c, first, end;
};

// Each thread block of the launch takes so many `turns`.
INLINE Turns own_turns(const Image* images, u32 count, u32 turns) {
  ASSERT(TILE_TURNS % turns == 0);
  u32 turn = blockIdx.x * turns;
  const Image* image =
      &images[find_last_in_warp(images, count, &Image::first_tile, turn / TILE_TURNS)];
  turn -= image->first_tile * TILE_TURNS;
  u32 c = 0;
#pragma unroll
  for (u32 later = 1; later < 4; later++)
    c += later < image->component_count && image->components[later].first_tile <= turn / TILE_TURNS;
  const Component* component = &image->components[c];
  u32 first = (turn - component->first_tile * TILE_TURNS) * TRANSFORM_THREADS;
  return {image, component, c, first,
          min(first + turns * TRANSFORM_THREADS, component->wanted_count)};
}

// What the threads share of a component's plane.
struct alignas(16) Plane {
  // The steps of quantization. If it `is_ordinary`, two of them are the outer bytes of each word.
  union {
    uint4 quads[16];
    u32 words[64];
  } steps;
  Divisor wanted_across;
  u32 wanted_left, wanted_top;
  u64 address;
  u32 pitch;
  u8 precision, keeps_coefficients;
};

// All threads of a block fill it in, and wait for each other. Returns whether it *is ordinary*: its
// samples and its steps are bytes.
INLINE bool share_plane(Plane* plane, Turns turns, u8* planes) {
  const Component* component = turns.component;
  const Image* image = turns.image;
  u32 step = component->quantization[threadIdx.x % 64];
  if (threadIdx.x == 0) {
    plane->wanted_across = divisor_of(component->wanted_across);
    plane->wanted_left = component->wanted_left;
    plane->wanted_top = component->wanted_top;
    plane->address = component->plane + (image->keeps_coefficients ? 0 : (u64)planes);
    plane->pitch = (u32)component->pitch;
    plane->precision = (u8)image->precision;
    plane->keeps_coefficients = (u8)image->keeps_coefficients;
  }
  u32 next = __shfl_down_sync(ALL_LANES, step, 1);
  bool is_ordinary =
      !__syncthreads_or(step > 255 || image->precision != 8 || image->keeps_coefficients);
  if (threadIdx.x < 64 && !is_ordinary) plane->steps.words[threadIdx.x] = step;
  if (threadIdx.x < 64 && is_ordinary && threadIdx.x % 2 == 0)
    plane->steps.words[threadIdx.x / 2] = step | next << 24;
  __syncthreads();
  return is_ordinary;
}

// A block's column and row.
struct Block {
  u32 x, y;
};

INLINE Block wanted_block(const Plane* plane, u32 number) {
  u32 row = divide(&number, plane->wanted_across);
  return {plane->wanted_left + number, plane->wanted_top + row};
}

// Its number among its image's, if those are in the order of the planes.
INLINE u32 number_of(const Component* component, Block block) {
  ASSERT(block.x < component->blocks_across &&
         block.y * component->blocks_across + block.x < component->block_count);
  return component->first_block + block.y * component->blocks_across + block.x;
}

// Writes the samples of a block in an ordinary plane, whose coefficients after the `LAST` are zero.
template <int LAST>
INLINE void finish_ordinary(const Plane* plane, u64 address, const Coefficients* coefficients) {
  int v[64] = {};
#pragma unroll
  for (int i = 0; i <= LAST / 8; i++) {
    const int places[64] = ZIGZAG;
    uint4 values = coefficients->quads[i];
    uint4 steps = plane->steps.quads[i];
    u32 value_pairs[4] = {values.x, values.y, values.z, values.w};
    u32 step_pairs[4] = {steps.x, steps.y, steps.z, steps.w};
#pragma unroll
    for (int j = 0; j < 8; j++) {
      if (8 * i + j > LAST) continue;
      v[places[8 * i + j]] = j % 2 == 0
                                 ? add_low_products(0, value_pairs[j / 2], step_pairs[j / 2])
                                 : add_high_products(0, value_pairs[j / 2], step_pairs[j / 2]);
    }
  }
  store_block({address, plane->pitch, 8}, v);
}

INLINE void finish_any(const Plane* plane, u64 row, u32 x, const Coefficients* coefficients) {
  if (plane->keeps_coefficients) {
#pragma unroll 1
    for (u32 i = 0; i < 8; i++) GLOBAL(uint4, row + 128 * x)[i] = coefficients->quads[i];
    return;
  }
  int v[64];
#pragma unroll
  for (int i = 0; i < 8; i++) {
    const int places[64] = ZIGZAG;
    uint4 eight = coefficients->quads[i];
    u32 pairs[4] = {eight.x, eight.y, eight.z, eight.w};
#pragma unroll
    for (int j = 0; j < 8; j++)
      v[places[8 * i + j]] =
          (short)(pairs[j / 2] >> j % 2 * 16) * (int)plane->steps.words[8 * i + j];
  }
  int precision = plane->precision;
  store_block({row + x * (precision == 8 ? 8 : 16), plane->pitch, precision}, v);
}

// The end of the first five diagonals, within which smooth areas and much chroma lie.
constexpr u32 LAST_OF_SMOOTH = 14;

// A bound on the `last` coefficients of all the warp's lanes, so that they take the same way.
INLINE u32 last_in_warp(u32 last) {
  if (__any_sync(ALL_LANES, last > LAST_OF_SMOOTH)) return 63;
  return __any_sync(ALL_LANES, last > 0) ? LAST_OF_SMOOTH : 0;
}

// Writes a block's samples, or else its coefficients. Those after the `last` are zero.
INLINE void finish_block(const Plane* plane, bool is_ordinary, Block block,
                         const Coefficients* coefficients, u32 last) {
  u64 row = row_address(plane->address, 8 * block.y, plane->pitch);
  if (!is_ordinary)
    finish_any(plane, row, block.x, coefficients);
  else if (last == 0)
    finish_ordinary<0>(plane, row + 8 * block.x, coefficients);
  else if (last <= LAST_OF_SMOOTH)
    finish_ordinary<LAST_OF_SMOOTH>(plane, row + 8 * block.x, coefficients);
  else
    finish_ordinary<63>(plane, row + 8 * block.x, coefficients);
}
