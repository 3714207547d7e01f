#include "ops/histogram/histogram-filter.h"

#include "image/convert.h"

/* Of the frame before. */
typedef struct {
  CfEqualizeMethod method;
  guint64 time;
} State;

typedef enum {
  SLOT_COUNTERS,
  SLOT_REGION_TALLY,
  SLOT_PICTURE_TALLY,
  SLOT_CURVES,
  SLOT_TABLE,
  SLOT_POINTS,
  SLOT_TRACE,
} Slot;

static const CfChoice channel_sets[] = {
  [CF_CHANNELS_LUMA] = { "luma", "Luma" },
  [CF_CHANNELS_RGB] = { "rgb", "Red, green and blue" },
  [CF_CHANNELS_YUV] = { "yuv", "Y, U and V" },
  { 0 },
};

static const CfChoice modes[] = {
  [CF_DRAW_NONE] = { "none", "Draw nothing" },
  [CF_DRAW_OVERLAY] = { "overlay", "A translucent graph on the video" },
  [CF_DRAW_GRAPH] = { "graph", "The graph fills the frame" },
  { 0 },
};

static const CfChoice scales[] = {
  [CF_GRAPH_LINEAR] = { "linear", "Height follows the count" },
  [CF_GRAPH_LOGARITHMIC] = { "logarithmic", "Height follows the count's logarithm" },
  { 0 },
};

static const CfChoice methods[] = {
  [CF_EQUALIZE_NONE] = { "none", "Leave the contrast alone" },
  [CF_EQUALIZE_GLOBAL] = { "global", "One tone curve for the picture" },
  [CF_EQUALIZE_CLAHE] = { "clahe", "A contrast-limited curve for each tile" },
  { 0 },
};

#define CF_SETTINGS CfHistogramSettings
static const CfSetting table[] = {
  CF_CHOICE (channels, "channels", "Channels", "What is counted, whatever the frame's format",
      "GstCudaHistogramChannels", channel_sets, CF_CHANNELS_LUMA, .changes = CF_CHANGES_PLAYING),
  CF_UNSIGNED (bins, "bins", "Bins",
      "Number of equal bins over all the values that a sample can hold", 2, CF_MAX_BINS, 256,
      .changes = CF_CHANGES_PLAYING),
  CF_ROI (roi),
  CF_CHOICE (graph.mode, "draw", "Draw", "How the histogram is shown in the video",
      "GstCudaHistogramDraw", modes, CF_DRAW_NONE),
  CF_CHOICE (graph.scale, "scale", "Scale", "The graph's vertical scale", "GstCudaHistogramScale",
      scales, CF_GRAPH_LINEAR),
  CF_NUMBER (graph.x, "overlay-x", "Overlay X",
      "Position of the overlay, from 0 at the left edge to 1 at the right", 0, 1, 0.97),
  CF_NUMBER (graph.y, "overlay-y", "Overlay Y",
      "Position of the overlay, from 0 at the top edge to 1 at the bottom", 0, 1, 0.95),
  CF_NUMBER (graph.width, "overlay-width", "Overlay width",
      "Width of the overlay, as a share of the picture's", 0, 1, 0.3),
  CF_NUMBER (graph.height, "overlay-height", "Overlay height",
      "Height of the overlay, as a share of the picture's", 0, 1, 0.28),
  CF_NUMBER (graph.opacity, "overlay-opacity", "Overlay opacity",
      "Opacity of the panel behind the curves, from 0 for clear to 1 for solid", 0, 1, 0.7),
  CF_CHOICE (equalize.method, "equalize", "Equalize",
      "How luma is spread over the range of the caps", "GstCudaHistogramEqualize", methods,
      CF_EQUALIZE_NONE),
  CF_NUMBER (equalize.clip_limit, "clip-limit", "Clip limit",
      "For clahe: the highest count of an 8-bit level, as a multiple of the mean count; more gives "
      "more contrast, and 0 sets no limit",
      0, 1024, 2),
  CF_UNSIGNED (equalize.tiles, "tiles", "Tiles", "For clahe: number of tiles along each side", 1,
      CF_MAX_TILES, 8, .changes = CF_CHANGES_PLAYING),
  CF_NUMBER (smoothing, "smoothing", "Smoothing",
      "Time constant in seconds with which equalizing follows the picture; 0 follows at once", 0,
      60, 0.5),
  { { 0 } },
};

static CfRect
measured_region (const CfWork *work)
{
  const CfHistogramSettings *settings = work->settings;
  CfRect region = cf_rect_clip (settings->roi, work->crop.width, work->crop.height);

  region.x += work->crop.x;
  region.y += work->crop.y;
  return region;
}

static gboolean
draws (const CfWork *work)
{
  return ((const CfHistogramSettings *) work->settings)->graph.mode != CF_DRAW_NONE &&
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
  const CfHistogramSettings *settings = work->settings;

  return settings->equalize.method != CF_EQUALIZE_NONE && settings->graph.mode != CF_DRAW_GRAPH &&
      cf_rect_area (work->crop) > 0;
}

/* Rows come in fours, which is how interlaced 4:2:0 shares its chroma. */
static void
include_rows (CfWork *work, CfRect rect)
{
  work->top = MIN (work->top, MAX (rect.y - 1, 0) / 4 * 4);
  work->bottom = MAX (
      work->bottom, MIN (cf_divide_up (rect.y + MAX (rect.height, 1), 4) * 4, work->src.height));
}

static CfAdds
adds (const void *data)
{
  const CfHistogramSettings *settings = data;

  if (settings->graph.mode != CF_DRAW_NONE)
    return CF_ADDS_DRAWING;
  return settings->equalize.method != CF_EQUALIZE_NONE ? CF_ADDS_LEVELS : 0;
}

static gboolean
plan (void *state, CfWork *work, GError **error)
{
  const CfHistogramSettings *settings = work->settings;

  if (!equalizes (work))
    ((State *) state)->method = CF_EQUALIZE_NONE;
  if (!measures (work) && !equalizes (work)) {
    work->access = CF_ACCESS_NONE;
    return TRUE;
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
  return TRUE;
}

/* Returns the tally, or NULL after a failure. */
static const CfCumulativeCounts *
count (CfWork *work, const CfFrame *frame, CfChannels channels, CfRect region, Slot slot,
    gboolean report)
{
  const CfHistogramSettings *settings = work->settings;
  CfCountJob job = { *frame, frame->format.interlaced && !work->is_progressive, region, channels,
    (int) settings->bins, .detects_cuts = slot == SLOT_PICTURE_TALLY };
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
advance_time (State *self, const CfWork *work, gboolean fresh)
{
  const CfHistogramSettings *settings = work->settings;
  gboolean starts = fresh || self->method != settings->equalize.method;
  guint64 elapsed = cf_work_elapsed (work, &self->time);

  self->method = settings->equalize.method;
  if (starts || settings->smoothing <= 0)
    return 1;
  return (float) -expm1 (-(double) elapsed / 1e9 / settings->smoothing);
}

static gboolean
equalize (State *self, CfWork *work, const CfCumulativeCounts *tally)
{
  const CfHistogramSettings *settings = work->settings;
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
  const CfHistogramSettings *settings = work->settings;
  CfChannels channels = cf_channels_new (&work->measured.format, settings->channels);
  CfGraphJob job =
      cf_graph_job (&work->src, work->crop, &channels, (int) settings->bins, &settings->graph);

  job.tally = tally;
  job.trace = cf_work_scratch (work, SLOT_TRACE, cf_graph_trace_size (&job), NULL);
  return job.trace && cf_work_run (work, &cf_graph_operation, &job);
}

static gboolean
process (void *state, CfWork *work)
{
  const CfHistogramSettings *settings = work->settings;
  CfRect region = measured_region (work);
  /* Equalizing needs the luma of the whole picture, which is often what is measured anyway. */
  gboolean counts_once = equalizes (work) && settings->channels == CF_CHANNELS_LUMA &&
      cf_rect_area (region) == cf_rect_area (work->crop) && !work->src.format.has_alpha &&
      !cf_format_needs_converting (&work->measured.format, &work->src.format);
  const CfCumulativeCounts *of_region = NULL, *of_picture = NULL;

  if (measures (work) && !counts_once) {
    of_region =
        count (work, &work->measured, cf_channels_new (&work->measured.format, settings->channels),
            region, SLOT_REGION_TALLY, work->wants_report);
    if (!of_region)
      return FALSE;
  }
  if (equalizes (work)) {
    of_picture = count (work, &work->src, cf_channels_new_visible_luma (&work->src.format),
        work->crop, SLOT_PICTURE_TALLY, counts_once && work->wants_report);
    if (!of_picture || !equalize (state, work, of_picture))
      return FALSE;
  }
  return !draws (work) || draw (work, counts_once ? of_picture : of_region);
}

const CfFilterClass cf_histogram_filter_class = {
  .name = "histogram",
  .settings = table,
  .settings_size = sizeof (CfHistogramSettings),
  .state_size = sizeof (State),
  .plan = plan,
  .process = process,
  .adds = adds,
  .report_size = sizeof (CfHistogramReport),
};
