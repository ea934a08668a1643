// An encoder of *deep* files: lossless ones, and those of 12 bits. Their values do not fit the
// tokens and tables of encode.cu, and they are always fitted and sequential.
//
//   gather_deep   makes each block's coefficients, or 64 samples' differences;
//   count_deep    counts their symbols;
//   fit_deep      makes a table from each set of counts;
//   measure_deep  finds where each block's bits begin in its tile;
//   place_deep    finds where each tile's begin, and claims room for the scan;
//   emit_deep     writes them there.

#include "deep_values.cuh"
#include "place.cuh"
#include "sinks.cuh"

// An entry is its symbol. It has a code, above that code's length.
constexpr u32 ENTRIES = DEEP_ENTRIES;
INLINE u32 symbol_of(u32 entry) { return entry; }
INLINE u32 coded(u32, u32 code, u32 length) { return code << LENGTH_BITS | length; }
#include "fitting.cuh"

constexpr u32 PICTURE_ENTRIES = SEQUENTIAL_TABLES * ENTRIES;
// It stands for the difference 32,768, and has no bits after it.
constexpr u32 HALF_THE_RANGE = 16;

// A sample beyond the precision is noted in its picture's word of `faults`.
KERNEL(TILE_BLOCKS)
gather_deep(const Picture* pictures, u32 count, DeepTile* tiles, Claim* total, uint4* out,
            u32 vectors, u32* faults) {
  __shared__ Picture picture;
  clear_room(total, out, vectors);
  u32 found = find_last_in_warp(pictures, count, &Picture::first_tile, blockIdx.x);
  share(&picture, &pictures[found]);
  DeepTile* tile = &tiles[blockIdx.x];
  if (threadIdx.x == 0) tile->picture = found;
  u32 block = (blockIdx.x - picture.first_tile) * TILE_BLOCKS + threadIdx.x;
  if (block >= block_count_of(&picture)) return;
  Pixels pixels = {&picture, 0};
  u32* pairs = &tile->pairs[0][threadIdx.x];
  if (picture.flags & IS_LOSSLESS)
    store_differences(&pixels, block, pairs);
  else
    store_coefficients(&pixels, block, pairs);
  if (pixels.largest >> picture.precision) atomicMax(&faults[found], pixels.largest);
}

INLINE void put_deep(Counter* counter, u32 table, u32 symbol, u32) {
  atomicAdd(&counter->table[table * ENTRIES + symbol], 1);
}
template <typename Sink>
INLINE void put_deep(Sink* sink, u32 table, u32 symbol, u32 extra_bits) {
  u32 code = sink->table[table * ENTRIES + symbol];
  ASSERT(code != 0);
  u32 size = symbol % 16;
  put_bits(sink, code >> LENGTH_BITS << size | extra_bits, (code & LENGTH_MASK) + size);
}

// A `value` of 16 bits, after a `run` of zeros. Only a lossless difference needs the last of them.
template <typename Sink>
INLINE void put_deep_value(Sink* sink, u32 table, u32 run, int value) {
  u32 size = 32 - __clz(abs(value));
  u32 extra_bits = size == HALF_THE_RANGE ? 0 : (value + (value >> 31)) & ~(~0u << size);
  put_deep(sink, table, run << 4 | size, extra_bits);
}

INLINE int value_at(const DeepTile* tiles, u32 block, u32 index) {
  return (short)(tiles[block / TILE_BLOCKS].pairs[index / 2][block % TILE_BLOCKS] >>
                 index % 2 * 16);
}

// Codes this thread's block, if it has one. `all_tiles` are the batch's.
template <typename Sink>
INLINE void put_own_block(Sink* sink, const Picture* picture, const DeepTile* all_tiles) {
  const DeepTile* tiles = all_tiles + picture->first_tile;
  u32 block = (blockIdx.x - picture->first_tile) * TILE_BLOCKS + threadIdx.x;
  u32 mcu_blocks = picture->mcu_blocks;
  if (block >= block_count_of(picture)) return;
  if (picture->flags & IS_LOSSLESS) {
    u32 count = min(sample_count_of(picture) - 64ull * block, 64ull);
    u32 channel = 64ull * block % mcu_blocks;
#pragma unroll 2
    for (u32 i = 0; i < count; i++) {
      put_deep_value(sink, channel > 0, 0, value_at(tiles, block, i));
      channel = channel + 1 == mcu_blocks ? 0 : channel + 1;
    }
    return;
  }

  u32 luma_blocks = 1 << (picture->h_shift + picture->v_shift);
  u32 slot = block % mcu_blocks;
  u32 is_chroma = slot >= luma_blocks;
  u32 back = is_chroma ? mcu_blocks : slot > 0 ? 1 : mcu_blocks - luma_blocks + 1;
  int predicted = block >= back ? value_at(tiles, block - back, 0) : 0;
  put_deep_value(sink, is_chroma, 0, value_at(tiles, block, 0) - predicted);
  u32 run = 0;
#pragma unroll 1
  for (u32 k = 1; k < 64; k++) {
    int value = value_at(tiles, block, k);
    for (; value != 0 && run > 15; run -= 16) put_deep(sink, 2 + is_chroma, 0xF0, 0);
    if (value != 0) put_deep_value(sink, 2 + is_chroma, run, value);
    run = value == 0 ? run + 1 : 0;
  }
  if (run > 0) put_deep(sink, 2 + is_chroma, 0, 0);
}

KERNEL(TILE_BLOCKS)
count_deep(const Picture* pictures, const DeepTile* tiles, u64* counts) {
  __shared__ u32 own[PICTURE_ENTRIES];
  u32 found = tiles[blockIdx.x].picture;
  for (u32 i = threadIdx.x; i < PICTURE_ENTRIES; i += TILE_BLOCKS) own[i] = 0;
  __syncthreads();
  Counter counter = {own};
  put_own_block(&counter, &pictures[found], tiles);
  __syncthreads();
  for (u32 i = threadIdx.x; i < PICTURE_ENTRIES; i += TILE_BLOCKS)
    if (own[i] != 0) atomicAdd(&counts[found * PICTURE_ENTRIES + i], (u64)own[i]);
}

// A warp for each table.
KERNEL(FIT_THREADS)
fit_deep(const u64* counts, u32* codes, Definition* definitions) {
  fit_table(counts + blockIdx.x * ENTRIES, codes + blockIdx.x * ENTRIES, &definitions[blockIdx.x]);
}

// All threads of a block copy a picture's tables.
INLINE const u32* share_codes(const u32* codes, u32 picture) {
  __shared__ u32 own[PICTURE_ENTRIES];
  for (u32 i = threadIdx.x; i < PICTURE_ENTRIES; i += TILE_BLOCKS)
    own[i] = codes[picture * PICTURE_ENTRIES + i];
  __syncthreads();
  return own;
}

KERNEL(TILE_BLOCKS)
measure_deep(const Picture* pictures, const u32* codes, DeepTile* tiles) {
  DeepTile* tile = &tiles[blockIdx.x];
  Ruler ruler = {share_codes(codes, tile->picture), 0};
  put_own_block(&ruler, &pictures[tile->picture], tiles);
  u32 bits;
  tile->offsets[threadIdx.x] = sum_before<TILE_BLOCKS>(ruler.bits, &bits);
  if (threadIdx.x == 0) tile->bits = bits;
}

KERNEL(PLACE_THREADS)
place_deep(const Picture* pictures, DeepTile* all_tiles, Claim* claims) {
  DeepTile* tiles = all_tiles + pictures[blockIdx.x].first_tile;
  auto bits_of = [&](u32 number) { return tiles[number].bits; };
  place_scan(tiles, pictures[blockIdx.x].tile_count, bits_of, claims);
}

// Writes nothing if the scans together take more than the `capacity` words of `out`.
KERNEL(TILE_BLOCKS)
emit_deep(const Picture* pictures, u32 count, const u32* codes, const DeepTile* tiles,
          const Claim* claims, u32* out, u64 capacity) {
  if (claims[count].first_word > capacity) return;
  const DeepTile* tile = &tiles[blockIdx.x];
  const Picture* picture = &pictures[tile->picture];
  Claim claim = claims[tile->picture];
  if (blockIdx.x == picture->first_tile && threadIdx.x == 0) fill_last_byte(out, claim);
  Writer writer = writer_at(out + claim.first_word, tile->first_bit + tile->offsets[threadIdx.x]);
  writer.table = share_codes(codes, tile->picture);
  put_own_block(&writer, picture, tiles);
  flush(&writer);
}
