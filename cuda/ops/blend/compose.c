#include "ops/blend/compose.h"

#include "ops/blend/row.h"

/* Fills the columns from @begin up to @end of the row of a strip that starts at @x and @y. */
CF_INLINE void
unpack_layer (const CfComposeJob *job, CfBlendRow *restrict row, int x, int y, int begin, int end)
{
  const CfRect *covered = &job->covered;
  const CfLayerPixel *restrict from =
      job->layer + (ptrdiff_t) (y - covered->y) * covered->width + (x + begin - covered->x);
  float unit = cf_layer_unit (&job->src.format);

  for (int i = begin; i < end; i++)
    cf_blend_row_set (row, i, cf_layer_unpack (from[i - begin], unit));
}

CF_INLINE void
compose_as (CfComposeJob job, CfBlendRow *restrict back, const CfBlendRow *restrict front, int x,
    int y, int begin, int end, bool is_normal, bool has_alpha)
{
  for (int i = begin; i < end; i++) {
    CfBlendPixel below = cf_blend_row_get (back, i), above = cf_blend_row_get (front, i);

    if (!is_normal)
      above = cf_compose_apply_mode (&job, below, above, has_alpha);
    above.alpha *= cf_compose_weight (&job, (float) (x + i), (float) y);
    cf_blend_row_set (back, i, cf_blend_over (below, above, has_alpha));
  }
}

/* Constant arguments give each case a vector loop of its own. */
CF_VECTORISED static void
compose_row (
    const CfComposeJob *job, CfBlendRow *back, CfBlendRow *front, int x, int y, int columns)
{
  int begin = MAX (job->covered.x - x, 0);
  int end = MIN (job->covered.x + job->covered.width - x, columns);

  if (job->layer)
    unpack_layer (job, front, x, y, begin, end);
  if (job->is_normal && job->src.format.has_alpha)
    compose_as (*job, back, front, x, y, begin, end, true, true);
  else if (job->is_normal)
    compose_as (*job, back, front, x, y, begin, end, true, false);
  else if (job->src.format.has_alpha)
    compose_as (*job, back, front, x, y, begin, end, false, true);
  else
    compose_as (*job, back, front, x, y, begin, end, false, false);
}

static void
compose_strip (const void *data, CfStrip *strip, int worker)
{
  const CfComposeJob *job = data;
  const CfFormat *format = &job->src.format;
  CfBlendRow back[2], front;
  CfStrip overlay;

  if (!job->layer)
    cf_strip_load (&overlay, &job->overlay, strip->x, strip->y);
  for (int r = 0; r < strip->rows; r++) {
    int y = strip->y + r;

    cf_blend_row_from_strip (&back[r], strip, r, format);
    if (y < job->covered.y || y >= job->covered.y + job->covered.height)
      continue;
    if (!job->layer)
      cf_blend_row_from_strip (&front, &overlay, r, format);
    compose_row (job, &back[r], &front, strip->x, y, strip->columns);
  }
  cf_blend_rows_to_strip (back, strip, format);
}

static void
run_cpu (const void *data, CfWorkers *workers)
{
  const CfComposeJob *job = data;

  cf_strips_run (workers, &job->src, &job->dst, NULL, compose_strip, job);
}

const CfOperation cf_compose_operation = { sizeof (CfComposeJob), run_cpu,
  CF_IF_CUDA (cf_compose_run_cuda) };
