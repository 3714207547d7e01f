/* What has to wait for the device, such as releasing an input or posting a message. It is done in
 * order, on a thread that is borrowed only while there is some. The streaming thread goes on. */
#pragma once

#include "runtime/fence.h"

G_BEGIN_DECLS

/* The most that can be pending when cf_completions_add() returns. */
#define CF_MAX_PENDING_COMPLETIONS 16

typedef struct CfCompletions CfCompletions;

/* @error is NULL unless the device failed. */
typedef void (*CfCompletionFunc) (gpointer data, const GError *error);

CfCompletions *cf_completions_new (void);
/* Drains it first. */
void cf_completions_free (CfCompletions *queue);
void cf_completions_add (
    CfCompletions *queue, CfFence *fence, CfCompletionFunc func, gpointer data);
void cf_completions_drain (CfCompletions *queue);

G_END_DECLS
