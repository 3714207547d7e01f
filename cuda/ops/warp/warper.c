#include "ops/warp/warper.h"

#include "ops/warp/warp.h"

static const CfChoice lenses[] = {
  [CF_LENS_PINHOLE] = { "pinhole", "An ordinary lens, as in OpenCV's calibrateCamera" },
  [CF_LENS_FISHEYE] = { "fisheye", "A fisheye, as in OpenCV's fisheye::calibrate" },
  [CF_LENS_EQUIRECTANGULAR] = { "equirectangular",
      "Longitude and latitude, as in 360-degree video" },
  { 0 },
};

static const CfChoice projections[] = {
  [CF_PROJECTION_RECTILINEAR] = { "rectilinear", "Straight lines stay straight" },
  [CF_PROJECTION_PANORAMA] = { "panorama", "Equirectangular: longitude and latitude" },
  { 0 },
};

#define CF_SETTINGS CfWarperSettings
#define ANGLE(field, title, description) \
  CF_NUMBER (view.field, #field, title, description, -G_MAXDOUBLE, G_MAXDOUBLE, 0)
static const CfSetting table[] = {
  CF_CHOICE (view.lens, "lens", "Lens", "What the input was taken through", "GstCudaWarpLens",
      lenses, CF_LENS_PINHOLE, .changes = CF_CHANGES_PLAYING),
  CF_LIST (view.camera, "camera", "Camera",
      "The camera matrix as <fx,fy,cx,cy>, in pixels; empty to go by lens-fov"),
  CF_LIST (view.camera_size, "camera-size", "Camera size",
      "The <width,height> of the pictures that camera was calibrated on; empty for the input's"),
  CF_LIST (view.distortion, "distortion", "Distortion",
      "OpenCV's coefficients: <k1,k2,p1,p2[,k3...]>, or a fisheye's <k1,k2,k3,k4>"),
  CF_NUMBER (view.lens_fov, "lens-fov", "Lens's field of view",
      "Degrees across the input, if camera is empty; 0 is 90, 180 or 360, by the lens", 0, 360, 0,
      .changes = CF_CHANGES_PLAYING),
  CF_CHOICE (view.projection, "projection", "Projection", "How the output shows the view",
      "GstCudaWarpProjection", projections, CF_PROJECTION_RECTILINEAR,
      .changes = CF_CHANGES_PLAYING),
  ANGLE (pan, "Pan", "Degrees that the view turns to the right"),
  ANGLE (tilt, "Tilt", "Degrees that the view turns up"),
  ANGLE (roll, "Roll", "Degrees that the virtual camera turns clockwise"),
  CF_NUMBER (view.fov, "fov", "Field of view", "Degrees across the output; 0 keeps the camera's", 0,
      360, 0),
  CF_LIST (view.homography, "homography", "Homography",
      "Applied last: a 3x3 matrix from input to output pixels, as OpenCV's warpPerspective takes "
      "it, such as <<1,0,0>,<0,1,0>,<0,0,1>>; empty for none",
      .columns = 3),
  CF_SAMPLING (sampling),
  { { 0 } },
};

static gboolean
resize (const void *settings, const CfFormat *format, CfShape *shape, GError **error)
{
  return TRUE;
}

static gboolean
plan (void *state, CfWork *work, GError **error)
{
  const CfWarpSettings *settings = &((const CfWarperSettings *) work->settings)->view;
  CfShape input = work->src_shape;
  CfShape picture = { work->crop.width, work->crop.height, input.par_n, input.par_d };
  CfWarper *warper = state;

  if (!cf_warp_settings_check (settings, picture, error))
    return FALSE;
  warper->view = cf_view_new (settings, input, work->dst_shape);

  gboolean passes = warper->view.is_identity;

  if (!passes && !cf_shape_equal (picture, input))
    warper->view = cf_view_new (settings, picture, work->dst_shape);
  warper->crop = passes ? (CfRect){ 0 } : work->crop;
  work->access = passes ? CF_ACCESS_NONE : CF_ACCESS_PRODUCE;
  work->top = work->crop.y;
  work->bottom = work->crop.y + work->crop.height;
  return TRUE;
}

static gboolean
process (void *state, CfWork *work)
{
  const CfSampling *sampling = &((const CfWarperSettings *) work->settings)->sampling;
  CfWarpJob job = cf_warp_job (&work->src, work->crop, &work->dst,
      &((const CfWarper *) state)->view.map, sampling->interpolation, sampling->background);

  return cf_work_run (work, &cf_warp_operation, &job);
}

const CfFilterClass cf_warper_class = {
  .name = "warp",
  .settings = table,
  .settings_size = sizeof (CfWarperSettings),
  .state_size = sizeof (CfWarper),
  .plan = plan,
  .process = process,
  .adds = cf_sampling_adds,
  .resize = resize,
  .refuses_interlaced = TRUE,
};
