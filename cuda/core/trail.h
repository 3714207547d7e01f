/* A thread that follows the device: it waits for fences in turn, and then does what had to wait,
 * such as releasing an input or posting a message. The streaming thread goes on meanwhile. */
#pragma once

#include "core/fence.h"

G_BEGIN_DECLS

/* The most steps that can be unfinished when cf_trail_add() returns. */
#define CF_TRAIL_LENGTH 16

typedef struct CfTrail CfTrail;

/* @error is NULL unless the device failed. */
typedef void (*CfTrailFunc) (gpointer data, const GError *error);

CfTrail *cf_trail_new (void);
/* Finishes every step first. */
void cf_trail_free (CfTrail *trail);
void cf_trail_add (CfTrail *trail, CfFence *fence, CfTrailFunc func, gpointer data);
void cf_trail_drain (CfTrail *trail);

G_END_DECLS
