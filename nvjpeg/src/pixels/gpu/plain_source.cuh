// Reads a *plain* source, and gives RGB: planes of bytes that are gray, or JFIF's YCbCr in 4:4:4,
// 4:2:2 or 4:2:0. Their rows begin at multiples of a run and are padded to one, so they are read as
// words.
#pragma once

#include "stage.cuh"

constexpr bool GIVES_ONLY_RGB = true;
constexpr bool HAS_DOT_PRODUCTS = true;

// How a run gets its chroma. The last two are libjpeg's interpolation.
enum Upsampling { GRAY, FULL, REPEATED, BLENDED_ACROSS, BLENDED_BOTH_WAYS };

// The runs of a picture that begin at one column.
struct PlainStrip {
  // The addresses of the first row's samples.
  u64 planes[3];
  u32 luma_pitch, chroma_pitch;
  Upsampling upsampling;
  int row_shift, last_chroma_row;
  // Halved chroma has four samples under the run, and one more to either side unless the picture
  // ends there. These select the first four and the last four of the six, and repeat an edge.
  bool has_before, has_after;
  u32 first_four, last_four;
};

INLINE Upsampling upsampling_of(const Source* source) {
  const Channel* chroma = &source->from[1];
  if (source->from_count == 1) return GRAY;
  if (chroma->across == 1) return FULL;
  ASSERT(chroma->smooth == 0 ||
         chroma->smooth == (SMOOTH_ACROSS | (chroma->down - 1) * SMOOTH_DOWN));
  if (chroma->smooth == 0) return REPEATED;
  return chroma->down == 1 ? BLENDED_ACROSS : BLENDED_BOTH_WAYS;
}

INLINE PlainStrip plain_strip_at(const Source* source, u32 x) {
  const Channel* chroma = &source->from[1];
  PlainStrip strip;
  u32 chroma_x = x >> chroma->across / 2;
  strip.planes[0] = source->from[0].address + x;
  strip.planes[1] = source->from[1].address + chroma_x;
  strip.planes[2] = source->from[2].address + chroma_x;
  strip.luma_pitch = source->from[0].pitch;
  strip.chroma_pitch = chroma->pitch;
  strip.upsampling = upsampling_of(source);
  strip.row_shift = chroma->down / 2;
  strip.last_chroma_row = chroma->height - 1;

  u32 last = min(chroma->width - 1 - chroma_x, 4u);
  strip.has_before = x > 0;
  strip.has_after = last == 4;
  // The places of the samples 1 to 4, of which none is past the last.
  u32 later = last == 4 ? 0x4321 : min(1u, last) | min(2u, last) << 4 | last * 0x1100;
  strip.first_four = later << 8 | (strip.has_before ? 4 : 0);
  strip.last_four = later;
  return strip;
}

// What a run needs of one row of each chroma plane. That is eight samples, or if they are to be
// blended, the first four and the last four of six.
struct Chroma {
  uint2 blue, red;
};

// Loads the `rows` with these numbers. `load` takes the address of a run's samples in one plane.
template <int COUNT, typename Load>
INLINE void load_rows(const PlainStrip* strip, const int* rows, Chroma* chroma, Load load) {
#pragma unroll
  for (int i = 0; i < COUNT; i++) {
    chroma[i].blue = load(row_address(strip->planes[1], rows[i], strip->chroma_pitch));
    chroma[i].red = load(row_address(strip->planes[2], rows[i], strip->chroma_pitch));
  }
}

template <int COUNT>
INLINE void load_chroma(const PlainStrip* strip, const int* rows, Chroma* chroma) {
  auto load_six = [&](u64 address) {
    u32 own = __ldg(GLOBAL(const u32, address));
    u32 before = strip->has_before ? __ldg(GLOBAL(const u8, address) - 1) : 0;
    u32 after = strip->has_after ? __ldg(GLOBAL(const u8, address) + 4) : 0;
    return uint2{__byte_perm(own, before, strip->first_four),
                 __byte_perm(own, after, strip->last_four)};
  };
  auto load_eight = [](u64 address) { return __ldg(GLOBAL(const uint2, address)); };
  auto repeat_four = [](u64 address) {
    u32 own = __ldg(GLOBAL(const u32, address));
    return uint2{__byte_perm(own, 0, 0x1100), __byte_perm(own, 0, 0x3322)};
  };
  auto make_gray = [](u64) { return uint2{0x80808080, 0x80808080}; };
  if (strip->upsampling >= BLENDED_ACROSS)
    load_rows<COUNT>(strip, rows, chroma, load_six);
  else if (strip->upsampling == FULL)
    load_rows<COUNT>(strip, rows, chroma, load_eight);
  else if (strip->upsampling == REPEATED)
    load_rows<COUNT>(strip, rows, chroma, repeat_four);
  else
    load_rows<COUNT>(strip, rows, chroma, make_gray);
}

// Adds `weight` times the blend for pixel `i` of the run: three times its own sample, and the
// nearer of the neighbours.
INLINE int add_blend(int sum, uint2 samples, int i, u32 weight) {
  constexpr u32 SHARES[4] = {0x00000301, 0x00010300, 0x00030100, 0x01030000};
  return add_products(sum, weight * SHARES[i % 4], i < 4 ? samples.x : samples.y);
}

// For each pixel of a run, a word that begins with its blue and its red chroma.
INLINE void upsample(Upsampling upsampling, Chroma near, Chroma far, u32* pairs) {
  // A blend's weights come to 256, so its second byte is the sample.
  constexpr u32 SECOND_BYTES = 0x51;
  if (upsampling == BLENDED_BOTH_WAYS) {
#pragma unroll
    for (int i = 0; i < RUN; i++) {
      int rounding = i % 2 == 0 ? 128 : 112;
      int blue = add_blend(add_blend(rounding, near.blue, i, 48), far.blue, i, 16);
      int red = add_blend(add_blend(rounding, near.red, i, 48), far.red, i, 16);
      pairs[i] = __byte_perm(blue, red, SECOND_BYTES);
    }
  } else if (upsampling == BLENDED_ACROSS) {
#pragma unroll
    for (int i = 0; i < RUN; i++) {
      int rounding = i % 2 == 0 ? 64 : 128;
      int blue = add_blend(rounding, near.blue, i, 64);
      int red = add_blend(rounding, near.red, i, 64);
      pairs[i] = __byte_perm(blue, red, SECOND_BYTES);
    }
  } else {
#pragma unroll
    for (int i = 0; i < RUN / 2; i++) {
      pairs[i] = __byte_perm(near.blue.x, near.red.x, 0x40 + 0x11 * i);
      pairs[RUN / 2 + i] = __byte_perm(near.blue.y, near.red.y, 0x40 + 0x11 * i);
    }
  }
}

// What a `pair` of chroma adds to a colour, rounded. The factors have so many `bits` of fraction.
INLINE int tint_of(u32 pair, int blue, int red, int bits) {
  int start = (1 << (bits - 1)) - 128 * (blue + red);
  return add_low_products(start, halves(blue, red), pair) >> bits;
}

// libjpeg's factors have 16 bits of fraction. These fit a half, and round every sample as those do.
INLINE Run convert(uint2 lumas, const u32* pairs) {
  Run run;
#pragma unroll
  for (int i = 0; i < RUN; i++) {
    int luma = __byte_perm(i < 4 ? lumas.x : lumas.y, 0, 0x4440 + i % 4);
    run.at[i] = {{luma + tint_of(pairs[i], 0, 22971, 14),
                  luma + tint_of(pairs[i], -11277, -23401, 15),
                  luma + tint_of(pairs[i], 29033, 0, 14)}};
  }
  return run;
}

INLINE uint2 load_luma(const PlainStrip* strip, int y) {
  return __ldg(GLOBAL(const uint2, row_address(strip->planes[0], y, strip->luma_pitch)));
}

// Its pixels past the picture's edge mean nothing.
INLINE Run run_at(const PlainStrip* strip, int y) {
  uint2 lumas = load_luma(strip, y);
  int near = y >> strip->row_shift;
  int rows[2] = {near, clamp(near + (y & 1) * 2 - 1, 0, strip->last_chroma_row)};
  Chroma chroma[2] = {};
  if (strip->upsampling == BLENDED_BOTH_WAYS)
    load_chroma<2>(strip, rows, chroma);
  else
    load_chroma<1>(strip, rows, chroma);
  u32 pairs[RUN];
  upsample(strip->upsampling, chroma[0], chroma[1], pairs);
  return convert(lumas, pairs);
}

// A patch that is blended both ways has two rows of chroma, and needs one more to either side.
template <typename Take>
INLINE void read_patch(const PlainStrip* strip, int y, int last_row, Take take) {
  ASSERT(y % 2 == 0);
  bool is_blended_down = strip->upsampling == BLENDED_BOTH_WAYS;
  uint2 lumas[QUAD];
  int rows[QUAD];
#pragma unroll
  for (int line = 0; line < QUAD; line++) {
    lumas[line] = load_luma(strip, min(y + line, last_row));
    int row = is_blended_down ? (y >> 1) + (line - 1) : (y + line) >> strip->row_shift;
    rows[line] = clamp(row, 0, strip->last_chroma_row);
  }
  Chroma chroma[QUAD];
  load_chroma<QUAD>(strip, rows, chroma);
#pragma unroll
  for (int line = 0; line < QUAD; line++) {
    constexpr int FAR[QUAD] = {0, 2, 1, 3};
    u32 pairs[RUN];
    if (is_blended_down)
      upsample(BLENDED_BOTH_WAYS, chroma[1 + line / 2], chroma[FAR[line]], pairs);
    else
      upsample(strip->upsampling, chroma[line], chroma[line], pairs);
    take(line, convert(lumas[line], pairs));
  }
}
