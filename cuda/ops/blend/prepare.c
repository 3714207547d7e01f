#include "ops/blend/prepare.h"

#include "image/crop.h"
#include "image/transfer.h"

#define ROW_ALIGNMENT 64
/* A GPU resamples bytes in half precision, up to 0.8 levels off. This share of that, and the
 * blend's own rounding, make one level. */
#define GPU_ERROR_SHARE 0.625

CfRect
cf_blend_grow_to_grid (CfRect rect, const CfFrame *frame)
{
  int x_shift = frame->format.x_shift, y_shift = frame->format.y_shift;
  int left = rect.x >> x_shift << x_shift, top = rect.y >> y_shift << y_shift;
  int right = cf_shift_up (rect.x + rect.width, x_shift) << x_shift;
  int bottom = cf_shift_up (rect.y + rect.height, y_shift) << y_shift;

  return (CfRect){ left, top, MIN (right, frame->width) - left, MIN (bottom, frame->height) - top };
}

/* 16 bits a sample, so that only the blend rounds: RGBA64, or planes. Their range is limited,
 * because full range at 16 bits cannot hold the lowest chroma of 8. */
static CfFormat
widen (CfFormat format)
{
  bool is_rgb = format.model == CF_MODEL_RGB;

  format.n_components = is_rgb ? 4 : format.n_components;
  format.n_planes = is_rgb ? 1 : format.n_components;
  for (int c = 0; c < format.n_components; c++)
    format.component[c] = is_rgb ? (CfComponent){ 0, 2 * c, 8 } : (CfComponent){ c, 0, 2 };
  format.big_endian = false;
  format.sample_bytes = 2;
  format.depth = 16;
  format.shift = 0;
  format.full_range = is_rgb && format.full_range;
  return format;
}

/* Whether converting only moves samples, but for the siting of chroma. */
static bool
differs_in_packing (const CfFormat *from, const CfFormat *to)
{
  return from->model == to->model && (to->has_alpha || !from->has_alpha) &&
      from->depth == to->depth && from->x_shift == to->x_shift && from->y_shift == to->y_shift &&
      from->full_range == to->full_range &&
      (from->model != CF_MODEL_YUV || (from->kr == to->kr && from->kb == to->kb)) &&
      !cf_color_map (from, to).needed;
}

/* Rounding the resampler's result costs half a level, which nothing may then enlarge. */
static bool
can_resample_as_it_is (const CfBlendScene *scene)
{
  const CfFormat *from = &scene->overlay.format, *to = &scene->frame.format;

  if (from->depth == 16)
    return true;
  if (from->has_alpha || !scene->is_normal)
    return false;

  bool is_fine = !scene->is_on_gpu || from->depth > 8 || scene->alpha <= GPU_ERROR_SHARE;
  if (differs_in_packing (from, to))
    return is_fine || (scene->alpha == 1 && !scene->is_masked);
  /* Limited-range YUV takes less than all of three errors, which seldom add up. */
  return from->model == CF_MODEL_RGB && from->full_range && from->depth >= to->depth &&
      !cf_color_map (from, to).needed &&
      (is_fine || (to->model == CF_MODEL_YUV && !to->full_range));
}

static CfFrontKind
find_front (const CfBlendScene *scene, const CfFrame *overlay)
{
  return cf_compose_find_front (&scene->frame.format, overlay, scene->is_normal, scene->is_on_gpu);
}

static bool
can_blend (const CfBlendScene *scene, const CfFrame *overlay)
{
  return find_front (scene, overlay) != CF_FRONT_UNREADABLE ||
      (scene->is_normal && !scene->is_masked &&
          cf_mix_can_read (&scene->frame.format, &overlay->format));
}

static CfFrame *
last_frame (CfPreparation *self)
{
  return &self->frames[self->n_steps];
}

static void
add_step (CfPreparation *self, CfFormat format, int width, int height)
{
  CfFrame blank = { format, width, height };

  self->frames[++self->n_steps] = blank;
}

static void
add_conversion (CfPreparation *self, CfFormat format)
{
  add_step (self, format, last_frame (self)->width, last_frame (self)->height);
}

/* Chroma is resampled on the finer of the two grids. @crop is within the first frame. */
static void
add_resampling (CfPreparation *self, const CfBlendScene *scene, CfRect crop)
{
  const CfFormat *target = &scene->frame.format;
  const CfRect *place = &scene->place;
  double x_pace = (double) crop.width / place->width, y_pace = (double) crop.height / place->height;
  CfFormat format = scene->overlay.format;
  CfRect window = format.model == CF_MODEL_RGB
      ? scene->visible
      : cf_blend_grow_to_grid (scene->visible, &scene->frame);

  self->recipe.widens = !can_resample_as_it_is (scene);
  if (self->recipe.widens) {
    format.x_shift = MIN (format.x_shift, target->x_shift);
    format.y_shift = MIN (format.y_shift, target->y_shift);
    format = widen (format);
    add_conversion (self, format);
  }
  self->is_rounded = format.depth < 16;
  self->x = window.x;
  self->y = window.y;
  window.x -= place->x;
  window.y -= place->y;
  self->recipe.window = window;
  self->resampling_step = self->n_steps;
  self->resampling = (CfResampling){
    .crop = crop,
    .viewport = { 0, 0, window.width, window.height },
    .to_input = { { x_pace, 0, crop.x + window.x * x_pace },
        { 0, y_pace, crop.y + window.y * y_pace } },
    .interpolation = CF_INTERPOLATION_BILINEAR,
    .repeats_edge = true,
  };
  format.x_cosited = target->x_cosited;
  format.y_cosited = target->y_cosited;
  add_step (self, format, window.width, window.height);
}

/* The CPU converts and mixes opaque RGB sooner than it composes it. All of it must be visible, or
 * the chroma at the edge would take colour from what is cut off. */
static bool
is_quicker_converted (CfPreparation *self, const CfBlendScene *scene)
{
  const CfFrame *overlay = last_frame (self);
  const CfFormat *from = &overlay->format, *to = &scene->frame.format;

  return !scene->is_on_gpu && scene->is_normal && !scene->is_masked && self->n_steps == 0 &&
      scene->visible.width == overlay->width && scene->visible.height == overlay->height &&
      from->model == CF_MODEL_RGB && !from->has_alpha && from->depth == 8 &&
      to->model == CF_MODEL_YUV && to->depth == 8 && cf_blend_is_on_grid (to, self->x, self->y) &&
      cf_blend_is_on_grid (to, overlay->width, overlay->height);
}

/* The frame's own format is the quickest to blend, where it loses nothing that shows. */
static void
make_blendable (CfPreparation *self, const CfBlendScene *scene)
{
  const CfFormat *from = &last_frame (self)->format, *to = &scene->frame.format;
  bool is_exact = differs_in_packing (from, to) && cf_blend_sites_match (from, to);
  bool may_round = is_quicker_converted (self, scene) ||
      (scene->is_normal && !self->is_rounded && from->model != CF_MODEL_RGB &&
          from->depth <= to->depth);
  CfFormat wide = widen (from->model == CF_MODEL_RGB ? *from : *to);

  wide.has_alpha = from->has_alpha;
  wide.transfer = to->transfer;
  wide.primaries = to->primaries;
  self->is_rounded |= may_round && !is_exact;
  self->recipe.ends_in_frame_format = is_exact || may_round;
  self->recipe.ends_wide = !self->recipe.ends_in_frame_format;
  add_conversion (self, self->recipe.ends_wide ? wide : *to);
}

CfPreparation
cf_preparation_plan (const CfBlendScene *scene)
{
  const CfFormat *from = &scene->overlay.format, *to = &scene->frame.format;
  const CfRect *place = &scene->place;
  CfRect crop = scene->crop;
  /* A crop may start within a chroma sample, and a frame cannot. */
  int x_lead = crop.x & from->x_shift, y_lead = crop.y & from->y_shift;
  CfPreparation self = {
    .recipe = { crop, place->width, place->height },
    .frames = { cf_frame_crop (&scene->overlay,
        (CfRect){ crop.x - x_lead, crop.y - y_lead, crop.width + x_lead, crop.height + y_lead }) },
    .resampling_step = -1,
    .x = place->x - x_lead,
    .y = place->y - y_lead,
  };

  /* RGB keeps a colour for every pixel, and so lies anywhere. */
  if (place->width != crop.width || place->height != crop.height ||
      (from->model != CF_MODEL_RGB && !cf_blend_is_on_grid (to, self.x, self.y)))
    add_resampling (&self, scene, (CfRect){ x_lead, y_lead, crop.width, crop.height });
  if (!can_blend (scene, last_frame (&self)) || is_quicker_converted (&self, scene))
    make_blendable (&self, scene);
  self.front = find_front (scene, last_frame (&self));
  return self;
}

gsize
cf_preparation_lay_out (CfPreparation *preparation, uint8_t *memory)
{
  gsize size = 0;

  for (int i = 1; i <= preparation->n_steps; i++) {
    CfFrame *frame = &preparation->frames[i];
    const CfFormat *format = &frame->format;

    for (int p = 0; p < format->n_planes; p++) {
      int c = format->n_planes == 1 && format->x_shift ? 1 : p;
      int bytes = cf_shift_up (frame->width, c ? format->x_shift : 0) * format->component[c].step;
      int stride = cf_divide_up (bytes, ROW_ALIGNMENT) * ROW_ALIGNMENT;

      frame->plane[p] = (CfPlane){ memory ? memory + size : NULL, stride, bytes,
        cf_shift_up (frame->height, p ? format->y_shift : 0) };
      size += (gsize) stride * frame->plane[p].rows;
    }
  }
  return size;
}

CfBlendStep
cf_preparation_step (const CfPreparation *preparation, int index)
{
  const CfFrame *src = &preparation->frames[index], *dst = src + 1;

  if (index == preparation->resampling_step)
    return (CfBlendStep){ &cf_resample_operation,
      { .resample = cf_resample_job (src, dst, &preparation->resampling) } };

  CfConvertJob job = cf_convert_job (src, dst);
  job.is_precise = true;
  return (CfBlendStep){ &cf_convert_operation, { .convert = job } };
}
