/* The library on the suite's backend, and the tests' pictures as the library's. */
#pragma once

#include "support/picture.h"

#include <cudafilters/cudafilters.h>
#include <gst/check/gstcheck.h>

#define cf_test_ok(call) fail_unless ((call) == CF_OK, "%s: %s", #call, cf_error_message ())
#define cf_test_refused(call, text) \
  G_STMT_START \
  { \
    fail_unless_equals_int ((call), CF_STATUS_INPUT); \
    fail_unless ( \
        strstr (cf_error_message (), text), "\"%s\" lacks \"%s\"", cf_error_message (), text); \
  } \
  G_STMT_END

CfContext *cf_test_context_open (void);
/* @settings are as in a launch line, such as "strength=0.5 view=split". */
CfFilter *cf_test_filter_open (CfContext *context, const char *kind, const char *settings);
double cf_test_filter_get (CfFilter *filter, const char *name);

typedef enum {
  CF_TEST_PAGEABLE,
  CF_TEST_PINNED,
  CF_TEST_ON_DEVICE,
  CF_TEST_N_PLACES
} CfTestPlace;

/* A buffer's bytes, padding and all, in some place. */
typedef struct {
  CfPicture picture;
  CfContext *context;
  GstVideoInfo info;
  GstBuffer *buffer;
  CfTestPlace place;
  guint8 *memory;
} CfTestPicture;

/* Takes @buffer, which has one memory. On the device the picture has a stream of its own, on which
 * its bytes are yet to arrive. */
CfTestPicture *cf_test_picture_new (
    CfContext *context, const GstVideoInfo *info, GstBuffer *buffer, CfTestPlace place);
/* Brings the bytes back to the buffer, through the picture's stream alone, and checks the padding.
 */
GstBuffer *cf_test_picture_fetch (CfTestPicture *picture);
void cf_test_picture_free (CfTestPicture *picture);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CfContext, cf_context_close)
G_DEFINE_AUTOPTR_CLEANUP_FUNC (CfFilter, cf_filter_close)
G_DEFINE_AUTOPTR_CLEANUP_FUNC (CfTestPicture, cf_test_picture_free)
