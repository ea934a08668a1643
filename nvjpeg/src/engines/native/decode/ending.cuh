// What the end of a restart interval tells of its data. The host's decoder has the same rules.
#pragma once

#include "../../../gpu/kernel.cuh"
#include "abi.h"

// The faults of an interval whose last block ends at `position`.
INLINE u32 faults_at_end(u32 position, Ending ending) {
  if (position > ending.bits) return SHORT;
  if (ending.bits - position < 8) return 0;
  u32 used = ending.bits / 8 - (ending.bits - position) / 8;
  u32 content = ending.content_bits / 8;
  bool has_surplus = content > used + STRAY_BYTES;
  bool ends_in_padding = used > content + STRAY_BYTES && ending.bits / 8 > used + STRAY_BYTES;
  return has_surplus ? DAMAGED : ends_in_padding ? SHORT : STRAY;
}
