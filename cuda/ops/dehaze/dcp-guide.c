/* The guided filter on the CPU. Each task slides a window down a patch of the frame: it keeps a
 * sum for each column, and slides along those for each row. */
#include "ops/dehaze/dcp-maths.h"

#define PATCH_WIDTH 512
/* Rounded up, so that the arrays of sums do not lie a multiple of 4096 bytes apart, which slows
 * loads that follow stores. */
#define MAX_COLUMNS (PATCH_WIDTH + 2 * CF_DCP_MAX_GUIDE_RADIUS + 144)

typedef struct {
  const CfDcpPlanes *planes;
  CfDcpGuide guide;
  int patches_across, patch_height;
} Filter;

/* Entry 0 of the column sums is for the column just before the first window. */
typedef struct {
  int left, width, top, bottom;
  int first_column, first_entry, columns; /* those that lie in the frame */
} Patch;

static Patch
get_patch (const Filter *filter, int index)
{
  int radius = filter->guide.radius;
  Patch patch = { .left = index % filter->patches_across * PATCH_WIDTH,
    .top = index / filter->patches_across * filter->patch_height };

  patch.width = MIN (PATCH_WIDTH, filter->planes->width - patch.left);
  patch.bottom = MIN (patch.top + filter->patch_height, filter->planes->height);
  patch.first_column = MAX (patch.left - radius, 0);
  patch.first_entry = patch.first_column - (patch.left - radius) + 1;
  patch.columns =
      MIN (patch.left + patch.width + radius, filter->planes->width) - patch.first_column;
  return patch;
}

/* An array for each sum, so that loops over columns are vectorised. */
typedef struct {
  uint32_t guide[MAX_COLUMNS], dark[MAX_COLUMNS];
  uint64_t guide_guide[MAX_COLUMNS], guide_dark[MAX_COLUMNS];
} Moments;

CF_INLINE void
add_moments (Moments *restrict sums, const CfDcpPlanes *planes, Patch patch, int y, int sign)
{
  if (y < 0 || y >= planes->height)
    return;

  const uint16_t *guide = planes->brightness + y * planes->pitch + patch.first_column;
  const uint16_t *dark = planes->dark + y * planes->pitch + patch.first_column;

  for (int i = 0; i < patch.columns; i++) {
    CfDcpMoments pixel = cf_dcp_moments (guide[i], dark[i]);

    sums->guide[patch.first_entry + i] += sign * pixel.guide;
    sums->dark[patch.first_entry + i] += sign * pixel.dark;
    sums->guide_guide[patch.first_entry + i] += sign * pixel.guide_guide;
    sums->guide_dark[patch.first_entry + i] += sign * pixel.guide_dark;
  }
}

CF_INLINE void
slide_moments (
    Moments *restrict windows, const Moments *restrict columns, size_t width, size_t span)
{
  CfDcpMoments sum = { 0 };

  for (size_t i = 0; i < span; i++) {
    sum.guide += columns->guide[i];
    sum.dark += columns->dark[i];
    sum.guide_guide += columns->guide_guide[i];
    sum.guide_dark += columns->guide_dark[i];
  }
  for (size_t i = 0; i < width; i++) {
    windows->guide[i] = sum.guide += columns->guide[i + span] - columns->guide[i];
    windows->dark[i] = sum.dark += columns->dark[i + span] - columns->dark[i];
    windows->guide_guide[i] = sum.guide_guide +=
        columns->guide_guide[i + span] - columns->guide_guide[i];
    windows->guide_dark[i] = sum.guide_dark +=
        columns->guide_dark[i + span] - columns->guide_dark[i];
  }
}

CF_VECTORISED static void
fit_patch (const void *data, int index, int end, int worker)
{
  const Filter *filter = data;
  const CfDcpPlanes planes = *filter->planes;
  const CfDcpGuide guide = filter->guide;
  const Patch patch = get_patch (filter, index);
  Moments columns = { 0 }, windows;

  for (int y = patch.top - guide.radius; y < patch.top + guide.radius; y++)
    add_moments (&columns, &planes, patch, y, 1);

  for (int y = patch.top; y < patch.bottom; y++) {
    CfDcpLine *lines = planes.lines + y * planes.pitch + patch.left;
    int rows = cf_dcp_window_span (y, guide.radius, planes.height);

    add_moments (&columns, &planes, patch, y + guide.radius, 1);
    slide_moments (&windows, &columns, patch.width, 2 * guide.radius + 1);
    for (int i = 0; i < patch.width; i++) {
      CfDcpMoments sums = { windows.guide[i], windows.dark[i], windows.guide_guide[i],
        windows.guide_dark[i] };
      CfDcpLine line = cf_dcp_fit_line (
          &guide, sums, rows * cf_dcp_window_span (patch.left + i, guide.radius, planes.width));

      lines[i].slope = line.slope;
      lines[i].offset = line.offset;
    }
    add_moments (&columns, &planes, patch, y - guide.radius, -1);
  }
}

typedef struct {
  uint64_t slope[MAX_COLUMNS], offset[MAX_COLUMNS];
} LineSums;

CF_INLINE void
add_lines (LineSums *restrict sums, const CfDcpPlanes *planes, Patch patch, int y, int64_t sign)
{
  if (y < 0 || y >= planes->height)
    return;

  const CfDcpLine *lines = planes->lines + y * planes->pitch + patch.first_column;

  for (int i = 0; i < patch.columns; i++) {
    sums->slope[patch.first_entry + i] += sign * lines[i].slope;
    sums->offset[patch.first_entry + i] += sign * lines[i].offset;
  }
}

CF_INLINE void
slide_lines (
    LineSums *restrict windows, const LineSums *restrict columns, size_t width, size_t span)
{
  CfDcpLineSums sum = { 0 };

  for (size_t i = 0; i < span; i++) {
    sum.slope += columns->slope[i];
    sum.offset += columns->offset[i];
  }
  for (size_t i = 0; i < width; i++) {
    windows->slope[i] = sum.slope += columns->slope[i + span] - columns->slope[i];
    windows->offset[i] = sum.offset += columns->offset[i + span] - columns->offset[i];
  }
}

CF_VECTORISED static void
apply_patch (const void *data, int index, int end, int worker)
{
  const Filter *filter = data;
  const CfDcpPlanes planes = *filter->planes;
  const CfDcpGuide guide = filter->guide;
  const Patch patch = get_patch (filter, index);
  float depth = guide.omega / planes.findings->peak;
  LineSums columns = { 0 }, windows;

  for (int y = patch.top - guide.radius; y < patch.top + guide.radius; y++)
    add_lines (&columns, &planes, patch, y, 1);

  for (int y = patch.top; y < patch.bottom; y++) {
    const uint16_t *brightness = planes.brightness + y * planes.pitch + patch.left;
    uint16_t *transmission = planes.transmission + y * planes.pitch + patch.left;
    int rows = cf_dcp_window_span (y, guide.radius, planes.height);

    add_lines (&columns, &planes, patch, y + guide.radius, 1);
    slide_lines (&windows, &columns, patch.width, 2 * guide.radius + 1);
    for (int i = 0; i < patch.width; i++) {
      CfDcpLineSums sums = { windows.slope[i], windows.offset[i] };

      transmission[i] = cf_dcp_transmission (&guide, sums,
          rows * cf_dcp_window_span (patch.left + i, guide.radius, planes.width), brightness[i],
          depth);
    }
    add_lines (&columns, &planes, patch, y - guide.radius, -1);
  }
}

void
cf_dcp_guide_cpu (const CfDcpPlan *plan, CfWorkers *workers)
{
  const CfDcpPlanes *planes = &plan->planes;
  /* A patch is several windows high, since it first has to fill one. */
  Filter filter = { planes, plan->guide, cf_divide_up (planes->width, PATCH_WIDTH),
    MAX (128, 4 * plan->guide.radius) };
  int patches = filter.patches_across * cf_divide_up (planes->height, filter.patch_height);

  cf_workers_run (workers, patches, 1, fit_patch, &filter);
  cf_workers_run (workers, patches, 1, apply_patch, &filter);
}
