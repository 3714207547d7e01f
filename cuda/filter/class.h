/* A kind of filter: the settings and the state of one stream of frames, and what it does with each
 * frame. An element and the library's CfFilter are two ways to run one. */
#pragma once

#include "filter/settings.h"
#include "filter/work.h"

G_BEGIN_DECLS

/* A row of `results`. */
#define CF_RESULT(kind, state, field, name) \
  { \
    { name, NULL, kind }, NULL, offsetof (state, field) \
  }

typedef struct {
  const char *name;
  const CfSetting *settings;
  gsize settings_size;
  gsize state_size; /* on the host; it begins as zeros */

  /* Says what the frame needs, in the fields of @work that are marked for it, or else refuses the
   * settings with an error that names them. */
  gboolean (*plan) (void *state, CfWork *work, GError **error);
  /* Queues the work. Not called for CF_ACCESS_NONE. Returns FALSE once a cf_work_ function has
   * failed. */
  gboolean (*process) (void *state, CfWork *work);

  /* The rest is optional. */

  void (*init) (void *state);
  void (*clear) (void *state);
  /* Without it, the filter adds levels. */
  CfAdds (*adds) (const void *settings);
  /* For a filter whose output may have any size: turns the input's @shape into the natural one. */
  gboolean (*resize) (const void *settings, const CfFormat *format, CfShape *shape, GError **error);
  gboolean refuses_interlaced;
  /* Whether @format suits the second input. Without it there is none. */
  gboolean (*check_second) (const CfFormat *format, GError **error);

  /* Takes each report in turn, once the device has written it under @settings. It may run on
   * another thread, beside later frames, so it has its own part of the state. */
  void (*read_report) (void *state, const void *report, const void *settings);
  gsize report_size;
  /* The fields of the state that cf_filter_get() gives. */
  const CfSetting *results;
  /* What has gone wrong without stopping the filter, to be freed, or NULL. It is called after each
   * frame, beside read_report(). */
  gchar *(*take_warning) (void *state);
} CfFilterClass;

void *cf_filter_state_new (const CfFilterClass *klass);
void cf_filter_state_free (const CfFilterClass *klass, void *state);
CfAdds cf_filter_class_adds (const CfFilterClass *klass, const void *settings);

G_END_DECLS
