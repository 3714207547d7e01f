/* An operation: the same work as kernels and as CPU code. */
#pragma once

#include "runtime/workers.h"

G_BEGIN_DECLS

typedef struct CfStream CfStream;

/* A job is a plain struct of settings, frames and pointers to device memory. It may be copied and
 * run later, so it points to nothing else; state between frames lives in device memory. */
typedef struct {
  gsize job_size;
  void (*run_cpu) (const void *job, CfWorkers *workers);
  gboolean (*run_cuda) (const void *job, CfStream *stream, GError **error);
} CfOperation;

#ifdef CF_HAVE_CUDA
#define CF_IF_CUDA(function) function
#else
#define CF_IF_CUDA(function) NULL
#endif

G_END_DECLS
