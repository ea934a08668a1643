// Orients, crops and lays out, without resizing.

// A tile's converted pixels, a word for each. They lie in stored order, and are read in the
// output's.
struct Square {
  const Word* first;
  int right, down;
  int left, top, width, height;
};

INLINE Word word_at(const Square* tile, int x, int y) {
  return tile->first[x * tile->right + y * tile->down];
}

INLINE Pixel pixel_at(const Square* tile, int x, int y) {
  Word word = word_at(tile, x, y);
  Pixel pixel = {{(Sample)word, (Sample)(word >> SAMPLE_BITS), (int)(word >> 2 * SAMPLE_BITS)}};
  return pixel;
}

INLINE Square convert_tile(const Descriptor* d, int left, int top) {
  // An odd start takes one more run. The odd pitch keeps a column's pixels on different banks.
  enum { PITCH = PAINT_TILE + RUN + 1 };
  __shared__ Word words[PAINT_TILE * PITCH];
  const Source* source = &d->source;
  int width = min(PAINT_TILE, d->width - left), height = min(PAINT_TILE, d->height - top);
  int near_x = STORED(source, 0, left, top),
      far_x = STORED(source, 0, left + width - 1, top + height - 1);
  int near_y = STORED(source, 1, left, top),
      far_y = STORED(source, 1, left + width - 1, top + height - 1);
  int x0 = min(near_x, far_x) & ~1, y0 = min(near_y, far_y);
  u32 across = (max(near_x, far_x) - x0) / RUN + 1, runs = across * (max(near_y, far_y) - y0 + 1);
  for (u32 number = threadIdx.x; number < runs; number += PAINT_THREADS) {
    int x = number % across * RUN, y = number / across;
    Run run = run_at(source, x0 + x, y0 + y);
#pragma unroll
    for (int i = 0; i < RUN; i++)
      words[y * PITCH + x + i] = (Word)run.at[i].c[0] | (Word)run.at[i].c[1] << SAMPLE_BITS |
                                 (Word)run.at[i].c[2] << 2 * SAMPLE_BITS;
  }
  __syncthreads();
  Square tile = {&words[(near_y - y0) * PITCH + near_x - x0],
                 source->right[1] * PITCH + source->right[0],
                 source->down[1] * PITCH + source->down[0],
                 left,
                 top,
                 width,
                 height};
  return tile;
}

// Each thread stores the luma and the chroma of whole cells.
INLINE void store_subsampled(const Descriptor* d, const Square* tile) {
  int shift_x = d->to[1].across / 2, shift_y = d->to[1].down / 2, cells = PAINT_TILE >> shift_x;
  int x0 = (threadIdx.x & (cells - 1)) << shift_x, x1 = min(x0 + d->to[1].across, tile->width);
  int cell_x = (tile->left + x0) >> shift_x;
  for (int y0 = threadIdx.x / cells << shift_y; y0 < tile->height && x0 < x1;
       y0 += PAINT_THREADS / PAINT_TILE << (shift_x + shift_y)) {
    int y1 = min(y0 + d->to[1].down, tile->height), cell_y = (tile->top + y0) >> shift_y;
    Pixel sum = {{0, 0, 0}};
    for (int y = y0; y < y1; y++)
      for (int x = x0; x < x1; x++) {
        Pixel pixel = pixel_at(tile, x, y);
        store_sample(d, 0, tile->left + x, tile->top + y, pixel.c[0]);
        sum = add(sum, pixel);
      }
    // Ties alternate, as in libjpeg, so that chroma gets no bias.
    sum = mean(sum, (x1 - x0) * (y1 - y0), cell_x % 2);
    store_sample(d, 1, cell_x, cell_y, sum.c[1]);
    store_sample(d, 2, cell_x, cell_y, sum.c[2]);
  }
}

// As `store_subsampled`, for bytes in cells of two by two that the tile does not cut: 4:2:0.
INLINE void store_quads(const Descriptor* d, const Square* tile) {
  constexpr int CELLS = PAINT_TILE / 2;
  int x = threadIdx.x % CELLS * 2;
  int cell_x = (tile->left + x) / 2;
  for (int y = threadIdx.x / CELLS * 2; y < tile->height && x < tile->width;
       y += PAINT_THREADS / CELLS * 2) {
    u32 blue = 0, red = 0;
#pragma unroll
    for (int i = 0; i < 4; i++) {
      u32 word = word_at(tile, x + i % 2, y + i / 2);
      u64 offset = offset_of(&d->to[0], tile->left + x + i % 2, tile->top + y + i / 2);
      *GLOBAL(u8, d->to[0].address + offset) = (u8)word;
      blue += word & 0xFF00;
      red += word >> 16;
    }
    int cell_y = (tile->top + y) / 2;
    u32 rounding = 1 + cell_x % 2;
    *GLOBAL(u8, d->to[1].address + offset_of(&d->to[1], cell_x, cell_y)) =
        (u8)(((blue >> 8) + rounding) / 4);
    *GLOBAL(u8, d->to[2].address + offset_of(&d->to[2], cell_x, cell_y)) =
        (u8)((red + rounding) / 4);
  }
}

// Interleaved RGB or BGR bytes. Single bytes are slow to store, so only the ends of a row take
// them.
INLINE void store_triples(const Descriptor* d, const Square* tile) {
  enum { LANES = 16 };
  int is_bgr = d->to[2].address < d->to[0].address, length = 3 * tile->width;
  // Two pixels' six bytes in their order, as selectors.
  u32 order = is_bgr ? 0x456012 : 0x654210, lane = threadIdx.x % LANES;
  for (int y = threadIdx.x / LANES; y < tile->height; y += PAINT_THREADS / LANES) {
    u64 row = d->to[2 * is_bgr].address + offset_of(&d->to[0], tile->left, tile->top + y);
    u32 head = min((int)(-row & 3), length), tail = head + ((length - head) & ~3);
    for (u32 at = head + 4 * lane; at < tail; at += 4 * LANES)
      *GLOBAL(u32, row + at) =
          __byte_perm(word_at(tile, at / 3, y), word_at(tile, at / 3 + 1, y), order >> at % 3 * 4);
    u32 at = lane < head ? lane : tail + lane - head;
    if (at < length)
      *GLOBAL(u8, row + at) = (u8)__byte_perm(word_at(tile, at / 3, y), 0, order >> at % 3 * 4);
  }
}

INLINE void paint_tile(const Descriptor* descriptors, u32 count) {
  __shared__ Descriptor d;
  u32 number = find_tile(&d, descriptors, count);
  Square tile =
      convert_tile(&d, number % d.tiles_across * PAINT_TILE, number / d.tiles_across * PAINT_TILE);
  bool has_quads = d.to_count == 3 && d.to[1].across == 2 && d.to[1].down == 2;
  bool has_bytes = !IS_DEEP && d.sample_type == TYPE_U8;
  if (has_quads && has_bytes && (tile.width | tile.height) % 2 == 0) {
    store_quads(&d, &tile);
  } else if (d.to_count == 3 && d.to[1].across * d.to[1].down > 1) {
    store_subsampled(&d, &tile);
  } else if (has_bytes && d.to[0].step == 3) {
    store_triples(&d, &tile);
  } else {
    for (int x = threadIdx.x % PAINT_TILE, y = threadIdx.x / PAINT_TILE;
         x < tile.width && y < tile.height; y += PAINT_THREADS / PAINT_TILE)
      store_pixel(&d, tile.left + x, tile.top + y, pixel_at(&tile, x, y));
  }
}
