/* A CUDA context as a device. Every call pushes the context and pops it again, so the calling
 * thread's own context and current device stay as they were. */
#include "runtime/capture.h"
#include "runtime/cuda-support.h"
#include "runtime/device.h"

#include <cuda.h>
#include <string.h>

#define MAX_SPINNING 3
#define CROWDED_NAP_MICROSECONDS 200
#define FIRST_NAP_MICROSECONDS 50
#define LONGEST_NAP_MICROSECONDS 1000

typedef struct {
  CfDevice parent;
  CUcontext context;
  GDestroyNotify release_owner;
  gboolean has_memory_pools; /* some virtual GPUs have none */
  CfGpu gpu;
} CudaDevice;

/* The runtime cannot switch contexts, but it hands out the driver's functions that can. */
static struct {
  CUresult (*push) (CUcontext context);
  CUresult (*pop) (CUcontext *context);
  CUresult (*exchange_capture_mode) (CUstreamCaptureMode *mode);
  CUresult (*get_device) (CUdevice *device, int id);
  CUresult (*retain_primary) (CUcontext *context, CUdevice device);
} driver;

static gboolean has_driver;
static GSList *kernels;

gboolean
cf_cuda_check (cudaError_t status, const char *call, GError **error)
{
  if (status == cudaSuccess)
    return TRUE;

  g_autofree gchar *function = g_strndup (call, strcspn (call, "("));
  g_autofree gchar *message = g_strdup_printf ("%s (%s in %s)", cudaGetErrorString (status),
      cudaGetErrorName (status), g_strchomp (function));

  if (error)
    g_set_error_literal (error, CF_ERROR,
        status == cudaErrorMemoryAllocation ? CF_ERROR_MEMORY : CF_ERROR_FAULT, message);
  else
    g_info ("%s", message);
  return FALSE;
}

/* The driver and the runtime number their errors alike. */
#define DRIVER(call, error) cf_cuda_check ((cudaError_t) (call), #call, (error))

gboolean
cf_cuda_register_kernel (const void *kernel)
{
  kernels = g_slist_prepend (kernels, (gpointer) kernel);
  return TRUE;
}

/* Stands for a mode that was not changed. */
#define UNKNOWN_MODE (-1)

CfCaptureMode
cf_capture_relax (void)
{
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;

  return g_atomic_int_get (&has_driver) && DRIVER (driver.exchange_capture_mode (&mode), NULL)
      ? (CfCaptureMode) mode
      : UNKNOWN_MODE;
}

void
cf_capture_restore (const CfCaptureMode *mode)
{
  CUstreamCaptureMode previous = *mode;

  if (*mode != UNKNOWN_MODE)
    (void) DRIVER (driver.exchange_capture_mode (&previous), NULL);
}

/* Calls between these two do not nest. */
static _Thread_local CfCaptureMode callers_mode;

static gboolean
enter (CfDevice *device, GError **error)
{
  if (!DRIVER (driver.push (((CudaDevice *) device)->context), error))
    return FALSE;
  callers_mode = cf_capture_relax ();
  return TRUE;
}

static gboolean
leave (gboolean succeeded, GError **error)
{
  CUcontext popped;

  cf_capture_restore (&callers_mode);
  return DRIVER (driver.pop (&popped), succeeded ? error : NULL) && succeeded;
}

#define IN_CONTEXT(device, call, error) \
  (enter (device, error) && leave (CF_CUDA (call, error), error))

static void
cuda_destroy (CfDevice *device)
{
  if (device->owner)
    ((CudaDevice *) device)->release_owner (device->owner);
  g_free (device);
}

static gboolean
cuda_finish (CfDevice *device, CfStream *stream, GError **error)
{
  return IN_CONTEXT (device, cudaStreamSynchronize ((cudaStream_t) stream), error);
}

static void
cuda_free (CfDevice *device, CfMemoryKind kind, gpointer data)
{
  if (kind == CF_MEMORY_PINNED)
    (void) IN_CONTEXT (device, cudaFreeHost (data), NULL);
  else
    (void) IN_CONTEXT (device, cudaFree (data), NULL);
}

static gpointer
cuda_alloc (CfDevice *device, CfMemoryKind kind, gsize size, GError **error)
{
  gpointer data = NULL;

  if (kind == CF_MEMORY_PINNED) {
    if (!IN_CONTEXT (device, cudaHostAlloc (&data, size, cudaHostAllocPortable), error))
      return NULL;
    return memset (data, 0, size);
  }

  if (!IN_CONTEXT (device, cudaMalloc (&data, size), error))
    return NULL;
  if (IN_CONTEXT (device, cudaMemsetAsync (data, 0, size, (cudaStream_t) device->service), error) &&
      cuda_finish (device, device->service, error))
    return data;
  cuda_free (device, kind, data);
  return NULL;
}

static gpointer
cuda_replace (CfDevice *device, CfStream *stream, gpointer old, gsize size, GError **error)
{
  cudaStream_t queue = (cudaStream_t) stream;
  gpointer data = NULL;

  if (!((CudaDevice *) device)->has_memory_pools) {
    gboolean is_idle = cuda_finish (device, stream, error);

    cuda_free (device, CF_MEMORY_DEVICE, old);
    return is_idle ? cuda_alloc (device, CF_MEMORY_DEVICE, size, error) : NULL;
  }
  if (!IN_CONTEXT (device, cudaFreeAsync (old, queue), error) ||
      !IN_CONTEXT (device, cudaMallocAsync (&data, size, queue), error))
    return NULL;
  if (IN_CONTEXT (device, cudaMemsetAsync (data, 0, size, queue), error))
    return data;
  (void) IN_CONTEXT (device, cudaFreeAsync (data, queue), NULL);
  return NULL;
}

static gboolean
cuda_pin (CfDevice *device, gpointer data, gsize size, GError **error)
{
  return IN_CONTEXT (device, cudaHostRegister (data, size, cudaHostRegisterPortable), error);
}

static void
cuda_unpin (CfDevice *device, gpointer data)
{
  (void) IN_CONTEXT (device, cudaHostUnregister (data), NULL);
}

static gboolean
cuda_reaches (CfDevice *device, gconstpointer data)
{
  struct cudaPointerAttributes found;

  return IN_CONTEXT (device, cudaPointerGetAttributes (&found, data), NULL) &&
      (found.type == cudaMemoryTypeDevice ? found.device == device->id
                                          : found.devicePointer == data);
}

static CfStream *
cuda_new_stream (CfDevice *device, GError **error)
{
  cudaStream_t stream = NULL;

  if (!IN_CONTEXT (device, cudaStreamCreateWithFlags (&stream, cudaStreamNonBlocking), error))
    return NULL;
  return (CfStream *) stream;
}

static void
cuda_free_stream (CfDevice *device, CfStream *stream)
{
  cuda_finish (device, stream, NULL);
  (void) IN_CONTEXT (device, cudaStreamDestroy ((cudaStream_t) stream), NULL);
}

static gboolean
cuda_copy (CfDevice *device, CfStream *stream, const CfCopy *copy, GError **error)
{
  if (copy->rows == 1)
    return IN_CONTEXT (device,
        cudaMemcpyAsync (
            copy->to, copy->from, copy->row_bytes, cudaMemcpyDefault, (cudaStream_t) stream),
        error);
  return IN_CONTEXT (device,
      cudaMemcpy2DAsync (copy->to, copy->to_stride, copy->from, copy->from_stride, copy->row_bytes,
          copy->rows, cudaMemcpyDefault, (cudaStream_t) stream),
      error);
}

static _Thread_local const CfGpu *current_gpu;

const CfGpu *
cf_cuda_current_gpu (void)
{
  return current_gpu;
}

static gboolean
cuda_run (CfDevice *device, CfStream *stream, const CfOperation *operation, const void *job,
    CfWorkers *workers, GError **error)
{
  current_gpu = &((CudaDevice *) device)->gpu;
  return enter (device, error) && leave (operation->run_cuda (job, stream, error), error);
}

static CfEvent *
cuda_new_event (CfDevice *device, CfEventKind kind, GError **error)
{
  unsigned flags = kind == CF_EVENT_TIMED ? cudaEventDefault : cudaEventDisableTiming;
  cudaEvent_t event = NULL;

  if (!IN_CONTEXT (device, cudaEventCreateWithFlags (&event, flags), error))
    return NULL;
  return (CfEvent *) event;
}

static void
cuda_free_event (CfDevice *device, CfEvent *event)
{
  (void) IN_CONTEXT (device, cudaEventDestroy ((cudaEvent_t) event), NULL);
}

static gboolean
cuda_record (CfDevice *device, CfEvent *event, CfStream *stream, GError **error)
{
  return IN_CONTEXT (device, cudaEventRecord ((cudaEvent_t) event, (cudaStream_t) stream), error);
}

static gboolean
cuda_order (CfDevice *device, CfEvent *event, CfStream *stream, GError **error)
{
  return IN_CONTEXT (
      device, cudaStreamWaitEvent ((cudaStream_t) stream, (cudaEvent_t) event, 0), error);
}

/* The threads of many pipelines, all spinning, would take the cores from those with work to queue,
 * so all but a few nap. */
static cudaError_t
spin_until (cudaEvent_t event)
{
  static int waiting;

  g_atomic_int_inc (&waiting);
  while (g_atomic_int_get (&waiting) > MAX_SPINNING && cudaEventQuery (event) == cudaErrorNotReady)
    g_usleep (CROWDED_NAP_MICROSECONDS);

  cudaError_t status = cudaEventSynchronize (event);
  g_atomic_int_add (&waiting, -1);
  return status;
}

/* An event that could wake a thread (cudaEventBlockingSync) delays the stream that it is in. */
static cudaError_t
nap_until (cudaEvent_t event)
{
  gulong nap = FIRST_NAP_MICROSECONDS;
  cudaError_t status;

  while ((status = cudaEventQuery (event)) == cudaErrorNotReady) {
    g_usleep (nap);
    nap = MIN (nap + nap / 2, LONGEST_NAP_MICROSECONDS);
  }
  return status;
}

static gboolean
cuda_wait (CfDevice *device, CfEvent *event, CfWaitKind kind, GError **error)
{
  if (kind == CF_WAIT_NAPPING)
    return IN_CONTEXT (device, nap_until ((cudaEvent_t) event), error);
  return IN_CONTEXT (device, spin_until ((cudaEvent_t) event), error);
}

static gboolean
cuda_elapsed (CfDevice *device, CfEvent *from, CfEvent *to, guint64 *ns, GError **error)
{
  float ms = 0;

  if (!IN_CONTEXT (device, cudaEventElapsedTime (&ms, (cudaEvent_t) from, (cudaEvent_t) to), error))
    return FALSE;
  *ns = (guint64) (ms * 1e6);
  return TRUE;
}

static const CfDeviceOps cuda_ops = {
  .destroy = cuda_destroy,
  .alloc = cuda_alloc,
  .free = cuda_free,
  .replace = cuda_replace,
  .pin = cuda_pin,
  .unpin = cuda_unpin,
  .reaches = cuda_reaches,
  .new_stream = cuda_new_stream,
  .free_stream = cuda_free_stream,
  .finish = cuda_finish,
  .copy = cuda_copy,
  .run = cuda_run,
  .new_event = cuda_new_event,
  .free_event = cuda_free_event,
  .record = cuda_record,
  .order = cuda_order,
  .wait = cuda_wait,
  .elapsed = cuda_elapsed,
};

static gboolean
find_function (const char *name, void *function, GError **error)
{
#if CUDART_VERSION >= 12050
  return CF_CUDA (
      cudaGetDriverEntryPointByVersion (name, function, 12000, cudaEnableDefault, NULL), error);
#else
  return CF_CUDA (cudaGetDriverEntryPoint (name, function, cudaEnableDefault, NULL), error);
#endif
}

/* Finds the driver; returns the number of GPUs, or 0 with the reason. */
static int
load_driver (GError **error)
{
  static GMutex lock;
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);
  int version = 0, count = 0;

  if (!CF_CUDA (cudaDriverGetVersion (&version), error))
    return 0;
  if (version == 0) {
    g_set_error_literal (error, CF_ERROR, CF_ERROR_UNAVAILABLE, "no NVIDIA driver is installed");
    return 0;
  }
  if (!CF_CUDA (cudaGetDeviceCount (&count), error)) {
    g_prefix_error (error,
        "the driver is for CUDA %d.%d, cudafilters for CUDA %d: ", version / 1000,
        version % 1000 / 10, CUDART_VERSION / 1000);
    return 0;
  }
  if (!has_driver &&
      !(find_function ("cuCtxPushCurrent", &driver.push, error) &&
          find_function ("cuCtxPopCurrent", &driver.pop, error) &&
          find_function (
              "cuThreadExchangeStreamCaptureMode", &driver.exchange_capture_mode, error) &&
          find_function ("cuDeviceGet", &driver.get_device, error) &&
          find_function ("cuDevicePrimaryCtxRetain", &driver.retain_primary, error)))
    return 0;
  g_atomic_int_set (&has_driver, TRUE);
  return count;
}

/* Also finds out, before any frame, whether the build has code for this GPU. */
static gboolean
load_kernels (CfDevice *device, GError **error)
{
  CfGpu *gpu = &((CudaDevice *) device)->gpu;
  struct cudaFuncAttributes attributes;

  gpu->ptx_version = G_MAXINT;
  for (GSList *link = kernels; link; link = link->next) {
    if (!IN_CONTEXT (device, cudaFuncGetAttributes (&attributes, link->data), error))
      return FALSE;
    gpu->ptx_version = MIN (gpu->ptx_version, attributes.ptxVersion);
  }
  return TRUE;
}

/* Takes the owner out of @data, a CudaDevice with only the context and its owner set. */
static CfDevice *
create_device (gpointer data, GError **error)
{
  CfDevice *wanted = data;
  struct cudaDeviceProp properties;
  int id = 0;

  if (!IN_CONTEXT (wanted, cudaGetDevice (&id), error) ||
      !IN_CONTEXT (wanted, cudaGetDeviceProperties (&properties, id), error))
    return NULL;

  CfDevice *device = g_memdup2 (wanted, sizeof (CudaDevice));
  wanted->owner = NULL;
  ((CudaDevice *) device)->has_memory_pools = properties.memoryPoolsSupported;
  ((CudaDevice *) device)->gpu =
      (CfGpu){ properties.multiProcessorCount, (int) properties.sharedMemPerBlockOptin };
  cf_device_init (device, &cuda_ops, properties.name, id);
  if (load_kernels (device, error) && (device->service = cuda_new_stream (device, error)))
    return device;

  g_prefix_error (
      error, "%s, compute capability %d.%d: ", device->name, properties.major, properties.minor);
  cf_device_unref (device);
  return NULL;
}

CfDevice *
cf_cuda_device_open (int id, GError **error)
{
  int count = load_driver (error);
  CudaDevice wanted = { 0 };
  CUdevice gpu;

  if (count == 0)
    return NULL;
  if (id >= count) {
    g_set_error (error, CF_ERROR, CF_ERROR_UNAVAILABLE,
        "there is no CUDA device %d: the highest is %d", id, count - 1);
    return NULL;
  }
  /* Never released, as in the runtime itself: making it again would cost each new pipeline
   * hundreds of milliseconds. */
  if (!DRIVER (driver.get_device (&gpu, id), error) ||
      !DRIVER (driver.retain_primary (&wanted.context, gpu), error))
    return NULL;
  return cf_device_share (wanted.context, create_device, &wanted, error);
}

CfDevice *
cf_cuda_device_adopt (
    gpointer context, gpointer owner, GDestroyNotify release_owner, GError **error)
{
  CudaDevice wanted = { .parent.owner = owner, .context = context, .release_owner = release_owner };
  CfDevice *device = load_driver (error)
      ? cf_device_share (owner ? owner : context, create_device, &wanted, error)
      : NULL;

  if (wanted.parent.owner)
    release_owner (owner);
  return device;
}
