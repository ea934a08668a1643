// What the kernels and the host share. `abi.rs` is generated from this.
#pragma once

#include "../../../gpu/types.h"

// A scan loses its stuffing in sections, one for each thread block, with a span for each thread.
constexpr u32 SPAN_BYTES = 64;
constexpr u32 SECTION_BYTES = 16384;

constexpr u32 PIECE_BITS = 512;
// A damaged block that begins in the last piece of a scan is read up to this far past it.
constexpr u32 OVERRUN_BYTES = 64 * 4 + 16;
// The pieces of one thread block.
constexpr u32 CHUNK = 256;
constexpr u32 SCAN_THREADS = 256;
// The sums that a thread of `integrate` takes at once. An image's are padded to this.
constexpr u32 SUMS_EACH = 16;
// What a block of `tabulate` clears.
constexpr u32 CLEARED_BYTES = 32768;
constexpr u32 TRANSFORM_THREADS = 128;
// A tile has a block for each of those threads, so many times.
constexpr u32 TILE_TURNS = 4;
constexpr u32 PREDICT_THREADS = 256;
// The samples of a row that a thread predicts at once. A lossless plane's rows are padded to this.
constexpr u32 PREDICTED_RUN = 8;
// The progressive scans that a thread block decodes at once, a warp each.
constexpr u32 WAVE = 4;
constexpr u32 CHAIN_THREADS = 32 * WAVE;

constexpr u32 MAX_TABLES = 4;
// They come first among a sequential scan's tables.
constexpr u32 MAX_AC_TABLES = 2;
// A Huffman table as a file has it: the number of codes of each length, then the symbols.
constexpr u32 TABLE_BYTES = 16 + 256;

constexpr u32 LOOKUP_BITS = 10;

// A Huffman table, as one thread block makes it. An entry is the bits of code and value (5), of the
// value alone (4), and the coefficients passed (7).
struct alignas(16) Table {
  u16 lookup[1 << LOOKUP_BITS];
  // By length: the first 16-bit window past its codes, and its codes' distance from their symbols.
  u32 limit[17];
  int distance[17];
  u8 symbols[256];
  u32 kind, unused;
};

// A scan's Huffman tables by its next bits. `lookups.cuh` describes the entries.
struct alignas(16) Lookups {
  u16 several[MAX_AC_TABLES][1 << LOOKUP_BITS];
  u16 single[MAX_TABLES][1 << LOOKUP_BITS];
};

// The entries of the longer codes that begin with the same LOOKUP_BITS.
struct LongCodes {
  u16 single[1 << (16 - LOOKUP_BITS)];
};

// What a table's symbols stand for.
constexpr u32 KIND_DC = 0;
constexpr u32 KIND_AC = 1;
constexpr u32 KIND_LOSSLESS = 2;

// The bits of a picture's status word.
constexpr u32 DAMAGED = 1;
constexpr u32 SHORT = 2;
// This one alone loses no pixels.
constexpr u32 STRAY = 4;
constexpr u32 OUT_OF_STEP = 8;
constexpr u32 ODD_MARKERS = 16;

// So many bytes after an interval's last block are no sign of damage.
constexpr u32 STRAY_BYTES = 32;

// A restart interval without its stuffing. It begins a new piece, and zeros fill its last.
struct Interval {
  u32 first_piece, bits;
};

constexpr u32 NO_IMAGE = 0xFFFFFFFF;

// A scan as its file has it. Anything may follow it, and nobody has looked at its bytes.
struct StuffedScan {
  // The address in pinned memory from which it is to be fetched, or 0.
  u64 source;
  // Its place in the input. Both are aligned to 16, and its bytes are those from `begin` to `end`.
  u64 stuffed;
  // Places in the unpacked memory. After its intervals comes one that has only its first piece.
  u64 data, intervals;
  u32 begin, end;
  u32 first_section, interval_count;
  // Its picture's place in the batch, and that of the image which is to be told its pieces.
  u32 picture, image;
};

// What some bytes of a stuffed scan come to.
struct Tally {
  u32 bytes, markers;
  // Those of its bytes that come before its last marker.
  u32 bytes_before_marker;
};

// In a lossless file, each sample counts as a block that has only a DC value.
struct Component {
  // An offset among the planes, or the address of blocks that are kept.
  u64 plane, pitch;
  u32 blocks_across, block_count;
  u32 h, v;
  // Its first block's place in an MCU, and among the image's blocks.
  u32 first_slot, first_block;
  // The rectangle of blocks that the outputs depend on, and its first tile among the image's.
  u32 wanted_left, wanted_top, wanted_across, wanted_count;
  u32 first_tile;
  // In a progressive file, its AC scans, and their place in the input.
  u32 scan_count;
  u64 scans;
  u16 quantization[64];
};

// A sequential or lossless scan, or the whole of any other picture.
// Offsets count bytes from the start of the input, the planes or the unpacked memory, which begins
// as zeros.
struct Image {
  // The tables are in the input, and the others in the unpacked memory.
  u64 data, intervals, tables;
  // For each block a `BlockStart` in a sequential scan, a difference in a lossless one, its DC
  // value in a progressive file, and its coefficients if the host has unpacked it.
  u64 blocks;
  // Its `Lookups`, and then the `LongCodes` of them all.
  u64 lookups;
  // A zero, and then for each component the sum of the DC differences in each piece.
  u64 sums;
  u32 first_chunk, first_tile;
  // The GPU counts the pieces. It leaves none if the scan lacks an interval.
  u32 piece_count, interval_count;
  u32 block_count, interval_mcus, mcus_across, mcu_blocks;
  // The sequence of tables repeats after this many blocks, which may be less than an MCU.
  u32 period, table_count;
  // Three bits for each block of an MCU; and two bits for each table.
  u32 dc_tables, ac_tables, table_kinds;
  // Two bits for each block of an MCU: its component.
  u32 parts, component_count;
  // Whether its planes get the coefficients themselves, with a block in the place of each 128
  // bytes.
  u32 keeps_coefficients;
  // Its picture's place in the batch.
  u32 picture, precision;
  // The predictor is 0 unless the scan is lossless.
  u32 predictor, low_bit;
  Component components[4];
};

struct Piece {
  // The state that it was last decoded from, with STARTS_INTERVAL if that is certain.
  u32 entry;
  // The state after it, and above that the number of blocks that end in it.
  u32 exit;
  u32 first_block;
};

// The entries and exits that a piece has had before, the latest first. Two spare most of the work,
// and more than four none.
constexpr u32 VISITS = 4;
struct alignas(16) Visits {
  u32 entries[VISITS], exits[VISITS];
};

// A block of a sequential scan.
struct BlockStart {
  // The bit of the scan at which its AC codes begin, and the bits of its DC value before that.
  u32 position;
  u16 dc_bits;
  // The sum of its component's DC differences in the piece where it begins, up to its own.
  u16 dc;
};

// One block of an MCU: its number among the picture's in the first MCU, and what is added to that
// for each MCU across and down.
struct Slot {
  u32 first, across, down;
};

// The start of a block that an end-of-band run covers has this bit.
constexpr u32 IN_RUN = 0x80000000;

// Offsets count bytes from its image's `blocks`.
struct ProgressiveScan {
  u64 data, intervals;
  // Of an AC scan: for each of its blocks the bit at which it starts, and its `Table`.
  u64 starts, table;
  // This one counts from its chain's `input`.
  u64 definitions;
  // The words of its data that may be read.
  u32 words, table_count;
  u32 first, last, low_bit, is_refinement;
  u32 mcus_across, mcu_count, mcu_blocks, interval_mcus;
  // Two bits for each slot: its part of the scan, which is also its table.
  u32 parts, unused;
  Slot slots[10];
};

// Progressive scans that depend on each other, and on no others: all DC scans of a picture, or the
// AC scans of one component. Their tables lie one after the other.
struct Chain {
  u64 input, scans, blocks;
  // If it has more than a wave of AC scans: from `blocks` to a mask for each block of a scan, with
  // a bit for each coefficient that is not 0.
  u64 masks;
  u32 scan_count, picture;
  // About how many microseconds it takes.
  u64 duration;
};
