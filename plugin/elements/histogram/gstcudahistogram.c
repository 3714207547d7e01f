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
#include "ops/histogram/histogram-filter.h"

#define GST_TYPE_CUDA_HISTOGRAM (gst_cuda_histogram_get_type ())
G_DECLARE_FINAL_TYPE (GstCudaHistogram, gst_cuda_histogram, GST, CUDA_HISTOGRAM, GstCfFilter)

struct _GstCudaHistogram {
  GstCfFilter parent;
};

G_DEFINE_TYPE (GstCudaHistogram, gst_cuda_histogram, GST_TYPE_CF_FILTER)
GST_ELEMENT_REGISTER_DEFINE (cudahistogram, "cudahistogram", GST_RANK_NONE, GST_TYPE_CUDA_HISTOGRAM)

typedef struct {
  const gchar *counts, *peak_bin, *peak_count, *mean, *median, *clipped_low, *clipped_high;
} FieldNames;

#define FIELDS(name) \
  { \
    name, name "-peak-bin", name "-peak-count", name "-mean", name "-median", name "-clipped-low", \
        name "-clipped-high" \
  }

static void
describe_channel (const CfChannelReport *channel, guint total, guint bins, const FieldNames *names,
    GstStructure *structure)
{
  GValue counts = G_VALUE_INIT, zero = G_VALUE_INIT;
  guint peak = 0;

  gst_value_array_init (&counts, bins);
  g_value_init (&zero, G_TYPE_UINT);
  for (guint bin = 0; bin < bins; bin++) {
    GValue count = zero; /* a number owns nothing, and g_value_init() is slow */

    g_value_set_uint (&count, channel->counts[bin]);
    gst_value_array_append_and_take_value (&counts, &count);
    if (channel->counts[bin] > channel->counts[peak])
      peak = bin;
  }
  gst_structure_take_value (structure, names->counts, &counts);
  gst_structure_set (structure, names->peak_bin, G_TYPE_UINT, peak, names->peak_count, G_TYPE_UINT,
      channel->counts[peak], names->mean, G_TYPE_DOUBLE,
      total ? (double) channel->sum / total : 0.0, names->median, G_TYPE_UINT,
      total ? channel->median : 0, names->clipped_low, G_TYPE_UINT, channel->clipped_low,
      names->clipped_high, G_TYPE_UINT, channel->clipped_high, NULL);
}

static void
describe (const void *data, const void *settings, GstStructure *structure)
{
  static const FieldNames names[][3] = {
    [CF_CHANNELS_LUMA] = { FIELDS ("luma") },
    [CF_CHANNELS_RGB] = { FIELDS ("red"), FIELDS ("green"), FIELDS ("blue") },
    [CF_CHANNELS_YUV] = { FIELDS ("y"), FIELDS ("u"), FIELDS ("v") },
  };
  const CfHistogramReport *report = data;
  const CfHistogramSettings *chosen = settings;
  const FieldNames *named = names[chosen->channels];

  gst_structure_set (structure, "total", G_TYPE_UINT, report->total, "depth", G_TYPE_UINT,
      report->depth, "black-level", G_TYPE_UINT, report->black, "white-level", G_TYPE_UINT,
      report->white, NULL);
  for (int c = 0; c < 3 && named[c].counts; c++)
    describe_channel (&report->channel[c], report->total, chosen->bins, &named[c], structure);
}

static void
gst_cuda_histogram_class_init (GstCudaHistogramClass *klass)
{
  static const GstCfReportInfo report = { "cudahistogram", "GstCudaHistogramMeta", TRUE, describe };
  GstCfFilterClass *filter_class = GST_CF_FILTER_CLASS (klass);

  gst_cf_filter_class_set_engine (filter_class, &cf_histogram_filter_class);
  gst_cf_filter_class_add_reports (filter_class, &report);
  gst_cf_filter_class_add_pads (filter_class, gst_cf_video_caps (GST_CF_FORMATS, GST_CF_SCAN_ANY));
  gst_element_class_set_static_metadata (GST_ELEMENT_CLASS (klass), "CUDA histogram",
      "Filter/Analyzer/Effect/Video",
      "Measures, draws and equalizes histograms, on the GPU or the CPU", GST_CF_AUTHORS);
}

static void
gst_cuda_histogram_init (GstCudaHistogram *self)
{
}
