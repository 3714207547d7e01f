#include "elements/histogram/gstcudahistogramreport.h"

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
  GValue counts = G_VALUE_INIT;
  guint peak = 0;

  gst_value_array_init (&counts, bins);
  for (guint bin = 0; bin < bins; bin++) {
    GValue count = G_VALUE_INIT;

    g_value_set_uint (g_value_init (&count, G_TYPE_UINT), channel->counts[bin]);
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

void
gst_cuda_histogram_describe (
    const CfHistogramReport *report, CfChannelSet channels, guint bins, GstStructure *structure)
{
  static const FieldNames names[][3] = {
    [CF_CHANNELS_LUMA] = { FIELDS ("luma") },
    [CF_CHANNELS_RGB] = { FIELDS ("red"), FIELDS ("green"), FIELDS ("blue") },
    [CF_CHANNELS_YUV] = { FIELDS ("y"), FIELDS ("u"), FIELDS ("v") },
  };

  gst_structure_set (structure, "total", G_TYPE_UINT, report->total, "depth", G_TYPE_UINT,
      report->depth, "black-level", G_TYPE_UINT, report->black, "white-level", G_TYPE_UINT,
      report->white, NULL);
  for (int c = 0; c < 3 && names[channels][c].counts; c++)
    describe_channel (&report->channel[c], report->total, bins, &names[channels][c], structure);
}
