// Resizes with Pillow's integer arithmetic: across the output and then down it, rounded and clipped
// after each. It also orients, pads and lays out.
//
//   weigh_axis    makes each axis's table of weights;
//   filter_slabs  converts the source in shared memory, and filters it along the first axis;
//   filter_tile   filters the other axis, and stores the pixels.
//
// Both passes take their samples a quad at a time, in stored order.

#include "weights.cuh"

// In quads.
constexpr u32 SLAB_LENGTH = SLAB_BYTES / sizeof(Word);
// With so many for each output, it is worth adding up the sums of several threads.
constexpr u32 FEWEST_SHARED_QUADS = 24;
// Sums begin with this, which rounds them.
constexpr int HALF = 1 << (WEIGHT_BITS - 1);

// The quads of four lines that lie beside each other.
struct alignas(16) Square {
  Word lines[QUAD];
};

// One more than it needs keeps those that are written together on different banks.
typedef Square Slab[3][SLAB_LENGTH][SLAB_BREADTH + 1];

// A weighted sum is `low`, and 65,536 times `high`.
struct Sum {
  Wide low;
  int high;
};

INLINE void add_quad(Sum* sum, Weights weights, Word quad) {
  if (HAS_DOT_PRODUCTS) {
    sum->low = add_low_products(sum->low, weights.low.x, quad);
    sum->low = add_high_products(sum->low, weights.low.y, quad);
    sum->high = add_signed_products(sum->high, weights.high, quad);
  } else {
#pragma unroll
    for (u32 i = 0; i < QUAD; i++) {
      short low = (i < 2 ? weights.low.x : weights.low.y) >> i % 2 * 16;
      int weight = low + 65536 * (signed char)(weights.high >> 8 * i);
      sum->low += (Wide)weight * (int)(Sample)(quad >> i * SAMPLE_BITS);
    }
  }
}

INLINE Wide total_of(Sum sum) { return sum.low + 65536 * sum.high; }

INLINE int sample_of(Wide total, int max) { return clamp((int)(total >> WEIGHT_BITS), 0, max); }

// The quad of sample `index` of each word.
INLINE Word gather(Word a, Word b, Word c, Word d, u32 index) {
  if (!IS_DEEP) {
    u32 pair = 0x40 + 0x11 * index;
    return __byte_perm(__byte_perm(a, b, pair), __byte_perm(c, d, pair), 0x5410);
  }
  auto sample = [&](Word word) { return (Word)(Sample)(word >> index * SAMPLE_BITS); };
  return sample(a) | sample(b) << SAMPLE_BITS | sample(c) << 2 * SAMPLE_BITS |
         sample(d) << 3 * SAMPLE_BITS;
}

INLINE Square transposed(Square square) {
  const Word* lines = square.lines;
  Square turned;
#pragma unroll
  for (u32 i = 0; i < QUAD; i++)
    turned.lines[i] = gather(lines[0], lines[1], lines[2], lines[3], i);
  return turned;
}

// Some stored quads of an axis.
struct Span {
  u32 first, count;
};

// Converts the slab that lies `along` the first axis and `beside` it. Each thread takes a
// patch. What lies outside the picture is left, as its weights are 0.
READS_RUNS void fill(Slab& slab, const Source* source, const u8* data, bool is_turned, Span along,
                     Span beside) {
  Span columns = is_turned ? beside : along;
  Span rows = is_turned ? along : beside;
  ASSERT(columns.first % 2 == 0 && along.count <= SLAB_LENGTH && beside.count <= SLAB_BREADTH);
  u32 runs = (columns.count + 1) / 2;
  u32 row = threadIdx.x / runs;
  u32 column = (threadIdx.x - row * runs) * 2;
  int x = (columns.first + column) * QUAD;
  int y = (rows.first + row) * QUAD;
  if (row >= rows.count || x >= source->width || y >= source->height) return;

  Strip strip = strip_at(source, data, x);
  Square squares[3][2];
  read_patch(&strip, y, source->height - 1, [&](int line, const Run& run) {
#pragma unroll
    for (u32 i = 0; i < 3 * 2; i++) {
      const Pixel* p = &run.at[i % 2 * QUAD];
      u32 c = i / 2;
      squares[c][i % 2].lines[line] = quad_of(p[0].c[c], p[1].c[c], p[2].c[c], p[3].c[c]);
    }
  });
  if (is_turned) {
#pragma unroll
    for (u32 i = 0; i < 3 * 2; i++)
      slab[i / 2][row][column + i % 2] = transposed(squares[i / 2][i % 2]);
  } else {
#pragma unroll
    for (u32 i = 0; i < 3 * 2; i++) slab[i / 2][column + i % 2][row] = squares[i / 2][i % 2];
  }
}

// One output of four lines, in each colour.
struct Totals {
  Wide of[3][QUAD];
};

INLINE Totals fresh_totals(Wide start) {
  Totals totals;
#pragma unroll
  for (u32 i = 0; i < 3 * QUAD; i++) totals.of[i / QUAD][i % QUAD] = start;
  return totals;
}

// Adds every `STRIDE`-th of the quads of the slab's `row`, from its `first` to before its `end`.
template <u32 STRIDE>
INLINE void filter_lines(Totals* totals, const Slab& slab, u32 row, u32 first, u32 end,
                         const Weights* weights) {
  ASSERT(first < end && end <= SLAB_LENGTH);
  Sum sums[3][QUAD];
  auto add_quads = [&](Weights own, u32 quad) {
#pragma unroll
    for (u32 c = 0; c < 3; c++) {
      Square square = slab[c][quad][row];
#pragma unroll
      for (u32 i = 0; i < QUAD; i++) add_quad(&sums[c][i], own, square.lines[i]);
    }
  };
#pragma unroll
  for (u32 i = 0; i < 3 * QUAD; i++) sums[i / QUAD][i % QUAD] = {totals->of[i / QUAD][i % QUAD], 0};
  // Apart from the loop, it takes no instructions to begin the sums.
  add_quads(load(weights), first);
#pragma unroll 1
  for (u32 quad = first + STRIDE; quad < end; quad += STRIDE) {
    weights += STRIDE;
    add_quads(load(weights), quad);
  }
#pragma unroll
  for (u32 i = 0; i < 3 * QUAD; i++)
    totals->of[i / QUAD][i % QUAD] = total_of(sums[i / QUAD][i % QUAD]);
}

// Gives each lane the sum over its warp's lanes of the same row.
INLINE void join_shares(Totals* totals) {
#pragma unroll
  for (u32 i = 0; i < 3 * QUAD; i++) {
    Wide& total = totals->of[i / QUAD][i % QUAD];
#pragma unroll
    for (u32 reach = SLAB_BREADTH; reach < WARP; reach *= 2)
      total += __shfl_xor_sync(ALL_LANES, total, reach);
  }
}

INLINE Square square_of(const Totals* totals, int max) {
  Square square = {{0}};
#pragma unroll
  for (u32 c = 0; c < 3; c++) {
    const Wide* lines = totals->of[c];
    auto sample = [&](u32 i) {
      return IS_DEEP ? sample_of(lines[i], max) : lines[i] >> WEIGHT_BITS;
    };
    square.lines[c] = quad_of(sample(0), sample(1), sample(2), sample(3));
  }
  return square;
}

// A block's part of the first pass: some outputs of some lines.
struct alignas(16) Share {
  // Its outputs in stored order are so many, from the first in steps of the axis's sign.
  u32 first_output, outputs;
  // The quads under those, among the axis's.
  u32 begin, end;
  // The quads of lines.
  u32 first_row, end_row;
};

INLINE Share share_of(const Resize& resize) {
  const Axis& axis = resize.axes[0];
  u32 number = blockIdx.x - resize.first_slab;
  u32 least = number % resize.slabs_along * resize.slab_outputs;
  u32 outputs = min(resize.slab_outputs, axis.outputs - least);
  u32 first_output = axis.sign > 0 ? least : least + outputs - 1;
  Weights first = load(weights_of(axis, first_output));
  Weights last = load(weights_of(axis, first_output + axis.sign * (outputs - 1)));
  u32 first_row = number / resize.slabs_along * resize.slab_lines;
  return {first_output,
          outputs,
          first.first_quad & ~1u,
          (u32)last.first_quad + last.quads,
          first_row,
          min(first_row + resize.slab_lines, resize.axes[1].quads)};
}

// Makes a share's outputs of 32 lines, while slab after slab passes. So at any ratio, a source
// pixel is converted little more than once.
//
// A thread has four lines of every so many outputs, which it takes in stored order. Those lie so
// far apart that it is in the middle of at most one when a slab ends. So many `SHARERS` take turns
// with an output's quads.
template <bool IS_ONE_SLAB, u32 SHARERS>
INLINE void filter_breadth(Slab& slab, const Resize& resize, const u8* data, const Share& share,
                           u32 first_row) {
  constexpr u32 OUTPUTS_AT_ONCE = SLAB_OUTPUTS / SHARERS;
  const Axis& axis = resize.axes[0];
  Span beside = {resize.axes[1].first_quad + first_row,
                 min(SLAB_BREADTH, share.end_row - first_row)};
  u32 row = threadIdx.x % SLAB_BREADTH;
  u32 sharer = threadIdx.x / SLAB_BREADTH % SHARERS;
  u32 turn = threadIdx.x / SLAB_BREADTH / SHARERS;
  Wide start = sharer == 0 ? HALF : 0;
  Totals totals = fresh_totals(start);
  u32 along = share.begin;
#pragma unroll 1
  do {
    u32 slab_end = min(along + SLAB_LENGTH, share.end);
    __syncthreads();
    fill(slab, &resize.source, data, resize.is_turned, {axis.first_quad + along, slab_end - along},
         beside);
    __syncthreads();

    u64 halfway = row_address(resize.halfway, first_row + row, axis.outputs * sizeof(Square));
#pragma unroll 1
    for (; turn < share.outputs; turn += OUTPUTS_AT_ONCE) {
      u32 output = share.first_output + axis.sign * turn;
      const Weights* weights = weights_of(axis, output);
      Weights own = load(weights);
      u32 from = own.first_quad + sharer;
      u32 to = own.first_quad + own.quads;
      bool goes_on = !IS_ONE_SLAB && to > slab_end;
      if (!IS_ONE_SLAB) {
        from = max(own.first_quad, along) + sharer;
        to = min(to, slab_end);
      }
      if (IS_ONE_SLAB || from < to)
        filter_lines<SHARERS>(&totals, slab, row, from - along, to - along,
                              weights + (from - own.first_quad));
      if (goes_on) {
        ASSERT(turn + OUTPUTS_AT_ONCE >= share.outputs ||
               weights_of(axis, output + axis.sign * OUTPUTS_AT_ONCE)->first_quad >= slab_end);
        break;
      }
      if (SHARERS > 1) join_shares(&totals);
      Square square = square_of(&totals, max_of(&resize.source));
      if (sharer == 0 && row < beside.count) GLOBAL(Square, halfway)[output] = square;
      totals = fresh_totals(start);
    }
    along += SLAB_LENGTH;
  } while (!IS_ONE_SLAB && along < share.end);
  ASSERT(turn >= share.outputs);
}

INLINE void filter_slabs(const Resize* all, u32 count, const u8* data) {
  __shared__ Slab slab;
  __shared__ Resize resize;
  __shared__ Share own;
  if (threadIdx.x < WARP) {
    const Resize* found = &all[find_last_in_warp(all, count, &Resize::first_slab, blockIdx.x)];
#pragma unroll
    for (u32 i = 0; i < sizeof(Resize) / 8; i += WARP)
      if (i + threadIdx.x < sizeof(Resize) / 8)
        ((u64*)&resize)[i + threadIdx.x] = ((const u64*)found)[i + threadIdx.x];
    if (threadIdx.x == 0) own = share_of(*found);
  }
  __syncthreads();
#pragma unroll 1
  for (u32 row = own.first_row; row < own.end_row; row += SLAB_BREADTH) {
    if (resize.axes[0].quads_each >= FEWEST_SHARED_QUADS)
      filter_breadth<false, WARP / SLAB_BREADTH>(slab, resize, data, own, row);
    else if (own.end - own.begin > SLAB_LENGTH)
      filter_breadth<false, 1>(slab, resize, data, own, row);
    else
      filter_breadth<true, 1>(slab, resize, data, own, row);
  }
}

// The squares below each other from `column` on lie `pitch` bytes apart. `first` has the weights of
// the output's first quad.
INLINE Pixel filter_pixel(u64 column, u32 pitch, const Weights* weights, Weights first, int max) {
  Sum sums[3] = {{HALF, 0}, {HALF, 0}, {HALF, 0}};
  // Two quads are loaded at once, as this mostly waits for them. The last stands in for any after
  // it, without weight.
  auto add_two = [&](u32 quad, Weights own) {
    u32 next_quad = min(quad + 1, first.quads - 1u);
    Square colors = *GLOBAL(const Square, row_address(column, first.first_quad + quad, pitch));
    Square next_colors =
        *GLOBAL(const Square, row_address(column, first.first_quad + next_quad, pitch));
    Weights next = {};
    if (next_quad > quad) next = load(weights + next_quad);
#pragma unroll
    for (u32 c = 0; c < 3; c++) {
      add_quad(&sums[c], own, colors.lines[c]);
      add_quad(&sums[c], next, next_colors.lines[c]);
    }
  };
  add_two(0, first);
#pragma unroll 1
  for (u32 quad = 2; quad < first.quads; quad += 2) add_two(quad, load(weights + quad));
  Pixel pixel;
#pragma unroll
  for (u32 c = 0; c < 3; c++) pixel.c[c] = sample_of(total_of(sums[c]), max);
  return pixel;
}

// Makes this thread's pixels of the target's column `x`, and hands each to `store` with its row.
// They follow each other, so that most of their squares and weights are in the cache.
template <typename Store>
INLINE void filter_column(const Resize* resize, int x, int top, Store store) {
  int rows = resize->tile_rows / (RESIZE_THREADS / RESIZE_TILE);
  int y = top + threadIdx.x / RESIZE_TILE * rows;
  int bottom = min(y + rows, resize->target.height);
  u32 column = x - resize->left;
  u32 columns = resize->axes[0].outputs;
  int first_row = resize->top;
  int max = max_of(&resize->source);
  const Axis down = resize->axes[1];
  u64 halfway = row_address(resize->halfway, column, sizeof(Square));
  auto pad_up_to = [&](int end) {
#pragma unroll 1
    for (; y < end; y++) store(y, {{resize->padding[0], resize->padding[1], resize->padding[2]}});
  };

  pad_up_to(min(first_row, bottom));
  int end = column < columns ? min(first_row + (int)down.outputs, bottom) : 0;
  Weights next = {};
  if (y < end) next = load(weights_of(down, y - first_row));
#pragma unroll 1
  for (; y < end; y++) {
    const Weights* weights = weights_of(down, y - first_row);
    Weights first = next;
    if (y + 1 < end) next = load(weights + down.quads_each);
    store(y, filter_pixel(halfway, columns * sizeof(Square), weights, first, max));
  }
  pad_up_to(bottom);
}

template <u32 SAMPLE_TYPE>
INLINE void filter_triples(const Resize* resize, int x, int top) {
  Column column = column_at(&resize->target, x);
  filter_column(resize, x, top,
                [&](int y, Pixel pixel) { store_in_column<SAMPLE_TYPE>(&column, y, pixel); });
}

// A block makes a tile of the target. Storing takes more than filtering does, so the usual types
// have loops of their own.
INLINE void filter_tile(const Resize* all, u32 count) {
  __shared__ Resize resize;
  share(&resize, &all[find_last_in_warp(all, count, &Resize::first_tile, blockIdx.x)]);
  const Target* to = &resize.target;
  u32 tile = blockIdx.x - resize.first_tile;
  int x = tile % resize.tiles_across * RESIZE_TILE + threadIdx.x % RESIZE_TILE;
  int top = tile / resize.tiles_across * resize.tile_rows;
  if (x >= to->width) return;
  if (HAS_DOT_PRODUCTS && to->count == 3) {
    if (to->sample_type == TYPE_U8) return filter_triples<TYPE_U8>(&resize, x, top);
    if (to->sample_type == TYPE_F32) return filter_triples<TYPE_F32>(&resize, x, top);
    if (to->sample_type == TYPE_F16) return filter_triples<TYPE_F16>(&resize, x, top);
    if (to->sample_type == TYPE_BF16) return filter_triples<TYPE_BF16>(&resize, x, top);
  }
  filter_column(&resize, x, top, [&](int y, Pixel pixel) { store_pixel(to, x, y, pixel); });
}
