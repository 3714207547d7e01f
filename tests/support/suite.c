#include "support/suite.h"

#include "support/faults.h"
#include "support/late-device.h"

#include <stdio.h>

GST_PLUGIN_STATIC_DECLARE (cudafilters);

static CfTestBackend backend = CF_TEST_CUDA;

/* The linker sends the elements' calls to the first of each pair, and the second to the engine. */
__typeof__ (cf_cuda_device_open) open_for_elements __asm__("__wrap_cf_cuda_device_open");
__typeof__ (cf_cuda_device_open) open_real_device __asm__("__real_cf_cuda_device_open");
__typeof__ (cf_cuda_device_adopt) adopt_for_elements __asm__("__wrap_cf_cuda_device_adopt");
__typeof__ (cf_cuda_device_adopt) adopt_real_context __asm__("__real_cf_cuda_device_adopt");

CfDevice *
open_for_elements (int id, GError **error)
{
  if (!cf_fault_may_open (error))
    return NULL;
  return cf_fault_watch (
      backend == CF_TEST_LATE ? cf_late_device_open (id, error) : open_real_device (id, error));
}

CfDevice *
adopt_for_elements (gpointer context, gpointer owner, GDestroyNotify release_owner, GError **error)
{
  return cf_fault_watch (adopt_real_context (context, owner, release_owner, error));
}

CfTestBackend
cf_test_backend (void)
{
  return backend;
}

const gchar *
cf_test_backend_nick (void)
{
  return backend == CF_TEST_CPU ? "cpu" : "cuda";
}

gboolean
cf_test_is_long (void)
{
  return g_getenv ("CF_TEST_LONG") != NULL;
}

CfDevice *
cf_test_device_open (void)
{
  GError *error = NULL;
  CfDevice *device = backend == CF_TEST_CPU ? cf_cpu_device_new () : open_for_elements (0, &error);

  g_assert_no_error (error);
  return device;
}

void
cf_test_note_skip (const gchar *name, const gchar *reason)
{
  g_print ("Skipped %s: %s\n", name, reason);
}

gboolean
cf_test_has_element (const gchar *factory)
{
  g_autoptr (GstElementFactory) found = gst_element_factory_find (factory);

  return found != NULL;
}

static void
clear_faults (void)
{
  cf_fault_clear ();
}

TCase *
cf_test_case (Suite *suite, const gchar *name)
{
  TCase *cases = tcase_create (name);

  tcase_set_timeout (cases, cf_test_is_long () ? 3600 : 180);
  tcase_add_checked_fixture (cases, clear_faults, NULL);
  suite_add_tcase (suite, cases);
  return cases;
}

static CfTestBackend
chosen_backend (void)
{
  const gchar *name = g_getenv ("CF_TEST_BACKEND");

  if (!name || g_str_equal (name, "cpu"))
    return CF_TEST_CPU;
  if (g_str_equal (name, "late"))
    return CF_TEST_LATE;
  if (!g_str_equal (name, "cuda"))
    g_error ("CF_TEST_BACKEND is \"%s\", but must be cpu, late or cuda", name);
  return CF_TEST_CUDA;
}

static gboolean
gpu_is_present (void)
{
  g_autoptr (GError) error = NULL;
  CfDevice *device = open_real_device (0, &error);

  if (!device) {
    g_print ("No GPU: %s\n", error->message);
    return FALSE;
  }
  cf_device_unref (device);
  return TRUE;
}

int
cf_test_main (int argc, char **argv, Suite *(*make_suite) (void) )
{
  backend = chosen_backend ();
  if (backend == CF_TEST_CUDA) {
    if (!gpu_is_present ())
      return g_getenv ("CF_REQUIRE_GPU") ? EXIT_FAILURE : CF_TEST_EXIT_SKIPPED;
    /* CUDA does not survive a fork. */
    g_setenv ("CK_FORK", "no", TRUE);
  }
  cf_fault_enable ();
  gst_check_init (&argc, &argv);
  GST_PLUGIN_STATIC_REGISTER (cudafilters);

  g_autofree gchar *name = g_path_get_basename (argv[0]);
  return gst_check_run_suite (make_suite (), name, argv[0]) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
