// What the kernel and the host share. `abi.rs` is generated from this.
#pragma once

#include "../../../gpu/types.h"

constexpr u32 STEP_THREADS = 256;

constexpr u32 STEP_WINDOW = 0;
struct Window {
  float low, gain;
};

constexpr u32 STEP_RECOLOR = 1;
struct Recolor {
  // The table's place in the launch's data, and the levels from one of its nodes to the next.
  u64 table;
  u32 spacing, inputs;
  // If `is_ycck`, from YCbCr to RGB, in 16.16 fixed point.
  int matrix[3][4];
  u32 is_ycck, unused;
};

constexpr u32 STEP_PAD = 2;
struct Pad {
  u32 left, top;
  u32 color[3];
};

// A packed image. A pixel of 1 or 2 bytes is gray, and one of 4 or 8 has four samples.
struct Image {
  u64 address;
  u32 width, height, pixel_bytes;
  // The largest sample.
  u32 max;
};

// One step of one picture.
struct Call {
  Image from, to;
  // Where the struct of its `step` is in the launch's data.
  u64 parameters;
  u32 step;
  // The number of its first block in the launch.
  u32 first_tile;
};
