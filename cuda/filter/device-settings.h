/* The settings that choose what does the work. */
#pragma once

#include "filter/settings.h"

G_BEGIN_DECLS

typedef enum {
  CF_BACKEND_AUTO,
  CF_BACKEND_CUDA,
  CF_BACKEND_CPU,
} CfBackend;

typedef struct {
  CfBackend backend;
  int device_id;
  guint n_threads;
} CfDeviceSettings;

extern const CfSetting cf_device_settings[];

G_END_DECLS
