/* What the parts of the benchmark support share. */
#pragma once

#include "benchmarks/support/bench.h"

/* A measurement is the median of this many batches of about this many microseconds. */
#define BENCH_BATCHES 7
#define BENCH_BATCH_TIME 15000

/* The frames that `benchsrc` has in system memory. */
#define BENCH_SYSTEM_FRAMES 4

/* Aborts with the error of a call whose last argument is the GError. */
#define BENCH_MUST(function, ...) \
  G_STMT_START \
  { \
    GError *failure = NULL; \
    if (!(function) (__VA_ARGS__, &failure)) \
      g_error ("%s", failure->message); \
  } \
  G_STMT_END

/* Sorts @values. */
double bench_median (double *values, guint count);
GstBuffer *bench_noise (const GstVideoInfo *info);

GType bench_src_get_type (void);
GType bench_sink_get_type (void);
