/* Dehazes an application's own frames. They are drawn straight into cudadehaze's pool, which is
 * pinned memory when there is a GPU, so the CPU copies nothing.
 *
 *   cc appsrc-appsink.c -o appsrc-appsink \
 *       $(pkg-config --cflags --libs gstreamer-app-1.0 gstreamer-video-1.0)
 */

#include <gst/app/app.h>
#include <gst/video/video.h>
#include <stdlib.h>

#define N_FRAMES 60
#define FOG_LEVEL 220

/* The sink's short queue lets the GPU work on one frame while the application reads another. */
#define PIPELINE \
  "appsrc name=source format=time ! cudadehaze name=dehaze ! " \
  "appsink name=sink sync=false max-buffers=2"

typedef struct {
  GstVideoInfo info;
  GstBufferPool *pool;
  int frames_made;
} Producer;

/* Coloured tiles that move sideways, under a fog that thickens toward the top. */
static void
draw (GstVideoFrame *frame, int number)
{
  int width = GST_VIDEO_FRAME_WIDTH (frame), height = GST_VIDEO_FRAME_HEIGHT (frame);

  for (int y = 0; y < height; y++) {
    guint8 *pixel = (guint8 *) GST_VIDEO_FRAME_PLANE_DATA (frame, 0) +
        (gsize) y * GST_VIDEO_FRAME_PLANE_STRIDE (frame, 0);
    int clear_percent = 5 + 60 * y / height;

    for (int x = 0; x < width; x++, pixel += 4) {
      int tile = ((x + number) / 8 + y / 8) % 4;

      for (int c = 0; c < 4; c++)
        pixel[c] = FOG_LEVEL + ((c == tile ? 200 : 10) - FOG_LEVEL) * clear_percent / 100;
    }
  }
}

/* appsrc does not ask for a pool, so the application asks in its place. */
static GstBufferPool *
ask_for_pool (GstAppSrc *source)
{
  g_autoptr (GstPad) pad = gst_element_get_static_pad (GST_ELEMENT (source), "src");
  g_autoptr (GstCaps) caps = gst_app_src_get_caps (source);
  g_autoptr (GstQuery) query = gst_query_new_allocation (caps, TRUE);
  GstBufferPool *pool = NULL;

  if (gst_pad_peer_query (pad, query) && gst_query_get_n_allocation_pools (query) > 0)
    gst_query_parse_nth_allocation_pool (query, 0, &pool, NULL, NULL, NULL);
  if (pool && !gst_buffer_pool_set_active (pool, TRUE))
    gst_clear_object (&pool);
  return pool;
}

/* By the first call the caps have gone downstream, which the query for the pool needs. */
static void
on_need_data (GstAppSrc *source, guint length, gpointer data)
{
  Producer *producer = data;
  g_autoptr (GstBuffer) buffer = NULL;
  GstVideoFrame frame;

  if (!producer->pool)
    producer->pool = ask_for_pool (source);
  if (!producer->pool ||
      gst_buffer_pool_acquire_buffer (producer->pool, &buffer, NULL) != GST_FLOW_OK ||
      !gst_video_frame_map (&frame, &producer->info, buffer, GST_MAP_WRITE)) {
    GST_ELEMENT_ERROR (source, RESOURCE, FAILED, ("There is no buffer to draw in."), (NULL));
    return;
  }
  draw (&frame, producer->frames_made);
  gst_video_frame_unmap (&frame);

  GST_BUFFER_DURATION (buffer) = GST_SECOND / producer->info.fps_n;
  GST_BUFFER_PTS (buffer) = producer->frames_made * GST_BUFFER_DURATION (buffer);
  /* With no other reference left, the frame is dehazed where it is. */
  gst_app_src_push_buffer (source, g_steal_pointer (&buffer));
  if (++producer->frames_made == N_FRAMES)
    gst_app_src_end_of_stream (source);
}

/* Prints the range of red along the middle row. The map waits until the GPU is done. */
static void
print_contrast (const GstVideoInfo *info, GstBuffer *buffer)
{
  GstVideoFrame frame;
  int low = 255, high = 0;

  if (!gst_video_frame_map (&frame, info, buffer, GST_MAP_READ))
    return;

  const guint8 *pixel = (guint8 *) GST_VIDEO_FRAME_PLANE_DATA (&frame, 0) +
      (gsize) (info->height / 2) * GST_VIDEO_FRAME_PLANE_STRIDE (&frame, 0);

  for (int x = 0; x < info->width; x++, pixel += 4) {
    low = MIN (low, *pixel);
    high = MAX (high, *pixel);
  }
  gst_video_frame_unmap (&frame);
  g_print (
      "%" GST_TIME_FORMAT " contrast %d\n", GST_TIME_ARGS (GST_BUFFER_PTS (buffer)), high - low);
}

/* A sink gives no sign of an error upstream, so the wait for a frame is cut into short ones. */
static gboolean
consume (GstAppSink *sink, GstBus *bus, const GstVideoInfo *info, GError **error)
{
  for (;;) {
    g_autoptr (GstSample) sample = gst_app_sink_try_pull_sample (sink, 100 * GST_MSECOND);
    g_autoptr (GstMessage) failure = gst_bus_pop_filtered (bus, GST_MESSAGE_ERROR);

    if (failure) {
      gst_message_parse_error (failure, error, NULL);
      return FALSE;
    }
    if (sample)
      print_contrast (info, gst_sample_get_buffer (sample));
    else if (gst_app_sink_is_eos (sink))
      return TRUE;
  }
}

static void
print_stats (GstElement *pipeline)
{
  g_autoptr (GstElement) dehaze = gst_bin_get_by_name (GST_BIN (pipeline), "dehaze");
  g_autoptr (GstStructure) stats = NULL;
  guint64 frames = 0, staged = 0;

  g_object_get (dehaze, "stats", &stats, NULL);
  gst_structure_get_uint64 (stats, "frames", &frames);
  gst_structure_get_uint64 (stats, "staged", &staged);
  g_print ("%" G_GUINT64_FORMAT " frames, %" G_GUINT64_FORMAT " of them staged, backend %s\n",
      frames, staged, gst_structure_get_string (stats, "backend"));
}

int
main (void)
{
  g_autoptr (GError) error = NULL;
  Producer producer = { 0 };

  gst_init (NULL, NULL);
  gst_video_info_set_format (&producer.info, GST_VIDEO_FORMAT_RGBx, 640, 360);
  producer.info.fps_n = 30;

  g_autoptr (GstElement) pipeline =
      gst_parse_launch_full (PIPELINE, NULL, GST_PARSE_FLAG_FATAL_ERRORS, &error);
  if (!pipeline) {
    g_printerr ("%s\n", error->message);
    return EXIT_FAILURE;
  }

  g_autoptr (GstElement) source = gst_bin_get_by_name (GST_BIN (pipeline), "source");
  g_autoptr (GstElement) sink = gst_bin_get_by_name (GST_BIN (pipeline), "sink");
  g_autoptr (GstBus) bus = gst_element_get_bus (pipeline);
  g_autoptr (GstCaps) caps = gst_video_info_to_caps (&producer.info);
  GstAppSrcCallbacks callbacks = { .need_data = on_need_data };

  gst_app_src_set_caps (GST_APP_SRC (source), caps);
  gst_app_src_set_callbacks (GST_APP_SRC (source), &callbacks, &producer, NULL);
  /* A failure here is posted on the bus too, with its reason. */
  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  if (consume (GST_APP_SINK (sink), bus, &producer.info, &error))
    print_stats (pipeline);
  else
    g_printerr ("%s\n", error->message);

  gst_element_set_state (pipeline, GST_STATE_NULL);
  if (producer.pool)
    gst_buffer_pool_set_active (producer.pool, FALSE);
  gst_clear_object (&producer.pool);
  return error ? EXIT_FAILURE : EXIT_SUCCESS;
}
