/* Any conversion, a pixel at a time. */
#pragma once

#include "image/convert/pass.h"

CF_INLINE float
cf_convert_gather (const CfConvertPass *pass, int component, CfChromaTaps across, CfChromaTaps down)
{
  const CfFrame *src = &pass->src;
  int last_x = cf_shift_up (src->width, src->format.x_shift) - 1;
  int last_y = src->plane[src->format.component[component].plane].rows - 1;
  float sum = 0;

  for (int i = 0; i < 9; i++) {
    float weight = down.weight[i / 3] * across.weight[i % 3];

    if (weight > 0)
      sum += weight *
          (float) cf_frame_get (src, component, CLAMP (across.first + i % 3, 0, last_x),
              CLAMP (down.first + i / 3, 0, last_y));
  }
  return sum;
}

CF_INLINE CfRgb
cf_convert_pixel (const CfConvertPass *pass, int x, int y)
{
  CfChromaTaps across = cf_chroma_taps (pass->src_chroma.x, cf_pixel_grid (), x);
  CfChromaTaps down = cf_chroma_taps (pass->src_chroma.y, cf_pixel_grid (), y);
  CfRgb value = { (float) cf_frame_get (&pass->src, 0, x, y), 0, 0 };

  if (pass->src.format.model != CF_MODEL_GRAY) {
    value.g = cf_convert_gather (pass, 1, across, down);
    value.b = cf_convert_gather (pass, 2, across, down);
  }
  value = cf_matrix_apply (&pass->matrix, value);
  if (pass->map.needed)
    value = cf_matrix_apply (&pass->after_map, cf_colour_map_apply (&pass->map, value));
  return value;
}

CF_INLINE CfRgb
cf_convert_chroma (const CfConvertPass *pass, int x, int y)
{
  const CfFrame *src = &pass->src;
  bool direct = pass->chroma_is_direct;
  CfChromaTaps across =
      cf_chroma_taps (direct ? pass->src_chroma.x : cf_pixel_grid (), pass->dst_chroma.x, x);
  CfChromaTaps down =
      cf_chroma_taps (direct ? pass->src_chroma.y : cf_pixel_grid (), pass->dst_chroma.y, y);
  CfRgb sum = { 0, 0, 0 };
  float weights = 0;

  if (direct) {
    sum.g = cf_convert_gather (pass, 1, across, down);
    sum.b = cf_convert_gather (pass, 2, across, down);
    return cf_matrix_apply (&pass->matrix, sum);
  }
  for (int i = 0; i < 9; i++) {
    float weight = down.weight[i / 3] * across.weight[i % 3];
    int column = CLAMP (across.first + i % 3, 0, src->width - 1);
    int row = CLAMP (down.first + i / 3, 0, src->height - 1);

    if (weight == 0)
      continue;
    if (src->format.has_alpha)
      weight *= cf_alpha_weight ((float) cf_frame_get (src, 3, column, row));

    CfRgb pixel = cf_convert_pixel (pass, column, row);
    sum.g += weight * pixel.g;
    sum.b += weight * pixel.b;
    weights += weight;
  }
  return cf_rgb_scale (sum, 1 / weights);
}

CF_INLINE void
cf_convert_put (const CfConvertPass *pass, int component, int x, int y, float value)
{
  float max = (float) cf_format_max_value (&pass->dst.format);

  if (pass->dithers && component < 3)
    value += cf_dither (x, y);
  cf_frame_set (&pass->dst, component, x, y, (int) (cf_clamp (value, 0, max) + 0.5f));
}

CF_INLINE void
cf_convert_at (const CfConvertPass *pass, int x, int y)
{
  const CfFormat *to = &pass->dst.format;
  CfRgb value = cf_convert_pixel (pass, x, y);

  cf_convert_put (pass, 0, x, y, value.r);
  if (to->n_components == 4)
    cf_convert_put (pass, 3, x, y,
        to->has_alpha && pass->src.format.has_alpha
            ? (float) cf_frame_get (&pass->src, 3, x, y) * pass->alpha_scale
            : 65535);
  if (to->model == CF_MODEL_GRAY || (x & to->x_shift) || (y & to->y_shift))
    return;
  x >>= to->x_shift;
  y >>= to->y_shift;
  if (y >= pass->dst.plane[to->component[1].plane].rows)
    return;
  if (to->x_shift)
    value = cf_convert_chroma (pass, x, y);
  cf_convert_put (pass, 1, x, y, value.g);
  cf_convert_put (pass, 2, x, y, value.b);
}
