#include "image/colour.h"
#include "ops/rotate/texel.h"

/* Lets a position halfway between two texels pick the same one whatever the rounding. */
#define TIE_BREAK 1e-7

/* Where the samples of a group lie along one axis of a frame, in pixels. */
typedef struct {
  double first, spacing;
} Grid;

static Grid
grid (int shift, bool cosited)
{
  return (Grid){ cosited ? 0.5 : (1 << shift) / 2.0, 1 << shift };
}

static void
set_filter (CfFilterAxis *axis, CfInterpolation filter)
{
  double pace = hypot (axis->position.per_x, axis->position.per_y);
  /* A filter wider than the picture would only cost time. */
  double stretch = pace < 1 + 1e-6 ? 1 : MIN (pace, axis->length);

  axis->filter = filter;
  axis->narrowing = (float) (1 / stretch);
  axis->reach = filter == CF_INTERPOLATION_NEAREST ? 0.5f : (float) (filter * stretch);
  axis->taps = (int) ceilf (2 * axis->reach);
  if (filter == CF_INTERPOLATION_NEAREST)
    axis->position.origin += TIE_BREAK;
}

/* From a position in pixels to the index of a source texel, counted from @first_texel. */
static CfLinear
in_texels (CfLinear pixels, Grid source, int first_texel, Grid x, Grid y)
{
  return (CfLinear){ pixels.per_x * x.spacing / source.spacing,
    pixels.per_y * y.spacing / source.spacing,
    (cf_linear_at (&pixels, x.first, y.first) - source.first) / source.spacing - first_texel };
}

static CfLinear
in_moved_texels (CfLinear pixels, int length)
{
  return (CfLinear){ pixels.per_x, pixels.per_y, pixels.per_x + pixels.per_y < 0 ? length - 1 : 0 };
}

/* Chroma moves with its pixels, unless a crop splits it or a turn changes its shape. */
static CfRotateMethod
choose_method (const CfRotateGroup *group, const CfFrame *dst, const CfPlacement *placement)
{
  const CfAffine *map = &placement->to_input;
  bool straight = map->x.per_y == 0 && map->y.per_x == 0;
  bool swapped = map->x.per_x == 0 && map->y.per_y == 0;

  if (cf_placement_only_moves (placement, dst->width, dst->height) &&
      (straight || group->x_shift == group->y_shift) &&
      placement->crop.x % (1 << group->x_shift) == 0 &&
      placement->crop.y % (1 << group->y_shift) == 0)
    return CF_ROTATE_MOVE;
  return straight || swapped ? CF_ROTATE_SCALE : CF_ROTATE_WARP;
}

static bool
is_aligned (const CfTexels *texels, int bytes)
{
  return ((uintptr_t) texels->data | (uintptr_t) texels->stride) % bytes == 0;
}

/* @component is the first of the group in memory. */
static void
place_group (CfRotateGroup *group, int component, const CfFrame *src, const CfFrame *dst,
    const CfPlacement *placement)
{
  const CfRect *crop = &placement->crop;
  const CfAffine *map = &placement->to_input;
  int plane = src->format.component[component].plane, bytes = cf_texel_bytes (group);
  int left = crop->x >> group->x_shift, top = crop->y >> group->y_shift;
  Grid x = grid (group->x_shift, src->format.x_cosited);
  Grid y = grid (group->y_shift, src->format.y_cosited);

  group->src = (CfTexels){ cf_frame_address (src, component, left, top), src->plane[plane].stride,
    cf_shift_up (crop->x + crop->width, group->x_shift) - left,
    cf_shift_up (crop->y + crop->height, group->y_shift) - top };
  group->dst = (CfTexels){ cf_frame_address (dst, component, 0, 0), dst->plane[plane].stride,
    cf_shift_up (dst->width, group->x_shift), cf_shift_up (dst->height, group->y_shift) };
  group->whole = bytes != 3 && is_aligned (&group->src, bytes) && is_aligned (&group->dst, bytes);
  group->across.length = group->src.width;
  group->down.length = group->src.height;

  group->method = choose_method (group, dst, placement);
  if (group->method == CF_ROTATE_MOVE) {
    group->across.position = in_moved_texels (map->x, group->src.width);
    group->down.position = in_moved_texels (map->y, group->src.height);
  } else {
    group->across.position = in_texels (map->x, x, left, x, y);
    group->down.position = in_texels (map->y, y, top, x, y);
  }
}

static float
background_sample (const CfFormat *format, int component, uint32_t argb)
{
  CfMatrix matrix = cf_format_from_rgb (format);

  if (component == 3)
    return format->has_alpha ? (float) (argb >> 24) : 255;
  return cf_matrix_row (&matrix, component, (float) (argb >> 16 & 255) / 255,
      (float) (argb >> 8 & 255) / 255, (float) (argb & 255) / 255);
}

/* All of RGB is one group, and so is chroma that has a plane to itself. */
static int
count_channels (const CfFormat *format, int component)
{
  if (format->model == CF_MODEL_RGB)
    return format->n_components;
  return component == 1 && format->n_planes == 2 ? 2 : 1;
}

static CfRotateBand
band (CfLinear position, int start, int length)
{
  double pace = hypot (position.per_x, position.per_y);

  return (CfRotateBand){ { position.per_x / pace, position.per_y / pace,
                             (position.origin - start - length / 2.0) / pace },
    length / 2.0 / pace };
}

CfRotateJob
cf_rotate_job (const CfFrame *src, const CfFrame *dst, const CfPlacement *placement,
    CfInterpolation interpolation, uint32_t background)
{
  const CfFormat *format = &src->format;
  const CfRect *crop = &placement->crop;
  CfRotateJob job = { .outline = { { band (placement->to_input.x, crop->x, crop->width),
                                       band (placement->to_input.y, crop->y, crop->height) },
                          placement->viewport, dst->width, dst->height } };

  for (int c = 0; c < format->n_components; c += count_channels (format, c)) {
    CfRotateGroup *group = &job.group[job.n_groups++];
    int first = c;

    *group = (CfRotateGroup){ .x_shift = c ? format->x_shift : 0,
      .y_shift = c ? format->y_shift : 0,
      .channels = count_channels (format, c),
      .sample_bytes = format->sample_bytes,
      .step = format->component[c].step,
      .shift = format->shift,
      .max_value = cf_format_max_value (format),
      .alpha_channel = format->has_alpha ? format->component[3].offset : -1 };
    for (int i = c; i < c + group->channels; i++) {
      if (format->component[i].offset < format->component[first].offset)
        first = i;
    }
    for (int i = c; i < c + group->channels; i++) {
      int offset = format->component[i].offset - format->component[first].offset;

      group->background |= cf_texel_from_sample (
          group, offset / group->sample_bytes, background_sample (format, i, background));
    }
    place_group (group, first, src, dst, placement);
    set_filter (&group->across, interpolation);
    set_filter (&group->down, interpolation);
  }
  return job;
}
