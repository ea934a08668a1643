// Reads a plain source as it is.
#pragma once

#include "plain_source.cuh"

// A function that reads a patch is declared so.
#define READS_RUNS INLINE

typedef PlainStrip Strip;

INLINE Strip strip_at(const Source* source, const u8*, int x) { return plain_strip_at(source, x); }
