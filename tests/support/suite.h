/* Runs a gst-check suite on the backend that CF_TEST_BACKEND names: cpu, late or cuda. */
#pragma once

#include "runtime/device.h"

#include <gst/check/gstcheck.h>

typedef enum {
  CF_TEST_CPU,
  CF_TEST_LATE, /* see late-device.h; elements take it for `cuda` */
  CF_TEST_CUDA,
} CfTestBackend;

/* The exit status of a program that cannot run here. */
#define CF_TEST_EXIT_SKIPPED 77

/* GST_CHECKS=name,name* runs only those cases. */
#define CF_TEST_MAIN(name) \
  int main (int argc, char **argv) \
  { \
    return cf_test_main (argc, argv, name##_suite); \
  }

int cf_test_main (int argc, char **argv, Suite *(*make_suite) (void) );
/* Adds a group of cases to @suite, with a time limit that suits a busy machine. */
TCase *cf_test_case (Suite *suite, const gchar *name);

CfTestBackend cf_test_backend (void);
/* The value of the `backend` property: "cpu" or "cuda". */
const gchar *cf_test_backend_nick (void);
/* Whether CF_TEST_LONG is set, which asks for the tests that take minutes, or the whole GPU. */
gboolean cf_test_is_long (void);
/* A reference to the backend's device, for tests of the engine. */
CfDevice *cf_test_device_open (void);

/* Ends the running case, from its own function, and reports it as skipped. */
#define CF_TEST_SKIP_UNLESS(condition, reason) \
  G_STMT_START \
  { \
    if (!(condition)) { \
      cf_test_note_skip (G_STRFUNC, reason); \
      return; \
    } \
  } \
  G_STMT_END

void cf_test_note_skip (const gchar *name, const gchar *reason);
gboolean cf_test_has_element (const gchar *factory);
