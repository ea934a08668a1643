// What the kernels and the host share. `abi.rs` is generated from this.
#pragma once

#include "../../gpu/types.h"

// What a source's fourth channel is.
constexpr u32 FOURTH_NONE = 0;
constexpr u32 FOURTH_CMYK = 1;
constexpr u32 FOURTH_YCCK = 2;
constexpr u32 FOURTH_ALPHA = 3;

constexpr u32 TYPE_U8 = 0;
constexpr u32 TYPE_U16 = 1;
constexpr u32 TYPE_F16 = 2;
constexpr u32 TYPE_BF16 = 3;
constexpr u32 TYPE_F32 = 4;

constexpr u32 FILTER_BILINEAR = 0;
constexpr u32 FILTER_BICUBIC = 1;
constexpr u32 FILTER_LANCZOS = 2;
constexpr u32 FILTER_NEAREST = 3;

constexpr u32 SMOOTH_ACROSS = 1;
constexpr u32 SMOOTH_DOWN = 2;

// A thread converts this many neighbouring pixels of a stored row at once, from a multiple of it
// on.
constexpr int RUN = 8;

constexpr int PAINT_THREADS = 128;
// The side of the square that a block paints.
constexpr int PAINT_TILE = 64;

constexpr int RESIZE_THREADS = 32;
// The output rows of a block, and the output columns of each of its threads.
constexpr int RESIZE_ROWS = 8;
constexpr int COLUMNS_EACH = 4;
// The source columns that a resize block holds at a time: its runs, less what may come before them.
constexpr int CHUNK = RESIZE_THREADS * RUN - (RUN - 1);

struct Channel {
  u64 address;
  u32 pitch, step;
  int width, height;
  // The pixels for each sample.
  u16 across, down;
  u32 smooth;
};

struct Source {
  Channel from[4];
  u32 from_count, fourth;
  u16 background[3];
  // Whether the inks are stored as they are, and not inverted.
  u16 has_plain_inks;
  int stored_width, stored_height, reduce;
  // The largest sample.
  int max;
  i64 matrix[3][4];
  int origin[2], right[2], down[2];
};

// What the kernels are told about one picture.
struct Descriptor {
  Source source;
  Channel to[4];
  u32 to_count, sample_type;
  int width, height;
  float gain[3], bias[3];
  int padding[3], opaque;
  int window[2];
  float start[2], step[2];
  int content_start[2], content_size[2];
  // `first_tile` is the number of its first block in the launch.
  u32 first_tile, tiles_across, tile_width;
  u32 unused;
};
