/* How often frames cross the bus, in chains of our elements and beside stock ones. */
#include "support/h264.h"
#include "support/recording.h"
#include "support/support.h"

#include <glib/gstdio.h>

#define NEEDS_GOOD_PLUGINS() \
  CF_TEST_SKIP_UNLESS (cf_test_has_element ("videocrop"), "it needs gst-plugins-good")

#define FRAMES 12
#define CAPS "video/x-raw,format=NV12,width=322,height=242"
#define SOURCE "videotestsrc pattern=ball num-buffers=" G_STRINGIFY (FRAMES) " ! " CAPS
#define SINK "fakesink name=out"

static guint64
crossings (guint count)
{
  return cf_test_backend () == CF_TEST_CPU ? 0 : count;
}

static void
assert_crossings (GstElement *pipeline, guint uploads, guint downloads)
{
  fail_unless_equals_uint64 (cf_test_total (pipeline, "uploads"), crossings (uploads));
  fail_unless_equals_uint64 (cf_test_total (pipeline, "downloads"), crossings (downloads));
}

/* Plays @middle between SOURCE and a sink. The caller stops the pipeline. */
static GstElement *
play_negating (const gchar *middle, guint times)
{
  g_autoptr (GPtrArray) originals = cf_test_record_line (SOURCE " ! " SINK);
  GstElement *pipeline = cf_test_parse (SOURCE " ! %s ! " SINK, middle);
  g_autoptr (GPtrArray) frames = cf_test_record (pipeline, "out");

  cf_test_run_to_eos (pipeline);
  cf_test_assert_negated (frames, originals, times);
  return pipeline;
}

GST_START_TEST (a_chain_crosses_once)
{
  static const gchar *const chains[] = {
    CF_TEST_NEGATE,
    CF_TEST_NEGATE " ! " CF_TEST_NEGATE " ! " CF_TEST_NEGATE,
    "queue ! " CF_TEST_NEGATE " ! queue ! " CF_TEST_NEGATE " ! queue ! " CF_TEST_NEGATE " ! queue",
    CF_TEST_NEGATE " ! " CAPS " ! identity ! videoconvert ! cudacolor ! " CF_TEST_NEGATE
                   " ! " CF_TEST_NEGATE " ! cudacolor",
  };
  GstElement *pipeline = play_negating (chains[__i__], 1);

  assert_crossings (pipeline, FRAMES, FRAMES);
  fail_unless_equals_uint64 (cf_test_total (pipeline, "staged"), 0);
  cf_test_stop (pipeline);
}
GST_END_TEST;

static GstElement *
parse_chain_of_four (const gchar *link)
{
  return cf_test_parse (SOURCE " ! cudadehaze ! %s ! cudarotate angle=5 ! %s"
                               " ! cudablend name=blend xpos=21 ypos=40 alpha=0.5 ! %s"
                               " ! cudahistogram draw=overlay ! " SINK " videotestsrc num-buffers=1"
                               " ! video/x-raw,format=RGBA,width=64,height=48 ! blend.overlay",
      link, link, link);
}

/* Turning a frame twice on the CPU changes nothing, but brings it to the host. */
GST_START_TEST (the_chain_of_four_crosses_once)
{
  NEEDS_GOOD_PLUGINS ();
  GstElement *interrupted =
      parse_chain_of_four ("videoflip video-direction=vert ! videoflip video-direction=vert");
  GstElement *chain = parse_chain_of_four (__i__ ? "queue" : "identity");
  g_autoptr (GPtrArray) expected = cf_test_record (interrupted, "out");
  g_autoptr (GPtrArray) frames = cf_test_record (chain, "out");

  cf_test_run_to_eos (interrupted);
  cf_test_run_to_eos (chain);
  cf_test_assert_negated (frames, expected, 0);
  assert_crossings (chain, FRAMES + 1, FRAMES);
  assert_crossings (interrupted, 4 * FRAMES + 1, 4 * FRAMES);
  cf_test_stop (interrupted);
  cf_test_stop (chain);
}
GST_END_TEST;

GST_START_TEST (a_cpu_element_in_the_middle_sees_the_result)
{
  GstElement *pipeline =
      play_negating (CF_TEST_NEGATE " ! " CF_TEST_NEGATE " backend=cpu ! " CF_TEST_NEGATE, 1);

  assert_crossings (pipeline, 2 * FRAMES, 2 * FRAMES);
  cf_test_stop (pipeline);
}
GST_END_TEST;

GST_START_TEST (each_branch_of_a_tee_gets_its_own_result)
{
  g_autoptr (GPtrArray) originals = cf_test_record_line (SOURCE " ! " SINK);
  GstElement *pipeline =
      cf_test_parse (SOURCE " ! " CF_TEST_NEGATE " ! tee name=t"
                            " t. ! queue ! " CF_TEST_NEGATE " ! fakesink name=a"
                            " t. ! queue ! fakesink name=b"
                            " t. ! queue ! " CF_TEST_NEGATE " ! fakesink name=c");
  g_autoptr (GPtrArray) a = cf_test_record (pipeline, "a");
  g_autoptr (GPtrArray) b = cf_test_record (pipeline, "b");
  g_autoptr (GPtrArray) c = cf_test_record (pipeline, "c");

  cf_test_run_to_eos (pipeline);
  cf_test_assert_negated (a, originals, 2);
  cf_test_assert_negated (b, originals, 1);
  cf_test_assert_negated (c, originals, 2);
  assert_crossings (pipeline, FRAMES, 3 * FRAMES);
  cf_test_stop (pipeline);
}
GST_END_TEST;

GST_START_TEST (a_frame_changes_gpu_through_the_host)
{
  CF_TEST_SKIP_UNLESS (cf_test_backend () == CF_TEST_LATE, "it needs two devices");
  GstElement *pipeline = play_negating (CF_TEST_NEGATE " cuda-device-id=1 ! " CF_TEST_NEGATE
                                                       " ! " CF_TEST_NEGATE " cuda-device-id=0",
      1);

  cf_test_stop (pipeline);
}
GST_END_TEST;

typedef struct {
  GstElement *filter;
  guint frames, warm_at;
  guint64 allocations, bytes_held;
} WarmUp;

static GstPadProbeReturn
note_warm_state (GstPad *pad, GstPadProbeInfo *probe, gpointer data)
{
  WarmUp *warm = data;

  if (++warm->frames == warm->warm_at) {
    warm->allocations = cf_test_stat (warm->filter, "allocations");
    warm->bytes_held = cf_test_stat (warm->filter, "bytes-held");
  }
  return GST_PAD_PROBE_OK;
}

/* Plays @pipeline, whose child `filter` must allocate nothing after frame @warm_at. */
static void
run_without_late_allocations (GstElement *pipeline, guint warm_at, guint64 most_bytes)
{
  WarmUp warm = { cf_test_child (pipeline, "filter"), .warm_at = warm_at };
  g_autoptr (GstPad) pad = gst_element_get_static_pad (warm.filter, "src");
  gulong probe = gst_pad_add_probe (pad, GST_PAD_PROBE_TYPE_BUFFER, note_warm_state, &warm, NULL);

  cf_test_run_to_eos (pipeline);
  gst_pad_remove_probe (pad, probe);
  fail_unless (warm.frames >= 2 * warm_at);
  fail_unless_equals_uint64 (cf_test_stat (warm.filter, "allocations"), warm.allocations);
  fail_unless (cf_test_stat (warm.filter, "bytes-held") <= warm.bytes_held);
  fail_unless (warm.bytes_held <= most_bytes, "%" G_GUINT64_FORMAT " bytes held", warm.bytes_held);
}

/* Two sides of a dozen frames. */
#define MOST_BYTES ((guint64) 2 * 12 * 400 * 300 * 3 / 2)

static void
check_neighbours (const gchar *before, const gchar *after)
{
  g_autofree gchar *plain = g_strdup_printf ("%s ! %s ! " SINK, before, after);
  g_autoptr (GPtrArray) originals = cf_test_record_line (plain);
  GstElement *pipeline =
      cf_test_parse ("%s ! " CF_TEST_NEGATE " name=filter ! %s ! " SINK, before, after);
  g_autoptr (GPtrArray) frames = cf_test_record (pipeline, "out");

  run_without_late_allocations (pipeline, 15, MOST_BYTES);
  cf_test_assert_negated (frames, originals, 1);
  cf_test_stop (pipeline);
}

#define LONG_SOURCE "videotestsrc pattern=ball num-buffers=40 ! " CAPS ",framerate=30/1"

/* The slow branch holds all that it can from the start, so the count in flight has no later peak.
 */
#define TEE \
  "tee name=t t. ! queue max-size-buffers=1 ! identity sleep-time=5000 ! fakesink t. ! queue " \
  "max-size-buffers=1"

static const struct {
  const gchar *before, *after;
} neighbours[] = {
  { "videotestsrc num-buffers=1 ! " CAPS " ! imagefreeze num-buffers=40", "identity" },
  { LONG_SOURCE " ! videocrop left=6 top=2 right=11 bottom=5", "identity" },
  { LONG_SOURCE " ! videorate ! video/x-raw,framerate=75/1", "identity" },
  { LONG_SOURCE, "videorate ! video/x-raw,framerate=75/1" },
  { LONG_SOURCE, "videorate ! video/x-raw,framerate=12/1" },
  { LONG_SOURCE " ! " TEE, "identity" },
  { LONG_SOURCE, TEE },
  /* At other sizes jpegenc encodes whatever lies past the edge. */
  { LONG_SOURCE " ! videocrop right=2 bottom=2 ! videoconvert ! jpegenc ! jpegdec", "identity" },
};

GST_START_TEST (stock_neighbours_cost_no_allocations)
{
  NEEDS_GOOD_PLUGINS ();
  check_neighbours (neighbours[__i__].before, neighbours[__i__].after);
}
GST_END_TEST;

static gboolean
files_are_equal (const gchar *a, const gchar *b)
{
  g_autoptr (GMappedFile) first = g_mapped_file_new (a, FALSE, NULL);
  g_autoptr (GMappedFile) second = g_mapped_file_new (b, FALSE, NULL);
  g_autoptr (GBytes) first_bytes = g_mapped_file_get_bytes (first);
  g_autoptr (GBytes) second_bytes = g_mapped_file_get_bytes (second);

  return g_bytes_get_size (first_bytes) > 0 && g_bytes_equal (first_bytes, second_bytes);
}

static GstElement *
parse_decoding (const gchar *stream, const gchar *rest)
{
  GstElement *pipeline =
      cf_test_parse ("filesrc name=in ! h264parse ! avdec_h264 max-threads=1 ! %s", rest);

  g_object_set (cf_test_child (pipeline, "in"), "location", stream, NULL);
  return pipeline;
}

/* 200 lines are stored as 208, and every frame is the reference of the next. */
GST_START_TEST (a_software_decoder_keeps_its_frames)
{
  CF_TEST_SKIP_UNLESS (cf_test_has_element ("avdec_h264") && cf_test_has_element ("h264parse"),
      "avdec_h264 is not installed");
  static const gchar *const sinks[] = { SINK, "fakevideosink name=out sync=false" };
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_I420, 328, 200);
  g_autoptr (Picture) picture = picture_new_noise (&info, 1);
  g_autofree gchar *stream = cf_test_write_h264 (picture, 40);
  g_autofree gchar *rest = g_strconcat (CF_TEST_NEGATE " name=filter ! ", sinks[__i__], NULL);
  GstElement *plain = parse_decoding (stream, SINK), *pipeline = parse_decoding (stream, rest);
  g_autoptr (GPtrArray) originals = cf_test_record (plain, "out");
  g_autoptr (GPtrArray) frames = cf_test_record (pipeline, "out");

  cf_test_run_to_eos (plain);
  run_without_late_allocations (pipeline, 15, MOST_BYTES);
  cf_test_assert_negated (frames, originals, 1);
  fail_unless_equals_uint64 (cf_test_total (pipeline, "staged") * crossings (1), 0);
  cf_test_stop (plain);
  cf_test_stop (pipeline);
  g_unlink (stream);
}
GST_END_TEST;

/* Returns the name of the file that `filesink name=out` has written. */
static gchar *
run_to_file (GstElement *pipeline)
{
  gchar *name = NULL;

  fail_unless (g_close (g_file_open_tmp (NULL, &name, NULL), NULL));
  g_object_set (cf_test_child (pipeline, "out"), "location", name, NULL);
  cf_test_run_to_eos (pipeline);
  cf_test_stop (pipeline);
  return name;
}

GST_START_TEST (a_file_gets_no_padding)
{
  NEEDS_GOOD_PLUGINS ();
  static const gchar *const filters[] = { "cudacolor", CF_TEST_NEGATE " ! " CF_TEST_NEGATE };
  const gchar *source = SOURCE " ! videocrop left=2 right=4 top=6";
  g_autofree gchar *expected = run_to_file (cf_test_parse ("%s ! filesink name=out", source));
  g_autofree gchar *actual =
      run_to_file (cf_test_parse ("%s ! %s ! filesink name=out", source, filters[__i__]));

  fail_unless (files_are_equal (actual, expected));
  g_unlink (expected);
  g_unlink (actual);
}
GST_END_TEST;

GST_START_TEST (memory_is_flat_over_100000_frames)
{
  GstElement *pipeline = cf_test_parse (
      "videotestsrc pattern=black num-buffers=100000 ! video/x-raw,format=NV12,width=4,height=2"
      " ! " CF_TEST_NEGATE " name=filter ! fakesink silent=true");

  run_without_late_allocations (pipeline, 100, (guint64) 64 * 1024);
  cf_test_stop (pipeline);
}
GST_END_TEST;

GST_START_TEST (profile_times_each_stage)
{
  GstElement *pipeline = play_negating (CF_TEST_NEGATE " profile=true", 1);

  fail_unless (cf_test_total (pipeline, "kernel-time") > 0);
  fail_unless_equals_int (cf_test_total (pipeline, "upload-time") > 0, crossings (1));
  fail_unless_equals_int (cf_test_total (pipeline, "download-time") > 0, crossings (1));
  cf_test_stop (pipeline);
}
GST_END_TEST;

static Suite *
chains_suite (void)
{
  Suite *suite = suite_create ("memory-chains");
  TCase *cases = cf_test_case (suite, "chains");

  tcase_add_loop_test (cases, a_chain_crosses_once, 0, 4);
  tcase_add_loop_test (cases, the_chain_of_four_crosses_once, 0, 2);
  tcase_add_test (cases, a_cpu_element_in_the_middle_sees_the_result);
  tcase_add_test (cases, each_branch_of_a_tee_gets_its_own_result);
  tcase_add_test (cases, a_frame_changes_gpu_through_the_host);
  tcase_add_loop_test (cases, stock_neighbours_cost_no_allocations, 0, G_N_ELEMENTS (neighbours));
  tcase_add_loop_test (cases, a_software_decoder_keeps_its_frames, 0, 2);
  tcase_add_loop_test (cases, a_file_gets_no_padding, 0, 2);
  tcase_add_test (cases, memory_is_flat_over_100000_frames);
  tcase_add_test (cases, profile_times_each_stage);
  return suite;
}

CF_TEST_MAIN (chains)
