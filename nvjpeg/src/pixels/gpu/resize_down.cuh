// The second pass of `resize.cuh`: from the halfway squares to the target.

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
