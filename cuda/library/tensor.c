/* The library's calls on tensors. */
#include "library/filter.h"
#include "ops/tensor/copy.h"
#include "ops/tensor/tensor-filter.h"

#define MAX_CHANNELS 4
#define MAX_PICTURES 65536
#define MATRIX_NUMBERS 6

/* Gives the stream that its work is on, or NULL on the CPU. */
static gboolean
check_tensor (
    CfFilter *filter, const CfTensor *tensor, const char *name, CfStream **stream, GError **error)
{
  static const int most[CF_AXES] = { MAX_PICTURES, MAX_CHANNELS, CF_MAX_SIZE, CF_MAX_SIZE };
  CfContext *context = filter->context;

  if (filter->klass != &cf_tensor_class)
    return cf_refuse (error, "filter is of the kind %s, not tensor", filter->klass->name);
  if (tensor->type < CF_SAMPLE_UINT8 || tensor->type > CF_SAMPLE_FLOAT64)
    return cf_refuse (error, "%s.type is %d, which is no CfSampleType", name, tensor->type);
  if (!tensor->data)
    return cf_refuse (error, "%s.data is NULL", name);
  for (int axis = 0; axis < CF_AXES; axis++) {
    if (tensor->shape[axis] < 1 || tensor->shape[axis] > most[axis])
      return cf_refuse (error, "%s.shape[%d] is %d, but must be from 1 to %d", name, axis,
          tensor->shape[axis], most[axis]);
    if (((guintptr) tensor->data | tensor->stride[axis]) % cf_sample_size (tensor->type) != 0)
      return cf_refuse (
          error, "%s.data and its strides must be multiples of a sample's size", name);
  }
  if (tensor->is_on_device ? !cf_context_reaches (context, tensor->data)
                           : context->device->is_remote)
    return cf_refuse (
        error, "%s is not in memory of the context's device (%s)", name, context->device->name);
  *stream = cf_context_find_stream (context, tensor->is_on_device, tensor->stream);
  return TRUE;
}

static void
describe_placement (const CfTensorFillJob *job, double *matrix)
{
  double across = (double) job->src.width / job->picture.width,
         down = (double) job->src.height / job->picture.height;
  const double rows[MATRIX_NUMBERS] = { across, 0, across * -job->picture.x, 0, down,
    down * -job->picture.y };

  for (int i = 0; i < MATRIX_NUMBERS; i++)
    matrix[i] = rows[i];
}

static gboolean
fill_picture (CfFilter *filter, CfWork *work, const CfPicture *picture, int index, CfTensor tensor,
    double *matrix)
{
  char name[32];
  CfCheckedPicture src = { 0 };
  CfTensorFillJob job;
  g_autoptr (CfFence) uploaded = NULL;

  g_snprintf (name, sizeof name, "pictures[%d]", index);
  tensor.data = cf_tensor_address (&tensor, index, 0, 0, 0);
  if (!cf_picture_check (picture, name, filter->context, &src, &work->error) ||
      (!src.is_reachable && !cf_filter_upload (filter, work, &src.frame, NULL, &uploaded)) ||
      !cf_tensor_plan_fill (filter->settings, &src.frame, src.shape, &tensor, &job, &work->error))
    return FALSE;
  if (matrix)
    describe_placement (&job, matrix);
  return cf_work_order (work, src.stream, work->stream) &&
      cf_work_run (work, &cf_tensor_fill_operation, &job) &&
      cf_work_order (work, work->stream, src.stream) && cf_fence_wait (uploaded, &work->error);
}

CfStatus
cf_filter_to_tensor (
    CfFilter *filter, const CfPicture *pictures, const CfTensor *tensor, double *matrices)
{
  CF_RETURN_IF_NULL (filter, CF_STATUS_INPUT);
  CF_RETURN_IF_NULL (pictures, CF_STATUS_INPUT);
  CF_RETURN_IF_NULL (tensor, CF_STATUS_INPUT);

  CfWork work = { .workspace = &filter->workspace };
  CfStream *stream = NULL;

  if (!check_tensor (filter, tensor, "tensor", &stream, &work.error))
    return cf_status_take (work.error);
  if (tensor->shape[CF_AXIS_CHANNEL] != 3)
    return cf_status_refuse ("tensor has %d channels, but needs 3", tensor->shape[CF_AXIS_CHANNEL]);

  gboolean ok = cf_filter_enter_stream (filter, &work, stream);
  for (int i = 0; ok && i < tensor->shape[CF_AXIS_PICTURE]; i++)
    ok = fill_picture (filter, &work, &pictures[i], i, *tensor,
        matrices ? matrices + (gsize) i * MATRIX_NUMBERS : NULL);
  return cf_filter_leave_stream (filter, &work, FALSE);
}

CfStatus
cf_filter_copy_tensor (CfFilter *filter, const CfTensor *src, const CfTensor *dst)
{
  CF_RETURN_IF_NULL (filter, CF_STATUS_INPUT);
  CF_RETURN_IF_NULL (src, CF_STATUS_INPUT);
  CF_RETURN_IF_NULL (dst, CF_STATUS_INPUT);

  CfWork work = { .workspace = &filter->workspace };
  CfStream *from = NULL, *to = NULL;

  if (!check_tensor (filter, src, "src", &from, &work.error) ||
      !check_tensor (filter, dst, "dst", &to, &work.error))
    return cf_status_take (work.error);
  for (int axis = 0; axis < CF_AXES; axis++) {
    if (axis != CF_AXIS_CHANNEL && src->shape[axis] != dst->shape[axis])
      return cf_status_refuse ("shape[%d] of src and dst differs", axis);
  }
  if (cf_filter_enter_stream (filter, &work, to) && cf_work_order (&work, from, to) &&
      cf_work_run (&work, &cf_tensor_copy_operation, &(CfTensorCopyJob){ *src, *dst }))
    cf_work_order (&work, to, from);
  return cf_filter_leave_stream (filter, &work, FALSE);
}
