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
  group->start = g_new (int, width);
  group->weights = g_new0 (Vector, (gsize) width * group->vectors);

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

CF_INLINE void
add_vectors (const Group *group, int vectors, const float *row, Vector *restrict sums, int width)
{
  const Vector *weights = group->weights;
  const int *start = group->start;
  int step = advance (group);

  for (int x = 0; x < width; x++, weights += vectors) {
    const float *samples = row + start[x];
    Vector sum = *(const Vector *) samples * weights[0];

    for (int i = 1; i < vectors; i++)
      sum += *(const Vector *) (samples + i * step) * weights[i];
    sums[x] = sum;
  }
}

CF_VECTORISED static void
sum_across (const Group *group, const float *row, Vector *sums, int width)
{
  /* A loop of a few turns costs more than its sums, unless it is unrolled. */
#pragma GCC unroll 6
  for (int vectors = 1; vectors <= 6; vectors++) {
    if (group->vectors == vectors)
      add_vectors (group, vectors, row, sums, width);
  }
  if (group->vectors > 6)
    add_vectors (group, group->vectors, row, sums, width);
}

CF_VECTORISED static void
pick_component (const float *restrict sums, int step, int offset, float *restrict values, int width)
{
  const float *lane = sums + offset;

  if (step == 1) {
    for (int x = 0; x < width; x++)
      values[x] =
          (lane[LANES * x] + lane[LANES * x + 1]) + (lane[LANES * x + 2] + lane[LANES * x + 3]);
  } else if (step == 2) {
    for (int x = 0; x < width; x++)
      values[x] = lane[LANES * x] + lane[LANES * x + 2];
  } else {
    for (int x = 0; x < width; x++)
      values[x] = lane[LANES * x];
  }
}

CF_VECTORISED static void
finish_colors (
    const CfTensorFillJob *given, float *restrict a, float *restrict b, float *restrict c)
{
  const CfTensorFillJob job = *given;

  for (int x = 0; x < job.picture.width; x++) {
    CfRgb rgb = cf_matrix_apply (&job.to_rgb, (CfRgb){ a[x], b[x], c[x] });

    a[x] = rgb.r;
    b[x] = rgb.g;
    c[x] = rgb.b;
  }
  if (job.map.needed)
    cf_color_map_rows (&given->map, a, b, c, job.picture.width);
  for (int x = 0; x < job.picture.width; x++) {
    a[x] = cf_tensor_normalize (&job, 0, a[x]);
    b[x] = cf_tensor_normalize (&job, 1, b[x]);
    c[x] = cf_tensor_normalize (&job, 2, c[x]);
  }
}

/* @down has room for a plane's row and what the last pixel's vectors read beyond it. */
static void
compute_row (const Plan *plan, int y, float *down, Vector *across, float *const values[3])
{
  const CfTensorFillJob *job = plan->job;
  const CfFormat *format = &job->src.format;

  for (int c = 0; c < cf_tensor_components (format); c++) {
    const CfComponent *component = &format->component[c];
    const Group *group = &plan->group[plan->group_of[c]];

    if (c == 0 || component->plane != format->component[c - 1].plane)
      sum_down (&job->src, component->plane, cf_tensor_taps (&job->y[c > 0], y), down);
    if (c == 0 || plan->group_of[c] != plan->group_of[c - 1])
      sum_across (group, down, across, job->picture.width);
    pick_component ((const float *) across, group->step, component->offset / format->sample_bytes,
        values[c], job->picture.width);
  }
  finish_colors (job, values[0], values[1], values[2]);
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
  g_autofree Vector *across = g_new (Vector, picture.width + 1);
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
