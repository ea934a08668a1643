// Turns a lossless scan's differences into samples (ITU-T T.81, annex H).
//
// A sample needs those to its left and above it. So each thread has a row, and works through it one
// run behind the thread above.
#pragma once

#include "../../../gpu/kernel.cuh"
#include "abi.h"

INLINE int prediction_of(u32 predictor, int left, int above, int corner) {
  int prediction = (left + above) >> 1;
  if (predictor == 1) prediction = left;
  if (predictor == 2) prediction = above;
  if (predictor == 3) prediction = corner;
  if (predictor == 4) prediction = left + above - corner;
  if (predictor == 5) prediction = left + ((above - corner) >> 1);
  if (predictor == 6) prediction = above + ((left - corner) >> 1);
  return prediction;
}

INLINE uint4 pack_run(const int* samples, u32 shift, u32 mask) {
  u32 pairs[PREDICTED_RUN / 2];
#pragma unroll
  for (u32 i = 0; i < PREDICTED_RUN / 2; i++)
    pairs[i] = ((u32)samples[2 * i] << shift & mask) | ((u32)samples[2 * i + 1] << shift & mask)
                                                           << 16;
  return {pairs[0], pairs[1], pairs[2], pairs[3]};
}

INLINE void unpack_run(uint4 run, int* samples) {
  u32 pairs[PREDICTED_RUN / 2] = {run.x, run.y, run.z, run.w};
#pragma unroll
  for (u32 i = 0; i < PREDICTED_RUN; i++) samples[i] = pairs[i / 2] >> i % 2 * 16 & 0xFFFF;
}

INLINE void load_run(const u16* row, u32 x, u32 width, int* samples) {
#pragma unroll
  for (u32 i = 0; i < PREDICTED_RUN; i++) samples[i] = row[min(x + i, width - 1)];
}

// The block's threads do the rows from `top` on. The last row's samples also take the place of its
// differences, where the next call finds them.
INLINE void predict_rows(const Image* image, const Component* component, u32 top, u16* differences,
                         u8* plane) {
  __shared__ uint4 handed_down[2][PREDICT_THREADS];
  u32 t = threadIdx.x;
  u32 width = component->blocks_across;
  ASSERT(top < component->block_count / width && component->pitch % sizeof(uint4) == 0);
  u32 rows = min(PREDICT_THREADS, component->block_count / width - top);
  u32 runs = (width + PREDICTED_RUN - 1) / PREDICTED_RUN;
  u32 y = top + min(t, rows - 1);
  u16* row = differences + y * width;
  uint4* out = (uint4*)(plane + y * component->pitch);
  bool begins_interval = y * width % image->interval_mcus == 0;
  u32 predictor = begins_interval ? 1 : image->predictor;

  int left = 1 << (image->precision - image->low_bit - 1);
  int corner = 0;
  for (u32 step = 0; step < runs + rows - 1; step++) {
    // It wraps around until the thread's turn has come.
    u32 run = step - t;
    if (t < rows && run < runs) {
      u32 x = run * PREDICTED_RUN;
      int samples[PREDICTED_RUN];
      int above[PREDICTED_RUN] = {0};
      load_run(row, x, width, samples);
      if (t > 0)
        unpack_run(handed_down[(step + 1) % 2][t - 1], above);
      else if (!begins_interval)
        load_run(row - width, x, width, above);
#pragma unroll
      for (u32 i = 0; i < PREDICTED_RUN; i++) {
        bool begins_row = x + i == 0 && !begins_interval;
        int prediction = begins_row ? above[i] : prediction_of(predictor, left, above[i], corner);
        left = samples[i] = (samples[i] + prediction) & 0xFFFF;
        corner = above[i];
        if (t == PREDICT_THREADS - 1 && x + i < width) row[x + i] = (u16)left;
      }
      handed_down[step % 2][t] = pack_run(samples, 0, 0xFFFF);
      // Damage can give samples beyond the precision, which nothing after this expects.
      out[run] = pack_run(samples, image->low_bit, (1 << image->precision) - 1);
    }
    __syncthreads();
  }
}

// A block for each image.
KERNEL(PREDICT_THREADS)
predict(const Image* images, u8* unpacked, u8* planes) {
  __shared__ Image image;
  share(&image, &images[blockIdx.x]);
  if (image.predictor == 0) return;
  for (u32 c = 0; c < image.component_count; c++) {
    const Component* component = &image.components[c];
    u16* differences = (u16*)(unpacked + image.blocks) + component->first_block;
    u32 height = component->block_count / component->blocks_across;
    for (u32 top = 0; top < height; top += PREDICT_THREADS)
      predict_rows(&image, component, top, differences, planes + component->plane);
  }
}
