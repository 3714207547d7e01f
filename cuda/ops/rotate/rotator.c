#include "ops/rotate/rotator.h"

#include "image/resample/resample.h"

static const CfChoice directions[] = {
  [CF_DIRECTION_IDENTITY] = { "identity", "No change" },
  [CF_DIRECTION_RIGHT] = { "90r", "A quarter turn clockwise" },
  [CF_DIRECTION_HALF_TURN] = { "180", "A half turn" },
  [CF_DIRECTION_LEFT] = { "90l", "A quarter turn counter-clockwise" },
  [CF_DIRECTION_FLIP_HORIZONTAL] = { "horiz", "Swap left and right" },
  [CF_DIRECTION_FLIP_VERTICAL] = { "vert", "Swap top and bottom" },
  [CF_DIRECTION_TRANSPOSE] = { "ul-lr", "Flip across the diagonal from the upper left" },
  [CF_DIRECTION_ANTI_TRANSPOSE] = { "ur-ll", "Flip across the diagonal from the upper right" },
  [CF_DIRECTION_AUTO] = { "auto", "Follow a stream's orientation tag, if it has one" },
  [CF_DIRECTION_CUSTOM] = { "custom", "Not supported: set angle" },
  { 0 },
};

static const CfChoice fits[] = {
  [CF_FIT_KEEP] = { "keep", "Keep the frame's size, and cut off what falls outside" },
  [CF_FIT_EXPAND] = { "expand", "Resize the frame to hold the picture" },
  [CF_FIT_CONTAIN] = { "contain", "Shrink the picture until all of it fits" },
  [CF_FIT_COVER] = { "cover", "Enlarge the picture until no corner is empty" },
  { 0 },
};

#define CF_SETTINGS CfRotatorSettings
#define CROP(side) \
  CF_UNSIGNED (geometry.crop.side, "crop-" #side, "Crop " #side, \
      "Pixels to cut off the input's " #side, 0, CF_MAX_SIZE, 0)
static const CfSetting table[] = {
  CF_CHOICE (geometry.direction, "video-direction", "Video direction", "A flip or a quarter turn",
      "GstVideoOrientationMethod", directions, CF_DIRECTION_IDENTITY),
  CF_NUMBER (geometry.angle, "angle", "Angle",
      "Rotation about the centre, in degrees clockwise, applied after video-direction",
      -G_MAXDOUBLE, G_MAXDOUBLE, 0),
  CF_NUMBER (geometry.zoom, "zoom", "Zoom", "Factor on the size of the picture, about the centre",
      0.01, 100, 1),
  CF_CHOICE (geometry.fit, "fit", "Fit", "How a rotated picture meets its frame",
      "GstCudaRotateFit", fits, CF_FIT_KEEP, .changes = CF_CHANGES_PLAYING),
  CF_BOOLEAN (geometry.add_borders, "add-borders", "Add borders",
      "Keep the picture's proportions with borders when the output has others, instead of "
      "stretching it",
      TRUE, .changes = CF_CHANGES_PLAYING),
  CROP (left),
  CROP (right),
  CROP (top),
  CROP (bottom),
  CF_SAMPLING (sampling),
  { { 0 } },
};

static const CfSetting results[] = {
  CF_RESULT (CF_SETTING_LIST, CfRotator, transform, "transform"),
  { { 0 } },
};

static void
init (void *state)
{
  ((CfRotator *) state)->transform = (CfNumbers){ 6, { 1, 0, 0, 0, 1, 0 } };
}

static gboolean
resize (const void *settings, const CfFormat *format, CfShape *shape, GError **error)
{
  const CfGeometry *geometry = &((const CfRotatorSettings *) settings)->geometry;
  CfRect crop = { 0, 0, shape->width, shape->height };

  if (!cf_geometry_crop (geometry, &crop, error))
    return FALSE;
  *shape = cf_geometry_natural_shape (
      geometry, (CfShape){ crop.width, crop.height, shape->par_n, shape->par_d }, format);
  return TRUE;
}

static gboolean
plan (void *state, CfWork *work, GError **error)
{
  const CfGeometry *geometry = &((const CfRotatorSettings *) work->settings)->geometry;
  CfRect crop = work->crop;

  if (geometry->direction == CF_DIRECTION_CUSTOM) {
    g_set_error (error, CF_ERROR, CF_ERROR_INPUT,
        "video-direction=custom is not supported: set the angle property instead.");
    return FALSE;
  }
  if (!cf_geometry_crop (geometry, &crop, error))
    return FALSE;

  CfPlacement placement =
      cf_geometry_place (geometry, work->src_shape, crop, work->dst_shape, &work->src.format);

  if (cf_placement_is_too_skewed (&placement)) {
    g_set_error (error, CF_ERROR, CF_ERROR_INPUT,
        "A slanted picture cannot be squeezed more than %d times as much one way as the other. "
        "Check the output's size and both pixel aspect ratios, or set add-borders.",
        CF_MAX_SQUEEZE);
    return FALSE;
  }

  CfAffine map = cf_affine_invert (placement.to_input);

  *(CfRotator *) state = (CfRotator){ placement,
    { 6, { map.x.per_x, map.x.per_y, map.x.origin, map.y.per_x, map.y.per_y, map.y.origin } } };
  work->access = cf_placement_is_identity (&placement, work->src_shape, work->dst_shape)
      ? CF_ACCESS_NONE
      : CF_ACCESS_PRODUCE;
  work->top = crop.y;
  work->bottom = crop.y + crop.height;
  return TRUE;
}

static gboolean
process (void *state, CfWork *work)
{
  const CfSampling *sampling = &((const CfRotatorSettings *) work->settings)->sampling;
  const CfPlacement *placement = &((const CfRotator *) state)->placement;
  CfResampling how = { placement->crop, placement->viewport, placement->to_input,
    sampling->interpolation, sampling->background };
  CfResampleJob job = cf_resample_job (&work->src, &work->dst, &how);

  return cf_work_run (work, &cf_resample_operation, &job);
}

const CfFilterClass cf_rotator_class = {
  .name = "rotate",
  .settings = table,
  .settings_size = sizeof (CfRotatorSettings),
  .state_size = sizeof (CfRotator),
  .plan = plan,
  .process = process,
  .init = init,
  .adds = cf_sampling_adds,
  .resize = resize,
  .refuses_interlaced = TRUE,
  .results = results,
};
