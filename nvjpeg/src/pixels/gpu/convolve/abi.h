// What the kernels and the host share. `abi.rs` is generated from this.
#pragma once

#include "../../../gpu/types.h"

constexpr u32 CONVOLVE_THREADS = 256;

// A *quad* is four neighbouring samples in a word, from a multiple of four on.
constexpr u32 QUAD = 4;
// A *slab* is the part of a picture that a block of the first pass holds: so many quads along the
// pass, and so many beside each other.
constexpr u32 SLAB_LENGTH = 64;
constexpr u32 SLAB_BREADTH = 8;

// The resizing along one of the stored picture's axes.
struct Axis {
  // Where its table is. That has an entry for each output: 8 bytes that begin with the number of
  // its first quad, and 8 with the weights of each of its `quads_each`.
  u64 table;
  // The left edge of the content in the window, and the window's pixels for each of its own.
  double start, step;
  double support;
  float slope;
  u32 filter;
  // The stored position of the window's first pixel, and whether the others follow (1) or not (-1).
  int origin, sign;
  int window;
  u32 outputs, quads_each;
  // The quads under the content. The first is an even one.
  u32 first_quad, quads;
  u32 unused;
};

struct Convolution {
  // In the order of the passes.
  Axis axes[2];
  // What the first pass makes: for each quad of the second axis and each output of the first, 16
  // bytes that begin with a quad of each colour.
  u64 halfway;
  // Whether the first pass runs down the stored picture, and whether down the output.
  u32 is_down_source, is_down_output;
  // `first_slab` is the number of its first block in the launch.
  u32 first_slab, slabs_along, slab_outputs;
  u32 unused;
};
