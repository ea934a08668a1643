// A baseline JPEG encoder for whole batches, with a thread for each block.
//
//   quantize  does the DCT, with libjpeg's arithmetic, and counts the bits of each block's AC
//   codes; measure   adds the DC codes, finds where each block's bits begin, and claims room for
//   the scan; emit      writes them there. The host adds the stuffing while it copies them into the
//   file.

#include "../../../gpu/kernel.cuh"
#include "abi.h"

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

KERNEL(TILE_BLOCKS)
quantize(const Picture* pictures, u32 count, const Codes* all_codes, Tile* tiles) {
  __shared__ Picture picture;
  __shared__ Codes codes;
  u32 found = find_last(pictures, count, &Picture::first_tile, blockIdx.x);
  share(&picture, &pictures[found]);
  share(&codes, all_codes);
  u32 block = (blockIdx.x - picture.first_tile) * TILE_BLOCKS + threadIdx.x;
  if (block >= picture.block_count) return;

  u32 mcu = block / picture.mcu_blocks, slot = block % picture.mcu_blocks,
      luma_blocks = picture.h * picture.v;
  int chroma = slot >= luma_blocks, x = mcu % picture.mcus_across, y = mcu / picture.mcus_across;
  if (!chroma) x = x * picture.h + slot % picture.h, y = y * picture.v + slot / picture.h;
  const u8* plane = GLOBAL(const u8, picture.planes[chroma ? slot - luma_blocks + 1 : 0]);
  int width = picture.widths[chroma], height = picture.heights[chroma], v[64];
#pragma unroll
  for (int row = 0; row < 8; row++) {
    const u8* samples = plane + (u64)min(8 * y + row, height - 1) * width;
#pragma unroll
    for (int i = 0; i < 8; i++) v[8 * row + i] = __ldg(samples + min(8 * x + i, width - 1)) - 128;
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
      tile->dc[threadIdx.x] = value;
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
  tile->bits[threadIdx.x] = bits + (run ? ac[0] & 255 : 0);
}

// `claims` starts as zeros, and has one more entry, whose first word ends up past all the scans.
KERNEL(SCAN_THREADS)
measure(const Picture* pictures, const Codes* codes, Tile* all_tiles, Claim* claims) {
  enum { EACH = 8 };
  const Picture* picture = &pictures[blockIdx.x];
  Tile* tiles = all_tiles + picture->first_tile;
  u32 count = picture->block_count, mcu_blocks = picture->mcu_blocks,
      luma_blocks = picture->h * picture->v, bits = 0;
  for (u32 start = 0, total; start < count; start += SCAN_THREADS * EACH, bits += total) {
    u32 first = start + threadIdx.x * EACH, before[EACH], sum = 0;
    int differences[EACH];
    Tile* tile = &tiles[first / TILE_BLOCKS];
#pragma unroll
    for (u32 i = 0; i < EACH; i++) {
      before[i] = sum;
      differences[i] = 0;
      if (first + i >= count) continue;
      u32 block = first + i, slot = block % mcu_blocks;
      u32 back = slot >= luma_blocks ? mcu_blocks : slot > 0 ? 1 : mcu_blocks - luma_blocks + 1;
      int previous =
          block < back ? 0 : tiles[(block - back) / TILE_BLOCKS].dc[(block - back) % TILE_BLOCKS];
      differences[i] = tile->dc[block % TILE_BLOCKS] - previous;
      u32 size = size_of(differences[i]);
      sum += tile->bits[block % TILE_BLOCKS] + (codes->dc[slot >= luma_blocks][size] & 255) + size;
    }
    u32 earlier = bits + sum_before<SCAN_THREADS>(sum, &total);
#pragma unroll
    for (u32 i = 0; i < EACH; i++) {
      if (first + i >= count) continue;
      tile->bits[(first + i) % TILE_BLOCKS] = earlier + before[i];
      tile->difference[(first + i) % TILE_BLOCKS] = differences[i];
    }
  }
  if (threadIdx.x == 0) {
    claims[blockIdx.x].bits = bits;
    claims[blockIdx.x].first_word = atomicAdd(&claims[gridDim.x].first_word, (u64)(bits + 31) / 32);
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
  if (block >= picture->block_count) return;

  const Tile* tile = &tiles[blockIdx.x];
  int chroma = block % picture->mcu_blocks >= picture->h * picture->v,
      difference = tile->difference[threadIdx.x];
  const u32* ac = codes.ac[chroma];
  u32 first_bit = tile->bits[threadIdx.x], run = 0;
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
