/* The filter that turns frames into a network's input. Only the library has it. */
#pragma once

#include "filter/class.h"
#include "ops/tensor/fill.h"

G_BEGIN_DECLS

extern const CfFilterClass cf_tensor_class;

/* For @src, which is in its own format, and the first picture of @dst. */
gboolean cf_tensor_plan_fill (const void *settings, const CfFrame *src, CfShape shape,
    const CfTensor *dst, CfTensorFillJob *job, GError **error);

G_END_DECLS
