/* An application that uses CUDA itself finds its context, and so its device, as it left them. */
#include "support/support.h"

#include <gmodule.h>

#define CHAIN \
  "cudadehaze post-messages=true profile=true ! cudacolor saturation=0 ! cudablend ! " \
  "cudarotate angle=30 ! cudahistogram attach-meta=true"
#define DRIVER(name, ...) fail_unless_equals_int (driver.name (__VA_ARGS__), 0)

/* Opened at run time, so that the test builds without CUDA. */
static struct {
  int (*count_devices) (int *count);
  int (*create) (gpointer *context, unsigned flags, int device);
  int (*destroy) (gpointer context);
  int (*get_current) (gpointer *context);
  int (*get_device) (int *device);
  int (*pop) (gpointer *context);
  int (*push) (gpointer context);
  int (*retain_primary) (gpointer *context, int device);
  int (*new_stream) (gpointer *stream, unsigned flags);
  int (*begin_capture) (gpointer stream, int mode);
  int (*end_capture) (gpointer stream, gpointer *graph);
  int (*free_graph) (gpointer graph);
  int (*free_stream) (gpointer stream);
} driver;

static void
open_driver (void)
{
  GModule *module = g_module_open ("libcuda.so.1", G_MODULE_BIND_LOCAL);

  fail_unless (module &&
      g_module_symbol (module, "cuDeviceGetCount", (gpointer *) &driver.count_devices) &&
      g_module_symbol (module, "cuCtxCreate_v2", (gpointer *) &driver.create) &&
      g_module_symbol (module, "cuCtxDestroy_v2", (gpointer *) &driver.destroy) &&
      g_module_symbol (module, "cuCtxGetCurrent", (gpointer *) &driver.get_current) &&
      g_module_symbol (module, "cuCtxGetDevice", (gpointer *) &driver.get_device) &&
      g_module_symbol (module, "cuCtxPopCurrent_v2", (gpointer *) &driver.pop) &&
      g_module_symbol (module, "cuCtxPushCurrent_v2", (gpointer *) &driver.push) &&
      g_module_symbol (module, "cuDevicePrimaryCtxRetain", (gpointer *) &driver.retain_primary) &&
      g_module_symbol (module, "cuStreamCreate", (gpointer *) &driver.new_stream) &&
      g_module_symbol (module, "cuStreamBeginCapture_v2", (gpointer *) &driver.begin_capture) &&
      g_module_symbol (module, "cuStreamEndCapture", (gpointer *) &driver.end_capture) &&
      g_module_symbol (module, "cuGraphDestroy", (gpointer *) &driver.free_graph) &&
      g_module_symbol (module, "cuStreamDestroy_v2", (gpointer *) &driver.free_stream));
}

static void
assert_current (gpointer expected)
{
  gpointer context;

  DRIVER (get_current, &context);
  fail_unless_equals_pointer (context, expected);
}

static GstPadProbeReturn
assert_current_downstream (GstPad *pad, GstPadProbeInfo *info, gpointer expected)
{
  assert_current (expected);
  return GST_PAD_PROBE_OK;
}

/* With no queue, all of this happens on the calling thread. */
static void
use_the_elements (gpointer context)
{
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_NV12, 320, 240);
  g_autoptr (Picture) picture = picture_new_noise (&info, 1);
  GstHarness *harness = cf_test_harness (CHAIN);

  assert_current (context);
  gst_pad_add_probe (
      harness->sinkpad, GST_PAD_PROBE_TYPE_ALL_BOTH, assert_current_downstream, context, NULL);
  for (int layout = 0; layout < CF_TEST_N_LAYOUTS; layout++) {
    picture_free (cf_test_filter (harness, picture, layout));
    assert_current (context);
  }

  GstBuffer *survivor =
      cf_test_harness_process (harness, cf_test_buffer (picture, CF_TEST_LAYOUT_DEFAULT));
  fail_unless (gst_harness_push_event (harness, gst_event_new_eos ()));
  cf_test_harness_free (harness);
  assert_current (context);
  picture_free (picture_new_from_buffer (&info, survivor));
  gst_buffer_unref (survivor);
  assert_current (context);
}

GST_START_TEST (a_thread_without_a_context_gets_none)
{
  CF_TEST_SKIP_UNLESS (cf_test_backend () == CF_TEST_CUDA, "it needs a GPU");
  open_driver ();
  /* The suite has opened the GPU already, for the first time in the process. */
  assert_current (NULL);
  use_the_elements (NULL);
}
GST_END_TEST;

GST_START_TEST (the_stack_of_contexts_is_kept)
{
  gpointer lower, upper, popped;
  int count, device;

  CF_TEST_SKIP_UNLESS (cf_test_backend () == CF_TEST_CUDA, "it needs a GPU");
  open_driver ();
  DRIVER (count_devices, &count);
  DRIVER (create, &lower, 0, 0);
  DRIVER (create, &upper, 0, count - 1);
  use_the_elements (upper);

  DRIVER (get_device, &device);
  fail_unless_equals_int (device, count - 1);
  DRIVER (pop, &popped);
  assert_current (lower);
  DRIVER (pop, &popped);
  assert_current (NULL);

  /* Nothing of the plugin's may have been made in them. */
  DRIVER (destroy, upper);
  DRIVER (destroy, lower);
  use_the_elements (NULL);
}
GST_END_TEST;

static gpointer
use_on_another_thread (gpointer unused)
{
  use_the_elements (NULL);
  return NULL;
}

GST_START_TEST (a_graph_is_captured_meanwhile)
{
  const int non_blocking = 1, global_mode = 0;
  gpointer context, stream, graph = NULL;

  CF_TEST_SKIP_UNLESS (cf_test_backend () == CF_TEST_CUDA, "it needs a GPU");
  open_driver ();
  DRIVER (retain_primary, &context, 0);
  DRIVER (push, context);
  DRIVER (new_stream, &stream, non_blocking);
  DRIVER (begin_capture, stream, global_mode);
  g_thread_join (g_thread_new (NULL, use_on_another_thread, NULL));
  DRIVER (end_capture, stream, &graph);
  DRIVER (free_graph, graph);
  DRIVER (free_stream, stream);
  DRIVER (pop, &context);
}
GST_END_TEST;

static Suite *
application_context_suite (void)
{
  Suite *suite = suite_create ("application-context");
  TCase *cases = cf_test_case (suite, "general");

  tcase_add_test (cases, a_thread_without_a_context_gets_none);
  tcase_add_test (cases, the_stack_of_contexts_is_kept);
  tcase_add_test (cases, a_graph_is_captured_meanwhile);
  return suite;
}

CF_TEST_MAIN (application_context)
