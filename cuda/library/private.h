/* What the library's files share. */
#pragma once

#include "filter/class.h"
#include "filter/device-settings.h"

#include <stdatomic.h>

G_BEGIN_DECLS

typedef enum {
  CF_UPLOADS,
  CF_DOWNLOADS,
  CF_DIRECTIONS
} CfBusDirection;

struct CfContext {
  CfDevice *device;
  CfDeviceSettings settings;
  gchar *why_no_gpu;
  atomic_uint_least64_t pictures_moved[CF_DIRECTIONS], bytes_moved[CF_DIRECTIONS];

  GMutex lock;
  GTree *allocations; /* of cf_memory_alloc() */
};

CfContext *cf_context_ref (CfContext *context);
/* Whether a picture that claims to be on the device may lie at @data. */
gboolean cf_context_reaches (CfContext *context, gconstpointer data);
/* The stream of a caller's picture or tensor, or NULL if that is not on a GPU. */
CfStream *cf_context_find_stream (const CfContext *context, gboolean is_on_device, void *given);

/* These two keep the message for cf_error_message(). The first takes @error; NULL gives CF_OK. */
CfStatus cf_status_take (GError *error);
CfStatus cf_status_refuse (const char *format, ...) G_GNUC_PRINTF (1, 2);

#define CF_RETURN_IF_NULL(argument, result) \
  G_STMT_START \
  { \
    if (!(argument)) { \
      cf_status_refuse ("%s is NULL", #argument); \
      return result; \
    } \
  } \
  G_STMT_END

/* Sets an error of bad input, and returns FALSE. */
gboolean cf_refuse (GError **error, const char *format, ...) G_GNUC_PRINTF (2, 3);

/* NULL if there is none. */
const CfFilterClass *cf_find_filter_class (const char *kind, GError **error);

/* A caller's picture, checked. */
typedef struct {
  CfFrame frame;
  CfShape shape;
  gboolean is_reachable; /* by operations, with no copy */
  CfStream *stream;      /* for one on a GPU, and otherwise NULL */
} CfCheckedPicture;

/* Errors begin with @name. Without a @context, the planes are not looked at. */
gboolean cf_picture_check (const CfPicture *picture, const char *name, CfContext *context,
    CfCheckedPicture *checked, GError **error);
/* What is usual for @picture's format and size, in place of what it leaves unsaid. */
CfColor cf_picture_spell_out_color (const CfPicture *picture);
/* Beside an @other in HDR, a @format that names no transfer function becomes SDR. */
void cf_format_take_for_sdr (CfFormat *format, const CfFormat *other);

G_END_DECLS
