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
// The tile of a block that paints rows has this width, and this height for each of its turns.
constexpr u32 ROWS_TILE_WIDTH = 128;
constexpr u32 ROWS_TURN_HEIGHT = 32;

constexpr u32 RESIZE_THREADS = 256;
// A *quad* is four neighbouring samples in a word, from a multiple of four on.
constexpr u32 QUAD = 4;
// A *slab* is the part of a picture that a block of the first pass holds: lines of so many bytes
// along the pass, and so many quads of lines beside each other.
constexpr u32 SLAB_BYTES = 256;
constexpr u32 SLAB_BREADTH = 8;
// The outputs that such a block filters at once.
constexpr u32 SLAB_OUTPUTS = RESIZE_THREADS / SLAB_BREADTH;
// The width of the tile that a block of the second pass makes.
constexpr u32 RESIZE_TILE = 64;

constexpr u32 FETCH_THREADS = 256;

constexpr u32 NO_TABLE = 0xFFFFFFFF;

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
  // Once it is reduced.
  int width, height;
  // The largest sample.
  int max;
  i64 matrix[3][4];
  int origin[2], right[2], down[2];
  // Where the nodes of its colour table are among the data.
  u32 table, unused;
};

struct Target {
  Channel channels[4];
  u32 count, sample_type;
  int width, height;
  float gain[3], bias[3];
  int opaque;
  u32 unused;
};

struct Paint {
  Source source;
  Target target;
  // `first_tile` is the number of its first block in the launch.
  u32 first_tile, tiles_across, tile_rows, unused;
};

// The resizing along one of the output's axes. `Axis` in request/steps has the first fields.
struct Axis {
  double origin, step, support, slope, first_nearest;
  u32 filter, side, skipped, outputs;
  // Where its table is, which has room for `quads_each` weights for each output; and the numbers
  // from which that is made.
  u64 table, heights;
  u32 quads_each;
  // The stored position of the input's first pixel, and whether the others follow (1) or not (-1).
  int stored_origin, sign;
  // The stored quads under the outputs. The first is an even one.
  u32 first_quad, quads;
  u32 unused;
};

struct Resize {
  Source source;
  Target target;
  // Across the output, and down it.
  Axis axes[2];
  // What the first pass makes: a `Square` for each quad of the second axis and each output of the
  // first, which begins with a quad of each colour.
  u64 halfway;
  // Whether the first pass runs down the stored picture.
  u32 is_turned;
  // Where the resized picture lies in the target, and the colour around it.
  u32 left, top;
  int padding[3];
  // `first_slab` and `first_tile` are the numbers of its first blocks in the two launches.
  u32 first_slab, slabs_along, slab_outputs;
  // The quads of lines that a block of the first pass takes, in turns of a slab's breadth.
  u32 slab_lines, unused;
  u32 first_tile, tiles_across, tile_rows;
};
