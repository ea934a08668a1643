// Reads any source: upsamples, converts colour and reduces.
#pragma once

#include "stage.cuh"

constexpr bool GIVES_ONLY_RGB = false;
constexpr bool HAS_DOT_PRODUCTS = false;
// Reading a run takes so much code that it is not inlined further.
#define READS_RUNS OUT_OF_LINE

// `count` samples from `first` on, each `repeat` times. Those outside the row repeat its edge.
INLINE void load_row(const Channel* channel, int first, int y, int count, int repeat,
                     int* samples) {
  const u8* row = GLOBAL(const u8, channel->address + offset_of(channel, 0, y));
#pragma unroll
  for (int i = 0; i < count; i++)
    samples[i] =
        __ldg((const Sample*)(row + (u32)clamp((first + i) / repeat, 0, channel->width - 1) *
                                        channel->step));
}

// As `load_row`, for the picture's row `y`. If the channel is interpolated down, they are four
// times as large.
INLINE void blend_rows(const Channel* channel, int first, int y, int count, int* samples) {
  load_row(channel, first, y >> (channel->down - 1), count, 1, samples);
  if (!(channel->smooth & SMOOTH_DOWN)) return;
  int far[RUN];
  load_row(channel, first, clamp((y >> 1) + (y & 1 ? 1 : -1), 0, channel->height - 1), count, 1,
           far);
#pragma unroll
  for (int i = 0; i < count; i++) samples[i] = 3 * samples[i] + far[i];
}

// A run of one channel at full size, with libjpeg's interpolation.
INLINE void upsample(const Channel* channel, int x, int y, int* samples) {
  if (channel->across > 2 || channel->down > 2) {
    load_row(channel, x, y / channel->down, RUN, channel->across, samples);
  } else if (channel->across == 1) {
    blend_rows(channel, x, y, RUN, samples);
    if (!channel->smooth) return;
#pragma unroll
    for (int i = 0; i < RUN; i++) samples[i] = (samples[i] + 1 + (y & 1)) >> 2;
  } else {
    int half[RUN / 2 + 2], far = channel->smooth & SMOOTH_ACROSS,
                           both = channel->smooth & SMOOTH_DOWN;
    int rounding[2] = {both ? 8 : 1, both ? 7 : 2};
    blend_rows(channel, x / 2 - 1, y, RUN / 2 + 2, half);
#pragma unroll
    for (int i = 0; i < RUN; i++)
      samples[i] =
          ((4 - far) * half[i / 2 + 1] + far * half[i / 2 + i % 2 * 2] + rounding[i % 2]) >>
          (2 + both);
  }
}

INLINE Pixel on_background(const Source* source, Pixel pixel, u32 alpha) {
  u32 max = max_of(source);
  alpha = min(alpha, max);
#pragma unroll
  for (int c = 0; c < 3; c++)
    pixel.c[c] = (pixel.c[c] * alpha + source->background[c] * (max - alpha) + max / 2) / max;
  return pixel;
}

INLINE Pixel without_ink(const Source* source, Pixel pixel, int white) {
  int max = max_of(source);
  int ink[3] = {max - pixel.c[0], max - pixel.c[1], max - pixel.c[2]};
  if (source->fourth == FOURTH_YCCK) {
    Wide blue = pixel.c[1] - (max + 1) / 2, red = pixel.c[2] - (max + 1) / 2;
    ink[0] = clamp(pixel.c[0] + (int)((91881 * red + 32768) >> 16), 0, max);
    ink[1] = clamp(pixel.c[0] + (int)((-22554 * blue - 46802 * red + 32768) >> 16), 0, max);
    ink[2] = clamp(pixel.c[0] + (int)((116130 * blue + 32768) >> 16), 0, max);
  }
  if (source->has_plain_inks) {
#pragma unroll
    for (int c = 0; c < 3; c++) ink[c] = max - ink[c];
    white = max - white;
  }
#pragma unroll
  for (int c = 0; c < 3; c++) pixel.c[c] = white - ((u32)ink[c] * white + max / 2) / max;
  return pixel;
}

INLINE Run stored_run(const Source* source, int x, int y, int may_have_four) {
  int samples[4][RUN] = {{0}};
#pragma unroll
  for (u32 c = 0; c < 3 + may_have_four; c++)
    if (c < source->from_count) upsample(&source->from[c], x, y, samples[c]);
  Run run;
#pragma unroll
  for (int i = 0; i < RUN; i++) {
    Pixel from = {{samples[0][i], samples[1][i], samples[2][i]}};
    if (may_have_four && source->fourth == FOURTH_ALPHA)
      from = on_background(source, from, samples[3][i]);
    else if (may_have_four && source->fourth != FOURTH_NONE)
      from = without_ink(source, from, samples[3][i]);
#pragma unroll
    for (int c = 0; c < 3; c++) {
      const i64* row = source->matrix[c];
      Wide sum = (Wide)row[3];
#pragma unroll
      for (int j = 0; j < 3; j++) sum += (Wide)(int)row[j] * from.c[j];
      run.at[i].c[c] = clamp((int)(sum >> 16), 0, max_of(source));
    }
  }
  return run;
}

OUT_OF_LINE Run reduced_run(const Source* source, const u8* data, int x, int y) {
  int reduce = source->reduce, left = x * reduce, top = y * reduce;
  int width = min(RUN * reduce, source->stored_width - left),
      height = min(reduce, source->stored_height - top);
  Run sums = {{{{0}}}};
  for (int row = 0; row < height; row++)
    for (int column = 0; column < width; column += RUN) {
      Run run = stored_run(source, left + column, top + row, 1);
#pragma unroll
      for (int i = 0; i < RUN; i++)
        if (column + i < width)
          sums.at[(column + i) / reduce] = add(sums.at[(column + i) / reduce], run.at[i]);
    }
  for (int i = 0; i * reduce < width; i++)
    sums.at[i] = mean(sums.at[i], min(reduce, width - i * reduce) * height, 1);
  recolor(source, data, &sums);
  return sums;
}

// The runs of the reduced picture that begin at one column.
struct Strip {
  const Source* source;
  const u8* data;
  int x;
};

INLINE Strip strip_at(const Source* source, const u8* data, int x) { return {source, data, x}; }

// Its pixels past the picture's edge mean nothing.
INLINE Run run_at(const Strip* strip, int y) {
  const Source* source = strip->source;
  if (source->reduce == 1 && source->fourth == FOURTH_NONE && source->table == NO_TABLE)
    return stored_run(source, strip->x, y, 0);
  return reduced_run(source, strip->data, strip->x, y);
}
