// Orients, crops and lays out, without resizing.

// A tile's converted pixels, a word for each. They lie in stored order, and are read in the
// output's.
struct Tile {
  const Word* first;
  int right, down;
  int left, top, width, height;
};

INLINE Word word_at(const Tile* tile, int x, int y) {
  return tile->first[x * tile->right + y * tile->down];
}

INLINE Pixel pixel_at(const Tile* tile, int x, int y) {
  Word word = word_at(tile, x, y);
  Pixel pixel = {{(Sample)word, (Sample)(word >> SAMPLE_BITS), (int)(word >> 2 * SAMPLE_BITS)}};
  return pixel;
}

INLINE Tile convert_tile(const Source* source, const u8* data, const Target* to, int left,
                         int top) {
  // A start within a run takes one more. The odd pitch keeps a column's pixels on different banks.
  enum { PITCH = PAINT_TILE + RUN + 1 };
  __shared__ Word words[PAINT_TILE * PITCH];
  int width = min(PAINT_TILE, to->width - left), height = min(PAINT_TILE, to->height - top);
  int near_x = STORED(source, 0, left, top),
      far_x = STORED(source, 0, left + width - 1, top + height - 1);
  int near_y = STORED(source, 1, left, top),
      far_y = STORED(source, 1, left + width - 1, top + height - 1);
  int x0 = min(near_x, far_x) & -RUN, y0 = min(near_y, far_y);
  int rows = max(near_y, far_y) - y0 + 1;
  // Each thread keeps to one strip. A few have none if that one more run is needed.
  constexpr u32 RUNS = PAINT_TILE / RUN;
  u32 across = (max(near_x, far_x) - x0) / RUN + 1;
  bool is_wide = across > RUNS;
  int rows_at_once = is_wide ? PAINT_THREADS / (RUNS + 1) : PAINT_THREADS / RUNS;
  int first_row = is_wide ? threadIdx.x / (RUNS + 1) : threadIdx.x / RUNS;
  u32 column = threadIdx.x - first_row * (RUNS + is_wide);
  ASSERT(x0 >= 0 && y0 >= 0 && y0 + rows <= source->height && across <= RUNS + 1);
  if (column < across && first_row < rows_at_once) {
    Strip strip = strip_at(source, data, x0 + column * RUN);
#pragma unroll 1
    for (int y = first_row; y < rows; y += rows_at_once) {
      Run run = run_at(&strip, y0 + y);
      Word* own = &words[y * PITCH + column * RUN];
#pragma unroll
      for (int i = 0; i < RUN; i++)
        own[i] = quad_of(run.at[i].c[0], run.at[i].c[1], run.at[i].c[2], 0);
    }
  }
  __syncthreads();
  Tile tile = {&words[(near_y - y0) * PITCH + near_x - x0],
               source->right[1] * PITCH + source->right[0],
               source->down[1] * PITCH + source->down[0],
               left,
               top,
               width,
               height};
  return tile;
}

// Each thread stores the luma and the chroma of whole cells.
INLINE void store_subsampled(const Target* to, const Tile* tile) {
  int shift_x = to->channels[1].across / 2, shift_y = to->channels[1].down / 2,
      cells = PAINT_TILE >> shift_x;
  int x0 = (threadIdx.x & (cells - 1)) << shift_x,
      x1 = min(x0 + to->channels[1].across, tile->width);
  int cell_x = (tile->left + x0) >> shift_x;
  for (int y0 = threadIdx.x / cells << shift_y; y0 < tile->height && x0 < x1;
       y0 += PAINT_THREADS / PAINT_TILE << (shift_x + shift_y)) {
    int y1 = min(y0 + to->channels[1].down, tile->height), cell_y = (tile->top + y0) >> shift_y;
    Pixel sum = {{0, 0, 0}};
    for (int y = y0; y < y1; y++)
      for (int x = x0; x < x1; x++) {
        Pixel pixel = pixel_at(tile, x, y);
        store_sample(to, 0, tile->left + x, tile->top + y, pixel.c[0]);
        sum = add(sum, pixel);
      }
    // Ties alternate, as in libjpeg, so that chroma gets no bias.
    sum = mean(sum, (x1 - x0) * (y1 - y0), cell_x % 2);
    store_sample(to, 1, cell_x, cell_y, sum.c[1]);
    store_sample(to, 2, cell_x, cell_y, sum.c[2]);
  }
}

// As `store_subsampled`, for bytes in cells of two by two that the tile does not cut: 4:2:0.
INLINE void store_quads(const Target* to, const Tile* tile) {
  constexpr int CELLS = PAINT_TILE / 2;
  int x = threadIdx.x % CELLS * 2;
  int cell_x = (tile->left + x) / 2;
  for (int y = threadIdx.x / CELLS * 2; y < tile->height && x < tile->width;
       y += PAINT_THREADS / CELLS * 2) {
    u32 blue = 0, red = 0;
#pragma unroll
    for (int i = 0; i < 4; i++) {
      u32 word = word_at(tile, x + i % 2, y + i / 2);
      u64 offset = offset_of(&to->channels[0], tile->left + x + i % 2, tile->top + y + i / 2);
      *GLOBAL(u8, to->channels[0].address + offset) = (u8)word;
      blue += word & 0xFF00;
      red += word >> 16;
    }
    int cell_y = (tile->top + y) / 2;
    u32 rounding = 1 + cell_x % 2;
    *GLOBAL(u8, to->channels[1].address + offset_of(&to->channels[1], cell_x, cell_y)) =
        (u8)(((blue >> 8) + rounding) / 4);
    *GLOBAL(u8, to->channels[2].address + offset_of(&to->channels[2], cell_x, cell_y)) =
        (u8)((red + rounding) / 4);
  }
}

// Interleaved RGB or BGR bytes. Single bytes are slow to store, so only the ends of a row take
// them.
INLINE void store_triples(const Target* to, const Tile* tile) {
  constexpr u32 LANES = 16;
  constexpr u32 WORDS_EACH = 3 * PAINT_TILE / 4 / LANES;
  constexpr u32 ROWS_AT_ONCE = PAINT_THREADS / LANES;
  static_assert(ROWS_AT_ONCE % 4 == 0, "all of a thread's rows are aligned alike");
  int is_bgr = to->channels[2].address < to->channels[0].address;
  // Two pixels' six bytes in their order, as selectors.
  u32 order = is_bgr ? 0x456012 : 0x654210;
  u32 lane = threadIdx.x % LANES;
  int y = threadIdx.x / LANES;
  u64 row =
      to->channels[2 * is_bgr].address + offset_of(&to->channels[0], tile->left, tile->top + y);
  u64 row_step = (u64)to->channels[0].pitch * ROWS_AT_ONCE;
  u32 length = 3 * tile->width;
  u32 head = min((u32)-row & 3, length);
  u32 tail = head + ((length - head) & ~3);
  u32 first_word = head + 4 * lane;
  u32 odd_byte = lane < head ? lane : tail + lane - head;
#pragma unroll 1
  for (; y < tile->height; y += ROWS_AT_ONCE, row += row_step) {
#pragma unroll
    for (u32 i = 0; i < WORDS_EACH; i++) {
      u32 at = first_word + 4 * LANES * i;
      u32 x = min(at, length - 1) / 3;
      u32 word = __byte_perm(word_at(tile, x, y), word_at(tile, min(x + 1, tile->width - 1), y),
                             order >> at % 3 * 4);
      if (at < tail) GLOBAL(u32, row + first_word)[LANES * i] = word;
    }
    u32 word = word_at(tile, min(odd_byte, length - 1) / 3, y);
    if (odd_byte < length)
      *GLOBAL(u8, row + odd_byte) = (u8)__byte_perm(word, 0, order >> odd_byte % 3 * 4);
  }
}

INLINE void paint_tile(const Paint* all, u32 count, const u8* data) {
  __shared__ Paint paint;
  share(&paint, &all[find_last_in_warp(all, count, &Paint::first_tile, blockIdx.x)]);
  const Target* to = &paint.target;
  u32 number = blockIdx.x - paint.first_tile;
  Tile tile = convert_tile(&paint.source, data, to, number % paint.tiles_across * PAINT_TILE,
                           number / paint.tiles_across * PAINT_TILE);
  const Channel* chroma = &to->channels[1];
  bool is_subsampled = !GIVES_ONLY_RGB && to->count == 3 && chroma->across * chroma->down > 1;
  bool has_quads = is_subsampled && chroma->across == 2 && chroma->down == 2;
  bool has_bytes = !IS_DEEP && to->sample_type == TYPE_U8;
  if (has_quads && has_bytes && (tile.width | tile.height) % 2 == 0) {
    store_quads(to, &tile);
  } else if (is_subsampled) {
    store_subsampled(to, &tile);
  } else if (has_bytes && to->channels[0].step == 3) {
    store_triples(to, &tile);
  } else {
    for (int x = threadIdx.x % PAINT_TILE, y = threadIdx.x / PAINT_TILE;
         x < tile.width && y < tile.height; y += PAINT_THREADS / PAINT_TILE)
      store_pixel(to, tile.left + x, tile.top + y, pixel_at(&tile, x, y));
  }
}
