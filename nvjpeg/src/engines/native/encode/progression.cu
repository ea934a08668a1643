// Progressive files, from the tiles of encode.cu's `quantize`. All the scans of all the pictures
// are coded at once, with a thread block for each piece.
//
//   count_pieces    counts the symbols within blocks, and notes where each block's end;
//   find_runs       finds the end-of-band runs between them, and counts their symbols;
//                   (fit.cu's `fit_tables` then makes the tables)
//   measure_pieces  finds where each block's bits begin in its piece;
//   place_pieces    finds where each piece's begin, and claims room for the scan;
//   emit_pieces     writes them there.

#include "bands.cuh"
#include "place.cuh"

static_assert(RUN_PIECES <= TILE_BLOCKS, "a thread looks at each");

// Codes this thread's block of a piece whose runs have been found. Returns its turn.
template <typename Sink>
INLINE u32 put_block(Sink* sink, const Picture* pictures, Scan scan, const Tile* tiles,
                     const Piece* piece) {
  const Picture* picture = &pictures[scan.picture];
  u32 number = blockIdx.x - scan.first_piece;
  if (scan.first == 0) return put_dc_bits(sink, picture, scan, tiles, number);
  u32 block = number * TILE_BLOCKS + threadIdx.x;
  if (block < scan.block_count) {
    const u64* tokens = tokens_of(picture, &scan, tiles, block);
    put_band(sink, scan, tokens, piece->ends[threadIdx.x], piece->runs[threadIdx.x]);
  }
  return threadIdx.x;
}

KERNEL(TILE_BLOCKS)
count_pieces(const Picture* pictures, const Scan* scans, u32 scan_count, const Tile* tiles,
             Piece* pieces, Counts* counts) {
  __shared__ u32 own[2 * TABLE_ENTRIES];
  __shared__ u32 first_coded;
  u32 found = find_last_in_warp(scans, scan_count, &Scan::first_piece, blockIdx.x);
  Scan scan = scans[found];
  const Picture* picture = &pictures[scan.picture];
  Piece* piece = &pieces[blockIdx.x];
  if (threadIdx.x == 0) {
    piece->scan = found;
    first_coded = TILE_BLOCKS;
  }
  if (scan.table_count == 0) return;

  begin_counting(own, scan.table_count);
  Counter counter = {own};
  u32 number = blockIdx.x - scan.first_piece;
  if (scan.first == 0) {
    put_dc_bits(&counter, picture, scan, tiles, number);
  } else {
    u32 block = number * TILE_BLOCKS + threadIdx.x;
    u32 end = 0;
    if (block < scan.block_count)
      end = put_band(&counter, scan, tokens_of(picture, &scan, tiles, block), 0, 0);
    piece->ends[threadIdx.x] = end;
    u32 coded_lanes = __ballot_sync(ALL_LANES, end != 0);
    if ((coded_lanes & -coded_lanes) == 1u << threadIdx.x % WARP)
      atomicMin(&first_coded, threadIdx.x);
  }
  end_counting(own, scan.table_count, counts + scan.first_table);
  if (threadIdx.x == 0) piece->first_coded = first_coded;
}

KERNEL(TILE_BLOCKS)
find_runs(const Scan* scans, Piece* pieces, Counts* counts) {
  __shared__ u32 own[TABLE_ENTRIES];
  // For each warp, the first block after it that ends a run. Blocks count from the piece's first.
  __shared__ u32 stops[TILE_BLOCKS / WARP];
  Piece* piece = &pieces[blockIdx.x];
  Scan scan = scans[piece->scan];
  if (scan.first == 0) return;
  u32 number = blockIdx.x - scan.first_piece;
  u32 reach = min((RUN_PIECES - number % RUN_PIECES) * TILE_BLOCKS,
                  scan.block_count - number * TILE_BLOCKS);
  u32 warp = threadIdx.x / WARP;
  u32 lane = threadIdx.x % WARP;
  if (lane == 0) stops[warp] = reach;
  begin_counting(own, 1);

  u32 end = piece->ends[threadIdx.x];
  u32 coded_lanes = __ballot_sync(ALL_LANES, end != 0);
  if (coded_lanes != 0 && lane < warp)
    atomicMin(&stops[lane], warp * WARP + __ffs(coded_lanes) - 1);
  // Each thread looks at one of the later pieces, and each warp reports the first that has symbols.
  u32 later = threadIdx.x + 1;
  u32 first_coded = later * TILE_BLOCKS < reach ? piece[later].first_coded : TILE_BLOCKS;
  u32 coded_pieces = __ballot_sync(ALL_LANES, first_coded < TILE_BLOCKS);
  u32 stop = __shfl_sync(ALL_LANES, later * TILE_BLOCKS + first_coded, __ffs(coded_pieces) - 1);
  if (coded_pieces != 0 && lane < TILE_BLOCKS / WARP) atomicMin(&stops[lane], stop);
  __syncthreads();

  // A block with no symbols joins the run that the one before it is in, if there is one.
  bool follows_a_run = false;
  if (threadIdx.x > 0) {
    follows_a_run = piece->ends[threadIdx.x - 1] != scan.last;
  } else if (number % RUN_PIECES != 0) {
    follows_a_run = piece[-1].ends[TILE_BLOCKS - 1] != scan.last;
  }
  u32 run = 0;
  if (threadIdx.x < reach && end != scan.last &&
      (end != 0 || !follows_a_run || scan.is_sequential)) {
    u32 later_lanes = coded_lanes >> lane >> 1;
    run = later_lanes != 0 ? __ffs(later_lanes) : stops[warp] - threadIdx.x;
    if (scan.is_sequential) run = 1;
    Counter counter = {own};
    put_run(&counter, run);
  }
  piece->runs[threadIdx.x] = run;
  end_counting(own, 1, counts + scan.first_table);
}

KERNEL(TILE_BLOCKS)
measure_pieces(const Picture* pictures, const Scan* scans, const Tile* tiles,
               const Codes* all_codes, Piece* pieces) {
  alignas(16) __shared__ Codes codes[2];
  Piece* piece = &pieces[blockIdx.x];
  Scan scan = scans[piece->scan];
  copy_codes(codes, all_codes + scan.first_table, scan.table_count);
  __syncthreads();

  Ruler ruler = {(const u32*)codes, 0};
  u32 turn = put_block(&ruler, pictures, scan, tiles, piece);
  u32 bits;
  piece->offsets[threadIdx.x] = sum_before_turn(turn, ruler.bits, &bits);
  if (threadIdx.x == 0) piece->bits = bits;
}

KERNEL(PLACE_THREADS)
place_pieces(const Scan* scans, Piece* all_pieces, Claim* claims) {
  const Scan* scan = &scans[blockIdx.x];
  Piece* pieces = all_pieces + scan->first_piece;
  auto bits_of = [&](u32 number) { return pieces[number].bits; };
  place_scan(pieces, scan->piece_count, bits_of, claims);
}

// Writes nothing if the scans together take more than the `capacity` words of `out`.
KERNEL(TILE_BLOCKS)
emit_pieces(const Picture* pictures, const Scan* scans, u32 scan_count, const Tile* tiles,
            const Codes* all_codes, const Piece* pieces, const Claim* claims, u32* out,
            u64 capacity) {
  alignas(16) __shared__ Codes codes[2];
  const Piece* piece = &pieces[blockIdx.x];
  if (claims[scan_count].first_word > capacity) return;
  Scan scan = scans[piece->scan];
  if (blockIdx.x == scan.first_piece && threadIdx.x == 0) fill_last_byte(out, claims[piece->scan]);
  if (piece->bits == 0) return;
  copy_codes(codes, all_codes + scan.first_table, scan.table_count);
  __syncthreads();

  u64 first_bit = piece->first_bit + piece->offsets[threadIdx.x];
  Writer writer = writer_at(out + claims[piece->scan].first_word, first_bit);
  writer.table = (const u32*)codes;
  put_block(&writer, pictures, scan, tiles, piece);
  flush(&writer);
}
