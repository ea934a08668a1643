// What the kernels and the host share. `abi.rs` is generated from this.
#pragma once

#include "../../../gpu/types.h"

constexpr u32 PIECE_BITS = 1024;
// The pieces of one thread block.
constexpr u32 CHUNK = 128;
constexpr u32 SCAN_THREADS = 256;
constexpr u32 TRANSFORM_THREADS = 128;

constexpr u32 MAX_TABLES = 4;
// A Huffman table as a file has it: the number of codes of each length, then the symbols.
constexpr u32 TABLE_BYTES = 16 + 256;

// The bits of an image's status word.
constexpr u32 DAMAGED = 1;
constexpr u32 SHORT = 2;
constexpr u32 SURPLUS = 4;
constexpr u32 OUT_OF_STEP = 8;

// A restart interval. It begins a new piece.
struct Interval {
  u32 first_piece, bits;
};

struct Component {
  u64 plane;
  u32 blocks_across, block_count;
  u32 h, v;
  // Its first block's place in an MCU, and in the image's DC values.
  u32 first_slot, first_dc;
  u16 quantization[64];
};

// Offsets count bytes from the start of the input, the zeroed memory or the planes.
struct Image {
  u64 data, intervals, tables;
  u64 coefficients, dc;
  u32 first_chunk, first_tile;
  u32 piece_count, interval_count;
  u32 block_count, interval_mcus, mcus_across, mcu_blocks;
  // The sequence of tables repeats after this many blocks, which may be less than an MCU.
  u32 period, table_count;
  // Three bits for each block of an MCU; and one bit for each table that is an AC table.
  u32 dc_tables, ac_tables, is_ac;
  u32 component_count;
  Component components[4];
};

struct Piece {
  // The state that it was last decoded from, with STARTS_INTERVAL if that is certain.
  u32 entry;
  // The state after it, and above that the number of blocks that end in it.
  u32 exit;
  u32 first_block;
};
