// The pixel stage for 12-bit and lossless files, whose samples take 16 bits.

#include "../../gpu/types.h"

typedef u16 Sample;
typedef u64 Word;
typedef i64 Wide;

#include "runs.cuh"
// These two read through the runs.
#include "paint.cuh"
#include "resize.cuh"

KERNEL(PAINT_THREADS)
paint_deep(const Descriptor* descriptors, u32 count) { paint_tile(descriptors, count); }

KERNEL(RESIZE_THREADS)
resize_deep(const Descriptor* descriptors, u32 count) { resize_tile(descriptors, count); }
