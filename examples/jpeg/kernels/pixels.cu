#define INDEX (blockIdx.x * (size_t)blockDim.x + threadIdx.x)

extern "C" __global__ void to_gray(const unsigned char* rgb, unsigned char* gray, size_t pixels) {
  size_t i = INDEX;
  if (i < pixels) gray[i] = 0.299f * rgb[3 * i] + 0.587f * rgb[3 * i + 1] + 0.114f * rgb[3 * i + 2] + 0.5f;
}

// Spreads the signed values from `low` to `high` over the 256 grays.
extern "C" __global__ void window(const short* samples, unsigned char* gray, size_t pixels, int low, int high) {
  size_t i = INDEX;
  if (i < pixels) gray[i] = (min(max((int)samples[i], low), high) - low) * 255 / (high - low);
}

// Stands in for a model: the mean of each plane of a tensor, by one thread each.
extern "C" __global__ void plane_means(const float* tensor, float* means, size_t planes, size_t area) {
  size_t plane = INDEX;
  if (plane >= planes) return;
  double sum = 0;
  for (size_t i = 0; i < area; i++) sum += tensor[plane * area + i];
  means[plane] = sum / area;
}

// Keeps its stream busy.
extern "C" __global__ void spin(unsigned long long nanoseconds) {
    unsigned long long start, now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    do {
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    } while (now - start < nanoseconds);
}
