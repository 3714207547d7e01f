#include "ops/blend/blend.h"

/* Pixels; keeps the vector loads of a cropped frame aligned. */
#define CROP_ALIGNMENT 16

static const CfBlendFormula formulas[] = {
  [CF_BLEND_NORMAL] = { .front = 1 },
  [CF_BLEND_ADD] = { .back = 1, .front = 1 },
  [CF_BLEND_MULTIPLY] = { .product = 1 },
  [CF_BLEND_SCREEN] = { .back = 1, .front = 1, .product = -1 },
  [CF_BLEND_OVERLAY] = { .back = 1, .contrast = 1 },
  [CF_BLEND_DIFFERENCE] = { .distance = 1 },
  [CF_BLEND_LIGHTEN] = { .back = 0.5f, .front = 0.5f, .distance = 0.5f },
  [CF_BLEND_DARKEN] = { .back = 0.5f, .front = 0.5f, .distance = -0.5f },
};

/* Whether a sample means the same in both, however they are packed. */
static bool
samples_match (const CfFormat *a, const CfFormat *b)
{
  return a->model == b->model && a->n_components == b->n_components &&
      a->has_alpha == b->has_alpha && a->depth == b->depth && a->shift == b->shift &&
      a->x_shift == b->x_shift && a->y_shift == b->y_shift && a->full_range == b->full_range &&
      (a->model != CF_MODEL_YUV || (a->kr == b->kr && a->kb == b->kb));
}

static bool
formats_match (const CfFormat *a, const CfFormat *b)
{
  for (int c = 0; c < a->n_components; c++) {
    const CfComponent *left = &a->component[c], *right = &b->component[c];

    if (left->plane != right->plane || left->offset != right->offset || left->step != right->step)
      return false;
  }
  return samples_match (a, b);
}

static bool
is_plain (const CfBlendSettings *settings)
{
  return settings->mode == CF_BLEND_NORMAL && settings->mask == CF_MASK_NONE;
}

static bool
is_scaled (const CfBlendSettings *settings, const CfFrame *overlay)
{
  return settings->place.width != overlay->width || settings->place.height != overlay->height;
}

static CfRect
intersect (CfRect place, CfRect crop)
{
  gint64 left = MAX (place.x, crop.x),
         right = MIN ((gint64) place.x + place.width, crop.x + crop.width);
  gint64 top = MAX (place.y, crop.y),
         bottom = MIN ((gint64) place.y + place.height, crop.y + crop.height);

  if (left >= right || top >= bottom)
    return (CfRect){ 0 };
  return (CfRect){ (int) left, (int) top, (int) (right - left), (int) (bottom - top) };
}

static bool
is_on_chroma_grid (const CfFormat *format, int x, int y)
{
  return x % (1 << format->x_shift) == 0 && y % (1 << format->y_shift) == 0;
}

/* Whether the overlay covers every chroma sample that it touches in full. The luma that pads an
 * odd row of YUY2 shares a word with the picture, and so counts as uncovered. */
static bool
ends_on_whole_words (const CfRect *visible, const CfFrame *frame)
{
  int right = visible->x + visible->width, bottom = visible->y + visible->height;
  bool is_planar = frame->format.n_planes > 1;

  return is_on_chroma_grid (&frame->format, is_planar && right == frame->width ? 0 : right,
      bottom == frame->height ? 0 : bottom);
}

static CfBlendPath
choose_path (const CfBlendPlan *plan, const CfFrame *frame, const CfFrame *overlay)
{
  const CfBlendSettings *settings = &plan->settings;
  const CfFormat *back = &frame->format, *front = &overlay->format;

  if (plan->visible.width == 0 || settings->alpha == 0 ||
      (settings->mask == CF_MASK_WIPE && settings->position == 0))
    return CF_BLEND_PATH_NONE;
  if (is_scaled (settings, overlay) ||
      !is_on_chroma_grid (back, settings->place.x, settings->place.y) ||
      !is_on_chroma_grid (back, plan->visible.x, plan->visible.y))
    return CF_BLEND_PATH_LAYER;
  if (is_plain (settings) && back->n_components == 4 && front->n_components == 4 &&
      back->full_range == front->full_range)
    return CF_BLEND_PATH_MIX;
  if (!formats_match (back, front))
    return CF_BLEND_PATH_LAYER;
  return is_plain (settings) && ends_on_whole_words (&plan->visible, frame) ? CF_BLEND_PATH_MIX
                                                                            : CF_BLEND_PATH_COMPOSE;
}

CfBlendPlan
cf_blend_plan (
    const CfBlendSettings *settings, const CfFrame *frame, CfRect crop, const CfFrame *overlay)
{
  CfBlendPlan plan = { *settings };
  CfRect *place = &plan.settings.place;

  place->width = MIN (place->width, CF_MAX_SIZE);
  place->height = MIN (place->height, CF_MAX_SIZE);
  if (settings->mask == CF_MASK_WIPE && settings->position == 1)
    plan.settings.mask = CF_MASK_NONE;
  plan.visible = intersect (*place, crop);
  plan.path = choose_path (&plan, frame, overlay);
  return plan;
}

CfRect
cf_blend_layer_window (const CfBlendPlan *plan)
{
  CfRect window = plan->visible;

  window.x -= plan->settings.place.x;
  window.y -= plan->settings.place.y;
  return window;
}

bool
cf_blend_can_conform (const CfBlendPlan *plan, const CfFrame *frame, const CfFrame *overlay)
{
  const CfFormat *back = &frame->format, *front = &overlay->format;
  const CfRect *place = &plan->settings.place;

  return is_plain (&plan->settings) && samples_match (back, front) && back->depth == 8 &&
      back->n_planes > 1 && front->n_planes > 1 && is_on_chroma_grid (back, place->x, place->y) &&
      is_on_chroma_grid (back, plan->visible.x, plan->visible.y) &&
      ends_on_whole_words (&plan->visible, frame) &&
      overlay->width <= place->width * CF_CONFORM_MAX_SHRINK &&
      overlay->height <= place->height * CF_CONFORM_MAX_SHRINK;
}

CfBlendPlan
cf_blend_plan_conformed (const CfBlendPlan *plan, const CfFrame *overlay)
{
  /* Scaling has rounded the samples, which leaves no room for the coarse weight of a mix. */
  bool must_be_fine = is_scaled (&plan->settings, overlay) && plan->settings.alpha < 1;
  CfBlendPlan conformed = { plan->settings,
    must_be_fine ? CF_BLEND_PATH_COMPOSE : CF_BLEND_PATH_MIX, plan->visible };

  conformed.settings.place = plan->visible;
  return conformed;
}

CfFrame
cf_blend_crop (const CfFrame *frame, CfRect rect)
{
  const CfFormat *format = &frame->format;
  CfFrame part = { *format, rect.width, rect.height };

  /* In YUY2 the chroma, which comes last, has the word's step. */
  for (int c = 0; c < format->n_components; c++) {
    const CfComponent *component = &format->component[c];
    int x_shift = c ? format->x_shift : 0, y_shift = c ? format->y_shift : 0;

    part.plane[component->plane] = (CfPlane){
      cf_frame_address (frame, c, rect.x >> x_shift, rect.y >> y_shift) - component->offset,
      frame->plane[component->plane].stride,
      cf_shift_up (rect.width, x_shift) * component->step,
      cf_shift_up (rect.height, y_shift),
    };
  }
  return part;
}

CfMixJob
cf_blend_mix_job (
    const CfBlendPlan *plan, const CfFrame *src, const CfFrame *dst, const CfFrame *overlay)
{
  CfFrame back = cf_blend_crop (src, plan->visible), result = cf_blend_crop (dst, plan->visible);
  CfFrame front = cf_blend_crop (overlay, cf_blend_layer_window (plan));

  return cf_mix_job (&back, &result, &front, (float) plan->settings.alpha);
}

/* The mask as a plane over the pixels of @region. */
static CfMask
make_mask (const CfBlendSettings *settings, CfRect region)
{
  const CfRect *place = &settings->place;
  double angle = fmod (settings->mask_angle, 360) * G_PI / 180;
  double across = cos (angle), down = sin (angle);
  double extent = place->width * fabs (across) + place->height * fabs (down);
  /* How far along the mask, from 0 to 1, the corner of the region's first pixel lies. */
  double origin = 0.5 +
      ((region.x - place->x - place->width / 2.0) * across +
          (region.y - place->y - place->height / 2.0) * down) /
          extent;
  double slope = 1, offset = origin;

  if (settings->mask == CF_MASK_NONE)
    return (CfMask){ .offset = 1 };
  if (settings->mask == CF_MASK_WIPE) {
    /* The edge is one pixel wider than its softness, so that it moves smoothly when hard. */
    double pixel = (fabs (across) + fabs (down)) / extent;
    double centre = origin + (across + down) / 2 / extent;

    slope = -1 / (settings->softness + pixel);
    offset = (centre - settings->position * (1 + settings->softness) - pixel / 2) * slope;
  }
  return (
      CfMask){ (float) (slope * across / extent), (float) (slope * down / extent), (float) offset };
}

/* Grows the visible part to whole chroma samples, and to the left to a multiple of @alignment. */
static CfRect
widen (CfRect visible, const CfFrame *frame, int alignment)
{
  int x_shift = frame->format.x_shift, y_shift = frame->format.y_shift;
  int left = visible.x / alignment * alignment, top = visible.y >> y_shift << y_shift;
  int right = cf_shift_up (visible.x + visible.width, x_shift) << x_shift;
  int bottom = cf_shift_up (visible.y + visible.height, y_shift) << y_shift;

  return (CfRect){ left, top, MIN (right, frame->width) - left, MIN (bottom, frame->height) - top };
}

static CfComposeJob
compose_job (const CfBlendPlan *plan, const CfFrame *src, const CfFrame *dst, int alignment)
{
  CfRect visible = plan->visible, region = widen (visible, src, alignment);

  return (CfComposeJob){
    .src = cf_blend_crop (src, region),
    .dst = cf_blend_crop (dst, region),
    .covered = { visible.x - region.x, visible.y - region.y, visible.width, visible.height },
    .alpha = (float) plan->settings.alpha,
    .mask = make_mask (&plan->settings, region),
    .is_normal = plan->settings.mode == CF_BLEND_NORMAL,
    .formula = formulas[plan->settings.mode],
    .to_rgb = cf_format_to_rgb (&src->format),
    .from_rgb = cf_format_from_rgb (&src->format),
  };
}

CfComposeJob
cf_blend_compose_job (
    const CfBlendPlan *plan, const CfFrame *src, const CfFrame *dst, const CfFrame *overlay)
{
  CfComposeJob job = compose_job (plan, src, dst, 1);

  job.overlay = cf_blend_crop (overlay, cf_blend_layer_window (plan));
  return job;
}

CfComposeJob
cf_blend_compose_layer_job (
    const CfBlendPlan *plan, const CfFrame *src, const CfFrame *dst, const CfLayerPixel *layer)
{
  CfComposeJob job = compose_job (plan, src, dst, CROP_ALIGNMENT);

  job.layer = layer;
  return job;
}
