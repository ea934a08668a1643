// The steps that run by themselves, from a working image to the next or to the view's own. Each is
// a function that gives one pixel of its output. One launch takes a step for every picture of a
// batch, each with its own kind and parameters.

#include "../store.cuh"
#include "finish.cuh"
#include "neighbours.cuh"
#include "recolor.cuh"
#include "survey.cuh"

INLINE Color make_pixel(const Call& call, const u8* data, u32 x, u32 y) {
  const u8* parameters = data + call.parameters;
  switch (call.step) {
    case STEP_PAD:
      return pad(*(const Pad*)parameters, call.from, x, y);
    case STEP_WARP:
      return warp(*(const Warp*)parameters, call.from, x, y);
    case STEP_PATCH:
      return patch(*(const Patch*)parameters, call.from, x, y);
    case STEP_SHARPEN:
      return sharpen(*(const float*)parameters, call.from, x, y);
    case STEP_BLUR:
      return blur(*(const Blur*)parameters, data, call.from, x, y);
    case STEP_UNSHARP:
      return unsharp(*(const Unsharp*)parameters, call.from, x, y);
  }

  Color color = color_at(call.from, x, y);
  const Survey* survey = global_at<const Survey>(call.survey);
  switch (call.step) {
    case STEP_WINDOW:
      return apply_window(*(const Window*)parameters, color, call.to.max);
    case STEP_RECOLOR:
      return recolor(*(const Recolor*)parameters, data, color);
    case STEP_CONTRAST:
      return blend(color, survey->mean, *(const float*)parameters, call.to.max);
    case STEP_AUTOCONTRAST:
      return stretch(*survey, color, call.to.max);
    case STEP_EQUALIZE:
      return equalize(*survey, color, call.to.max);
    case STEP_OVERLAY:
      return overlay(*(const Overlay*)parameters, data, color, is_gray(call.from), x, y);
    case STEP_ERASE: {
      const Erase& erase = *(const Erase*)parameters;
      if (contains(erase.region, x, y)) return {{erase.color[0], erase.color[1], erase.color[2]}};
      return color;
    }
  }
  ASSERT(call.step == STEP_NONE);
  return color;
}

// MurmurHash3's finalizer.
INLINE u32 scrambled(u32 word) {
  word = (word ^ word >> 16) * 0x85EBCA6B;
  word = (word ^ word >> 13) * 0xC2B2AE35;
  return word ^ word >> 16;
}

// As `Blank` in request/tone.rs.
INLINE void store_blank(const Target* to, const Erasure& erasure, u32 x, u32 y) {
#pragma unroll 1
  for (u32 c = 0; c < to->count; c++) {
    u32 first = scrambled(scrambled(erasure.seed ^ y) + 3 * x + c);
    u32 second = scrambled(~first);
    u32 sum = 0;
#pragma unroll
    for (u32 shift = 0; shift < 32; shift += 8)
      sum += (first >> shift & 0xFF) + (second >> shift & 0xFF);
    float value = erasure.mean[c] + times(erasure.deviation[c], (sum - 1020.0f) / 209.02f);
    if (to->sample_type == TYPE_U8 || to->sample_type == TYPE_U16)
      store_sample(to, c, x, y, sample_of(value, to->sample_type == TYPE_U8 ? 0xFF : 0xFFFF));
    else
      store_float(to->sample_type, address_of(to, c, x, y), value);
  }
}

// A block makes a tile, and a thread every fourth pixel of one of its columns.
KERNEL(STEP_THREADS)
run_step(const Call* calls, u32 count, const u8* data) {
  __shared__ Call call;
  __shared__ Target target;
  share(&call, &calls[find_last_in_warp(calls, count, &Call::first_tile, blockIdx.x)]);
  bool is_last = call.to.address == 0;
  if (is_last) share(&target, (const Target*)(data + call.target));
  u32 tile = blockIdx.x - call.first_tile;
  u32 tiles_across = (call.to.width + STEP_TILE - 1) / STEP_TILE;
  u32 x = tile % tiles_across * STEP_TILE + threadIdx.x % STEP_TILE;
  u32 top = tile / tiles_across * STEP_TILE;
  u32 bottom = min(top + STEP_TILE, call.to.height);
  if (x >= call.to.width) return;

  const Adjustment* adjustments = (const Adjustment*)(data + call.adjustments);
#pragma unroll 1
  for (u32 y = top + threadIdx.x / STEP_TILE; y < bottom; y += STEP_THREADS / STEP_TILE) {
    if (contains(call.erasure.region, x, y)) {
      store_blank(&target, call.erasure, x, y);
      continue;
    }
    Color color = make_pixel(call, data, x, y);
#pragma unroll 1
    for (u32 i = 0; i < call.adjustment_count; i++)
      color = adjust(adjustments[i], color, call.to.max);
    if (is_last)
      store_pixel(&target, x, y, {{(int)color.c[0], (int)color.c[1], (int)color.c[2]}});
    else
      store(call.to, (u64)y * call.to.width + x, color);
  }
}

// A block for each call.
KERNEL(SURVEY_THREADS)
survey(const Call* calls, u32, const u8*) {
  const Call& call = calls[blockIdx.x];
  const Image image = call.from;
  Survey* found = global_at<Survey>(call.survey);
  if (call.step == STEP_CONTRAST) find_mean(image, found);
  if (call.step == STEP_AUTOCONTRAST) find_extremes(image, found);
  if (call.step == STEP_EQUALIZE) find_levels(image, found);
}
