#include "effects/device.h"

#include "console.h"
#include "video/libav-cuda.h"

/* A GPU takes about 0.4 s to open. For each core, codecs take ten times as long over this. */
#define MEGAPIXELS_THAT_REPAY_A_GPU 60

static GMutex lock;
static char **configured;
static Device preferred, cpu;

gboolean
library_check (int result, GError **error)
{
  if (result < 0)
    g_set_error_literal (error, LIBRARY_ERROR, result, cf_error_message ());
  return result >= 0;
}

/* The last setting of a name counts. */
static const char *
find_setting (const char *prefix, const char *initial)
{
  for (char **setting = configured; *setting; setting++) {
    if (g_str_has_prefix (*setting, prefix))
      initial = *setting + strlen (prefix);
  }
  return initial;
}

static gboolean
backend_is (const char *name)
{
  return g_str_equal (find_setting ("backend=", "auto"), name);
}

/* FFmpeg shares the primary context only if it is the first to ask for it. Without a GPU this
 * fails, and the software codecs are used. */
static AVBufferRef *
open_codecs (void)
{
  const char *id = find_setting ("cuda-device-id=", "0");
  AVDictionary *settings = NULL;
  AVBufferRef *codecs = NULL;

  /* FFmpeg 4.4 knows only the flag. */
  av_dict_set (&settings, "primary_ctx", "1", 0);
  av_hwdevice_ctx_create (
      &codecs, AV_HWDEVICE_TYPE_CUDA, *id == '-' ? "0" : id, settings, AV_CUDA_USE_PRIMARY_CONTEXT);
  av_dict_free (&settings);
  return codecs;
}

static gboolean
open_device (Device *device, GError **error)
{
  g_autoptr (GPtrArray) settings = g_ptr_array_new ();

  for (char **setting = configured; *setting; setting++)
    g_ptr_array_add (settings, *setting);
  if (device == &cpu)
    g_ptr_array_add (settings, "backend=cpu");
  else if (!backend_is ("cpu"))
    device->codecs = open_codecs ();
  g_ptr_array_add (settings, NULL);

  if (!(device->library = cf_context_open ((const char *const *) settings->pdata, NULL)))
    return library_check (CF_STATUS_UNAVAILABLE, error);

  CfContextInfo info = cf_context_get_info (device->library);

  device->is_gpu = info.cuda_device_id >= 0;
  console_say (
      "Dehazing on the %s backend (%s)", device->is_gpu ? "cuda" : "cpu", info.device_name);
  return TRUE;
}

gboolean
device_configure (const char *const *settings, GError **error)
{
  configured = settings ? g_strdupv ((char **) settings) : g_new0 (char *, 1);
  return !backend_is ("cuda") || open_device (&preferred, error);
}

void
device_close_all (void)
{
  if (preferred.is_gpu) {
    CfContextInfo info = cf_context_get_info (preferred.library);

    g_log ("gst-dehaze", G_LOG_LEVEL_DEBUG,
        "Bus: %" G_GUINT64_FORMAT " uploads, %" G_GUINT64_FORMAT " downloads", info.uploads,
        info.downloads);
  }
  g_clear_pointer (&preferred.library, cf_context_close);
  g_clear_pointer (&cpu.library, cf_context_close);
  av_buffer_unref (&preferred.codecs);
  g_clear_pointer (&configured, g_strfreev);
}

/* Without NVIDIA's driver, for Linux, WSL or a Jetson, there is no wait to avoid. */
static gboolean
gpu_is_slow_to_open (void)
{
  return g_file_test ("/dev/nvidiactl", G_FILE_TEST_EXISTS) ||
      g_file_test ("/dev/dxg", G_FILE_TEST_EXISTS) ||
      g_file_test ("/dev/nvmap", G_FILE_TEST_EXISTS);
}

Device *
device_for_work (double megapixels)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);
  gboolean is_small = megapixels < MEGAPIXELS_THAT_REPAY_A_GPU * g_get_num_processors ();
  Device *device = is_small && !preferred.library && backend_is ("auto") && gpu_is_slow_to_open ()
      ? &cpu
      : &preferred;
  g_autoptr (GError) error = NULL;

  /* The settings have been checked, and backend=auto falls back to the CPU. */
  if (!device->library && !open_device (device, &error))
    g_error ("%s", error->message);
  return device;
}

Device *
device_get (void)
{
  return device_for_work (G_MAXDOUBLE);
}
