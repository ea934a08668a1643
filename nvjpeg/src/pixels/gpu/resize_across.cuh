// The first pass of `resize.cuh`: from the source to the halfway squares.

// In quads.
constexpr u32 SLAB_LENGTH = SLAB_BYTES / sizeof(Word);
// With so many for each output, it is worth adding up the sums of several threads.
constexpr u32 FEWEST_SHARED_QUADS = 24;

// One more than it needs keeps those that are written together on different banks.
typedef Square Slab[3][SLAB_LENGTH][SLAB_BREADTH + 1];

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

// How far a thread has come with its outputs. It has four lines of every so many, which it takes in
// stored order. Those lie so far apart that it is in the middle of at most one when a slab ends.
struct Progress {
  u32 taken;
  Totals totals;
};

// Goes on with the outputs that the slab holds quads of, which are those `along` the axis. So many
// `SHARERS` take turns with an output's quads.
template <bool IS_ONE_SLAB, u32 SHARERS>
INLINE void filter_slab(const Slab& slab, const Resize& resize, const Share& share, Span along,
                        u32 first_row, Progress* progress) {
  constexpr u32 OUTPUTS_AT_ONCE = SLAB_OUTPUTS / SHARERS;
  const Axis& axis = resize.axes[0];
  u32 slab_end = along.first + along.count;
  u32 row = threadIdx.x % SLAB_BREADTH;
  u32 sharer = threadIdx.x / SLAB_BREADTH % SHARERS;
  u32 first_place = threadIdx.x / SLAB_BREADTH / SHARERS;
  Wide start = sharer == 0 ? HALF : 0;
  if (IS_ONE_SLAB || along.first == share.begin) *progress = {0, fresh_totals(start)};
  Totals* totals = &progress->totals;
  u64 halfway = row_address(resize.halfway, first_row + row, axis.outputs * sizeof(Square));
#pragma unroll 1
  for (; first_place + progress->taken < share.outputs; progress->taken += OUTPUTS_AT_ONCE) {
    u32 output = share.first_output + axis.sign * (first_place + progress->taken);
    const Weights* weights = weights_of(axis, output);
    Weights own = load(weights);
    u32 own_end = own.first_quad + own.quads;
    u32 from = (IS_ONE_SLAB ? own.first_quad : max((u32)own.first_quad, along.first)) + sharer;
    u32 to = IS_ONE_SLAB ? own_end : min(own_end, slab_end);
    if (IS_ONE_SLAB || from < to)
      filter_lines<SHARERS>(totals, slab, row, from - along.first, to - along.first,
                            weights + (from - own.first_quad));
    if (to < own_end) {
      ASSERT(slab_end < share.end);
      ASSERT(first_place + progress->taken + OUTPUTS_AT_ONCE >= share.outputs ||
             weights_of(axis, output + axis.sign * OUTPUTS_AT_ONCE)->first_quad >= slab_end);
      break;
    }
    if (SHARERS > 1) join_shares(totals);
    Square square = square_of(totals, max_of(&resize.source));
    if (sharer == 0 && first_row + row < share.end_row) GLOBAL(Square, halfway)[output] = square;
    *totals = fresh_totals(start);
  }
}

INLINE bool has_sharers(const Resize& resize) {
  return resize.axes[0].quads_each >= FEWEST_SHARED_QUADS;
}

// Makes a share's outputs of 32 lines, while slab after slab passes. So at any ratio, a source
// pixel is converted little more than once. With one slab, no sums take registers during that.
template <bool IS_ONE_SLAB>
INLINE void filter_breadth(Slab& slab, const Resize& resize, const u8* data, const Share& share,
                           u32 first_row) {
  Span beside = {resize.axes[1].first_quad + first_row,
                 min(SLAB_BREADTH, share.end_row - first_row)};
  Progress progress = {};
  u32 first = share.begin;
#pragma unroll 1
  do {
    Span along = {first, min(SLAB_LENGTH, share.end - first)};
    __syncthreads();
    fill(slab, &resize.source, data, resize.is_turned,
         {resize.axes[0].first_quad + first, along.count}, beside);
    __syncthreads();
    if (!IS_ONE_SLAB && has_sharers(resize))
      filter_slab<false, WARP / SLAB_BREADTH>(slab, resize, share, along, first_row, &progress);
    else
      filter_slab<IS_ONE_SLAB, 1>(slab, resize, share, along, first_row, &progress);
    first += SLAB_LENGTH;
  } while (!IS_ONE_SLAB && first < share.end);
}

// A block for each share, which it takes in turns of a slab's breadth.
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
    if (HAS_DOT_PRODUCTS && own.end - own.begin <= SLAB_LENGTH && !has_sharers(resize))
      filter_breadth<true>(slab, resize, data, own, row);
    else
      filter_breadth<false>(slab, resize, data, own, row);
  }
}
