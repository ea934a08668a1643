// The pixel stage for what nearly every file decodes to.
//
// architecture: compute_61

#include "../../gpu/types.h"

typedef u8 Sample;
typedef u32 Word;
typedef int Wide;

#include "plain_runs.cuh"
// These read through the runs.
#include "paint.cuh"
#include "paint_rows.cuh"
#include "resize.cuh"

KERNEL(PAINT_THREADS)
paint_plain(const Paint* all, u32 count, const u8* data) { paint_tile(all, count, data); }

KERNEL(PAINT_THREADS, 8)
paint_rows_plain(const Paint* all, u32 count, const u8* data) { paint_rows(all, count, data); }

KERNEL(RESIZE_THREADS)
weigh_plain(const Resize* all, u32 count, const u8*) { weigh_axis(all, count); }

KERNEL(RESIZE_THREADS, 4)
resize_across_plain(const Resize* all, u32 count, const u8* data) {
  filter_slabs(all, count, data);
}

KERNEL(RESIZE_THREADS, 4)
resize_down_plain(const Resize* all, u32 count, const u8*) { filter_tile(all, count); }
