#include "ops/blend/blend.h"

#include "image/crop.h"
#include "ops/blend/spaces.h"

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

CfRect
cf_blend_find_visible (const CfBlendSettings *settings, CfRect frame_crop)
{
  const CfRect *place = &settings->place;
  int left = MAX (place->x, frame_crop.x), top = MAX (place->y, frame_crop.y);
  int right = MIN (place->x + place->width, frame_crop.x + frame_crop.width);
  int bottom = MIN (place->y + place->height, frame_crop.y + frame_crop.height);

  if (left >= right || top >= bottom || settings->alpha == 0 ||
      (settings->mask == CF_MASK_WIPE && settings->position == 0))
    return (CfRect){ 0 };
  return (CfRect){ left, top, right - left, bottom - top };
}

CfBlendPlan
cf_blend_plan (const CfBlendSettings *settings, const CfFrame *frame, CfRect visible,
    const CfFrame *overlay, CfRect overlay_crop, bool is_on_gpu)
{
  CfBlendPlan plan = { *settings, visible };

  if (settings->mask == CF_MASK_WIPE && settings->position == 1)
    plan.settings.mask = CF_MASK_NONE;

  CfBlendScene scene = { *frame, *overlay, overlay_crop, settings->place, visible, settings->alpha,
    settings->mode == CF_BLEND_NORMAL, plan.settings.mask != CF_MASK_NONE, is_on_gpu };
  cf_blend_settle_spaces (&scene.frame.format, &scene.overlay.format);
  plan.format = scene.frame.format;
  plan.preparation = cf_preparation_plan (&scene);
  return plan;
}

static const CfFrame *
get_prepared (const CfBlendPlan *plan)
{
  return &plan->preparation.frames[plan->preparation.n_steps];
}

/* The prepared overlay from the corner of @region of the frame on, as far as both reach. */
static CfFrame
crop_prepared (const CfBlendPlan *plan, CfRect region)
{
  const CfFrame *prepared = get_prepared (plan);

  region.x -= plan->preparation.x;
  region.y -= plan->preparation.y;
  return cf_frame_crop (prepared, cf_rect_clip (region, prepared->width, prepared->height));
}

/* Whether the overlay covers every chroma sample that it touches in full. The luma that pads an
 * odd row of YUY2 shares a word with the picture, and so counts as uncovered. */
static bool
covers_whole_words (const CfRect *visible, const CfFrame *frame)
{
  int right = visible->x + visible->width, bottom = visible->y + visible->height;
  bool is_planar = frame->format.n_planes > 1;

  return cf_blend_is_on_grid (&frame->format, visible->x, visible->y) &&
      cf_blend_is_on_grid (&frame->format, is_planar && right == frame->width ? 0 : right,
          bottom == frame->height ? 0 : bottom);
}

static bool
can_mix (const CfBlendPlan *plan, const CfFrame *frame)
{
  const CfBlendSettings *settings = &plan->settings;
  const CfFormat *front = &get_prepared (plan)->format;

  if (settings->mode != CF_BLEND_NORMAL || settings->mask != CF_MASK_NONE ||
      !cf_mix_can_read (&plan->format, front) || !covers_whole_words (&plan->visible, frame))
    return false;
  /* Samples that are rounded already leave no room for the coarse weight of bytes. */
  return !plan->preparation.is_rounded || settings->alpha == 1 ||
      cf_mix_choose_kind (&plan->format, front) != CF_MIX_BYTES;
}

static CfMixJob
mix_job (const CfBlendPlan *plan, const CfFrame *src, const CfFrame *dst)
{
  CfFrame back = cf_frame_crop (src, plan->visible), result = cf_frame_crop (dst, plan->visible);
  CfFrame front = crop_prepared (plan, plan->visible);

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

static CfComposeJob
compose_job (const CfBlendPlan *plan, const CfFrame *src, const CfFrame *dst)
{
  CfFrontKind front = plan->preparation.front;
  const CfFormat *format = &get_prepared (plan)->format;
  CfRect visible = plan->visible, region = cf_blend_grow_to_grid (visible, src);
  float max = (float) cf_format_max_value (&src->format);
  CfMatrix to_unit = { { { 1 / max }, { 0, 1 / max }, { 0, 0, 1 / max } } };
  CfMatrix from_rgb = cf_format_from_rgb (&src->format);

  if (front == CF_FRONT_PIXELS) {
    region.width += region.x % CROP_ALIGNMENT;
    region.x -= region.x % CROP_ALIGNMENT;
  }
  return (CfComposeJob){
    .src = cf_frame_crop (src, region),
    .dst = cf_frame_crop (dst, region),
    .covered = { visible.x - region.x, visible.y - region.y, visible.width, visible.height },
    .front = front,
    .overlay = crop_prepared (plan, front == CF_FRONT_PIXELS ? visible : region),
    .from_overlay =
        cf_matrix_chain (cf_matrix_chain (cf_format_to_rgb (format), from_rgb), to_unit),
    .max = max,
    .alpha = (float) plan->settings.alpha,
    .mask = make_mask (&plan->settings, region),
    .mode = plan->settings.mode,
    .formula = formulas[plan->settings.mode],
    .to_rgb = cf_format_to_rgb (&src->format),
    .from_rgb = from_rgb,
  };
}

CfBlendStep
cf_blend_last_step (const CfBlendPlan *plan, const CfFrame *src, const CfFrame *dst)
{
  if (can_mix (plan, src))
    return (CfBlendStep){ &cf_mix_operation, { .mix = mix_job (plan, src, dst) } };
  return (CfBlendStep){ &cf_compose_operation, { .compose = compose_job (plan, src, dst) } };
}

bool
cf_blend_find_shortcut (const CfBlendPlan *plan, const CfFrame *dst, CfBlendStep *step)
{
  const CfPreparation *preparation = &plan->preparation;

  /* A fourth sample is alpha, which shows the frame, or padding, which stays the frame's. */
  if (preparation->n_steps != 1 || preparation->resampling_step != 0 || plan->settings.alpha < 1 ||
      dst->format.n_components == 4 || !can_mix (plan, dst))
    return false;

  CfFrame part = cf_frame_crop (dst, plan->visible);
  *step = (CfBlendStep){ &cf_resample_operation,
    { .resample = cf_resample_job (&preparation->frames[0], &part, &preparation->resampling) } };
  return true;
}
