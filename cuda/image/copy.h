/* Copies between frames of one format and size. */
#pragma once

#include "image/frame.h"
#include "runtime/device.h"

G_BEGIN_DECLS

/* Some planes, a bit for each, and the rows of pixels from top up to bottom. */
typedef struct {
  guint planes;
  int top, bottom;
} CfRegion;

#define CF_REGION_ALL ((CfRegion){ G_MAXUINT, 0, G_MAXINT / 2 })

/* The rows of a plane that @region needs, of which there may be none. */
CfPlane cf_frame_get_rows (const CfFrame *frame, int plane, CfRegion region);

typedef struct {
  CfFrame to, from;
  CfRegion region;
  gboolean owns_padding; /* the bytes between the rows of `to` may be overwritten */
} CfFrameCopy;

void cf_frame_copy_on_host (const CfFrameCopy *frames, CfWorkers *workers);
/* Adds the bytes to @moved, unless that is NULL. */
gboolean cf_frame_copy_queue (
    const CfFrameCopy *frames, CfDevice *device, CfStream *stream, gsize *moved, GError **error);

G_END_DECLS
