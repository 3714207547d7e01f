#include "ops/tensor/copy.h"

#define RUN 512
#define SAMPLES_PER_TASK 65536

CF_INLINE void
move_run (CfSampleType type, bool stores, uint8_t *restrict samples, ptrdiff_t stride,
    float *restrict values, int count)
{
  for (int i = 0; i < count; i++) {
    if (stores)
      cf_sample_store (type, samples + i * stride, values[i]);
    else
      values[i] = cf_sample_load (type, samples + i * stride);
  }
}

CF_INLINE void
move_typed (
    CfSampleType type, bool stores, uint8_t *samples, ptrdiff_t stride, float *values, int count)
{
  if (stride == cf_sample_size (type))
    move_run (type, stores, samples, cf_sample_size (type), values, count);
  else
    move_run (type, stores, samples, stride, values, count);
}

/* With a constant type and stride, the loop is vectorised. */
CF_INLINE void
move_samples (
    CfSampleType type, bool stores, uint8_t *samples, ptrdiff_t stride, float *values, int count)
{
  if (type == CF_SAMPLE_UINT8)
    move_typed (CF_SAMPLE_UINT8, stores, samples, stride, values, count);
  else if (type == CF_SAMPLE_UINT16)
    move_typed (CF_SAMPLE_UINT16, stores, samples, stride, values, count);
  else if (type == CF_SAMPLE_FLOAT16)
    move_typed (CF_SAMPLE_FLOAT16, stores, samples, stride, values, count);
  else if (type == CF_SAMPLE_FLOAT32)
    move_typed (CF_SAMPLE_FLOAT32, stores, samples, stride, values, count);
  else
    move_typed (CF_SAMPLE_FLOAT64, stores, samples, stride, values, count);
}

CF_VECTORISED static void
load_samples (CfSampleType type, const uint8_t *from, ptrdiff_t stride, float *to, int count)
{
  move_samples (type, false, (uint8_t *) from, stride, to, count);
}

CF_VECTORISED void
cf_samples_store (CfSampleType type, uint8_t *to, ptrdiff_t stride, const float *from, int count)
{
  move_samples (type, true, to, stride, (float *) from, count);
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
