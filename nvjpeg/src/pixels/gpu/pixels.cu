// The pixel stage for any source of bytes.

#include "../../gpu/types.h"

typedef u8 Sample;
typedef u32 Word;
typedef int Wide;

#include "runs.cuh"
// These two read through the runs.
#include "paint.cuh"
#include "resize.cuh"

KERNEL(PAINT_THREADS)
paint(const Descriptor* descriptors, u32 count) { paint_tile(descriptors, count); }

KERNEL(RESIZE_THREADS)
resize(const Descriptor* descriptors, u32 count) { resize_tile(descriptors, count); }
