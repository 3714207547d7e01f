/* A fixed camera's history. One frame cannot tell a dusty dome from fog, so the reading is judged
 * against the edges that the camera usually shows. It runs on the host, for both backends. */
#pragma once

#include <glib.h>
#include <stdint.h>

G_BEGIN_DECLS

#define CF_HISTORY_SIZE 128
/* The history needs a picture about this often, in seconds. */
#define CF_HISTORY_PERIOD 1.0f

/* A frame's luma, from 1 to 65535, or 0 where it shows no scenery. */
typedef uint16_t CfHistoryPicture[CF_HISTORY_SIZE][CF_HISTORY_SIZE];

/* Below this confidence, a reading changes neither the history nor the alarm. */
#define CF_LEAST_CONFIDENCE 0.5f

typedef struct CfHistory CfHistory;

CfHistory *cf_history_new (void);
/* Waits until the file is up to date. */
void cf_history_free (CfHistory *history);

/* Keeps the history in the file @location, or in none if that is NULL or empty. A history that is
 * stored there replaces the present one. Does nothing if the location is the same as before. */
void cf_history_set_location (CfHistory *history, const gchar *location);

/* Takes each frame in turn, with its own reading and the seconds since the one before. Returns
 * @haze, less what the camera always shows. @picture may be NULL. */
float cf_history_update (CfHistory *history, const CfHistoryPicture picture, float haze,
    float confidence, float elapsed);

/* What has gone wrong with the file, to be freed, or NULL. Any thread may call this. */
gchar *cf_history_take_warning (CfHistory *history);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CfHistory, cf_history_free)

G_END_DECLS
