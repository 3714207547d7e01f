/* The first frame that an element gets in this process, with its negotiation and allocations. It
 * is on time for a camera if it takes less than a frame's duration. */
#include "benchmarks/support/bench.h"

#include <gst/check/gstharness.h>

#define VIDEO_CAPS "video/x-raw,format=NV12,width=1920,height=1080,framerate=30/1"
#define FRAME_SIZE (1920 * 1080 * 3 / 2)
#define FRAME_TIME (1e6 / 30)

static void
time_first_frame (const gchar *element, const gchar *caps)
{
  g_autofree gchar *name = g_strdup_printf ("first frame, %s", element);

  if (!bench_wants (name))
    return;

  g_autoptr (GstElement) filter = bench_parse ("%s backend=cuda", element);
  GstHarness *harness = gst_harness_new_with_element (filter, "sink", "src");
  GstBuffer *input = gst_buffer_new_allocate (NULL, FRAME_SIZE, NULL);
  GstMapInfo map;

  gst_buffer_memset (input, 0, 0x40, FRAME_SIZE);

  gint64 start = g_get_monotonic_time ();
  gst_harness_set_src_caps_str (harness, caps);

  GstBuffer *output = gst_harness_push_and_pull (harness, input);
  if (!output || !gst_buffer_map (output, &map, GST_MAP_READ))
    g_error ("%s gave no frame", element);
  bench_report_budget (name, (double) (g_get_monotonic_time () - start), FRAME_TIME);
  gst_buffer_unmap (output, &map);
  gst_buffer_unref (output);
  gst_harness_teardown (harness);
}

int
main (int argc, char **argv)
{
  bench_init (argc, argv);

  gint64 start = g_get_monotonic_time ();
  if (!bench_has_gpu ())
    return 0;
  bench_report ("opening the device, with its context and all kernels",
      (double) (g_get_monotonic_time () - start), NULL, 0, 0);
  time_first_frame ("cudadehaze", VIDEO_CAPS);
  time_first_frame ("cudadehaze method=dcp", VIDEO_CAPS);
  time_first_frame ("cudacolor saturation=0", VIDEO_CAPS);
  time_first_frame ("cudarangeimage", "application/x-pointcloud,format=XYZI");
  time_first_frame ("cudahistogram equalize=clahe", VIDEO_CAPS);
  time_first_frame ("cudarotate angle=30", VIDEO_CAPS);
  return 0;
}
