/* Makes calls to the late or the CUDA device fail. */
#pragma once

#include "runtime/device.h"

typedef enum {
  CF_FAULT_DEVICE_ALLOC = 1 << 0,
  CF_FAULT_PINNED_ALLOC = 1 << 1,
  CF_FAULT_PIN = 1 << 2,
  CF_FAULT_COPY = 1 << 3,
  CF_FAULT_RUN = 1 << 4,
  CF_FAULT_CREATE = 1 << 5, /* of a stream or an event */
  CF_FAULT_ORDER = 1 << 6,  /* recording an event, or ordering after one */
  CF_FAULT_WAIT = 1 << 7,   /* for an event or a stream; the work is done all the same */
  CF_FAULT_ANY = (1 << 8) - 1,
} CfFaultCalls;

/* Part of the message of every such failure. */
#define CF_FAULT_TEXT "injected fault"

/* Fails the @nth of @calls from now, counting from 1: only that, or all from it on. */
void cf_fault_inject (CfFaultCalls calls, guint nth);
void cf_fault_inject_lasting (CfFaultCalls calls, guint nth);
/* Makes opening a device fail with @reason, which is static. */
void cf_fault_refuse_open (const gchar *reason);
/* Ends all faults, and returns how many calls have failed. Also done before each case. */
guint cf_fault_clear (void);

/* The allocations, pins, streams and events that are alive on all such devices. */
int cf_fault_count_objects (void);

/* For the suite. Once faults are enabled, watched devices are subject to them. */
void cf_fault_enable (void);
gboolean cf_fault_may_open (GError **error);
CfDevice *cf_fault_watch (CfDevice *device);
