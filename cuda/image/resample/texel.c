#include "image/resample/texel.h"

#include "image/transfer.h"

static CfSites
find_sites (int shift, bool cosited, int first_texel)
{
  float spacing = (float) (1 << shift);

  return (CfSites){ (cosited ? 0.5f : spacing / 2) + spacing * (float) first_texel, spacing };
}

/* @component is the first of the group in memory. */
static CfTexels
find_texels (const CfTexelGroup *group, int component, const CfFrame *frame, CfRect area)
{
  const CfFormat *format = &frame->format;
  int left = area.x >> group->x_shift, top = area.y >> group->y_shift;

  return (CfTexels){ cf_frame_address (frame, component, left, top),
    frame->plane[format->component[component].plane].stride,
    cf_shift_up (area.x + area.width, group->x_shift) - left,
    cf_shift_up (area.y + area.height, group->y_shift) - top,
    find_sites (group->x_shift, format->x_cosited, left),
    find_sites (group->y_shift, format->y_cosited, top) };
}

static bool
is_aligned (const CfTexels *texels, int bytes)
{
  return ((uintptr_t) texels->data | (uintptr_t) texels->stride) % bytes == 0;
}

static float
background_sample (const CfFormat *format, int component, uint32_t argb)
{
  CfMatrix matrix = cf_format_from_rgb (format);
  CfRgb color = { (float) (argb >> 16 & 255) / 255, (float) (argb >> 8 & 255) / 255,
    (float) (argb & 255) / 255 };

  if (component == 3)
    return (float) cf_format_max_value (format) *
        (format->has_alpha ? (float) (argb >> 24) / 255 : 1);
  /* The colour is SDR's. Its values would make white 10,000 nits in PQ. */
  if (cf_transfer_is_hdr (format->transfer) && argb & 0xffffff) {
    const CfFormat sdr = { CF_MODEL_RGB, .transfer = CF_TRANSFER_SDR,
      .primaries = CF_PRIMARIES_BT709 };
    CfColorMap map = cf_color_map (&sdr, format);

    color = cf_color_map_apply (&map, color);
  }
  return cf_matrix_row (&matrix, component, color.r, color.g, color.b);
}

/* All of packed RGB is one group, and so is chroma that has a plane to itself. */
static int
count_channels (const CfFormat *format, int component)
{
  if (format->model == CF_MODEL_RGB && format->n_planes == 1)
    return format->n_components;
  return component == 1 && format->n_planes == 2 ? 2 : 1;
}

static CfTexelGroup
find_group (int component, const CfFrame *src, CfRect crop, const CfFrame *dst, uint32_t background)
{
  const CfFormat *format = &src->format;
  CfTexelGroup group = { .x_shift = component ? format->x_shift : 0,
    .y_shift = component ? format->y_shift : 0,
    .channels = count_channels (format, component),
    .sample_bytes = format->sample_bytes,
    .step = format->component[component].step,
    .big_endian = format->big_endian,
    .shift = format->shift,
    .max_value = cf_format_max_value (format),
    .alpha_channel = format->has_alpha ? format->component[3].offset / format->sample_bytes : -1 };
  int first = component, bytes = cf_texel_bytes (&group);

  for (int c = component; c < component + group.channels; c++) {
    if (format->component[c].offset < format->component[first].offset)
      first = c;
  }
  for (int c = component; c < component + group.channels; c++) {
    int offset = format->component[c].offset - format->component[first].offset;

    group.background |= cf_texel_from_sample (&group, cf_texel_kind_of (&group),
        offset / group.sample_bytes, background_sample (format, c, background));
  }
  group.src = find_texels (&group, first, src, crop);
  group.dst = find_texels (&group, first, dst, (CfRect){ 0, 0, dst->width, dst->height });
  group.whole = bytes != 3 && is_aligned (&group.src, bytes) && is_aligned (&group.dst, bytes);
  return group;
}

int
cf_texel_groups (const CfFrame *src, CfRect crop, const CfFrame *dst, uint32_t background,
    CfTexelGroup groups[CF_MAX_TEXEL_GROUPS])
{
  int count = 0;

  for (int c = 0; c < src->format.n_components; c += groups[count++].channels)
    groups[count] = find_group (c, src, crop, dst, background);
  return count;
}
