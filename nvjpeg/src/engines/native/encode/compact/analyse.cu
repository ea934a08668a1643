// All about a picture that is the same at every quality, as `Analysis` in `software/compact` has
// it.
//
//   find_traits      copies each block of luma, and says what it is like;
//   weigh_blocks     says how much an error shows there, by its traits and its neighbours';
//   downsample       makes the subsampled chroma.
//
// fused multiply-add: no

#include "../words.cuh"
#include "picture.cuh"

INLINE float sum_of(const float* values, int count) {
  float sum = values[0];
#pragma unroll
  for (int i = 1; i < count; i++) sum += values[i];
  return sum;
}

// Returns its subject, if this thread has a block.
INLINE const Subject* find_block(const Subject* subjects, u32 count, Place* place) {
  const Subject* subject =
      &subjects[find_last_in_warp(subjects, count, &Subject::first_group, blockIdx.x)];
  u32 number = (blockIdx.x - subject->first_group) * GROUP_BLOCKS + threadIdx.x;
  u32 across = blocks_across(&subject->pixels);
  *place = {number % across, number / across};
  return place->y < blocks_down(&subject->pixels) ? subject : nullptr;
}

INLINE u32 block_index(const Pixels* pixels, u32 x, u32 y) {
  return pixels->first_block + y * blocks_across(pixels) + x;
}

// Eight pixels from `left` in row `y`. Those past the edge repeat it.
INLINE void load_given(const Given* given, int width, int left, u32 y, u32* row) {
  auto row_of = [&](u32 channel) {
    return GLOBAL(const u8, given->addresses[channel] + y * given->pitches[channel]);
  };
  const u8* first = row_of(0) - given->selector % 16 + 3 * left;
  if (given->step == 3 && has_whole_words(first, 24, 3 * (width - left))) {
    u32 words[7] = {};
    load_words<6>(first, words);
#pragma unroll
    for (u32 x = 0; x < 8; x++)
      row[x] =
          __byte_perm(words[3 * x / 4], words[3 * x / 4 + 1], given->selector + 3 * x % 4 * 0x111);
    return;
  }
#pragma unroll
  for (int x = 0; x < 8; x++) {
    u32 offset = min(left + x, width - 1) * given->step;
    row[x] = __ldg(row_of(0) + offset) | __ldg(row_of(1) + offset) << 8 |
             __ldg(row_of(2) + offset) << 16;
  }
}

KERNEL(GROUP_BLOCKS)
find_traits(const Subject* subjects, u32 count, Figures figures, u32* copies, Traits* all_traits) {
  Place place;
  const Subject* subject = find_block(subjects, count, &place);
  if (!subject) return;
  const Pixels pixels = subject->pixels;
  const Given given = subject->given;
  float sums[3][8] = {}, squares[3][8] = {};
  float texture = 0, calmness = 0;
#pragma unroll 1
  for (u32 half = 0; half < 2; half++) {
    float steps[8] = {}, above[8] = {};
#pragma unroll 1
    for (u32 line = 0; line < 4; line++) {
      u32 y = 8 * place.y + 4 * half + line;
      u32 row[8];
      load_given(&given, pixels.width, 8 * place.x, min(y, pixels.height - 1), row);
      uint4* copy = (uint4*)(copies + row_index(&pixels, y)) + 2 * place.x;
      copy[0] = {row[0], row[1], row[2], row[3]};
      copy[1] = {row[4], row[5], row[6], row[7]};
#pragma unroll
      for (u32 x = 0; x < 8; x++) {
        Three components = to_ycbcr(colors_of(row[x]));
#pragma unroll
        for (u32 i = 0; i < 3; i++) {
          sums[i][x] += components.of[i];
          squares[i][x] += components.of[i] * components.of[i];
        }
        float luma = components.of[0];
        float up = line == 0 ? 0 : fabsf(luma - above[x]);
        above[x] = luma;
        steps[x] += fabsf(luma - above[x - (x % 4 > 0)]) + up;
      }
    }
#pragma unroll
    for (u32 side = 0; side < 2; side++) {
      float quarter = sum_of(steps + 4 * side, 4) / 24.0f;
      texture += quarter;
      calmness += 1.0f / (quarter + figures.floors[0]);
    }
  }
  float means[3], contrasts[3];
#pragma unroll
  for (u32 i = 0; i < 3; i++) {
    means[i] = sum_of(sums[i], 8) / 64.0f;
    contrasts[i] = 0.8f * sqrtf(fmaxf(sum_of(squares[i], 8) / 64.0f - means[i] * means[i], 0.0f));
  }
  all_traits[block_index(&pixels, place.x, place.y)] = {
      {means[0], means[1], means[2]},
      texture / 4.0f,
      4.0f / calmness,
      {contrasts[0], contrasts[1] + contrasts[2]}};
}

KERNEL(GROUP_BLOCKS)
weigh_blocks(const Subject* subjects, u32 count, Figures figures, const Traits* all_traits,
             Sensitivity* sensitivities) {
  Place place;
  const Subject* subject = find_block(subjects, count, &place);
  if (!subject) return;
  const Pixels pixels = subject->pixels;
  u32 index = block_index(&pixels, place.x, place.y);
  Traits traits = all_traits[index];
  const float* floors = figures.floors;
  float luma = traits.means[0], blue = traits.means[1], red = traits.means[2];
  float calmness = 0, relief = 0;
#pragma unroll
  for (int i = 0; i < 9; i++) {
    u32 x = clamp(place.x + i % 3 - 1, 0, blocks_across(&pixels) - 1);
    u32 y = clamp(place.y + i / 3 - 1, 0, blocks_down(&pixels) - 1);
    const Traits* other = &all_traits[block_index(&pixels, x, y)];
    calmness += 1.0f / (other->texture + floors[1]);
    relief += fabsf(other->means[0] - luma);
  }
  const float features[10] = {
      rough_log2(traits.calmest_texture) - 2.5f,
      -rough_log2(calmness / 9.0f) - 2.5f,
      rough_log2(traits.contrast[0] + floors[2]) - 3.5f,
      rough_log2(traits.contrast[1] + floors[3]) - 2.5f,
      rough_log2(relief / 9.0f + floors[4]) - 4.0f,
      luma / 64.0f,
      rough_log2(luma + 128.0f + floors[5]) - 7.0f,
      blue / 32.0f,
      red / 32.0f,
      (fabsf(blue) + fabsf(red)) / 32.0f - 0.5f,
  };
#pragma unroll
  for (u32 i = 0; i < 6; i++) {
    float sum = 0;
#pragma unroll
    for (u32 j = 0; j < 10; j++) sum += figures.masking[i / 2][i % 2][j] * features[j];
    sensitivities[index].exponents[i / 2][i % 2] = sum;
  }
}

KERNEL(GROUP_BLOCKS)
downsample(const Subject* subjects, u32 count, const u32* copies, u16* planes) {
  const Subject* subject =
      &subjects[find_last_in_warp(subjects, count, &Subject::first_strip, blockIdx.x)];
  const Pixels pixels = subject->pixels;
  const Plane plane = subject->subsampled;
  const Filter across = subject->filters[0], down = subject->filters[1];
  u32 strips_across = (plane.axes[0].samples + GROUP_BLOCKS - 1) / GROUP_BLOCKS;
  u32 x = (blockIdx.x - subject->first_strip) % strips_across * GROUP_BLOCKS + threadIdx.x;
  u32 top = (blockIdx.x - subject->first_strip) / strips_across * STRIP_ROWS;
  if (x >= row_length(&plane)) return;
  // The last sample is repeated to fill its block.
  u32 left = min(x, plane.axes[0].samples - 1) << plane.axes[0].shift;
  const u32* copy = copies + row_index(&pixels, 0);
  u32 columns[4];
#pragma unroll
  for (u32 i = 0; i < 4; i++) columns[i] = clamp(left + across.offsets[i], 0, pixels.width - 1);
  // Red and blue share a word, and green is the rest of the whole pixels' sum.
  auto filtered_row = [&](int y) {
    const u32* row = copy + (u32)clamp(y, 0, pixels.height - 1) * (8 * blocks_across(&pixels));
    u32 four[4];
#pragma unroll
    for (u32 i = 0; i < 4; i++) four[i] = __ldg(row + columns[i]);
    auto filtered = [&](u32 mask) {
      return across.weights[0] * ((four[0] & mask) + (four[3] & mask)) +
             across.weights[1] * ((four[1] & mask) + (four[2] & mask));
    };
    return uint2{filtered(0xFF00FF), filtered(~0u)};
  };

  uint2 rows[4] = {};
#pragma unroll 2
  for (u32 y = top; y < min(top + STRIP_ROWS, plane.axes[1].samples); y++) {
    // Where it is interpolated, half of a sample's rows were those of the one above.
    bool follows = y > top && plane.axes[1].is_interpolated;
    auto row_for = [&](u32 tap) {
      return filtered_row((y << plane.axes[1].shift) + down.offsets[tap]);
    };
    rows[0] = follows ? rows[1] : row_for(0);
    rows[2] = follows ? rows[3] : row_for(2);
    rows[1] = row_for(1);
    rows[3] = row_for(3);
    u32 red_and_blue =
        down.weights[0] * (rows[0].x + rows[3].x) + down.weights[1] * (rows[1].x + rows[2].x);
    u32 all = down.weights[0] * (rows[0].y + rows[3].y) + down.weights[1] * (rows[1].y + rows[2].y);
    // With this added, no sum is negative.
    constexpr u32 BIAS = 1 << 14;
    u32 green = ((all - red_and_blue) >> 8) + BIAS;
    red_and_blue += BIAS << 16 | BIAS;
    auto mean = [](u32 sum) { return (float)(int)((sum & 0xFFFF) - BIAS) / 64.0f; };
    Three components = to_ycbcr({{mean(red_and_blue), mean(green), mean(red_and_blue >> 16)}});
    auto half = [&](u32 i) {
      return half_word_of(nearest(clamp_float(components.of[i], -128.0f, 127.5f) * PLANE_SCALE));
    };
    plane_row(planes, &plane, 1, y)[x] = half(1);
    plane_row(planes, &plane, 2, y)[x] = half(2);
  }
}
