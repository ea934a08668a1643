// A baseline JPEG encoder for whole batches, with a thread for each block.
//
//   quantize  converts colour and does the DCT, as libjpeg does, and counts each tile's bits;
//   measure   finds where each tile's bits begin, and claims room for the scan;
//   emit      writes them there. The host adds the stuffing while it copies them into the file.

#include "samples.cuh"

INLINE u32 size_of(int value) { return 32 - __clz(abs(value)); }

// One pass of the Loeffler, Ligtenberg and Moschytz DCT, with 13-bit constants.
INLINE void forward_dct(int* v, int stride, int shift) {
  int sums[4], odd[4];
#pragma unroll
  for (int i = 0; i < 4; i++) {
    sums[i] = v[i * stride] + v[(7 - i) * stride];
    odd[i] = v[i * stride] - v[(7 - i) * stride];
  }
  int outer = sums[0] + sums[3], inner = sums[1] + sums[2], wide = sums[0] - sums[3],
      narrow = sums[1] - sums[2];
  int rotated = (wide + narrow) * 4433, a = odd[0], b = odd[1], c = odd[2], d = odd[3],
      all = (a + b + c + d) * 9633;
  int ad = (a + d) * -7373, bc = (b + c) * -20995, bd = all - (b + d) * 16069,
      ac = all - (a + c) * 3196;
  int out[8] = {(outer + inner) * 8192,   a * 12299 + ad + ac,    rotated + wide * 6270,
                b * 25172 + bc + bd,      (outer - inner) * 8192, c * 16819 + bc + ac,
                rotated - narrow * 15137, d * 2446 + ad + bd};
#pragma unroll
  for (int i = 0; i < 8; i++) v[i * stride] = (out[i] + (1 << (shift - 1))) >> shift;
}

// What a block's DC code depends on.
struct Prediction {
  // How many blocks earlier its component's last one is.
  u32 distance;
  int is_chroma;
};

INLINE Prediction prediction_of(const Picture* picture, u32 block) {
  u32 slot = block % picture->mcu_blocks;
  u32 luma_blocks = picture->h * picture->v;
  // With two returns here, NVRTC 12.0 never finishes.
  u32 luma_distance = slot > 0 ? 1 : picture->mcu_blocks - luma_blocks + 1;
  return {slot >= luma_blocks ? picture->mcu_blocks : luma_distance, slot >= luma_blocks};
}

// `tiles` are the picture's own.
INLINE int dc_difference(const Tile* tiles, u32 block, Prediction prediction) {
  u32 earlier = block - prediction.distance;
  int predicted =
      block < prediction.distance ? 0 : tiles[earlier / TILE_BLOCKS].dc[earlier % TILE_BLOCKS];
  return tiles[block / TILE_BLOCKS].dc[block % TILE_BLOCKS] - predicted;
}

INLINE u32 dc_bits(const Codes* codes, Prediction prediction, int difference) {
  return (codes->dc[prediction.is_chroma][size_of(difference)] & 255) + size_of(difference);
}

KERNEL(TILE_BLOCKS)
quantize(const Picture* pictures, u32 count, const Codes* all_codes, Tile* tiles) {
  __shared__ Picture picture;
  __shared__ int dcs[TILE_BLOCKS];
  __shared__ Codes codes;
  __shared__ Converted converted;
  u32 found = find_last(pictures, count, &Picture::first_tile, blockIdx.x);
  share(&picture, &pictures[found]);
  share(&codes, all_codes);
  u32 first = (blockIdx.x - picture.first_tile) * TILE_BLOCKS;
  u32 number = first + threadIdx.x;
  // A thread past the end does the last block again, and counts no bits.
  u32 block = min(number, picture.block_count - 1);

  u32 mcu = block / picture.mcu_blocks, slot = block % picture.mcu_blocks,
      luma_blocks = picture.h * picture.v;
  int chroma = slot >= luma_blocks, x = mcu % picture.mcus_across, y = mcu / picture.mcus_across;
  if (!chroma) x = x * picture.h + slot % picture.h, y = y * picture.v + slot / picture.h;
  int width = picture.widths[chroma], height = picture.heights[chroma], v[64];
  uint2 rows[8];
  if (picture.pixel_pitch != 0) {
    convert_tile(&picture, first, &converted);
    take_block(&converted, block - first, chroma ? width - 8 * x : 8, chroma ? height - 8 * y : 8,
               rows);
  } else {
    const u8* plane = GLOBAL(const u8, picture.planes[chroma ? slot - luma_blocks + 1 : 0]);
#pragma unroll
    for (int row = 0; row < 8; row++)
      rows[row] = load_samples(plane + (u64)min(8 * y + row, height - 1) * width, 8 * x, width);
  }
#pragma unroll
  for (int row = 0; row < 8; row++) {
#pragma unroll
    for (int i = 0; i < 8; i++)
      v[8 * row + i] = byte_of(i < 4 ? rows[row].x : rows[row].y, i % 4) - 128;
    forward_dct(v + 8 * row, 1, 11);
  }
#pragma unroll
  for (int column = 0; column < 8; column++) forward_dct(v + column, 8, 15);

  Tile* tile = &tiles[blockIdx.x];
  const u32* ac = codes.ac[chroma];
  // A block wholly outside the picture is never seen, so its detail is not sent.
  int is_seen = 8 * x < width && 8 * y < height;
  u32 bits = 0, run = 0, pair = 0;
#pragma unroll
  for (int k = 0; k < 64; k++) {
    const int places[64] = ZIGZAG;
    int value = v[places[k]], magnitude = __umulhi(abs(value) + picture.divisors[chroma][k] / 2,
                                                   picture.reciprocals[chroma][k]);
    if (k > 0) magnitude = is_seen ? min(magnitude, 1023) : 0;
    value = value < 0 ? -magnitude : magnitude;
    if (k == 0) {
      tile->dc[threadIdx.x] = dcs[threadIdx.x] = value;
    } else if (magnitude == 0) {
      run++;
    } else {
      bits +=
          run / 16 * (ac[0xF0] & 255) + (ac[run % 16 << 4 | size_of(value)] & 255) + size_of(value);
      run = 0;
    }
    if (k % 2 == 0)
      pair = value & 0xFFFF;
    else
      tile->pairs[k / 2][threadIdx.x] = pair | (u32)value << 16;
  }
  if (run) bits += ac[0] & 255;
  tile->ac_bits[threadIdx.x] = bits;

  __syncthreads();
  Prediction prediction = prediction_of(&picture, block);
  if (threadIdx.x >= prediction.distance)
    bits += dc_bits(&codes, prediction, dcs[threadIdx.x] - dcs[threadIdx.x - prediction.distance]);
  u32 total;
  sum_before<TILE_BLOCKS>(number == block ? bits : 0, &total);
  if (threadIdx.x == 0) tile->bits = total;
}

// A block for each picture, and a thread for each tile. `claims` starts as zeros, and has one more
// entry, whose first word ends up past all the scans.
KERNEL(SCAN_THREADS)
measure(const Picture* pictures, const Codes* codes, Tile* all_tiles, Claim* claims) {
  const Picture* picture = &pictures[blockIdx.x];
  Tile* tiles = all_tiles + picture->first_tile;
  u32 tile_count = (picture->block_count + TILE_BLOCKS - 1) / TILE_BLOCKS;
  u32 bits = 0;
  for (u32 start = 0; start < tile_count; start += SCAN_THREADS) {
    u32 tile = start + threadIdx.x;
    u32 own = tile < tile_count ? tiles[tile].bits : 0;
    // `quantize` could not count the DC codes that are predicted from the tile before.
    for (u32 i = 0; i < picture->mcu_blocks; i++) {
      u32 block = tile * TILE_BLOCKS + i;
      Prediction prediction = prediction_of(picture, block);
      if (block < picture->block_count && i < prediction.distance)
        own += dc_bits(codes, prediction, dc_difference(tiles, block, prediction));
    }
    u32 total;
    u32 before = sum_before<SCAN_THREADS>(own, &total);
    if (tile < tile_count) tiles[tile].first_bit = bits + before;
    bits += total;
  }
  if (threadIdx.x == 0) {
    claims[blockIdx.x].bits = bits;
    claims[blockIdx.x].first_word = atomicAdd(&claims[gridDim.x].first_word, ((u64)bits + 31) / 32);
  }
}

// Neighbouring blocks share words, so bits are ORed into zeroed memory.
struct Writer {
  u32* word;
  u64 buffer;
  u32 count;
};

INLINE void put(Writer* writer, u32 code, int value, u32 size) {
  u32 length = (code & 255) + size;
  writer->buffer =
      writer->buffer << length | code >> 8 << size | ((value - (value < 0)) & ((1u << size) - 1));
  writer->count += length;
  if (writer->count >= 32) {
    writer->count -= 32;
    atomicOr(writer->word++, big_endian((u32)(writer->buffer >> writer->count)));
  }
}

// Writes nothing if the scans together take more than the `capacity` words of `out`.
KERNEL(TILE_BLOCKS)
emit(const Picture* pictures, u32 count, const Codes* all_codes, const Tile* tiles,
     const Claim* claims, u32* out, u64 capacity) {
  __shared__ Codes codes;
  if (claims[count].first_word > capacity) return;
  share(&codes, all_codes);
  u32 found = find_last(pictures, count, &Picture::first_tile, blockIdx.x);
  const Picture* picture = &pictures[found];
  u32 block = (blockIdx.x - picture->first_tile) * TILE_BLOCKS + threadIdx.x;
  bool is_real = block < picture->block_count;

  const Tile* tile = &tiles[blockIdx.x];
  Prediction prediction = prediction_of(picture, block);
  int difference = is_real ? dc_difference(tiles + picture->first_tile, block, prediction) : 0;
  u32 total;
  u32 bits = tile->ac_bits[threadIdx.x] + dc_bits(&codes, prediction, difference);
  u32 first_bit = tile->first_bit + sum_before<TILE_BLOCKS>(bits, &total);
  if (!is_real) return;

  int chroma = prediction.is_chroma;
  const u32* ac = codes.ac[chroma];
  u32 run = 0;
  Writer writer = {out + claims[found].first_word + first_bit / 32, 0, first_bit % 32};
  put(&writer, codes.dc[chroma][size_of(difference)], difference, size_of(difference));
#pragma unroll 4
  for (int i = 0; i < 32; i++) {
    u32 pair = __ldg(&tile->pairs[i][threadIdx.x]);
#pragma unroll
    for (int half = 0; half < 2; half++) {
      int value = (short)(pair >> 16 * half);
      if (i + half == 0) continue;
      if (value == 0) {
        run++;
        continue;
      }
      for (; run >= 16; run -= 16) put(&writer, ac[0xF0], 0, 0);
      put(&writer, ac[run << 4 | size_of(value)], value, size_of(value));
      run = 0;
    }
  }
  if (run) put(&writer, ac[0], 0, 0);
  if (writer.count) atomicOr(writer.word, big_endian((u32)(writer.buffer << (32 - writer.count))));
}
