// The pixel stage. A block makes one tile of one picture.
//
// A module names three types: a source's `Sample`, a `Word` with room for four of them, and a
// `Wide` integer that holds a sample times a 16.16 factor, or a weighted sum. It then includes one
// way to read runs, and after that `paint.cuh` and `resize.cuh`, which read through it.
#pragma once

#include "../../gpu/packed.cuh"
#include "color_table.cuh"
#include "store.cuh"

constexpr int SAMPLE_BITS = 8 * sizeof(Sample);
constexpr bool IS_DEEP = SAMPLE_BITS > 8;

INLINE int max_of(const Source* source) { return IS_DEEP ? source->max : 255; }

// Samples of a byte may lie outside its range, until `quad_of` clamps them.
struct Run {
  Pixel at[RUN];
};

INLINE Word quad_of(int a, int b, int c, int d) {
  if (!IS_DEEP) return clamped_bytes(a, b, c, d);
  return (Word)a | (Word)b << SAMPLE_BITS | (Word)c << 2 * SAMPLE_BITS | (Word)d << 3 * SAMPLE_BITS;
}

// A *patch* is the runs of a strip in four rows, from an even one on. Hands each to `take` with its
// line in the patch. Rows after `last_row` mean nothing.
template <typename Strip, typename Take>
INLINE void read_patch(const Strip* strip, int y, int last_row, Take take) {
#pragma unroll 1
  for (int line = 0; line < QUAD; line++) take(line, run_at(strip, min(y + line, last_row)));
}

// A tie goes up if `up` is 1, and down if it is 0.
INLINE Pixel mean(Pixel sum, int count, int up) {
#pragma unroll
  for (int c = 0; c < 3; c++) sum.c[c] = (u32)(sum.c[c] + (count - 1 + up) / 2) / (u32)count;
  return sum;
}

INLINE Pixel add(Pixel a, Pixel b) {
#pragma unroll
  for (int c = 0; c < 3; c++) a.c[c] += b.c[c];
  return a;
}

// Takes RGB bytes through the source's table, if it has one. That lies in the launch's `data`.
INLINE void recolor(const Source* source, const u8* data, Run* run) {
  bool has_table = !IS_DEEP && source->table != NO_TABLE;
  if (!has_table) return;
#pragma unroll
  for (int i = 0; i < RUN; i++)
    look_up<3>((const u32*)(data + source->table), (const u32*)run->at[i].c, (u32*)run->at[i].c);
}

// Where the window's pixel at x, y is in the reduced picture.
#define STORED(source, axis, x, y) \
  ((source)->origin[axis] + (source)->right[axis] * (x) + (source)->down[axis] * (y))
