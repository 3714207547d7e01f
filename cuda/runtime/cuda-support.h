/* What the CUDA device and the kernels share. */
#pragma once

#include <cuda_runtime_api.h>
#include <glib.h>

G_BEGIN_DECLS

/* Turns a failed CUDA call into a GError that names it; TRUE if the call succeeded. */
#define CF_CUDA(call, error) cf_cuda_check ((call), #call, (error))
gboolean cf_cuda_check (cudaError_t status, const char *call, GError **error);

/* Has @kernel loaded when a device opens, so that no frame waits for it. */
gboolean cf_cuda_register_kernel (const void *kernel);

/* What a launch needs to know of a GPU, read once as it opens. */
typedef struct {
  int processors;
  int most_shared_bytes; /* for a block that asks for them */
  int ptx_version;       /* that the kernels were compiled from, as in 90 for Hopper */
} CfGpu;

/* The GPU of the operation that this thread is running. */
const CfGpu *cf_cuda_current_gpu (void);

G_END_DECLS
