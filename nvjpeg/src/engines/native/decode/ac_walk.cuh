// Finds where each block of a progressive AC scan begins.
//
// This is the serial part, so it does as little as it can for each symbol. A symbol's run counts
// only coefficients that are still 0, and each other one that it passes has a correction bit. So
// the walk needs no values, only the number of corrections before each zero. All lanes walk
// together.
#pragma once

#include "cursor.cuh"

constexpr u32 TAPE_BITS = 512;

// On the tape, this stands for an entry that has not been looked up. It takes no bits, and ends the
// loop over a block's symbols, which then needs only one branch.
constexpr u32 UNKNOWN = (INVALID - 1) << 9;
// The odd number of words keeps the lanes on different banks.
constexpr u32 CORRECTIONS_PITCH = 68;

// A warp's shared memory.
struct Aids {
  // The table's entry for each position from the tape's start on. The one past the end is unknown.
  u16 tape[TAPE_BITS + 2];
  // For each lane's block, the nonzero coefficients before its first, second, ... zero. The walk
  // also reads past a block's last symbol, and does not use what it finds there.
  u8 corrections[WARP * CORRECTIONS_PITCH + INVALID + 1];
};

struct Walk {
  Cursor cursor;
  const Table* table;
  Aids* aids;
  u32 tape_start;
  // The blocks that an end-of-band run still covers.
  u32 run;
};

INLINE u8* corrections_of(const Walk* walk, u32 block) {
  return walk->aids->corrections + block * CORRECTIONS_PITCH;
}

// What the walk needs to know about a block's band.
struct Survey {
  // The coefficients that are not 0, and the last of them.
  u32 known, last_known;
  // Its symbols end when they have passed this many zeros.
  u32 end;
};

template <bool IS_REFINEMENT>
INLINE Survey survey_of(const ProgressiveScan* scan, const short* block, u8* corrections) {
  u32 last = scan->last;
  Survey survey = {0, 0, last - scan->first + 1};
  if (IS_REFINEMENT) {
    u32 zeros = 0;
#pragma unroll 8
    for (u32 k = scan->first; k <= last; k++) {
      if (block[k] == 0) {
        corrections[++zeros] = (u8)survey.known;
      } else {
        survey.known++;
        survey.last_known = k;
      }
    }
    // Corrections after the last zero take one more symbol.
    survey.end = zeros + (survey.last_known == last);
  }
  return survey;
}

INLINE void fill_tape(Walk* walk, u32 position) {
  u32 lane = threadIdx.x % WARP;
  u32 words[TAPE_BITS / 32 + 1];
#pragma unroll
  for (u32 i = 0; i <= TAPE_BITS / 32; i++) words[i] = word_at(&walk->cursor, position / 32 + i);
  walk->tape_start = position / 32 * 32;
  __syncwarp();
#pragma unroll
  for (u32 i = 0; i < TAPE_BITS / 32; i++) {
    u32 window = __funnelshift_l(words[i + 1], words[i], lane);
    u32 entry = walk->table->lookup[window >> (32 - LOOKUP_BITS)];
    walk->aids->tape[32 * i + lane] = entry != 0 ? entry : UNKNOWN;
  }
  if (lane == 0) walk->aids->tape[TAPE_BITS] = UNKNOWN;
  __syncwarp();
}

// Puts the entry at `position` on the tape: it is past the end, or its code is long.
INLINE void make_known(Walk* walk, u32 position) {
  if (position - walk->tape_start >= TAPE_BITS) return fill_tape(walk, position);
  u32 entry = look_up(walk->table, window_at(&walk->cursor, position));
  __syncwarp();
  if (threadIdx.x % WARP == 0) walk->aids->tape[position - walk->tape_start] = (u16)entry;
  __syncwarp();
}

// Walks one block from `start`. Returns the bits of its symbols, without the corrections.
template <bool IS_REFINEMENT>
INLINE u32 walk_block(Walk* walk, u32 start, u32 end, const u8* corrections) {
  u32 bits = 0, zeros = 0, position = start, entry;
  for (;;) {
    u32 origin = start - walk->tape_start;
    u32 offset, next = position - walk->tape_start;
    do {
      offset = next;
      entry = walk->aids->tape[min(offset, TAPE_BITS)];
      bits += entry & 31;
      zeros += entry >> 9;
      next = origin + bits + (IS_REFINEMENT ? corrections[zeros] : 0);
    } while (zeros < end);
    position = walk->tape_start + offset;
    if (entry != UNKNOWN) break;
    zeros -= UNKNOWN >> 9;
    make_known(walk, position);
  }
  // The symbol that ends a band may have up to 14 bits after it, which count more such blocks.
  u32 run_bits = (entry >> 9) - END_OF_BLOCK;
  if (run_bits >= 1 && run_bits <= 14) {
    u32 window = window_at(&walk->cursor, position + (entry & 31));
    walk->run = (1 << run_bits) + (window >> (32 - run_bits)) - 1;
    bits += run_bits;
  }
  return bits;
}

struct Start {
  u32 position;
  // Whether the block has no symbols of its own.
  bool is_in_run;
};

// Walks `count` blocks, of which each lane has surveyed one. Returns the start of the lane's own.
template <bool IS_REFINEMENT>
INLINE Start walk_group(Walk* walk, u32 count, Survey survey, u32* faults) {
  u32 lane = threadIdx.x % WARP;
  Cursor* cursor = &walk->cursor;
  u32 known_through = warp_sum_through(survey.known);
  u32 known_before = known_through - survey.known;
  u32 facts = known_before << 8 | survey.end;

  // The position without the corrections of the group's earlier blocks. A run does not move it.
  u32 base = cursor->position;
  Start start = {0, true};
  for (u32 block = 0; block < count;) {
    if (lane >= block) start = {base + known_before, walk->run > 0};
    u32 taken = 1;
    if (walk->run > 0) {
      taken = min(walk->run, min(count - block, cursor->mcus_left));
      walk->run -= taken;
    } else {
      u32 own = IS_REFINEMENT ? __shfl_sync(ALL_LANES, facts, block) : facts;
      base += walk_block<IS_REFINEMENT>(walk, base + (own >> 8), own & 255,
                                        corrections_of(walk, block));
    }
    block += taken;
    cursor->mcus_left -= taken;
    if (cursor->mcus_left == 0) {
      u32 known = __shfl_sync(ALL_LANES, known_through, block - 1);
      cursor->position = base + known;
      *faults |= end_interval(cursor);
      base = cursor->position - known;
      walk->run = 0;
    }
  }
  cursor->position = base + __shfl_sync(ALL_LANES, known_through, count - 1);
  *faults |= overrun_of(cursor);
  return start;
}
