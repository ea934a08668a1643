// Resizes a plain source with a filter that overshoots. As in Pillow, that takes a pass for each
// axis, with whole numbers for weights, and each pass clips.
//
//   weigh        makes each axis's table of weights;
//   first_pass   converts the planes to RGB, and filters that in shared memory;
//   second_pass  filters the other axis, and lays the pixels out.
//
// Both passes take their samples a quad at a time.
//
// architecture: compute_61

#include "../../../gpu/types.h"

typedef u8 Sample;
typedef u32 Word;
typedef int Wide;

#include "../filters.cuh"
#include "../plain_runs.cuh"
#include "abi.h"

constexpr int WEIGHT_BITS = 14;
// Sums begin with this, which rounds them.
constexpr int HALF = 1 << (WEIGHT_BITS - 1);

INLINE uint2* entry_of(const Axis& axis, u32 output) {
  return GLOBAL(uint2, axis.table) + (u64)output * (1 + axis.quads_each);
}

INLINE float weight_of(const Axis& axis, const Taps& taps, u32 tap) {
  float distance = fabsf((float)tap + taps.offset) * axis.slope;
  return tap < taps.count ? weight_at(axis.filter, distance) : 0.0f;
}

INLINE void write_entry(const Axis& axis, u32 output) {
  Taps taps = taps_around(axis.start + (output + 0.5) * axis.step, axis.support, axis.window);
  float total = 0.0f;
#pragma unroll 1
  for (u32 tap = 0; tap < taps.count; tap++) total += weight_of(axis, taps, tap);
  float scale = (1 << WEIGHT_BITS) / fmaxf(total, 1e-9f);

  int near = axis.origin + axis.sign * (int)taps.first;
  int lowest = axis.sign > 0 ? near : near + 1 - (int)taps.count;
  int first_quad = clamp(lowest / QUAD, axis.first_quad, axis.first_quad + axis.quads - 1);
  uint2* entry = entry_of(axis, output);
  entry[0] = {(u32)first_quad, 0};

  // It is the running sum that is rounded, so that the weights come to exactly one.
  float sum = 0.0f;
  int given = 0;
#pragma unroll 1
  for (u32 quad = 0; quad < axis.quads_each; quad++) {
    u32 weights[QUAD];
#pragma unroll
    for (u32 i = 0; i < QUAD; i++) {
      int position = (first_quad + quad) * QUAD + i;
      sum += weight_of(axis, taps, (position - near) * axis.sign);
      int due = (int)rintf(sum * scale);
      weights[i] = due - given;
      given = due;
    }
    entry[1 + quad] = {__byte_perm(weights[0], weights[1], 0x5410),
                       __byte_perm(weights[2], weights[3], 0x5410)};
  }
}

// A block for each axis of each picture.
KERNEL(CONVOLVE_THREADS)
weigh(const Convolution* all) {
  const Axis axis = all[blockIdx.x / 2].axes[blockIdx.x % 2];
  for (u32 output = threadIdx.x; output < axis.outputs; output += CONVOLVE_THREADS)
    write_entry(axis, output);
}

// The quad of byte `index` of each word.
INLINE u32 gather(u32 a, u32 b, u32 c, u32 d, u32 index) {
  u32 pair = 0x40 + 0x11 * index;
  return __byte_perm(__byte_perm(a, b, pair), __byte_perm(c, d, pair), 0x5410);
}

INLINE uint4 transposed(uint4 q) {
  return {gather(q.x, q.y, q.z, q.w, 0), gather(q.x, q.y, q.z, q.w, 1),
          gather(q.x, q.y, q.z, q.w, 2), gather(q.x, q.y, q.z, q.w, 3)};
}

// Its elements are squares of four quads that lie beside each other. One more than it needs keeps
// those that are written together on different banks.
typedef uint4 Slab[3][SLAB_LENGTH][SLAB_BREADTH + 1];

// Converts the slab that begins at the quad `along` of the first axis and `beside` of the second.
// Each thread takes a run of four rows. What lies outside the picture is left: its weights are 0.
INLINE void fill(Slab& slab, const Source* source, bool is_down, u32 along, u32 length, u32 beside,
                 u32 breadth) {
  u32 runs = ((is_down ? breadth : length) + 1) / 2;
  u32 row = threadIdx.x / runs;
  u32 column = (threadIdx.x - row * runs) * 2;
  int x = ((is_down ? beside : along) + column) * QUAD;
  int y = ((is_down ? along : beside) + row) * QUAD;
  bool is_inside = x < source->stored_width && y < source->stored_height;
  if (row >= (is_down ? length : breadth) || !is_inside) return;

  Strip strip = strip_at(source, x);
  u32 quads[3][2][QUAD];
#pragma unroll
  for (u32 line = 0; line < QUAD; line++) {
    Run run = run_at(&strip, min(y + (int)line, source->stored_height - 1));
#pragma unroll
    for (u32 i = 0; i < 3 * 2; i++) {
      const Pixel* p = &run.at[i % 2 * QUAD];
      u32 c = i / 2;
      quads[c][i % 2][line] = gather(p[0].c[c], p[1].c[c], p[2].c[c], p[3].c[c], FRACTION_BYTES);
    }
  }
#pragma unroll
  for (u32 i = 0; i < 3 * 2; i++) {
    const u32* lines = quads[i / 2][i % 2];
    uint4 square = {lines[0], lines[1], lines[2], lines[3]};
    if (is_down)
      slab[i / 2][row][column + i % 2] = transposed(square);
    else
      slab[i / 2][column + i % 2][row] = square;
  }
}

INLINE u32 sample_of(int sum) { return clamp(sum >> WEIGHT_BITS, 0, 255); }

// One output of four lines, as a quad of each colour. `along` is the slab's first quad.
INLINE uint4 filter_lines(const Slab& slab, const Axis& axis, u32 output, u32 along, u32 beside) {
  const uint2* entry = entry_of(axis, output);
  u32 first = min(__ldg(entry).x - along, SLAB_LENGTH - axis.quads_each);
  int sums[3][QUAD];
#pragma unroll
  for (u32 i = 0; i < 3 * QUAD; i++) sums[i / QUAD][i % QUAD] = HALF;
#pragma unroll 1
  for (u32 quad = 0; quad < axis.quads_each; quad++) {
    uint2 weights = __ldg(entry + 1 + quad);
#pragma unroll
    for (u32 c = 0; c < 3; c++) {
      uint4 square = slab[c][first + quad][beside];
      const u32 lines[QUAD] = {square.x, square.y, square.z, square.w};
#pragma unroll
      for (u32 i = 0; i < QUAD; i++) sums[c][i] = add_products(sums[c][i], weights, lines[i]);
    }
  }
  u32 colors[3];
#pragma unroll
  for (u32 c = 0; c < 3; c++) {
    const int* s = sums[c];
    colors[c] = gather(sample_of(s[0]), sample_of(s[1]), sample_of(s[2]), sample_of(s[3]), 0);
  }
  return {colors[0], colors[1], colors[2], 0};
}

KERNEL(CONVOLVE_THREADS)
first_pass(const Convolution* all, const Descriptor* pictures, u32 count) {
  __shared__ Slab slab;
  u32 index = find_last(all, count, &Convolution::first_slab, blockIdx.x);
  const Convolution& c = all[index];
  const Axis axis = c.axes[0];
  u32 number = blockIdx.x - c.first_slab;
  u32 first_output = number % c.slabs_along * c.slab_outputs;
  u32 outputs = min(c.slab_outputs, axis.outputs - first_output);
  u32 first_row = number / c.slabs_along * SLAB_BREADTH;
  u32 breadth = min(SLAB_BREADTH, c.axes[1].quads - first_row);

  u32 near = __ldg(entry_of(axis, first_output)).x;
  u32 far = __ldg(entry_of(axis, first_output + outputs - 1)).x;
  u32 along = min(near, far) & ~1u;
  u32 length = min(max(near, far) + axis.quads_each - along, SLAB_LENGTH);
  u32 beside = c.axes[1].first_quad + first_row;
  fill(slab, &pictures[index].source, c.is_down_source, along, length, beside, breadth);
  __syncthreads();

  u32 row = threadIdx.x % SLAB_BREADTH;
  if (row >= breadth) return;
  uint4* to = GLOBAL(uint4, c.halfway) + (u64)(first_row + row) * axis.outputs + first_output;
  for (u32 i = threadIdx.x / SLAB_BREADTH; i < outputs; i += CONVOLVE_THREADS / SLAB_BREADTH)
    to[i] = filter_lines(slab, axis, first_output + i, along, row);
}

// `line` is an output of the first pass, and `output` one of the second.
INLINE Pixel filter_pixel(const Convolution& c, u32 line, u32 output) {
  const Axis& axis = c.axes[1];
  const uint2* entry = entry_of(axis, output);
  u32 pitch = c.axes[0].outputs;
  u32 first = __ldg(entry).x - axis.first_quad;
  const uint4* from = GLOBAL(const uint4, c.halfway) + (u64)first * pitch + line;
  u32 quads = min(axis.quads_each, axis.quads - first);
  int sums[3] = {HALF, HALF, HALF};
#pragma unroll 2
  for (u32 quad = 0; quad < quads; quad++, from += pitch) {
    uint2 weights = __ldg(entry + 1 + quad);
    uint4 colors = __ldg(from);
    sums[0] = add_products(sums[0], weights, colors.x);
    sums[1] = add_products(sums[1], weights, colors.y);
    sums[2] = add_products(sums[2], weights, colors.z);
  }
  return {{(int)sample_of(sums[0]), (int)sample_of(sums[1]), (int)sample_of(sums[2])}};
}

// A block makes a square of the output.
KERNEL(CONVOLVE_THREADS)
second_pass(const Convolution* all, const Descriptor* pictures, u32 count) {
  u32 index = find_last(pictures, count, &Descriptor::first_tile, blockIdx.x);
  const Convolution c = all[index];
  __shared__ Descriptor d;
  share(&d, &pictures[index]);
  u32 tile = blockIdx.x - d.first_tile;
  int x = tile % d.tiles_across * PAINT_TILE + threadIdx.x % PAINT_TILE;
  int top = tile / d.tiles_across * PAINT_TILE;
  int bottom = min(top + PAINT_TILE, d.height);
  if (x >= d.width) return;

  u32 column = x - d.content_start[0];
#pragma unroll 1
  for (int y = top + threadIdx.x / PAINT_TILE; y < bottom; y += CONVOLVE_THREADS / PAINT_TILE) {
    u32 row = y - d.content_start[1];
    Pixel pixel = {{d.padding[0], d.padding[1], d.padding[2]}};
    if (column < (u32)d.content_size[0] && row < (u32)d.content_size[1])
      pixel = filter_pixel(c, c.is_down_output ? row : column, c.is_down_output ? column : row);
    store_pixel(&d, x, y, pixel);
  }
}
