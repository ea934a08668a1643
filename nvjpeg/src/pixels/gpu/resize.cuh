// Orients, crops, resizes and lays out.

// The source pixels under one output pixel's triangle filter, along one axis.
struct Taps {
  int first, end;
  float center, slope;
};

// `at` is in the output. Outside the content there are no taps.
INLINE Taps taps_of(const Descriptor* d, int axis, int at) {
  int index = at - d->content_start[axis];
  float center = d->start[axis] + ((float)index + 0.5f) * d->step[axis],
        support = fmaxf(d->step[axis], 1.0f);
  Taps taps = {max((int)(center - support + 0.5f), 0),
               min((int)(center + support + 0.5f), d->window[axis]), center - 0.5f, 1.0f / support};
  if (index < 0 || index >= d->content_size[axis]) taps.first = taps.end = 0;
  return taps;
}

// The source pixels under `length` output pixels from `at`.
INLINE Taps span_of(const Descriptor* d, int axis, int at, int length) {
  int first = max(at, d->content_start[axis]),
      last = min(at + length, d->content_start[axis] + d->content_size[axis]) - 1;
  Taps span = taps_of(d, axis, first);
  span.end = first <= last ? taps_of(d, axis, last).end : span.first;
  return span;
}

INLINE float weight_of(const Taps* taps, int at) {
  return fmaxf(1.0f - fabsf((float)at - taps->center) * taps->slope, 0.0f);
}

// Weighted sums of the three channels of a pixel, or of a run; and the sum of the weights.
struct Sums {
  float c[3], weight;
};

struct RunSums {
  float c[RUN][3], weight;
};

INLINE void accumulate(RunSums* sums, const Run* run, float weight) {
#pragma unroll
  for (int i = 0; i < 3 * RUN; i++)
    sums->c[i / 3][i % 3] += weight * (float)(run->at[i / 3].c[i % 3] >> 8 * FRACTION_BYTES);
  sums->weight += weight;
}

// Keeps the threads' runs on different banks.
#define SPREAD(index) ((index) + (index) / 32)

// Antialiased bilinear resizing, as Pillow's. Rows and columns here are the stored picture's,
// whichever way it is turned. For each output row, each thread filters a run of columns in its
// registers; then the block filters that line across.
INLINE void resize_tile(const Descriptor* descriptors, u32 count) {
  __shared__ Descriptor d;
  __shared__ float line[3][SPREAD(RESIZE_THREADS * RUN)];
  u32 tile = find_tile(&d, descriptors, count);
  const Source* source = &d.source;
  // The output's axes along the stored rows and columns, and their directions.
  int across = source->right[0] == 0, down = 1 - across;
  int sign_x = source->right[0] + source->down[0], sign_y = source->right[1] + source->down[1];
  int left = tile % d.tiles_across * d.tile_width, top = tile / d.tiles_across * RESIZE_ROWS;
  int width = min((int)d.tile_width, (across ? d.height : d.width) - left),
      bottom = min(top + RESIZE_ROWS, across ? d.width : d.height);
  Taps span = span_of(&d, across, left, width);

  // In shrinking, a source row counts for two output rows. It is converted once, and carried over.
  int carries = d.step[down] >= 1.0f && span.end - span.first <= CHUNK, carried_end = 0;
  const RunSums nothing = {{{0}}, 0};
  RunSums carried = nothing;
  for (int row = top; row < bottom; row++) {
    Taps rows = taps_of(&d, down, row), next_rows = taps_of(&d, down, row + 1);
    Sums pixels[COLUMNS_EACH] = {{{0}, 0}};
    for (int first = span.first; first < span.end; first += CHUNK) {
      int end = min(first + CHUNK, span.end), near = source->origin[0] + sign_x * first,
          far = near + sign_x * (end - 1 - first);
      int x0 = min(near, far) & -RUN, x = x0 + threadIdx.x * RUN;
      Strip strip = strip_at(source, x);
      RunSums sums = carried;
      carried = nothing;
      for (int y = max(rows.first, carried_end); y < rows.end && x <= max(near, far); y++) {
        Run run = run_at(&strip, source->origin[1] + sign_y * y);
        accumulate(&sums, &run, weight_of(&rows, y));
        accumulate(&carried, &run, carries ? weight_of(&next_rows, y) : 0.0f);
      }
      float scale = 1.0f / fmaxf(sums.weight, 1e-9f);
#pragma unroll
      for (int i = 0; i < 3 * RUN; i++)
        line[i % 3][SPREAD(threadIdx.x * RUN) + i / 3] = sums.c[i / 3][i % 3] * scale;
      __syncthreads();
#pragma unroll
      for (int i = 0; i < COLUMNS_EACH; i++) {
        int column = threadIdx.x + i * RESIZE_THREADS;
        if (column >= width) break;
        Taps taps = taps_of(&d, across, left + column);
        for (int at = max(taps.first, first); at < min(taps.end, end); at++) {
          float weight = weight_of(&taps, at);
          u32 index = near - x0 + sign_x * (at - first);
#pragma unroll
          for (int c = 0; c < 3; c++) pixels[i].c[c] += weight * line[c][SPREAD(index)];
          pixels[i].weight += weight;
        }
      }
      __syncthreads();
    }
    if (carries) carried_end = rows.end;

#pragma unroll
    for (int i = 0; i < COLUMNS_EACH; i++) {
      int column = threadIdx.x + i * RESIZE_THREADS;
      if (column >= width) break;
      float scale = 1.0f / fmaxf(pixels[i].weight, 1e-9f);
      int x = across ? row : left + column, y = across ? left + column : row;
      int shows = (u32)(x - d.content_start[0]) < (u32)d.content_size[0] &&
                  (u32)(y - d.content_start[1]) < (u32)d.content_size[1];
      Pixel pixel;
#pragma unroll
      for (int c = 0; c < 3; c++)
        pixel.c[c] =
            shows ? min((int)(pixels[i].c[c] * scale + 0.5f), max_of(source)) : d.padding[c];
      store_pixel(&d, x, y, pixel);
    }
  }
}
