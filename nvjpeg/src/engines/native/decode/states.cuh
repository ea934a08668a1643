// Finds the state in which each piece begins.
//
// A piece that does not begin as its predecessor ends is a *front*. Decoding it again moves the
// front on by a piece, or ends it. Each piece remembers its last few visits, so a front that comes
// upon the trail of an earlier one follows it without decoding.
//
// In a photo all fronts soon end. A flat area is one pattern of bits over and over, in which a
// wrong guess stays wrong, and a front would crawl through all of it. But there the right states
// repeat as the pieces do, so they can be copied.
#pragma once

#include "pieces.cuh"

// A front that has come this far is not followed through periodic pieces one by one. The margins
// of a picture's rows are shorter, and too many to be copied one after the other.
constexpr u32 PERIODIC_ROUNDS = 16384 / PIECE_BITS;
// A chunk in which this many pieces are still wrong by then has no codes that fall into step.
constexpr u32 HOPELESS_PIECES = (CHUNK - PERIODIC_ROUNDS) * 7 / 8;
constexpr u32 NONE = 0xFFFFFFFF;

INLINE bool follows(u32 entry, u32 earlier_exit) {
  return entry == STARTS_INTERVAL || entry == (earlier_exit & STATE);
}

// Makes `entry` and `exit` the latest visit. Returns the exit of an earlier one from `state`, which
// they replace, or NONE.
INLINE u32 exchange(Visits* visits, u32 entry, u32 exit, u32 state) {
#pragma unroll
  for (u32 i = 0; i < VISITS; i++) {
    if (entry == state) continue;
    u32 earlier_entry = visits->entries[i];
    u32 earlier_exit = visits->exits[i];
    visits->entries[i] = entry;
    visits->exits[i] = exit;
    entry = earlier_entry;
    exit = earlier_exit;
  }
  return entry == state ? exit : NONE;
}

INLINE const u32* words_of(const Image* image, const u8* unpacked, u32 piece) {
  return (const u32*)(unpacked + image->data) + piece * PIECE_WORDS;
}

// Whether the first 64 bits of a piece in device memory soon come again. Only speed depends on the
// answer.
INLINE bool is_periodic(const u32* words) {
  constexpr u32 QUADS = 8;
  static_assert(16 * QUADS <= OVERRUN_BYTES, "it stays within the scan's room");
  const uint4* quads = (const uint4*)words;
  uint4 first = __ldg(quads);
  bool has_repeat = first.z == first.x && first.w == first.y;
  has_repeat |= first.y == first.x && first.z == first.y;
#pragma unroll
  for (u32 i = 1, last = first.w; i < QUADS; i++) {
    uint4 quad = __ldg(quads + i);
    u32 five[5] = {last, quad.x, quad.y, quad.z, quad.w};
#pragma unroll
    for (u32 j = 0; j < 4; j++) has_repeat |= (five[j] == first.x) & (five[j + 1] == first.y);
    last = quad.w;
  }
  return has_repeat;
}

// Unless it `must_finish`, it leaves a hopeless chunk early. Until the blocks are numbered, each
// piece's `first_block` says whether its chunk is one.
KERNEL(CHUNK, RESIDENT_CHUNKS)
synchronize(const Image* images, u32 count, const u8* unpacked, Piece* pieces, Visits* all_visits,
            u32 must_finish) {
  __shared__ Lookups lookups;
  __shared__ StagedChunk staged;
  __shared__ u32 exits[CHUNK], redo_count;
  __shared__ u16 entries[CHUNK], redo[CHUNK];
  const Image& image = images[find_last_in_warp(images, count, &Image::first_chunk, blockIdx.x)];
  u32 t = threadIdx.x, first = (blockIdx.x - image.first_chunk) * CHUNK;
  if (first >= image.piece_count) return;
  stage_chunk(staged, &image, unpacked, first);
  Codes codes = share_codes(&lookups, &image, unpacked);
  int is_real = first + t < image.piece_count;
  const Interval* intervals = (const Interval*)(unpacked + image.intervals);
  u32 interval = find_last(intervals, image.interval_count, &Interval::first_piece, first + t);
  entries[t] = intervals[interval].first_piece == first + t ? STARTS_INTERVAL : 0;

  Visits visits;
#pragma unroll
  for (u32 i = 0; i < VISITS; i++) visits.entries[i] = visits.exits[i] = NONE;

  // The pieces to redo are gathered, so that few warps run in the later rounds.
  bool is_hopeless = false;
  for (u32 round = 0, mine = t, busy = is_real;; round++, mine = redo[t]) {
    if (busy) exits[mine] = skim<true>(codes, &staged[mine * STAGED_WORDS], entries[mine]);
    __syncthreads();
    if (is_hopeless) break;
    if (t == 0) redo_count = 0;
    u32 state = is_real && t > 0 ? exits[t - 1] & STATE : entries[t];
    bool moves = entries[t] != STARTS_INTERVAL && entries[t] != state &&
                 (round < PERIODIC_ROUNDS || !is_periodic(words_of(&image, unpacked, first + t)));
    u32 fronts = __syncthreads_count(moves);
    if (fronts == 0) break;
    if (moves) {
      exits[t] = exchange(&visits, entries[t], exits[t], state);
      entries[t] = state;
      if (exits[t] == NONE) redo[atomicAdd(&redo_count, 1)] = t;
    }
    __syncthreads();
    busy = t < redo_count;
    is_hopeless = !must_finish && round == PERIODIC_ROUNDS && fronts >= HOPELESS_PIECES;
  }
  if (is_real) {
    all_visits[blockIdx.x * CHUNK + t] = visits;
    pieces[blockIdx.x * CHUNK + t].entry = entries[t];
    pieces[blockIdx.x * CHUNK + t].exit = exits[t];
    pieces[blockIdx.x * CHUNK + t].first_block = is_hopeless;
  }
}

// An image's pieces, and what it takes to decode them again.
struct Scan {
  const Image* image;
  const u8* unpacked;
  Codes codes;
  Piece* pieces;
  const Visits* visits;
};

INLINE bool is_front(const Scan& scan, u32 piece) {
  return piece > 0 && !follows(scan.pieces[piece].entry, scan.pieces[piece - 1].exit);
}

INLINE void set_states(const Scan& scan, u32 piece, u32 entry, u32 exit) {
  scan.pieces[piece].entry = entry;
  scan.pieces[piece].exit = exit;
}

// Decodes a piece from `state`. Returns the state after it.
INLINE u32 redo(const Scan& scan, u32 piece, u32 state) {
  u32 exit = skim<false>(scan.codes, words_of(scan.image, scan.unpacked, piece), state);
  set_states(scan, piece, state, exit);
  return exit & STATE;
}

// Moves a front on, up to `end`, for as long as it goes where an earlier one did. Returns whether
// it has come to a piece that must be decoded.
INLINE bool follow_trail(const Scan& scan, u32 end, u32* piece, u32* state) {
  for (; *piece < end; ++*piece) {
    Visits visits = scan.visits[*piece];
    u32 exit = NONE;
#pragma unroll
    for (u32 i = 0; i < VISITS; i++) exit = visits.entries[i] == *state ? visits.exits[i] : exit;
    if (follows(scan.pieces[*piece].entry, *state)) return false;
    if (exit == NONE) return true;
    set_states(scan, *piece, *state, exit);
    *state = exit & STATE;
  }
  return false;
}

// One thread follows the front at a chunk's first piece. Returns whether it crossed the whole
// chunk.
INLINE bool cross_chunk(const Scan& scan, u32 first, u32 state) {
  u32 end = min(first + CHUNK, scan.image->piece_count);
  u32 piece = first;
  for (; follow_trail(scan, end, &piece, &state); piece++) {
    if (piece - first >= PERIODIC_ROUNDS && is_periodic(words_of(scan.image, scan.unpacked, piece)))
      break;
    state = redo(scan, piece, state);
  }
  return piece == first + CHUNK;
}

// Does that for every chunk. Returns how many this thread has crossed.
INLINE u32 cross_chunks(const Scan& scan) {
  u32 crossed = 0;
  for (u32 start = CHUNK; start < scan.image->piece_count; start += SCAN_THREADS * CHUNK) {
    u32 first = start + threadIdx.x * CHUNK;
    bool is_real = first < scan.image->piece_count;
    u32 state = is_real ? scan.pieces[first - 1].exit & STATE : 0;
    __syncthreads();
    if (is_real) crossed += cross_chunk(scan, first, state);
    __syncthreads();
  }
  return crossed;
}

// The least of the block's values.
INLINE u32 least_of(u32 value) {
  __shared__ u32 least;
  __syncthreads();
  if (threadIdx.x == 0) least = NONE;
  __syncthreads();
  if (value != NONE) atomicMin(&least, value);
  __syncthreads();
  return least;
}

// The first front at or after `from`, or NONE.
INLINE u32 next_front(const Scan& scan, u32 from) {
  u32 front = NONE;
  for (u32 start = from; start < scan.image->piece_count && front == NONE; start += SCAN_THREADS) {
    u32 piece = start + threadIdx.x;
    front = least_of(piece < scan.image->piece_count && is_front(scan, piece) ? piece : NONE);
  }
  return front;
}

// Whether two pieces end alike if they begin alike. A last symbol reaches up to a word past its
// piece.
INLINE bool have_same_bits(const Scan& scan, u32 first, u32 second) {
  constexpr u32 QUADS = PIECE_BITS / 128;
  const uint4* data = (const uint4*)(scan.unpacked + scan.image->data);
  const uint4* one = data + first * QUADS;
  const uint4* other = data + second * QUADS;
  u32 difference = one[QUADS].x ^ other[QUADS].x;
#pragma unroll
  for (u32 i = 0; i < QUADS; i++) {
    uint4 a = __ldg(one + i);
    uint4 b = __ldg(other + i);
    difference |= (a.x ^ b.x) | (a.y ^ b.y) | (a.z ^ b.z) | (a.w ^ b.w);
  }
  return difference == 0;
}

// How far before `front` a piece with its bits has begun in `state`, or NONE.
INLINE u32 distance_to_twin(const Scan& scan, u32 front, u32 state) {
  u32 distance = threadIdx.x + 1;
  bool is_twin = distance <= front && (scan.pieces[front - distance].entry & STATE) == state &&
                 have_same_bits(scan, front - distance, front);
  return least_of(is_twin ? distance : NONE);
}

// For as long as the bits from `front` on repeat those `distance` pieces earlier, so do the states.
INLINE void copy_states(const Scan& scan, u32 front, u32 distance) {
  for (u32 start = front, end = NONE; end == NONE; start += SCAN_THREADS) {
    u32 piece = start + threadIdx.x;
    bool repeats = piece < scan.image->piece_count && scan.pieces[piece].entry != STARTS_INTERVAL &&
                   have_same_bits(scan, piece - distance, piece);
    end = least_of(repeats ? NONE : piece);
    if (piece < end) {
      u32 twin = front - distance + (piece - front) % distance;
      set_states(scan, piece, scan.pieces[twin].entry & STATE, scan.pieces[twin].exit);
    }
  }
}

// The whole block ends the fronts in their order, so that each piece is done once at most. It stops
// after `steps`.
INLINE void end_fronts(const Scan& scan, u32 steps) {
  for (u32 front = next_front(scan, 0); front != NONE && steps > 0; steps--) {
    u32 state = scan.pieces[front - 1].exit & STATE;
    u32 distance = distance_to_twin(scan, front, state);
    if (distance != NONE) {
      copy_states(scan, front, distance);
    } else if (threadIdx.x == 0) {
      redo(scan, front, state);
    }
    __syncthreads();
    front = next_front(scan, front + 1);
  }
}

// Numbers each piece's first block. Returns whether there is a front.
INLINE bool number_blocks(const Scan& scan) {
  constexpr u32 EACH = 4;
  u32 count = scan.image->piece_count;
  bool has_front = false;
  for (u32 start = 0, blocks = 0; start < count; start += SCAN_THREADS * EACH) {
    u32 first = start + threadIdx.x * EACH;
    u32 entries[EACH];
    u32 exits[EACH + 1];
    exits[0] = first > 0 && first < count ? scan.pieces[first - 1].exit : 0;
#pragma unroll
    for (u32 i = 0; i < EACH; i++) {
      entries[i] = first + i < count ? scan.pieces[first + i].entry : STARTS_INTERVAL;
      exits[i + 1] = first + i < count ? scan.pieces[first + i].exit : 0;
    }
    u32 sum = 0;
#pragma unroll
    for (u32 i = 0; i < EACH; i++) {
      has_front |= !follows(entries[i], exits[i]);
      sum += exits[i + 1] >> 16;
    }
    u32 total;
    u32 block = blocks + sum_before<SCAN_THREADS>(sum, &total);
#pragma unroll
    for (u32 i = 0; i < EACH; i++) {
      if (first + i < count) scan.pieces[first + i].first_block = block;
      block += exits[i + 1] >> 16;
    }
    blocks += total;
  }
  return __syncthreads_or(has_front);
}

// How many steps of `end_fronts` take about as long as a CPU core does over the whole image, and
// never so few that a small image is not worth a try. A step is about 15 us.
INLINE u32 affordable_steps(const Image* image) {
  u32 blocks_in_a_step = image->predictor != 0 ? 8192 : 512;
  return CHUNK + image->piece_count / 32 + image->block_count / blocks_in_a_step;
}

INLINE u32 count_hopeless_chunks(const Scan& scan) {
  u32 own = 0;
  for (u32 first = threadIdx.x * CHUNK; first < scan.image->piece_count;
       first += SCAN_THREADS * CHUNK)
    own += scan.pieces[first].first_block;
  u32 total;
  sum_before<SCAN_THREADS>(own, &total);
  return total;
}

// Unless it `must_finish`, it leaves fronts in an image that the CPU would decode sooner, and
// `locate` reports that as out of step.
KERNEL(SCAN_THREADS)
stitch(const Image* images, const u8* unpacked, Piece* all_pieces, const Visits* all_visits,
       u32 must_finish) {
  __shared__ Image image;
  __shared__ Lookups lookups;
  share(&image, &images[blockIdx.x]);
  Codes codes = share_codes(&lookups, &image, unpacked);
  u32 first = image.first_chunk * CHUNK;
  Scan scan = {&image, unpacked, codes, all_pieces + first, all_visits + first};

  u32 steps = must_finish ? NONE : affordable_steps(&image);
  bool is_hopeless = count_hopeless_chunks(scan) * CHUNK > steps;
  u32 crossed = is_hopeless ? 0 : cross_chunks(scan);
  if (!number_blocks(scan) || is_hopeless) return;

  // A front that has crossed one chunk will likely cross the next.
  u32 all_crossed;
  sum_before<SCAN_THREADS>(crossed, &all_crossed);
  if (all_crossed * CHUNK > steps) return;
  end_fronts(scan, steps);
  number_blocks(scan);
}
