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
#include "elements/geometry/gstcfgeometry.h"
#include "elements/gstcfelements.h"
#include "ops/warp/warp.h"
#include "ops/warp/warper.h"

#define GST_TYPE_CUDA_WARP (gst_cuda_warp_get_type ())
G_DECLARE_FINAL_TYPE (GstCudaWarp, gst_cuda_warp, GST, CUDA_WARP, GstCfGeometry)

struct _GstCudaWarp {
  GstCfGeometry parent;

  /* Of the latest frame. The streaming thread writes it under the object lock. */
  CfWarper warper;
};

G_DEFINE_TYPE (GstCudaWarp, gst_cuda_warp, GST_TYPE_CF_GEOMETRY)
GST_ELEMENT_REGISTER_DEFINE (cudawarp, "cudawarp", GST_RANK_NONE, GST_TYPE_CUDA_WARP)

static gboolean
gst_cuda_warp_place (GstCfGeometry *geometry, CfWork *work, GError **error)
{
  CfWarper *warper = gst_cf_filter_get_state (GST_CF_FILTER (geometry));

  if (!cf_warper_class.plan (warper, work, error))
    return FALSE;
  GST_OBJECT_LOCK (geometry);
  GST_CUDA_WARP (geometry)->warper = *warper;
  GST_OBJECT_UNLOCK (geometry);
  return TRUE;
}

static void
gst_cuda_warp_trace_back (GstCfGeometry *geometry, double *x, double *y)
{
  GstCudaWarp *self = GST_CUDA_WARP (geometry);
  CfWarpPoint point = { (float) *x, (float) *y };

  if (self->warper.crop.width == 0)
    return;

  gboolean is_seen = cf_view_trace_back (&self->warper.view, &point);

  *x = is_seen ? (double) point.x + self->warper.crop.x : -1;
  *y = is_seen ? (double) point.y + self->warper.crop.y : -1;
}

static CfRect
follow (gconstpointer data, CfRect box)
{
  const CfWarper *warper = data;

  box.x -= warper->crop.x;
  box.y -= warper->crop.y;
  return cf_view_follow (&warper->view, box);
}

static void
redraw (gconstpointer data, const GstCfLayer *from, const GstCfLayer *to, CfInterpolation filter)
{
  const CfWarper *warper = data;
  CfRect whole = { 0, 0, from->pixels.width, from->pixels.height };
  CfWarpMap map = cf_warp_map_between_parts (&warper->view.map,
      cf_affine_after (cf_affine_shift (-warper->crop.x, -warper->crop.y), from->to_frame),
      whole.width, whole.height, to->to_frame);
  CfWarpJob job = cf_warp_job (&from->pixels, whole, &to->pixels, &map, filter, 0);
  CfWorkers *workers = cf_workers_new (1);

  cf_warp_operation.run_cpu (&job, workers);
  cf_workers_free (workers);
}

static void
gst_cuda_warp_describe_move (GstCfGeometry *geometry, GstCfMetaMove *move)
{
  const CfWarper *warper = &GST_CUDA_WARP (geometry)->warper;

  move->shown = warper->crop;
  move->to_output =
      cf_affine_after (warper->view.to_output, cf_affine_shift (-warper->crop.x, -warper->crop.y));
  if (!warper->view.is_affine)
    move->curved = (GstCfCurvedMap){ follow, redraw, warper, sizeof *warper };
}

static void
gst_cuda_warp_class_init (GstCudaWarpClass *klass)
{
  GstCfGeometryClass *geometry_class = GST_CF_GEOMETRY_CLASS (klass);

  gst_cf_geometry_class_set_engine (geometry_class, &cf_warper_class);
  geometry_class->is_view = TRUE;
  geometry_class->place = gst_cuda_warp_place;
  geometry_class->trace_back = gst_cuda_warp_trace_back;
  geometry_class->describe_move = gst_cuda_warp_describe_move;

  gst_element_class_set_static_metadata (GST_ELEMENT_CLASS (klass), "CUDA warp",
      "Filter/Effect/Video",
      "Corrects lenses and perspective, and shows views of fisheye and 360-degree video, on "
      "the GPU or the CPU",
      GST_CF_AUTHORS);
}

static void
gst_cuda_warp_init (GstCudaWarp *self)
{
}
