// What the kernels and the host share. `abi.rs` is generated from this.
#pragma once

#include "../../../gpu/types.h"

constexpr u32 RECOLOR_WINDOW = 0;
constexpr u32 RECOLOR_RGB = 1;
constexpr u32 RECOLOR_CMYK = 2;
constexpr u32 RECOLOR_YCCK = 3;

constexpr u32 RECOLOR_THREADS = 256;
constexpr u32 FILTER_WARPS = 4;
constexpr u32 FILTER_THREADS = 32 * FILTER_WARPS;
// The lines that a thread filters with the same weights.
constexpr u32 LINES_EACH = 8;

// The images are packed. A pixel of 1 or 2 bytes is gray, and one of 4 or 8 is RGBA.
struct Recolor {
  u64 pixels, count;
  // The fourth ink, as a gray image.
  u64 black;
  // A table's place in the launch's data, and the levels from one of its nodes to the next.
  u64 table;
  u32 spacing;
  u32 kind, pixel_bytes;
  // A window's.
  float low, gain;
  int max;
  // From YCbCr to RGB, in 16.16 fixed point.
  int matrix[3][4];
  u32 first_tile;
  u32 unused;
};

// The resizing of one axis. A *line* runs along it.
struct Pass {
  u64 from, to;
  // Where the nearest pixels' positions are in the launch's data.
  u64 nearest;
  double start, step;
  // How far the filter reaches, and its own units for each source pixel.
  double support;
  float slope;
  u32 unused;
  u32 filter, axis, pixel_bytes;
  u32 lines, from_length, to_length;
  u32 content_start, content_length;
  int max, padding[3];
  u32 first_tile, tiles_across;
};
