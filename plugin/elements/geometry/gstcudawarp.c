/**
 * SECTION:element-cudawarp
 * @title: cudawarp
 *
 * Corrects a lens, changes the perspective, and looks around in fisheye and 360-degree video.
 *
 * ## Example launch lines
 * |[
 * gst-launch-1.0 videotestsrc ! cudawarp distortion="<-0.3,0.1,0,0>" ! autovideosink
 * gst-launch-1.0 videotestsrc ! cudawarp lens=equirectangular pan=40 fov=80 ! autovideosink
 * ]|
 */
#include "base/gstcfnumbers.h"
#include "elements/geometry/gstcfgeometry.h"
#include "elements/gstcfelements.h"
#include "ops/warp/warp.h"

typedef struct {
  GstCfGeometrySettings base;
  CfWarpSettings warp;
} Settings;

#define SETTING(field) G_STRUCT_OFFSET (Settings, warp.field)

#define GST_TYPE_CUDA_WARP (gst_cuda_warp_get_type ())
G_DECLARE_FINAL_TYPE (GstCudaWarp, gst_cuda_warp, GST, CUDA_WARP, GstCfGeometry)

typedef struct {
  CfRect crop; /* empty if the frame passed */
  CfView view;
} Lens;

struct _GstCudaWarp {
  GstCfGeometry parent;

  /* Of the latest frame. The streaming thread writes them under the object lock. */
  Lens lens;
};

G_DEFINE_TYPE (GstCudaWarp, gst_cuda_warp, GST_TYPE_CF_GEOMETRY)
GST_ELEMENT_REGISTER_DEFINE (cudawarp, "cudawarp", GST_RANK_NONE, GST_TYPE_CUDA_WARP)

static gboolean
gst_cuda_warp_place (GstCfGeometry *geometry, CfWork *work, GError **error)
{
  GstCudaWarp *self = GST_CUDA_WARP (geometry);
  const CfWarpSettings *settings = &((const Settings *) work->settings)->warp;
  CfShape input = gst_cf_geometry_get_input (geometry),
          output = gst_cf_geometry_get_output (geometry);
  CfShape picture = { work->crop.width, work->crop.height, input.par_n, input.par_d };

  if (!cf_warp_settings_check (settings, picture, error))
    return FALSE;

  CfView view = cf_view_new (settings, input, output);
  gboolean passes = view.is_identity;

  if (!passes && !cf_shape_equal (picture, input))
    view = cf_view_new (settings, picture, output);
  GST_OBJECT_LOCK (self);
  self->lens.crop = passes ? (CfRect){ 0 } : work->crop;
  self->lens.view = view;
  GST_OBJECT_UNLOCK (self);

  work->access = passes ? CF_ACCESS_NONE : CF_ACCESS_PRODUCE;
  work->top = work->crop.y;
  work->bottom = work->crop.y + work->crop.height;
  return TRUE;
}

static gboolean
gst_cuda_warp_process (GstCfFilter *filter, CfWork *work)
{
  const GstCfGeometrySettings *settings = work->settings;
  CfWarpJob job = cf_warp_job (&work->src, work->crop, &work->dst,
      &GST_CUDA_WARP (filter)->lens.view.map, settings->interpolation, settings->background);

  return cf_work_run (work, &cf_warp_operation, &job);
}

static void
gst_cuda_warp_trace_back (GstCfGeometry *geometry, double *x, double *y)
{
  GstCudaWarp *self = GST_CUDA_WARP (geometry);
  CfWarpPoint point = { (float) *x, (float) *y };

  if (self->lens.crop.width == 0)
    return;

  gboolean is_seen = cf_view_trace_back (&self->lens.view, &point);

  *x = is_seen ? (double) point.x + self->lens.crop.x : -1;
  *y = is_seen ? (double) point.y + self->lens.crop.y : -1;
}

static CfRect
follow (gconstpointer data, CfRect box)
{
  const Lens *lens = data;

  box.x -= lens->crop.x;
  box.y -= lens->crop.y;
  return cf_view_follow (&lens->view, box);
}

static void
redraw (gconstpointer data, const GstCfLayer *from, const GstCfLayer *to, CfInterpolation filter)
{
  const Lens *lens = data;
  CfRect whole = { 0, 0, from->pixels.width, from->pixels.height };
  CfWarpMap map = cf_warp_map_between_parts (&lens->view.map,
      cf_affine_after (cf_affine_shift (-lens->crop.x, -lens->crop.y), from->to_frame), whole.width,
      whole.height, to->to_frame);
  CfWarpJob job = cf_warp_job (&from->pixels, whole, &to->pixels, &map, filter, 0);
  CfWorkers *workers = cf_workers_new (1);

  cf_warp_operation.run_cpu (&job, workers);
  cf_workers_free (workers);
}

static void
gst_cuda_warp_describe_move (GstCfGeometry *geometry, GstCfMetaMove *move)
{
  const Lens *lens = &GST_CUDA_WARP (geometry)->lens;

  move->shown = lens->crop;
  move->to_output =
      cf_affine_after (lens->view.to_output, cf_affine_shift (-lens->crop.x, -lens->crop.y));
  if (!lens->view.is_affine)
    move->curved = (GstCfCurvedMap){ follow, redraw, lens, sizeof *lens };
}

static CfCoefficients *
find_list (GObject *object, guint id)
{
  return G_STRUCT_MEMBER_P (
      gst_cf_filter_get_settings (GST_CF_FILTER (object)), id - GST_CF_SETTING_ID (0));
}

static void
gst_cuda_warp_set_property (GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
  CfCoefficients *list = find_list (object, id);

  if (!GST_VALUE_HOLDS_ARRAY (value)) {
    gst_cf_settings_set (object, id, value, pspec);
    return;
  }
  GST_OBJECT_LOCK (object);
  list->count = gst_cf_numbers_from_value (list->value, CF_MAX_COEFFICIENTS, value);
  GST_OBJECT_UNLOCK (object);
}

static void
gst_cuda_warp_get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  const CfCoefficients *list = find_list (object, id);

  if (!GST_VALUE_HOLDS_ARRAY (value)) {
    gst_cf_settings_get (object, id, value, pspec);
    return;
  }
  GST_OBJECT_LOCK (object);
  if (id == GST_CF_SETTING_ID (SETTING (homography)) && list->count == 9)
    gst_cf_numbers_to_rows (value, list->value, 3, 3);
  else
    gst_cf_numbers_to_list (value, list->value, MIN (list->count, CF_MAX_COEFFICIENTS));
  GST_OBJECT_UNLOCK (object);
}

static GParamSpec *
angle_param (const gchar *name, const gchar *nick, const gchar *blurb)
{
  return g_param_spec_double (
      name, nick, blurb, -G_MAXDOUBLE, G_MAXDOUBLE, 0, GST_CF_PARAM_ANIMATED);
}

static void
install_properties (GstCudaWarpClass *klass)
{
  static const GEnumValue lenses[] = {
    { CF_LENS_PINHOLE, "An ordinary lens, as in OpenCV's calibrateCamera", "pinhole" },
    { CF_LENS_FISHEYE, "A fisheye, as in OpenCV's fisheye::calibrate", "fisheye" },
    { CF_LENS_EQUIRECTANGULAR, "Longitude and latitude, as in 360-degree video",
        "equirectangular" },
    { 0 },
  };
  static const GEnumValue projections[] = {
    { CF_PROJECTION_RECTILINEAR, "Straight lines stay straight", "rectilinear" },
    { CF_PROJECTION_PANORAMA, "Equirectangular: longitude and latitude", "panorama" },
    { 0 },
  };

  gst_cf_settings_install (klass, SETTING (lens),
      g_param_spec_enum ("lens", "Lens", "What the input was taken through",
          gst_cf_enum_type ("GstCudaWarpLens", lenses), CF_LENS_PINHOLE, GST_CF_PARAM_PLAYING));
  gst_cf_settings_install (klass, SETTING (camera),
      gst_param_spec_array ("camera", "Camera",
          "The camera matrix as <fx,fy,cx,cy>, in input pixels; empty to go by lens-fov", NULL,
          GST_CF_PARAM_PLAYING));
  gst_cf_settings_install (klass, SETTING (camera_size),
      gst_param_spec_array ("camera-size", "Camera size",
          "The <width,height> of the pictures that camera was calibrated on; empty for the input's",
          NULL, GST_CF_PARAM_PLAYING));
  gst_cf_settings_install (klass, SETTING (distortion),
      gst_param_spec_array ("distortion", "Distortion",
          "OpenCV's coefficients: <k1,k2,p1,p2[,k3...]>, or a fisheye's <k1,k2,k3,k4>", NULL,
          GST_CF_PARAM_PLAYING));
  gst_cf_settings_install (klass, SETTING (lens_fov),
      g_param_spec_double ("lens-fov", "Lens's field of view",
          "Degrees across the input, if camera is empty; 0 is 90, 180 or 360, by the lens", 0, 360,
          0, GST_CF_PARAM_PLAYING));
  gst_cf_settings_install (klass, SETTING (projection),
      g_param_spec_enum ("projection", "Projection", "How the output shows the view",
          gst_cf_enum_type ("GstCudaWarpProjection", projections), CF_PROJECTION_RECTILINEAR,
          GST_CF_PARAM_PLAYING));
  gst_cf_settings_install (
      klass, SETTING (pan), angle_param ("pan", "Pan", "Degrees that the view turns to the right"));
  gst_cf_settings_install (
      klass, SETTING (tilt), angle_param ("tilt", "Tilt", "Degrees that the view turns up"));
  gst_cf_settings_install (klass, SETTING (roll),
      angle_param ("roll", "Roll", "Degrees that the virtual camera turns clockwise"));
  gst_cf_settings_install (klass, SETTING (fov),
      g_param_spec_double ("fov", "Field of view",
          "Degrees across the output; 0 keeps the camera's", 0, 360, 0, GST_CF_PARAM_ANIMATED));
  gst_cf_settings_install (klass, SETTING (homography),
      gst_param_spec_array ("homography", "Homography",
          "Applied last: a 3x3 matrix from input to output pixels, as OpenCV's warpPerspective "
          "takes it, such as <<1,0,0>,<0,1,0>,<0,0,1>>; empty for none",
          NULL, GST_CF_PARAM_PLAYING));
}

static void
gst_cuda_warp_class_init (GstCudaWarpClass *klass)
{
  GstCfGeometryClass *geometry_class = GST_CF_GEOMETRY_CLASS (klass);

  G_OBJECT_CLASS (klass)->set_property = gst_cuda_warp_set_property;
  G_OBJECT_CLASS (klass)->get_property = gst_cuda_warp_get_property;
  GST_CF_FILTER_CLASS (klass)->settings_size = sizeof (Settings);
  GST_CF_FILTER_CLASS (klass)->process = gst_cuda_warp_process;
  geometry_class->is_view = TRUE;
  geometry_class->place = gst_cuda_warp_place;
  geometry_class->trace_back = gst_cuda_warp_trace_back;
  geometry_class->describe_move = gst_cuda_warp_describe_move;

  install_properties (klass);
  gst_element_class_set_static_metadata (GST_ELEMENT_CLASS (klass), "CUDA warp",
      "Filter/Effect/Video",
      "Corrects lenses and perspective, and shows views of fisheye and 360-degree video, on the "
      "GPU "
      "or the CPU",
      GST_CF_AUTHORS);
}

static void
gst_cuda_warp_init (GstCudaWarp *self)
{
}
