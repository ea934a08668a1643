// Takes the stuffing and the markers out of scans, as `syntax/entropy.rs` does on the host.
//
// A byte's fate depends only on its two neighbours, so each thread knows what its span comes to.
// Sums of that tell it where to write. A restart interval begins at the piece that its first byte
// would be in without any gaps, moved on by one piece for each marker before it. So intervals never
// overlap, and no thread needs the lengths of earlier ones.
#pragma once

#include "../../../gpu/kernel.cuh"
#include "abi.h"

constexpr u32 SECTION_THREADS = SECTION_BYTES / SPAN_BYTES;
constexpr u32 PIECE_BYTES = PIECE_BITS / 8;
constexpr u32 RST0 = 0xD0;
constexpr u32 EOI = 0xD9;

INLINE const StuffedScan* scan_of_section(const StuffedScan* scans, u32 count, u32 section) {
  return &scans[find_last_in_warp(scans, count, &StuffedScan::first_section, section)];
}

// Copies the scans that lie in pinned memory to their places. A few blocks take all the sections in
// turn, since more would only wait for the bus, in the way of other kernels.
KERNEL(SECTION_THREADS)
fetch(const StuffedScan* scans, u32 count, u32 sections, u8* input) {
  constexpr u32 QUADS = SPAN_BYTES / 16;
  for (u32 section = blockIdx.x; section < sections; section += gridDim.x) {
    StuffedScan scan = *scan_of_section(scans, count, section);
    if (scan.source == 0) continue;
    const u8* from = GLOBAL(const u8, scan.source);
    u8* to = input + scan.stuffed;
    u32 start = (section - scan.first_section) * SECTION_BYTES;
    u32 whole_end = scan.end / 16 * 16;
    uint4 quads[QUADS] = {};
#pragma unroll
    for (u32 i = 0; i < QUADS; i++) {
      u32 at = start + 16 * (i * SECTION_THREADS + threadIdx.x);
      if (at < whole_end) quads[i] = *(const uint4*)(from + at);
    }
    // The memory may end with the scan.
    u32 in_tail = whole_end + threadIdx.x;
    if (in_tail < scan.end && in_tail - start < SECTION_BYTES) to[in_tail] = from[in_tail];
#pragma unroll
    for (u32 i = 0; i < QUADS; i++) {
      u32 at = start + 16 * (i * SECTION_THREADS + threadIdx.x);
      if (at < whole_end) *(uint4*)(to + at) = quads[i];
    }
  }
}

// A bit for each byte of a span that is kept, and for each that is a marker's code.
struct Fates {
  u64 kept, markers;
};

// A bit for each byte of a span that comes before the one at `index`.
INLINE u64 bytes_before(u32 index) { return index < SPAN_BYTES ? (1ull << index) - 1 : ~0ull; }

// Of the span that begins `at` an offset from the scan's place.
INLINE Fates fates_of(const StuffedScan* scan, const u8* input, u32 at) {
  const u8* span = input + scan->stuffed + at;
  u32 end = scan->end;
  if (at >= end) return {0, 0};
  u64 escapes = 0;
  u64 zeros = 0;
#pragma unroll
  for (u32 i = 0; i < SPAN_BYTES; i += 16) {
    uint4 quad = __ldg((const uint4*)(span + (at + i < end ? i : 0)));
    escapes |= (u64)full_bytes(quad) << i;
    zeros |= (u64)full_bytes({~quad.x, ~quad.y, ~quad.z, ~quad.w}) << i;
  }
  u64 own = bytes_before(end - at) & ~bytes_before(at == 0 ? scan->begin : 0);
  escapes &= own;
  zeros &= own;
  u64 after_escape = escapes << 1 | (u64)(at > 0 && __ldg(span - 1) == 0xFF);
  u64 before_zero = zeros >> 1;
  if (at + SPAN_BYTES < end && __ldg(span + SPAN_BYTES) == 0) before_zero |= 1ull << 63;

  u64 stuffed = escapes & before_zero;
  u64 plain = own & ~escapes;
  // Fill bytes before a stuffed one count as a marker, with a code that is never right.
  return {(plain | stuffed) & ~after_escape, ((plain & ~zeros) | stuffed) & after_escape};
}

INLINE Tally tally_of(Fates fates) {
  u64 before_marker = fates.markers == 0 ? 0 : ~0ull >> __clzll(fates.markers);
  return {(u32)__popcll(fates.kept), (u32)__popcll(fates.markers),
          (u32)__popcll(fates.kept & before_marker)};
}

INLINE Tally joined(Tally first, Tally second) {
  return {first.bytes + second.bytes, first.markers + second.markers,
          second.markers ? first.bytes + second.bytes_before_marker : first.bytes_before_marker};
}

INLINE Tally from_earlier_lane(Tally tally, u32 reach) {
  Tally earlier = {__shfl_up_sync(ALL_LANES, tally.bytes, reach),
                   __shfl_up_sync(ALL_LANES, tally.markers, reach),
                   __shfl_up_sync(ALL_LANES, tally.bytes_before_marker, reach)};
  return threadIdx.x % WARP >= reach ? earlier : Tally{0, 0, 0};
}

// The tallies of the block's earlier threads, joined. Sets `total` to those of all.
INLINE Tally tally_before(Tally own, Tally* total) {
  __shared__ Tally warp_totals[SECTION_THREADS / WARP];
#pragma unroll
  for (u32 reach = 1; reach < WARP; reach *= 2) own = joined(from_earlier_lane(own, reach), own);
  // A call just before this one may still be reading the totals.
  __syncthreads();
  if (threadIdx.x % WARP == WARP - 1) warp_totals[threadIdx.x / WARP] = own;
  __syncthreads();

  Tally before_warp = {0, 0, 0};
  *total = before_warp;
#pragma unroll
  for (u32 warp = 0; warp < SECTION_THREADS / WARP; warp++) {
    if (warp == threadIdx.x / WARP) before_warp = *total;
    *total = joined(*total, warp_totals[warp]);
  }
  return joined(before_warp, from_earlier_lane(own, 1));
}

// A thread block does that for one `section` of the batch.
INLINE void tally_section(const StuffedScan* scans, u32 count, u32 section, const u8* input,
                          Tally* tallies) {
  const StuffedScan* scan = scan_of_section(scans, count, section);
  u32 at = (section - scan->first_section) * SECTION_BYTES + threadIdx.x * SPAN_BYTES;
  // No section comes after the last, so nobody asks for its tally.
  if (scan->end - (at - threadIdx.x * SPAN_BYTES) < SECTION_BYTES) return;
  Tally total;
  tally_before(tally_of(fates_of(scan, input, at)), &total);
  if (threadIdx.x == 0) tallies[section] = total;
}

// All threads of a block join the first `count` of `tallies`.
INLINE Tally join_sections(const Tally* tallies, u32 count) {
  Tally own = {0, 0, 0};
  if (count == 0) return own;
  u32 each = (count + SECTION_THREADS - 1) / SECTION_THREADS;
#pragma unroll 1
  for (u32 i = threadIdx.x * each; i < min(count, (threadIdx.x + 1) * each); i++)
    own = joined(own, tallies[i]);
  Tally total;
  tally_before(own, &total);
  return total;
}

// Neighbouring spans share words, so bytes are ORed into zeroed memory.
struct Output {
  u64* word;
  u64 buffer;
  u32 bits;
};

INLINE u32 first_piece_after(Tally tally) {
  return tally.bytes_before_marker / PIECE_BYTES + tally.markers;
}

// For the byte that follows those of `tally`.
INLINE Output output_after(u8* data, Tally tally) {
  u32 at = first_piece_after(tally) * PIECE_BYTES + tally.bytes - tally.bytes_before_marker;
  return {(u64*)data + at / 8, 0, at % 8 * 8};
}

// `bytes` has one to eight, in that many `bits`.
INLINE void put(Output* output, u64 bytes, u32 bits) {
  output->buffer |= bytes << output->bits;
  if (output->bits + bits >= 64) {
    atomicOr(output->word++, output->buffer);
    output->buffer = bytes >> 1 >> (63 - output->bits);
  }
  output->bits = (output->bits + bits) % 64;
}

INLINE void flush(const Output* output) {
  if (output->buffer != 0) atomicOr(output->word, output->buffer);
}

// Notes a marker with this `code` after the bytes of `tally`, which then counts it.
INLINE void end_interval(const StuffedScan* scan, u32 code, Tally* tally, u8* unpacked,
                         Image* images) {
  Interval* interval = (Interval*)(unpacked + scan->intervals) + tally->markers;
  u32 restart = RST0 + tally->markers % 8;
  interval[0].bits = 8 * (tally->bytes - tally->bytes_before_marker);
  *tally = joined(*tally, {0, 1, 0});
  interval[1].first_piece = first_piece_after(*tally);

  bool is_last = tally->markers == scan->interval_count;
  bool ends_scan = code >= 0xC0 && code != 0xFF && code / 8 != RST0 / 8;
  if (is_last ? !ends_scan : code != restart) atomicOr((u32*)unpacked + scan->picture, ODD_MARKERS);
  if (is_last && scan->image != NO_IMAGE)
    images[scan->image].piece_count = first_piece_after(*tally);
}

// A block for each section. Nothing after a scan's last interval is written.
KERNEL(SECTION_THREADS)
unstuff(const StuffedScan* scans, u32 count, const u8* input, const Tally* tallies, u8* unpacked,
        Image* images) {
  const StuffedScan* scan = scan_of_section(scans, count, blockIdx.x);
  u32 section = blockIdx.x - scan->first_section;
  u32 at = section * SECTION_BYTES + threadIdx.x * SPAN_BYTES;
  Fates fates = fates_of(scan, input, at);
  Tally tally = join_sections(tallies + scan->first_section, section);
  Tally total;
  tally = joined(tally, tally_before(tally_of(fates), &total));
  u32 interval_count = scan->interval_count;
  if (at > scan->end || tally.markers >= interval_count) return;

  const u64* words = (const u64*)(input + scan->stuffed + at);
  u8* data = unpacked + scan->data;
  Output output = output_after(data, tally);
#pragma unroll 1
  for (u32 i = 0; (fates.kept | fates.markers) != 0; i++, fates.kept >>= 8, fates.markers >>= 8) {
    u64 word = __ldg(words + i);
    // Bytes are taken a run at a time, and nearly every word is one run.
    for (u32 left = (u32)(fates.kept | fates.markers) & 255; left != 0;) {
      u32 first = __ffs(left) - 1;
      u32 run = __ffs(~((u32)fates.kept >> first & 255 >> first)) - 1;
      u64 bytes = word >> 8 * first;
      left &= ~0u << (first + max(run, 1u));
      if (run > 0) {
        put(&output, bytes & ~0ull >> (64 - 8 * run), 8 * run);
        tally.bytes += run;
        continue;
      }
      flush(&output);
      end_interval(scan, (u8)bytes, &tally, unpacked, images);
      if (tally.markers == interval_count) return;
      output = output_after(data, tally);
    }
  }
  flush(&output);
  // A file may lack its end marker.
  if (scan->end - at < SPAN_BYTES) end_interval(scan, EOI, &tally, unpacked, images);
}
