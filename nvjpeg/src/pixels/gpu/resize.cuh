// Resizes with Pillow's integer arithmetic: across the output and then down it, rounded and clipped
// after each. It also orients, pads and lays out.
//
//   weigh_axis    makes each axis's table of weights;
//   filter_slabs  converts the source in shared memory, and filters it along the first axis;
//   filter_tile   filters the other axis, and stores the pixels.
//
// Both passes take their samples a quad at a time, in stored order.

#include "weights.cuh"

// Sums begin with this, which rounds them.
constexpr int HALF = 1 << (WEIGHT_BITS - 1);

// The quads of four lines that lie beside each other.
struct alignas(16) Square {
  Word lines[QUAD];
};

// A weighted sum is `low`, and 65,536 times `high`.
struct Sum {
  Wide low;
  int high;
};

INLINE void add_quad(Sum* sum, Weights weights, Word quad) {
  if (HAS_DOT_PRODUCTS) {
    sum->low = add_low_products(sum->low, weights.low.x, quad);
    sum->low = add_high_products(sum->low, weights.low.y, quad);
    sum->high = add_signed_products(sum->high, weights.high, quad);
  } else {
#pragma unroll
    for (u32 i = 0; i < QUAD; i++) {
      short low = (i < 2 ? weights.low.x : weights.low.y) >> i % 2 * 16;
      int weight = low + 65536 * (signed char)(weights.high >> 8 * i);
      sum->low += (Wide)weight * (int)(Sample)(quad >> i * SAMPLE_BITS);
    }
  }
}

INLINE Wide total_of(Sum sum) { return sum.low + 65536 * sum.high; }

INLINE int sample_of(Wide total, int max) { return clamp((int)(total >> WEIGHT_BITS), 0, max); }

// The two passes, which use all of that.
#include "resize_across.cuh"
#include "resize_down.cuh"
