extern "C" __global__ void add(const unsigned* from, unsigned* to, size_t count, unsigned addend) {
    size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
    if (i < count) to[i] = from[i] + addend;
}

// Holds up its stream, so that a missing wait has time to show on a real GPU.
extern "C" __global__ void spin(long long cycles) {
    long long start = clock64();
    while (clock64() - start < cycles) {}
}

struct Pair {
    unsigned first, second;
};

// Writes 11 numbers: the launch's sizes, then its arguments.
extern "C" __global__ void echo(unsigned* to, unsigned char byte, struct Pair pair, double real,
                                short half) {
    if (blockIdx.x + blockIdx.y + blockIdx.z + threadIdx.x + threadIdx.y + threadIdx.z > 0) return;
    to[0] = gridDim.x, to[1] = gridDim.y, to[2] = gridDim.z;
    to[3] = blockDim.x, to[4] = blockDim.y, to[5] = blockDim.z;
    to[6] = byte, to[7] = pair.first, to[8] = pair.second, to[9] = real, to[10] = half;
}

__constant__ unsigned factors[4];
__device__ unsigned products[4];

// Run it as one block of four threads.
extern "C" __global__ void multiply(unsigned by) { products[threadIdx.x] = factors[threadIdx.x] * by; }
