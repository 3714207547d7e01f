/* A producer of CUDAMemory that writes late, and consumers that read at once, or late. */
#include "memory/gstcfcudamemory.h"
#include "support/recording.h"
#include "support/support.h"

#define ROUNDS 10000
#define WIDTH 256
#define HEIGHT 64
#define FRAME_BYTES ((gsize) WIDTH * HEIGHT * 4)
/* Copying it keeps a stream busy for longer than a push takes. */
#define DELAY_BYTES ((gsize) 4 << 20)

typedef struct {
  CfDevice *device;
  GstBufferPool *pools[2]; /* each has a stream of its own */
  guint8 *written, *read, *delay_host, *delay_device;
} Rig;

static GstCaps *
frame_caps (void)
{
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_RGBA, WIDTH, HEIGHT);
  GstCaps *caps = gst_video_info_to_caps (&info);

  gst_caps_set_features_simple (caps, gst_caps_features_from_string (GST_CF_CUDA_FEATURE));
  return caps;
}

static gpointer
allocate (CfDevice *device, CfMemoryKind kind, gsize size)
{
  gpointer data = cf_device_alloc (device, kind, size, NULL);

  fail_unless (data);
  return data;
}

static Rig
rig_new (GstElement *element)
{
  g_autoptr (GstCaps) caps = frame_caps ();
  gpointer context = NULL;
  Rig rig = { 0 };

  fail_unless (gst_cf_cuda_context_ensure (element, -1, &context, NULL));
  fail_unless ((rig.device = gst_cf_cuda_context_adopt (context, NULL)));
  gst_object_unref (context);
  for (int i = 0; i < 2; i++) {
    GstMiniObject *stream = gst_cf_cuda_stream_new (rig.device->owner, NULL);

    rig.pools[i] = gst_cf_cuda_pool_new (stream, caps, NULL);
    gst_mini_object_unref (stream);
    fail_unless (gst_buffer_pool_set_active (rig.pools[i], TRUE));
  }
  rig.written = allocate (rig.device, CF_MEMORY_PINNED, FRAME_BYTES);
  rig.read = allocate (rig.device, CF_MEMORY_PINNED, FRAME_BYTES);
  rig.delay_host = allocate (rig.device, CF_MEMORY_PINNED, DELAY_BYTES);
  rig.delay_device = allocate (rig.device, CF_MEMORY_DEVICE, DELAY_BYTES);
  return rig;
}

static void
rig_clear (Rig *rig)
{
  for (int i = 0; i < 2; i++) {
    gst_buffer_pool_set_active (rig->pools[i], FALSE);
    gst_object_unref (rig->pools[i]);
  }
  cf_device_free (rig->device, CF_MEMORY_PINNED, rig->written, FRAME_BYTES);
  cf_device_free (rig->device, CF_MEMORY_PINNED, rig->read, FRAME_BYTES);
  cf_device_free (rig->device, CF_MEMORY_PINNED, rig->delay_host, DELAY_BYTES);
  cf_device_free (rig->device, CF_MEMORY_DEVICE, rig->delay_device, DELAY_BYTES);
  cf_device_unref (rig->device);
}

/* Queues a copy between @buffer and @host on the buffer's stream. */
static void
queue_copy (const Rig *rig, GstBuffer *buffer, guint8 *host, GstMapFlags access)
{
  gsize stride = gst_buffer_get_video_meta (buffer)->stride[0], row = FRAME_BYTES / HEIGHT;
  GstMapInfo map;

  fail_unless (gst_buffer_map (buffer, &map, access | GST_CF_MAP_CUDA));
  CfCopy copy = access == GST_MAP_WRITE ? (CfCopy){ map.data, host, stride, row, row, HEIGHT }
                                        : (CfCopy){ host, map.data, row, stride, row, HEIGHT };
  fail_unless (
      rig->device->ops->copy (rig->device, gst_cf_cuda_memory_get_stream (buffer), &copy, NULL));
  gst_buffer_unmap (buffer, &map);
}

static GstBuffer *
produce_late (const Rig *rig, GstBufferPool *pool, guint8 value)
{
  CfCopy delay = { rig->delay_device, rig->delay_host, .row_bytes = DELAY_BYTES, .rows = 1 };
  GstBuffer *buffer = NULL;

  fail_unless_equals_int (gst_buffer_pool_acquire_buffer (pool, &buffer, NULL), GST_FLOW_OK);
  memset (rig->written, value, FRAME_BYTES);
  fail_unless (
      rig->device->ops->copy (rig->device, gst_cf_cuda_memory_get_stream (buffer), &delay, NULL));
  queue_copy (rig, buffer, rig->written, GST_MAP_WRITE);
  return buffer;
}

static void
consume_at_once (const Rig *rig, GstBuffer *buffer)
{
  if (!gst_cf_cuda_memory_get_context (buffer)) {
    gst_buffer_extract (buffer, 0, rig->read, FRAME_BYTES);
    return;
  }
  queue_copy (rig, buffer, rig->read, GST_MAP_READ);
  fail_unless (
      rig->device->ops->finish (rig->device, gst_cf_cuda_memory_get_stream (buffer), NULL));
}

/* Rounds take turns in two streams, and in frames that may and may not be written in place. */
GST_START_TEST (frames_are_whole)
{
  CF_TEST_SKIP_UNLESS (cf_test_backend () == CF_TEST_CUDA && gst_cf_cuda_memory_is_built (),
      "it needs a GPU and CUDAMemory");
  g_autoptr (GstHarness) harness = cf_test_harness (CF_TEST_NEGATE);
  Rig rig = rig_new (harness->element);
  g_autofree guint32 *expected = g_malloc (FRAME_BYTES);

  gst_harness_set_sink_caps_str (
      harness, __i__ ? "video/x-raw" : "video/x-raw(" GST_CF_CUDA_FEATURE ")");
  gst_harness_set_src_caps (harness, frame_caps ());
  for (guint round = 0; round < ROUNDS; round++) {
    guint8 value = round % 251;
    GstBuffer *input = produce_late (&rig, rig.pools[round % 2], value);
    g_autoptr (GstBuffer) kept = round % 4 < 2 ? gst_buffer_ref (input) : NULL;
    g_autoptr (GstBuffer) output = cf_test_harness_process (harness, input);

    consume_at_once (&rig, output);
    for (gsize i = 0; i < FRAME_BYTES / 4; i++)
      expected[i] = GUINT32_TO_LE ((guint32) value << 24 | 0x010101u * (255 - value));
    fail_if (memcmp (rig.read, expected, FRAME_BYTES), "frame %u is torn", round);
  }
  fail_unless_equals_uint64 (cf_test_stat (harness->element, "uploads"), 0);
  rig_clear (&rig);
}
GST_END_TEST;

#define LATE_ROUNDS 200

static GstPadProbeReturn
offer_pool (GstPad *pad, GstPadProbeInfo *info, gpointer pool)
{
  GstQuery *query = GST_PAD_PROBE_INFO_QUERY (info);

  if (GST_QUERY_TYPE (query) != GST_QUERY_ALLOCATION)
    return GST_PAD_PROBE_OK;
  gst_query_add_allocation_pool (query, pool, FRAME_BYTES, 0, 0);
  gst_query_add_allocation_meta (query, GST_VIDEO_META_API_TYPE, NULL);
  return GST_PAD_PROBE_HANDLED;
}

/* As cudaconvertscale does, it reads on its pool's stream and lets go without waiting. */
static void
consume_late (const Rig *rig, GstBuffer *buffer, CfStream *stream, guint8 *pixel)
{
  CfCopy delay = { rig->delay_device, rig->delay_host, .row_bytes = DELAY_BYTES, .rows = 1 };
  GstMapInfo map;

  fail_unless (gst_buffer_map (buffer, &map, GST_MAP_READ | GST_CF_MAP_CUDA));
  CfCopy copy = { pixel, map.data, .row_bytes = 1, .rows = 1 };
  fail_unless (
      rig->device->ops->finish (rig->device, gst_cf_cuda_memory_get_stream (buffer), NULL));
  for (int i = 0; i < 8; i++)
    fail_unless (rig->device->ops->copy (rig->device, stream, &delay, NULL));
  fail_unless (rig->device->ops->copy (rig->device, stream, &copy, NULL));
  gst_buffer_unmap (buffer, &map);
  gst_buffer_unref (buffer);
}

/* The producer ignores the offer, so its stream is not the consumer's. */
GST_START_TEST (a_frame_is_not_written_again_before_it_is_read)
{
  CF_TEST_SKIP_UNLESS (cf_test_backend () == CF_TEST_CUDA && gst_cf_cuda_memory_is_built (),
      "it needs a GPU and CUDAMemory");
  g_autoptr (GstHarness) harness = cf_test_harness (CF_TEST_NEGATE);
  Rig rig = rig_new (harness->element);
  GstMiniObject *stream = gst_cf_cuda_pool_get_stream (rig.pools[1]);
  g_autoptr (GstCaps) caps = frame_caps ();
  g_autoptr (GstQuery) query = gst_query_new_allocation (caps, TRUE);
  g_autoptr (GstBufferPool) offered = NULL;

  gst_pad_add_probe (
      harness->sinkpad, GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM, offer_pool, rig.pools[1], NULL);
  gst_harness_set_sink_caps_str (harness, "video/x-raw(" GST_CF_CUDA_FEATURE ")");
  gst_harness_set_src_caps (harness, frame_caps ());
  for (guint round = 0; round < LATE_ROUNDS; round++) {
    GstBuffer *input = produce_late (&rig, rig.pools[0], round);
    g_autoptr (GstBuffer) kept = __i__ ? gst_buffer_ref (input) : NULL;

    consume_late (&rig, cf_test_harness_process (harness, input),
        gst_cf_cuda_stream_get_handle (stream), rig.read + round);
  }
  fail_unless (rig.device->ops->finish (rig.device, gst_cf_cuda_stream_get_handle (stream), NULL));
  for (guint round = 0; round < LATE_ROUNDS; round++)
    fail_unless_equals_int (rig.read[round], 255 - round);

  fail_unless (gst_pad_peer_query (harness->srcpad, query));
  gst_query_parse_nth_allocation_pool (query, 0, &offered, NULL, NULL, NULL);
  GstMiniObject *passed_on = gst_cf_cuda_pool_get_stream (offered);
  fail_unless_equals_pointer (passed_on, stream);
  gst_mini_object_unref (passed_on);
  gst_mini_object_unref (stream);
  rig_clear (&rig);
}
GST_END_TEST;

static Suite *
race_suite (void)
{
  Suite *suite = suite_create ("memory-race");
  TCase *cases = cf_test_case (suite, "race");

  tcase_add_loop_test (cases, frames_are_whole, 0, 2);
  tcase_add_loop_test (cases, a_frame_is_not_written_again_before_it_is_read, 0, 2);
  return suite;
}

CF_TEST_MAIN (race)
