#include "ops/blend/blender.h"

#include <string.h>

#define PREPARED_SLOT 0

typedef struct {
  CfBlendSettings blend; /* for the frame in hand */
  CfRect visible;
  guint64 last_serial;
  gboolean was_new; /* the last frame's overlay was not the one before it */

  /* What the scratch memory holds. A new format makes it fresh, so the frame's is not here. */
  guint64 prepared_serial;
  CfBlendRecipe prepared_recipe;
} Blender;

static const CfChoice modes[] = {
  [CF_BLEND_NORMAL] = { "normal", "The overlay covers the frame" },
  [CF_BLEND_ADD] = { "add", "The sum, up to white" },
  [CF_BLEND_MULTIPLY] = { "multiply", "The product: white changes nothing" },
  [CF_BLEND_SCREEN] = { "screen", "The product of the negatives: black changes nothing" },
  [CF_BLEND_OVERLAY] = { "overlay", "Multiply where the frame is dark, screen where it is light" },
  [CF_BLEND_DIFFERENCE] = { "difference", "The absolute difference" },
  [CF_BLEND_LIGHTEN] = { "lighten", "The larger of each channel" },
  [CF_BLEND_DARKEN] = { "darken", "The smaller of each channel" },
  { 0 },
};

static const CfChoice masks[] = {
  [CF_MASK_NONE] = { "none", "The same weight everywhere" },
  [CF_MASK_GRADIENT] = { "gradient", "From nothing at the overlay's left to all at its right" },
  [CF_MASK_WIPE] = { "wipe", "All from the overlay's left up to the position, nothing beyond" },
  { 0 },
};

static const CfChoice anchors[] = {
  [CF_ANCHOR_TOP_LEFT] = { "top-left", "The top left corner" },
  [CF_ANCHOR_TOP] = { "top", "The middle of the top edge" },
  [CF_ANCHOR_TOP_RIGHT] = { "top-right", "The top right corner" },
  [CF_ANCHOR_LEFT] = { "left", "The middle of the left edge" },
  [CF_ANCHOR_CENTER] = { "center", "The centre" },
  [CF_ANCHOR_RIGHT] = { "right", "The middle of the right edge" },
  [CF_ANCHOR_BOTTOM_LEFT] = { "bottom-left", "The bottom left corner" },
  [CF_ANCHOR_BOTTOM] = { "bottom", "The middle of the bottom edge" },
  [CF_ANCHOR_BOTTOM_RIGHT] = { "bottom-right", "The bottom right corner" },
  { 0 },
};

#define CF_SETTINGS CfBlenderSettings
static const CfSetting table[] = {
  CF_NUMBER (blend.alpha, "alpha", "Alpha",
      "Opacity of the overlay, as a factor on its own alpha: 0 hides it", 0, 1, 1),
  CF_CHOICE (blend.mode, "mode", "Mode", "How the overlay's RGB combines with the frame's",
      "GstCudaBlendMode", modes, CF_BLEND_NORMAL),
  CF_CHOICE (blend.mask, "mask", "Mask", "How the overlay's weight varies across it",
      "GstCudaBlendMask", masks, CF_MASK_NONE),
  CF_NUMBER (blend.mask_angle, "mask-angle", "Mask angle",
      "Turns the mask, in degrees clockwise: 90 runs from top to bottom", -G_MAXFLOAT, G_MAXFLOAT,
      0),
  CF_NUMBER (blend.position, "position", "Position",
      "How far the wipe has come, as a fraction of the overlay: 0 shows none of it, 1 all", 0, 1,
      0.5),
  CF_NUMBER (blend.softness, "softness", "Softness",
      "Width of the wipe's edge, as a fraction of the overlay: 0 is hard", 0, 1, 0),
  CF_CHOICE (placement.anchor, "anchor", "Anchor",
      "The place in the frame that the overlay is aligned to", "GstCudaBlendAnchor", anchors,
      CF_ANCHOR_TOP_LEFT),
  CF_INTEGER (placement.x, "xpos", "X position",
      "Pixels inwards from the anchor, or to the right of a centred one; may be negative", G_MININT,
      G_MAXINT, 0),
  CF_INTEGER (placement.y, "ypos", "Y position",
      "Pixels inwards from the anchor, or down from a centred one; may be negative", G_MININT,
      G_MAXINT, 0),
  CF_INTEGER (placement.width, "width", "Width",
      "Width to scale the overlay to, in pixels; 0 keeps its own", 0, CF_MAX_SIZE, 0),
  CF_INTEGER (placement.height, "height", "Height",
      "Height to scale the overlay to, in pixels; 0 keeps its own", 0, CF_MAX_SIZE, 0),
  CF_NUMBER (placement.relative_width, "relative-width", "Relative width",
      "Scales the overlay to this share of the frame's width and keeps its proportions, in "
      "place of width and height; 0 is off",
      0, 1, 0),
  { { 0 } },
};

static CfAdds
adds (const void *settings)
{
  return CF_ADDS_DRAWING;
}

static gboolean
check_second (const CfFormat *format, GError **error)
{
  if (format->interlaced)
    g_set_error (error, CF_ERROR, CF_ERROR_INPUT, "an overlay cannot be interlaced");
  return !format->interlaced;
}

static gboolean
plan (void *state, CfWork *work, GError **error)
{
  const CfBlenderSettings *settings = work->settings;
  Blender *self = state;

  work->access = CF_ACCESS_NONE;
  if (!work->second.serial)
    return TRUE;
  self->blend = settings->blend;
  self->blend.place = cf_blend_place (&settings->placement,
      &(CfBlendView){ work->crop, cf_shape_pixel_aspect (work->src_shape) },
      &(CfBlendView){ work->second.crop, work->second.pixel_aspect });
  self->visible = cf_blend_find_visible (&self->blend, work->crop);

  if (self->visible.width == work->src.width && self->visible.height == work->src.height) {
    work->access = CF_ACCESS_REWRITE;
  } else if (self->visible.width > 0) {
    CfRect touched = cf_blend_grow_to_grid (self->visible, &work->src);

    work->access = CF_ACCESS_UPDATE;
    work->top = touched.y;
    work->bottom = touched.y + touched.height;
  }
  return TRUE;
}

static gboolean
run_step (CfWork *work, CfBlendStep step)
{
  return cf_work_run (work, step.operation, &step.job);
}

/* An overlay that stays the same is prepared once. */
static gboolean
prepare (Blender *self, CfWork *work, CfPreparation *preparation)
{
  guint64 serial = work->second.serial;
  gboolean is_fresh;
  guint8 *memory =
      cf_work_scratch (work, PREPARED_SLOT, cf_preparation_lay_out (preparation, NULL), &is_fresh);

  if (!memory)
    return FALSE;
  cf_preparation_lay_out (preparation, memory);
  if (!is_fresh && serial == self->prepared_serial &&
      memcmp (&preparation->recipe, &self->prepared_recipe, sizeof (CfBlendRecipe)) == 0)
    return TRUE;
  self->prepared_serial = 0;
  for (int i = 0; i < preparation->n_steps; i++) {
    if (!run_step (work, cf_preparation_step (preparation, i)))
      return FALSE;
  }
  self->prepared_serial = serial;
  self->prepared_recipe = preparation->recipe;
  return TRUE;
}

static gboolean
process (void *state, CfWork *work)
{
  Blender *self = state;
  gboolean is_new = work->second.serial != self->last_serial, is_moving = is_new && self->was_new;
  CfBlendPlan steps = cf_blend_plan (&self->blend, &work->src, self->visible, &work->second.frame,
      work->second.crop, cf_work_is_on_gpu (work));
  CfBlendStep shortcut;

  self->last_serial = work->second.serial;
  self->was_new = is_new;
  if (is_moving && cf_blend_find_shortcut (&steps, &work->dst, &shortcut))
    return run_step (work, shortcut);
  return (steps.preparation.n_steps == 0 || prepare (self, work, &steps.preparation)) &&
      run_step (work, cf_blend_last_step (&steps, &work->src, &work->dst));
}

const CfFilterClass cf_blender_class = {
  .name = "blend",
  .settings = table,
  .settings_size = sizeof (CfBlenderSettings),
  .state_size = sizeof (Blender),
  .plan = plan,
  .process = process,
  .adds = adds,
  .refuses_interlaced = TRUE,
  .check_second = check_second,
};
