// A block's AC coefficients, kept as the symbols of a sequential scan. Most coefficients are zero,
// so the passes that follow read little, and the lanes of a warp read side by side.
//
// A token has 16 bits: a coefficient, above its *step* from the one before, which is its run and
// one. Sixteen zeros and the end of the block are tokens with a coefficient of zero. At least one
// token of no step follows the last.
#pragma once

#include "../../../gpu/kernel.cuh"
#include "abi.h"

constexpr u32 STEP_BITS = 5;
constexpr u32 LONGEST_STEP = 16;
// An AC coefficient of 8-bit samples is smaller than this, and so fits a token.
constexpr int COEFFICIENT_BOUND = 1024;

INLINE bool has_sequel(u64 four_tokens) { return four_tokens >> 48 != 0; }

// Stores a block's tokens, and calls `visit` with the step and the coefficient of each.
// `coefficients` are TILE_BLOCKS apart. Bit 64 - k of `nonzero` is for coefficient k.
template <typename Visit>
INLINE void store_tokens(const short* coefficients, u64 nonzero, u64* tokens, Visit visit) {
  u64 end_of_block = nonzero == 0 ? 1ull << 63 : (nonzero & -nonzero) >> 1;
  u64 left = (nonzero | end_of_block) & ~1ull;
  u64 four;
  do {
    u32 own[4];
#pragma unroll
    for (int i = 0; i < 4; i++) {
      u32 run = __clz((u32)(left >> 32) | 1 << (32 - LONGEST_STEP));
      u32 step = left == 0 ? 0 : run + 1;
      coefficients += step * TILE_BLOCKS;
      int value = left == 0 ? 0 : *coefficients;
      left <<= step;
      visit(step, value);
      own[i] = value * (1 << STEP_BITS) + step;
    }
    four = (u64)__byte_perm(own[2], own[3], 0x5410) << 32 | __byte_perm(own[0], own[1], 0x5410);
    *tokens = four;
    tokens += TILE_BLOCKS;
  } while (has_sequel(four));
}

// Calls `visit` with the step and the coefficient of each token, and of some of no step. It stops
// early once `wants_more` says no. A long `visit` had better not be unrolled.
template <int UNROLLED, typename Visit, typename WantsMore>
INLINE void visit_tokens(const u64* tokens, Visit visit, WantsMore wants_more) {
  u64 next = __ldg(tokens);
  bool goes_on;
  do {
    u64 four = next;
    goes_on = has_sequel(four);
    tokens += TILE_BLOCKS;
    if (goes_on) next = __ldg(tokens);
#pragma unroll UNROLLED
    for (int i = 0; i < 4; i++) {
      int token = (short)four;
      four >>= 16;
      visit(token & ((1 << STEP_BITS) - 1), token >> STEP_BITS);
    }
  } while (goes_on && wants_more());
}
