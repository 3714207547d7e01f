/* Takes the place of device-cuda.c in a build without nvcc. */
#include "runtime/capture.h"
#include "runtime/device.h"

CfDevice *
cf_cuda_device_open (int id, GError **error)
{
  g_set_error_literal (error, CF_ERROR, CF_ERROR_UNAVAILABLE, "cudafilters was built without CUDA");
  return NULL;
}

CfDevice *
cf_cuda_device_adopt (
    gpointer context, gpointer owner, GDestroyNotify release_owner, GError **error)
{
  if (owner)
    release_owner (owner);
  return cf_cuda_device_open (0, error);
}

CfCaptureMode
cf_capture_relax (void)
{
  return 0;
}

void
cf_capture_restore (const CfCaptureMode *mode)
{
}
