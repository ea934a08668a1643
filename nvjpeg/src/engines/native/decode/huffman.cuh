// Huffman tables in shared memory, and the reading of a piece with them.
#pragma once

#include "../../../gpu/kernel.cuh"
#include "abi.h"

constexpr int LOOKUP_BITS = 10;

// A state is the bits already used (5), the coefficient (6) and the block in the period (4).
constexpr u32 STATE = 0x7FFF;
constexpr u32 STARTS_INTERVAL = 0x8000;

// An entry is the bits of code and value (5), of the value alone (4), and the coefficients passed
// (7).
struct Table {
  u16 lookup[1 << LOOKUP_BITS];
  // By length: the first 16-bit window past its codes, and its codes' distance from their symbols.
  u32 limit[17];
  int distance[17];
  u8 symbols[256];
};
constexpr u32 END_OF_BLOCK = 64;
constexpr u32 INVALID = 127;

INLINE u32 entry_of(const Table* table, u32 window, u32 length, u32 is_ac) {
  if (length > 16) return INVALID << 9 | 16;
  u32 symbol = table->symbols[((window >> (16 - length)) + table->distance[length]) & 255];
  u32 size = symbol & 15, run = symbol >> 4;
  u32 advance = !is_ac ? 1 : (size != 0 || run == 15) ? run + 1 : END_OF_BLOCK;
  return advance << 9 | size << 5 | (length + size);
}

INLINE void build_tables(Table* tables, const Image* image, const u8* input) {
  const u8* definitions = input + image->tables;
  if (threadIdx.x < image->table_count) {
    Table* table = &tables[threadIdx.x];
    int code = 0, index = 0;
    for (int length = 1; length <= 16; length++) {
      int count = definitions[threadIdx.x * TABLE_BYTES + length - 1];
      table->distance[length] = index - code;
      table->limit[length] = (code + count) << (16 - length);
      code = (code + count) << 1;
      index += count;
    }
  }
  for (u32 i = threadIdx.x; i < image->table_count * 64; i += blockDim.x)
    ((u32*)tables[i / 64].symbols)[i % 64] =
        ((const u32*)(definitions + i / 64 * TABLE_BYTES + 16))[i % 64];
  __syncthreads();
  for (u32 t = 0; t < image->table_count; t++) {
    u32 length = 1;
    for (u32 i = threadIdx.x; i < 1 << LOOKUP_BITS; i += blockDim.x) {
      u32 window = i << (16 - LOOKUP_BITS);
      while (length <= LOOKUP_BITS && window >= tables[t].limit[length]) length++;
      tables[t].lookup[i] = length > LOOKUP_BITS
                                ? 0
                                : (u16)entry_of(&tables[t], window, length, image->is_ac >> t & 1);
    }
  }
  __syncthreads();
}

INLINE u32 look_up(const Table* table, u32 window, u32 is_ac) {
  u32 entry = table->lookup[window >> (32 - LOOKUP_BITS)];
  if (entry != 0) return entry;
  u32 length = LOOKUP_BITS + 1;
#pragma unroll
  for (int shorter = LOOKUP_BITS + 1; shorter <= 16; shorter++)
    length += window >> 16 >= table->limit[shorter];
  return entry_of(table, window >> 16, length, is_ac);
}

// A piece in shared memory, and the three words after it that a reader looks ahead to. The odd
// length keeps neighbouring threads on different banks.
constexpr u32 STAGED_WORDS = PIECE_BITS / 32 + 3;
typedef u32 Staged[STAGED_WORDS];

INLINE u32 staged_word(const Image* image, const u8* input, u32 piece, u32 word) {
  return big_endian(__ldg((const u32*)(input + image->data) + piece * (PIECE_BITS / 32) + word));
}

struct Reader {
  const u32* next;
  u32 high, low, ahead;
  // From the start of the piece.
  u32 position;
};

INLINE Reader open_piece(const u32* words, u32 state) {
  Reader reader = {words + 3, words[0], words[1], words[2], state & 31};
  return reader;
}

INLINE u32 peek(const Reader* reader) {
  return __funnelshift_l(reader->low, reader->high, reader->position);
}

INLINE void skip(Reader* reader, u32 bits) {
  u32 before = reader->position;
  reader->position += bits;
  if ((before ^ reader->position) & 32) {
    reader->high = reader->low;
    reader->low = reader->ahead;
    reader->ahead = *reader->next++;
  }
}

// Decodes a piece without keeping anything. Returns its exit.
INLINE u32 skim(const Image* image, const Table* tables, const u32* words, u32 state) {
  Reader reader = open_piece(words, state);
  u32 dc_tables = image->dc_tables, ac_tables = image->ac_tables, period = 3 * image->period;
  u32 k = state >> 5 & 63, slot = 3 * (state >> 11 & 15), blocks = 0;
  while (reader.position < PIECE_BITS) {
    u32 entry = look_up(&tables[(k ? ac_tables : dc_tables) >> slot & 7], peek(&reader), k);
    skip(&reader, entry & 31);
    k += entry >> 9;
    if (k >= 64) {
      k = 0;
      blocks++;
      slot = slot + 3 == period ? 0 : slot + 3;
    }
  }
  return blocks << 16 | slot / 3 << 11 | k << 5 | (reader.position - PIECE_BITS);
}

// Shares the image that the block's chunk belongs to, its tables and the chunk. Returns the image's
// number.
INLINE u32 open_chunk(Image* image, Table* tables, Staged* staged, const Image* images, u32 count,
                      const u8* input) {
  u32 index = find_last(images, count, &Image::first_chunk, blockIdx.x);
  share(image, &images[index]);
  u32 first = (blockIdx.x - image->first_chunk) * CHUNK,
      words = min(CHUNK, image->piece_count - first) * STAGED_WORDS;
#pragma unroll 7
  for (u32 i = threadIdx.x; i < words; i += CHUNK)
    ((u32*)staged)[i] = staged_word(image, input, first + i / STAGED_WORDS, i % STAGED_WORDS);
  build_tables(tables, image, input);
  return index;
}
