// Reads a plain source that is reduced, or recoloured, or both.
#pragma once

#include "plain_source.cuh"

#define READS_RUNS INLINE

// The runs of the reduced picture that begin at one column.
struct Strip {
  const Source* source;
  const u8* data;
  int x;
};

INLINE Strip strip_at(const Source* source, const u8* data, int x) { return {source, data, x}; }

// Sums of up to 64 pixels, with red and blue in one word.
struct Sums {
  u32 red_and_blue, green;
};

INLINE Sums plus(Sums a, Sums b) { return {a.red_and_blue + b.red_and_blue, a.green + b.green}; }

// Adds up each column of the stored run at `x`, in so many `rows` from `top` on.
INLINE void sum_columns(const Source* source, int x, int top, int rows, Sums* columns) {
  PlainStrip strip = plain_strip_at(source, x);
#pragma unroll
  for (int i = 0; i < RUN; i++) columns[i] = {0, 0};
#pragma unroll 1
  for (int y = top; y < top + rows; y++) {
    Run run = run_at(&strip, y);
#pragma unroll
    for (int i = 0; i < RUN; i++) {
      const int* c = run.at[i].c;
      columns[i] = plus(columns[i], {clamped_bytes(c[0], 0, c[2], 0), (u32)clamp(c[1], 0, 255)});
    }
  }
}

// The sums of a reduced run's pixels.
INLINE void sum_cells(const Source* source, int x, int top, int rows, Sums* cells) {
  int reduce = source->reduce;
  Sums found[RUN] = {};
  u32 count = 0;
#pragma unroll 1
  for (int left = x * reduce; count < RUN && left < source->stored_width; left += RUN) {
    Sums own[RUN];
    sum_columns(source, left, top, rows, own);
#pragma unroll
    for (int i = 1; i < RUN; i++)
      if (left + i >= source->stored_width) own[i] = {0, 0};
#pragma unroll
    for (int width = 2; width <= RUN; width *= 2) {
#pragma unroll
      for (int i = 0; i < RUN / width; i++)
        if (width <= reduce) own[i] = plus(own[2 * i], own[2 * i + 1]);
    }
#pragma unroll
    for (int i = 0; i < RUN / 2; i++)
      if (i * reduce < RUN) found[count++] = own[i];
  }
#pragma unroll
  for (int i = 0; i < RUN; i++) cells[i] = found[i];
}

// Its pixels past the picture's edge mean nothing.
INLINE Run run_at(const Strip* strip, int y) {
  const Source* source = strip->source;
  int reduce = source->reduce;
  Run run;
  if (reduce == 1) {
    PlainStrip plain = plain_strip_at(source, strip->x);
    run = run_at(&plain, y);
#pragma unroll
    for (int i = 0; i < 3 * RUN; i++)
      run.at[i / 3].c[i % 3] = clamp(run.at[i / 3].c[i % 3], 0, 255);
  } else {
    int rows = min(reduce, source->stored_height - y * reduce);
    Sums cells[RUN];
    sum_cells(source, strip->x, y * reduce, rows, cells);
#pragma unroll
    for (int i = 0; i < RUN; i++) {
      u32 count = rows * clamp(source->stored_width - (strip->x + i) * reduce, 1, reduce);
      // It is exact for sums so small.
      u32 reciprocal = 0x80000000 / count + 1;
      u32 sums[3] = {cells[i].red_and_blue & 0xFFFF, cells[i].green, cells[i].red_and_blue >> 16};
#pragma unroll
      for (int c = 0; c < 3; c++) run.at[i].c[c] = __umulhi(2 * (sums[c] + count / 2), reciprocal);
    }
  }
  recolor(source, strip->data, &run);
  return run;
}
