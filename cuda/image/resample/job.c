#include "image/resample/resample.h"

/* Lets a position halfway between two texels pick the same one whatever the rounding. */
#define TIE_BREAK 1e-7

static void
set_filter (CfFilterAxis *axis, CfInterpolation filter)
{
  double ratio = hypot (axis->position.per_x, axis->position.per_y);
  /* A filter wider than the picture would only cost time. */
  double stretch = ratio < 1 + 1e-6 ? 1 : MIN (ratio, axis->length);

  axis->filter = filter;
  axis->narrowing = (float) (1 / stretch);
  axis->reach = filter == CF_INTERPOLATION_NEAREST ? 0.5f : (float) (filter * stretch);
  axis->taps = (int) ceilf (2 * axis->reach);
  if (filter == CF_INTERPOLATION_NEAREST)
    axis->position.origin += TIE_BREAK;
}

/* From a position in pixels to the index of a source texel. */
static CfLinear
in_texels (CfLinear pixels, CfSites source, const CfTexels *dst)
{
  return (CfLinear){ pixels.per_x * dst->x.spacing / source.spacing,
    pixels.per_y * dst->y.spacing / source.spacing,
    (cf_linear_at (&pixels, dst->x.first, dst->y.first) - source.first) / source.spacing };
}

static CfLinear
in_moved_texels (CfLinear pixels, int length)
{
  return (CfLinear){ pixels.per_x, pixels.per_y, pixels.per_x + pixels.per_y < 0 ? length - 1 : 0 };
}

/* Whether the output's pixels take each of @length pixels from @start once. */
static bool
steps_through (CfLinear coordinate, int start, int length, CfRect output)
{
  double middle = cf_linear_at (&coordinate, output.width / 2.0, output.height / 2.0);

  return fabs (middle - (start + length / 2.0)) < 1e-6 &&
      ((fabs (coordinate.per_x) == 1 && coordinate.per_y == 0 && length == output.width) ||
          (fabs (coordinate.per_y) == 1 && coordinate.per_x == 0 && length == output.height));
}

static bool
only_moves (const CfFrame *dst, const CfResampling *how)
{
  return how->viewport.width == dst->width && how->viewport.height == dst->height &&
      steps_through (how->to_input.x, how->crop.x, how->crop.width, how->viewport) &&
      steps_through (how->to_input.y, how->crop.y, how->crop.height, how->viewport);
}

/* Not so where a crop splits a texel, or the output has other sites. */
static bool
starts_alike (CfSites src, int crop_start, CfSites dst)
{
  return src.first - (float) crop_start == dst.first;
}

/* Chroma moves with its pixels, unless that changes its shape or its sites. */
static CfResampleMethod
choose_method (const CfTexelGroup *group, const CfFrame *dst, const CfResampling *how)
{
  const CfAffine *map = &how->to_input;
  bool straight = map->x.per_y == 0 && map->y.per_x == 0;
  bool swapped = map->x.per_x == 0 && map->y.per_y == 0;

  if (only_moves (dst, how) && (straight || group->x_shift == group->y_shift) &&
      starts_alike (group->src.x, how->crop.x, group->dst.x) &&
      starts_alike (group->src.y, how->crop.y, group->dst.y))
    return CF_RESAMPLE_MOVE;
  return straight || swapped ? CF_RESAMPLE_SCALE : CF_RESAMPLE_AFFINE;
}

static void
place_group (CfTexelGroup *group, const CfFrame *dst, const CfResampling *how)
{
  const CfAffine *map = &how->to_input;
  CfInterpolation filter = how->interpolation;

  group->across.length = group->src.width;
  group->down.length = group->src.height;
  group->method = choose_method (group, dst, how);
  if (group->method == CF_RESAMPLE_MOVE) {
    filter = CF_INTERPOLATION_NEAREST;
    group->across.position = in_moved_texels (map->x, group->src.width);
    group->down.position = in_moved_texels (map->y, group->src.height);
  } else {
    group->across.position = in_texels (map->x, group->src.x, &group->dst);
    group->down.position = in_texels (map->y, group->src.y, &group->dst);
  }
  set_filter (&group->across, filter);
  set_filter (&group->down, filter);
}

static CfOutlineBand
band (CfLinear position, int start, int length)
{
  double ratio = hypot (position.per_x, position.per_y);

  return (CfOutlineBand){ { position.per_x / ratio, position.per_y / ratio,
                              (position.origin - start - length / 2.0) / ratio },
    length / 2.0 / ratio };
}

CfResampleJob
cf_resample_job (const CfFrame *src, const CfFrame *dst, const CfResampling *how)
{
  const CfRect *crop = &how->crop;
  CfResampleJob job = { .outline = { { band (how->to_input.x, crop->x, crop->width),
                                         band (how->to_input.y, crop->y, crop->height) },
                            how->viewport, dst->width, dst->height, how->repeats_edge,
                            how->interpolation == CF_INTERPOLATION_NEAREST } };

  if (how->repeats_edge)
    job.outline.band[0].half_width = job.outline.band[1].half_width = G_MAXINT;
  job.n_groups = cf_texel_groups (src, *crop, dst, how->background, job.group);
  for (int i = 0; i < job.n_groups; i++)
    place_group (&job.group[i], dst, how);
  return job;
}
