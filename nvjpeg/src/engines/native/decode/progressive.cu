// Decodes the scans of progressive files, into the coefficients that `transform` takes.
//
// The bits of a refining scan mean nothing without the coefficients so far, so a scan cannot be cut
// into pieces. The rate comes from having thousands in flight, with a thread block for each chain.
//
// AC scans are taken a wave at a time. Groups of 32 blocks pass from warp to warp through shared
// memory, so a wave takes about as long as its longest scan.

#include "ac_scan.cuh"
#include "dc_scan.cuh"

static_assert(WAVE <= MAX_TABLES, "each scan of a wave has a table");

// The odd number of words keeps the lanes' blocks on different banks.
struct Group {
  u32 pairs[WARP][33];
};

INLINE u32 blocks_in(const ProgressiveScan* scan, u32 number) {
  ASSERT(number * WARP < scan->mcu_count);
  return min(WARP, scan->mcu_count - number * WARP);
}

// Zeros stand for the blocks of a first wave, and for those past the end.
INLINE void load_group(Group* group, const ProgressiveScan* scan, u32 number,
                       const short* coefficients, bool is_new) {
  u32 lane = threadIdx.x % WARP;
  u32 count = blocks_in(scan, number);
  u32 block = block_of(scan, number * WARP + lane, 0);
#pragma unroll 8
  for (u32 i = 0; i < WARP; i++) {
    u32 pair = 0;
    if (!is_new && i < count) {
      const short* from = coefficients + 64 * (u64)__shfl_sync(ALL_LANES, block, i);
      pair = lane == 0 ? (u32)from[1] << 16 : ((const u32*)from)[lane];
    }
    group->pairs[i][lane] = pair;
  }
  __syncwarp();
}

// The DC values are another chain's.
INLINE void store_group(const Group* group, const ProgressiveScan* scan, u32 number,
                        short* coefficients) {
  u32 lane = threadIdx.x % WARP;
  u32 count = blocks_in(scan, number);
  u32 block = block_of(scan, number * WARP + lane, 0);
#pragma unroll 8
  for (u32 i = 0; i < count; i++) {
    short* to = coefficients + 64 * (u64)__shfl_sync(ALL_LANES, block, i);
    u32 pair = group->pairs[i][lane];
    if (pair != 0 && lane == 0) to[1] = (short)(pair >> 16);
    if (pair != 0 && lane != 0) ((u32*)to)[lane] = pair;
  }
}

// Decodes `count` AC scans of one component. Returns this thread's faults.
INLINE u32 decode_wave(const ProgressiveScan* scans, const Table* tables, u32 count, bool is_first,
                       const u8* input, short* coefficients) {
  __shared__ Group ring[WAVE];
  __shared__ Aids aids[WAVE];
  ASSERT(count > 0 && count <= WAVE);
  u32 lane = threadIdx.x % WARP;
  u32 warp = threadIdx.x / WARP;
  const ProgressiveScan* scan = &scans[min(warp, count - 1)];
  Walk walk = {open_scan(scan, input), &tables[warp], &aids[warp], 0, 0};
  if (warp < count) begin_walk(&walk);

  u32 groups = (scan->mcu_count + WARP - 1) / WARP;
  u32 faults = 0;
  for (u32 round = 0; round < groups + count; round++) {
    // These wrap around until their turn has come. The first warp has the least to decode, as a
    // rule, so it also moves the groups.
    u32 finished = round - count;
    u32 number = round - warp;
    if (warp == 0 && finished < groups)
      store_group(&ring[finished % WAVE], scan, finished, coefficients);
    if (warp < count && number < groups) {
      Group* group = &ring[number % WAVE];
      if (warp == 0) load_group(group, scan, number, coefficients, is_first);
      u32 blocks = blocks_in(scan, number);
      u32* own = group->pairs[lane];
      faults |= scan->is_refinement ? decode_group<true>(&walk, blocks, own)
                                    : decode_group<false>(&walk, blocks, own);
    }
    if (__syncthreads_or(is_fatal(faults))) break;
  }
  return faults;
}

KERNEL(CHAIN_THREADS)
unpack_chains(const Chain* chains, const u8* all_input, u8* zeroed) {
  __shared__ ProgressiveScan scans[WAVE];
  __shared__ Table tables[MAX_TABLES];
  Chain chain = chains[blockIdx.x];
  const u8* input = all_input + chain.input;
  const ProgressiveScan* all_scans = (const ProgressiveScan*)(input + chain.scans);
  short* coefficients = (short*)(zeroed + chain.coefficients);
  bool is_dc = all_scans->first == 0;

  u32 faults = 0;
  for (u32 done = 0; done < chain.scan_count;) {
    // A DC scan may need all the tables.
    u32 count = is_dc ? 1 : min(WAVE, chain.scan_count - done);
    for (u32 i = 0; i < count; i++) share(&scans[i], &all_scans[done + i]);
    build_tables(tables, input + scans->tables, is_dc ? scans->table_count : count,
                 0x55 * (is_dc ? KIND_DC : KIND_AC));
    if (!is_dc) {
      faults |= decode_wave(scans, tables, count, done == 0, input, coefficients);
    } else if (threadIdx.x < WARP) {
      faults |= scans->is_refinement ? decode_dc<true>(scans, tables, input, coefficients)
                                     : decode_dc<false>(scans, tables, input, coefficients);
    }
    if (__syncthreads_or(is_fatal(faults))) break;
    done += count;
  }
  if (faults) atomicOr((u32*)zeroed + chain.picture, faults);
}
