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

G_END_DECLS
