/* The least that a kernel can do to a frame. */
#pragma once

#include "runtime/operation.h"

#include <stdint.h>

G_BEGIN_DECLS

/* Inverts every byte. @data is aligned and padded to 16 bytes. */
typedef struct {
  uint8_t *data;
  gsize size;
} BenchPassJob;

gboolean bench_pass_run_cuda (const void *data, CfStream *stream, GError **error);

G_END_DECLS
