/* A device that stands in for a GPU. It has memory of its own, and runs the CPU twins as late as
 * it may: only when a thread waits, and then only what the recorded dependencies demand. So a
 * missing dependency gives wrong pixels on every run.
 *
 * It aborts if work touches freed memory, if a job's frame lies in pageable memory, or if host
 * memory is unpinned before its copy has run. */
#pragma once

#include "runtime/device.h"

#define CF_LATE_DEVICE_COUNT 2

/* Of all late devices together. */
typedef struct {
  guint allocations[CF_MEMORY_KINDS], pins, streams, events; /* alive now */
  guint pending;                                             /* copies and jobs yet to run */
} CfLateCounts;

CfDevice *cf_late_device_open (int id, GError **error);
CfLateCounts cf_late_counts (void);
