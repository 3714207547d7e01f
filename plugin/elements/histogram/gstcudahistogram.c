/**
 * SECTION:element-cudahistogram
 * @title: cudahistogram
 *
 * Counts the exact histogram of each frame and posts it as a "cudahistogram" element message. It
 * can also draw the histogram, and equalize the picture.
 *
 * ## Example launch lines
 * |[
 * gst-launch-1.0 -m videotestsrc num-buffers=1 ! cudahistogram bins=16 ! fakesink
 * gst-launch-1.0 v4l2src ! cudahistogram channels=rgb draw=overlay ! autovideosink
 * gst-launch-1.0 v4l2src ! cudahistogram equalize=clahe ! autovideosink
 * ]|
 */
#include "base/gstcffilter.h"
#include "elements/gstcfelements.h"
#include "elements/histogram/gstcudahistogramreport.h"
#include "image/convert.h"
#include "ops/histogram/equalize.h"
#include "ops/histogram/graph.h"

/* Stands in for the time between frames that have no timestamps. */
#define USUAL_FRAME_TIME (GST_SECOND / 30)

typedef struct {
  GstCfSettings base;
  CfChannelSet channels;
  guint bins;
  CfRect roi;
  CfGraphSettings graph;
  CfEqualizeSettings equalize;
  gdouble smoothing;
} Settings;

#define SETTING(field) G_STRUCT_OFFSET (Settings, field)

typedef enum {
  SLOT_COUNTERS,
  SLOT_REGION_TALLY,
  SLOT_PICTURE_TALLY,
  SLOT_CURVES,
  SLOT_TABLE,
  SLOT_POINTS,
  SLOT_TRACE,
} Slot;

#define GST_TYPE_CUDA_HISTOGRAM (gst_cuda_histogram_get_type ())
G_DECLARE_FINAL_TYPE (GstCudaHistogram, gst_cuda_histogram, GST, CUDA_HISTOGRAM, GstCfFilter)

struct _GstCudaHistogram {
  GstCfFilter parent;

  GstVideoInterlaceMode interlace_mode;
  /* Of the frame before. */
  CfEqualizeMethod method;
  GstClockTime running_time;
};

G_DEFINE_TYPE (GstCudaHistogram, gst_cuda_histogram, GST_TYPE_CF_FILTER)
GST_ELEMENT_REGISTER_DEFINE (cudahistogram, "cudahistogram", GST_RANK_NONE, GST_TYPE_CUDA_HISTOGRAM)

static CfRect
measured_region (const CfWork *work)
{
  const Settings *settings = work->settings;
  CfRect region = cf_rect_clip (settings->roi, work->crop.width, work->crop.height);

  region.x += work->crop.x;
  region.y += work->crop.y;
  return region;
}

static gboolean
draws (const CfWork *work)
{
  return ((const Settings *) work->settings)->graph.mode != CF_DRAW_NONE &&
      cf_rect_area (work->crop) > 0;
}

static gboolean
measures (const CfWork *work)
{
  return work->wants_report || draws (work);
}

static gboolean
equalizes (const CfWork *work)
{
  const Settings *settings = work->settings;

  return settings->equalize.method != CF_EQUALIZE_NONE && settings->graph.mode != CF_DRAW_GRAPH &&
      cf_rect_area (work->crop) > 0;
}

static gboolean
is_interlaced (const GstCudaHistogram *self, const CfWork *work)
{
  return self->interlace_mode == GST_VIDEO_INTERLACE_MODE_INTERLEAVED ||
      (self->interlace_mode == GST_VIDEO_INTERLACE_MODE_MIXED && !work->is_progressive);
}

/* Rows come in fours, which is how interlaced 4:2:0 shares its chroma. */
static void
include_rows (CfWork *work, CfRect rect)
{
  work->top = MIN (work->top, GST_ROUND_DOWN_4 (MAX (rect.y - 1, 0)));
  work->bottom =
      MAX (work->bottom, MIN (GST_ROUND_UP_4 (rect.y + MAX (rect.height, 1)), work->src.height));
}

static CfAdds
gst_cuda_histogram_adds (GstCfFilter *filter, const void *data)
{
  const Settings *settings = data;

  if (settings->graph.mode != CF_DRAW_NONE)
    return CF_ADDS_DRAWING;
  return settings->equalize.method != CF_EQUALIZE_NONE ? CF_ADDS_LEVELS : 0;
}

static GstFlowReturn
gst_cuda_histogram_plan (GstCfFilter *filter, CfWork *work)
{
  const Settings *settings = work->settings;

  if (!equalizes (work))
    GST_CUDA_HISTOGRAM (filter)->method = CF_EQUALIZE_NONE;
  if (!measures (work) && !equalizes (work)) {
    work->access = CF_ACCESS_NONE;
    return GST_FLOW_OK;
  }

  work->access = draws (work) || equalizes (work) ? CF_ACCESS_UPDATE : CF_ACCESS_READ;
  if (!draws (work) && work->src.format.model != CF_MODEL_RGB &&
      (!work->wants_report || settings->channels == CF_CHANNELS_LUMA))
    work->planes = 1;
  work->top = work->src.height;
  work->bottom = 0;
  if (measures (work))
    include_rows (work, measured_region (work));
  if (equalizes (work))
    include_rows (work, work->crop);
  if (draws (work))
    include_rows (work, cf_graph_panel (&settings->graph, work->crop));
  return GST_FLOW_OK;
}

/* Returns the tally, or NULL after a failure. */
static const CfCumulativeCounts *
count (GstCudaHistogram *self, CfWork *work, const CfFrame *frame, CfChannels channels,
    CfRect region, Slot slot, gboolean report)
{
  const Settings *settings = work->settings;
  CfCountJob job = { *frame, is_interlaced (self, work), region, channels, (int) settings->bins };
  int threads = cf_work_is_on_gpu (work) ? 1 : cf_work_thread_count (work);

  job.counters =
      cf_work_scratch (work, SLOT_COUNTERS, cf_count_counters_size (&job.channels, threads), NULL);
  job.tally = cf_work_scratch (work, slot, cf_tally_size (&job.channels), NULL);
  job.report = report ? cf_work_report (work) : NULL;
  if (!job.counters || !job.tally || (report && !job.report))
    return NULL;
  return cf_work_run (work, &cf_count_operation, &job) ? job.tally : NULL;
}

/* The weight of this frame's tone curves against those before. */
static float
advance_time (GstCudaHistogram *self, const CfWork *work, gboolean fresh)
{
  const Settings *settings = work->settings;
  gboolean starts = fresh || self->method != settings->equalize.method;
  gboolean is_timed = GST_CLOCK_TIME_IS_VALID (work->time) && work->time > self->running_time;
  GstClockTime elapsed = is_timed ? work->time - self->running_time : USUAL_FRAME_TIME;

  self->method = settings->equalize.method;
  self->running_time = work->time;
  if (starts || settings->smoothing <= 0)
    return 1;
  return (float) -expm1 (-(double) elapsed / GST_SECOND / settings->smoothing);
}

static gboolean
equalize (GstCudaHistogram *self, CfWork *work, const CfCumulativeCounts *tally)
{
  const Settings *settings = work->settings;
  CfEqualizeJob job = cf_equalize_job (&work->src, work->crop, &settings->equalize);
  gboolean fresh = TRUE;

  job.tally = tally;
  job.curves = cf_work_scratch (work, SLOT_CURVES, cf_equalize_curves_size (&job), &fresh);
  job.table = cf_work_scratch (work, SLOT_TABLE, cf_equalize_table_size (&job), NULL);
  if (cf_equalize_needs_points (&job) &&
      !(job.points = cf_work_scratch (work, SLOT_POINTS, sizeof *job.points, NULL)))
    return FALSE;
  job.weight = advance_time (self, work, fresh);
  return job.curves && job.table && cf_work_run (work, &cf_equalize_operation, &job);
}

static gboolean
draw (CfWork *work, const CfCumulativeCounts *tally)
{
  const Settings *settings = work->settings;
  CfChannels channels = cf_channels_new (&work->measured.format, settings->channels);
  CfGraphJob job =
      cf_graph_job (&work->src, work->crop, &channels, (int) settings->bins, &settings->graph);

  job.tally = tally;
  job.trace = cf_work_scratch (work, SLOT_TRACE, cf_graph_trace_size (&job), NULL);
  return job.trace && cf_work_run (work, &cf_graph_operation, &job);
}

static gboolean
gst_cuda_histogram_process (GstCfFilter *filter, CfWork *work)
{
  GstCudaHistogram *self = GST_CUDA_HISTOGRAM (filter);
  const Settings *settings = work->settings;
  CfRect region = measured_region (work);
  /* Equalizing needs the luma of the whole picture, which is often what is measured anyway. */
  gboolean counts_once = equalizes (work) && settings->channels == CF_CHANNELS_LUMA &&
      cf_rect_area (region) == cf_rect_area (work->crop) && !work->src.format.has_alpha &&
      !cf_format_needs_converting (&work->measured.format, &work->src.format);
  const CfCumulativeCounts *of_region = NULL, *of_picture = NULL;

  if (measures (work) && !counts_once) {
    of_region = count (self, work, &work->measured,
        cf_channels_new (&work->measured.format, settings->channels), region, SLOT_REGION_TALLY,
        work->wants_report);
    if (!of_region)
      return FALSE;
  }
  if (equalizes (work)) {
    of_picture = count (self, work, &work->src, cf_channels_new_visible_luma (&work->src.format),
        work->crop, SLOT_PICTURE_TALLY, counts_once && work->wants_report);
    if (!of_picture || !equalize (self, work, of_picture))
      return FALSE;
  }
  return !draws (work) || draw (work, counts_once ? of_picture : of_region);
}

static void
gst_cuda_histogram_report (const void *report, const void *data, GstStructure *structure)
{
  const Settings *settings = data;

  gst_cuda_histogram_describe (report, settings->channels, settings->bins, structure);
}

static gboolean
gst_cuda_histogram_set_caps (GstBaseTransform *transform, GstCaps *incaps, GstCaps *outcaps)
{
  GstVideoInfo info;

  if (!gst_video_info_from_caps (&info, incaps))
    return FALSE;
  GST_CUDA_HISTOGRAM (transform)->interlace_mode = GST_VIDEO_INFO_INTERLACE_MODE (&info);
  return GST_BASE_TRANSFORM_CLASS (gst_cuda_histogram_parent_class)
      ->set_caps (transform, incaps, outcaps);
}

static void
install_measuring (GstCudaHistogramClass *klass)
{
  static const GEnumValue channels[] = {
    { CF_CHANNELS_LUMA, "Luma", "luma" },
    { CF_CHANNELS_RGB, "Red, green and blue", "rgb" },
    { CF_CHANNELS_YUV, "Y, U and V", "yuv" },
    { 0 },
  };
  static const GstCfReportInfo report = { "cudahistogram", "GstCudaHistogramMeta", TRUE,
    sizeof (CfHistogramReport), gst_cuda_histogram_report };

  gst_cf_settings_install (klass, SETTING (channels),
      g_param_spec_enum ("channels", "Channels", "What is counted, whatever the frame's format",
          gst_cf_enum_type ("GstCudaHistogramChannels", channels), CF_CHANNELS_LUMA,
          GST_CF_PARAM_PLAYING));
  gst_cf_settings_install (klass, SETTING (bins),
      g_param_spec_uint ("bins", "Bins",
          "Number of equal bins over all the values that a sample can hold", 2, CF_MAX_BINS, 256,
          GST_CF_PARAM_PLAYING));
  gst_cf_settings_install_roi (klass, SETTING (roi));
  gst_cf_filter_class_add_reports (GST_CF_FILTER_CLASS (klass), &report);
}

static GParamSpec *
share_param (const gchar *name, const gchar *nick, const gchar *blurb, gdouble value)
{
  return g_param_spec_double (name, nick, blurb, 0, 1, value, GST_CF_PARAM_ANIMATED);
}

static void
install_drawing (GstCudaHistogramClass *klass)
{
  static const GEnumValue modes[] = {
    { CF_DRAW_NONE, "Draw nothing", "none" },
    { CF_DRAW_OVERLAY, "A translucent graph on the video", "overlay" },
    { CF_DRAW_GRAPH, "The graph fills the frame", "graph" },
    { 0 },
  };
  static const GEnumValue scales[] = {
    { CF_GRAPH_LINEAR, "Height follows the count", "linear" },
    { CF_GRAPH_LOGARITHMIC, "Height follows the count's logarithm", "logarithmic" },
    { 0 },
  };

  gst_cf_settings_install (klass, SETTING (graph.mode),
      g_param_spec_enum ("draw", "Draw", "How the histogram is shown in the video",
          gst_cf_enum_type ("GstCudaHistogramDraw", modes), CF_DRAW_NONE, GST_CF_PARAM_ANIMATED));
  gst_cf_settings_install (klass, SETTING (graph.scale),
      g_param_spec_enum ("scale", "Scale", "The graph's vertical scale",
          gst_cf_enum_type ("GstCudaHistogramScale", scales), CF_GRAPH_LINEAR,
          GST_CF_PARAM_ANIMATED));
  gst_cf_settings_install (klass, SETTING (graph.x),
      share_param ("overlay-x", "Overlay X",
          "Position of the overlay, from 0 at the left edge to 1 at the right", 0.97));
  gst_cf_settings_install (klass, SETTING (graph.y),
      share_param ("overlay-y", "Overlay Y",
          "Position of the overlay, from 0 at the top edge to 1 at the bottom", 0.95));
  gst_cf_settings_install (klass, SETTING (graph.width),
      share_param ("overlay-width", "Overlay width",
          "Width of the overlay, as a share of the picture's", 0.3));
  gst_cf_settings_install (klass, SETTING (graph.height),
      share_param ("overlay-height", "Overlay height",
          "Height of the overlay, as a share of the picture's", 0.28));
  gst_cf_settings_install (klass, SETTING (graph.opacity),
      share_param ("overlay-opacity", "Overlay opacity",
          "Opacity of the panel behind the curves, from 0 for clear to 1 for solid", 0.7));
}

static void
install_equalizing (GstCudaHistogramClass *klass)
{
  static const GEnumValue methods[] = {
    { CF_EQUALIZE_NONE, "Leave the contrast alone", "none" },
    { CF_EQUALIZE_GLOBAL, "One tone curve for the picture", "global" },
    { CF_EQUALIZE_CLAHE, "A contrast-limited curve for each tile", "clahe" },
    { 0 },
  };

  gst_cf_settings_install (klass, SETTING (equalize.method),
      g_param_spec_enum ("equalize", "Equalize", "How luma is spread over the range of the caps",
          gst_cf_enum_type ("GstCudaHistogramEqualize", methods), CF_EQUALIZE_NONE,
          GST_CF_PARAM_ANIMATED));
  gst_cf_settings_install (klass, SETTING (equalize.clip_limit),
      g_param_spec_double ("clip-limit", "Clip limit",
          "For clahe: the highest count of an 8-bit level, as a multiple of the mean count; more "
          "gives "
          "more contrast, and 0 sets no limit",
          0, 1024, 2, GST_CF_PARAM_ANIMATED));
  gst_cf_settings_install (klass, SETTING (equalize.tiles),
      g_param_spec_uint ("tiles", "Tiles", "For clahe: number of tiles along each side", 1,
          CF_MAX_TILES, 8, GST_CF_PARAM_PLAYING));
  gst_cf_settings_install (klass, SETTING (smoothing),
      g_param_spec_double ("smoothing", "Smoothing",
          "Time constant in seconds with which equalizing follows the picture; 0 follows at once",
          0, 60, 0.5, GST_CF_PARAM_ANIMATED));
}

static void
gst_cuda_histogram_class_init (GstCudaHistogramClass *klass)
{
  GstCfFilterClass *filter_class = GST_CF_FILTER_CLASS (klass);

  G_OBJECT_CLASS (klass)->set_property = gst_cf_settings_set;
  G_OBJECT_CLASS (klass)->get_property = gst_cf_settings_get;
  GST_BASE_TRANSFORM_CLASS (klass)->set_caps = gst_cuda_histogram_set_caps;
  filter_class->settings_size = sizeof (Settings);
  filter_class->adds = gst_cuda_histogram_adds;
  filter_class->plan = gst_cuda_histogram_plan;
  filter_class->process = gst_cuda_histogram_process;

  install_measuring (klass);
  install_drawing (klass);
  install_equalizing (klass);

  gst_cf_filter_class_add_pads (filter_class, gst_cf_video_caps (GST_CF_FORMATS, GST_CF_SCAN_ANY));
  gst_element_class_set_static_metadata (GST_ELEMENT_CLASS (klass), "CUDA histogram",
      "Filter/Analyzer/Effect/Video",
      "Measures, draws and equalizes histograms, on the GPU or the CPU", GST_CF_AUTHORS);
}

static void
gst_cuda_histogram_init (GstCudaHistogram *self)
{
}
