// Finds each block of a scan whose pieces are in step, and its DC value.
#pragma once

#include "ending.cuh"
#include "states.cuh"

// The part of a scan that one thread goes through.
struct Stretch {
  const u32* words;
  Place place;
  u32 block, end_block;
};

INLINE bool goes_on(const Stretch* stretch) {
  return stretch->place.position < PIECE_BITS && stretch->block < stretch->end_block;
}

// Notes the start of each block up to the end of the piece or of the interval, and adds the DC
// differences to every CHUNK-th of `sums`. Returns the faults.
INLINE u32 locate_blocks(const Image* image, const Codes& codes, u32 piece, Stretch* stretch,
                         u16* sums, BlockStart* starts) {
  Place* place = &stretch->place;
  u32 parts = image->parts;
  u32 mcu_slots = 3 * image->mcu_blocks;
  u32 later_parts = parts >> place->slot / 3 * 2;
  bool is_damaged = false;
  while (goes_on(stretch)) {
    Window window = window_at<true>(stretch->words, place->position);
    bool is_dc = place->k == 0;
    u32 entry = pass_single(codes, window, place);
    if (is_dc) {
      u32 dc = sums[(later_parts & 3) * CHUNK] += value_of(entry, window.high);
      ASSERT(stretch->block < image->block_count);
      ((uint2*)starts)[stretch->block] = {piece * PIECE_BITS + place->position,
                                          dc << 16 | (entry & 31)};
    }
    if (place->k < 64)
      pass_several(codes, window, entry, place);
    else
      is_damaged |= entry >> 9 == INVALID || (place->k > 64 && (entry >> 5 & 15) != 0);
    if (place->k >= 64) {
      stretch->block++;
      place->k = 0;
      place->slot += 3;
      later_parts >>= 2;
      if (place->slot == mcu_slots) place->slot = 0, later_parts = parts;
    }
  }
  return is_damaged ? DAMAGED : 0;
}

// As that, for a lossless scan. It keeps each component's differences together.
INLINE u32 unpack_differences(const Image* image, const Codes& codes, Stretch* stretch,
                              short* differences) {
  Place* place = &stretch->place;
  u32 mcu_slots = 3 * image->mcu_blocks;
  u32 mcus = image->components[0].block_count;
  u32 mcu = stretch->block / image->mcu_blocks;
  bool is_damaged = false;
  for (; goes_on(stretch); stretch->block++) {
    Window window = window_at<true>(stretch->words, place->position);
    place->k = 0;
    u32 entry = pass_single(codes, window, place);
    is_damaged |= place->k == INVALID;
    // The symbol 16 stands for this difference, and has no bits after it.
    int difference = place->k > END_OF_BLOCK ? 0x8000 : value_of(entry, window.high);
    ASSERT(mcu < mcus);
    differences[place->slot / 3 * mcus + mcu] = (short)difference;
    place->slot += 3;
    if (place->slot == mcu_slots) place->slot = 0, mcu++;
  }
  return is_damaged ? DAMAGED : 0;
}

KERNEL(CHUNK, RESIDENT_CHUNKS)
locate(const Image* images, u32 count, const Piece* all_pieces, u8* unpacked) {
  __shared__ Lookups lookups;
  __shared__ StagedChunk staged;
  __shared__ u16 sums[4][CHUNK];
  const Image& image = images[find_last_in_warp(images, count, &Image::first_chunk, blockIdx.x)];
  u32 first = (blockIdx.x - image.first_chunk) * CHUNK;
  if (first >= image.piece_count) return;
  stage_chunk(staged, &image, unpacked, first);
  Codes codes = share_codes(&lookups, &image, unpacked);
  u32 piece = first + threadIdx.x;
  if (piece >= image.piece_count) return;

  const Piece* pieces = all_pieces + image.first_chunk * CHUNK;
  const Interval* intervals = (const Interval*)(unpacked + image.intervals);
  u32 number = find_last(intervals, image.interval_count, &Interval::first_piece, piece);
  Interval interval = intervals[number];
  u32 state = pieces[piece].entry;
  u32 faults = piece == 0 || follows(state, pieces[piece - 1].exit) ? 0 : OUT_OF_STEP;
  for (u32 c = 0; c < 4; c++) sums[c][threadIdx.x] = 0;

  u32 interval_blocks = image.interval_mcus * image.mcu_blocks;
  u32 interval_start = number * interval_blocks;
  ASSERT(interval_start < image.block_count);
  u32 wanted = min(interval_blocks, image.block_count - interval_start);
  u32 first_block = pieces[interval.first_piece].first_block;
  u32 done = pieces[piece].first_block - first_block;
  const u8* data = unpacked + image.data;
  u32 before = (piece - interval.first_piece) * PIECE_BITS;
  if (done < wanted) {
    Place place = {state & 31, state >> 5 & 63, done % image.mcu_blocks * 3};
    Stretch stretch = {&staged[threadIdx.x * STAGED_WORDS], place, interval_start + done,
                       interval_start + wanted};
    u8* blocks = unpacked + image.blocks;
    if (image.predictor != 0)
      faults |= unpack_differences(&image, codes, &stretch, (short*)blocks);
    else
      faults |=
          locate_blocks(&image, codes, piece, &stretch, &sums[0][threadIdx.x], (BlockStart*)blocks);

    u32 end_of_next_piece = (before + 2 * PIECE_BITS) / 8;
    if (stretch.block == stretch.end_block)
      faults |= faults_at_end(data, interval, before + stretch.place.position, end_of_next_piece);
    else if (before + PIECE_BITS >= interval.bits)
      faults |= SHORT;
  } else if (pieces[piece - 1].first_block - first_block >= wanted) {
    // Padding may be long, so each piece beyond those two looks at its own bytes.
    if (!is_padding(data, interval, before / 8, (before + PIECE_BITS) / 8)) faults |= DAMAGED;
  }
  if (faults) atomicOr((u32*)unpacked + image.picture, faults);

  u16* all_sums = (u16*)(unpacked + image.sums);
#pragma unroll 1
  for (u32 c = 0; c < image.component_count; c++)
    all_sums[1 + c * image.piece_count + piece] = sums[c][threadIdx.x];
}

// One running sum over all of an image's sums, modulo 2^16. `transform` subtracts that at the start
// of the block's component and interval.
//
// The faults are all known by now. It writes them to `statuses` in host memory, since a copy would
// take the stream to another engine of the GPU and back.
KERNEL(SCAN_THREADS)
integrate(const Image* images, u8* unpacked, u32* statuses) {
  constexpr u32 PAIRS = SUMS_EACH / 2;
  const Image* image = &images[blockIdx.x];
  if (threadIdx.x == 0) statuses[image->picture] = ((const u32*)unpacked)[image->picture];
  if (image->predictor != 0) return;
  uint4* sums = (uint4*)(unpacked + image->sums);
  u32 count = 1 + image->component_count * image->piece_count;
  for (u32 start = 0, carried = 0, total; start < count;
       start += SCAN_THREADS * SUMS_EACH, carried += total) {
    u32 first = start + threadIdx.x * SUMS_EACH, sum = 0;
    uint4 a = {0, 0, 0, 0}, b = a;
    if (first < count) a = sums[first / 8], b = sums[first / 8 + 1];
    u32 pairs[PAIRS] = {a.x, a.y, a.z, a.w, b.x, b.y, b.z, b.w};
#pragma unroll
    for (u32 i = 0; i < PAIRS; i++) sum += pairs[i] + (pairs[i] >> 16);
    sum = carried + sum_before<SCAN_THREADS>(sum, &total);
#pragma unroll
    for (u32 i = 0; i < PAIRS; i++) {
      u32 low = sum + pairs[i];
      sum = low + (pairs[i] >> 16);
      pairs[i] = (low & 0xFFFF) | sum << 16;
    }
    uint4 c = {pairs[0], pairs[1], pairs[2], pairs[3]},
          d = {pairs[4], pairs[5], pairs[6], pairs[7]};
    if (first < count) sums[first / 8] = c, sums[first / 8 + 1] = d;
  }
}
