#include "image/strip.h"

#include <string.h>

#define PIXELS_PER_TASK 65536

typedef uint32_t UnalignedWord __attribute__ ((aligned (1), may_alias));

/* One row of a plane, seen as groups of interleaved samples. */
typedef struct {
  uint8_t *data;
  int groups, ways;
  float *lane[4];
  float lowest, highest; /* as constants, gcc would clip to them with blends */
} Row;

CF_INLINE void
split (const Row *row, int ways, int bytes, int shift, int max)
{
  const uint8_t *restrict narrow = row->data;
  const uint16_t *restrict wide = (const uint16_t *) row->data;
  float *lane[4] = { row->lane[0], row->lane[1], row->lane[2], row->lane[3] };
  int groups = row->groups;

#pragma GCC ivdep
  for (int i = 0; i < groups; i++) {
#pragma GCC unroll 4
    for (int way = 0; way < ways; way++)
      lane[way][i] =
          (float) (bytes == 1 ? narrow[i * ways + way] : (wide[i * ways + way] >> shift) & max);
  }
}

CF_INLINE int
to_sample (float value, float lowest, float highest)
{
  return (int) (cf_clamp (value, lowest, highest) + 0.5f);
}

CF_INLINE void
merge (const Row *row, int ways, int bytes, int shift)
{
  uint8_t *restrict narrow = row->data;
  uint16_t *restrict wide = (uint16_t *) row->data;
  const float *lane[4] = { row->lane[0], row->lane[1], row->lane[2], row->lane[3] };
  float lowest = row->lowest, highest = row->highest;
  int groups = row->groups;

#pragma GCC ivdep
  for (int i = 0; i < groups; i++) {
#pragma GCC unroll 4
    for (int way = 0; way < ways; way++) {
      if (bytes == 1)
        narrow[i * ways + way] = (uint8_t) to_sample (lane[way][i], lowest, highest);
      else
        wide[i * ways + way] = (uint16_t) (to_sample (lane[way][i], lowest, highest) << shift);
    }
  }
}

/* Four samples are one word or two, and shifts take them apart faster than vectors shuffle. */
CF_INLINE void
move_words (const Row *row, bool store, int bytes)
{
  const int bits = 8 * bytes, per_word = 4 / bytes;
  uint8_t *restrict data = row->data;
  float *lane[4] = { row->lane[0], row->lane[1], row->lane[2], row->lane[3] };
  float lowest = row->lowest, highest = row->highest;
  size_t groups = row->groups;

#pragma GCC ivdep
  for (size_t i = 0; i < groups; i++) {
    UnalignedWord *words = (UnalignedWord *) data + i * bytes;
    uint32_t packed[2] = { 0 };

#pragma GCC unroll 4
    for (int way = 0; way < 4; way++) {
      int word = way / per_word, shift = way % per_word * bits;

      if (store)
        packed[word] |= (uint32_t) to_sample (lane[way][i], lowest, highest) << shift;
      else
        lane[way][i] = (float) (int) (words[word] >> shift & ((1u << bits) - 1));
    }
    for (int word = 0; store && word < bytes; word++)
      words[word] = packed[word];
  }
}

CF_INLINE void
move_as (const Row *row, bool store, int ways, int bytes, int shift, int max)
{
  if (ways == 4 && store)
    move_words (row, true, bytes);
  else if (ways == 4)
    move_words (row, false, bytes);
  else if (store)
    merge (row, ways, bytes, shift);
  else
    split (row, ways, bytes, shift, max);
}

CF_VECTORISED static void
swap_bytes (uint16_t *to, const uint16_t *from, int count)
{
  for (int i = 0; i < count; i++)
    to[i] = (uint16_t) (from[i] >> 8 | from[i] << 8);
}

/* Constant arguments give each packing a vector loop of its own. */
CF_VECTORISED static void
move_row (const Row *row, const CfFormat *format, bool store)
{
  if (format->sample_bytes == 2 && row->ways == 1)
    move_as (row, store, 1, 2, format->shift, cf_format_max_value (format));
  else if (format->sample_bytes == 2 && row->ways == 2)
    move_as (row, store, 2, 2, format->shift, cf_format_max_value (format));
  else if (format->sample_bytes == 2)
    move_as (row, store, 4, 2, 0, 65535);
  else if (row->ways == 1)
    move_as (row, store, 1, 1, 0, 255);
  else if (row->ways == 2)
    move_as (row, store, 2, 1, 0, 255);
  else if (row->ways == 3)
    move_as (row, store, 3, 1, 0, 255);
  else
    move_as (row, store, 4, 1, 0, 255);
}

CF_VECTORISED static void
zip (float *restrict both, const float *restrict even, const float *restrict odd, size_t pairs)
{
  for (size_t i = 0; i < pairs; i++) {
    both[2 * i] = even[i];
    both[2 * i + 1] = odd[i];
  }
}

CF_VECTORISED static void
unzip (const float *restrict both, float *restrict even, float *restrict odd, size_t pairs)
{
  for (size_t i = 0; i < pairs; i++) {
    even[i] = both[2 * i];
    odd[i] = both[2 * i + 1];
  }
}

/* Packed 4:2:2: four bytes hold two pixels. */
static void
move_pairs (const CfFrame *frame, int x, int y, int columns, float *const lanes[4], bool store)
{
  const CfComponent *component = frame->format.component;
  float even[CF_STRIP_WIDTH / 2], odd[CF_STRIP_WIDTH / 2];
  Row row = { .data = cf_frame_address (frame, 0, x, y) - component[0].offset,
    .groups = cf_shift_up (columns, 1),
    .ways = 4,
    .highest = 255 };

  row.lane[component[0].offset] = even;
  row.lane[component[0].offset + 2] = odd;
  row.lane[component[1].offset] = lanes[1];
  row.lane[component[2].offset] = lanes[2];
  if (store) {
    unzip (lanes[0], even, odd, row.groups);
    /* The luma after an odd width is padding. */
    if (columns % 2)
      odd[row.groups - 1] = (float) cf_frame_get (frame, 0, x + columns, y);
  }
  move_row (&row, &frame->format, store);
  if (!store)
    zip (lanes[0], even, odd, row.groups);
}

static void
move_big_endian (const CfFrame *frame, int x, int y, int columns, float *const lanes[4], bool store)
{
  uint16_t *samples = (uint16_t *) cf_frame_address (frame, 0, x, y);
  uint16_t swapped[CF_STRIP_WIDTH];
  Row row = { (uint8_t *) swapped, columns, 1, { lanes[0] }, 0, 65535 };

  if (!store)
    swap_bytes (swapped, samples, columns);
  move_row (&row, &frame->format, store);
  if (store)
    swap_bytes (samples, swapped, columns);
}

static void
move_plane (
    const CfFrame *frame, int plane, int x, int y, int columns, float *const lanes[4], bool store)
{
  const CfFormat *format = &frame->format;
  int x_shift = plane ? format->x_shift : 0;
  Row row = { .groups = cf_shift_up (columns, x_shift),
    .highest = (float) cf_format_max_value (format) };

  if (format->n_planes == 1 && format->x_shift) {
    move_pairs (frame, x, y, columns, lanes, store);
    return;
  }
  if (format->big_endian) {
    move_big_endian (frame, x, y, columns, lanes, store);
    return;
  }
  for (int c = 0; c < format->n_components; c++) {
    const CfComponent *component = &format->component[c];

    if (component->plane != plane)
      continue;
    row.ways++;
    row.lane[component->offset >> (format->sample_bytes - 1)] = lanes[c];
    row.data = cf_frame_address (frame, c, x >> x_shift, y) - component->offset;
  }
  move_row (&row, format, store);
}

void
cf_row_load (const CfFrame *frame, int plane, int x, int y, int columns, float *const lanes[4])
{
  move_plane (frame, plane, x, y, columns, lanes, false);
}

void
cf_row_store (const CfFrame *frame, int plane, int x, int y, int columns, float *const lanes[4])
{
  move_plane (frame, plane, x, y, columns, lanes, true);
}

static void
move_strip (CfStrip *strip, const CfFrame *frame, bool store)
{
  for (int p = 0; p < frame->format.n_planes; p++) {
    for (int r = 0; r < (p ? 1 : strip->rows); r++) {
      float *lanes[4] = { strip->first[r], strip->second, strip->third, strip->fourth };

      move_plane (frame, p, strip->x, p ? strip->y >> frame->format.y_shift : strip->y + r,
          strip->columns, lanes, store);
    }
  }
}

void
cf_strip_load (CfStrip *strip, const CfFrame *frame, int x, int y)
{
  strip->x = x;
  strip->y = y;
  strip->columns = MIN (CF_STRIP_WIDTH, frame->width - x);
  strip->rows = MIN (1 << frame->format.y_shift, frame->height - y);
  move_strip (strip, frame, false);

  if (frame->format.model == CF_MODEL_GRAY) {
    memset (strip->second, 0, sizeof strip->second);
    memset (strip->third, 0, sizeof strip->third);
  }
  for (int r = 0; strip->columns % 2 && r < strip->rows; r++)
    strip->first[r][strip->columns] = strip->first[r][strip->columns - 1];
  if (strip->rows < 1 << frame->format.y_shift)
    memcpy (strip->first[1], strip->first[0], sizeof strip->first[0]);
}

void
cf_strip_store (const CfStrip *strip, const CfFrame *frame)
{
  move_strip ((CfStrip *) strip, frame, true);
}

typedef struct {
  const CfFrame *src, *dst;
  int left, right, first_band;
  CfStripFunc func;
  const void *data;
} Pass;

static void
run_bands (const void *data, int begin, int end, int worker)
{
  const Pass *pass = data;
  CfStrip strip;

  for (int band = begin; band < end; band++) {
    for (int x = pass->left; x < pass->right; x += CF_STRIP_WIDTH) {
      cf_strip_load (&strip, pass->src, x, (pass->first_band + band) << pass->src->format.y_shift);
      pass->func (pass->data, &strip, worker);
      if (pass->dst)
        cf_strip_store (&strip, pass->dst);
    }
  }
}

void
cf_strips_run (CfWorkers *workers, const CfFrame *src, const CfFrame *dst, const CfRect *region,
    CfStripFunc func, const void *data)
{
  CfRect rect = region ? *region : (CfRect){ 0, 0, src->width, src->height };
  int y_shift = src->format.y_shift;
  Pass pass = { src, dst, rect.x & ~1, rect.x + rect.width, rect.y >> y_shift, func, data };

  if (rect.width > 0 && rect.height > 0)
    cf_workers_run (workers, cf_shift_up (rect.y + rect.height, y_shift) - pass.first_band,
        cf_divide_up (PIXELS_PER_TASK, rect.width << y_shift), run_bands, &pass);
}
