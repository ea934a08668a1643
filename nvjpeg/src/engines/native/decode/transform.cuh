// Makes the samples of a DCT picture, with a thread for each block.
#pragma once

#include "lookups.cuh"
#include "tile.cuh"

// What the threads share of a component's part in a sequential scan. Addresses are the device's.
struct alignas(16) ScanPart {
  // The table of its AC codes.
  u16 single[1 << LOOKUP_BITS];
  Divisor h, v;
  u32 mcus_across, mcu_blocks;
  // From its first block in an MCU on.
  u64 starts;
  u64 words, long_codes;
  // From its own on.
  u64 sums;
  // 0 if the scan is one interval.
  u64 intervals;
  Divisor interval_mcus;
};

// All threads of a block fill it in. They do not wait for each other.
INLINE void share_part(ScanPart* part, Turns turns, const u8* unpacked) {
  const Image* image = turns.image;
  const Component* component = turns.component;
  u32 table = image->ac_tables >> 3 * component->first_slot & 7;
  copy_quads(part->single, lookups_of(image, unpacked)->single[table], sizeof(part->single));
  // The first warp has the plane to fill in.
  if (threadIdx.x != WARP) return;
  u64 base = (u64)unpacked;
  part->h = divisor_of(component->h);
  part->v = divisor_of(component->v);
  part->mcus_across = image->mcus_across;
  part->mcu_blocks = image->mcu_blocks;
  part->starts = base + image->blocks + sizeof(BlockStart) * component->first_slot;
  part->words = base + image->data;
  part->long_codes = (u64)long_codes_of(image, unpacked);
  part->sums = base + image->sums + sizeof(u16) * turns.c * image->piece_count;
  part->intervals = image->interval_count > 1 ? base + image->intervals : 0;
  part->interval_mcus = divisor_of(image->interval_mcus);
}

// Decodes the AC coefficients from `position` on. Returns the place of the last.
INLINE u32 decode_ac(const ScanPart* part, u32 position, short* values) {
  const LongCodes* long_codes = GLOBAL(const LongCodes, part->long_codes);
  u64 words = part->words;
  auto words_at = [&](u32 bit) { return GLOBAL(const u32, row_address(words, bit / 32, 4)); };
  u32 high = big_endian(__ldg(words_at(position)));
  u32 low = big_endian(__ldg(words_at(position) + 1));
  u32 ahead = __ldg(words_at(position) + 2);

  u32 k = 0;
  u32 entry;
  int value = 0;
  // A value is stored once it is known to lie in the block, which takes the loop only one branch.
  do {
    values[k] = (short)value;
    u32 window = __funnelshift_l(low, high, position);
    entry = look_up(part->single, long_codes, window);
    value = value_of(entry, window);
    k += entry >> 9;
    u32 next = position + (entry & 31);
    if (((next ^ position) & 32) != 0) {
      high = low;
      low = big_endian(ahead);
      ahead = __ldg(words_at(next) + 2);
    }
    position = next;
  } while (k < 63);
  if (k > 63) return k - (entry >> 9);
  values[k] = (short)value;
  return k;
}

// The DC value of a block in `mcu`.
INLINE short dc_of(const ScanPart* part, u32 mcu, BlockStart start) {
  u32 restart = 0;
  if (part->intervals != 0)
    restart =
        GLOBAL(const Interval, part->intervals)[divide(&mcu, part->interval_mcus)].first_piece;
  u32 piece = (start.position - start.dc_bits) / PIECE_BITS;
  ASSERT(restart <= piece);
  const u16* sums = GLOBAL(const u16, part->sums);
  return (short)(start.dc + __ldg(sums + piece) - __ldg(sums + restart));
}

// Returns the place of its last coefficient.
INLINE u32 decode_block(const ScanPart* part, Block block, Coefficients* coefficients) {
  u32 mcu = divide(&block.y, part->v) * part->mcus_across + divide(&block.x, part->h);
  u32 number = mcu * part->mcu_blocks + block.y * part->h.value + block.x;
  uint2 words = __ldg(GLOBAL(const uint2, part->starts) + number);
  BlockStart start = {words.x, (u16)words.y, (u16)(words.y >> 16)};
  clear(coefficients);
  // A damaged scan may end before the block.
  if (start.dc_bits == 0) return 0;
  short dc = dc_of(part, mcu, start);
  u32 last = decode_ac(part, start.position, coefficients->values);
  coefficients->values[0] = dc;
  return last;
}

// An image without intervals has all its coefficients in `unpacked`.
KERNEL(TRANSFORM_THREADS, 6)
transform(const Image* images, u32 count, u32 turns_each, const u8* unpacked, u8* planes) {
  __shared__ Coefficients all_coefficients[TRANSFORM_THREADS];
  __shared__ ScanPart part;
  __shared__ Plane plane;
  Turns turns = own_turns(images, count, turns_each);
  if (turns.first >= turns.end) return;
  bool is_scan = turns.image->interval_count != 0;
  if (is_scan) share_part(&part, turns, unpacked);
  bool is_ordinary = share_plane(&plane, turns, planes);

  Coefficients* own = &all_coefficients[threadIdx.x];
  u32 lane = threadIdx.x % WARP;
#pragma unroll 1
  for (u32 number = turns.first + threadIdx.x; number - lane < turns.end;
       number += TRANSFORM_THREADS) {
    bool is_wanted = number < turns.end;
    Block block = wanted_block(&plane, number);
    u32 last = 0;
    if (is_wanted && is_scan) {
      last = decode_block(&part, block, own);
    } else if (is_wanted) {
      const uint4* packed = (const uint4*)(unpacked + turns.image->blocks);
      packed += (u64)number_of(turns.component, block) * 8;
#pragma unroll
      for (u32 i = 0; i < 8; i++) own->quads[i] = __ldg(&packed[i]);
      last = 63;
    }
    last = last_in_warp(last);
    if (is_wanted) finish_block(&plane, is_ordinary, block, own, last);
  }
}
