#include "filter/device-settings.h"

#include "runtime/workers.h"

static const CfChoice backends[] = {
  [CF_BACKEND_AUTO] = { "auto", "The GPU if it can be used, or else the CPU" },
  [CF_BACKEND_CUDA] = { "cuda", "The GPU; fail without one" },
  [CF_BACKEND_CPU] = { "cpu", "The CPU" },
  { 0 },
};

#define CF_SETTINGS CfDeviceSettings
const CfSetting cf_device_settings[] = {
  CF_CHOICE (backend, "backend", "Backend", "What does the work", "GstCfBackend", backends,
      CF_BACKEND_AUTO, .changes = CF_CHANGES_AT_START),
  CF_INTEGER (device_id, "cuda-device-id", "CUDA device",
      "Number of the GPU to use; -1 is the one that frames are on, or else the first", -1, G_MAXINT,
      -1, .changes = CF_CHANGES_AT_START),
  CF_UNSIGNED (n_threads, "n-threads", "Threads",
      "Threads for the CPU backend and for copying frames; 0 is one for each core, up to 8", 0,
      CF_MAX_WORKERS, 0, .changes = CF_CHANGES_AT_START),
  { { 0 } },
};
