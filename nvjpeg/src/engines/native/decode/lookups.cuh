// The Huffman tables of a scan that is cut into pieces. They are made once, in device memory, and
// each thread block copies what it needs.
//
// An entry of `single` is as in a `Table`, unless its code is longer than LOOKUP_BITS. Then it has
// no bits to pass, and above them the number of its `LongCodes`.
//
// An entry of `several` stands for as many AC symbols as have their codes within LOOKUP_BITS: the
// bits that they take (8), the coefficients that they pass (7), and whether the last ends its
// block. It is 0 if the first is too long or invalid.
#pragma once

#include "tables.cuh"

constexpr u32 LONG_BITS = 16 - LOOKUP_BITS;
constexpr u32 ENDS_BLOCK = 0x8000;
// The most coefficients in an entry of `several`, so that a few entries can be added up.
constexpr u32 MOST_PASSED = 16;

// `window` has LOOKUP_BITS.
INLINE u32 several_at(const Table* table, u32 window) {
  u32 used = 0;
  u32 passed = 0;
  while (used < LOOKUP_BITS) {
    u32 entry = table->lookup[window << used & ((1 << LOOKUP_BITS) - 1)];
    u32 length = entry & 31;
    u32 advance = entry >> 9;
    if (entry == 0 || used + length - (entry >> 5 & 15) > LOOKUP_BITS) break;
    if (advance >= END_OF_BLOCK) return ENDS_BLOCK | passed << 8 | (used + length);
    if (passed + advance > MOST_PASSED) break;
    used += length;
    passed += advance;
  }
  return passed << 8 | used;
}

// How many `LongCodes` the table that is defined at `definition` has.
INLINE u32 long_codes_in(const u8* definition) {
  u32 windows = 0;
#pragma unroll
  for (u32 length = LOOKUP_BITS + 1; length <= 16; length++)
    windows += definition[length - 1] << (16 - length);
  return (windows + (1 << LONG_BITS) - 1) >> LONG_BITS;
}

// A block clears the stretch with this `number` of the first `bytes` of `memory`.
INLINE void clear_stretch(u8* memory, u64 bytes, u32 number) {
  u64 start = (u64)number * CLEARED_BYTES;
#pragma unroll 4
  for (u32 i = 16 * threadIdx.x; i < CLEARED_BYTES; i += 16 * SCAN_THREADS)
    if (start + i < bytes) *(uint4*)(memory + start + i) = {0, 0, 0, 0};
}

// MAX_TABLES blocks for each image. The blocks after them clear the `cleared_bytes` before the
// tables, which spares a lone picture a turn with the driver.
KERNEL(SCAN_THREADS)
tabulate(const Image* images, u32 count, const u8* input, u8* unpacked, u64 cleared_bytes) {
  __shared__ Table table;
  if (blockIdx.x >= count * MAX_TABLES)
    return clear_stretch(unpacked, cleared_bytes, blockIdx.x - count * MAX_TABLES);
  const Image* image = &images[blockIdx.x / MAX_TABLES];
  u32 number = blockIdx.x % MAX_TABLES;
  if (number >= image->table_count) return;
  const u8* definitions = input + image->tables;
  u32 earlier = 0;
#pragma unroll
  for (u32 other = 0; other + 1 < MAX_TABLES; other++)
    if (other < number) earlier += long_codes_in(definitions + other * TABLE_BYTES);
  build_tables(&table, definitions + number * TABLE_BYTES, 1, image->table_kinds >> 2 * number);

  Lookup* lookups = (Lookup*)(unpacked + image->lookups);
  LongCodes* long_codes = (LongCodes*)(lookups + image->table_count) + earlier;
  u32 first_long = table.limit[LOOKUP_BITS] >> LONG_BITS;
  u32 end_long = (table.limit[16] + (1 << LONG_BITS) - 1) >> LONG_BITS;
#pragma unroll 1
  for (u32 i = threadIdx.x; i < 1 << LOOKUP_BITS; i += SCAN_THREADS) {
    u32 otherwise = i < end_long ? (earlier + i - first_long) << 5 : entry_of(&table, 0, 17);
    lookups[number].single[i] = (u16)(i < first_long ? table.lookup[i] : otherwise);
    lookups[number].several[i] = (u16)(table.kind == KIND_AC ? several_at(&table, i) : 0);
  }
#pragma unroll 1
  for (u32 i = threadIdx.x; i < (end_long - first_long) << LONG_BITS; i += SCAN_THREADS) {
    u32 window = ((first_long << LONG_BITS) + i) << 16;
    long_codes[i >> LONG_BITS].single[i % (1 << LONG_BITS)] = (u16)look_up(&table, window);
  }
}

INLINE const Lookup* lookups_of(const Image* image, const u8* unpacked) {
  return (const Lookup*)(unpacked + image->lookups);
}

INLINE const LongCodes* long_codes_of(const Image* image, const u8* unpacked) {
  return (const LongCodes*)(lookups_of(image, unpacked) + image->table_count);
}

// The entry of the code at the start of `window`.
INLINE u32 look_up(const u16* single, const LongCodes* long_codes, u32 window) {
  u32 entry = single[window >> (32 - LOOKUP_BITS)];
  if ((entry & 31) != 0) return entry;
  return __ldg(&long_codes[entry >> 5].single[window >> 16 & ((1 << LONG_BITS) - 1)]);
}

// All threads of a block copy memory that is aligned to 16 bytes. They do not wait for each other.
INLINE void copy_quads(void* to, const void* from, u32 bytes) {
#pragma unroll 4
  for (u32 i = threadIdx.x; i < bytes / 16; i += blockDim.x)
    ((uint4*)to)[i] = __ldg((const uint4*)from + i);
}

struct alignas(16) SharedLookups {
  Lookup at[MAX_TABLES];
};

// An image's tables, and which of them each block of an MCU takes.
struct Codes {
  const Lookup* lookups;
  const LongCodes* long_codes;
  u32 dc_tables, ac_tables, period;
};

// All threads of a block copy the tables, and wait for each other.
INLINE Codes share_codes(SharedLookups* shared, const Image* image, const u8* unpacked) {
  copy_quads(shared, lookups_of(image, unpacked), image->table_count * sizeof(Lookup));
  __syncthreads();
  return {shared->at, long_codes_of(image, unpacked), image->dc_tables, image->ac_tables,
          image->period};
}
