/* While an application captures a CUDA graph in global mode, allocations and waits on any other
 * thread are prohibited, and spoil its capture, unless that thread's mode is relaxed. */
#pragma once

#include <glib.h>

G_BEGIN_DECLS

typedef int CfCaptureMode;

/* For the calling thread. They do nothing until a GPU has been looked for. */
CfCaptureMode cf_capture_relax (void);
void cf_capture_restore (const CfCaptureMode *mode);

/* Devices do this themselves. It is for calls that reach CUDA through another library. */
#define CF_RELAX_CAPTURE_IN_SCOPE() \
  __attribute__ ((cleanup (cf_capture_restore))) const CfCaptureMode capture_mode = \
      cf_capture_relax ()

G_END_DECLS
