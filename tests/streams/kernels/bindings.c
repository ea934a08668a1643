// How the stand-in driver calls the kernels of tests.cu.

KERNEL(add, (P(0, unsigned*), P(1, unsigned*), P(2, size_t), P(3, unsigned)), 8, 8, 8, 4)
ACCESSES(add) {
    READS(0, 4 * P(2, size_t));
    WRITES(1, 4 * P(2, size_t));
}

KERNEL(spin, (P(0, long long)), 8)

KERNEL(echo, (P(0, unsigned*), P(1, unsigned char), P(2, struct Pair), P(3, double), P(4, short)),
       8, 1, 8, 8, 2)
ACCESSES(echo) { WRITES(0, 4 * 11); }

VARIABLE(factors)
VARIABLE(products)
KERNEL(multiply, (P(0, unsigned)), 4)
ACCESSES(multiply) {
    declare(factors, sizeof factors, 0);
    declare(products, sizeof products, 1);
}

// What the tests compile at run time, under the compiler's names.
static void _ZN7filters5scaleI6__halfEEvPT_(_Float16* x) { x[threadIdx.x] = x[threadIdx.x] * 3 + 1; }
KERNEL(_ZN7filters5scaleI6__halfEEvPT_, (P(0, _Float16*)), 8)
static unsigned _ZN7filters5tableE[2] = {5, 6};
VARIABLE(_ZN7filters5tableE)
