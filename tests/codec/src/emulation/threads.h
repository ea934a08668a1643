// Runs a launch's threads as coroutines, which change over at barriers. The stand-in runs one launch
// at a time.
//
// CUDA promises no order between blocks, between warps or, away from a warp's own barriers, between
// lanes. So each is taken forwards, backwards or scattered, as CUDA_STAND_IN_SEED decides, and a warp
// runs as far ahead of the others as it can.
#pragma once

#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>

#include <numeric>

static struct {
  unsigned x;
} gridDim, blockDim, blockIdx, threadIdx;

namespace emulation {
namespace {

constexpr unsigned LANES = 32, MAX_THREADS = 1024, STACK_BYTES = 32 << 10;

enum class State { Ready, AtWarpBarrier, AtBlockBarrier, Done };

struct Thread {
  jmp_buf resume;
  bool has_stack;
  State state;
  // The lanes that it waits for; what it hands them; and that, once they have all arrived.
  unsigned mask;
  unsigned long long offered, published;
  alignas(16) char stack[STACK_BYTES];
};

Thread threads[MAX_THREADS];
jmp_buf scheduler;
void (*kernel)();
int votes, last_votes;

inline void fail(const char* condition, const char* file, int line) {
  fprintf(stderr, "%s:%d: `%s` fails in thread %u of block %u\n", file, line, condition, threadIdx.x,
          blockIdx.x);
  abort();
}

unsigned random_below(unsigned bound) {
  static const char* text = getenv("CUDA_STAND_IN_SEED");
  static unsigned long long seed = text ? strtoull(text, nullptr, 10) : 0;
  seed = seed * 6364136223846793005 + 1;
  return (seed >> 33) % bound;
}

template <typename Visit>
void in_any_order(unsigned count, Visit visit) {
  unsigned style = random_below(3);
  unsigned stride = style == 0 ? 1 : style == 1 ? count - 1 : random_below(count);
  while (std::gcd(stride, count) != 1) stride++;
  unsigned at = style == 0 ? 0 : style == 1 ? count - 1 : random_below(count);
  for (unsigned i = 0; i < count; i++, at = (at + stride) % count) visit(at);
}

__attribute__((noinline)) void pause(State state) {
  Thread& thread = threads[threadIdx.x];
  thread.state = state;
  if (!_setjmp(thread.resume)) _longjmp(scheduler, 1);
}

void run_kernels() {
  for (;;) {
    kernel();
    pause(State::Done);
  }
}

// `swapcontext` would make a system call each time, so a context only gives a thread its stack.
__attribute__((noinline)) void resume(unsigned number) {
  threadIdx.x = number;
  if (_setjmp(scheduler)) return;
  Thread& thread = threads[threadIdx.x];
  if (thread.has_stack) _longjmp(thread.resume, 1);
  thread.has_stack = true;
  ucontext_t start;
  getcontext(&start);
  start.uc_stack = {thread.stack, 0, STACK_BYTES};
  makecontext(&start, run_kernels, 0);
  setcontext(&start);
}

// Lets the lanes go on whose partners have all arrived or ended. Returns whether there were any.
bool release_lanes(Thread* warp, unsigned lanes) {
  bool has_released = false;
  for (unsigned lane = 0; lane < lanes; lane++) {
    if (warp[lane].state != State::AtWarpBarrier) continue;
    unsigned mask = warp[lane].mask;
    bool is_complete = true;
    for (unsigned other = 0; other < lanes; other++) {
      if (!(mask >> other & 1) || warp[other].state == State::Done) continue;
      is_complete &= warp[other].state == State::AtWarpBarrier && warp[other].mask == mask;
    }
    for (unsigned other = 0; other < lanes && is_complete; other++) {
      if (!(mask >> other & 1)) continue;
      bool is_alive = warp[other].state != State::Done;
      warp[other].published = is_alive ? warp[other].offered : 0;
      if (is_alive) warp[other].state = State::Ready;
    }
    has_released |= is_complete;
  }
  return has_released;
}

void run_warp(unsigned warp) {
  unsigned first = warp * LANES, lanes = blockDim.x - first < LANES ? blockDim.x - first : LANES;
  do {
    in_any_order(lanes, [&](unsigned lane) {
      if (threads[first + lane].state == State::Ready) resume(first + lane);
    });
  } while (release_lanes(&threads[first], lanes));
}

void run_block() {
  for (unsigned t = 0; t < blockDim.x; t++) threads[t].state = State::Ready;
  for (bool goes_on = true; goes_on;) {
    in_any_order((blockDim.x + LANES - 1) / LANES, run_warp);
    last_votes = votes;
    votes = 0;
    goes_on = false;
    for (unsigned t = 0; t < blockDim.x; t++) {
      if (threads[t].state == State::AtWarpBarrier) {
        fprintf(stderr, "CUDA stand-in: thread %u waits for lanes that never come\n", t);
        abort();
      }
      if (threads[t].state == State::Done) continue;
      threads[t].state = State::Ready;
      goes_on = true;
    }
  }
}

// Hands `value` to the lanes of `mask`, and waits for them. Returns the warp, which has theirs.
inline const Thread* exchange(unsigned mask, unsigned long long value) {
  threads[threadIdx.x].mask = mask;
  threads[threadIdx.x].offered = value;
  pause(State::AtWarpBarrier);
  return &threads[threadIdx.x / LANES * LANES];
}

inline void launch(void (*body)(), unsigned blocks, unsigned threads_each) {
  kernel = body;
  gridDim.x = blocks;
  blockDim.x = threads_each;
  in_any_order(blocks, [](unsigned block) {
    blockIdx.x = block;
    run_block();
  });
}

}  // namespace
}  // namespace emulation
