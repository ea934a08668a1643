// Paints an upright picture as interleaved RGB or BGR bytes, which is what most decodes end in.
//
// A stored row is then a row of the output, so warps need not wait for each other. Each converts a
// *band* of two patches below each other for every 16 lanes. It lays the bytes out in shared memory
// as they will lie in the target, whose rows may begin anywhere, and then stores 16 at a time.

constexpr u32 CHUNK_BYTES = 16;
constexpr u32 BAND_RUNS = ROWS_TILE_WIDTH / RUN;
constexpr u32 BAND_ROWS = WARP / BAND_RUNS * QUAD;
static_assert(PAINT_THREADS / WARP * BAND_ROWS == ROWS_TURN_HEIGHT,
              "a turn is a band for each warp");

// Its first pixel lies as far into the first chunk as it does in the target.
union BandRow {
  uint4 chunks[3 * ROWS_TILE_WIDTH / CHUNK_BYTES + 1];
  u32 words[sizeof(chunks) / 4];
  u8 bytes[sizeof(chunks)];
};

// Puts the bytes of this lane's run in its `row`, of which the first is at `offset`.
template <bool IS_BGR>
INLINE void lay_out(BandRow* row, u32 offset, const Run& run) {
  constexpr u32 WORDS = 3 * RUN / 4;
  auto sample = [&](u32 i) { return run.at[i / 3].c[IS_BGR ? 2 - i % 3 : i % 3]; };
  u32 words[WORDS + 1];
#pragma unroll
  for (u32 i = 0; i < WORDS; i++)
    words[1 + i] = quad_of(sample(4 * i), sample(4 * i + 1), sample(4 * i + 2), sample(4 * i + 3));
  words[0] = __shfl_up_sync(ALL_LANES, words[WORDS], 1);

  u32 column = threadIdx.x % BAND_RUNS;
  u32* own = &row->words[offset / 4 + column * WORDS];
#pragma unroll
  for (u32 i = 0; i < WORDS; i++) own[i] = __funnelshift_l(words[i], words[i + 1], 8 * offset);
  if (column == BAND_RUNS - 1) own[WORDS] = __funnelshift_l(words[WORDS], 0, 8 * offset);
}

// So many lanes store a row together.
constexpr u32 ROW_LANES = 8;

// Stores a row's bytes from `begin` to before `end`. Its first pixel belongs at `address`.
INLINE void store_band_row(const BandRow* row, u64 address, u32 begin, u32 end) {
  u32 lane = threadIdx.x % ROW_LANES;
  u32 offset = address % CHUNK_BYTES;
  u8* to = GLOBAL(u8, address - offset);
  begin += offset;
  end += offset;
  u32 first_whole = (begin + CHUNK_BYTES - 1) / CHUNK_BYTES;
  u32 end_whole = end / CHUNK_BYTES;
  u32 own = first_whole + lane;
#pragma unroll
  for (u32 i = 0; i < 3 * ROWS_TILE_WIDTH / CHUNK_BYTES; i += ROW_LANES)
    if (own + i < end_whole) ((uint4*)to + own)[i] = (row->chunks + own)[i];
  if ((begin | end) % CHUNK_BYTES == 0) return;

  u32 head = begin + lane;
  u32 head_end = min(first_whole * CHUNK_BYTES, end);
  u32 tail = max(end_whole * CHUNK_BYTES, head_end) + lane;
#pragma unroll
  for (u32 i = 0; i < CHUNK_BYTES; i += ROW_LANES) {
    if (head + i < head_end) (to + head)[i] = (row->bytes + head)[i];
    if (tail + i < end) (to + tail)[i] = (row->bytes + tail)[i];
  }
}

// Tiles are counted from a run and an even row of the stored picture, wherever a crop begins.
template <bool IS_BGR>
INLINE void paint_bands(const Paint* paint, const u8* data, BandRow* band) {
  const Source* source = &paint->source;
  const Target* to = &paint->target;
  u32 number = blockIdx.x - paint->first_tile;
  int left = (source->origin[0] & -RUN) + number % paint->tiles_across * ROWS_TILE_WIDTH;
  int top = (source->origin[1] & -2) + number / paint->tiles_across * paint->tile_rows;
  int bottom = min(top + (int)paint->tile_rows, source->origin[1] + to->height);
  int skipped = source->origin[0] - left;
  u32 begin = 3 * max(skipped, 0);
  u32 end = 3 * min(skipped + to->width, (int)ROWS_TILE_WIDTH);
  // Where the tile's column would begin in the target, if that reached to the stored top.
  u32 pitch = to->channels[0].pitch;
  u64 column = to->channels[IS_BGR ? 2 : 0].address - 3 * skipped - (u64)source->origin[1] * pitch;

  u32 lane = threadIdx.x % WARP;
  u32 first_line = lane / BAND_RUNS * QUAD;
  // Lanes past the edge repeat the last run, as all of them take part in the laying out.
  Strip strip =
      strip_at(source, data, min(left + lane % BAND_RUNS * RUN, (source->width - 1) & -RUN));
#pragma unroll 1
  for (int y = top + threadIdx.x / WARP * BAND_ROWS; y < bottom; y += ROWS_TURN_HEIGHT) {
    read_patch(&strip, y + first_line, bottom - 1, [&](int line, const Run& run) {
      u32 address = (u32)column + (y + first_line + line) * pitch;
      lay_out<IS_BGR>(&band[first_line + line], address % CHUNK_BYTES, run);
    });
    __syncwarp();
#pragma unroll
    for (int first = 0; first < BAND_ROWS; first += WARP / ROW_LANES) {
      int line = first + lane / ROW_LANES;
      if (y + line >= source->origin[1] && y + line < bottom)
        store_band_row(&band[line], row_address(column, y + line, pitch), begin, end);
    }
    __syncwarp();
  }
}

INLINE void paint_rows(const Paint* all, u32 count, const u8* data) {
  __shared__ Paint paint;
  __shared__ BandRow bands[PAINT_THREADS / WARP][BAND_ROWS];
  share(&paint, &all[find_last_in_warp(all, count, &Paint::first_tile, blockIdx.x)]);
  const Channel* channels = paint.target.channels;
  if (channels[2].address < channels[0].address)
    paint_bands<true>(&paint, data, bands[threadIdx.x / WARP]);
  else
    paint_bands<false>(&paint, data, bands[threadIdx.x / WARP]);
}
