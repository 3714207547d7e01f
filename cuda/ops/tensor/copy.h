/* Copies between tensors of any strides and types. */
#pragma once

#include "ops/tensor/samples.h"
#include "runtime/operation.h"

G_BEGIN_DECLS

/* Their shapes differ at most in the channels: those that only `to` has are set to 1. */
typedef struct {
  CfTensor from, to;
} CfTensorCopyJob;

extern const CfOperation cf_tensor_copy_operation;

gboolean cf_tensor_copy_cuda (const void *data, CfStream *stream, GError **error);

G_END_DECLS
