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

// A scan that adds one bit to the band. Returns the faults.
INLINE u32 refine_band(const Walk* walk, Start start, u32 last_known, short* block) {
  const ProgressiveScan* scan = walk->cursor.scan;
  u32 last = scan->last;
  int unit = 1 << scan->low_bit;
  u32 position = start.position;
  u32 faults = 0;
  // The zeros that the present symbol still passes, and the value for the last of them.
  u32 zeros = start.is_in_run ? 2 * END_OF_BLOCK : 0;
  int value = 0;
  for (u32 k = scan->first; k <= last && (zeros <= END_OF_BLOCK || k <= last_known); k++) {
    int coefficient = block[k];
    u32 window = window_at(&walk->cursor, position);
    if (zeros == 0) {
      u32 entry = look_up(walk->table, window);
      u32 length = entry & 31;
      zeros = entry >> 9;
      value = value_of(entry, window) * unit;
      if (zeros == INVALID || (entry >> 5 & 15) > 1) faults = DAMAGED;
      if (zeros >= END_OF_BLOCK) {
        length += (zeros - END_OF_BLOCK) % 16;
        zeros = 2 * END_OF_BLOCK;
      }
      position += length;
      window <<= length;
    }
    if (coefficient != 0) {
      if (window >> 31) block[k] = (short)(coefficient + (coefficient < 0 ? -unit : unit));
      position++;
    } else if (--zeros == 0) {
      block[k] = (short)value;
      value = 0;
    }
  }
  return value != 0 ? DAMAGED : faults;
}

// The warp decodes its scan's next `count` blocks, of which `block` is the lane's. Returns the
// faults.
template <bool IS_REFINEMENT>
INLINE u32 decode_group(Walk* walk, u32 count, short* block) {
  u32 lane = threadIdx.x % WARP;
  Survey survey = survey_of<IS_REFINEMENT>(walk->cursor.scan, block, corrections_of(walk, lane));
  __syncwarp();
  u32 faults = 0;
  Start start = walk_group<IS_REFINEMENT>(walk, count, survey, &faults);
  if (lane < count)
    faults |= IS_REFINEMENT ? refine_band(walk, start, survey.last_known, block)
                            : begin_band(walk, start, block);
  return faults;
}
