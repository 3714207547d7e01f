/* CUDAMemory, beside the elements of nvcodec. */
#include "memory/gstcfcudamemory.h"
#include "memory/gstcfmemory.h"
#include "support/h264.h"
#include "support/recording.h"
#include "support/support.h"

#include <glib/gstdio.h>

#define FRAMES 10
#define ON_DEVICE "video/x-raw(memory:CUDAMemory)"
#define SOURCE \
  "videotestsrc pattern=ball foreground-color=0xffc04020 background-color=0xff3060a0" \
  " num-buffers=" G_STRINGIFY (FRAMES) " ! video/x-raw,width=322,height=242"
#define UP "cudaupload ! " ON_DEVICE
#define DOWN ON_DEVICE " ! cudadownload ! video/x-raw"

#define NEEDS(factory) \
  CF_TEST_SKIP_UNLESS (cf_test_backend () == CF_TEST_CUDA && gst_cf_cuda_memory_is_built () && \
          cf_test_has_element (factory), \
      "it needs a GPU, CUDAMemory and " factory)

/* Making a context takes a third of a second, so most cases use the first one that was made. */
static GstContext *shared_context;

static void
run_in_shared_context (GstElement *pipeline)
{
  if (shared_context)
    gst_element_set_context (pipeline, shared_context);
  cf_test_run_to_eos (pipeline);
  if (!shared_context)
    shared_context = gst_element_get_context (pipeline, GST_CF_CUDA_CONTEXT_TYPE);
}

static void
drop_shared_context (void)
{
  g_clear_pointer (&shared_context, gst_context_unref);
}

typedef struct {
  GPtrArray *frames;
  guint64 uploads, downloads;
} Outcome;

static void
outcome_clear (Outcome *outcome)
{
  g_ptr_array_unref (outcome->frames);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Outcome, outcome_clear)

/* Takes @pipeline. */
static Outcome
play (GstElement *pipeline, void (*run) (GstElement *pipeline))
{
  Outcome outcome = { cf_test_record (pipeline, "out") };

  run (pipeline);
  outcome.uploads = cf_test_total (pipeline, "uploads");
  outcome.downloads = cf_test_total (pipeline, "downloads");
  cf_test_stop (pipeline);
  return outcome;
}

#define PLAY(...) play (cf_test_parse (__VA_ARGS__), run_in_shared_context)

GST_START_TEST (the_cpu_never_offers_it)
{
  g_autoptr (GstElement) element = cf_test_parse ("cudacolor backend=%s", __i__ ? "cpu" : "auto");
  g_autoptr (GstCaps) on_device = gst_caps_from_string (ON_DEVICE);

  if (__i__ == 0) {
    CF_TEST_SKIP_UNLESS (cf_test_backend () != CF_TEST_CPU, "it needs a device that can fail");
    g_object_set (element, "backend", 0, NULL);
    cf_fault_refuse_open ("no GPU");
  }
  fail_unless_equals_int (
      gst_element_set_state (element, GST_STATE_PAUSED), GST_STATE_CHANGE_SUCCESS);
  for (GList *link = element->pads; link; link = link->next) {
    g_autoptr (GstCaps) caps = gst_pad_query_caps (link->data, NULL);

    fail_if (gst_caps_is_empty (caps) || gst_caps_can_intersect (caps, on_device));
  }
  gst_element_set_state (element, GST_STATE_NULL);
}
GST_END_TEST;

static const struct {
  const gchar *line;
  guint negations, uploads, downloads;
} routes[] = {
  { UP " ! " CF_TEST_NEGATE " ! " DOWN, 1, 0, 0 },
  { UP " ! " CF_TEST_NEGATE " ! video/x-raw", 1, 0, FRAMES },
  { CF_TEST_NEGATE " ! " DOWN, 1, FRAMES, 0 },
  { UP " ! cudacolor ! video/x-raw", 0, 0, FRAMES },
  { "cudacolor ! " DOWN, 0, FRAMES, 0 },
  { UP " ! " CF_TEST_NEGATE " ! queue ! " CF_TEST_NEGATE " ! " DOWN, 2, 0, 0 },
  { UP " ! " CF_TEST_NEGATE " ! video/x-raw ! " CF_TEST_NEGATE " ! " DOWN, 2, 0, 0 },
  { CF_TEST_NEGATE " ! " ON_DEVICE " ! " CF_TEST_NEGATE " ! video/x-raw", 2, FRAMES, FRAMES },
  { UP " ! tee name=t t. ! queue ! " CF_TEST_NEGATE " ! " ON_DEVICE
       " ! fakesink t. ! queue ! " DOWN,
      0, 0, 0 },
  { UP " ! " CF_TEST_NEGATE " ! cudaconvertscale ! " DOWN, 1, 0, 0 },
};

GST_START_TEST (each_pad_chooses_its_memory)
{
  NEEDS ("cudaupload");
  g_auto (Outcome) plain = PLAY (SOURCE ",format=NV12 ! fakesink name=out");
  g_auto (Outcome) routed =
      PLAY (SOURCE ",format=NV12 ! %s ! fakesink name=out", routes[__i__].line);

  cf_test_assert_negated (routed.frames, plain.frames, routes[__i__].negations);
  fail_unless_equals_uint64 (routed.uploads, routes[__i__].uploads);
  fail_unless_equals_uint64 (routed.downloads, routes[__i__].downloads);
}
GST_END_TEST;

/* Odd sizes too, which libgstcuda lays out in its own way. */
GST_START_TEST (every_format_that_is_offered_works)
{
  NEEDS ("cudaupload");
  const gchar *format = gst_video_format_to_string (cf_test_formats[__i__]);
  g_autoptr (GstElement) element = cf_test_parse ("cudacolor");
  g_autoptr (GstCaps) offered = gst_pad_get_pad_template_caps (element->sinkpads->data);
  g_autoptr (GstCaps) caps = gst_caps_from_string (ON_DEVICE);

  gst_caps_set_simple (caps, "format", G_TYPE_STRING, format, NULL);
  if (!gst_caps_can_intersect (caps, offered)) {
    static const gchar *const unallocated[] = { "NV21", "NV16", "YVYU", "RGBA64_LE", "ARGB64",
      NULL };

    fail_unless (g_str_has_prefix (format, "GRAY") || format[0] == 'x' ||
        g_strv_contains (unallocated, format));
    return;
  }

  g_autofree gchar *source = g_strdup_printf (
      "videotestsrc num-buffers=3 ! video/x-raw,format=%s,width=161,height=121", format);
  g_auto (Outcome) plain = PLAY ("%s ! fakesink name=out", source);
  g_auto (Outcome) routed =
      PLAY ("%s ! " CF_TEST_NEGATE " ! " ON_DEVICE " ! " CF_TEST_NEGATE " ! " ON_DEVICE
            " ! " CF_TEST_NEGATE " ! video/x-raw ! fakesink name=out",
          source);
  cf_test_assert_negated (routed.frames, plain.frames, 3);
}
GST_END_TEST;

static const gchar *const filters[] = {
  "cudadehaze",
  "cudadehaze method=dcp",
  "cudarotate angle=20",
  "cudarotate video-direction=90r",
  "cudahistogram draw=overlay equalize=clahe",
  "cudahistogram",
  "cudablend name=blend alpha=0.5 xpos=31",
};

GST_START_TEST (every_element_gives_what_it_gives_in_system_memory)
{
  NEEDS ("cudaupload");
  gboolean blends = g_str_has_prefix (filters[__i__], "cudablend");
  g_auto (Outcome) plain = PLAY (SOURCE ",format=NV12 ! %s ! fakesink name=out %s", filters[__i__],
      blends ? SOURCE ",format=RGBA ! blend.overlay" : "");
  g_auto (Outcome) routed =
      PLAY (SOURCE ",format=NV12 ! " UP " ! %s ! " DOWN " ! fakesink name=out %s", filters[__i__],
          blends ? SOURCE ",format=RGBA ! " UP " ! blend.overlay" : "");

  cf_test_assert_negated (routed.frames, plain.frames, 0);
  fail_unless_equals_uint64 (routed.uploads + routed.downloads, 0);
}
GST_END_TEST;

GST_START_TEST (it_works_on_both_sides_of_cudacompositor)
{
  NEEDS ("cudacompositor");
  g_auto (Outcome) plain = PLAY (SOURCE ",format=RGBA ! fakesink name=out");
  g_auto (Outcome) routed =
      PLAY (SOURCE ",format=RGBA ! " CF_TEST_NEGATE " ! cudacompositor ! " ON_DEVICE
                   ",format=RGBA ! " CF_TEST_NEGATE " ! video/x-raw ! fakesink name=out");

  cf_test_assert_negated (routed.frames, plain.frames, 2);
  fail_unless_equals_uint64 (routed.uploads, FRAMES);
  fail_unless_equals_uint64 (routed.downloads, FRAMES);
}
GST_END_TEST;

static GstBuffer *
acquire_offered (GstElement *pipeline, const gchar *pad_name)
{
  g_autoptr (GstPad) pad =
      gst_element_get_static_pad (cf_test_child (pipeline, "filter"), pad_name);
  g_autoptr (GstCaps) caps = gst_caps_from_string (ON_DEVICE ",format=NV12,width=322,height=242");
  g_autoptr (GstQuery) query = gst_query_new_allocation (caps, TRUE);
  g_autoptr (GstBufferPool) pool = NULL;
  GstBuffer *buffer;

  fail_unless (gst_pad_query (pad, query));
  gst_query_parse_nth_allocation_pool (query, 0, &pool, NULL, NULL, NULL);
  fail_unless (pool && gst_buffer_pool_set_active (pool, TRUE));
  fail_unless_equals_int (gst_buffer_pool_acquire_buffer (pool, &buffer, NULL), GST_FLOW_OK);
  gst_buffer_pool_set_active (pool, FALSE);
  return buffer;
}

static void
hold_back (GstElement *pipeline, const gchar *source)
{
  gst_element_set_locked_state (cf_test_child (pipeline, source), TRUE);
}

static void
let_go (GstElement *pipeline, const gchar *source)
{
  gst_element_set_locked_state (cf_test_child (pipeline, source), FALSE);
  fail_unless (gst_element_sync_state_with_parent (cf_test_child (pipeline, source)));
}

#define NAMED_SOURCE(name) \
  " videotestsrc name=" name " num-buffers=30 ! video/x-raw,format=NV12,width=322,height=242 ! "

/* cudaupload makes its context after the filter has started in another. */
GST_START_TEST (every_offered_pool_has_the_same_stream)
{
  NEEDS ("cudaupload");
  GstElement *pipeline = cf_test_parse (NAMED_SOURCE ("main") UP
      " ! cudablend name=filter ! fakesink" NAMED_SOURCE ("side") UP " ! filter.overlay");

  hold_back (pipeline, "main");
  hold_back (pipeline, "side");
  gst_element_set_state (pipeline, GST_STATE_PAUSED);

  g_autoptr (GstBuffer) early = acquire_offered (pipeline, "overlay");
  let_go (pipeline, "main");
  let_go (pipeline, "side");
  cf_test_run_to_eos (pipeline);

  g_autoptr (GstBuffer) later = acquire_offered (pipeline, "sink");
  g_autoptr (GstBuffer) last = acquire_offered (pipeline, "sink");
  CfStream *stream = gst_cf_cuda_memory_get_stream (early);
  fail_unless (stream);
  fail_unless_equals_pointer (gst_cf_cuda_memory_get_stream (later), stream);
  fail_unless_equals_pointer (gst_cf_cuda_memory_get_stream (last), stream);
  cf_test_stop (pipeline);
}
GST_END_TEST;

enum {
  IN_PRIMARY_CONTEXT = 1,
  IN_SHARED_CONTEXT,
};

static GstPadProbeReturn
note_context (GstPad *pad, GstPadProbeInfo *info, gpointer contexts)
{
  CfDevice *device = cf_block_device (gst_cf_buffer_get_block (GST_PAD_PROBE_INFO_BUFFER (info)));

  g_async_queue_push (
      contexts, GINT_TO_POINTER (device->owner ? IN_SHARED_CONTEXT : IN_PRIMARY_CONTEXT));
  return GST_PAD_PROBE_OK;
}

GST_START_TEST (a_side_branch_follows_the_element_into_a_context)
{
  NEEDS ("cudaupload");
  GstElement *pipeline = cf_test_parse (NAMED_SOURCE ("main") UP
      " ! cudablend name=filter ! fakesink" NAMED_SOURCE ("side") "filter.overlay");
  g_autoptr (GstPad) pad =
      gst_element_get_static_pad (cf_test_child (pipeline, "filter"), "overlay");
  g_autoptr (GAsyncQueue) contexts = g_async_queue_new ();

  gst_pad_add_probe (pad, GST_PAD_PROBE_TYPE_BUFFER, note_context, contexts, NULL);
  hold_back (pipeline, "main");
  gst_element_set_state (pipeline, GST_STATE_PAUSED);

  int context = GPOINTER_TO_INT (g_async_queue_timeout_pop (contexts, 30 * G_TIME_SPAN_SECOND));
  fail_unless_equals_int (context, IN_PRIMARY_CONTEXT);
  let_go (pipeline, "main");
  cf_test_run_to_eos (pipeline);
  cf_test_stop (pipeline);
  while (g_async_queue_length (contexts) > 0)
    context = GPOINTER_TO_INT (g_async_queue_pop (contexts));
  fail_unless_equals_int (context, IN_SHARED_CONTEXT);
}
GST_END_TEST;

GST_START_TEST (an_overlay_on_the_device_stays_there)
{
  NEEDS ("cudaupload");
  g_auto (Outcome) plain = PLAY (SOURCE ",format=NV12 ! cudablend name=b alpha=0.5 xpos=32"
                                        " ! fakesink name=out " SOURCE ",format=NV12 ! b.overlay");
  g_auto (Outcome) routed =
      play (cf_test_parse (SOURCE ",format=NV12 ! cudablend name=b alpha=0.5 xpos=32"
                                  " ! video/x-raw ! fakesink name=out " SOURCE ",format=NV12 ! " UP
                                  " ! b.overlay"),
          cf_test_run_to_eos);

  cf_test_assert_negated (routed.frames, plain.frames, 0);
  /* The first frame may have begun before the overlay's context was known. */
  fail_unless (routed.uploads <= FRAMES + 1, "%" G_GUINT64_FORMAT " uploads", routed.uploads);
}
GST_END_TEST;

static Outcome
decode (const gchar *stream, const gchar *rest)
{
  GstElement *pipeline = cf_test_parse ("filesrc name=in ! %s ! fakesink name=out", rest);

  g_object_set (cf_test_child (pipeline, "in"), "location", stream, NULL);
  return play (pipeline, cf_test_run_to_eos);
}

#define DECODER "h264parse ! nvh264dec"

static const struct {
  const gchar *line;
  guint downloads;
} decodings[] = {
  { DECODER " ! " CF_TEST_NEGATE " ! cudaconvertscale ! " DOWN, 0 },
  { DECODER " ! " CF_TEST_NEGATE " ! video/x-raw", FRAMES },
  { DECODER " num-output-surfaces=4 ! " CF_TEST_NEGATE " ! " DOWN, 0 },
  { "decodebin ! " CF_TEST_NEGATE " ! videoconvert ! video/x-raw", FRAMES },
  { "tee name=t t. ! queue ! decodebin ! b.overlay t. ! queue ! decodebin ! cudablend name=b"
    " ! " CF_TEST_NEGATE " ! video/x-raw",
      FRAMES },
};

/* Every frame is the reference of the next. Each pipeline finds a context of its own. */
GST_START_TEST (decoded_frames_stay_on_the_device)
{
  NEEDS ("nvh264dec");
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_I420, 328, 200);
  g_autoptr (Picture) picture = picture_new_noise (&info, 1);
  g_autofree gchar *stream = cf_test_write_h264 (picture, FRAMES);
  g_auto (Outcome) routed = decode (stream, decodings[__i__].line);

  fail_unless_equals_int (routed.frames->len, FRAMES);
  for (guint i = 0; i < FRAMES; i++) {
    Picture *actual = routed.frames->pdata[i];

    picture->info = actual->info;
    g_autoptr (Picture) expected = picture_new_negated (picture);
    picture_assert_close (actual, expected, 0);
  }
  fail_unless_equals_uint64 (routed.uploads, 0);
  fail_unless_equals_uint64 (routed.downloads, decodings[__i__].downloads);
  g_unlink (stream);
}
GST_END_TEST;

static Suite *
cuda_memory_suite (void)
{
  Suite *suite = suite_create ("memory-cuda");
  TCase *cases = cf_test_case (suite, "cuda-memory");

  tcase_add_unchecked_fixture (cases, NULL, drop_shared_context);
  tcase_add_loop_test (cases, the_cpu_never_offers_it, 0, 2);
  tcase_add_loop_test (cases, each_pad_chooses_its_memory, 0, G_N_ELEMENTS (routes));
  tcase_add_loop_test (cases, every_format_that_is_offered_works, 0, CF_TEST_N_FORMATS);
  tcase_add_loop_test (
      cases, every_element_gives_what_it_gives_in_system_memory, 0, G_N_ELEMENTS (filters));
  tcase_add_test (cases, every_offered_pool_has_the_same_stream);
  tcase_add_test (cases, a_side_branch_follows_the_element_into_a_context);
  tcase_add_test (cases, an_overlay_on_the_device_stays_there);
  tcase_add_test (cases, it_works_on_both_sides_of_cudacompositor);
  tcase_add_loop_test (cases, decoded_frames_stay_on_the_device, 0, G_N_ELEMENTS (decodings));
  return suite;
}

CF_TEST_MAIN (cuda_memory)
