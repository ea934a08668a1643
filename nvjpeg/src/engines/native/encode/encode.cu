// A JPEG encoder for whole batches, with a thread for each block. These kernels are all that a
// baseline file with the standard tables takes; fit.cu and progression.cu have the others.
//
//   quantize     converts colour, does the DCT, and measures each tile with the standard tables;
//   tokenize     takes the place of that for a picture that comes as coefficients;
//   place_tiles  finds where each tile's bits begin, and claims room for the scan;
//   emit_tiles   writes them there;
//   count_escapes and stuff then add the stuffing, as they do for every other kind of file.

#include "dct.cuh"
#include "place.cuh"
#include "sinks.cuh"
#include "stuff.cuh"

// Where a block's samples are.
struct Source {
  // In blocks of its component.
  int x, y;
  // In the tile.
  u32 index;
  bool is_dummy;
};

// A dummy block only fills its MCU. It has the DC coefficient of the last real one, and no others.
INLINE Source source_of(const Picture* picture, Block block, bool makes_dummies) {
  int x = block.mcu % picture->mcus_across;
  int y = block.mcu / picture->mcus_across;
  if (block.component > 0) return {x, y, threadIdx.x, false};

  int left = x << picture->h_shift;
  int top = y << picture->v_shift;
  int across = 1 << picture->h_shift;
  if (!makes_dummies) {
    int column = block.slot & (across - 1);
    return {left + column, top + (int)(block.slot >> picture->h_shift), threadIdx.x, false};
  }
  int last_column = min((picture->widths[0] - 1) / 8 - left, across - 1);
  int last_row = (picture->heights[0] - 1) / 8 - top;
  int own_row = block.slot >> picture->h_shift;
  int column = own_row > last_row ? last_column : min((int)block.slot & (across - 1), last_column);
  int row = min(own_row, last_row);
  u32 slot = row * across + column;
  return {left + column, top + row, threadIdx.x - block.slot + slot, slot != block.slot};
}

// What the threads of a tile share.
struct alignas(16) Shared {
  Picture picture;
  alignas(16) Codes ac_codes[2];
  union {
    Samples samples;
    short coefficients[64][TILE_BLOCKS];
  };
  int dcs[TILE_BLOCKS];
};

// Shares the tile's picture and the codes. Returns the picture's number.
INLINE u32 begin_tile(Shared* shared, const Picture* pictures, u32 count, const Codes* standard) {
  u32 found = find_last_in_warp(pictures, count, &Picture::first_tile, blockIdx.x);
  static_assert(sizeof(Picture) <= TILE_BLOCKS * sizeof(u32), "a thread copies one word");
  if (threadIdx.x < sizeof(Picture) / sizeof(u32))
    ((u32*)&shared->picture)[threadIdx.x] = ((const u32*)&pictures[found])[threadIdx.x];
  copy_codes(shared->ac_codes, standard + 2, 2);
  __syncthreads();
  ASSERT(blockIdx.x - shared->picture.first_tile < shared->picture.tile_count);
  return found;
}

// Stores this thread's block, and returns the bits of its AC coefficients. `quantized(k)` is the
// coefficient in zigzag position k, which is how a kernel brings its own way of quantizing.
template <typename Quantized>
INLINE u32 keep_block(Shared* shared, Tile* tile, int is_chroma, bool is_dummy,
                      Quantized quantized) {
  tile->dc[threadIdx.x] = shared->dcs[threadIdx.x] = quantized(0);

  // Two warps share the words of a row, so that each lane has a bank of its own.
  u32 warp = threadIdx.x / WARP;
  short* own = &shared->coefficients[0][warp / 2 * 2 * WARP + threadIdx.x % WARP * 2 + warp % 2];
  u32 nonzero[2] = {0, 0};
#pragma unroll
  for (int k = 1; k < 64; k++) {
    short value = quantized(k);
    ASSERT(abs(value) < COEFFICIENT_BOUND);
    own[k * TILE_BLOCKS] = value;
    if (value != 0) nonzero[(k - 1) / 32] |= 0x80000000 >> (k - 1) % 32;
  }
  // The token that ends an empty block takes its zero from here.
  if (is_dummy) own[TILE_BLOCKS] = 0;

  Ruler ruler = {shared->ac_codes[is_chroma].entries, 0};
  store_tokens(own, is_dummy ? 0 : (u64)nonzero[0] << 32 | nonzero[1],
               &tile->tokens[0][threadIdx.x],
               [&](u32 step, int value) { put_value(&ruler, step, value); });
  return tile->ac_bits[threadIdx.x] = ruler.bits;
}

// Adds up the `bits` of the blocks, with those of their DC values.
INLINE void end_tile(Shared* shared, Tile* tile, u32 picture, const Codes* standard, Block block,
                     u32 bits) {
  __syncthreads();
  const int* dcs = shared->dcs;
  if (block.exists && threadIdx.x != component_start(&shared->picture, block.component))
    bits += dc_bits(standard + (block.component > 0), dcs[threadIdx.x] - dcs[threadIdx.x - 1]);
  u32 tile_bits;
  sum_before<TILE_BLOCKS>(bits, &tile_bits);
  if (threadIdx.x == 0) {
    tile->bits = tile_bits;
    tile->picture = picture;
  }
}

KERNEL(TILE_BLOCKS)
quantize(const Picture* pictures, u32 count, const Codes* standard, Tile* tiles, Claim* total,
         uint4* out, u32 vectors) {
  __shared__ Shared shared;
  clear_room(total, out, vectors);
  u32 found = begin_tile(&shared, pictures, count, standard);
  const Picture* picture = &shared.picture;

  u32 number = blockIdx.x - picture->first_tile;
  if (picture->is_rgb) convert_tile(picture, number, &shared.samples);
  Block block = own_block(picture, number);
  Source source = source_of(picture, block, true);
  if (!picture->is_rgb && block.exists)
    load_block(picture, block.component, source.x, source.y, &shared.samples);
  __syncthreads();

  // Below the picture, it is the downsampled rows that repeat.
  int is_chroma = block.component > 0;
  u32 last_row = picture->heights[is_chroma] - 1 - 8 * source.y;
  u32 index = block.exists ? source.index : 0;
  uint2 rows[8];
#pragma unroll
  for (u32 row = 0; row < 8; row++) rows[row] = shared.samples.rows[min(row, last_row)][index];
  __syncthreads();

  u32 bits = 0;
  if (block.exists) {
    int v[64];
    forward_dct(rows, v);
    const int* reciprocals = picture->reciprocals[is_chroma];
    bits = keep_block(&shared, &tiles[blockIdx.x], is_chroma, source.is_dummy, [&](int k) {
      const int places[64] = ZIGZAG;
      return divide(v[places[k]], reciprocals[k]);
    });
  }
  end_tile(&shared, &tiles[blockIdx.x], found, standard, block, bits);
}

// The position in zigzag order of the coefficient at `position` in the transposed block.
INLINE constexpr int transposed(int position) {
  const int places[64] = ZIGZAG;
  int found = 0;
  while (places[found] != places[position] % 8 * 8 + places[position] / 8) found++;
  return found;
}

struct Transposition {
  int positions[64];
};

INLINE constexpr Transposition transposition() {
  Transposition table = {};
  for (int k = 0; k < 64; k++) table.positions[k] = transposed(k);
  return table;
}

// A coefficient that has no code is replaced by one that has, and sets its picture's word of
// `faults`.
KERNEL(TILE_BLOCKS)
tokenize(const Picture* pictures, u32 count, const Codes* standard, Tile* tiles, Claim* total,
         uint4* out, u32 vectors, u32* faults) {
  __shared__ Shared shared;
  clear_room(total, out, vectors);
  u32 found = begin_tile(&shared, pictures, count, standard);
  const Picture* picture = &shared.picture;
  Block block = own_block(picture, blockIdx.x - picture->first_tile);
  u32 bits = 0;
  if (block.exists) {
    Source source = source_of(picture, block, picture->flags & LACKS_DUMMIES);
    int is_chroma = block.component > 0;
    const u8* row = row_of(&picture->channels[block.component], source.y);
    const uint4* stored = (const uint4*)(row + source.x * picture->block_steps[is_chroma]);
    uint4 eights[8];
#pragma unroll
    for (u32 i = 0; i < 8; i++) eights[i] = __ldg(stored + i);
    auto stored_value = [&](int k) {
      uint4 eight = eights[k / 8];
      const u32 pairs[4] = {eight.x, eight.y, eight.z, eight.w};
      return (int)(short)(pairs[k % 8 / 2] >> k % 2 * 16);
    };
    bool swaps_axes = picture->flags & SWAPS_AXES;
    int across = picture->flags & MIRRORS ? -1 : 1;
    int down = picture->flags & FLIPS ? -1 : 1;
    const int signs[4] = {1, across, down, across * down};
    bool is_faulty = false;
    bits = keep_block(&shared, &tiles[blockIdx.x], is_chroma, source.is_dummy, [&](int k) {
      const int places[64] = ZIGZAG;
      constexpr Transposition other = transposition();
      int value = swaps_axes ? stored_value(other.positions[k]) : stored_value(k);
      value *= signs[places[k] % 2 + places[k] / 8 % 2 * 2];
      int coded = clamp(value, (k > 0) - COEFFICIENT_BOUND, COEFFICIENT_BOUND - 1);
      is_faulty |= coded != value;
      return coded;
    });
    if (is_faulty) atomicOr(&faults[found], 1u);
  }
  end_tile(&shared, &tiles[blockIdx.x], found, standard, block, bits);
}

KERNEL(PLACE_THREADS)
place_tiles(const Picture* pictures, const Codes* all_codes, Tile* all_tiles, Claim* claims) {
  const Picture* picture = &pictures[blockIdx.x];
  const Codes* codes = all_codes + picture->first_table;
  Tile* tiles = all_tiles + picture->first_tile;
  u32 components = picture->mcu_blocks == 1 ? 1 : 3;
  auto bits_of = [&](u32 number) {
    const Tile* tile = &tiles[number];
    u32 bits = tile->bits;
#pragma unroll
    for (u32 component = 0; component < 3; component++) {
      if (component >= components) continue;
      int first = tile->dc[component_start(picture, component)];
      int predicted = dc_before_tile(picture, tile, number, component);
      bits += dc_bits(codes + (component > 0), first - predicted);
    }
    return bits;
  };
  place_scan(tiles, picture->tile_count, bits_of, claims);
}

// Writes nothing if the scans together take more than the `capacity` words of `out`.
KERNEL(TILE_BLOCKS)
emit_tiles(const Picture* pictures, u32 count, const Codes* all_codes, const Tile* tiles,
           const Claim* claims, u32* out, u64 capacity) {
  alignas(16) __shared__ Codes ac_codes[2];
  if (claims[count].first_word > capacity) return;
  const Tile* tile = &tiles[blockIdx.x];
  const Picture* picture = &pictures[tile->picture];
  const Codes* codes = all_codes + picture->first_table;
  u32* scan = out + claims[tile->picture].first_word;
  copy_codes(ac_codes, codes + 2, 2);

  u32 number = blockIdx.x - picture->first_tile;
  if (number == 0 && threadIdx.x == 0) fill_last_byte(out, claims[tile->picture]);
  Block block = own_block(picture, number);
  int is_chroma = block.component > 0;
  int difference = 0;
  u32 bits = 0;
  if (block.exists) {
    difference = tile->dc[threadIdx.x] - predicted_dc(picture, tile, number, block);
    bits = dc_bits(codes + is_chroma, difference) + tile->ac_bits[threadIdx.x];
  }
  u32 total;
  u64 first_bit = tile->first_bit + sum_before_turn(block.turn, bits, &total);
  if (!block.exists) return;

  ASSERT(first_bit + bits <= claims[tile->picture].bits);
  Writer writer = writer_at(scan, first_bit);
  writer.table = codes[is_chroma].entries;
  put_dc(&writer, difference);
  writer.table = ac_codes[is_chroma].entries;
  put_ac(&writer, &tile->tokens[0][threadIdx.x]);
  ASSERT(32 * (u64)(writer.word - scan) + writer.count == first_bit + bits);
  flush(&writer);
}
