// A progressive scan of AC coefficients (ITU-T T.81, annex G). Once the walk has found the starts
// of a group of blocks, each lane decodes one, and checks it.
#pragma once

#include "ac_walk.cuh"

// The band's first scan. Returns the faults.
INLINE u32 begin_band(const Walk* walk, Start start, short* block) {
  const ProgressiveScan* scan = walk->cursor.scan;
  u32 last = scan->last, low_bit = scan->low_bit;
  u32 position = start.position;
  u32 faults = 0;
  for (u32 next = scan->first; next <= last && !start.is_in_run;) {
    u32 window = window_at(&walk->cursor, position);
    u32 entry = look_up(walk->table, window);
    u32 size = entry >> 5 & 15;
    position += entry & 31;
    next += entry >> 9;
    // A value that does not fit would look like 0 to the later scans.
    if (entry >> 9 == INVALID || (size != 0 && (next > last + 1 || size + low_bit > 15)))
      faults = DAMAGED;
    else if (size != 0)
      block[next - 1] = (short)(value_of(entry, window) * (1 << low_bit));
  }
  return faults;
}

// Moves `count` bits from `position` on into the low end of `bits`. `window` has the first `ready`.
INLINE void gather_bits(const Cursor* cursor, u32 window, u32 ready, u32 count, u32* position,
                        u64* bits) {
  for (;;) {
    u32 taken = min(count, ready);
    *bits = *bits << taken | (u64)window << taken >> 32;
    *position += taken;
    count -= taken;
    if (count == 0) break;
    window = window_at(cursor, *position);
    ready = 32;
  }
}

// Moves each `known` coefficient one `unit` from 0 if its bit is set. The top bit is the first's.
INLINE void apply_corrections(u64 known, u64 bits, int unit, u32* pairs) {
#pragma unroll
  for (u32 first = 0; first < 32; first += 8) {
    if (bits == 0) break;
    u32 own[8];
#pragma unroll
    for (u32 i = 0; i < 8; i++) own[i] = pairs[first + i];
    u32 next = (u32)(bits >> 32);
#pragma unroll
    for (u32 i = 0; i < 16; i++) {
      if ((known >> (2 * first + i) & 1) == 0) continue;
      // A step away from 0 never carries into the other half of the pair.
      u32 step = (u32)unit << i % 2 * 16;
      if (next >> 31) own[i / 2] += own[i / 2] & 0x8000u << i % 2 * 16 ? -step : step;
      next <<= 1;
    }
    bits <<= __popc((u32)(known >> 2 * first) & 0xFFFF);
#pragma unroll
    for (u32 i = 0; i < 8; i++) pairs[first + i] = own[i];
  }
}

// A scan that adds one bit to the band. Returns the faults.
INLINE u32 refine_band(const Walk* walk, Start start, Survey survey, u32* pairs) {
  const Cursor* cursor = &walk->cursor;
  const u8* corrections = corrections_of(walk, threadIdx.x % WARP);
  u32 first = cursor->scan->first;
  int unit = 1 << cursor->scan->low_bit;
  u32 known = __popcll(survey.known);
  u32 position = start.position;
  u32 faults = 0;
  u32 passed = 0;
  u64 bits = 0;
  for (u32 zeros = start.is_in_run ? survey.end : 0; zeros < survey.end;) {
    u32 window = window_at(cursor, position);
    u32 entry = look_up(walk->table, window);
    u32 advance = entry >> 9;
    u32 size = entry >> 5 & 15;
    u32 length = (entry & 31) + (advance >= END_OF_BLOCK ? advance % 16 : 0);
    zeros += advance;
    bool has_target = zeros <= survey.zeros;
    u32 before = has_target ? corrections[zeros] / BIT : known;
    if (advance == INVALID || size > (u32)has_target)
      faults = DAMAGED;
    else if (size != 0)
      ((short*)pairs)[first + before + zeros - 1] =
          (short)(window >> (32 - length) & 1 ? unit : -unit);
    position += length;
    gather_bits(cursor, window << length, 32 - length, before - passed, &position, &bits);
    passed = before;
  }
  gather_bits(cursor, 0, 0, known - passed, &position, &bits);
  // The stores of shorts above must not pass the loads of words below.
  __syncwarp();
  apply_corrections(survey.known, bits << 1 << (63 - known), unit, pairs);
  return faults;
}

// The warp decodes its scan's next `count` blocks, of which `pairs` is the lane's. Returns the
// faults.
template <bool IS_REFINEMENT>
INLINE u32 decode_group(Walk* walk, u32 count, u32* pairs) {
  u32 lane = threadIdx.x % WARP;
  Survey survey = survey_of<IS_REFINEMENT>(walk->cursor.scan, pairs, corrections_of(walk, lane));
  u32 faults = 0;
  Start start = walk_group<IS_REFINEMENT>(walk, count, survey, &faults);
  // A lane past the count has an empty block, which is in a run.
  return faults | (IS_REFINEMENT ? refine_band(walk, start, survey, pairs)
                                 : begin_band(walk, start, (short*)pairs));
}
