// Enough of CUDA C to run simple kernels on the host. The stand-in runs one launch at a time.
#include <math.h>
#include <stddef.h>

#define __global__ static
#define __device__ static
#define __constant__ static

static struct { unsigned x, y, z; } gridDim, blockDim, blockIdx, threadIdx;

static inline int min(int a, int b) { return a < b ? a : b; }
static inline int max(int a, int b) { return a > b ? a : b; }

// It runs fast, so that a kernel that only passes time takes none.
static inline long long clock64(void) {
    static long long cycles;
    return cycles += 1 << 20;
}

#define P(index, type) (*(type*)parameters[index])

#define EACH(index, size)                              \
    for (index.z = 0; index.z < size.z; index.z++)     \
        for (index.y = 0; index.y < size.y; index.y++) \
            for (index.x = 0; index.x < size.x; index.x++)

#define KERNEL(name, arguments, ...)                                                     \
    const unsigned name##_parameter_sizes[] = {__VA_ARGS__, 0};                          \
    void name##_run(const unsigned grid[3], const unsigned block[3], void** parameters) { \
        gridDim.x = grid[0], gridDim.y = grid[1], gridDim.z = grid[2];                   \
        blockDim.x = block[0], blockDim.y = block[1], blockDim.z = block[2];             \
        EACH(blockIdx, gridDim) EACH(threadIdx, blockDim) name arguments;                \
    }

// Shows a kernel's accesses to the race detector: ACCESSES(name) { READS(0, bytes); }
#define ACCESSES(name) \
    void name##_accesses(void** parameters, void (*declare)(const void*, size_t, int))
#define READS(index, bytes) declare(P(index, void*), bytes, 0)
#define WRITES(index, bytes) declare(P(index, void*), bytes, 1)

// Lets `cuModuleGetGlobal` find a variable.
#define VARIABLE(name) const struct { void* address; size_t bytes; } name##_variable = {&name, sizeof name};
