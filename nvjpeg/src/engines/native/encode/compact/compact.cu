// Chooses the tables and the coefficients of compact files, with the very arithmetic of
// `software/compact`. The host takes the chromas through these steps first, and then luma:
//
//   quantize_blocks  keeps the spectra of a sample of each part's blocks;
//   fit_steps        fits a step to each frequency of those;
//   quantize_blocks  counts the symbols that some of them get, which tells what each costs;
//   quantize_blocks  writes the values of all blocks, and the chroma that a decoder will have.
//
// Before those, `weigh_losses` may tell what subsampling would lose.
//
// fused multiply-add: no

#include "../sample.cuh"
#include "tables.cuh"

// How often a clipped block is quantized again, with the overshoot that the last time gave it.
constexpr u32 CLIPPED_ROUNDS = 2;
constexpr float PARTS_PER_BIT = 256.0f;

INLINE Place place_of(u32 number) {
  return {number % part.blocks_across, number / part.blocks_across};
}

INLINE Place sampled_place(u32 index) {
  return place_of(sampled(index, part.sample_blocks, part.blocks_across * part.blocks_down));
}

// Each part has so many `groups`, and the blocks of luma. It adds to its word of `losses`.
KERNEL(GROUP_BLOCKS)
weigh_losses(const Part* parts, u32 groups, Figures figures, const u32* copies,
             const Sensitivity* sensitivities, const u16* subsampled, u64* losses) {
  set_positions();
  share(&part, &parts[blockIdx.x / groups]);
  u32 index = blockIdx.x % groups * GROUP_BLOCKS + threadIdx.x;
  if (index >= part.sample_blocks) return;
  Place place = sampled_place(index);
#pragma unroll 1
  for (u32 y = 0; y < 8; y++) {
    u32 row[8];
    float blue[8], red[8];
    load_row(copies, &part.pixels, place, y, row);
    upsample_row(subsampled, &part.subsampled, place, y, blue, red);
#pragma unroll
    for (u32 x = 0; x < 8; x++)
      own_sample(x, y) =
          chroma_of(row[x], part.component) - (part.component == 1 ? blue[x] : red[x]);
  }
  forward_dct();
  Factors factors = factors_of(sensitivities, place, 0, 0);
  float worth = 0;
#pragma unroll 4
  for (u32 at = 0; at < 64; at++) {
    float gain = part.for_values[at] * factor_at(factors, part.highness[at]) * own(at) * own(at);
    worth += gain * gain / (gain + figures.lost_value_bits);
  }
  atomicAdd(&losses[blockIdx.x / groups],
            (u64)(fminf(worth, figures.most_lost_bits) * PARTS_PER_BIT));
}

INLINE void keep_sampled(float* column, Factors factors, float free_direction) {
  bool is_plain = true;
#pragma unroll 4
  for (u32 at = 0; at < 64; at++) {
    column[at * part.sample_blocks] = own(at);
    is_plain &= at == 0 || fabsf(own(at)) < 1.0f;
  }
  column[LOW_FACTOR * part.sample_blocks] = factors.low;
  column[HIGH_FACTOR * part.sample_blocks] = factors.high;
  column[IS_PLAIN * part.sample_blocks] = is_plain;
  column[FREE_DIRECTION * part.sample_blocks] = free_direction;
}

INLINE void write_block(uint4* blocks, Place place) {
  uint4* block = blocks + 8 * (part.first_output + (u64)place.y * part.output_pitch + place.x);
  auto pair = [](u32 at) { return __byte_perm(own_value(at), own_value(at + 1), 0x5410); };
#pragma unroll
  for (u32 at = 0; at < 64; at += 8)
    block[at / 8] = {pair(at), pair(at + 2), pair(at + 4), pair(at + 6)};
}

// Rounds and clamps the block's chroma, as a decoder does.
INLINE void keep_decoded(u16* decoded, Place place) {
  dequantize();
  inverse_dct();
  u32 height = min(part.decoded.axes[1].samples - 8 * place.y, 8u);
#pragma unroll 1
  for (u32 y = 0; y < height; y++) {
    auto half = [&](u32 x) {
      return half_word_of(nearest(clamp_float(own_sample(x, y), -128.0f, 127.0f)) * PLANE_SCALE);
    };
    auto pair = [&](u32 x) { return half(x + 1) << 16 | half(x); };
    ((uint4*)plane_row(decoded, &part.decoded, part.component, 8 * place.y + y))[place.x] = {
        pair(0), pair(2), pair(4), pair(6)};
  }
}

// It writes blocks with the groups of the parts. For another `task`, each part has so many
// `groups`.
KERNEL(GROUP_BLOCKS, 11)
quantize_blocks(const Part* parts, u32 count, u32 task, u32 groups, Figures figures,
                const u32* copies, const Sensitivity* sensitivities, const u16* subsampled,
                u16* decoded, float* samples, Fit* fits, uint4* blocks) {
  u32 found = task == WRITES_BLOCKS
                  ? find_last_in_warp(parts, count, &Part::first_group, blockIdx.x)
                  : blockIdx.x / groups;
  set_positions();
  if (task != KEEPS_SAMPLE) set_costs(figures, &fits[found], task == WRITES_BLOCKS);
  share(&part, &parts[found]);
  u32 index =
      (task == WRITES_BLOCKS ? blockIdx.x - part.first_group : blockIdx.x % groups) * GROUP_BLOCKS +
      threadIdx.x;
  if (task == COUNTS_SYMBOLS)
    index *= (part.sample_blocks + CODED_SAMPLE_BLOCKS - 1) / CODED_SAMPLE_BLOCKS | 1;
  if (index >= (task == WRITES_BLOCKS ? part.blocks_across * part.blocks_down : part.sample_blocks))
    return;
  Place place = task == WRITES_BLOCKS ? place_of(index) : sampled_place(index);

  bool is_chroma = part.component > 0;
  const Axis* axes = part.decoded.axes;
  Factors factors = factors_of(sensitivities, place, is_chroma ? axes[0].shift : 0,
                               is_chroma ? axes[1].shift : 0);
  Extremes extremes = {0, 0};
  if (is_chroma) {
    load_chroma(copies, subsampled, place);
  } else {
    extremes = load_luma(figures, copies, decoded, place);
  }
  float free_direction = (extremes.white == ALL_SAMPLES) - (extremes.black == ALL_SAMPLES);
  bool is_clipped = (extremes.white | extremes.black) != 0 && free_direction == 0;
  float luma[64];
#pragma unroll 1
  for (u32 at = 0; at < (is_clipped ? 64 : 0); at++) luma[at] = own(at);
  forward_dct();
  if (is_clipped) {
    make_sparse(figures, luma, extremes);
    factors = {factors.low * figures.clipped_weight, factors.high * figures.clipped_weight};
  } else if (free_direction != 0) {
#pragma unroll 1
    for (u32 at = 0; at < 64; at++) own(at) = at == 0 ? 1020.0f * free_direction - 4.0f : 0;
  }
  if (task == KEEPS_SAMPLE)
    return keep_sampled(samples + part.first_sampled + index, factors, free_direction);

#pragma unroll 1
  for (u32 round = 0;; round++) {
    choose_values(figures, factors, free_direction);
    if (!is_clipped || round == CLIPPED_ROUNDS) break;
    dequantize();
    project(luma, extremes);
  }
  if (task == COUNTS_SYMBOLS) {
    atomicAdd(&fits[found].total, count_symbols(fits[found].counts));
    return;
  }
  write_block(blocks, place);
  if (is_chroma) keep_decoded(decoded, place);
}
