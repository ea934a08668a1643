// A baseline JPEG decoder for whole batches.
//
// A scan, without its stuffing, is cut into pieces of equal length, one for each thread. A thread
// does not know in which state its piece begins, so it guesses. Huffman codes fall back into step
// by themselves, so the state in which it leaves the piece is usually right all the same. Pieces
// are decoded again until each one begins as its predecessor ends:
//
//   synchronize  does that within each chunk of pieces, in shared memory;
//   stitch       does it between chunks and through flat areas, and numbers each piece's first
//   block; unpack       decodes once more, writes the coefficients, and checks everything;
//   integrate    turns the DC differences into running sums;
//   transform    does the inverse DCT, with libjpeg's arithmetic.

#include "states.cuh"

KERNEL(CHUNK)
unpack(const Image* images, u32 count, const u8* input, const Piece* all_pieces, u8* zeroed) {
  __shared__ Image image;
  __shared__ Table tables[MAX_TABLES];
  __shared__ Staged staged[CHUNK];
  // A block's DC value is at `dc_first[slot] + mcu * dc_step[slot]`: each component's are together.
  __shared__ u32 dc_first[10], dc_step[10];
  u32* status = (u32*)zeroed + open_chunk(&image, tables, staged, images, count, input);
  if (threadIdx.x < image.component_count) {
    const Component* component = &image.components[threadIdx.x];
    for (u32 i = 0; i < component->h * component->v; i++) {
      dc_first[component->first_slot + i] = component->first_dc + i;
      dc_step[component->first_slot + i] = component->h * component->v;
    }
  }
  __syncthreads();

  u32 piece = (blockIdx.x - image.first_chunk) * CHUNK + threadIdx.x;
  if (piece >= image.piece_count) return;
  const Piece* pieces = all_pieces + image.first_chunk * CHUNK;
  const Interval* intervals = (const Interval*)(input + image.intervals);
  u32 number = find_last(intervals, image.interval_count, &Interval::first_piece, piece);
  Interval interval = intervals[number];
  u32 state = pieces[piece].entry, mcu_blocks = image.mcu_blocks;
  u32 faults = piece == 0 || follows(state, pieces[piece - 1].exit) ? 0 : OUT_OF_STEP;

  u32 interval_blocks = image.interval_mcus * mcu_blocks, interval_start = number * interval_blocks;
  u32 wanted = min(interval_blocks, image.block_count - interval_start);
  u32 done = pieces[piece].first_block - pieces[interval.first_piece].first_block;
  if (done < wanted) {
    u32 block = interval_start + done, end_block = interval_start + wanted;
    u32 mcu = block / mcu_blocks, slot = block % mcu_blocks, k = state >> 5 & 63;
    u32 dc_tables = image.dc_tables, ac_tables = image.ac_tables;
    short* coefficients = (short*)(zeroed + image.coefficients) + (u64)block * 64;
    short* dc = (short*)(zeroed + image.dc);
    Reader reader = open_piece(staged[threadIdx.x], state);
    while (reader.position < PIECE_BITS && block < end_block) {
      u32 window = peek(&reader),
          entry = look_up(&tables[(k ? ac_tables : dc_tables) >> 3 * slot & 7], window, k);
      u32 length = entry & 31, size = entry >> 5 & 15, mask = (1u << size) - 1,
          bits = window >> (32 - length) & mask;
      skip(&reader, length);
      k += entry >> 9;
      if (entry >> 9 == INVALID || (size != 0 && k > 64)) {
        faults |= DAMAGED;
      } else if (size != 0) {
        short* to = k == 1 ? &dc[dc_first[slot] + mcu * dc_step[slot]] : &coefficients[k - 1];
        *to = (short)(2 * bits > mask ? bits : bits - mask);
      }
      if (k >= 64) {
        k = 0;
        block++;
        coefficients += 64;
        if (++slot == mcu_blocks) slot = 0, mcu++;
      }
    }
    u32 left = interval.bits - (piece - interval.first_piece) * PIECE_BITS;
    if (block < end_block ? left <= PIECE_BITS : reader.position > left)
      faults |= SHORT;
    else if (block == end_block && left - reader.position >= 8)
      faults |= SURPLUS;
  }
  if (faults) atomicOr(status, faults);
}

// One running sum over all of an image's DC differences, modulo 2^16. `transform` subtracts the sum
// at the start of the block's component and interval. The host pads the array to whole steps.
KERNEL(SCAN_THREADS)
integrate(const Image* images, u8* zeroed) {
  enum { EACH = 16 };
  const Image* image = &images[blockIdx.x];
  uint4* dc = (uint4*)(zeroed + image->dc);
  u32 count = image->block_count;
  for (u32 start = 0, carried = 0, total; start < count;
       start += SCAN_THREADS * EACH, carried += total) {
    u32 first = start + threadIdx.x * EACH, sum = 0;
    uint4 a = {0, 0, 0, 0}, b = a;
    if (first < count) a = dc[first / 8], b = dc[first / 8 + 1];
    u32 pairs[EACH / 2] = {a.x, a.y, a.z, a.w, b.x, b.y, b.z, b.w};
#pragma unroll
    for (int i = 0; i < EACH / 2; i++) sum += pairs[i] + (pairs[i] >> 16);
    sum = carried + sum_before<SCAN_THREADS>(sum, &total);
#pragma unroll
    for (int i = 0; i < EACH / 2; i++) {
      u32 low = sum + pairs[i];
      sum = low + (pairs[i] >> 16);
      pairs[i] = (low & 0xFFFF) | sum << 16;
    }
    uint4 c = {pairs[0], pairs[1], pairs[2], pairs[3]},
          d = {pairs[4], pairs[5], pairs[6], pairs[7]};
    if (first < count) dc[first / 8] = c, dc[first / 8 + 1] = d;
  }
}

// One pass of the Loeffler, Ligtenberg and Moschytz inverse DCT, with 13-bit constants.
INLINE void inverse_dct(int* v, int stride, int shift) {
  int rotated = (v[2 * stride] + v[6 * stride]) * 4433;
  int minus = rotated - v[6 * stride] * 15137, plus = rotated + v[2 * stride] * 6270;
  int sum = (v[0] + v[4 * stride]) * 8192 + (1 << (shift - 1)),
      difference = sum - v[4 * stride] * 16384;
  int even[4] = {sum + plus, difference + minus, difference - minus, sum - plus};

  int a = v[stride], b = v[3 * stride], c = v[5 * stride], d = v[7 * stride],
      all = (a + b + c + d) * 9633;
  int ad = (a + d) * -7373, bc = (b + c) * -20995, bd = all - (b + d) * 16069,
      ac = all - (a + c) * 3196;
  int odd[4] = {a * 12299 + ad + ac, b * 25172 + bc + bd, c * 16819 + bc + ac, d * 2446 + ad + bd};
#pragma unroll
  for (int i = 0; i < 4; i++) {
    v[i * stride] = (even[i] + odd[i]) >> shift;
    v[(7 - i) * stride] = (even[i] - odd[i]) >> shift;
  }
}

INLINE u32 pack_samples(const int* v) {
  u32 word = 0;
#pragma unroll
  for (int i = 0; i < 4; i++) word |= (u32)clamp(v[i] + 128, 0, 255) << 8 * i;
  return word;
}

// A thread for each block, in the order of the planes. An image without pieces was unpacked by the
// host: its blocks are in that same order, with their DC values in place.
KERNEL(TRANSFORM_THREADS)
transform(const Image* images, u32 count, const u8* unpacked, u8* planes) {
  __shared__ Image image;
  u32 found = find_last(images, count, &Image::first_tile, blockIdx.x);
  share(&image, &images[found]);
  u32 number = (blockIdx.x - image.first_tile) * TRANSFORM_THREADS + threadIdx.x, block = number;
  if (number >= image.block_count) return;
  const Component* component = image.components;
  while (number >= component->block_count) number -= component++->block_count;
  u32 x = number % component->blocks_across, y = number / component->blocks_across;

  int dc = 0;
  if (image.piece_count != 0) {
    u32 h = component->h, v = component->v;
    u32 mcu = y / v * image.mcus_across + x / h, place = y % v * h + x % h;
    block = mcu * image.mcu_blocks + component->first_slot + place;
    const short* sums = (const short*)(unpacked + image.dc);
    u32 restart = component->first_dc + (mcu - mcu % image.interval_mcus) * h * v;
    dc = (short)(sums[component->first_dc + mcu * h * v + place] -
                 (restart ? sums[restart - 1] : 0));
  }

  const uint4* packed = (const uint4*)(unpacked + image.coefficients) + (u64)block * 8;
  int v[64];
#pragma unroll
  for (int i = 0; i < 8; i++) {
    const int places[64] = ZIGZAG;
    uint4 eight = __ldg(&packed[i]);
    u32 pairs[4] = {eight.x, eight.y, eight.z, eight.w};
#pragma unroll
    for (int j = 0; j < 8; j++)
      v[places[8 * i + j]] =
          (short)(pairs[j / 2] >> j % 2 * 16) * component->quantization[8 * i + j];
  }
  v[0] += dc * component->quantization[0];

#pragma unroll
  for (int column = 0; column < 8; column++) inverse_dct(v + column, 8, 11);
  uint2* out = (uint2*)(planes + component->plane) + (u64)y * 8 * component->blocks_across + x;
#pragma unroll
  for (int row = 0; row < 8; row++) {
    inverse_dct(v + 8 * row, 1, 18);
    uint2 samples = {pack_samples(v + 8 * row), pack_samples(v + 8 * row + 4)};
    out[row * component->blocks_across] = samples;
  }
}
