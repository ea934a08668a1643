// A decoder of sequential and lossless scans, for whole batches.
//
// A scan, without its stuffing, is cut into pieces of equal length, one for each thread. A thread
// does not know in which state its piece begins, so it guesses. Huffman codes fall back into step
// by themselves, so the state in which it leaves the piece is usually right all the same. Pieces
// are decoded again until each one begins as its predecessor ends:
//
//   synchronize  does that within each chunk of pieces, in shared memory;
//   stitch       does it between chunks and through flat areas, and numbers the blocks;
//   unpack       decodes once more, writes the coefficients, and checks everything;
//   integrate    turns the DC differences into running sums;
//   transform    does the inverse DCT, with libjpeg's arithmetic;
//   predict      takes the place of those two in a lossless scan.

#include "predict.cuh"
#include "states.cuh"
#include "transform.cuh"

// A block's DC value is at `first[slot] + mcu * step[slot]`: each component's are together.
struct DcPlaces {
  u32 first[10], step[10];
};

// The part of a scan that one thread unpacks.
struct Stretch {
  Reader reader;
  u32 k, block, end_block;
};

// Decodes to the end of the piece or of the interval. Returns the faults.
template <bool IS_LOSSLESS>
INLINE u32 unpack_stretch(const Image* image, const Table* tables, const DcPlaces* places,
                          u8* zeroed, Stretch* stretch) {
  u32 mcu_blocks = image->mcu_blocks;
  u32 mcu = stretch->block / mcu_blocks, slot = stretch->block % mcu_blocks, k = stretch->k;
  u32 dc_tables = image->dc_tables, ac_tables = image->ac_tables;
  short* coefficients =
      (short*)(zeroed + image->coefficients) + (IS_LOSSLESS ? 0 : (u64)stretch->block * 64);
  short* dc = (short*)(zeroed + image->dc);
  u32 faults = 0;
  while (stretch->reader.position < PIECE_BITS && stretch->block < stretch->end_block) {
    u32 window = peek(&stretch->reader);
    u32 entry = look_up(&tables[(k ? ac_tables : dc_tables) >> 3 * slot & 7], window);
    bool has_value = (entry >> 5 & 15) != 0;
    skip(&stretch->reader, entry & 31);
    k += entry >> 9;
    if (entry >> 9 == INVALID || (has_value && k > 64)) {
      faults |= DAMAGED;
    } else if (IS_LOSSLESS) {
      // The symbol 16 stands for this difference, and has no bits after it.
      int difference = k > END_OF_BLOCK ? 0x8000 : value_of(entry, window);
      dc[places->first[slot] + mcu] = (short)difference;
    } else if (has_value) {
      short* to =
          k == 1 ? &dc[places->first[slot] + mcu * places->step[slot]] : &coefficients[k - 1];
      *to = (short)value_of(entry, window);
    }
    if (k >= 64) {
      k = 0;
      stretch->block++;
      if (!IS_LOSSLESS) coefficients += 64;
      if (++slot == mcu_blocks) slot = 0, mcu++;
    }
  }
  return faults;
}

KERNEL(CHUNK)
unpack(const Image* images, u32 count, const u8* input, const Piece* all_pieces, u8* zeroed) {
  __shared__ Image image;
  __shared__ Table tables[MAX_TABLES];
  __shared__ Staged staged[CHUNK];
  __shared__ DcPlaces places;
  open_chunk(&image, tables, staged, images, count, input);
  if (threadIdx.x < image.component_count) {
    const Component* component = &image.components[threadIdx.x];
    for (u32 i = 0; i < component->h * component->v; i++) {
      places.first[component->first_slot + i] = component->first_dc + i;
      places.step[component->first_slot + i] = component->h * component->v;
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
    Stretch stretch = {open_piece(staged[threadIdx.x], state), state >> 5 & 63,
                       interval_start + done, interval_start + wanted};
    if (image.predictor != 0)
      faults |= unpack_stretch<true>(&image, tables, &places, zeroed, &stretch);
    else
      faults |= unpack_stretch<false>(&image, tables, &places, zeroed, &stretch);

    u32 left = interval.bits - (piece - interval.first_piece) * PIECE_BITS;
    bool is_finished = stretch.block == stretch.end_block;
    if (is_finished ? stretch.reader.position > left : left <= PIECE_BITS)
      faults |= SHORT;
    else if (is_finished && left - stretch.reader.position >= 8)
      faults |= SURPLUS;
  }
  if (faults) atomicOr((u32*)zeroed + image.picture, faults);
}

// One running sum over all of an image's DC differences, modulo 2^16. `transform` subtracts the sum
// at the start of the block's component and interval. The host pads the array to whole steps.
KERNEL(SCAN_THREADS)
integrate(const Image* images, u8* zeroed) {
  enum { EACH = 16 };
  const Image* image = &images[blockIdx.x];
  if (image->predictor != 0) return;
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
