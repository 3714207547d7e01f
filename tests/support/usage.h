/* What the process holds, for tests of leaks. */
#pragma once

#include <glib.h>

typedef struct {
  gint64 heap_bytes;
  int threads;
  int device_objects; /* allocations, pins, streams and events, on the late or the CUDA device */
} CfTestUsage;

CfTestUsage cf_test_usage (void);
/* Fails if the process holds more than it did @before, give or take some bytes and objects. */
void cf_test_assert_no_growth (CfTestUsage before, gint64 heap_slack, int object_slack);
