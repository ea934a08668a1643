// Decodes progressive files, whose scans have lost their stuffing in decode.cu.
//
// The bits of a refining scan mean nothing without the earlier scans, so a scan cannot be cut into
// pieces. The rate comes from having thousands in flight. That takes little memory, as finding a
// block's start needs only to know which of its coefficients are not 0.
//
//   walk_chains      has a thread block for each chain. It decodes the DC values, finds where each
//                    block starts in each AC scan, and checks everything;
//   transform_scans  has a thread for each block, which decodes all its scans and does its inverse
//                    DCT.
//
// AC scans are walked a wave at a time. The masks of 32 blocks pass from warp to warp through
// shared memory, so a wave takes about as long as its longest scan.

#include "ac_walk.cuh"
#include "dc_scan.cuh"
#include "tile.cuh"

static_assert(WAVE <= MAX_TABLES, "each scan of a wave has a table");

// The warp walks its scan's next `count` blocks. Each lane notes the `start` of one, and brings its
// `nonzero` bits up to date. Returns the faults.
template <bool IS_REFINEMENT>
INLINE u32 walk_blocks(Walk* walk, u32 count, u64* nonzero, u32* start) {
  const ProgressiveScan* scan = walk->cursor.scan;
  u32 lane = threadIdx.x % WARP;
  Known block = {*nonzero, nullptr};
  Survey survey = survey_of<IS_REFINEMENT>(scan, block.nonzero, corrections_of(walk, lane));
  u32 faults = 0;
  Start own = walk_group<IS_REFINEMENT>(walk, count, survey, &faults);
  if (lane >= count) return faults;
  *start = own.position | (own.is_in_run ? IN_RUN : 0);
  faults |= decode_band<false>(scan, walk->table, walk->cursor.reader, own, &block);
  *nonzero = block.nonzero;
  return faults;
}

// Walks `count` AC scans of one component. `masks` is null if no other wave comes before or after.
// Returns this thread's faults.
INLINE u32 walk_wave(const ProgressiveScan* scans, const Table* tables, u32 count, u8* blocks,
                     u64* masks) {
  __shared__ u64 ring[WAVE][WARP];
  __shared__ Aids aids[WAVE];
  ASSERT(count > 0 && count <= WAVE);
  u32 lane = threadIdx.x % WARP;
  u32 warp = threadIdx.x / WARP;
  const ProgressiveScan* scan = &scans[min(warp, count - 1)];
  Walk walk = {open_scan(scan, blocks), &tables[warp], &aids[warp], 0, 0};
  if (warp < count) {
    begin_walk(&walk);
    for (u32 i = lane; i < sizeof(Table) / 16; i += WARP)
      ((uint4*)(blocks + scan->table))[i] = ((const uint4*)walk.table)[i];
  }

  u32 groups = (scan->mcu_count + WARP - 1) / WARP;
  u32 faults = 0;
  for (u32 round = 0; round + 1 < groups + count; round++) {
    // It wraps around until the warp's turn has come.
    u32 group = round - warp;
    if (warp < count && group < groups) {
      u32 block = group * WARP + lane;
      bool has_mask = masks != nullptr && block < scan->mcu_count;
      u64* nonzero = &ring[group % WAVE][lane];
      u32* start = (u32*)(blocks + scan->starts) + block;
      u32 in_group = min(WARP, scan->mcu_count - group * WARP);
      if (warp == 0) *nonzero = has_mask ? masks[block] : 0;
      faults |= scan->is_refinement ? walk_blocks<true>(&walk, in_group, nonzero, start)
                                    : walk_blocks<false>(&walk, in_group, nonzero, start);
      if (warp == count - 1 && has_mask) masks[block] = *nonzero;
    }
    if (__syncthreads_or(is_fatal(faults))) break;
  }
  return faults;
}

KERNEL(CHAIN_THREADS)
walk_chains(const Chain* chains, const u8* all_input, u8* unpacked) {
  __shared__ ProgressiveScan scans[WAVE];
  __shared__ Table tables[MAX_TABLES];
  Chain chain = chains[blockIdx.x];
  const u8* input = all_input + chain.input;
  const ProgressiveScan* all_scans = (const ProgressiveScan*)(input + chain.scans);
  u8* blocks = unpacked + chain.blocks;
  u64* masks = chain.scan_count > WAVE ? (u64*)(blocks + chain.masks) : nullptr;
  bool is_dc = all_scans->first == 0;

  u32 faults = 0;
  for (u32 done = 0; done < chain.scan_count;) {
    // A DC scan may need all the tables.
    u32 count = is_dc ? 1 : min(WAVE, chain.scan_count - done);
    for (u32 i = 0; i < count; i++) share(&scans[i], &all_scans[done + i]);
    build_tables(tables, input + scans->definitions, is_dc ? scans->table_count : count,
                 0x55 * (is_dc ? KIND_DC : KIND_AC));
    if (!is_dc) {
      faults |= walk_wave(scans, tables, count, blocks, masks);
    } else if (threadIdx.x < WARP) {
      faults |= scans->is_refinement ? decode_dc<true>(scans, tables, blocks)
                                     : decode_dc<false>(scans, tables, blocks);
    }
    if (__syncthreads_or(is_fatal(faults))) break;
    done += count;
  }
  if (faults) atomicOr((u32*)unpacked + chain.picture, faults);
}

// A block for each turn of a tile.
KERNEL(TRANSFORM_THREADS)
transform_scans(const Image* images, u32 count, const u8* input, const u8* unpacked, u8* planes) {
  __shared__ Coefficients all_coefficients[TRANSFORM_THREADS];
  __shared__ Table table;
  __shared__ Plane plane;
  Turns turns = own_turns(images, count, 1);
  if (turns.first >= turns.end) return;
  bool is_ordinary = share_plane(&plane, turns, planes);
  bool is_wanted = turns.first + threadIdx.x < turns.end;
  Block block = wanted_block(&plane, turns.first + threadIdx.x);
  const u8* blocks = unpacked + turns.image->blocks;
  const ProgressiveScan* scans = (const ProgressiveScan*)(input + turns.component->scans);
  Coefficients* own = &all_coefficients[threadIdx.x];
  clear(own);
  // A walk that has met a fault has left starts and tables out.
  bool is_sound = !is_fatal(((const u32*)unpacked)[turns.image->picture]);

  Known known = {0, own->values};
#pragma unroll 1
  for (u32 i = 0; is_sound && i < turns.component->scan_count; i++) {
    const ProgressiveScan* scan = &scans[i];
    // The blocks that only fill MCUs are in no AC scan.
    u32 number = block.y * scan->mcus_across + block.x;
    bool is_coded = is_wanted && block.x < scan->mcus_across && number < scan->mcu_count;
    u32 start = is_coded ? __ldg((const u32*)(blocks + scan->starts) + number) : 0;
    __syncthreads();
    copy_quads(&table, blocks + scan->table, sizeof(Table));
    __syncthreads();
    if (is_coded)
      decode_band<true>(scan, &table, reader_of(scan, blocks), {start & ~IN_RUN, start >= IN_RUN},
                        &known);
  }
  u32 last = last_in_warp(63 - __clzll(known.nonzero | 1));
  if (!is_wanted) return;
  own->values[0] = ((const short*)blocks)[number_of(turns.component, block)];
  finish_block(&plane, is_ordinary, block, own, last);
}
