// Looks at a whole picture, for the steps that depend on all of it. One block does that, so nothing
// has to be cleared beforehand or joined afterwards.
#pragma once

#include "colors.cuh"

template <typename Visit>
INLINE void for_each_pixel(const Image& image, Visit visit) {
  u64 count = (u64)image.width * image.height;
#pragma unroll 4
  for (u64 index = threadIdx.x; index < count; index += SURVEY_THREADS)
    visit(color_at(image, index));
}

INLINE void find_mean(const Image& image, Survey* survey) {
  __shared__ u64 total;
  if (threadIdx.x == 0) total = 0;
  __syncthreads();
  u64 sum = 0;
  for_each_pixel(image, [&](Color color) { sum += is_gray(image) ? color.c[0] : gray_of(color); });
#pragma unroll
  for (u32 reach = 1; reach < WARP; reach *= 2) sum += __shfl_xor_sync(ALL_LANES, sum, reach);
  if (threadIdx.x % WARP == 0) atomicAdd(&total, sum);
  __syncthreads();
  if (threadIdx.x == 0) survey->mean = (double)total / ((double)image.width * image.height);
}

INLINE void find_extremes(const Image& image, Survey* survey) {
  // Each channel's least sample, and then its least complement of one.
  __shared__ u32 least[6];
  if (threadIdx.x < 6) least[threadIdx.x] = ~0u;
  __syncthreads();
  u32 own[6] = {~0u, ~0u, ~0u, ~0u, ~0u, ~0u};
  for_each_pixel(image, [&](Color color) {
#pragma unroll
    for (int i = 0; i < 6; i++) own[i] = min(own[i], i < 3 ? color.c[i % 3] : ~color.c[i % 3]);
  });
#pragma unroll
  for (int i = 0; i < 6; i++) atomicMin(&least[i], own[i]);
  __syncthreads();
  if (threadIdx.x < 3) {
    survey->lowest[threadIdx.x] = least[threadIdx.x];
    survey->highest[threadIdx.x] = ~least[3 + threadIdx.x];
  }
}

INLINE void find_levels(const Image& image, Survey* survey) {
  static_assert(SURVEY_THREADS >= 3 * 256, "there is a thread for each bin");
  __shared__ u32 counts[3][256];
  u32 channel = threadIdx.x / 256;
  u32 bin = threadIdx.x % 256;
  if (channel < 3) counts[channel][bin] = 0;
  __syncthreads();
  for_each_pixel(image, [&](Color color) {
#pragma unroll
    for (int c = 0; c < 3; c++) atomicAdd(&counts[c][bin_of(color.c[c], image.max)], 1);
  });
  __syncthreads();
  if (channel >= 3) return;

  u64 below = 0;
  u64 total = 0;
  u32 last_count = 0;
#pragma unroll 4
  for (u32 other = 0; other < 256; other++) {
    u32 count = counts[channel][other];
    total += count;
    if (other < bin) below += count;
    if (count > 0) last_count = count;
  }
  u64 step = (total - last_count) / 255;
  if (bin == 0) survey->is_equalized[channel] = step > 0;
  if (step > 0) survey->levels[channel][bin] = min((below + step / 2) / step, (u64)255);
}
