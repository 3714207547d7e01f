/* What one stream of frames holds on its device: threads, scratch memory and room for reports. */
#pragma once

#include "image/frame.h"
#include "runtime/completions.h"

G_BEGIN_DECLS

#define CF_SCRATCH_SLOTS 8

/* After the filter's own scratch memory come whole frames. */
enum {
  CF_SLOT_SOURCE = CF_SCRATCH_SLOTS, /* these two are in the working format */
  CF_SLOT_RESULT,
  CF_SLOT_INPUT, /* these are the device's copies of the library's pictures */
  CF_SLOT_OUTPUT,
  CF_SLOT_SECOND,
  CF_ALL_SLOTS
};

typedef struct {
  gpointer data;
  gsize size, capacity;
  gboolean fresh;
} CfScratch;

/* It begins as zeros, with a device and workers that outlive it. */
typedef struct {
  CfDevice *device;
  CfWorkers *workers;

  /*< private >*/
  CfScratch scratch[CF_ALL_SLOTS];
  uint8_t *reports;
  gsize report_stride;
  guint64 reports_made;
} CfWorkspace;

/* All work on it has ended. */
void cf_workspace_clear (CfWorkspace *workspace);
/* Makes all scratch memory fresh. */
void cf_workspace_forget (CfWorkspace *workspace);

/* @stream follows all earlier work on the memory. */
gpointer cf_workspace_get_scratch (CfWorkspace *workspace, CfStream *stream, guint slot, gsize size,
    gboolean *fresh, GError **error);
/* Pinned memory that stays untouched while CF_MAX_PENDING_COMPLETIONS + 1 more are taken. */
gpointer cf_workspace_next_report (CfWorkspace *workspace, gsize size, GError **error);

G_END_DECLS
