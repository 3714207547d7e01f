#include "ops/tensor/fill.h"

#include <string.h>

#define ROWS_PER_TASK 16
#define LANES 4
#define TAPS_AT_ONCE 6

typedef float Vector __attribute__ ((vector_size (LANES * sizeof (float)), aligned (4), may_alias));

/* The sums along a row, for the components that are woven together in one plane. A pixel takes
 * `vectors` of the plane's samples, and each lane belongs to one component. */
typedef struct {
  int plane, step; /* in samples */
  int vectors;
  int *start;
  Vector *weights;
} Group;

typedef struct {
  const CfTensorFillJob *job;
  Group group[3];
  int n_groups, group_of[3];
} Plan;

/* A vector of RGB has a lane to spare. */
static int
advance (const Group *group)
{
  return group->step == 3 ? 3 : LANES;
}

static void
weigh_group (Group *group, const CfTensorAxis *axis, int width)
{
  int most_taps = 1;

  for (int x = 0; x < width; x++) {
    CfTaps taps = cf_tensor_taps (axis, x);

    most_taps = MAX (most_taps, taps.end - taps.first);
  }
  group->vectors = cf_divide_up (most_taps * group->step, advance (group));
  group->start = g_new0 (int, width + LANES);
  group->weights = g_new0 (Vector, (gsize) (width + LANES) * group->vectors);

  for (int x = 0; x < width; x++) {
    CfTaps taps = cf_tensor_taps (axis, x);
    float *weights = (float *) (group->weights + (gsize) x * group->vectors), sum = 0;
    int lanes = group->step == 3 ? LANES : group->step;

    group->start[x] = taps.first * group->step;
    for (int i = taps.first; i < taps.end; i++)
      sum += cf_tap_weight (&taps, i);
    for (int i = taps.first; i < taps.end; i++) {
      float weight = cf_tap_weight (&taps, i) / sum;

      for (int lane = 0; lane < lanes; lane++)
        *weights++ = weight;
    }
  }
}

static void
make_plan (Plan *plan)
{
  const CfFormat *format = &plan->job->src.format;

  for (int c = 0; c < cf_tensor_components (format); c++) {
    Group group = { format->component[c].plane, format->component[c].step / format->sample_bytes };
    const Group *last = &plan->group[MAX (plan->n_groups - 1, 0)];

    if (c == 0 || last->plane != group.plane || last->step != group.step) {
      weigh_group (&group, &plan->job->x[c > 0], plan->job->picture.width);
      plan->group[plan->n_groups++] = group;
    }
    plan->group_of[c] = plan->n_groups - 1;
  }
}

/* The rows of a few taps. Taps that are left over have no weight. */
typedef struct {
  const uint8_t *row[TAPS_AT_ONCE];
  float weight[TAPS_AT_ONCE], total;
} Rows;

CF_INLINE void
add_words (CfFormat format, bool is_first, Rows rows, float scale, float *restrict sums, int count)
{
  for (int i = 0; i < count; i++) {
    float sum = 0;

#pragma GCC unroll 6
    for (int k = 0; k < TAPS_AT_ONCE; k++)
      sum += rows.weight[k] *
          (float) cf_tensor_sample_value (&format, ((const uint16_t *) rows.row[k])[i]);
    sums[i] = sum * scale + (is_first ? 0 : sums[i]);
  }
}

/* In 16 bits, of which a vector holds twice as many as of floats. Each product is cut short by up
 * to 1/256 of a level. */
CF_INLINE void
add_bytes (int taps, bool is_first, Rows rows, float scale, float *restrict sums, int count)
{
  uint16_t weights[TAPS_AT_ONCE];
  int total = 0;

  for (int k = 0; k < taps; k++)
    total += weights[k] = (uint16_t) (rows.weight[k] / rows.total * UINT16_MAX);
  scale *= rows.total * 256 / (float) total;
  for (int i = 0; i < count; i++) {
    uint16_t sum = (uint16_t) (taps / 2);

#pragma GCC unroll 6
    for (int k = 0; k < taps; k++)
      sum += (uint16_t) ((uint32_t) (uint16_t) (rows.row[k][i] << 8) * weights[k] >> 16);
    sums[i] = (float) sum * scale + (is_first ? 0 : sums[i]);
  }
}

CF_VECTORISED static void
sum_down (const CfFrame *frame, int p, CfTaps taps, float *sums)
{
  const CfPlane *plane = &frame->plane[p];
  int count = plane->row_bytes / frame->format.sample_bytes;
  float total = 0;

  for (int y = taps.first; y < taps.end; y++)
    total += cf_tap_weight (&taps, y);
  for (int y = taps.first; y < taps.end; y += TAPS_AT_ONCE) {
    Rows rows = { 0 };

    for (int k = 0; k < TAPS_AT_ONCE; k++) {
      rows.row[k] = plane->data + MIN (y + k, taps.end - 1) * plane->stride;
      rows.total += rows.weight[k] = y + k < taps.end ? cf_tap_weight (&taps, y + k) : 0;
    }
    if (rows.total == 0)
      continue;
    if (frame->format.sample_bytes == 2)
      add_words (frame->format, y == taps.first, rows, 1 / total, sums, count);
    else if (y > taps.first)
      add_bytes (TAPS_AT_ONCE, false, rows, 1 / total, sums, count);
    else if (taps.end - y <= TAPS_AT_ONCE / 2)
      add_bytes (TAPS_AT_ONCE / 2, true, rows, 1 / total, sums, count);
    else
      add_bytes (TAPS_AT_ONCE, true, rows, 1 / total, sums, count);
  }
}

CF_INLINE Vector
sum_pixel (const Group *group, int vectors, const float *row, int x)
{
  const Vector *weights = group->weights + (gsize) x * vectors;
  const float *samples = row + group->start[x];
  Vector sum = *(const Vector *) samples * weights[0];

  for (int i = 1; i < vectors; i++)
    sum += *(const Vector *) (samples + i * advance (group)) * weights[i];
  return sum;
}

#ifdef __clang__
#define PICK(a, b, ...) __builtin_shufflevector (a, b, __VA_ARGS__)
#else
typedef int Indices __attribute__ ((vector_size (sizeof (Vector))));
#define PICK(a, b, ...) __builtin_shuffle (a, b, (Indices){ __VA_ARGS__ })
#endif

/* Four pixels at a time, transposed into a row of @lines, @pitch apart, for each woven sample. */
CF_INLINE void
sum_pixels (Group group, int vectors, const float *row, float *lines, gsize pitch, int width)
{
  for (int x = 0; x < width; x += LANES) {
    Vector a = sum_pixel (&group, vectors, row, x), b = sum_pixel (&group, vectors, row, x + 1);
    Vector c = sum_pixel (&group, vectors, row, x + 2), d = sum_pixel (&group, vectors, row, x + 3);
    Vector low[] = { PICK (a, b, 0, 4, 1, 5), PICK (c, d, 0, 4, 1, 5) };
    Vector high[] = { PICK (a, b, 2, 6, 3, 7), PICK (c, d, 2, 6, 3, 7) };
    float *to = lines + x;

    if (group.step > 2) {
      *(Vector *) (to + 2 * pitch) = PICK (high[0], high[1], 0, 1, 4, 5);
      *(Vector *) (to + 3 * pitch) = PICK (high[0], high[1], 2, 3, 6, 7);
    } else {
      low[0] += high[0];
      low[1] += high[1];
    }

    Vector first = PICK (low[0], low[1], 0, 1, 4, 5), second = PICK (low[0], low[1], 2, 3, 6, 7);
    if (group.step == 1)
      first += second;
    *(Vector *) to = first;
    *(Vector *) (to + pitch) = second;
  }
}

CF_VECTORISED static void
sum_across (const Group *group, const float *row, float *lines, gsize pitch, int width)
{
  /* A loop of a few turns costs more than its sums, unless it is unrolled. */
  if (group->vectors == 1)
    sum_pixels (*group, 1, row, lines, pitch, width);
  else if (group->vectors == 2)
    sum_pixels (*group, 2, row, lines, pitch, width);
  else if (group->vectors == 3)
    sum_pixels (*group, 3, row, lines, pitch, width);
  else
    sum_pixels (*group, group->vectors, row, lines, pitch, width);
}

CF_INLINE void
store_normalized (
    const CfTensorFillJob *job, CfRgb rgb, int x, float *red, float *green, float *blue)
{
  red[x] = cf_tensor_normalize (job, 0, rgb.r);
  green[x] = cf_tensor_normalize (job, 1, rgb.g);
  blue[x] = cf_tensor_normalize (job, 2, rgb.b);
}

CF_VECTORISED static void
finish_colors (const CfTensorFillJob *given, const float *const samples[3], float *restrict red,
    float *restrict green, float *restrict blue)
{
  const CfTensorFillJob job = *given;
  const float *a = samples[0], *b = samples[1], *c = samples[2];

  if (!job.map.needed) {
    for (int x = 0; x < job.picture.width; x++)
      store_normalized (
          &job, cf_matrix_apply (&job.to_rgb, (CfRgb){ a[x], b[x], c[x] }), x, red, green, blue);
    return;
  }
  for (int x = 0; x < job.picture.width; x++) {
    CfRgb rgb = cf_matrix_apply (&job.to_rgb, (CfRgb){ a[x], b[x], c[x] });

    red[x] = rgb.r;
    green[x] = rgb.g;
    blue[x] = rgb.b;
  }
  cf_color_map_rows (&given->map, red, green, blue, job.picture.width);
  for (int x = 0; x < job.picture.width; x++)
    store_normalized (&job, (CfRgb){ red[x], green[x], blue[x] }, x, red, green, blue);
}

/* @down has room for a plane's row and what the last pixel's vectors read beyond it, and @across
 * for the lines of each group. */
static void
compute_row (const Plan *plan, int y, float *down, float *across, float *const values[3])
{
  const CfTensorFillJob *job = plan->job;
  const CfFormat *format = &job->src.format;
  gsize pitch = job->picture.width + LANES;
  const float *samples[3] = { across, across, across };

  for (int c = 0; c < cf_tensor_components (format); c++) {
    const CfComponent *component = &format->component[c];
    float *lines = across + pitch * LANES * plan->group_of[c];

    if (c == 0 || component->plane != format->component[c - 1].plane)
      sum_down (&job->src, component->plane, cf_tensor_taps (&job->y[c > 0], y), down);
    if (c == 0 || plan->group_of[c] != plan->group_of[c - 1])
      sum_across (&plan->group[plan->group_of[c]], down, lines, pitch, job->picture.width);
    samples[c] = lines + pitch * (component->offset / format->sample_bytes);
  }
  finish_colors (job, samples, values[0], values[1], values[2]);
}

static void
fill_rows (const void *data, int begin, int end, int worker)
{
  const Plan *plan = data;
  const CfTensorFillJob *job = plan->job;
  CfRect picture = job->picture;
  int width = job->dst.shape[CF_AXIS_COLUMN], most_vectors = 0;

  for (int i = 0; i < plan->n_groups; i++)
    most_vectors = MAX (most_vectors, plan->group[i].vectors);

  g_autofree float *down = g_new0 (float, job->src.plane[0].row_bytes + (most_vectors + 1) * LANES);
  g_autofree float *across =
      g_new (float, (gsize) (picture.width + LANES) * LANES * plan->n_groups);
  g_autofree float *rows = g_new (float, 6 * (gsize) width);
  float *border = rows + 3 * width;
  float *const values[3] = { rows + picture.x, rows + width + picture.x,
    rows + 2 * width + picture.x };

  for (int c = 0; c < 3; c++) {
    for (int x = 0; x < width; x++)
      rows[c * width + x] = border[c * width + x] = job->border[c];
  }
  for (int y = begin; y < end; y++) {
    gboolean is_inside = y >= picture.y && y < picture.y + picture.height;

    if (is_inside)
      compute_row (plan, y - picture.y, down, across, values);
    for (int c = 0; c < 3; c++)
      cf_samples_store (job->dst.type, cf_tensor_address (&job->dst, 0, c, y, 0),
          job->dst.stride[CF_AXIS_COLUMN], (is_inside ? rows : border) + c * width, width);
  }
}

static void
run_cpu (const void *data, CfWorkers *workers)
{
  Plan plan = { data };

  make_plan (&plan);
  cf_workers_run (workers, plan.job->dst.shape[CF_AXIS_ROW], ROWS_PER_TASK, fill_rows, &plan);
  for (int i = 0; i < plan.n_groups; i++) {
    g_free (plan.group[i].start);
    g_free (plan.group[i].weights);
  }
}

const CfOperation cf_tensor_fill_operation = { sizeof (CfTensorFillJob), run_cpu,
  CF_IF_CUDA (cf_tensor_fill_cuda) };
