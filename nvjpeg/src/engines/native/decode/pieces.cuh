// The reading of a piece.
#pragma once

#include "tables.cuh"

// A state is the bits already used (5), the coefficient (6) and the block in the period (4).
constexpr u32 STATE = 0x7FFF;
constexpr u32 STARTS_INTERVAL = 0x8000;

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
    u32 entry = look_up(&tables[(k ? ac_tables : dc_tables) >> slot & 7], peek(&reader));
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

INLINE void build_tables(Table* tables, const Image* image, const u8* input) {
  build_tables(tables, input + image->tables, image->table_count, image->table_kinds);
}

// Shares the image that the block's chunk belongs to, its tables and the chunk.
INLINE void open_chunk(Image* image, Table* tables, Staged* staged, const Image* images, u32 count,
                       const u8* input) {
  u32 index = find_last(images, count, &Image::first_chunk, blockIdx.x);
  share(image, &images[index]);
  u32 first = (blockIdx.x - image->first_chunk) * CHUNK,
      words = min(CHUNK, image->piece_count - first) * STAGED_WORDS;
#pragma unroll 7
  for (u32 i = threadIdx.x; i < words; i += CHUNK)
    ((u32*)staged)[i] = staged_word(image, input, first + i / STAGED_WORDS, i % STAGED_WORDS);
  build_tables(tables, image, input);
}
