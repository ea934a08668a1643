// What becomes of symbols. A block is coded up to three times by the same code: to count its
// symbols, to measure its bits, and to write them.
#pragma once

#include "tokens.cuh"

constexpr u32 LENGTH_MASK = (1 << LENGTH_BITS) - 1;

struct Counter {
  u32* table;
};

struct Ruler {
  const u32* table;
  u32 bits;
};

// Neighbouring blocks share words, so bits are ORed into zeroed memory.
struct Writer {
  const u32* table;
  u32* word;
  u64 buffer;
  u32 count;
};

INLINE Writer writer_at(u32* scan, u64 bit) { return {nullptr, scan + bit / 32, 0, (u32)bit % 32}; }

// At most 32 bits.
INLINE void put_bits(Counter*, u32, u32) {}
INLINE void put_bits(Ruler* ruler, u32, u32 length) { ruler->bits += length; }
INLINE void put_bits(Writer* writer, u32 bits, u32 length) {
  ASSERT(length <= 32 && (u64)bits >> length == 0);
  writer->buffer = writer->buffer << length | bits;
  writer->count += length;
  if (writer->count >= 32) {
    writer->count -= 32;
    atomicOr(writer->word++, big_endian((u32)(writer->buffer >> writer->count)));
  }
}

INLINE void flush(Writer* writer) {
  u32 bits = writer->buffer << (32 - writer->count);
  // A block that has put nothing may be past the end of its scan.
  if (bits != 0) atomicOr(writer->word, big_endian(bits));
}

INLINE void put_symbol(Counter* counter, u32 entry, u32) {
  ASSERT(entry < TABLE_ENTRIES);
  if (entry != 0) atomicAdd(&counter->table[entry], 1);
}
template <typename Sink>
INLINE void put_symbol(Sink* sink, u32 entry, u32 extra_bits) {
  ASSERT(entry < TABLE_ENTRIES && (entry == 0 || sink->table[entry] != 0));
  u32 code = sink->table[entry];
  put_bits(sink, code >> LENGTH_BITS | extra_bits, code & LENGTH_MASK);
}

// A coefficient, after one zero fewer than `step`. With no step, nothing is put.
template <typename Sink>
INLINE void put_value(Sink* sink, u32 step, int value) {
  u32 size = 32 - __clz(abs(value));
  put_symbol(sink, step * TABLE_ROW + size, (value + (value >> 31)) & ~(~0u << size));
}

template <typename Sink>
INLINE void put_dc(Sink* sink, int difference) {
  put_value(sink, 1, difference);
}

// All the AC coefficients of a block of a sequential scan.
template <typename Sink>
INLINE void put_ac(Sink* sink, const u64* tokens) {
  auto put = [&](u32 step, int value) { put_value(sink, step, value); };
  visit_tokens<4>(tokens, put, [] { return true; });
}

INLINE u32 dc_bits(const Codes* codes, int difference) {
  Ruler ruler = {codes->entries, 0};
  put_dc(&ruler, difference);
  return ruler.bits;
}

// All threads copy at most two tables into shared memory. A barrier must follow.
INLINE void copy_codes(Codes* to, const Codes* from, u32 tables) {
  static_assert(2 * sizeof(Codes) <= TILE_BLOCKS * sizeof(uint4), "a thread copies one vector");
  if (threadIdx.x < tables * (sizeof(Codes) / sizeof(uint4)))
    ((uint4*)to)[threadIdx.x] = ((const uint4*)from)[threadIdx.x];
}

// A thread block counts in shared memory, between these two calls of all its threads.
INLINE void begin_counting(u32* own, u32 tables) {
#pragma unroll 1
  for (u32 i = threadIdx.x; i < tables * TABLE_ENTRIES; i += TILE_BLOCKS) own[i] = 0;
  __syncthreads();
}

INLINE void end_counting(const u32* own, u32 tables, Counts* counts) {
  __syncthreads();
#pragma unroll 1
  for (u32 i = threadIdx.x; i < tables * TABLE_ENTRIES; i += TILE_BLOCKS) {
    if (own[i] != 0) atomicAdd((u64*)counts + i, (u64)own[i]);
  }
}
