// A warp's place in a progressive scan. All its lanes hold the same.
#pragma once

#include "ending.cuh"
#include "tables.cuh"

struct Cursor {
  const ProgressiveScan* scan;
  const u32* words;
  u32 last_word;
  // The end of the present restart interval, its MCUs that are still to come, and those after it.
  const Ending* end;
  u32 mcus_left, later_mcus;
  u32 position;
};

INLINE void begin_interval(Cursor* cursor) {
  cursor->mcus_left = min(cursor->scan->interval_mcus, cursor->later_mcus);
  cursor->later_mcus -= cursor->mcus_left;
}

INLINE Cursor open_scan(const ProgressiveScan* scan, const u8* input) {
  Cursor cursor;
  cursor.scan = scan;
  cursor.words = (const u32*)(input + scan->data);
  cursor.last_word = scan->bits / 32;
  cursor.end = (const Ending*)(input + scan->ends);
  cursor.later_mcus = scan->mcu_count;
  cursor.position = 0;
  begin_interval(&cursor);
  return cursor;
}

// Damage can lead past the end of the data. What is read there means nothing.
INLINE u32 word_at(const Cursor* cursor, u32 index) {
  return big_endian(__ldg(cursor->words + min(index, cursor->last_word)));
}

// The 32 bits from `position` on.
INLINE u32 window_at(const Cursor* cursor, u32 position) {
  u32 index = position / 32;
  return __funnelshift_l(word_at(cursor, index + 1), word_at(cursor, index), position);
}

// Goes on to the next restart interval. Returns the faults in the way that this one ended.
INLINE u32 end_interval(Cursor* cursor) {
  Ending end = {__ldg(&cursor->end->bits), __ldg(&cursor->end->content_bits)};
  u32 faults = faults_at_end(cursor->position, end);
  cursor->end++;
  cursor->position = end.bits;
  begin_interval(cursor);
  return faults;
}

INLINE u32 overrun_of(const Cursor* cursor) {
  return cursor->position > cursor->scan->bits ? SHORT : 0;
}

// With any other fault, the picture is decoded elsewhere or not at all.
INLINE bool is_fatal(u32 faults) { return (faults & ~STRAY) != 0; }

// The number among the picture's blocks of the one in `slot` of `mcu`.
INLINE u32 block_of(const ProgressiveScan* scan, u32 mcu, u32 slot) {
  const Slot* place = &scan->slots[slot];
  return place->first + mcu % scan->mcus_across * place->across +
         mcu / scan->mcus_across * place->down;
}
