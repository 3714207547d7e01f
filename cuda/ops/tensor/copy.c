#include "ops/tensor/copy.h"

#define RUN 512
#define SAMPLES_PER_TASK 65536

/* With a constant type and stride, the loop is vectorised. */
#define FOR_EACH_TYPE(function, type, stride, ...) \
  for (CfSampleType each = CF_SAMPLE_UINT8; each <= CF_SAMPLE_FLOAT64; each++) { \
    if ((type) == each && (stride) == cf_sample_size (each)) \
      function (each, cf_sample_size (each), __VA_ARGS__); \
    else if ((type) == each) \
      function (each, stride, __VA_ARGS__); \
  }

CF_INLINE void
load_run (CfSampleType type, ptrdiff_t stride, const uint8_t *restrict from, float *restrict to,
    int count)
{
  for (int i = 0; i < count; i++)
    to[i] = cf_sample_load (type, from + i * stride);
}

CF_INLINE void
store_run (CfSampleType type, ptrdiff_t stride, uint8_t *restrict to, const float *restrict from,
    int count)
{
  for (int i = 0; i < count; i++)
    cf_sample_store (type, to + i * stride, from[i]);
}

CF_VECTORISED static void
load_samples (CfSampleType type, const uint8_t *from, ptrdiff_t stride, float *to, int count){
#pragma GCC unroll 5
  FOR_EACH_TYPE (load_run, type, stride, from, to, count)
}

CF_VECTORISED void cf_samples_store (
    CfSampleType type, uint8_t *to, ptrdiff_t stride, const float *from, int count)
{
#pragma GCC unroll 5
  FOR_EACH_TYPE (store_run, type, stride, to, from, count)
}

static void
copy_rows (const void *data, int begin, int end, int worker)
{
  const CfTensor *from = &((const CfTensorCopyJob *) data)->from,
                 *to = &((const CfTensorCopyJob *) data)->to;
  float run[RUN];

  for (int i = begin; i < end; i++) {
    int picture = i / to->shape[CF_AXIS_ROW], y = i % to->shape[CF_AXIS_ROW];

    for (int x = 0; x < to->shape[CF_AXIS_COLUMN]; x += RUN) {
      int count = MIN (RUN, to->shape[CF_AXIS_COLUMN] - x);

      for (int c = 0; c < to->shape[CF_AXIS_CHANNEL]; c++) {
        if (c < from->shape[CF_AXIS_CHANNEL])
          load_samples (from->type, cf_tensor_address (from, picture, c, y, x),
              from->stride[CF_AXIS_COLUMN], run, count);
        else
          load_samples (CF_SAMPLE_UINT8, &(const uint8_t){ 255 }, 0, run, count);
        cf_samples_store (to->type, cf_tensor_address (to, picture, c, y, x),
            to->stride[CF_AXIS_COLUMN], run, count);
      }
    }
  }
}

static void
run_cpu (const void *data, CfWorkers *workers)
{
  const int *shape = ((const CfTensorCopyJob *) data)->to.shape;

  cf_workers_run (workers, shape[CF_AXIS_PICTURE] * shape[CF_AXIS_ROW],
      cf_divide_up (SAMPLES_PER_TASK, shape[CF_AXIS_COLUMN]), copy_rows, data);
}

const CfOperation cf_tensor_copy_operation = { sizeof (CfTensorCopyJob), run_cpu,
  CF_IF_CUDA (cf_tensor_copy_cuda) };
