// The pixel stage for what nearly every file decodes to.

#include "../../gpu/types.h"

typedef u8 Sample;
typedef u32 Word;
typedef int Wide;

#include "plain_runs.cuh"
// These two read through the runs.
#include "paint.cuh"
#include "resize.cuh"

KERNEL(PAINT_THREADS)
paint_plain(const Descriptor* descriptors, u32 count) { paint_tile(descriptors, count); }

KERNEL(RESIZE_THREADS)
resize_plain(const Descriptor* descriptors, u32 count) { resize_tile(descriptors, count); }
