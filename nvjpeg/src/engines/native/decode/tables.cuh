// Huffman tables in shared memory.
#pragma once

#include "../../../gpu/kernel.cuh"
#include "abi.h"

// A symbol that ends a block passes this many, and its own high half.
constexpr u32 END_OF_BLOCK = 64;
constexpr u32 INVALID = 127;

INLINE u32 entry_of(const Table* table, u32 window, u32 length) {
  if (length > 16) return INVALID << 9 | 16;
  u32 symbol = table->symbols[((window >> (16 - length)) + table->distance[length]) & 255];
  u32 size = symbol & 15, run = symbol >> 4;
  bool ends_block = table->kind == KIND_AC ? size == 0 && run != 15 : table->kind == KIND_LOSSLESS;
  u32 advance = ends_block ? END_OF_BLOCK + run : run + 1;
  return advance << 9 | size << 5 | (length + size);
}

// All threads of a block build `count` tables. `kinds` has two bits for each.
INLINE void build_tables(Table* tables, const u8* definitions, u32 count, u32 kinds) {
  if (threadIdx.x < count) {
    Table* table = &tables[threadIdx.x];
    table->kind = kinds >> 2 * threadIdx.x & 3;
    int code = 0, index = 0;
    for (int length = 1; length <= 16; length++) {
      int codes = definitions[threadIdx.x * TABLE_BYTES + length - 1];
      table->distance[length] = index - code;
      table->limit[length] = (code + codes) << (16 - length);
      code = (code + codes) << 1;
      index += codes;
    }
  }
  for (u32 i = threadIdx.x; i < count * 64; i += blockDim.x)
    ((u32*)tables[i / 64].symbols)[i % 64] =
        ((const u32*)(definitions + i / 64 * TABLE_BYTES + 16))[i % 64];
  __syncthreads();
  for (u32 t = 0; t < count; t++) {
    u32 length = 1;
    for (u32 i = threadIdx.x; i < 1 << LOOKUP_BITS; i += blockDim.x) {
      u32 window = i << (16 - LOOKUP_BITS);
      while (length <= LOOKUP_BITS && window >= tables[t].limit[length]) length++;
      tables[t].lookup[i] = length > LOOKUP_BITS ? 0 : (u16)entry_of(&tables[t], window, length);
    }
  }
  __syncthreads();
}

INLINE u32 look_up(const Table* table, u32 window) {
  u32 entry = table->lookup[window >> (32 - LOOKUP_BITS)];
  if (entry != 0) return entry;
  u32 length = LOOKUP_BITS + 1;
#pragma unroll
  for (int shorter = LOOKUP_BITS + 1; shorter <= 16; shorter++)
    length += window >> 16 >= table->limit[shorter];
  return entry_of(table, window >> 16, length);
}

// The signed value after the code at the start of `window`.
INLINE int value_of(u32 entry, u32 window) {
  u32 size = entry >> 5 & 15;
  u32 bits = __funnelshift_l(0, window, entry - size);
  // A value is negative if it begins with a zero. Then it is one more than its two's complement.
  int sign = (int)~bits >> 31;
  return __funnelshift_l(bits, sign, size) - sign;
}

// All threads of a block copy memory that is aligned to 16 bytes. They do not wait for each other.
INLINE void copy_quads(void* to, const void* from, u32 bytes) {
#pragma unroll 4
  for (u32 i = threadIdx.x; i < bytes / 16; i += blockDim.x)
    ((uint4*)to)[i] = __ldg((const uint4*)from + i);
}
