#include "support/recording.h"

#include "base/gstcffilter.h"
#include "support/launch.h"

#include <gst/check/gstcheck.h>

Picture *
picture_new_negated (const Picture *picture)
{
  Picture *negated = picture_copy (picture);

  for (int c = 0; c < MIN (picture->n_components, 3); c++) {
    double low, high;

    picture_nominal_range (&picture->info, c, &low, &high);
    gboolean chroma = c > 0 && GST_VIDEO_INFO_IS_YUV (&picture->info);
    double sum = chroma ? 1 << GST_VIDEO_INFO_COMP_DEPTH (&picture->info, c) : low + high;
    for (int i = 0; i < picture->width[c] * picture->height[c]; i++) {
      double sample = picture->samples[c][i];

      negated->samples[c][i] = CLAMP (sum - sample, MIN (low, sample), MAX (high, sample));
    }
  }
  return negated;
}

static GstPadProbeReturn
record_frame (GstPad *pad, GstPadProbeInfo *probe, gpointer frames)
{
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (pad);
  GstVideoInfo info;

  if (gst_video_info_from_caps (&info, caps))
    g_ptr_array_add (frames, picture_new_from_buffer (&info, GST_PAD_PROBE_INFO_BUFFER (probe)));
  return GST_PAD_PROBE_OK;
}

GPtrArray *
cf_test_record (GstElement *pipeline, const gchar *sink_name)
{
  GPtrArray *frames = g_ptr_array_new_with_free_func ((GDestroyNotify) picture_free);
  g_autoptr (GstPad) pad = gst_element_get_static_pad (cf_test_child (pipeline, sink_name), "sink");

  gst_pad_add_probe (pad, GST_PAD_PROBE_TYPE_BUFFER, record_frame, g_ptr_array_ref (frames),
      (GDestroyNotify) g_ptr_array_unref);
  return frames;
}

GPtrArray *
cf_test_record_line (const gchar *line)
{
  GstElement *pipeline = cf_test_parse ("%s", line);
  GPtrArray *frames = cf_test_record (pipeline, "out");

  cf_test_run_to_eos (pipeline);
  cf_test_stop (pipeline);
  return frames;
}

void
cf_test_assert_negated (const GPtrArray *actual, const GPtrArray *originals, guint times)
{
  fail_unless (originals->len > 0);
  fail_unless_equals_int (actual->len, originals->len);
  for (guint i = 0; i < actual->len; i++) {
    g_autoptr (Picture) expected = picture_copy (originals->pdata[i]);

    for (guint round = 0; round < times; round++) {
      g_autoptr (Picture) previous = expected;

      expected = picture_new_negated (previous);
    }
    picture_assert_close (actual->pdata[i], expected, 0);
  }
}

guint64
cf_test_total (GstElement *bin, const gchar *field)
{
  guint64 total = 0;

  for (GList *link = GST_BIN_CHILDREN (bin); link; link = link->next) {
    if (GST_IS_CF_FILTER (link->data))
      total += cf_test_stat (link->data, field);
  }
  return total;
}
